/** The CUDA back end. It needs the NVIDIA driver and nothing else: the kernels are shipped as PTX. */

import type { BlockOperations } from '../../device/blocks.js';
import type { Command } from '../../device/commands.js';
import {
  type Backend,
  type BackendOptions,
  type CgState,
  LOOP_GRAIN,
  type MemoryUse,
  type Program,
  type RecordOptions,
  type UploadOptions,
  type WholeLoop,
} from '../../device/contract.js';
import type { Factorizations } from '../../device/factors.js';
import type { SparseOperations } from '../../device/sparse.js';
import type { Block, Resident } from '../../device/storage.js';
import type { BackendTraits } from '../../device/traits.js';
import type { DType } from '../../matrix/dtype.js';
import { SparsolveError } from '../../matrix/errors.js';
import type { Matrix } from '../../matrix/types.js';
import type { WorkContext } from '../../runtime/context.js';
import { intFrom } from '../../runtime/native.js';
import { planOrthogonalize } from './basis.js';
import { FOR_LAYOUTS, FOR_MULTIGRID, FOR_SOLVES } from './common-kernels.js';
import { Context } from './context.js';
import type { CudaFactors } from './direct/substitution.js';
import { loadDriver } from './driver.js';
import { Allocations, type CudaMatrix } from './matrices/base.js';
import { CudaBsr } from './matrices/bsr.js';
import { CudaCsr } from './matrices/csr.js';
import { uploadDense } from './matrices/dense.js';
import { chainLength, planChain } from './matrices/small.js';
import { shapeOf, uploadArrays } from './matrices/sparse.js';
import { onChipCg } from './on-chip/index.js';
import { Plan, Scratch } from './plan.js';
import { planDefect, planRelax } from './relax.js';
import { Stream } from './stream.js';
import { traitsOf } from './traits.js';
import { planVector } from './vectors.js';

/** A loop of more launches than this gains less from unrolling than its larger graph takes to build. */
const MOST_UNROLLED = 20;

function planCommand(plan: Plan, command: Command): void {
  if (command.kind === 'scalars') plan.scalars(command.ops);
  else if (command.kind === 'product') (command.matrix as CudaMatrix).planProduct(plan, command);
  else if ('matrix' in command) (command.matrix as CudaMatrix).planEntries(plan, command);
  else if (command.kind === 'orthogonalize') planOrthogonalize(plan, command);
  else if (command.kind === 'relax') planRelax(plan, command);
  else if (command.kind === 'defect') planDefect(plan, command);
  else if (command.kind === 'substitute') (command.factors as CudaFactors).planSubstitute(plan, command);
  else planVector(plan, command);
}

function planAll(plan: Plan, commands: readonly Command[]): Plan {
  for (let k = 0; k < commands.length; k++) {
    const [command, next] = [commands[k], commands.at(k + 1)];
    const chained = chainLength(commands, k);
    if (chained > 0) {
      planChain(plan, commands.slice(k, k + chained));
      k += chained - 1;
    } else if (command.kind === 'scalars' || next?.kind !== 'scalars') {
      planCommand(plan, command);
    } else {
      plan.followedBy(next.ops, () => planCommand(plan, command));
      k++;
    }
  }
  return plan;
}

class CudaBackend implements Backend {
  readonly traits: BackendTraits;
  readonly description: string;
  readonly bytesPerMs: number;
  readonly #stream: Stream;
  readonly #scratch: Scratch;
  readonly #overhead: MemoryUse;

  constructor(context: Context) {
    const { memoryKilohertz, memoryBusBits } = context.attributes;
    this.traits = traitsOf(context.attributes, context.memoryBytes);
    this.description = context.description;
    this.bytesPerMs = Math.max(1e7, (2 * memoryKilohertz * memoryBusBits) / 8);
    this.#stream = new Stream(context);
    try {
      this.#scratch = new Scratch(this.#stream);
    } catch (error) {
      this.#stream.dispose();
      throw error;
    }
    this.#overhead = this.#stream.pool.memory();
  }

  allocate(bytes: number): Block {
    return this.#stream.pool.allocate(bytes);
  }

  release(block: Block): void {
    this.#stream.pool.release(block);
  }

