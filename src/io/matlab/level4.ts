/** MAT-files of version 4 (MathWorks, "MAT-File Format", chapter 2): for each variable five integers, a name and columns. */

import type { Matrix } from '../../matrix/types.js';
import { packedMatrix } from '../arrays.js';
import { interleaved, type NumberType, Stored } from '../binary.js';
import { parseError, truncated } from '../errors.js';
import { checkShape } from '../limits.js';
import { EntryList, indexOf } from '../lists.js';
import type { Contents, Reading } from '../reading.js';
import { matlab4Order } from '../signatures.js';
import type { ByteReader } from '../stream/byte-reader.js';
import { checkCount, choose, type Variable } from '../variables.js';

/** By the tens of a variable's type. */
const NUMBER_TYPES: readonly NumberType[] = ['f8', 'f4', 'i4', 'i2', 'u2', 'u1'];
/** By its units. The one between them is text. */
const [DENSE, SPARSE] = [0, 2];

const DAMAGED = { error: (cause: string) => parseError(`the file is damaged: ${cause}`) };

/** A sparse matrix is a table of rows, columns, real parts and any imaginary ones. Its last row gives the size. */
function sparseVariable(name: string, table: Stored, length: number, width: number, maxBytes: number): Variable {
  if (length === 0 || width < 3 || width > 4)
    throw DAMAGED.error(`the sparse matrix ${name} is stored as ${length} x ${width}`);
  const [rows, cols] = [1, 2].map((column) => indexOf(table.at(column * length - 1), 'size', 0, DAMAGED));
  function load(): Matrix {
    const entries = new EntryList(maxBytes);
    for (let k = 0; k + 1 < length; k++) {
      const [i, j] = [indexOf(table.at(k), 'row', 1, DAMAGED), indexOf(table.at(length + k), 'column', 1, DAMAGED)];
      if (i > rows || j > cols) throw DAMAGED.error(`entry (${i}, ${j}) lies outside ${rows} x ${cols}`);
      entries.push(i - 1, j - 1, table.at(2 * length + k), width === 4 ? table.at(3 * length + k) : undefined);
    }
    return entries.toCsr(rows, cols);
  }
  return { name, rows, cols, isSparse: true, load };
}

export async function read(input: ByteReader, reading: Reading): Promise<Contents> {
  async function take(count: number): Promise<Uint8Array> {
    const bytes = await input.read(count);
    if (bytes.length < count) throw truncated('inside a variable');
    return bytes;
  }
  const variables: Variable[] = [];
  while ((await input.peek(1)).length > 0) {
    checkCount(variables.length);
    const bytes = await take(20);
    const little = matlab4Order(bytes);
    if (little === undefined) throw DAMAGED.error('a variable has no valid header');
    const [type, rows, cols, complex, nameBytes] = new Stored(bytes, 'i4', little).indices(5, Infinity, 'sizes');
    const name = new TextDecoder().decode(await take(nameBytes)).split('\0', 1)[0];
    const stored = NUMBER_TYPES[Math.floor(type / 10) % 10];
    const parts: Stored[] = [];
    while (parts.length <= complex) parts.push(new Stored(await take(rows * cols * Number(stored[1])), stored, little));
    if (type % 10 === SPARSE) variables.push(sparseVariable(name, parts[0], rows, cols, reading.maxBytes));
    if (type % 10 !== DENSE) continue;
    const dtype = stored === 'f4' ? (complex ? 'c64' : 'f32') : complex ? 'c128' : 'f64';
    const load = (): Matrix => {
      checkShape({ dtype, rows, cols }, reading.maxBytes);
      return packedMatrix({ dtype, rows, cols }, interleaved(dtype, rows * cols, parts));
    };
    variables.push({ name, rows, cols, isSparse: false, load });
  }
  return choose(variables, reading);
}
