/** PETSc's binary format, for its default build: 32-bit indices and double precision. */
import type { CsrMatrix } from '../../matrix/types.js';
import { packed } from '../binary.js';
import type { Pieces } from '../columns.js';
import type { Shape } from '../reading.js';
import { CLASS_IDS } from './objects.js';

/** What MatLoad reads. */
export function* matrixFile({ rows, cols, rowPtr, colIdx, values }: CsrMatrix): Generator<Uint8Array> {
  const lengths = rowPtr.subarray(1).map((end, i) => end - rowPtr[i]);
  for (const integers of [[CLASS_IDS.Mat, rows, cols, colIdx.length], lengths, colIdx])
    yield* packed(integers, 'i4', false);
  yield* packed(values, 'f8', false);
}

/** Each column is what one call of VecLoad reads. */
export async function* vectorsFile({ rows, cols }: Shape, pieces: Pieces): AsyncGenerator<Uint8Array> {
  for (let j = 0; j < cols; j++) {
    yield* packed([CLASS_IDS.Vec, rows], 'i4', false);
    for await (const { values } of pieces(j, 1)) yield* packed(values, 'f8', false);
  }
}
