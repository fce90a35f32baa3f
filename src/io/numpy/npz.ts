/** The members that `scipy.sparse.save_npz` puts in a zip archive. */
import { sameLength, show } from '../../matrix/arguments.js';
import { checkCompressed, indexOutOfRange } from '../../matrix/check.js';
import { compress, expandPointers } from '../../matrix/compress.js';
import { type DType, partsOf, type Values } from '../../matrix/dtype.js';
import { SparsolveError } from '../../matrix/errors.js';
import { sortRows } from '../../matrix/sort.js';
import type { CsrMatrix, Matrix } from '../../matrix/types.js';
import type { Member } from '../archive/members.js';
import { Entries } from '../entries.js';
import { naming, parseError } from '../errors.js';
import { checkShape } from '../limits.js';
import type { Reading, Shape } from '../reading.js';
import { ByteReader } from '../stream/byte-reader.js';
import { type NpyHeader, readNpyHeader, stridesOf } from './header.js';
import { npyType, readNpyIndices, readNpyValues } from './npy.js';
import { filterNpz } from './npz-portion.js';

const FORMATS = ['csr', 'csc', 'coo', 'bsr', 'dia'];

interface Data {
  readonly header: NpyHeader;
  readonly dtype: DType;
  readonly values: Values;
}

/** What is known of a matrix before its indices are read. */
interface Stored extends Shape, Data {
  readonly maxBytes: number;
  indices(name: string): Promise<Int32Array>;
}

/** SciPy allows unused elements after the last pointer. */
async function readCompressed(stored: Stored, major: number, minor: number): Promise<[Int32Array, Int32Array]> {
  const pointers = await stored.indices('indptr');
  const all = await stored.indices('indices');
  sameLength('data', stored.header.shape[0], all.length, 'one for each element of indices');
  const indices = all.length === pointers[major] ? all : all.slice(0, Math.max(pointers[major] ?? 0, 0));
  checkCompressed({ pointerName: 'indptr', indexName: 'indices', pointers, indices, major, minor, base: 0 });
  return [pointers, indices];
}

function leading({ values, dtype }: Data, count: number): Values {
  return values.length === count * partsOf(dtype) ? values : values.slice(0, count * partsOf(dtype));
}

async function readCsr(stored: Stored): Promise<CsrMatrix> {
  const { dtype, rows, cols } = stored;
  const [rowPtr, colIdx] = await readCompressed(stored, rows, cols);
  return sortRows({ format: 'csr', dtype, rows, cols, rowPtr, colIdx, values: leading(stored, colIdx.length) });
}

async function readCsc(stored: Stored): Promise<CsrMatrix> {
  const [colPtr, rowIdx] = await readCompressed(stored, stored.cols, stored.rows);
  return compress({ ...stored, rowIdx, colIdx: expandPointers(colPtr), values: leading(stored, rowIdx.length) });
}

function fromCoordinates(stored: Stored, rowIdx: Int32Array, colIdx: Int32Array): CsrMatrix {
  for (const [name, indices, count] of [['row', rowIdx, stored.rows] as const, ['col', colIdx, stored.cols] as const]) {
    sameLength(name, indices.length, stored.header.count, 'one for each element of data');
    const at = indices.findIndex((index) => index < 0 || index >= count);
    if (at >= 0) throw indexOutOfRange(name, at, indices[at], 0, count);
  }
  return compress({ ...stored, rowIdx, colIdx });
}

function append(entries: Entries, i: number, j: number, { values, dtype }: Data, from: number): void {
  const parts = partsOf(dtype);
  const k = entries.count++;
  entries.reserve(entries.count);
  entries.rowIdx[k] = i;
  entries.colIdx[k] = j;
  for (let part = 0; part < parts; part++) entries.values[k * parts + part] = values[from * parts + part];
}

/** Square blocks stay blocks. Others become CSR. */
async function readBsr(stored: Stored): Promise<Matrix> {
  const { dtype, rows, cols, header } = stored;
  const [blockStride, rowStride, colStride] = stridesOf(header, 3);
  const [, height, width] = header.shape;
  const [blockRows, blockCols] = [rows / height, cols / width];
  if (!Number.isInteger(blockRows) || !Number.isInteger(blockCols)) {
    throw parseError(`blocks of ${height} x ${width} do not divide the shape ${rows} x ${cols}`);
  }
  const [rowPtr, colIdx] = await readCompressed(stored, blockRows, blockCols);
  if (height === width && !header.fortranOrder) {
    const blocks = { blockRows, blockCols, blockSize: height, direction: 'row', indexBase: 0 } as const;
    const values = leading(stored, colIdx.length * height * width);
    return { format: 'bsr', dtype, rows, cols, ...blocks, rowPtr, colIdx, values };
  }
  const entries = new Entries(stored, 'general', colIdx.length * height * width, stored.maxBytes);
  expandPointers(rowPtr).forEach((blockRow, block) => {
    for (let r = 0; r < height; r++) {
      for (let c = 0; c < width; c++) {
        const from = block * blockStride + r * rowStride + c * colStride;
        append(entries, blockRow * height + r, colIdx[block] * width + c, stored, from);
      }
    }
  });
  return entries.toCsr();
}

