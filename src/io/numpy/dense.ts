/** A `.npy` file as a dense matrix. */

import { partsOf } from '../../matrix/dtype.js';
import type { Matrix } from '../../matrix/types.js';
import { packedMatrix } from '../arrays.js';
import { parseError } from '../errors.js';
import { checkShape } from '../limits.js';
import type { Portion, Reading, Shape } from '../reading.js';
import { RowFilter } from '../row-filter.js';
import type { ByteReader } from '../stream/byte-reader.js';
import { type NpyHeader, readNpyHeader } from './header.js';
import { npyType, readNpyValues, streamNpyValues } from './npy.js';

async function filterNpy(
  input: ByteReader,
  header: NpyHeader,
  { dtype, rows, cols }: Shape,
  portion: Portion,
): Promise<Matrix> {
  const filter = new RowFilter({ dtype, rows, cols }, portion);
  let at = 0;
  for await (const values of streamNpyValues(input, header, dtype)) {
    for (let k = 0; k < values.length / partsOf(dtype); k++, at++) {
      if (header.fortranOrder) filter.addUnlessZero(at % rows, Math.floor(at / rows), values, k);
      else filter.addUnlessZero(Math.floor(at / cols), at % cols, values, k);
    }
  }
  return filter.finish();
}

/** An array of one dimension becomes a column. */
export async function read(input: ByteReader, reading: Reading): Promise<Matrix> {
  const header = await readNpyHeader(input);
  const dtype = npyType(header, reading);
  if (header.shape.length > 2) throw parseError(`the array has ${header.shape.length} dimensions, not 1 or 2`);
  const [rows = 1, cols = 1] = header.shape;
  checkShape({ dtype, rows, cols }, reading.maxBytes);
  if (reading.portion) return filterNpy(input, header, { dtype, rows, cols }, reading.portion);
  const values = await readNpyValues(input, header, reading);
  return packedMatrix({ dtype, rows, cols }, values, header.fortranOrder ? 'column' : 'row');
}
