/** Harwell-Boeing and Rutherford-Boeing files (Duff, Grimes and Lewis, 1992 and 1997): compressed columns. */

import { show } from '../../matrix/arguments.js';
import { isSingle, partsOf } from '../../matrix/dtype.js';
import { SparsolveError } from '../../matrix/errors.js';
import type { CsrMatrix, Matrix } from '../../matrix/types.js';
import { allocateValues, grown, nextCapacity, packedMatrix } from '../arrays.js';
import { checkIndex, checkSquare, Entries, type Symmetry } from '../entries.js';
import { orFault, parseError } from '../errors.js';
import { checkBytes, checkShape } from '../limits.js';
import { type Contents, type Reading, resultType, type Shape } from '../reading.js';
import { Rounding } from '../rounding.js';
import { RowFilter } from '../row-filter.js';
import type { ByteReader } from '../stream/byte-reader.js';
import { Lines, words } from '../text/lines.js';
import { realOf, wholeOf } from '../text/numbers.js';
import { readFields, spellOut } from './fields.js';
import { type Field, type Format, parseFormat, splitFormats } from './format.js';

const SYMMETRIES: Record<string, Symmetry> = { s: 'symmetric', h: 'hermitian', z: 'skew-symmetric' };

interface RhsHeader {
  readonly cols: number;
  readonly format: Format;
}

interface Header extends Shape {
  readonly symmetry: Symmetry;
  readonly entries: number;
  /** How many numbers the file holds for a value. */
  readonly numbers: number;
  /** Of the pointers, the indices and, unless it is a pattern, the values. */
  readonly formats: readonly Format[];
  /** The right-hand sides that follow, or why they cannot be read. */
  readonly rhs?: RhsHeader | SparsolveError;
}

async function headerLine(lines: Lines): Promise<string> {
  const line = await lines.next();
  if (line === undefined) throw parseError('the file is truncated: it ends inside the header', lines.number);
  return line;
}

function counts(fields: readonly string[], least: number, lines: Lines): number[] {
  const numbers = fields.map((field) => wholeOf(field, 'the count', lines));
  if (numbers.length >= least && numbers.every((count) => count >= 0)) return numbers;
  throw lines.error(`the header needs ${least} counts from 0 up here, not ${show(fields.join(' '))}`);
}

function rhsHeader(line: string, formatText: string, lines: Lines): RhsHeader {
  const [kind = '', ...rhsCounts] = words(line.replace(/^(\w)[\w ]{2}/, '$1  '));
  if (kind.toUpperCase() !== 'F') {
    throw new SparsolveError('not-implemented', 'line 5: only full right-hand sides (type F) are supported');
  }
  return { cols: counts(rhsCounts, 1, lines)[0], format: parseFormat(formatText, lines) };
}

async function readHeader(lines: Lines, reading: Reading): Promise<Header> {
  await headerLine(lines);
  const hasRhs = Number(words(await headerLine(lines))[4]) > 0;
  const [type = '', ...sizes] = words((await headerLine(lines)).toLowerCase());
  if (type[2] === 'e') {
    throw new SparsolveError('not-implemented', 'line 3: elemental (unassembled) matrices are not supported');
  }
  const [rows, cols, entries] = counts(sizes.slice(0, 3), 3, lines);
  const numbers = type[0] === 'c' ? 2 : 'pq'.includes(type[0]) ? 0 : 1;
  const shape = { dtype: resultType(numbers === 2 ? 'c128' : 'f64', reading.dtype), rows, cols };
  const symmetry = SYMMETRIES[type[1]] ?? 'general';
  checkSquare(shape, symmetry, lines);
  checkShape(shape, reading.maxBytes, entries, lines.number);
  checkBytes(`line 3: the pointers of ${cols} columns`, 4 * (cols + 1), reading.maxBytes);

  const texts = splitFormats(await headerLine(lines));
  const needed = numbers === 0 ? 2 : 3;
  if (texts.length < needed)
    throw lines.error(`expected ${needed} Fortran formats such as (16I5), found ${texts.length}`);
  const formats = texts.slice(0, needed).map((text) => parseFormat(text, lines));
  const header = { ...shape, symmetry, entries, numbers, formats };
  if (!hasRhs) return header;
  const line = await headerLine(lines);
  return { ...header, rhs: await orFault(() => rhsHeader(line, texts[texts.length - 1], lines)) };
}

