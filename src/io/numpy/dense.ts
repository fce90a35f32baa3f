/** A `.npy` file as a dense matrix. */
import { partsOf } from '../../matrix/dtype.js';
import type { Matrix } from '../../matrix/types.js';
import { checkShape, type Portion, parseError, type Reading, type Shape } from '../reading.js';
import { Sieve } from '../sieve.js';
import type { ByteReader } from '../stream/byte-reader.js';
import { type NpyHeader, readNpyHeader } from './header.js';
import { npyType, readNpyValues, streamNpyValues } from './npy.js';

async function siftNpy(
  input: ByteReader,
  header: NpyHeader,
  { dtype, rows, cols }: Shape,
  portion: Portion,
): Promise<Matrix> {
  const sieve = new Sieve({ dtype, rows, cols }, portion);
  let at = 0;
  for await (const values of streamNpyValues(input, header, dtype)) {
    for (let k = 0; k < values.length / partsOf(dtype); k++, at++) {
      if (header.fortranOrder) sieve.addUnlessZero(at % rows, Math.floor(at / rows), values, k);
      else sieve.addUnlessZero(Math.floor(at / cols), at % cols, values, k);
    }
  }
  return sieve.finish();
}

/** An array of one dimension becomes a column. */
export async function read(input: ByteReader, reading: Reading): Promise<Matrix> {
  const header = await readNpyHeader(input);
  const dtype = npyType(header, reading);
  if (header.shape.length > 2) throw parseError(`the array has ${header.shape.length} dimensions, not 1 or 2`);
  const [rows = 1, cols = 1] = header.shape;
  checkShape({ dtype, rows, cols }, reading.maxBytes);
  if (reading.portion) return siftNpy(input, header, { dtype, rows, cols }, reading.portion);
  const values = await readNpyValues(input, header, reading);
  const byColumn = header.fortranOrder || cols === 1;
  return { format: 'dense', dtype, rows, cols, order: byColumn ? 'column' : 'row', ld: byColumn ? rows : cols, values };
}