  write(block: Block, offset: number, data: ArrayBufferView): void {
    this.#stream.write(block.address + offset, data);
  }

  read(block: Block, offset: number, into: ArrayBufferView): Promise<void> {
    return this.#stream.read(block.address + offset, into);
  }

  async upload(A: Matrix, options?: UploadOptions): Promise<Resident> {
    const allocations = new Allocations(this.#stream);
    const { compiler } = this.#stream.context;
    const context = options?.context;
    let matrix: CudaMatrix | undefined;
    try {
      compiler.begin(FOR_SOLVES, A.dtype);
      if (A.format === 'dense') matrix = await uploadDense(allocations, A, context);
      else {
        const arrays = await uploadArrays(allocations, A, context);
        await compiler.prepare(FOR_LAYOUTS, A.dtype, context);
        matrix =
          A.format === 'csr'
            ? new CudaCsr(allocations, shapeOf(A), arrays, options)
            : new CudaBsr(allocations, shapeOf(A), arrays);
      }
      await compiler.prepare([...matrix.kernels, ...FOR_SOLVES], A.dtype, context);
      return matrix;
    } catch (error) {
      matrix?.dispose();
      allocations.dispose();
      throw error;
    }
  }

  submit(commands: readonly Command[]): void {
    planAll(new Plan(this.#stream, this.#scratch), commands).enqueue();
  }

  /** A short loop is unrolled into one graph, which hides the gaps between launches of graphs too. */
  record(commands: readonly Command[], { guard, loop }: RecordOptions = {}): Program {
    const stream = this.#stream;
    const plan = planAll(new Plan(stream, this.#scratch, guard, loop), commands);
    const unrolled = loop && plan.length <= MOST_UNROLLED ? LOOP_GRAIN : 1;
    // A solver that runs on the chip never needs its recorded step, and a single solve runs the others once.
    let graph: bigint | undefined;
    let copies = 1;
    let isWorthAGraph = loop;
    return {
      run(times: number): void {
        if (plan.length === 0) return;
        if (!isWorthAGraph) {
          isWorthAGraph = true;
          for (let time = 0; time < times; time++) plan.enqueue();
          return;
        }
        if (graph === undefined) {
          for (; copies < unrolled; copies++) planAll(plan, commands);
          graph = stream.capture(() => plan.enqueue());
        }
        for (let done = 0; done < times; done += unrolled) stream.replay(graph);
      },
      dispose(): void {
        if (graph !== undefined) stream.discard(graph);
      },
    };
  }

  wholeCg(state: CgState): Promise<WholeLoop | undefined> {
    return onChipCg(this.#stream, state);
  }

  async sparseOperations(dtype: DType, context: WorkContext): Promise<SparseOperations> {
    await this.#stream.context.compiler.prepare(FOR_MULTIGRID, dtype, context);
    return new (await import('./sparse-operations/index.js')).CudaOperations(this.#stream, dtype, context);
  }

  async factorizations(): Promise<Factorizations> {
    return (await import('./direct/index.js')).factorizationsOn(this.#stream);
  }

  async blockOperations(): Promise<BlockOperations> {
    return (await import('./blocks.js')).blocksOn(this.#stream);
  }

  finish(): Promise<void> {
    return this.#stream.finish();
  }

  memory(): MemoryUse {
    const { used, reserved, allocations } = this.#stream.pool.memory();
    return { used: used - this.#overhead.used, reserved, allocations: allocations - this.#overhead.allocations };
  }

  trim(): void {
    this.#stream.trim();
  }

  dispose(): void {
    this.#stream.dispose();
  }
}

/** A GPU that is too full for a device, or whose driver cannot compile, is `unavailable`. */
export async function openCuda({ index = 0 }: BackendOptions = {}): Promise<Backend> {
  const context = await Context.of(index);
  try {
    return new CudaBackend(context);
  } catch (cause) {
    if (!(cause instanceof SparsolveError)) throw cause;
    throw new SparsolveError('unavailable', `${context.description} cannot be used: ${cause.message}`, { cause });
  }
}

/** Zero without a driver. Opening a device says why. */
export function countGpus(): Promise<number> {
  return loadDriver().then(
    (driver) => intFrom(driver.cuDeviceGetCount),
    () => 0,
  );
}
