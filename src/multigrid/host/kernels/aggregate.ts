/** Aggregates, and the tentative prolongator over them, as `device/sparse.ts` describes them. */
import { type Ints, ints, type Reals, reals } from '../../../runtime/kernels/arrays';
import type { Csr } from './csr';

/** A permutation of the numbers of `bits` bits that looks random. CUDA's aggregate.cu has its inverse. */
// @inline
function nodeOfPriority(priority: u32, bits: u32): u32 {
  const mask = u32.MAX_VALUE >> (32 - bits);
  const shift = (bits + 1) >> 1;
  let mixed = ((priority ^ (priority >> shift)) * 0x7feb352d) & mask;
  mixed = ((mixed ^ (mixed >> shift)) * 0x846ca68b) & mask;
  return mixed ^ (mixed >> shift);
}

enum State {
  Free,
  Near,
  Root,
}

/**
 * Reads the last link of each node and of its neighbours, to have them in the cache: these loads do not wait for each
 * other. The result only keeps them from being optimised away.
 */
function fetchLinks(nodes: Ints, count: i32, rowPtr: Ints, links: Ints): i32 {
  let read = 0;
  for (let c = 0; c < count; c++) read ^= links[max(0, rowPtr[nodes[c] + 1] - 1)];
  for (let c = 0; c < count; c++) {
    for (let k = rowPtr[nodes[c]], end = rowPtr[nodes[c] + 1]; k < end; k++) {
      read ^= links[max(0, rowPtr[links[k] + 1] - 1)];
    }
  }
  return read;
}

/**
 * Takes the nodes whose turns are `from` up to `to`. Most are refused by `states` alone, which start as zeros and are
 * small enough for the cache. `candidates` has room for all nodes and one more.
 */
export function pickRoots(
  from: i32,
  to: i32,
  rowPtr: Ints,
  links: Ints,
  nodes: i32,
  bits: u32,
  states: StaticArray<u8>,
  candidates: Ints,
): void {
  let count = 0;
  for (let turn = from; turn < to; turn++) {
    const i = nodeOfPriority((1 << bits) - 1 - turn, bits) as i32;
    candidates[count] = i;
    if (i < nodes) count += i32(states[i] === State.Free);
  }
  candidates[count] = fetchLinks(candidates, count, rowPtr, links);
  for (let c = 0; c < count; c++) {
    const i = candidates[c];
    if (states[i] !== State.Free) continue;
    for (let k = rowPtr[i], end = rowPtr[i + 1]; k < end; k++) {
      const j = links[k];
      if (j === i) continue;
      states[i] = State.Root as u8;
      states[j] |= State.Near as u8;
      for (let l = rowPtr[j], last = rowPtr[j + 1]; l < last; l++) states[links[l]] |= State.Near as u8;
    }
  }
}

/** Gives each root and its linked neighbours that root. `roots` starts as −1. */
export function claimNeighbours(
  from: i32,
  to: i32,
  rowPtr: Ints,
  links: Ints,
  states: StaticArray<u8>,
  roots: Ints,
): void {
  for (let i = from; i < to; i++) {
    if (!(states[i] & State.Root)) continue;
    for (let k = rowPtr[i], end = rowPtr[i + 1]; k < end; k++)
      if (!(states[links[k]] & State.Root)) roots[links[k]] = i;
    roots[i] = i;
  }
}

/** Leaves in `groups` the node that names each node's aggregate. */
export function joinRoots(
  from: i32,
  to: i32,
  A: Csr,
  scales: Reals,
  strongest: Reals,
  roots: Ints,
  groups: Ints,
): void {
  const rowPtr = ints(A.rowPtr);
  const colIdx = ints(A.colIdx);
  const values = reals(A.values);
  for (let i = from; i < to; i++) {
    groups[i] = roots[i];
    if (roots[i] >= 0 || !(strongest[i] < Infinity)) continue;
    let best: i64 = 0;
    for (let k = rowPtr[i], end = rowPtr[i + 1]; k < end; k++) {
      const root = roots[colIdx[k]];
      const coupling = reinterpret<i32>(abs(values[k] * (scales[i] * scales[colIdx[k]])) as f32);
      best = max(best, ((coupling as i64) << 32) | (root as i64));
    }
    groups[i] = best >> 32 > 0 ? (best as i32) : i;
  }
}

/** Replaces the naming nodes by numbers in their order, and returns how many there are. */
export function numberAggregates(nodes: i32, groups: Ints, numbers: Ints): i32 {
  let count = 0;
  for (let i = 0; i < nodes; i++) {
    numbers[i] = count;
    count += i32(groups[i] === i);
  }
  for (let i = 0; i < nodes; i++) if (groups[i] >= 0) groups[i] = numbers[groups[i]];
  return count;
}

/** Fills T with the modes. Without them, mode c is 1 in row c of each node. */
export function layTentative(from: i32, to: i32, groups: Ints, blockSize: i32, count: i32, modes: usize, T: Csr): void {
  const rowPtr = ints(T.rowPtr);
  for (let i = from; i < to; i++) {
    const node = blockSize === 1 ? i : i / blockSize;
    let k = rowPtr[i];
    for (let c = 0; c < count && groups[node] >= 0; c++, k++) {
      ints(T.colIdx)[k] = groups[node] * count + c;
      reals(T.values)[k] = modes ? reals(modes)[i * count + c] : f64(i - node * blockSize === c);
    }
    rowPtr[i + 1] = k;
  }
}

/** Adds the inner products of modes p and c to `sums`, at the first coarse row of each aggregate. */
export function multiplyModes(from: i32, to: i32, T: Csr, count: i32, p: i32, c: i32, sums: Reals): void {
  const values = reals(T.values);
  for (let k = ints(T.rowPtr)[from], end = ints(T.rowPtr)[to]; k < end; k += count) {
    sums[ints(T.colIdx)[k]] += values[k + p] * values[k + c];
  }
}

export function subtractMode(from: i32, to: i32, T: Csr, count: i32, p: i32, c: i32, along: Reals): void {
  const values = reals(T.values);
  for (let k = ints(T.rowPtr)[from], end = ints(T.rowPtr)[to]; k < end; k += count) {
    values[k + c] -= along[ints(T.colIdx)[k]] * values[k + p];
  }
}

export function scaleMode(from: i32, to: i32, T: Csr, c: i32, factors: Reals, fineSizes: Reals, sizes: Reals): void {
  const values = reals(T.values);
  for (let i = from; i < to; i++) {
    const k = ints(T.rowPtr)[i];
    if (k === ints(T.rowPtr)[i + 1]) continue;
    const first = ints(T.colIdx)[k];
    values[k + c] *= factors[first];
    sizes[first + c] += values[k + c] * values[k + c] * fineSizes[i];
  }
}
