/** The form that every factorization ends in, and the substitutions that apply it. */

import { rowRangesOf } from '../../device/bands.js';
import type { DeviceFactors } from '../../device/commands.js';
import type { Triangle, TriangularFactors } from '../../device/factors.js';
import type { Values } from '../../matrix/dtype.js';
import { recycled } from '../../matrix/recycling.js';
import { rangesOf, type Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';
import type { Scaling } from '../../ordering/matching.js';
import type { WorkContext } from '../../runtime/context.js';
import { multiplyBy, type Parts, setScaled } from './arithmetic.js';

/** A factorization that is ready to apply. */
export interface Factors {
  /** z = M⁻¹r, on arrays of A's type. r and z differ. One solve must end before the next begins. */
  solve(r: Values, z: Values): Steps;
  /** What a device needs to solve with them itself. */
  readonly triangles?: TriangularFactors;
  /** Present if they were made on the device. */
  readonly onDevice?: DeviceFactors;
  /** Stored in the factors: both triangles, and the diagonal once. */
  readonly entries: number;
  /** ic0: the multiple of A's diagonal that had to be added to it. */
  readonly shift?: number;
  /** lu: the cap on fill made it drop more than `dropTolerance` asks. */
  readonly truncated?: boolean;
  /** Factors a matrix of the same pattern, keeping the symbolic work. These factors stay valid. */
  refactor(A: CsrMatrix, context: WorkContext): Promise<Factors>;
  /** Frees what lies outside JavaScript's heap, before the collector would. `refactor` still works. */
  dispose?(): void;
}

/** In a matrix scaled to entries of about 1, a smaller pivot is rounding error. */
export const TINY_PIVOT = 2 ** -50;
/** A row that grows past this has lost all meaning, and is replaced by the identity's before it overflows. */
export const HUGE_ENTRY = 1e100;

export type { Triangle };

/** (D + lower)(I + upper), with D the pivots. */
export interface Triangles {
  readonly parts: Parts;
  readonly lower: Triangle;
  readonly upper: Triangle;
  readonly inversePivots: Float64Array;
}

/** Step k of the elimination took row `rows[k]` and column `columns[k]` of A. */
export interface Permutation {
  readonly rows: Int32Array;
  readonly columns: Int32Array;
}

/** A stretch of rows of a triangular solve, in place. */
type Sweep = (triangles: Triangles, x: Float64Array, first: number, end: number) => void;

/** Each row waits for those just before it, so its entries are taken from the far end, and the nearest comes last. */
const REAL: Record<'down' | 'up', Sweep> = {
  down({ lower: { rowPtr, colIdx, values }, inversePivots }, x, first, end): void {
    for (let i = first, k = rowPtr[first]; i < end; i++) {
      let sum = x[i];
      for (const last = rowPtr[i + 1]; k < last; k++) sum -= values[k] * x[colIdx[k]];
      x[i] = sum * inversePivots[i];
    }
  },
  up({ upper: { rowPtr, colIdx, values } }, x, first, end): void {
    for (let i = end - 1, k = rowPtr[end] - 1; i >= first; i--) {
      let sum = x[i];
      for (const start = rowPtr[i]; k >= start; k--) sum -= values[k] * x[colIdx[k]];
      x[i] = sum;
    }
  },
};

/** x[i] −= (row i)·x, in complex numbers. */
function subtractRow({ rowPtr, colIdx, values }: Triangle, i: number, x: Float64Array): void {
  let re = x[2 * i];
  let im = x[2 * i + 1];
  for (let k = rowPtr[i], end = rowPtr[i + 1]; k < end; k++) {
    const j = 2 * colIdx[k];
    re -= values[2 * k] * x[j] - values[2 * k + 1] * x[j + 1];
    im -= values[2 * k] * x[j + 1] + values[2 * k + 1] * x[j];
  }
  x[2 * i] = re;
  x[2 * i + 1] = im;
}

const COMPLEX: typeof REAL = {
  down({ lower, inversePivots }, x, first, end): void {
    for (let i = first; i < end; i++) {
      subtractRow(lower, i, x);
      multiplyBy(2, x, i, inversePivots, i);
    }
  },
  up({ upper }, x, first, end): void {
    for (let i = end - 1; i >= first; i--) subtractRow(upper, i, x);
  },
};

type Range = readonly [first: number, end: number];

/** x[k] = scale[i]·r[i], where i is `order[k]`, or else k. */
function gather(parts: Parts, x: Values, r: Values, scale: Float64Array, range: Range, order?: Int32Array): void {
  const [first, end] = range;
  if (parts === 1 && !order) for (let k = first; k < end; k++) x[k] = r[k] * scale[k];
  else {
    for (let k = first; k < end; k++) {
      const i = order ? order[k] : k;
      setScaled(parts, x, k, r, i, scale[i]);
    }
  }
}

/** The reverse: z[j] = scale[j]·x[k], where j is `order[k]`, or else k. */
function scatter(parts: Parts, z: Values, x: Values, scale: Float64Array, range: Range, order?: Int32Array): void {
  const [first, end] = range;
  if (!order) gather(parts, z, x, scale, range);
  else for (let k = first; k < end; k++) setScaled(parts, z, order[k], x, k, scale[order[k]]);
}

/** Applies the factors of the scaled and permuted matrix as an inverse of the matrix itself. */
export function substitution(
  triangles: Triangles,
  { rowScale, columnScale }: Scaling,
  permutation?: Permutation,
): Pick<Factors, 'solve' | 'entries' | 'triangles'> {
  const { parts, lower, upper } = triangles;
  const n = rowScale.length;
  const x = recycled(Float64Array, parts * n);
  const { down, up } = parts === 1 ? REAL : COMPLEX;
  const everyRow = [...rangesOf(n)];
  const downwards = [...rowRangesOf(lower.rowPtr, parts)];
  const upwards = [...rowRangesOf(upper.rowPtr, parts)].reverse();
  function* solve(r: Values, z: Values): Steps {
    for (const range of everyRow) yield gather(parts, x, r, rowScale, range, permutation?.rows);
    for (const [first, end] of downwards) yield down(triangles, x, first, end);
    for (const [first, end] of upwards) yield up(triangles, x, first, end);
    for (const range of everyRow) yield scatter(parts, z, x, columnScale, range, permutation?.columns);
  }
  const orders = { rowOrder: permutation?.rows, columnOrder: permutation?.columns };
  return {
    solve,
    entries: lower.rowPtr[n] + upper.rowPtr[n] + n,
    triangles: { ...triangles, ...orders, rowScale, columnScale, isComplex: parts === 2 },
  };
}
