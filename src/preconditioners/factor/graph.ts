import type { CsrMatrix } from '../../matrix/types.js';
import type { Pacer } from '../../runtime/pacer.js';

/** An undirected graph. The neighbours of v are the `length[v]` elements of `lists` from `start[v]` on. */
export interface Graph {
  readonly start: Int32Array;
  readonly length: Int32Array;
  readonly lists: Int32Array;
}

/** The pattern of B + Bᵀ off the diagonal, where column i of B is column `columnOf[i]` of A. */
export async function symmetrisedGraph(A: CsrMatrix, columnOf: Int32Array, pacer: Pacer): Promise<Graph> {
  const { rows: n, rowPtr, colIdx } = A;
  const nodeOf = new Int32Array(n);
  await pacer.each(n, (i) => {
    nodeOf[columnOf[i]] = i;
    return 0;
  });
  const start = new Int32Array(n + 1);
  await pacer.eachRow(rowPtr, (i, first, end) => {
    start[i + 1] += end - first;
    for (let k = first; k < end; k++) start[nodeOf[colIdx[k]] + 1]++;
  });
  for (let i = 0; i < n; i++) start[i + 1] += start[i];

  const length = new Int32Array(n);
  const lists = new Int32Array(start[n]);
  await pacer.eachRow(rowPtr, (i, first, end) => {
    for (let k = first; k < end; k++) {
      const j = nodeOf[colIdx[k]];
      lists[start[i] + length[i]++] = j;
      lists[start[j] + length[j]++] = i;
    }
  });
  const seenBy = new Int32Array(n).fill(-1);
  await pacer.eachRow(start, (i, first, end) => {
    seenBy[i] = i;
    length[i] = 0;
    for (let k = first; k < end; k++) {
      if (seenBy[lists[k]] === i) continue;
      seenBy[lists[k]] = i;
      lists[first + length[i]++] = lists[k];
    }
  });
  return { start, length, lists };
}
