/** The sparse product by rows (Gustavson, 1978), with a dense accumulator; and the transpose. */
import { type Csr, type Ints, ints, type Reals, reals } from './arrays';

/** Up to this length, a row is put in order by counting the smaller columns, which takes no branch. */
const MOST_RANKED = 256;

/** Adds row i of A·B to `sums`, and lists its columns. Whether one is new cannot be predicted, so no branch asks. */
// @inline
function accumulate(i: i32, A: Csr, B: Csr, sums: Reals, seenIn: Ints, columns: Ints): i32 {
  const starts = ints(B.rowPtr);
  const targets = ints(B.colIdx);
  const factors = reals(B.values);
  let length = 0;
  for (let k = ints(A.rowPtr)[i], end = ints(A.rowPtr)[i + 1]; k < end; k++) {
    const a = reals(A.values)[k];
    if (a === 0) continue;
    const j = ints(A.colIdx)[k];
    for (let l = starts[j], last = starts[j + 1]; l < last; l++) {
      const column = targets[l];
      columns[length] = column;
      length += i32(seenIn[column] !== i);
      seenIn[column] = i;
      sums[column] += a * factors[l];
    }
  }
  return length;
}

function shellSort(columns: Ints, length: i32): void {
  for (let gap = length; gap > 1; ) {
    gap = gap < 5 ? 1 : (gap / 11) * 5 + ((gap % 11) * 5) / 11;
    for (let k = gap; k < length; k++) {
      const column = columns[k];
      let at = k;
      for (; at >= gap && columns[at - gap] > column; at -= gap) columns[at] = columns[at - gap];
      columns[at] = column;
    }
  }
}

/** The list is padded to a multiple of four. */
// @inline
function rankOf(column: i32, columns: Ints, length: i32): i32 {
  const key = i32x4.splat(column);
  let less = i32x4.splat(0);
  for (let at = changetype<usize>(columns), end = at + 4 * length; at < end; at += 16) {
    less = i32x4.sub(less, i32x4.lt_s(v128.load(at), key));
  }
  less = i32x4.add(less, v128.shuffle<i32>(less, less, 2, 3, 0, 1));
  return i32x4.extract_lane(less, 0) + i32x4.extract_lane(less, 1);
}

/**
 * Returns the first row for which C has no room, or `to`. `sums` start as zeros and `seenIn` as −1, one for each column
 * of B, and `columns` has four more.
 */
export function multiplyRows(
  from: i32,
  to: i32,
  A: Csr,
  B: Csr,
  C: Csr,
  room: i32,
  sorts: bool,
  sums: Reals,
  seenIn: Ints,
  columns: Ints,
): i32 {
  for (let i = from; i < to; i++) {
    const length = accumulate(i, A, B, sums, seenIn, columns);
    const start = ints(C.rowPtr)[i];
    if (length > room - start) return i;
    const ranks = sorts && length <= MOST_RANKED;
    if (sorts && !ranks) shellSort(columns, length);
    v128.store(changetype<usize>(columns) + 4 * length, i32x4.splat(i32.MAX_VALUE));
    const colIdx = ints(C.colIdx + 4 * start);
    const values = reals(C.values + 8 * start);
    for (let k = 0; k < length; k++) {
      const column = columns[k];
      const place = ranks ? rankOf(column, columns, length) : k;
      colIdx[place] = column;
      values[place] = sums[column];
      sums[column] = 0;
    }
    ints(C.rowPtr)[i + 1] = start + length;
  }
  return to;
}

/** Column j's count goes to place j + 2, which starts as zero. Summing makes place j + 1 its start. */
export function countColumns(from: i32, to: i32, A: Csr, pointers: Ints): void {
  const colIdx = ints(A.colIdx);
  for (let k = ints(A.rowPtr)[from], end = ints(A.rowPtr)[to]; k < end; k++) pointers[colIdx[k] + 2]++;
}

/** Moves each start on to the next row's. */
export function scatterColumns(from: i32, to: i32, A: Csr, C: Csr): void {
  const pointers = ints(C.rowPtr);
  for (let i = from; i < to; i++) {
    for (let k = ints(A.rowPtr)[i], end = ints(A.rowPtr)[i + 1]; k < end; k++) {
      const j = ints(A.colIdx)[k];
      const at = pointers[j + 1];
      pointers[j + 1] = at + 1;
      ints(C.colIdx)[at] = i;
      reals(C.values)[at] = reals(A.values)[k];
    }
  }
}
