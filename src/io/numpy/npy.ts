/** The data of a `.npy` file: a dense matrix, or one member of a sparse one. */
import { show } from '../../matrix/arguments.js';
import { bytesIn } from '../../matrix/bytes.js';
import { bytesOf, type DType, isSingle, partsOf, type Values, zeros } from '../../matrix/dtype.js';
import { SparsolveError } from '../../matrix/errors.js';
import { allocateValues, grown, nextCapacity } from '../arrays.js';
import { GETTERS, type Getter } from '../binary.js';
import { parseError } from '../errors.js';
import { checkBytes } from '../limits.js';
import { type Reading, resultType } from '../reading.js';
import { Rounding } from '../rounding.js';
import type { ByteReader } from '../stream/byte-reader.js';
import type { NpyHeader } from './header.js';

function half(view: DataView, at: number, little: boolean): number {
  const bits = view.getUint16(at, little);
  const [sign, exponent, fraction] = [bits >> 15 ? -1 : 1, (bits >> 10) & 31, bits & 1023];
  if (exponent === 31) return fraction ? Number.NaN : sign * Infinity;
  return (sign * (exponent ? (1024 + fraction) * (1 << (exponent - 1)) : fraction)) / (1 << 24);
}

/** For each of NumPy's types: the type that holds it, and how to get one real number of it. */
const TYPES = new Map<string, readonly [DType, Getter]>([
  ['b1', ['f64', (view, at) => Math.sign(view.getUint8(at))]],
  ...Object.entries(GETTERS).map(([type, get]) => [type, [type === 'f4' ? 'f32' : 'f64', get]] as const),
  ['f2', ['f32', half]],
  ['c8', ['c64', GETTERS.f4]],
  ['c16', ['c128', GETTERS.f8]],
]);

/** NumPy's code for each of our types. */
export const NUMPY_TYPE: Record<DType, string> = { f32: 'f4', f64: 'f8', c64: 'c8', c128: 'c16' };

const BLOCK_VALUES = 16384;

function lookUp({ type }: NpyHeader): readonly [DType, Getter] {
  const found = TYPES.get(type);
  if (found) return found;
  throw new SparsolveError('not-implemented', `NumPy's type ${show(type)} is not supported; save it as float64`);
}

/** The data in blocks of whole values, each with the index of its first value. */
async function* blocks(input: ByteReader, header: NpyHeader): AsyncGenerator<[DataView, number, number]> {
  const size = Number(header.type.slice(1));
  for (let first = 0; first < header.count; first += BLOCK_VALUES) {
    const count = Math.min(BLOCK_VALUES, header.count - first);
    const bytes = await input.read(count * size);
    if (bytes.length < count * size) {
      const found = first + Math.floor(bytes.length / size);
      throw parseError(`the data is truncated: expected ${header.count} values, found ${found}`);
    }
    yield [new DataView(bytes.buffer, bytes.byteOffset, bytes.length), first, count];
  }
  const left = await input.drain();
  if (left > 0) throw parseError(`${left} unexpected bytes follow the ${header.count} values that are declared`);
}

/** The type that the values are read as. */
export function npyType(header: NpyHeader, reading: Reading): DType {
  return resultType(lookUp(header)[0], reading.dtype);
}

/** Puts `count` stored values into `values`, from number `first` on. */
function decode(
  view: DataView,
  count: number,
  header: NpyHeader,
  rounding: Rounding,
  values: Values,
  first: number,
): void {
  const { dtype } = rounding;
  if (header.littleEndian && header.type === NUMPY_TYPE[dtype]) {
    bytesIn(values).set(bytesIn(view), first * bytesOf(dtype));
    return;
  }
  const [stored, get] = lookUp(header);
  const [parts, storedParts] = [partsOf(dtype), partsOf(stored)];
  const step = Number(header.type.slice(1)) / storedParts;
  const narrows = isSingle(dtype);
  for (let k = 0; k < count * storedParts; k++) {
    const value = get(view, k * step, header.littleEndian);
    if (narrows && Number.isFinite(value) && !Number.isFinite(Math.fround(value))) {
      throw new SparsolveError('invalid-value', `the value ${value} is beyond the range of ${dtype}`);
    }
    values[first * parts + (k * parts) / storedParts] = rounding.see(value);
  }
}

/** All values, in the order of the file. */
export async function readNpyValues(input: ByteReader, header: NpyHeader, reading: Reading): Promise<Values> {
  const dtype = npyType(header, reading);
  const parts = partsOf(dtype);
  checkBytes(`an array of ${header.count} values`, header.count * bytesOf(dtype), reading.maxBytes);
  const rounding = new Rounding(dtype);
  let values = allocateValues(dtype, 0);
  for await (const [view, first, count] of blocks(input, header)) {
    if ((first + count) * parts > values.length)
      values = grown(values, nextCapacity(first + count, header.count) * parts);
    decode(view, count, header, rounding, values, first);
  }
  rounding.check();
  return values;
}

/** The values in small arrays, none of them empty. */
export async function* streamNpyValues(input: ByteReader, header: NpyHeader, dtype: DType): AsyncGenerator<Values> {
  const rounding = new Rounding(dtype);
  for await (const [view, , count] of blocks(input, header)) {
    const values = zeros(dtype, count);
    decode(view, count, header, rounding, values, 0);
    yield values;
  }
  rounding.check();
}

/** The same for whole numbers that must fit 32 bits. */
export async function readNpyIndices(input: ByteReader, header: NpyHeader, reading: Reading): Promise<Int32Array> {
  const [stored, get] = lookUp(header);
  if (partsOf(stored) === 2) throw parseError('indices cannot be complex');
  const step = Number(header.type.slice(1));
  checkBytes(`an array of ${header.count} indices`, header.count * 4, reading.maxBytes);
  let indices = new Int32Array(0);
  for await (const [view, first, count] of blocks(input, header)) {
    if (first + count > indices.length) indices = grown(indices, nextCapacity(first + count, header.count));
    for (let k = 0; k < count; k++) {
      const index = get(view, k * step, header.littleEndian);
      if (index !== (index | 0)) throw parseError(`element ${first + k} is ${index}, outside the range of an index`);
      indices[first + k] = index;
    }
  }
  return indices;
}
