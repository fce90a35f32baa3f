/** Some right-hand sides in the kernels' memory, stored by rows, on their way through the factors. */

import { roundUp } from '../matrix/bytes.js';
import { bytesOf, partsOf, type Values } from '../matrix/dtype.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { WasmArray } from '../runtime/arena.js';
import { runTasks } from '../runtime/jobs.js';
import { STRIP_BYTES, Stage } from './abi.js';
import type { Scaling } from './analysis/types.js';
import type { SubstitutionOptions } from './factorization.js';
import { type Tree, valuesIn } from './tree.js';

/** The most vectors in a block. With these, arithmetic already takes longer than reading the factors. */
export const BLOCK_COLUMNS = 16;

/** How host vectors map to a block: entry i is scaled, and conjugated if `sign` is −1, into row `position[i]`. */
interface Mapping {
  readonly position: Int32Array;
  readonly scale: Float64Array;
  readonly sign: number;
}

export class Block implements Disposable {
  readonly rightSides: WasmArray<Values>;
  readonly solution: WasmArray<Values>;
  /** The array elements of a row. */
  readonly stride: number;
  readonly #tree: Tree;
  readonly #columns: number;
  readonly #width: number;
  readonly #isTransposed: boolean;
  readonly #input: Mapping;
  readonly #output: Mapping;

  constructor(tree: Tree, scaling: Scaling, columns: number, transpose?: SubstitutionOptions['transpose']) {
    const { arena, dtype, isHermitian } = tree;
    const isSymmetric = tree.analysis.kind !== 'lu';
    this.#tree = tree;
    this.#columns = columns;
    this.#width = columns === 1 ? bytesOf(dtype) : roundUp(columns * bytesOf(dtype), STRIP_BYTES);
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
    const byRows = { position: tree.rowPosition, scale: scaling.rowScale };
    const byColumns = { position: tree.columnPosition, scale: scaling.columnScale };
    this.#isTransposed = !isSymmetric && transpose !== undefined;
    this.#input = { ...(this.#isTransposed ? byColumns : byRows), sign };
    this.#output = { ...(this.#isTransposed ? byRows : byColumns), sign: isHermitian ? -sign : sign };
  }

  /** Takes the vectors of b from number `first` on. */
  load(b: Values, first: number): Steps {
    const { n } = this.#tree.analysis;
    const parts = partsOf(this.#tree.dtype);
    const { position, scale, sign } = this.#input;
    const { stride } = this;
    const used = this.#columns * parts;
    return this.#overRows((from, to) => {
      const block = this.rightSides.view();
      for (let i = from; i < to; i++) {
        const row = position[i] * stride;
        for (let k = 0, at = (first * n + i) * parts; k < used; k += parts, at += n * parts) {
          block[row + k] = b[at] * scale[i];
          if (parts === 2) block[row + k + 1] = sign * b[at + 1] * scale[i];
        }
        for (let k = used; k < stride; k++) block[row + k] = 0;
      }
    });
  }

  /** Writes the vectors of x from number `first` on. What has overflowed becomes zero, which the residual will show. */
  store(x: Values, first: number): Steps {
    const { n } = this.#tree.analysis;
    const parts = partsOf(this.#tree.dtype);
    const { position, scale, sign } = this.#output;
    const { stride } = this;
    const used = this.#columns * parts;
    const largest = x instanceof Float32Array ? (2 - 2 ** -23) * 2 ** 127 : Number.MAX_VALUE;
    return this.#overRows((from, to) => {
      const block = this.solution.view();
      for (let i = from; i < to; i++) {
        const row = position[i] * stride;
        for (let k = 0, at = (first * n + i) * parts; k < used; k += parts, at += n * parts) {
          const real = block[row + k] * scale[i];
          x[at] = Math.abs(real) <= largest ? real : 0;
          if (parts === 1) continue;
          const imaginary = sign * block[row + k + 1] * scale[i];
          x[at + 1] = Math.abs(imaginary) <= largest ? imaginary : 0;
        }
      }
    });
  }

  clear(): Steps {
    return this.#overRows((from, to) => {
      for (const array of [this.rightSides, this.solution]) array.view().fill(0, from * this.stride, to * this.stride);
    });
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

  #overRows(work: (from: number, to: number) => void): Steps {
    return inRanges(this.#tree.analysis.n, Math.ceil(STEP_ELEMENTS / this.stride), work);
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

/**
 * For each of some pivots, given by the positions of their rows, the vector that A takes to a multiple of that pivot,
 * or that Aᴴ does. It is U⁻¹, or L⁻ᴴ, times a unit vector.
 */
export function* pivotVectors(
  tree: Tree,
  scaling: Scaling,
  pivots: readonly number[],
  adjoint: boolean,
): Steps<Float64Array> {
  const { n, kind } = tree.analysis;
  const parts = partsOf(tree.dtype);
  const vectors = new Float64Array(pivots.length * n * parts);
  for (let first = 0; first < pivots.length; first += BLOCK_COLUMNS) {
    const some = pivots.slice(first, first + BLOCK_COLUMNS);
    using block = new Block(tree, scaling, some.length, adjoint ? 'conjugate' : undefined);
    yield* block.clear();
    for (const [column, row] of some.entries()) {
      const position = kind === 'lu' && !adjoint ? tree.partner.view()[row] : row;
      block.solution.view()[position * block.stride + column * parts] = 1;
    }
    yield* block.substitute(Stage.Backward);
    yield* block.store(vectors, first);
  }
  return vectors;
}
