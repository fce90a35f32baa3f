/** Encodes columns that arrive a piece at a time, to the same bytes as if they had come whole. */
import { bytesIn } from '../matrix/bytes.js';
import { zeros } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Pieces } from './columns.js';
import type { Plain } from './endings.js';
import { arrayHeader, arrayLines } from './matrix-market/write.js';
import { npyFile } from './numpy/write.js';
import type { Shape } from './reading.js';
import { SEPARATORS, tableLines } from './table/write.js';
import { encode } from './text/encode.js';

/** Throws unless the format, named without .gz, can be written in pieces. */
export function checkPiecewise(format: string): asserts format is Exclude<Plain, 'npz' | 'rb'> {
  if (format !== 'npz' && format !== 'rb') return;
  const cause = `.${format} is a format for sparse matrices, in which split vectors cannot be written`;
  throw new SparsolveError('not-implemented', `${cause}; use .npy, .mat, .petsc, .mtx, .txt, .csv or .tsv`);
}

/** Asks for the pieces in the order that the format stores them. */
export async function* encodePieces(format: string, shape: Shape, pieces: Pieces): AsyncGenerator<Uint8Array> {
  checkPiecewise(format);
  if (format === 'mat') return yield* (await import('./matlab/write.js')).denseFile('x', shape, pieces);
  if (format === 'petsc' || format === 'bin')
    return yield* (await import('./petsc/write.js')).vectorsFile(shape, pieces);
  const nothing = { ...shape, format: 'dense', order: 'column', ld: 0, values: zeros(shape.dtype, 0) } as const;
  if (format === 'mtx' || format === 'npy') {
    yield* format === 'mtx' ? encode([arrayHeader(shape)]) : npyFile(nothing, true);
    for (let j = 0; j < shape.cols; j++) {
      for await (const piece of pieces(j, 1))
        yield* format === 'mtx' ? encode(arrayLines(piece)) : [bytesIn(piece.values)];
    }
    return;
  }
  const all = shape.rows * shape.cols === 0 ? [nothing] : pieces(0, shape.cols);
  for await (const piece of all) yield* encode(tableLines(piece, SEPARATORS[format]));
}
