import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { writeMatrix } from '../../dist/io/index.js';
import { toCsr } from '../../dist/matrix/convert.js';
import { SparsolveError } from '../../dist/matrix/errors.js';

export const FIXTURES = fileURLToPath(new URL('../fixtures/files/', import.meta.url));

export const EXPORTS = fileURLToPath(new URL('../fixtures/exports/', import.meta.url));

export const bytes = (text) => new TextEncoder().encode(text);

export const market = (keywords, ...lines) => bytes(`%%MatrixMarket matrix ${keywords}\n${lines.join('\n')}\n`);

/** Rows of numbers, or of [re, im] pairs. Zeros lose their sign. */
export function rowsOf(matrix) {
  const A = toCsr(matrix);
  const complex = A.dtype.startsWith('c');
  const rows = Array.from({ length: A.rows }, () => Array.from({ length: A.cols }, () => (complex ? [0, 0] : 0)));
  rows.forEach((row, i) => {
    for (let k = A.rowPtr[i]; k < A.rowPtr[i + 1]; k++) {
      row[A.colIdx[k]] = complex ? [A.values[2 * k] + 0, A.values[2 * k + 1] + 0] : A.values[k] + 0;
    }
  });
  return rows;
}

/** The SparsolveError that a promise rejects with. */
export async function failure(promise) {
  const error = await promise.then(
    () => 'no error',
    (reason) => reason,
  );
  expect(error).toBeInstanceOf(SparsolveError);
  return error;
}

export async function* inPieces(data, size) {
  for (let at = 0; at < data.length; at += size) yield data.subarray(at, at + size);
}

export async function encoded(A, format) {
  const chunks = [];
  await writeMatrix(new WritableStream({ write: (chunk) => void chunks.push(chunk) }), A, { format });
  return Buffer.concat(chunks);
}

/** The bytes of a .npy file with any header. */
export function npy(descr, shape, data, fortranOrder = 'False') {
  const header = `{'descr': '${descr}', 'fortran_order': ${fortranOrder}, 'shape': (${shape}), }\n`;
  const start = Buffer.from(`\x93NUMPY\x01\x00${String.fromCharCode(header.length)}\x00${header}`, 'latin1');
  return Buffer.concat([start, new Uint8Array(data.buffer, data.byteOffset, data.byteLength)]);
}
