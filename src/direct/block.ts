/** Some right-hand sides in the kernels' memory, stored by rows, on their way through the factors. */

import { roundUp } from '../matrix/bytes.js';
import { bytesOf, partsOf, type Values } from '../matrix/dtype.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { WasmArray } from '../runtime/arena.js';
import { runTasks } from '../runtime/jobs.js';
import { STRIP_BYTES, Stage } from './abi.js';
import type { SubstitutionOptions } from './factorization.js';
import { type Tree, valuesIn } from './tree.js';

/** The most vectors in a block. With these, arithmetic already takes longer than reading the factors. */
export const BLOCK_COLUMNS = 16;

/** The array elements that pass through the buffer at a time. They stay in the cache. */
const BUFFER_ELEMENTS = 2 ** 14;
/** Longer vectors would not stay there. */
const MOST_PREFETCHED_ROWS = 2 ** 19;
const LARGEST_SINGLE = (2 - 2 ** -23) * 2 ** 127;

/** How host vectors map to a block. They are conjugated if `sign` is −1. */
interface Mapping {
  readonly positions: WasmArray<Int32Array>;
  readonly scales: WasmArray<Float64Array>;
  readonly sign: number;
}

export class Block implements Disposable {
  readonly rightSides: WasmArray<Values>;
  readonly solution: WasmArray<Values>;
  readonly output: Mapping;
  /** The array elements of a row. */
  readonly stride: number;
  readonly #tree: Tree;
  readonly #columns: number;
  readonly #width: number;
  readonly #isTransposed: boolean;
  readonly #input: Mapping;

