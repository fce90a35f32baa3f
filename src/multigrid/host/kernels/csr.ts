/** A matrix, as `scratch.ts` describes it. A kernel takes its rows `from` up to `to`. */
@unmanaged
export class Csr {
  rowPtr: usize;
  colIdx: usize;
  values: usize;
}
