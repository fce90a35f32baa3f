/** Null spaces: the constants of components that nothing holds, and the vectors that a caller or the factors give. */

import { rowRangesOf } from '../device/bands.js';
import { ROUNDINGS } from '../device/survey.js';
import { type DType, epsilonOf, partsOf, zeros } from '../matrix/dtype.js';
import { recycled, recycledZeros } from '../matrix/recycling.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { modulus, sizeAt } from './rows.js';
import { type Elimination, Role } from './transformation.js';

/**
 * Rounding errors of both signs cancel in the sum over a component, so that is held to this many ε of its terms. A
 * small shift of the diagonal does not cancel.
 */
const COMPONENT_ROUNDINGS = 2;

/** Gram-Schmidt takes a vector for dependent when less than this share of it is left. */
const DEPENDENT = 1e-12;

/** With this share left, rounding has kept a vector orthogonal to the others, and it needs no second pass. */
const ORTHOGONAL = 0.5;

/** Joins the trees of some rows to those of their earlier neighbours. Each tree's root is its first row. */
function joinRows({ rowPtr, colIdx, values, dtype }: CsrMatrix, roots: Int32Array, first: number, end: number): void {
  const parts = partsOf(dtype);
  for (let i = first; i < end; i++) {
    roots[i] = i;
    for (let k = rowPtr[i], last = rowPtr[i + 1], root = i; k < last && colIdx[k] < i; k++) {
      let other = colIdx[k];
      if (roots[other] === root || (values[parts * k] === 0 && values[parts * (k + 1) - 1] === 0)) continue;
      for (; roots[other] !== other; other = roots[other]) roots[other] = roots[roots[other]];
      roots[Math.max(root, other)] = Math.min(root, other);
      root = Math.min(root, other);
    }
  }
}

/** The squares of a vector's entries stay in range if its length is within this factor of 1. */
const SAFE_LENGTH = 1e100;

/** The first row of each row's connected component. Stored zeros connect nothing. */
function* rootsOf(A: CsrMatrix): Steps<Int32Array> {
  const [{ rows }, roots] = [A, recycled(Int32Array, A.rows)];
  for (const [first, end] of rowRangesOf(A.rowPtr, partsOf(A.dtype))) yield joinRows(A, roots, first, end);
  for (let i = 0; i < rows; i++) roots[i] = roots[roots[i]];
  return roots;
}

/** Adds, at each row's root, its entries and their sizes. A sum is NaN once a row has shown its component to be held. */
function sumRows(
  A: CsrMatrix,
  roots: Int32Array,
  sums: Float64Array,
  terms: Float64Array,
  first: number,
  end: number,
): void {
  const { rowPtr, values, dtype } = A;
  const parts = partsOf(dtype);
  const rounding = ROUNDINGS * epsilonOf(dtype);
  for (let i = first; i < end; i++) {
    if (Number.isNaN(sums[roots[i]])) continue;
    let re = 0;
    let im = 0;
    let size = 0;
    for (let k = rowPtr[i], last = rowPtr[i + 1]; k < last; k++) {
      re += values[parts * k];
      if (parts === 2) im += values[2 * k + 1];
      size += sizeAt(values, parts, k);
    }
    sums[roots[i]] += modulus(re, im) <= rounding * size ? re : Number.NaN;
    terms[roots[i]] += size;
  }
}

/** For a Hermitian A: a normalized constant for each connected component whose rows sum to zero, to rounding. */
export function* floatingComponents(A: CsrMatrix): Steps<CsrMatrix | undefined> {
  const { rows, rowPtr, dtype } = A;
  const [parts, epsilon] = [partsOf(dtype), epsilonOf(dtype)];
  const roots = yield* rootsOf(A);
  const [sums, terms] = [recycled(Float64Array, rows), recycled(Float64Array, rows)];
  for (const [first, end] of rowRangesOf(rowPtr, parts)) yield sumRows(A, roots, sums, terms, first, end);

  const [numbers, counts] = [recycled(Int32Array, rows).fill(-1), [] as number[]];
  for (let i = 0; i < rows; i++) {
    if (roots[i] === i && Math.abs(sums[i]) <= COMPONENT_ROUNDINGS * epsilon * terms[i])
      numbers[i] = counts.push(0) - 1;
    if (numbers[roots[i]] >= 0) counts[numbers[roots[i]]]++;
  }
  if (counts.length === 0) return undefined;
  const starts = new Int32Array(counts.length + 1);
  for (const [c, count] of counts.entries()) starts[c + 1] = starts[c] + count;
  const [next, colIdx, constants] = [
    starts.slice(),
    recycled(Int32Array, starts[counts.length]),
    recycledZeros(dtype, starts[counts.length]),
  ];
  for (let i = 0; i < rows; i++) {
    const c = numbers[roots[i]];
    if (c < 0) continue;
    constants[parts * next[c]] = 1 / Math.sqrt(counts[c]);
    colIdx[next[c]++] = i;
  }
  return { format: 'csr', dtype, rows: counts.length, cols: rows, rowPtr: starts, colIdx, values: constants };
}