  constructor(tree: Tree, columns: number, transpose?: SubstitutionOptions['transpose']) {
    const { arena, dtype, isHermitian } = tree;
    const isSymmetric = tree.analysis.kind !== 'lu';
    this.#tree = tree;
    this.#columns = columns;
    const bytes = columns * bytesOf(dtype);
    this.#width = columns === 1 ? bytes : roundUp(bytes, STRIP_BYTES);
    const padded = this.#width / bytesOf(dtype);
    this.stride = padded * partsOf(dtype);
    this.rightSides = valuesIn(arena, dtype, tree.slots * padded);
    try {
      this.solution = isSymmetric ? this.rightSides : valuesIn(arena, dtype, tree.slots * padded);
    } catch (error) {
      arena.free(this.rightSides);
      throw error;
    }
    // Aᴴx = b is Aᵀx̄ = b̄, and for a Hermitian A, Aᵀx = b is Ax̄ = b̄.
    const sign = transpose === (isHermitian ? 'transpose' : 'conjugate') ? -1 : 1;
    const byRows = { positions: tree.rowPosition, scales: tree.rowScales };
    const byColumns = { positions: tree.columnPosition, scales: tree.columnScales };
    this.#isTransposed = !isSymmetric && transpose !== undefined;
    this.#input = { ...(this.#isTransposed ? byColumns : byRows), sign };
    this.output = { ...(this.#isTransposed ? byRows : byColumns), sign: isHermitian ? -sign : sign };
  }

  /** Takes the vectors of b from number `first` on. */
  load(b: Values, first: number): Steps {
    return this.#transfer(b, first, this.#input, this.rightSides, 0);
  }

  /** Writes the vectors of x from number `first` on. What has overflowed becomes zero, which the residual will show. */
  store(x: Values, first: number): Steps {
    const limit = x.BYTES_PER_ELEMENT === 4 ? LARGEST_SINGLE : Number.MAX_VALUE;
    return this.#transfer(x, first, this.output, this.solution, limit);
  }

  /**
   * For each of some pivots, given by the positions of their rows, finds the vector that A takes to a multiple of that
   * pivot, or that Aᴴ does. It is U⁻¹, or L⁻ᴴ, times a unit vector.
   */
  *solveForPivots(pivots: readonly number[]): Steps {
    const [{ analysis, partner, dtype }, { stride }] = [this.#tree, this];
    for (const array of new Set([this.rightSides, this.solution]))
      yield* inRanges(analysis.n * stride, STEP_ELEMENTS, (from, to) => array.view().fill(0, from, to));
    for (const [column, row] of pivots.entries()) {
      const position = analysis.kind === 'lu' && !this.#isTransposed ? partner.view()[row] : row;
      this.solution.view()[position * stride + column * partsOf(dtype)] = 1;
    }
    yield* this.substitute(Stage.Backward);
  }

  /** Runs some stages on the fronts alone. */
  *sweep(stages: number): Steps {
    const { arena, module, kernels, address, rootGroup, threads } = this.#tree;
    const [given, found] = [this.rightSides.address, this.solution.address];
    const task = kernels.newSolveTask(
      address,
      rootGroup,
      given,
      found,
      this.#width,
      Number(this.#isTransposed),
      stages,
    );
    yield* runTasks(arena, module, task, { threads });
  }

  /** Runs them in their place among the singletons. */
  *substitute(stages = Stage.Forward | Stage.Diagonal | Stage.Backward): Steps {
    const { n, fronts } = this.#tree.analysis;
    const [start, end] = [fronts.pivotPtr[0], fronts.pivotPtr[fronts.count]];
    if (this.#isTransposed) {
      yield* this.#outside(end, n, true);
      yield* this.sweep(stages);
      yield* this.#outside(start, end, false);
      yield* this.#outside(0, start, true);
    } else {
      yield* this.#outside(0, start, true);
      yield* this.#outside(start, end, false);
      yield* this.sweep(stages);
      yield* this.#outside(end, n, true);
    }
  }

  [Symbol.dispose](): void {
    this.#tree.arena.free(...new Set([this.rightSides, this.solution]));
  }

  /** Inwards if `limit` is 0. */
  *#transfer(
    host: Values,
    first: number,
    { positions, scales, sign }: Mapping,
    block: WasmArray,
    limit: number,
  ): Steps {
    const { arena, kernels, address, analysis, dtype } = this.#tree;
    const [n, parts, columns] = [analysis.n, partsOf(dtype), this.#columns];
    const step = Math.min(n, Math.ceil(BUFFER_ELEMENTS / columns / parts) + 8);
    // The sweeps push these out of the cache, and they are visited in no order.
    if (n > step && n <= MOST_PREFETCHED_ROWS) {
      kernels.prefetchRange(scales.address, scales.address + 8 * n);
      if (columns === 1) kernels.prefetchRange(block.address, block.address + this.#width * n);
    }
    const buffer = arena.reals(step * columns * parts);
    try {
      for (let from = 0; from < n; from += step) {
        const rows = Math.min(step, n - from);
        const [length, values] = [rows * parts, buffer.view()];
        const startOf = (column: number): number => ((first + column) * n + from) * parts;
        for (let k = 0; k < columns && !limit; k++)
          values.set(host.subarray(startOf(k), startOf(k) + length), k * length);
        const places = positions.address + 4 * from;
        kernels.transfer(
          address,
          buffer.address,
          rows,
          columns,
          places,
          scales.address,
          sign,
          block.address,
          this.#width,
          limit,
        );
        for (let k = 0; k < columns && limit; k++) host.set(values.subarray(k * length, (k + 1) * length), startOf(k));
        yield;
      }
    } finally {
      arena.free(buffer);
    }
  }

  *#outside(start: number, end: number, areSingletons: boolean): Steps {
    const { kernels, address, analysis } = this.#tree;
    const ptr = analysis.outside?.ptr;
    if (!ptr || ptr[start] === ptr[end]) return;
    const count = end - start;
    const step = Math.ceil((STEP_ELEMENTS * count) / this.stride / (count + ptr[end] - ptr[start]));
    const [given, found] = [this.rightSides.address, this.solution.address];
    yield* inRanges(count, step, (from, to) => {
      const [low, high] = this.#isTransposed ? [end - to, end - from] : [start + from, start + to];
      kernels.substituteOutside(address, low, high, areSingletons, given, found, this.#width, this.#isTransposed);
    });
  }
}
