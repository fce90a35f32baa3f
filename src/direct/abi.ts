/** The numbers that the host and the kernels agree on. Both compile this file. */

export enum Scalar {
  F32,
  F64,
  C64,
  C128,
}

export enum Pivoting {
  /** Cholesky: the diagonal, in order. */
  None,
  /** 1×1 and 2×2 blocks on the diagonal. */
  Symmetric,
  /** Any row of a front, for each of its columns. */
  Rows,
}

/** The parts of a solve, as bits. */
export enum Stage {
  Forward = 1,
  Diagonal = 2,
  Backward = 4,
}

/** A row of a block of right-hand sides is a multiple of this: two vectors. */
export const STRIP_BYTES = 32;
