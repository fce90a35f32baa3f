/** The primitives of `device/sparse.ts` that look at the sizes of entries. */
import { type Ints, ints, type Reals, reals } from '../../../runtime/kernels/arrays';
import type { Csr } from './csr';

/** |values[k]| or 0. Where the diagonal lies in a row cannot be predicted, so no branch asks. */
// @inline
function sizeIf(condition: bool, values: Reals, k: i32): f64 {
  return reinterpret<f64>(load<i64>(changetype<usize>(values) + 8 * k) & select(i64.MAX_VALUE, 0, condition));
}

/** Leaves 1/aᵢᵢ in the weights. */
export function scaleRows(
  from: i32,
  to: i32,
  A: Csr,
  sizes: Reals,
  scales: Reals,
  weights: Reals,
  hasSizes: bool,
  noise: f64,
  balancedShare: f64,
): void {
  const rowPtr = ints(A.rowPtr);
  const colIdx = ints(A.colIdx);
  const values = reals(A.values);
  for (let i = from; i < to; i++) {
    let place = -1;
    let others: f64 = 0;
    for (let k = rowPtr[i], end = rowPtr[i + 1]; k < end; k++) {
      place = select(k, place, colIdx[k] === i);
      others += sizeIf(colIdx[k] !== i, values, k);
    }
    const diagonal = place < 0 ? 0 : values[place];
    const size = abs(diagonal);
    if (!hasSizes) sizes[i] = size;
    const isNoise = !(size > noise * sizes[i]);
    scales[i] = isNoise ? 0 : (others <= balancedShare * size ? 1.0 : -1.0) / sqrt(size);
    weights[i] = !isNoise ? 1 / diagonal : !hasSizes && others > 0 ? Infinity : 0;
  }
}

/** Σⱼ tᵢⱼ of a balanced row with neighbours that are not. */
function mixedBound(i: i32, A: Csr, scales: Reals): f64 {
  let bound: f64 = 0;
  for (let k = ints(A.rowPtr)[i], end = ints(A.rowPtr)[i + 1]; k < end; k++) {
    const other = scales[ints(A.colIdx)[k]];
    bound += sizeIf(ints(A.colIdx)[k] !== i, reals(A.values), k) * scales[i] * (other > 0 ? scales[i] : -other);
  }
  return bound;
}

export function weighRows(
  from: i32,
  to: i32,
  A: Csr,
  scales: Reals,
  strongest: Reals,
  weights: Reals,
  dominantShare: f64,
): void {
  const rowPtr = ints(A.rowPtr);
  const colIdx = ints(A.colIdx);
  const values = reals(A.values);
  for (let i = from; i < to; i++) {
    const own = scales[i];
    const scale = abs(own);
    // The first lane is for couplings, and the second for sizes beside the row's own diagonal.
    let largest = f64x2.splat(0);
    let sums = f64x2.splat(0);
    let signs: i64 = 0;
    const ownTwice = f64x2.splat(scale);
    for (let k = rowPtr[i], end = rowPtr[i + 1]; k < end; k++) {
      const other = changetype<usize>(scales) + 8 * colIdx[k];
      const scaled = f64x2.splat(sizeIf(colIdx[k] !== i, values, k) * scale);
      const terms = f64x2.mul(scaled, f64x2.abs(v128.load64_lane(other, ownTwice, 0)));
      largest = f64x2.pmax(largest, terms);
      sums = f64x2.add(sums, terms);
      // The sign bit comes to be set by a scale that is negative or zero.
      signs |= load<i64>(other) - 1;
    }
    const coupled = f64x2.extract_lane(sums, 0);
    const plain = f64x2.extract_lane(sums, 1);
    const bound = !(own > 0) ? coupled : signs >= 0 ? plain : mixedBound(i, A, scales);
    strongest[i] = plain > dominantShare || coupled > dominantShare ? f64x2.extract_lane(largest, 0) : Infinity;
    weights[i] /= bound > 1.001 ? 1 + bound : 2;
  }
}

/** Makes the factors of the matrix of nodes: the couplings with each node's rows run together, and a row's node. */
export function coupleRows(
  from: i32,
  to: i32,
  A: Csr,
  scales: Reals,
  blockSize: i32,
  couplings: Csr,
  toNodes: Csr,
): void {
  const rowPtr = ints(A.rowPtr);
  for (let i = from; i < to; i++) {
    for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) {
      reals(couplings.values)[k] = abs(reals(A.values)[k] * scales[i] * scales[ints(A.colIdx)[k]]);
    }
    if ((i + 1) % blockSize === 0) ints(couplings.rowPtr)[(i + 1) / blockSize] = rowPtr[i + 1];
    ints(toNodes.rowPtr)[i + 1] = i + 1;
    ints(toNodes.colIdx)[i] = i / blockSize;
    reals(toNodes.values)[i] = 1;
  }
}

export function linkRows(from: i32, to: i32, A: Csr, scales: Reals, strongest: Reals, share: f64, links: Ints): void {
  const rowPtr = ints(A.rowPtr);
  const colIdx = ints(A.colIdx);
  const values = reals(A.values);
  for (let i = from; i < to; i++) {
    const scale = scales[i];
    const least = share * strongest[i];
    for (let k = rowPtr[i], end = rowPtr[i + 1]; k < end; k++) {
      const j = colIdx[k];
      const coupling = abs(values[k] * (scale * scales[j]));
      links[k] = i + ((j - i) & -(i32(coupling > least) & i32(coupling > share * strongest[j])));
    }
  }
}

/** A `mode` at address 0 is all ones. */
export function smoothRows(
  from: i32,
  to: i32,
  A: Csr,
  weights: Reals,
  omega: f64,
  longest: i32,
  links: Ints,
  mode: usize,
  out: Reals,
): void {
  const rowPtr = ints(A.rowPtr);
  const colIdx = ints(A.colIdx);
  const values = reals(A.values);
  for (let i = from; i < to; i++) {
    const factor = -omega * weights[i];
    const end = rowPtr[i + 1];
    let lumped: f64 = 0;
    let kept = 0;
    let diagonal = -1;
    for (let k = rowPtr[i]; k < end; k++) {
      const j = colIdx[k];
      const isKept = i32(links[k] === j);
      const value = reinterpret<f64>(load<i64>(changetype<usize>(values) + 8 * k) & -(isKept as i64));
      out[k] = factor * value;
      lumped += mode ? (values[k] - value) * reals(mode)[j] : values[k] - value;
      kept += isKept;
      diagonal = select(k, diagonal, j === i);
    }
    if (mode) lumped = reals(mode)[i] === 0 ? 0 : lumped / reals(mode)[i];
    if (kept > longest) for (let k = rowPtr[i]; k < end; k++) out[k] = 0;
    if (diagonal >= 0) out[diagonal] += kept > longest ? 1 : 1 + factor * lumped;
  }
}