async function readPointers(lines: Lines, { cols, entries, formats }: Header): Promise<Int32Array> {
  let pointers = new Int32Array(0);
  await readFields(lines, 'column pointers', cols + 1, formats[0], (text, j) => {
    const pointer = wholeOf(text, 'the column pointer', lines);
    if (j === 0 && pointer !== 1) throw lines.error(`column pointers start at 1 in this format, not at ${pointer}`);
    if (j > 0 && pointer <= pointers[j - 1]) throw lines.error(`the column pointers fall to ${pointer}`);
    if (j === cols ? pointer !== entries + 1 : pointer > entries + 1) {
      throw lines.error(`column pointer ${pointer} does not fit the ${entries} entries that are declared`);
    }
    if (j === pointers.length) pointers = grown(pointers, nextCapacity(j + 1, cols + 1));
    pointers[j] = pointer - 1;
  });
  return pointers;
}

function realField(text: string, field: Field, rounding: Rounding, lines: Lines): number {
  return rounding.see(realOf(spellOut(text, field), isSingle(rounding.dtype), lines));
}

/** All indices come before the values, so the places in the file of the entries that a filter wants are remembered. */
async function readEntries(lines: Lines, header: Header, { maxBytes, portion }: Reading): Promise<CsrMatrix> {
  const { numbers, formats } = header;
  const parts = partsOf(header.dtype);
  const filter = portion && new RowFilter(header, portion, header.symmetry);
  let places = new Int32Array(0);
  const pointers = await readPointers(lines, header);
  const entries = new Entries(header, header.symmetry, header.entries, maxBytes);
  let column = 0;
  await readFields(lines, 'row indices', header.entries, formats[1], (text, k) => {
    const row = wholeOf(text, 'the row index', lines);
    checkIndex(row, header.rows, 'row', lines);
    while (k >= pointers[column + 1]) column++;
    if (filter && !filter.wants(row - 1, column)) return;
    const kept = entries.count++;
    entries.reserve(entries.count);
    entries.rowIdx[kept] = row - 1;
    entries.colIdx[kept] = column;
    if (numbers === 0) entries.values[kept * parts] = 1;
    if (!filter) return;
    if (kept === places.length) places = grown(places, entries.rowIdx.length);
    places[kept] = k;
  });
  const rounding = new Rounding(header.dtype);
  let next = 0;
  await readFields(lines, 'values', header.entries * numbers, formats[2], (text, at, field) => {
    if (filter && (next === entries.count || places[next] !== Math.floor(at / numbers))) return;
    entries.values[next * parts + (at % numbers)] = realField(text, field, rounding, lines);
    entries.checkDiagonal(next, lines);
    if (at % numbers === numbers - 1) next++;
  });
  rounding.check();
  if (!filter) return entries.toCsr();
  for (let k = 0; k < entries.count; k++) filter.add(entries.rowIdx[k], entries.colIdx[k], entries.values, k);
  return filter.finish();
}

async function readRhs(
  lines: Lines,
  header: Header,
  rhs: RhsHeader | SparsolveError,
  { maxBytes, portion }: Reading,
): Promise<Matrix> {
  if (rhs instanceof SparsolveError) throw rhs;
  const { cols, format } = rhs;
  const rounding = new Rounding(header.dtype);
  const { dtype, rows } = header;
  const [numbers, parts] = [header.numbers || 1, partsOf(dtype)];
  checkShape({ dtype, rows, cols }, maxBytes, undefined, 5);
  const filter = portion && new RowFilter({ dtype, rows, cols }, portion);
  let values = allocateValues(dtype, filter ? parts : 0);
  await readFields(lines, 'values of the right-hand side', rows * cols * numbers, format, (text, at, field) => {
    const place = Math.floor(at / numbers);
    const k = filter ? 0 : place;
    if (k * parts === values.length) values = grown(values, nextCapacity(k + 1, rows * cols) * parts);
    values[k * parts + (at % numbers)] = realField(text, field, rounding, lines);
    if (at % numbers === numbers - 1) filter?.addUnlessZero(place % rows, Math.floor(place / rows), values, 0);
  });
  rounding.check();
  return filter?.finish() ?? packedMatrix({ dtype, rows, cols }, values);
}

/** The matrix with any right-hand sides or, if a vector is wanted and the file has them, those alone. */
export async function read(input: ByteReader, reading: Reading): Promise<Contents> {
  const lines = new Lines(input, reading.maxBytes);
  const header = await readHeader(lines, reading);
  const A = await readEntries(lines, header, reading);
  const { rhs } = header;
  const columns = rhs && (await orFault(() => readRhs(lines, header, rhs, reading)));
  const isFaulty = columns instanceof SparsolveError;
  if (isFaulty && reading.want === 'vector') throw columns;
  await input.drain();
  if (!columns || isFaulty) return columns ? { ...A, rhs: columns } : A;
  return reading.want === 'vector' ? columns : { ...A, rhs: { name: 'b', columns } };
}
