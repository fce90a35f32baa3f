/** Calls of `kernels/multiply.ts`. */
import type { HostCsr, ScratchPool } from './scratch.js';

/** The same rows so far, in arrays with room for `entries`. */
function moved(scratch: ScratchPool, C: HostCsr, rows: number, entries: number): HostCsr {
  const larger = scratch.allocateMatrix(C.rows, C.cols, entries);
  const used = C.rowPtr.view()[rows];
  larger.rowPtr.view().set(C.rowPtr.view().subarray(0, rows + 1));
  larger.colIdx.view().set(C.colIdx.view().subarray(0, used));
  larger.values.view().set(C.values.view().subarray(0, used));
  scratch.free(C);
  return larger;
}

/** A·B, unless it has more than `limit` entries. The rows of A and B may be unsorted. */
export async function multiply(
  scratch: ScratchPool,
  A: HostCsr,
  B: HostCsr,
  limit: number,
  sorts: boolean,
): Promise<HostCsr | undefined> {
  const [sums, seenIn, columns] = [scratch.reals(B.cols, 0), scratch.ints(B.cols, -1), scratch.ints(B.cols + 4)];
  // Enough for a stencil's products, of which only A·P is not sorted. Pages that are never written cost nothing.
  let C = scratch.allocateMatrix(A.rows, B.cols, Math.min(limit, sorts ? A.entries : A.entries + 2 * B.entries));
  const fits = await scratch.inBatches(A.rows, (from, to) => {
    for (let row = from; ; ) {
      row = scratch.call('multiplyRows', row, to, A, B, C, C.entries, sorts, sums, seenIn, columns);
      if (row === to || C.entries === limit) return row === to;
      C = moved(scratch, C, row, Math.min(limit, Math.ceil(1.5 * C.entries) + B.cols));
      sums.view().fill(0);
      seenIn.view().fill(-1);
    }
  });
  scratch.free(sums, seenIn, columns, fits ? undefined : C);
  return fits ? { ...C, entries: C.rowPtr.view()[A.rows] } : undefined;
}

export async function transpose(scratch: ScratchPool, A: HostCsr): Promise<HostCsr> {
  const { entries } = A;
  const rowPtr = scratch.ints(A.cols + 2, 0);
  const C = scratch.matrix({
    rows: A.cols,
    cols: A.rows,
    entries,
    rowPtr,
    colIdx: scratch.ints(entries),
    values: scratch.reals(entries),
  });
  await scratch.overRows('countColumns', A.rows, A, rowPtr);
  const pointers = rowPtr.view();
  for (let j = 2; j < pointers.length; j++) pointers[j] += pointers[j - 1];
  await scratch.overRows('scatterColumns', A.rows, A, C);
  return C;
}
