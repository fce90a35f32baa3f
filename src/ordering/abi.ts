/** Numbers that the kernels and their callers share. Both languages compile this file. */

/** The sums over a tree of fronts, in an array of doubles. Entries and flops are those of a real Cholesky factor. */
export enum Total {
  Fronts,
  Pivots,
  Rows,
  Entries,
  Stored,
  Flops,
  Largest,
  /** The entries on the stack after the latest front, and the most so far. */
  Stacked,
  Stack,
  Count,
}

/** Which entries of a row of the permuted matrix a list takes. */
export enum Part {
  /** Those from the diagonal on, within the fronts. */
  Upper,
  /** Those before the fronts' positions, or all in a row that is in no front. */
  Outside,
  /** Those before the diagonal, within the fronts. They are listed by column. */
  Lower,
}

/** What searches of a graph find, in an array of doubles. */
export enum Growth {
  Entries,
  Flops,
  Diameter,

  Count,
}
