/** How the text formats begin, for the table of formats and for their readers. */

/** The start of Matrix Market's first line, as people mistype it too. */
export const BANNER = /^\s*%+\s*matrix ?market/i;

/** A comment by which AmgX announces what else a Matrix Market file holds. */
export const AMGX_LINE = /^\s*%%(?:amgx|nvamg)\b/i;

/** The ranges that open a part of hypre's: of a matrix's rows and columns, or of a vector's rows. */
export const HYPRE_RANGES = /^\s*\d+ +(?:\d+|-1)(?: +\d+ +(?:\d+|-1))?\s*$/;

/** Whether 20 bytes are the header of a variable in a MAT-file of version 4, and if so whether it is little-endian. */
export function matlab4Order(bytes: Uint8Array): boolean | undefined {
  if (bytes.length < 20) return undefined;
  const view = new DataView(bytes.buffer, bytes.byteOffset);
  return [true, false].find((little) => {
    const [type, rows, cols, complex, nameBytes] = [0, 4, 8, 12, 16].map((at) => view.getInt32(at, little));
    // Its digits are the byte order, 0, the type of the numbers and the kind of matrix.
    const isType = (little ? /^[1-5]?[0-2]$/ : /^10[0-5][0-2]$/).test(String(type));
    return isType && rows >= 0 && cols >= 0 && (complex === 0 || complex === 1) && nameBytes > 1 && nameBytes < 4096;
  });
}
