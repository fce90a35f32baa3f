/** Calls of `kernels/multiply.ts`. */
import type { HostSparse, Shop } from './shop.js';

/** The same rows so far, in arrays with room for `entries`. */
function moved(shop: Shop, C: HostSparse, rows: number, entries: number): HostSparse {
  const larger = shop.blank(C.rows, C.cols, entries);
  const used = C.rowPtr.view()[rows];
  larger.rowPtr.view().set(C.rowPtr.view().subarray(0, rows + 1));
  larger.colIdx.view().set(C.colIdx.view().subarray(0, used));
  larger.values.view().set(C.values.view().subarray(0, used));
  shop.free(C);
  return larger;
}

/** A·B, unless it has more than `limit` entries. The rows of A and B may be unsorted. */
export async function multiply(
  shop: Shop,
  A: HostSparse,
  B: HostSparse,
  limit: number,
  sorts: boolean,
): Promise<HostSparse | undefined> {
  const [sums, seenIn, columns] = [shop.reals(B.cols, 0), shop.ints(B.cols, -1), shop.ints(B.cols + 4)];
  // Enough for a stencil's products, of which only A·P is not sorted. Pages that are never written cost nothing.
  let C = shop.blank(A.rows, B.cols, Math.min(limit, sorts ? A.entries : A.entries + 2 * B.entries));
  const fits = await shop.inBatches(A.rows, (from, to) => {
    for (let row = from; ; ) {
      row = shop.call('multiplyRows', row, to, A, B, C, C.entries, sorts, sums, seenIn, columns);
      if (row === to || C.entries === limit) return row === to;
      C = moved(shop, C, row, Math.min(limit, Math.ceil(1.5 * C.entries) + B.cols));
      sums.view().fill(0);
      seenIn.view().fill(-1);
    }
  });
  shop.free(sums, seenIn, columns, fits ? undefined : C);
  return fits ? { ...C, entries: C.rowPtr.view()[A.rows] } : undefined;
}

export async function transpose(shop: Shop, A: HostSparse): Promise<HostSparse> {
  const { entries } = A;
  const rowPtr = shop.ints(A.cols + 2, 0);
  const C = shop.matrix({
    rows: A.cols,
    cols: A.rows,
    entries,
    rowPtr,
    colIdx: shop.ints(entries),
    values: shop.reals(entries),
  });
  await shop.overRows('countColumns', A.rows, A, rowPtr);
  const pointers = rowPtr.view();
  for (let j = 2; j < pointers.length; j++) pointers[j] += pointers[j - 1];
  await shop.overRows('scatterColumns', A.rows, A, C);
  return C;
}
