/** Some rows of what `scipy.sparse.save_npz` wrote. Its members are read side by side, and none is held. */
import { sameLength } from '../../matrix/arguments.js';
import { indexOutOfRange } from '../../matrix/check.js';
import { type DType, partsOf, type Values, zeros } from '../../matrix/dtype.js';
import { SparsolveError } from '../../matrix/errors.js';
import type { Member } from '../archive/members.js';
import { naming, parseError } from '../errors.js';
import { checkDeclared } from '../limits.js';
import type { Portion, Reading } from '../reading.js';
import { type KeptRows, RowFilter } from '../row-filter.js';
import { ByteReader } from '../stream/byte-reader.js';
import { type NpyHeader, readNpyHeader, stridesOf } from './header.js';
import { npyType, streamNpyValues } from './npy.js';

/** What the small members say. */
export interface About {
  readonly format: string;
  readonly rows: number;
  readonly cols: number;
  readonly isVector: boolean;
  readonly hasCoords: boolean;
}

/** A place in a member. A loop asks `isEmpty` and only then awaits `refill`, which keeps promises off its fast path. */
class Cursor {
  readonly header: NpyHeader;
  readonly dtype: DType;
  values: Values;
  #at = 0;
  #before = 0;
  readonly #name: string;
  readonly #blocks: AsyncGenerator<Values>;

  constructor(name: string, input: ByteReader, header: NpyHeader, dtype: DType) {
    this.header = header;
    this.dtype = dtype;
    this.values = zeros(dtype, 0);
    this.#name = name;
    this.#blocks = streamNpyValues(input, header, dtype);
  }

  get isEmpty(): boolean {
    return this.#at * partsOf(this.dtype) === this.values.length;
  }

