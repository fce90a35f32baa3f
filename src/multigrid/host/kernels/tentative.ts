/** The tentative prolongator, as `device/sparse.ts` describes it. */
import { type Ints, ints, type Reals, reals } from '../../../runtime/kernels/arrays';
import type { Csr } from './csr';

export function countMembers(from: i32, to: i32, groups: Ints): i32 {
  let count = 0;
  for (let node = from; node < to; node++) count += i32(groups[node] >= 0);
  return count;
}

/**
 * Fills T with the modes, and G with the pattern of nodes by aggregates. `joined` nodes before these have one. Without
 * modes, mode c is 1 in row c of each node.
 */
export function layTentative(
  from: i32,
  to: i32,
  joined: i32,
  groups: Ints,
  blockSize: i32,
  count: i32,
  modes: usize,
  G: Csr,
  T: Csr,
): void {
  const rowPtr = ints(T.rowPtr);
  const colIdx = ints(T.colIdx);
  const values = reals(T.values);
  let k = joined * blockSize * count;
  for (let node = from, i = from * blockSize; node < to; node++) {
    const group = groups[node];
    if (group >= 0) ints(G.colIdx)[joined++] = group;
    ints(G.rowPtr)[node + 1] = joined;
    for (let within = 0; within < blockSize; within++, i++) {
      for (let c = 0; c < count && group >= 0; c++, k++) {
        colIdx[k] = group * count + c;
        values[k] = modes ? reals(modes)[i * count + c] : f64(within === c);
      }
      rowPtr[i + 1] = k;
    }
  }
}

enum Pass {
  Multiply,
  Subtract,
  Scale,
}

/**
 * A pass over the rows of an aggregate's nodes. It sums mode p times mode c; or takes `factor` times p from c and sums
 * the squares; or multiplies c by the factor and sums the squares times the rows' sizes.
 */
// @inline
function overRows(
  pass: Pass,
  nodes: Ints,
  length: i32,
  blockSize: i32,
  T: Csr,
  p: i32,
  c: i32,
  factor: f64,
  sizes: Reals,
): f64 {
  let sum: f64 = 0;
  for (let member = 0; member < length; member++) {
    let i = nodes[member] * blockSize;
    const end = i + blockSize;
    do {
      const row = reals(T.values + 8 * ints(T.rowPtr)[i]);
      if (pass === Pass.Multiply) sum += row[p] * row[c];
      else {
        const value = pass === Pass.Scale ? factor * row[c] : row[c] - factor * row[p];
        row[c] = value;
        sum += pass === Pass.Scale ? value * value * sizes[i] : value * value;
      }
    } while (++i < end);
  }
  return sum;
}

/** Modified Gram-Schmidt in each aggregate. A mode is dependent if at most that share of its square is left. */
export function orthonormalize(
  from: i32,
  to: i32,
  members: Csr,
  T: Csr,
  blockSize: i32,
  count: i32,
  dependent: f64,
  fineSizes: Reals,
  coarse: Reals,
  sizes: Reals,
): void {
  for (let group = from; group < to; group++) {
    const nodes = ints(members.colIdx + 4 * ints(members.rowPtr)[group]);
    const length = ints(members.rowPtr)[group + 1] - ints(members.rowPtr)[group];
    const first = group * count;
    for (let c = 0; c < count; c++) {
      const before = overRows(Pass.Multiply, nodes, length, blockSize, T, c, c, 0, fineSizes);
      let left = before;
      for (let p = 0; p < c; p++) {
        const along = overRows(Pass.Multiply, nodes, length, blockSize, T, p, c, 0, fineSizes);
        left = overRows(Pass.Subtract, nodes, length, blockSize, T, p, c, along, fineSizes);
        coarse[(first + p) * count + c] = along;
        coarse[(first + c) * count + p] = 0;
      }
      const norm = left > dependent * before ? sqrt(left) : 0;
      coarse[(first + c) * count + c] = norm;
      sizes[first + c] = overRows(Pass.Scale, nodes, length, blockSize, T, c, c, norm > 0 ? 1 / norm : 0, fineSizes);
    }
  }
}
