/** Aggregates, as `device/sparse.ts` describes them. */
import { type Ints, ints, type Reals, reals } from '../../../runtime/kernels/arrays';
import type { Csr } from './csr';

/** Leaves in `groups` the node that names each node's aggregate. Returns how many name their own. */
export function joinRoots(from: i32, to: i32, A: Csr, scales: Reals, strongest: Reals, roots: Ints, groups: Ints): i32 {
  const rowPtr = ints(A.rowPtr);
  const colIdx = ints(A.colIdx);
  const values = reals(A.values);
  let count = 0;
  for (let i = from; i < to; i++) {
    groups[i] = roots[i];
    count += i32(roots[i] === i);
    if (roots[i] >= 0 || !(strongest[i] < Infinity)) continue;
    let best: i64 = 0;
    for (let k = rowPtr[i], end = rowPtr[i + 1]; k < end; k++) {
      const root = roots[colIdx[k]];
      const coupling = reinterpret<i32>(abs(values[k] * (scales[i] * scales[colIdx[k]])) as f32);
      best = max(best, ((coupling as i64) << 32) | (root as i64));
    }
    groups[i] = best >> 32 > 0 ? (best as i32) : i;
    count += i32(groups[i] === i);
  }
  return count;
}

/** Numbers the naming nodes in their order, from `next`. */
export function numberAggregates(from: i32, to: i32, next: i32, groups: Ints, numbers: Ints): void {
  for (let i = from; i < to; i++) {
    numbers[i] = next;
    next += i32(groups[i] === i);
  }
}

export function renameAggregates(from: i32, to: i32, groups: Ints, numbers: Ints): void {
  for (let i = from; i < to; i++) if (groups[i] >= 0) groups[i] = numbers[groups[i]];
}

export function countStrays(
  from: i32,
  to: i32,
  A: Csr,
  scales: Reals,
  strongest: Reals,
  links: Ints,
  groups: Ints,
  share: f64,
): i32 {
  const rowPtr = ints(A.rowPtr);
  const colIdx = ints(A.colIdx);
  const values = reals(A.values);
  let strays = 0;
  for (let i = from; i < to; i++) {
    const group = groups[i];
    const least = share * strongest[i];
    let linked = 0;
    let held = 0;
    for (let k = rowPtr[i], end = rowPtr[i + 1]; k < end; k++) {
      const j = colIdx[k];
      linked |= links[k] ^ i;
      held |= i32(j !== i) & i32(groups[j] === group) & i32(abs(values[k] * (scales[i] * scales[j])) > least);
    }
    strays += i32(linked !== 0 && (group < 0 || held === 0));
  }
  return strays;
}