  /** Returns whether there was more. */
  async refill(): Promise<boolean> {
    const { done, value } = await naming(`${this.#name}.npy`, () => this.#blocks.next());
    if (done) return false;
    [this.values, this.#before, this.#at] = [value, this.#before + this.#at, 0];
    return true;
  }

  /** Moves on, and returns the place in `values` of the value that it has passed. */
  step(): number {
    return this.#at++;
  }

  /** Moves on over an index below `count`. */
  index(count: number): number {
    const index = this.values[this.step()];
    if (Number.isInteger(index) && index >= 0 && index < count) return index;
    throw indexOutOfRange(this.#name, this.#before + this.#at - 1, index, 0, count);
  }
}

type Open = (name: string) => Promise<Cursor>;

async function filterCompressed(
  { format, rows, cols, isVector }: About,
  data: Cursor,
  open: Open,
  filter: RowFilter,
): Promise<void> {
  if (format === 'bsr' && data.header.fortranOrder) {
    throw new SparsolveError(
      'not-implemented',
      'blocks in Fortran order cannot be read in parts; convert the file first',
    );
  }
  stridesOf(data.header, format === 'bsr' ? 3 : 1);
  const [stored, height = 1, width = 1] = data.header.shape;
  if (rows % height !== 0 || cols % width !== 0) {
    throw parseError(`blocks of ${height} x ${width} do not divide the shape ${rows} x ${cols}`);
  }
  const byColumn = format === 'csc' || isVector;
  const [major, minor] = byColumn ? [cols, rows] : [rows / height, cols / width];
  const [pointers, indices] = [await open('indptr'), await open('indices')];
  sameLength('data', stored, indices.header.count, 'one for each element of indices');
  sameLength('indptr', pointers.header.count, major + 1, `one pointer for each of ${major} lines, and the end`);
  for (let line = -1, k = 0; line < major; line++) {
    if (pointers.isEmpty) await pointers.refill();
    const end = pointers.index(line < 0 ? 1 : stored + 1);
    if (end < k) throw parseError(`indptr falls from ${k} to ${end} at index ${line + 1}`);
    for (; k < end; k++) {
      if (indices.isEmpty) await indices.refill();
      const index = indices.index(minor);
      const [i, j] = byColumn ? [index, line] : [line * height, index * width];
      for (let at = 0; at < height * width; at++) {
        if (data.isEmpty) await data.refill();
        filter.add(i + Math.floor(at / width), j + (at % width), data.values, data.step());
      }
    }
  }
}

/** A vector has `coords` alone, and a matrix may have it in place of `row` and `col`, with the rows first. */
async function filterCoo(
  { rows, cols, isVector, hasCoords }: About,
  data: Cursor,
  open: Open,
  filter: RowFilter,
): Promise<void> {
  stridesOf(data.header, 1);
  const { count } = data.header;
  const names = hasCoords ? ['coords', 'coords'] : isVector ? ['col'] : ['row', 'col'];
  const axes: Cursor[] = [];
  for (const name of names.slice(0, isVector ? 1 : 2)) {
    const axis = await open(name);
    if (axis.header.fortranOrder && axis.header.shape.length > 1)
      throw parseError('indices in Fortran order are not supported');
    sameLength(name, axis.header.count, hasCoords && !isVector ? 2 * count : count, 'one for each element of data');
    axes.push(axis);
  }
  const [row, col] = [axes[0], axes.at(1)];
  for (let k = 0; col && hasCoords && k < count; k++, col.step()) if (col.isEmpty) await col.refill();
  for (let k = 0; k < count; k++) {
    if (row.isEmpty) await row.refill();
    if (col?.isEmpty) await col.refill();
    if (data.isEmpty) await data.refill();
    filter.add(row.index(rows), col?.index(cols) ?? 0, data.values, data.step());
  }
}

/** Element j of a diagonal lies in column j. Zeros are dropped, as SciPy drops them. */
async function filterDia({ rows, cols }: About, data: Cursor, open: Open, filter: RowFilter): Promise<void> {
  const [diagonalStride, colStride] = stridesOf(data.header, 2);
  const [diagonals, length] = data.header.shape;
  const [cursor, offsets] = [await open('offsets'), [] as number[]];
  sameLength('offsets', cursor.header.count, diagonals, 'one for each row of data');
  while (!cursor.isEmpty || (await cursor.refill())) offsets.push(cursor.values[cursor.step()]);
  if (!offsets.every(Number.isInteger)) throw parseError('offsets must be whole numbers');
  const parts = partsOf(data.dtype);
  for (let at = 0; at < data.header.count; at++) {
    if (data.isEmpty) await data.refill();
    const [j, k] = [Math.floor(at / colStride) % length, data.step()];
    const i = j - offsets[Math.floor(at / diagonalStride) % diagonals];
    const isZero = data.values[k * parts] === 0 && data.values[(k + 1) * parts - 1] === 0;
    if (i >= 0 && i < rows && j < cols && !isZero) filter.add(i, j, data.values, k);
  }
}

/** `need` finds a member by its name, or throws. */
export async function filterNpz(
  about: About,
  need: (name: string) => Member,
  reading: Reading,
  portion: Portion,
): Promise<KeptRows> {
  const [inputs, cursors]: [ByteReader[], Cursor[]] = [[], []];
  const open: Open = async (name) => {
    const { path, chunks } = need(name);
    const input = new ByteReader(chunks, reading.maxBytes);
    inputs.push(input);
    return naming(path, async () => {
      const header = await readNpyHeader(input);
      const dtype = npyType(header, name === 'data' ? reading : { ...reading, dtype: 'f64' });
      return cursors[cursors.push(new Cursor(name, input, header, dtype)) - 1];
    });
  };
  try {
    const data = await open('data');
    const shape = { ...about, dtype: data.dtype };
    checkDeclared(shape, reading);
    const filter = new RowFilter(shape, portion);
    await ({ coo: filterCoo, dia: filterDia }[about.format] ?? filterCompressed)(about, data, open, filter);
    // A member's checksum is tested at its end.
    for (const cursor of cursors) while (await cursor.refill());
    return filter.finish();
  } finally {
    for (const input of inputs) input.close();
  }
}
