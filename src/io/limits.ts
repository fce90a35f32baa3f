/** Refuses input that is larger than `maxBytes` allows, or than indices can count. */
import { bytesOf } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { MAX_INDEX } from '../matrix/types.js';
import type { Reading, Shape } from './reading.js';

/** 4 GiB. */
export const DEFAULT_MAX_BYTES = 2 ** 32;

/** A size in its largest binary unit, such as "1.5 GiB". */
export function formatBytes(bytes: number): string {
  const units = ['bytes', 'KiB', 'MiB', 'GiB', 'TiB'];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  return `${Number((bytes / 1024 ** power).toPrecision(4))} ${units[power]}`;
}

/** The error for input past `maxBytes`. */
export function tooLarge(cause: string, maxBytes: number): SparsolveError {
  return new SparsolveError('too-large', `${cause}; the limit, maxBytes, is ${formatBytes(maxBytes)}`);
}

/** Throws unless `bytes` are within the limit. */
export function checkBytes(what: string, bytes: number, maxBytes: number): void {
  if (bytes > maxBytes) throw tooLarge(`too large: ${what} would take ${formatBytes(bytes)}`, maxBytes);
}

/** Throws unless a matrix is within the limits: as CSR with so many entries, or else dense. */
export function checkShape({ dtype, rows, cols }: Shape, maxBytes: number, entries?: number, line?: number): void {
  const what = `a ${rows} x ${cols} ${entries === undefined ? 'dense matrix' : `matrix with ${entries} entries`}`;
  const bytes =
    entries === undefined ? rows * Math.max(cols * bytesOf(dtype), 4) : 4 * (rows + 1) + entries * (4 + bytesOf(dtype));
  const place = line === undefined ? '' : `line ${line}: `;
  if (Math.max(rows, cols, entries ?? 0) > MAX_INDEX) {
    const cause = `${what} is too large: counts end at ${MAX_INDEX}, whatever maxBytes allows`;
    throw new SparsolveError('too-large', place + cause);
  }
  if (bytes > maxBytes) throw tooLarge(`${place}${what} is too large: it takes ${formatBytes(bytes)}`, maxBytes);
}

/** The same for what a header declares. Entries that are not kept need not be counted in 32 bits. */
export function checkDeclared(shape: Shape, reading: Reading, entries?: number, line?: number): void {
  checkShape(shape, reading.maxBytes, reading.portion ? undefined : entries, line);
}
