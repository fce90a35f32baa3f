import { show } from '../../matrix/arguments.js';
import { isSingle, partsOf, type Values } from '../../matrix/dtype.js';
import type { DenseMatrix, Matrix } from '../../matrix/types.js';
import { allocateValues, grown, nextCapacity, packedMatrix } from '../arrays.js';
import { checkIndex, Entries, mirrored } from '../entries.js';
import type { Reading } from '../reading.js';
import { Rounding } from '../rounding.js';
import { RowFilter } from '../row-filter.js';
import type { ByteReader } from '../stream/byte-reader.js';
import { Lines } from '../text/lines.js';
import { realOf, wholeOf } from '../text/numbers.js';
import { fieldsOf, type Header, readHeader } from './header.js';
import { type Store, scanLines } from './scan.js';

/** The values of an array, which has no indices. */
class ArrayStore implements Store {
  readonly rowIdx = new Int32Array(0);
  readonly colIdx = this.rowIdx;
  values: Values;
  count = 0;
  readonly #header: Header;

  constructor(header: Header) {
    this.#header = header;
    this.values = allocateValues(header.dtype, 0);
  }

  reserve(count: number): void {
    const parts = partsOf(this.#header.dtype);
    if (count * parts <= this.values.length) return;
    this.values = grown(this.values, nextCapacity(count, this.#header.entries) * parts);
  }

  /** The whole matrix from the columns of its lower triangle. */
  #unpack(): Values {
    const { dtype, rows, symmetry } = this.#header;
    const parts = partsOf(dtype);
    const full = allocateValues(dtype, rows * rows * parts);
    for (let j = 0, k = 0; j < rows; j++) {
      for (let i = symmetry === 'skew-symmetric' ? j + 1 : j; i < rows; i++) {
        for (let part = 0; part < parts; part++, k++) {
          full[(j + i * rows) * parts + part] = mirrored(this.values[k], part, symmetry);
          full[(i + j * rows) * parts + part] = this.values[k];
        }
      }
    }
    return full;
  }

  toDense(): DenseMatrix {
    return packedMatrix(this.#header, this.#header.symmetry === 'general' ? this.values : this.#unpack());
  }
}

function checkFieldCount(fields: readonly string[], header: Header, lines: Lines): void {
  const valueNames = [[], ['value'], ['real part', 'imaginary part']][header.numbers];
  const names = [...['row', 'column'].slice(0, header.indices), ...valueNames];
  if (fields.length === names.length) return;
  const fault =
    fields.length < names.length
      ? `the ${names[fields.length]} is missing after ${show(fields.join(' '))}`
      : `unexpected extra field ${show(fields[names.length])}`;
  throw lines.error(`${fault}: the banner says ${header.field}, so the fields of a line are ${names.join(', ')}`);
}

/** Takes a line that the fast path left: a comment, a rare spelling or a fault. */
function parseLine(
  lines: Lines,
  header: Header,
  store: Entries | ArrayStore,
  passedOn: number,
  rounding: Rounding,
): void {
  const line = lines.take();
  // Fortran prints a complex number as (re,im).
  const fields = fieldsOf(header.numbers === 2 ? line.replace(/\(([^(),]*),([^(),]*)\)/, ' $1 $2 ') : line);
  if (fields.length === 0) return;
  if (passedOn + store.count === header.entries) throw lines.error(`more entries than the ${header.entries} declared`);
  checkFieldCount(fields, header, lines);
  const k = store.count++;
  for (const [position, axis] of (['row', 'column'] as const).slice(0, header.indices).entries()) {
    const index = wholeOf(fields[position], `the ${axis} index`, lines) + Number(header.amgx.includes('base0'));
    checkIndex(index, axis === 'row' ? header.rows : header.cols, axis, lines);
    (axis === 'row' ? store.rowIdx : store.colIdx)[k] = index - 1;
  }
  for (const [part, token] of (header.numbers === 0 ? ['1'] : fields.slice(header.indices)).entries()) {
    if (header.field.endsWith('integer') && !Number.isInteger(realOf(token, false, lines))) {
      throw lines.error(`${show(token)} is not an integer, as the banner says; change it to real`);
    }
    store.values[k * partsOf(header.dtype) + part] = rounding.see(realOf(token, isSingle(header.dtype), lines));
  }
  if (store instanceof Entries) store.checkDiagonal(k, lines);
}

/** Returns what moves all that a store holds into the filter. An array's values come column after column. */
function forwarding({ format, symmetry, rows }: Header, filter: RowFilter): (store: Store) => void {
  const top = (column: number): number => (symmetry === 'general' ? 0 : column + Number(symmetry === 'skew-symmetric'));
  let [i, j] = [top(0), 0];
  return ({ rowIdx, colIdx, values, count }) => {
    for (let k = 0; k < count; k++) {
      if (format === 'coordinate') filter.add(rowIdx[k], colIdx[k], values, k);
      else {
        filter.addUnlessZero(i, j, values, k);
        if (++i === rows) i = top(++j);
      }
    }
  };
}

/** What follows the header: to the end of the file or, with `stops`, to the last entry. */
export async function readBody(lines: Lines, header: Header, reading: Reading, stops = false): Promise<Matrix> {
  const { format, symmetry, entries } = header;
  const store = format === 'array' ? new ArrayStore(header) : new Entries(header, symmetry, entries, reading.maxBytes);
  const filter = reading.portion && new RowFilter(header, reading.portion, symmetry);
  const forward = filter && forwarding(header, filter);
  let passedOn = 0;
  const rounding = new Rounding(header.dtype);
  const countsFromOne = !header.amgx.includes('base0');
  const goesOn = (): boolean => !stops || passedOn + store.count < entries;
  while (goesOn() && (await lines.fill())) {
    // A line takes two bytes at least.
    const limit = Math.min(entries - passedOn, store.count + Math.ceil((lines.end - lines.at) / 2));
    store.reserve(limit);
    while (lines.at < lines.end && goesOn()) {
      if (countsFromOne && rounding.isSettled) scanLines(lines, header, store, limit);
      if (lines.at < lines.end && goesOn()) parseLine(lines, header, store, passedOn, rounding);
    }
    if (!forward) continue;
    forward(store);
    passedOn += store.count;
    store.count = 0;
  }
  const found = passedOn + store.count;
  if (found < entries) {
    throw lines.error(`the file is truncated: expected ${entries} entries, found ${found}`);
  }
  rounding.check();
  if (filter) return filter.finish();
  return store instanceof Entries ? store.toCsr() : store.toDense();
}

/** The coordinate format gives CSR, and the array format a dense matrix. */
export async function read(input: ByteReader, reading: Reading): Promise<Matrix> {
  const lines = new Lines(input, reading.maxBytes);
  return readBody(lines, await readHeader(lines, reading), reading);
}
