import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { Arena } from '../runtime/arena.js';
import { runTasks } from '../runtime/jobs.js';
import type { Kernels, OrderingModule } from './module.js';

/** A square pattern. */
export type Pattern = Pick<CsrMatrix, 'rows' | 'rowPtr' | 'colIdx'>;

/** The addresses of a copy of one. */
export interface LoadedPattern {
  readonly n: number;
  readonly rowPtr: number;
  readonly colIdx: number;
}

/** The rows or entries of one step of a loop in JavaScript, which may be interpreted and miss the cache at each. */
export const HOST_STEP = 2 ** 15;

/** About the most that an analysis holds at once. */
const BYTES_PER_ROW = 100;
const BYTES_PER_ENTRY = 20;

/** The memory and the threads of one piece of graph work. Arrays in it are known by their addresses. */
export class Workspace implements Disposable {
  readonly arena: Arena;
  readonly kernels: Kernels;
  readonly #module: OrderingModule;
  readonly #threads: number | undefined;

  constructor(module: OrderingModule, { rows, colIdx }: Pattern, threads?: number) {
    this.arena = new Arena('the analysis', BYTES_PER_ROW * rows + BYTES_PER_ENTRY * colIdx.length);
    this.kernels = this.arena.kernels(module);
    this.#module = module;
    this.#threads = threads;
  }

  /** `total` is the count of vertices, if the task orders them. */
  run(task: number, total?: number): Steps<boolean> {
    return runTasks(this.arena, this.#module, task, { threads: this.#threads, total });
  }

  /** The contents are undefined. */
  ints(length: number): number {
    return this.arena.allocate(4 * length);
  }

  *load(array: Int32Array): Steps<number> {
    return (yield* this.arena.copyOf(array)).address;
  }

  *loadPattern({ rows, rowPtr, colIdx }: Pattern): Steps<LoadedPattern> {
    return { n: rows, rowPtr: yield* this.load(rowPtr), colIdx: yield* this.load(colIdx) };
  }

  *read<View extends Int32Array | Float64Array>(result: View, address: number): Steps<View> {
    const Type = result.constructor as Int32ArrayConstructor;
    yield* inRanges(result.length, STEP_ELEMENTS, (from, to) => {
      result.set(this.arena.view(Type, (address >>> 0) + from * Type.BYTES_PER_ELEMENT, to - from), from);
    });
    return result;
  }

  readInts(address: number, length: number): Steps<Int32Array> {
    return this.read(new Int32Array(length), address);
  }

  *identity(n: number): Steps<number> {
    const array = this.ints(n);
    yield* inRanges(n, STEP_ELEMENTS, (from, to) => this.kernels.countUp(array, from, to));
    return array;
  }

  *inverseOf(permutation: number, n: number): Steps<number> {
    const inverse = this.ints(n);
    yield* inRanges(n, STEP_ELEMENTS, (from, to) => this.kernels.invert(inverse, permutation, from, to));
    return inverse;
  }

  [Symbol.dispose](): void {
    this.arena.dispose();
  }
}
