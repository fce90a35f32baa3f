/** Reads one file in a process of its own, so that the peak of memory is the reader's. Prints JSON. */
import { crc32 } from 'node:zlib';
import { readMatrix } from '#built/io/index.js';
import type { CsrMatrix } from '#built/matrix/types.js';
import { peakBytes } from './peak.js';

const began = performance.now();
const { rowPtr, colIdx, values } = (await readMatrix(process.argv[2])) as CsrMatrix;
const ms = performance.now() - began;

const arrays = [rowPtr, colIdx, values];
const peak = peakBytes();
const csrBytes = arrays.reduce((sum, array) => sum + array.byteLength, 0);
console.log(JSON.stringify({ ms, peakBytes: peak, csrBytes, checksums: arrays.map((array) => crc32(array)) }));
