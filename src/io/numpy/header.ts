/** The header of a `.npy` file, as NumPy's `numpy.lib.format` defines it. */
import { show } from '../../matrix/arguments.js';
import { SparsolveError } from '../../matrix/errors.js';
import { parseError } from '../errors.js';
import type { ByteReader } from '../stream/byte-reader.js';

/** The first bytes of every file. */
export const NPY_MAGIC = '\x93NUMPY';

/** NumPy itself refuses headers of more than 10,000 bytes. */
const LONGEST_HEADER = 65535;
const ALIGNMENT = 64;

/** What a header declares. */
export interface NpyHeader {
  /** NumPy's code without the byte order, such as `f8`. */
  readonly type: string;
  readonly littleEndian: boolean;
  readonly fortranOrder: boolean;
  readonly shape: readonly number[];
  /** The product of the shape. */
  readonly count: number;
}

async function readExactly(input: ByteReader, count: number): Promise<Uint8Array> {
  const bytes = await input.read(count);
  if (bytes.length < count) throw parseError('the file is truncated: it ends inside the .npy header');
  return bytes;
}

function typeOf(dictionary: string): RegExpExecArray | null {
  if (/['"]descr['"]\s*:\s*\[/.test(dictionary)) {
    throw new SparsolveError('not-implemented', 'structured arrays are not supported; save one field');
  }
  const type = /['"]descr['"]\s*:\s*['"]([<>|=]?)([^'"]+)['"]/.exec(dictionary);
  if (type?.[2].startsWith('O')) {
    const fix = 'save a sparse matrix with scipy.sparse.save_npz';
    throw new SparsolveError('not-implemented', `object (pickled) arrays are not supported; ${fix}`);
  }
  return type;
}

/** Leaves the input at the start of the data. */
export async function readNpyHeader(input: ByteReader): Promise<NpyHeader> {
  const start = await readExactly(input, NPY_MAGIC.length + 2);
  if (!String.fromCharCode(...start).startsWith(NPY_MAGIC)) throw parseError('this is not a .npy array');
  const version = start[NPY_MAGIC.length];
  if (version < 1 || version > 3) throw parseError(`unknown .npy version ${version}`);
  const length = (await readExactly(input, version === 1 ? 2 : 4)).reduceRight((sum, byte) => sum * 256 + byte, 0);
  if (length > LONGEST_HEADER) throw parseError(`the .npy header is damaged: it claims to be ${length} bytes long`);
  const dictionary = new TextDecoder().decode(await readExactly(input, length));
  const type = typeOf(dictionary);
  const order = /['"]fortran_order['"]\s*:\s*(True|False)/.exec(dictionary);
  // Python 2 put an L after long integers.
  const sizes = /['"]shape['"]\s*:\s*\(\s*((?:\d{1,20}L?\s*,\s*)*(?:\d{1,20}L?\s*)?)\)/.exec(dictionary);
  if (!type || !order || !sizes) throw parseError(`the .npy header is damaged: ${show(dictionary)}`);
  const shape = (sizes[1].match(/\d+/g) ?? []).map(Number);
  const count = shape.includes(0) ? 0 : shape.reduce((product, size) => product * size, 1);
  return { type: type[2], littleEndian: type[1] !== '>', fortranOrder: order[1] === 'True', shape, count };
}

/** The bytes of a header of version 1. */
export function npyHeader(descr: string, shape: readonly number[], fortranOrder = false): Uint8Array {
  const sizes = shape.join(', ') + (shape.length === 1 ? ',' : '');
  const order = fortranOrder ? 'True' : 'False';
  const dictionary = `{'descr': '${descr}', 'fortran_order': ${order}, 'shape': (${sizes}), }`;
  const before = NPY_MAGIC.length + 4;
  const length = Math.ceil((before + dictionary.length + 1) / ALIGNMENT) * ALIGNMENT - before;
  const text = `${NPY_MAGIC}${String.fromCharCode(1, 0, length % 256, length >> 8)}${dictionary.padEnd(length - 1)}\n`;
  return Uint8Array.from(text, (character) => character.charCodeAt(0));
}

/** The distance between neighbours along each dimension of the data. */
export function stridesOf({ shape, fortranOrder }: NpyHeader, dimensions: number): number[] {
  if (shape.length !== dimensions) throw parseError(`data has ${shape.length} dimensions, not ${dimensions}`);
  return shape.map((_, k) => (fortranOrder ? shape.slice(0, k) : shape.slice(k + 1)).reduce((a, b) => a * b, 1));
}
