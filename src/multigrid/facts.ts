/** The levels of a multigrid preconditioner. */
export interface Hierarchy {
  /** From A itself to the coarsest matrix. */
  readonly levels: readonly { readonly rows: number; readonly nnz: number }[];
  /** The entries of all levels over those of A. */
  readonly operatorComplexity: number;
  /** The device memory that it takes beyond A: its matrices, weights, aggregates and work vectors. */
  readonly bytes: number;
}
