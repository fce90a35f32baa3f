/** A MAT-file of version 6, which is not compressed, with one variable. */
import { roundUp } from '../../matrix/bytes.js';
import { isComplex, isSingle, partsOf } from '../../matrix/dtype.js';
import { SparsolveError } from '../../matrix/errors.js';
import { transpose } from '../../matrix/transpose.js';
import type { CsrMatrix } from '../../matrix/types.js';
import { packed } from '../binary.js';
import type { Pieces } from '../columns.js';
import type { Shape } from '../reading.js';
import { CLASSES, COMPLEX, ELEMENTS, HEADER_BYTES } from './codes.js';

/** The longest variable that MATLAB reads in this version. */
const MOST_BYTES = 2 ** 31 - 1;

interface Element {
  readonly type: 'i1' | 'i4' | 'u4' | 'f4' | 'f8';
  readonly count: number;
  readonly chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
}

const bytesOf = ({ type, count }: Element): number => count * Number(type[1]);

function integers(numbers: ArrayLike<number>, type: 'i4' | 'u4' = 'i4'): Element {
  return { type, count: numbers.length, chunks: packed(numbers, 'i4', true) };
}

/** `room` is the number of entries of a sparse matrix. */
async function* file(
  name: string,
  shape: Shape,
  kind: number,
  room: number,
  data: Element[],
): AsyncGenerator<Uint8Array> {
  const encoder = new TextEncoder();
  const elements: Element[] = [
    integers([kind | (isComplex(shape.dtype) ? COMPLEX : 0), room], 'u4'),
    integers([shape.rows, shape.cols]),
    { type: 'i1', count: name.length, chunks: [encoder.encode(name)] },
    ...data,
  ];
  const length = elements.reduce((sum, element) => sum + 8 + roundUp(bytesOf(element), 8), 0);
  if (length > MOST_BYTES)
    throw new SparsolveError('too-large', 'a variable of a .mat file ends at 2 GiB; write .npz or .npy');
  // The text is followed by an offset that is not used, the version and the byte order.
  yield encoder.encode(
    `${'MATLAB 5.0 MAT-file, written by sparsolve'.padEnd(HEADER_BYTES - 12)}${'\0'.repeat(9)}\x01IM`,
  );
  yield* packed([ELEMENTS.matrix, length], 'i4', true);
  for (const element of elements) {
    yield* packed([ELEMENTS[element.type], bytesOf(element)], 'i4', true);
    yield* element.chunks;
    yield new Uint8Array(-bytesOf(element) & 7);
  }
}

/** All real parts come before the imaginary ones, so complex columns are asked for twice. */
export function denseFile(name: string, shape: Shape, pieces: Pieces): AsyncGenerator<Uint8Array> {
  const { dtype, rows, cols } = shape;
  const type = isSingle(dtype) ? 'f4' : 'f8';
  async function* chunks(part: number): AsyncGenerator<Uint8Array> {
    for (let j = 0; j < cols; j++) {
      for await (const { values } of pieces(j, 1)) yield* packed(values, type, true, part, partsOf(dtype));
    }
  }
  const data = [0, 1]
    .slice(0, partsOf(dtype))
    .map((part): Element => ({ type, count: rows * cols, chunks: chunks(part) }));
  return file(name, shape, isSingle(dtype) ? CLASSES.single : CLASSES.double, 0, data);
}

/** By columns, and in double precision, which is all that these versions have for sparse matrices. */
export function sparseFile(A: CsrMatrix): AsyncGenerator<Uint8Array> {
  const { rowPtr, colIdx, values } = transpose(A);
  const [count, parts] = [colIdx.length, partsOf(A.dtype)];
  const data = [0, 1]
    .slice(0, parts)
    .map((part): Element => ({ type: 'f8', count, chunks: packed(values, 'f8', true, part, parts) }));
  // MATLAB refuses a matrix with room for no entry.
  return file('A', A, CLASSES.sparse, Math.max(count, 1), [integers(colIdx), integers(rowPtr), ...data]);
}
