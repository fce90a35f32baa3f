/**
 * The format of a sliced CSR matrix. The kernels compile this file too, so it holds only integers.
 * Offsets count bytes: those in a piece's words from the start of the layout, and those in its data from that data.
 */

/** A piece is a run of at most this many rows, or a segment of one long row. A row within it is named by a byte. */
export const PIECE_ROWS = 256;
export const DIAGONAL_SLICE_ROWS = 16;
export const ELL_SLICE_ROWS = 8;
/** A scattered piece is larger: it names a row, and a column within a panel, by 16 bits each. */
export const SCATTERED_ROWS = 65536;
export const PANEL_COLUMNS = 65536;

export enum PieceKind {
  /** Rows that are read from the CSR arrays. */
  Rows,
  /** `Count` entries of one row, from entry `Data` of the CSR arrays. Their sum is partial sum number `Extra`. */
  Segment,
  /**
   * Runs; then, after room for one a slice and from a multiple of 16, any values of each slice's varying diagonals. The
   * patches of all its runs are at offset `Extra`.
   */
  Diagonals,
  /** An `Ell` header and its arrays, with 16-bit columns that count from column `Extra`. */
  NarrowEll,
  /** The same with 32-bit columns. */
  WideEll,
  /**
   * Three arrays, each from a multiple of 16: for every panel of columns, the number of entries up to its end; for
   * every entry, its column in the panel and its row; and the values.
   */
  Scattered,
  /**
   * Rows of a symmetric matrix, which all have the pattern that starts the layout. Its diagonals are whole and vary, with
   * zeros for the entries that a row lacks. The value of row i is i values after the offset `Diagonal.Value` of the layout.
   */
  Paired,
}

/** Is added to the kind of a piece in `f64` whose ELL values or varying diagonals are stored in single precision. */
export const ROUNDED = 8;

/** The words of a piece. */
export enum Piece {
  Kind,
  Row,
  Count,
  Data,
  Extra,
  Words,
}

/** The words that describe a row that was cut into segments. */
export enum Cut {
  Row,
  FirstSegment,
  Segments,
  Words,
}

/** The words that describe consecutive slices with one pattern. */
export enum Run {
  Pattern,
  Slices,
  Patches,
  Words,
}

/** The words of a row that lacks some entries of its pattern, as at the edge of a grid. Its sum is made again. */
export enum Patch {
  /** Counts from the start of the run. */
  Row,
  /** A bit for each diagonal of the pattern that the row has. */
  Diagonals,
  Words,
}

/** The header of a pattern. Its diagonals follow, in the order of these counts. */
export enum Pattern {
  /** Diagonals with one value that all rows have, but for patches. */
  Constants,
  /** The same with values that vary. */
  Varying,
  /** Diagonals that some rows lack. */
  Masked,
  /** The size of a slice's values. */
  ValueBytes,
  Words,
}

/** The words of one diagonal of a pattern. */
export enum Diagonal {
  /** Column less row. */
  Offset,
  /** A bit for each row that has the entry, and `VARYING`. */
  Lanes,
  /** The one value, in the matrix's type; or, if it varies, the offset of its own among the slice's values. */
  Value,
  Words = 4,
}

export const ALL_LANES = 0xffff;
export const VARYING = 0x10000;

/**
 * The header of an ELL piece. After it come bytes: the width of each slice, the rows of the slices, the rows that
 * are in none, and the row of each leftover entry. The columns and the values hold the slices, each column-major, then
 * the rows that are in none, and then the leftover entries.
 */
export enum Ell {
  Slices,
  Leftovers,
  /** Of the rows that are in no slice, in 16 bits each. */
  Lengths,
  Columns,
  Values,
  Words,
}

/** The part of a piece's CSR bytes that is set aside for the tables that lead to it. */
export const TABLE_BYTES = 64;
