/**
 * Matrix Market as AmgX extends it. A second line, such as "%%AMGX 3 3 diagonal rhs solution", gives the size of a block
 * and names what follows the entries: the diagonal blocks, a right-hand side and a first guess.
 */

import { add } from '../../matrix/add.js';
import { isSingle } from '../../matrix/dtype.js';
import type { Matrix } from '../../matrix/types.js';
import { packedMatrix } from '../arrays.js';
import { parseError } from '../errors.js';
import { EntryList, ValueList } from '../lists.js';
import { fieldsOf, type Header, readHeader } from '../matrix-market/header.js';
import { readBody } from '../matrix-market/read.js';
import type { Contents, Reading } from '../reading.js';
import type { ByteReader } from '../stream/byte-reader.js';
import { Lines } from '../text/lines.js';
import { realOf } from '../text/numbers.js';

/** The blocks are square, and each is stored by rows. */
function withDiagonal(A: Matrix, numbers: Float64Array, size: number, parts: number, maxBytes: number): Matrix {
  const blocks = new EntryList(maxBytes);
  for (let k = 0; k < A.rows * size; k++) {
    const i = Math.floor(k / size);
    blocks.push(i, i - (i % size) + (k % size), numbers[k * parts], parts === 2 ? numbers[2 * k + 1] : undefined);
  }
  return add(A, blocks.toCsr(A.rows, A.cols));
}

function blockSizeOf({ amgx, rows, cols }: Header): number {
  const [height = 1, width = height] = amgx.filter((word) => /^\d+$/.test(word)).map(Number);
  if (height === width && rows === cols && rows % height === 0) return height;
  throw parseError(`a ${rows} x ${cols} matrix has no diagonal of ${height} x ${width} blocks`);
}

export async function read(input: ByteReader, reading: Reading): Promise<Contents> {
  const { maxBytes } = reading;
  const lines = new Lines(input, maxBytes);
  const header = await readHeader(lines, { ...reading, dtype: undefined });
  const { amgx, rows, cols } = header;
  const entries = await readBody(lines, header, reading, true);
  const parts = header.numbers === 2 ? 2 : 1;
  const size = amgx.includes('diagonal') ? blockSizeOf(header) : 0;
  const start = rows * size * parts;

  const rest = new ValueList(maxBytes);
  const spellings: boolean[] = [];
  await lines.consume(() => {
    for (const token of fieldsOf(lines.take())) {
      if (rest.count === start || rest.count === start + 1) spellings.push(/^\d+$/.test(token));
      rest.push(realOf(token, isSingle(reading.dtype ?? 'f64'), lines));
    }
  });
  const lengths = [...(amgx.includes('rhs') ? [rows] : []), ...(amgx.includes('solution') ? [cols] : [])];
  const bare = lengths.reduce((sum, length) => sum + length * parts, start);
  // AmgX writes each vector's length before it, and reads files without that too.
  const { values } = rest;
  const hasLengths = spellings[0] && values[start] === lengths[0] && (!spellings[1] || rest.count !== bare);
  const expected = bare + (hasLengths ? lengths.length : 0);
  if (rest.count !== expected) {
    const fault = rest.count < expected ? 'is truncated' : 'has more than it declares';
    throw lines.error(`the file ${fault}: expected ${expected} numbers after the entries, found ${rest.count}`);
  }

  const A = size > 0 ? withDiagonal(entries, values, size, parts, maxBytes) : entries;
  if (!amgx.includes('rhs')) return A;
  const first = start + Number(hasLengths);
  const columns = packedMatrix({ dtype: header.dtype, rows, cols: 1 }, values.slice(first, first + rows * parts));
  return reading.want === 'vector' ? columns : { ...A, rhs: { name: 'b', columns } };
}
