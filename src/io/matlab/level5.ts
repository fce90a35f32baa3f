/** MAT-files of versions 5 to 7 (MathWorks, "MAT-File Format", chapter 1): tagged elements, which may be compressed. */

import { roundUp } from '../../matrix/bytes.js';
import { expandPointers } from '../../matrix/compress.js';
import { MAX_INDEX, type Matrix } from '../../matrix/types.js';
import { packedMatrix } from '../arrays.js';
import { interleaved, type NumberType, Stored } from '../binary.js';
import { parseError, truncated } from '../errors.js';
import { checkBytes, checkShape } from '../limits.js';
import type { Contents, Reading } from '../reading.js';
import { regroup } from '../regroup.js';
import { ByteReader } from '../stream/byte-reader.js';
import { inflate } from '../stream/inflate.js';
import { paced } from '../stream/source.js';
import { checkCount, choose, type Variable } from '../variables.js';
import { CLASSES, COMPLEX, ELEMENTS, HEADER_BYTES, LOGICAL } from './codes.js';

/** Structs within structs. */
const DEEPEST = 32;

const NUMBER_TYPES = new Map(Object.entries(ELEMENTS).map(([type, code]) => [code as number, type]));

const damaged = (cause: string): Error => parseError(`the file is truncated or damaged: ${cause}`);
const textOf = (bytes: Uint8Array): string => new TextDecoder().decode(bytes.subarray(0, 256)).split('\0', 1)[0];

/** The elements that lie one after another in some bytes. */
class Elements {
  readonly bytes: Uint8Array;
  readonly little: boolean;
  at = 0;

  constructor(bytes: Uint8Array, little: boolean) {
    this.bytes = bytes;
    this.little = little;
  }

  get hasMore(): boolean {
    return this.at < this.bytes.length;
  }

  /** The type of the next element, and where its data starts and ends. Nothing is consumed. */
  tag(): { readonly type: number; readonly start: number; readonly end: number } {
    const words = new Stored(this.bytes.subarray(this.at, this.at + 8), 'u4', this.little);
    if (words.length < 2) throw damaged('it ends where an element belongs');
    // Up to four bytes may share the tag, whose first word then holds their count too.
    const small = words.at(0) >>> 16;
    if (small > 4) throw damaged('an element has no valid tag');
    const start = this.at + (small ? 4 : 8);
    return { type: words.at(0) & 0xffff, start, end: start + (small || words.at(1)) };
  }

  /** All but compressed elements are padded to eight bytes. */
  next(): { readonly type: number; readonly data: Uint8Array } {
    const { type, start, end } = this.tag();
    if (end > this.bytes.length) throw damaged('it ends inside an element');
    this.at = type === ELEMENTS.compressed ? end : this.at + roundUp(end - this.at, 8);
    return { type, data: this.bytes.subarray(start, end) };
  }

  /** An array may be stored in a narrower type than its own. `bytesBelow` is the length under which it is of bytes. */
  numbers(bytesBelow = 0): Stored {
    const { type, data } = this.next();
    const name = NUMBER_TYPES.get(type);
    if (name?.length !== 2) throw damaged(`an element of type ${type} stands where numbers belong`);
    return new Stored(data, data.length < bytesBelow ? 'u1' : (name as NumberType), this.little);
  }
}

function numericArray(elements: Elements, flags: number, rows: number, cols: number, maxBytes: number): Matrix {
  const kind = flags & 0xff;
  const isSingle = kind === CLASSES.single;
  const dtype = flags & COMPLEX ? (isSingle ? 'c64' : 'c128') : isSingle ? 'f32' : 'f64';
  const parts = (real: Stored): Stored[] => (flags & COMPLEX ? [real, elements.numbers()] : [real]);
  if (kind !== CLASSES.sparse) {
    checkShape({ dtype, rows, cols }, maxBytes);
    const real = elements.numbers();
    if (real.length > rows * cols) throw damaged(`expected ${rows * cols} values, found ${real.length}`);
    return packedMatrix({ dtype, rows, cols }, interleaved(dtype, rows * cols, parts(real)));
  }
  // The arrays may have room for more entries than the last pointer counts.
  const stored = elements.numbers();
  const pointers = elements.numbers().indices(cols + 1, stored.length, 'column pointers');
  if (pointers[0] !== 0 || pointers.some((pointer, j) => pointer < pointers[j - 1])) {
    throw damaged('the column pointers do not rise from 0');
  }
  const count = pointers[cols];
  checkShape({ dtype, rows, cols }, maxBytes, count);
  // MATLAB tags the bytes of a logical matrix as doubles.
  const values = interleaved(dtype, count, parts(elements.numbers(flags & LOGICAL ? 8 * count : 0)));
  const rowIdx = stored.indices(count, rows - 1, 'row indices');
  return regroup({ dtype, rows, cols, rowIdx, colIdx: expandPointers(pointers), values });
}

