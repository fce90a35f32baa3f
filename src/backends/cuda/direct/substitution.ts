/** What all factors on the GPU share: the launches of kernels/substitute.cu that begin and end a solve. */
import type { DeviceFactors, Substitute } from '../../../device/commands.js';
import type { Block, Span } from '../../../device/storage.js';
import { bytesOf, type DType, isComplex, isSingle } from '../../../matrix/dtype.js';
import { Arguments } from '../arguments.js';
import { THREADS, WARP } from '../context.js';
import { Allocations } from '../matrices/base.js';
import { type Plan, persistentGrid } from '../plan.js';

/** As in substitute.cu. */
export enum Vector {
  Given,
  Middle,
  Solution,
  Passed,
}
const COUNTERS = 8;

/** The most vectors in one pass. The tasks for all of them run together, and share the factors through the cache. */
const BLOCK_COLUMNS = 16;

/** How the rows or the columns of A become positions. */
export interface Numbering {
  readonly order: Block | undefined;
  readonly scale: Block;
}

/** Adds a launch of so many tasks, and writes the rest of its arguments. */
export type AddSweep = (kernel: string, threads: number, tasks: number, rest: (args: Arguments) => Arguments) => void;

type Launches = Pick<Plan, 'guard' | 'kernel' | 'add'>;

export interface Shape {
  readonly dtype: DType;
  readonly n: number;
  /** The update rows of all fronts. */
  readonly passed: number;
  /** The transpose of A that is A itself. */
  readonly symmetry?: Substitute['transpose'];
}

export abstract class CudaFactors implements DeviceFactors {
  protected readonly allocations: Allocations;
  protected readonly shape: Shape;
  protected abstract readonly numberings: readonly [rows: Numbering, columns: Numbering];
  readonly #counters: Block;
  /** For one vector, and once a block has been solved, for a block. */
  readonly #vectors: Block[];

  constructor(allocations: Allocations, shape: Shape) {
    this.allocations = allocations;
    this.shape = shape;
    this.#counters = allocations.allocate(4 * COUNTERS);
    this.#vectors = [allocations.allocate(this.#stride * bytesOf(shape.dtype))];
  }

  get bytes(): number {
    return this.allocations.bytes;
  }

  get #stride(): number {
    return Vector.Passed * this.shape.n + this.shape.passed;
  }

  /** From the vector `Given` to `Solution`. */
  protected abstract planSweeps(add: AddSweep, isTransposed: boolean): void;

  planSubstitute(plan: Launches, { bs, xs, transpose }: Substitute): void {
    const columns = bs.length;
    const { dtype, n, symmetry } = this.shape;
    const isTransposed = !symmetry && transpose !== undefined;
    // Aᴴx = b is Aᵀx̄ = b̄, and for a Hermitian A, Aᵀx = b is Ax̄ = b̄.
    const conjugates = transpose === (symmetry === 'conjugate' ? 'transpose' : 'conjugate');
    if (columns > 1) this.#vectors[1] ??= this.allocations.allocate(BLOCK_COLUMNS * this.#vectors[0].bytes);
    const vectors = this.#vectors[columns > 1 ? 1 : 0];
    for (let first = 0; first < columns; first += BLOCK_COLUMNS) {
      const width = Math.min(BLOCK_COLUMNS, columns - first);
      const work = (): Arguments =>
        new Arguments().guard(plan.guard).pointers(vectors, this.#counters).ints(n, this.#stride, width);
      const addEnd = (name: string, outer: readonly Span[], { order, scale }: Numbering): void => {
        const kernel = plan.kernel('substitute', dtype, name);
        const addresses = outer.slice(first, first + width).map(({ block }) => block.address);
        const args = work()
          .array(addresses, BLOCK_COLUMNS)
          .ints(isSingle(outer[0].dtype), conjugates)
          .pointers(order, scale);
        plan.add(kernel, persistentGrid(kernel, n / THREADS), args);
      };
      let counter = 0;
      addEnd('loadVectors', bs, this.numberings[isTransposed ? 1 : 0]);
      this.planSweeps((name, threads, tasks, rest) => {
        const kernel = plan.kernel('substitute', dtype, name, threads);
        const blocks = Math.min(kernel.residentBlocks, (tasks * width * WARP) / threads);
        plan.add(kernel, blocks, rest(work().ints(counter++, tasks)));
      }, isTransposed);
      addEnd('storeVectors', xs, this.numberings[isTransposed ? 0 : 1]);
    }
  }

  solveNow(values: Float64Array, transpose?: Substitute['transpose']): void {
    const { stream } = this.allocations;
    using scratch = new Allocations(stream);
    const x: Span = {
      block: scratch.write(values),
      dtype: isComplex(this.shape.dtype) ? 'c128' : 'f64',
      length: this.shape.n,
    };
    const launches: Launches = {
      guard: undefined,
      kernel: (...named) => stream.context.kernel(...named),
      add: (kernel, blocks, args) =>
        blocks > 0 && stream.launch({ kernel, blocks: Math.ceil(blocks), args: args.bytes() }),
    };
    this.planSubstitute(launches, { kind: 'substitute', factors: this, bs: [x], xs: [x], transpose });
    stream.readNow(x.block.address, values);
  }

  dispose(): void {
    this.allocations.dispose();
  }
}
