/** Null spaces: the constants of components that nothing holds, and the vectors that a caller or the factors give. */
import { rowRangesOf } from '../device/bands.js';
import { ROUNDINGS } from '../device/survey.js';
import { type DType, epsilonOf, partsOf, zeros } from '../matrix/dtype.js';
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

/** The first row of each row's connected component. Stored zeros connect nothing. */
function* rootsOf({ rows, rowPtr, colIdx, values, dtype }: CsrMatrix): Steps<Int32Array> {
  const [parts, roots] = [partsOf(dtype), new Int32Array(rows).map((_, i) => i)];
  const find = (start: number): number => {
    let i = start;
    for (; roots[i] !== i; i = roots[i]) roots[i] = roots[roots[i]];
    return i;
  };
  const join = (first: number, end: number): void => {
    for (let i = first; i < end; i++) {
      for (let k = rowPtr[i], last = rowPtr[i + 1], root = i; k < last && colIdx[k] < i; k++) {
        if (roots[colIdx[k]] === root || (values[parts * k] === 0 && values[parts * (k + 1) - 1] === 0)) continue;
        const other = find(colIdx[k]);
        roots[Math.max(root, other)] = Math.min(root, other);
        root = Math.min(root, other);
      }
    }
  };
  for (const [first, end] of rowRangesOf(rowPtr, parts)) yield join(first, end);
  for (let i = 0; i < rows; i++) roots[i] = roots[roots[i]];
  return roots;
}

/** For a Hermitian A: a normalized constant for each connected component whose rows sum to zero, to rounding. */
export function* floatingComponents(A: CsrMatrix): Steps<CsrMatrix | undefined> {
  const { rows, rowPtr, values, dtype } = A;
  const [parts, epsilon] = [partsOf(dtype), epsilonOf(dtype)];
  const roots = yield* rootsOf(A);
  // For each root: the sum of the component's entries and of their sizes, or a NaN once a row has shown it to be held.
  const [sums, terms] = [new Float64Array(rows), new Float64Array(rows)];
  const add = (first: number, end: number): void => {
    for (let i = first; i < end; i++) {
      if (Number.isNaN(sums[roots[i]])) continue;
      let [re, im, size] = [0, 0, 0];
      for (let k = parts * rowPtr[i]; k < parts * rowPtr[i + 1]; k += parts) {
        re += values[k];
        if (parts === 2) im += values[k + 1];
        size += modulus(values[k], parts === 2 ? values[k + 1] : 0);
      }
      sums[roots[i]] += modulus(re, im) <= ROUNDINGS * epsilon * size ? re : Number.NaN;
      terms[roots[i]] += size;
    }
  };
  for (const [first, end] of rowRangesOf(rowPtr, parts)) yield add(first, end);

  const [numbers, counts] = [new Int32Array(rows).fill(-1), [] as number[]];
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
    new Int32Array(starts[counts.length]),
    zeros(dtype, starts[counts.length]),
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
function removeComponent({ indices, values: q }: SparseVector, v: Float64Array, parts: number): void {
  let [re, im] = [0, 0];
  for (let k = 0; k < indices.length; k++) {
    const [at, from] = [parts * indices[k], parts * k];
    re += q[from] * v[at] + (parts === 2 ? q[from + 1] * v[at + 1] : 0);
    if (parts === 2) im += q[from] * v[at + 1] - q[from + 1] * v[at];
  }
  for (let k = 0; k < indices.length && (re !== 0 || im !== 0); k++) {
    const [at, from] = [parts * indices[k], parts * k];
    v[at] -= re * q[from] - (parts === 2 ? im * q[from + 1] : 0);
    if (parts === 2) v[at + 1] -= re * q[from + 1] + im * q[from];
  }
}

/** Scales a vector to length 1, and returns the length that it had. */
function normalize(v: Float64Array): number {
  const largest = v.reduce((most, part) => Math.max(most, Math.abs(part)), 0);
  const length = largest && largest * Math.sqrt(v.reduce((sum, part) => sum + (part / largest) ** 2, 0));
  for (let k = 0; k < v.length && length > 0; k++) v[k] /= length;
  return length;
}

/** A basis that grows by Gram-Schmidt, twice over. Sparse vectors stay sparse. */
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
    if (normalize(v) === 0) return;
    for (let pass = 0; pass < 2 && this.#vectors.length > 0; pass++) {
      for (const q of this.#vectors) yield removeComponent(q, v, parts);
      if (normalize(v) < DEPENDENT) return;
    }
    const indices = new Int32Array(this.#length)
      .map((_, i) => i)
      .filter((i) => v[parts * i] !== 0 || v[parts * (i + 1) - 1] !== 0);
    const values = new Float64Array(parts * indices.length).map(
      (_, k) => v[parts * indices[Math.floor(k / parts)] + (k % parts)],
    );
    this.#vectors.push({ indices, values });
    this.#entries += indices.length;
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
