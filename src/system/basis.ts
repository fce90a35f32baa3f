/** Orthonormal bases of the vectors that a caller or the factors give. */

import { type DType, epsilonOf, partsOf } from '../matrix/dtype.js';
import { recycled, recycledZeros } from '../matrix/recycling.js';
import { STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import type { Basis, SparseVector } from './transformation.js';

/** Gram-Schmidt takes a vector for dependent when less than this share of it is left. */
const DEPENDENT = 1e-12;

/** With this share left, rounding has kept a vector orthogonal to the others, and it needs no second pass. */
const ORTHOGONAL = 0.5;

/** The squares of a vector's entries stay in range if its length is within this factor of 1. */
const SAFE_LENGTH = 1e100;

/** Coefficients of size c leave an error of c²·ε in a projection. Up to this share of √ε, a second projection removes it. */
const MIXING_ERROR = 0.1;

/** out −= (qᴴv)·q. Returns |qᴴv|². */
function removeComplex({ indices, values: q }: SparseVector, v: Float64Array, out: Float64Array): number {
  let re = 0;
  let im = 0;
  for (let k = 0; k < indices.length; k++) {
    const at = 2 * indices[k];
    re += q[2 * k] * v[at] + q[2 * k + 1] * v[at + 1];
    im += q[2 * k] * v[at + 1] - q[2 * k + 1] * v[at];
  }
  if (re === 0 && im === 0) return 0;
  for (let k = 0; k < indices.length; k++) {
    const at = 2 * indices[k];
    out[at] -= re * q[2 * k] - im * q[2 * k + 1];
    out[at + 1] -= re * q[2 * k + 1] + im * q[2 * k];
  }
  return re * re + im * im;
}

/** out −= (qᵀv)·q. Returns (qᵀv)². */
function removeReal({ indices, values: q }: SparseVector, v: Float64Array, out: Float64Array): number {
  let product = 0;
  for (let k = 0; k < indices.length; k++) product += q[k] * v[indices[k]];
  if (product === 0) return 0;
  for (let k = 0; k < indices.length; k++) out[indices[k]] -= product * q[k];
  return product * product;
}

/** Visits vectors from number `first` on until they hold a step's entries, and returns the number of the next. */
function visitSome(all: readonly SparseVector[], first: number, visit: (v: SparseVector, k: number) => void): number {
  let k = first;
  for (let work = 0; k < all.length && work < STEP_ELEMENTS; work += all[k++].indices.length + 1) visit(all[k], k);
  return k;
}

function* inSteps(all: readonly SparseVector[], visit: (v: SparseVector, k: number) => void): Steps {
  for (let k = 0; k < all.length; k = visitSome(all, k, visit)) yield;
}

/** out −= (qᴴv)·q for each q in turn. Returns the sum of the |qᴴv|². */
function* removeAll(all: readonly SparseVector[], parts: number, v: Float64Array, out: Float64Array): Steps<number> {
  const remove = parts === 1 ? removeReal : removeComplex;
  let squares = 0;
  yield* inSteps(all, (q) => {
    squares += remove(q, v, out);
  });
  return squares;
}

function lengthOf(v: Float64Array): number {
  let squares = 0;
  for (let k = 0; k < v.length; k++) squares += v[k] * v[k];
  return Math.sqrt(squares);
}

/** The length of v, which is first scaled if its squares would be out of range. */
function lengthInRange(v: Float64Array): number {
  const length = lengthOf(v);
  if (length > 1 / SAFE_LENGTH && length < SAFE_LENGTH) return length;
  const largest = v.reduce((most, part) => Math.max(most, Math.abs(part)), 0);
  for (let k = 0; k < v.length && largest > 0; k++) v[k] /= largest;
  return lengthOf(v);
}

/** The nonzero entries of v, over `length`. */
export function sparseOf(v: Float64Array, parts: number, length = 1): SparseVector {
  const isStored = (k: number): boolean => v[k] !== 0 || v[k + parts - 1] !== 0;
  let count = 0;
  for (let k = 0; k < v.length; k += parts) if (isStored(k)) count++;
  const found = recycled(Int32Array, count);
  for (let k = 0, at = 0; k < v.length; k += parts) if (isStored(k)) found[at++] = k / parts;
  const values = recycled(Float64Array, parts * found.length);
  for (let k = 0; k < values.length; k += parts) {
    for (let part = 0; part < parts; part++) values[k + part] = v[parts * found[k / parts] + part] / length;
  }
  return { indices: found, values };
}

export function denseOf({ indices, values }: SparseVector, parts: number, length: number): Float64Array {
  const v = recycled(Float64Array, parts * length);
  for (let k = 0; k < values.length; k++) v[parts * indices[k >> (parts - 1)] + (k & (parts - 1))] = values[k];
  return v;
}

/** The matrix whose rows are the conjugates of the vectors. */
function* conjugateRowsOf(vectors: readonly SparseVector[], dtype: DType, cols: number): Steps<CsrMatrix> {
  const [rows, parts] = [vectors.length, partsOf(dtype)];
  const rowPtr = recycled(Int32Array, rows + 1);
  for (const [c, { indices }] of vectors.entries()) rowPtr[c + 1] = rowPtr[c] + indices.length;
  const [colIdx, values] = [recycled(Int32Array, rowPtr[rows]), recycledZeros(dtype, rowPtr[rows])];
  yield* inSteps(vectors, (vector, c) => {
    colIdx.set(vector.indices, rowPtr[c]);
    values.set(vector.values, parts * rowPtr[c]);
    for (let k = rowPtr[c]; parts === 2 && k < rowPtr[c + 1]; k++) values[2 * k + 1] *= -1;
  });
  return { format: 'csr', dtype, rows, cols, rowPtr, colIdx, values };
}

/** A basis that grows by Gram-Schmidt. Sparse vectors stay sparse. */
export class OrthonormalBasis {
  readonly #dtype: DType;
  readonly #length: number;
  readonly #vectors: SparseVector[] = [];
  #entries = 0;

  constructor(dtype: DType, length: number) {
    this.#dtype = dtype;
    this.#length = length;
  }

  get entries(): number {
    return this.#entries;
  }

  /** Adds what is new in v, which it overwrites. */
  *add(v: Float64Array): Steps {
    const parts = partsOf(this.#dtype);
    let length = lengthInRange(v);
    if (!(length > 0)) return;
    for (let pass = 0; pass < 2 && this.#vectors.length > 0; pass++) {
      yield* removeAll(this.#vectors, parts, v, v);
      const before = length;
      length = lengthOf(v);
      if (length < DEPENDENT * before) return;
      if (length >= ORTHOGONAL * before) break;
    }
    yield;
    const vector = sparseOf(v, parts, length);
    this.#vectors.push(vector);
    this.#entries += vector.indices.length;
  }

  /** The matrix whose rows are the conjugates of the vectors. */
  conjugateRows(): Steps<CsrMatrix> {
    return conjugateRowsOf(this.#vectors, this.#dtype, this.#length);
  }
}

/** So many real vectors lie side by side in a panel. A complex v takes two places, as v and as −i·v. */
const PANEL = 8;

/** Writes a vector into its place in a panel, times `factor`. */
function place(
  { indices, values }: SparseVector,
  parts: number,
  panel: Float64Array,
  lane: number,
  factor: number,
): void {
  for (let k = 0; k < indices.length; k++) {
    const at = PANEL * parts * indices[k] + parts * lane;
    panel[at] = factor * values[parts * k];
    if (parts === 1) continue;
    panel[at + PANEL] = panel[at + 1] = factor * values[2 * k + 1];
    panel[at + PANEL + 1] = -panel[at];
  }
}

/** Sets `sums`, from `at` on, to qᴴv for each v of a panel. */
function multiplyPanel(
  { indices, values }: SparseVector,
  parts: number,
  panel: Float64Array,
  sums: Float64Array,
  at: number,
): void {
  let s0 = 0;
  let s1 = 0;
  let s2 = 0;
  let s3 = 0;
  let s4 = 0;
  let s5 = 0;
  let s6 = 0;
  let s7 = 0;
  for (let k = 0; k < values.length; k++) {
    const q = values[k];
    const row = PANEL * (parts === 1 ? indices[k] : 2 * indices[k >> 1] + (k & 1));
    s0 += q * panel[row];
    s1 += q * panel[row + 1];
    s2 += q * panel[row + 2];
    s3 += q * panel[row + 3];
    s4 += q * panel[row + 4];
    s5 += q * panel[row + 5];
    s6 += q * panel[row + 6];
    s7 += q * panel[row + 7];
  }
  sums[at] = s0;
  sums[at + 1] = s1;
  sums[at + 2] = s2;
  sums[at + 3] = s3;
  sums[at + 4] = s4;
  sums[at + 5] = s5;
  sums[at + 6] = s6;
  sums[at + 7] = s7;
}

/** Takes the first `count` sums of one lane, and returns whether any is not zero. */
function takeLane(sums: Float64Array, parts: number, lane: number, count: number, into: Float64Array): boolean {
  let isAny = false;
  for (let k = 0; k < parts * count; k++) {
    into[k] = sums[PANEL * (k >> (parts - 1)) + parts * lane + (k & (parts - 1))];
    if (into[k] !== 0) isAny = true;
  }
  return isAny;
}

/**
 * For vectors V of length 1: the columns of the triangular T that makes V·T orthonormal, which is the inverse of the
 * Cholesky factor of VᴴV. Undefined if they are too near to dependent for that, or T has more than `mostEntries`.
 */
function* mixingOf(
  vectors: readonly SparseVector[],
  dtype: DType,
  length: number,
  mostEntries: number,
): Steps<SparseVector[] | undefined> {
  const [count, parts, mixing] = [vectors.length, partsOf(dtype), [] as SparseVector[]];
  const [panel, sums] = [recycled(Float64Array, PANEL * parts * length), recycled(Float64Array, PANEL * count)];
  const [overlaps, column] = [recycled(Float64Array, parts * count), recycled(Float64Array, parts * count)];
  for (let entries = 0; mixing.length < count; ) {
    const some = vectors.slice(mixing.length, mixing.length + PANEL / parts);
    for (const [lane, v] of some.entries()) yield place(v, parts, panel, lane, 1);
    yield* inSteps(vectors.slice(0, mixing.length + some.length - 1), (q, k) =>
      multiplyPanel(q, parts, panel, sums, PANEL * k),
    );
    for (const [lane, v] of some.entries()) {
      const j = mixing.length;
      yield place(v, parts, panel, lane, 0);
      if (!takeLane(sums, parts, lane, j, overlaps)) {
        mixing.push({ indices: Int32Array.of(j), values: Float64Array.of(1, 0).slice(0, parts) });
        continue;
      }
      column.fill(0)[parts * j] = 1;
      const left = 1 - (yield* removeAll(mixing, parts, overlaps, column));
      if (!(lengthOf(column) ** 2 * Math.sqrt(epsilonOf(dtype)) < MIXING_ERROR * left)) return undefined;
      mixing.push(sparseOf(column, parts, Math.sqrt(left)));
      entries += mixing[j].indices.length;
      if (entries > mostEntries) return undefined;
    }
  }
  return mixing;
}

/**
 * A basis of the span of independent vectors, which it scales, unless that takes more than `mostEntries`. Where it
 * can, it keeps the vectors, which are often far sparser than orthogonal ones, and adds a small matrix that mixes them.
 */
export function* basisOf(
  vectors: readonly SparseVector[],
  dtype: DType,
  length: number,
  mostEntries: number,
): Steps<Basis | undefined> {
  yield* inSteps(vectors, ({ values }) => {
    const size = lengthInRange(values);
    for (let k = 0; k < values.length; k++) values[k] /= size;
  });
  const mixing = yield* mixingOf(vectors, dtype, length, mostEntries);
  if (mixing) {
    const first = yield* conjugateRowsOf(vectors, dtype, length);
    const isOrthogonal = mixing.every(({ indices }) => indices.length === 1);
    return isOrthogonal ? [first] : [first, yield* conjugateRowsOf(mixing, dtype, vectors.length)];
  }
  const basis = new OrthonormalBasis(dtype, length);
  for (const vector of vectors) {
    yield* basis.add(denseOf(vector, partsOf(dtype), length));
    if (basis.entries > mostEntries) return undefined;
  }
  return [yield* basis.conjugateRows()];
}