/** Whether a row of those components has an entry in a fixing row's column. Their constants are then no null vectors of Aᴴ. */
export function* readsFixingColumn(A: CsrMatrix, constants: CsrMatrix, { roles }: Elimination): Steps<boolean> {
  const { rowPtr, colIdx, values, dtype } = A;
  let reads = false;
  yield* inRanges(
    constants.colIdx.length,
    Math.ceil((STEP_ELEMENTS * A.rows) / (A.rows + colIdx.length)),
    (first, end) => {
      for (const i of constants.colIdx.subarray(first, end)) {
        for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++)
          reads ||= roles[colIdx[k]] === Role.Fixing && sizeAt(values, partsOf(dtype), k) > 0;
      }
    },
  );
  return reads;
}

/** The nonzero entries of a vector. */
interface SparseVector {
  readonly indices: Int32Array;
  readonly values: Float64Array;
}

/** v −= (qᴴv)·q */
function removeComplex({ indices, values: q }: SparseVector, v: Float64Array): void {
  let re = 0;
  let im = 0;
  for (let k = 0; k < indices.length; k++) {
    const at = 2 * indices[k];
    re += q[2 * k] * v[at] + q[2 * k + 1] * v[at + 1];
    im += q[2 * k] * v[at + 1] - q[2 * k + 1] * v[at];
  }
  if (re === 0 && im === 0) return;
  for (let k = 0; k < indices.length; k++) {
    const at = 2 * indices[k];
    v[at] -= re * q[2 * k] - im * q[2 * k + 1];
    v[at + 1] -= re * q[2 * k + 1] + im * q[2 * k];
  }
}

/** v −= (qᵀv)·q */
function removeReal({ indices, values: q }: SparseVector, v: Float64Array): void {
  let product = 0;
  for (let k = 0; k < indices.length; k++) product += q[k] * v[indices[k]];
  if (product === 0) return;
  for (let k = 0; k < indices.length; k++) v[indices[k]] -= product * q[k];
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

/** The nonzero entries of v over its length. */
function normalized(v: Float64Array, parts: number, length: number): SparseVector {
  const found: number[] = [];
  for (let k = 0; k < v.length; k += parts) if (v[k] !== 0 || v[k + parts - 1] !== 0) found.push(k / parts);
  const values = new Float64Array(parts * found.length);
  for (let k = 0; k < values.length; k += parts) {
    for (let part = 0; part < parts; part++) values[k + part] = v[parts * found[k / parts] + part] / length;
  }
  return { indices: Int32Array.from(found), values };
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
    const remove = parts === 1 ? removeReal : removeComplex;
    for (let pass = 0; pass < 2 && this.#vectors.length > 0; pass++) {
      let work = 0;
      for (const q of this.#vectors) {
        remove(q, v);
        work += q.indices.length;
        if (work < STEP_ELEMENTS) continue;
        work = 0;
        yield;
      }
      const before = length;
      length = lengthOf(v);
      if (length < DEPENDENT * before) return;
      if (length >= ORTHOGONAL * before) break;
    }
    yield;
    const vector = normalized(v, parts, length);
    this.#vectors.push(vector);
    this.#entries += vector.indices.length;
  }

  /** The matrix whose rows are the conjugates of the vectors. */
  conjugateRows(): CsrMatrix {
    const [dtype, rows, parts] = [this.#dtype, this.#vectors.length, partsOf(this.#dtype)];
    const [rowPtr, colIdx, values] = [
      new Int32Array(rows + 1),
      new Int32Array(this.#entries),
      zeros(dtype, this.#entries),
    ];
    for (const [c, vector] of this.#vectors.entries()) {
      colIdx.set(vector.indices, rowPtr[c]);
      values.set(
        parts === 1 ? vector.values : vector.values.map((part, k) => (k % 2 ? -part : part)),
        parts * rowPtr[c],
      );
      rowPtr[c + 1] = rowPtr[c] + vector.indices.length;
    }
    return { format: 'csr', dtype, rows, cols: this.#length, rowPtr, colIdx, values };
  }
}
