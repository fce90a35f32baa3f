/** What the host provides: the system's BLAS, if a factorization was given one. */

/** C = A·Bᵀ for real matrices stored by columns, in single or double precision. */
export declare function gemm(
  isSingle: bool,
  rows: i32,
  columns: i32,
  depth: i32,
  a: usize,
  aStride: i32,
  b: usize,
  bStride: i32,
  c: usize,
  cStride: i32,
): void;
