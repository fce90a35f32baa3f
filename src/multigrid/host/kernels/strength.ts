/** The primitives of `device/sparse.ts` that look at the sizes of entries. */
import { type Ints, ints, type Reals, reals } from '../../../runtime/kernels/arrays';
import type { Csr } from './csr';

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
    let diagonal: f64 = 0;
    let others: f64 = 0;
    for (let k = rowPtr[i], end = rowPtr[i + 1]; k < end; k++) {
      if (colIdx[k] === i) diagonal = values[k];
      else others += abs(values[k]);
    }
    const size = abs(diagonal);
    if (!hasSizes) sizes[i] = size;
    const isNoise = !(size > noise * sizes[i]);
    scales[i] = isNoise ? 0 : (others <= balancedShare * size ? 1.0 : -1.0) / sqrt(size);
    weights[i] = !isNoise ? 1 / diagonal : !hasSizes && others > 0 ? Infinity : 0;
  }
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
    let largest = f64x2.splat(0);
    let plain: f64 = 0;
    let coupled: f64 = 0;
    let bound: f64 = 0;
    for (let k = rowPtr[i], end = rowPtr[i + 1]; k < end; k++) {
      const j = colIdx[k];
      if (j === i) continue;
      const scaled = abs(values[k]) * scale;
      const coupling = scaled * abs(scales[j]);
      // The scalar maximum would branch.
      largest = f64x2.pmax(largest, f64x2.splat(coupling));
      plain += scaled * scale;
      coupled += coupling;
      bound += own > 0 && scales[j] > 0 ? scaled * scale : coupling;
    }
    strongest[i] = plain > dominantShare || coupled > dominantShare ? f64x2.extract_lane(largest, 0) : Infinity;
    weights[i] /= bound > 1.001 ? 1 + bound : 2;
  }
}

export function coupleRows(from: i32, to: i32, A: Csr, scales: Reals, couplings: Reals): void {
  const rowPtr = ints(A.rowPtr);
  for (let i = from; i < to; i++) {
    for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++)
      couplings[k] = abs(reals(A.values)[k] * scales[i] * scales[ints(A.colIdx)[k]]);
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
      const value = f64(isKept) * values[k];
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