/** Element j of a diagonal lies in column j. Zeros are dropped, as SciPy drops them. */
async function readDia(stored: Stored): Promise<CsrMatrix> {
  const { rows, cols, header, values } = stored;
  const [diagonalStride, colStride] = stridesOf(header, 2);
  const offsets = await stored.indices('offsets');
  sameLength('offsets', offsets.length, header.shape[0], 'one for each row of data');
  const parts = partsOf(stored.dtype);
  const entries = new Entries(stored, 'general', header.count, stored.maxBytes);
  offsets.forEach((offset, diagonal) => {
    for (let j = Math.max(offset, 0); j < Math.min(cols, rows + offset, header.shape[1]); j++) {
      const from = diagonal * diagonalStride + j * colStride;
      if (values[from * parts] !== 0 || values[(from + 1) * parts - 1] !== 0)
        append(entries, j - offset, j, stored, from);
    }
  });
  return entries.toCsr();
}

/** A vector has `coords` alone, and a matrix may have it in place of `row` and `col`. */
async function readCoo(stored: Stored, hasCoords: boolean, isVector: boolean): Promise<CsrMatrix> {
  const { count } = stored.header;
  const zeros = (): Int32Array => new Int32Array(count);
  if (!hasCoords) {
    const [row, col] = [await stored.indices('row'), await stored.indices('col')];
    return isVector ? fromCoordinates(stored, col, zeros()) : fromCoordinates(stored, row, col);
  }
  const coords = await stored.indices('coords');
  if (isVector) return fromCoordinates(stored, coords, zeros());
  return fromCoordinates(stored, coords.subarray(0, count), coords.subarray(count));
}

async function readWord(input: ByteReader): Promise<string> {
  const word = new TextDecoder().decode(await input.read(64)).replaceAll('\0', '');
  await input.drain();
  return word;
}

async function readMembers(members: readonly Member[], reading: Reading): Promise<Matrix> {
  const find = (name: string): Member | undefined => members.find(({ path }) => path === `${name}.npy`);
  function need(name: string): Member {
    const member = find(name);
    if (member) return member;
    throw parseError(`the archive has no "${name}" member, which scipy.sparse.save_npz writes`);
  }
  async function open<T>(name: string, read: (input: ByteReader, header: NpyHeader) => Promise<T>): Promise<T> {
    const member = need(name);
    const input = new ByteReader(member.chunks, reading.maxBytes);
    return naming(member.path, async () => read(input, await readNpyHeader(input))).finally(() => input.close());
  }

  const format = await open('format', readWord);
  const wide = { ...reading, dtype: 'f64' } as const;
  const shape = await open('shape', (input, header) => readNpyValues(input, header, wide));
  if (shape.length < 1 || shape.length > 2) throw parseError(`the array has ${shape.length} dimensions, not 1 or 2`);
  if (!shape.every((size) => Number.isInteger(size) && size >= 0)) throw parseError(`(${shape}) is not a shape`);
  if (!FORMATS.includes(format))
    throw parseError(`unknown sparse format ${show(format)}; expected one of ${FORMATS.join(', ')}`);
  const [rows, cols = 1] = shape;
  if (reading.portion) {
    const about = { format, rows, cols, isVector: shape.length === 1, hasCoords: find('coords') !== undefined };
    return filterNpz(about, need, reading, reading.portion);
  }
  const data = await open('data', async (input, header): Promise<Data> => {
    const dtype = npyType(header, reading);
    if (format !== 'bsr' && format !== 'dia') stridesOf(header, 1);
    checkShape({ dtype, rows, cols }, reading.maxBytes, header.count);
    return { header, dtype, values: await readNpyValues(input, header, reading) };
  });
  const indices = (name: string): Promise<Int32Array> =>
    open(name, (input, header) => {
      if (header.fortranOrder && header.shape.length > 1)
        throw parseError('indices in Fortran order are not supported');
      return readNpyIndices(input, header, reading);
    });
  const stored = { ...data, rows, cols, maxBytes: reading.maxBytes, indices };
  // SciPy keeps a sparse vector as one compressed line.
  if (format === 'csc' || (format === 'csr' && shape.length === 1)) return readCsc(stored);
  if (format === 'csr') return readCsr(stored);
  if (format === 'coo') return readCoo(stored, find('coords') !== undefined, shape.length === 1);
  return format === 'bsr' ? readBsr(stored) : readDia(stored);
}

/** CSR, or BSR if the blocks are square. */
export async function readNpz(members: readonly Member[], reading: Reading): Promise<Matrix> {
  try {
    return await readMembers(members, reading);
  } catch (error) {
    // The checks of arrays are those for arguments, but here the file is at fault.
    const isCheck =
      error instanceof SparsolveError && error.code.startsWith('invalid') && !/\.npy: /.test(error.message);
    throw isCheck ? parseError(error.message.replace(/; for one-based.*/, '')) : error;
  }
}