/** The names of what a struct or a cell array holds, in the order in which it is stored. */
function* memberNames(elements: Elements, kind: number, name: string, count: number): Generator<string> {
  if (kind === CLASSES.cell) {
    for (let k = 1; k <= count; k++) yield `${name}{${k}}`;
    return;
  }
  const width = elements.numbers().need(1, 'lengths of names').at(0);
  const { data } = elements.next();
  for (let k = 1; k <= count && width >= 1 && data.length > 0; k++) {
    const owner = count > 1 ? `${name}(${k})` : name;
    for (let at = 0; at < data.length; at += width) yield `${owner}.${textOf(data.subarray(at, at + width))}`;
  }
}

/** The numeric arrays in the next element. Text, objects and arrays of more than two dimensions are passed over. */
function* variablesIn(outer: Elements, maxBytes: number, path?: string, depth = 0): Generator<Variable> {
  const { type, start, end } = outer.tag();
  if (type !== ELEMENTS.matrix) throw damaged(`an element of type ${type} stands where an array belongs`);
  const elements = new Elements(outer.bytes.subarray(start, end), outer.little);
  const flags = start === end ? CLASSES.object : elements.numbers().need(1, 'words of flags').at(0);
  const kind = flags & 0xff;
  if (kind === 0) throw damaged('an array has no class');
  if (kind > CLASSES.lastNumeric || kind === CLASSES.object || depth > DEEPEST) {
    outer.next();
    return;
  }
  const sizes = elements.numbers().need(2, 'dimensions');
  const [rows, cols, ...others] = sizes.indices(Math.min(sizes.length, 64), MAX_INDEX, 'dimensions');
  const own = textOf(elements.next().data);
  const name = path ?? own;
  const pages = others.reduce((product, size) => product * size, 1);
  if (kind < CLASSES.sparse) {
    if (kind !== CLASSES.text) {
      const members = memberNames(elements, kind, name, rows * cols * pages);
      for (const member of members) yield* variablesIn(elements, maxBytes, member, depth + 1);
    } else if (elements.hasMore) elements.next();
    // Octave overstates the length of short text, and so of all that holds it.
    outer.at = start + elements.at;
    return;
  }
  outer.next();
  // The array without a name is MATLAB's own, with the contents of objects.
  if (name === '' || pages !== 1) return;
  // Octave gives a sparse logical matrix the class of a dense one, which would have one element here.
  const isSparse =
    kind === CLASSES.sparse || (flags & LOGICAL && roundUp(elements.tag().end, 8) < elements.bytes.length);
  const stored = isSparse ? (flags & ~0xff) | CLASSES.sparse : flags;
  yield {
    name,
    rows,
    cols,
    isSparse: Boolean(isSparse),
    load: () => numericArray(elements, stored, rows, cols, maxBytes),
  };
}

export async function read(input: ByteReader, reading: Reading): Promise<Contents> {
  const { maxBytes, signal } = reading;
  const header = await input.read(HEADER_BYTES);
  if (header.length < HEADER_BYTES) throw truncated("inside MATLAB's header");
  const order = textOf(header.subarray(-2));
  if (order !== 'IM' && order !== 'MI') throw damaged("MATLAB's header does not tell the byte order");
  const file = new Elements(await input.read(Infinity), order === 'IM');
  const variables: Variable[] = [];
  let unpacked = 0;
  async function* unpack(data: Uint8Array): AsyncGenerator<Uint8Array> {
    for await (const chunk of paced(inflate(paced([data]), 'zlib'), signal)) {
      unpacked += chunk.length;
      checkBytes('the unpacked variables', unpacked, maxBytes);
      yield chunk;
    }
  }
  while (file.hasMore) {
    const isPacked = file.tag().type === ELEMENTS.compressed;
    const bytes = isPacked ? await new ByteReader(unpack(file.next().data), maxBytes).read(Infinity) : undefined;
    for (const variable of variablesIn(bytes ? new Elements(bytes, file.little) : file, maxBytes)) {
      checkCount(variables.push(variable));
    }
  }
  return choose(variables, reading);
}
