/** Turns the words of a command line into matrices, and reads the files that they name. */
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { FAMILY_NAMES, gallery } from '../gallery/index.js';
import { type ReadOptions, read } from '../io/calls.js';
import { formatBytes } from '../io/limits.js';
import type { Contents, Hints, Reading, Shape } from '../io/reading.js';
import { type DType, isComplex, isSingle } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { entriesOf } from '../matrix/pattern.js';
import { nearest } from '../matrix/suggest.js';
import type { CsrMatrix, Matrix } from '../matrix/types.js';
import { choicesFor, type FileOptions, split } from './files.js';
import { progress } from './progress.js';
import { counted, shapeText } from './report.js';

/** The flags that bear on every input. */
export interface InputOptions extends FileOptions {
  readonly dtype?: DType;
  readonly seed?: number;
  readonly maxBytes?: number;
}

/** Shows how far a file has been read. */
export function watching(argument: string): ReadOptions['onProgress'] {
  return ({ bytes, totalBytes }) =>
    progress.show(`reading ${basename(argument)}: ${formatBytes(bytes)}`, totalBytes && bytes / totalBytes);
}

/** Whether a word is a gallery name, or an attempt at one. A file of that name comes first. */
export function meansGallery(argument: string): boolean {
  if (existsSync(argument)) return false;
  const isNearFamily = /^[\w-]+$/.test(argument) && nearest(argument, FAMILY_NAMES).length > 0;
  return /^\w[\w-]+:[^/\\]*$/.test(argument) || isNearFamily;
}

export function readFile(
  argument: string,
  want: Reading['want'],
  options: InputOptions,
  hints?: Hints,
): Promise<Contents> {
  const { dtype, maxBytes } = options;
  const settings = { dtype, maxBytes, onProgress: watching(argument), ...choicesFor(argument, options), ...hints };
  return read(argument === '-' ? process.stdin : split(argument).path, want, settings);
}

/** A gallery matrix has no use for `--as` or `--name`. */
export function checkGenerated(argument: string, options: InputOptions): void {
  const { as, name } = choicesFor(argument, options);
  const unused = Object.entries({ as, name }).find(([, value]) => value !== undefined)?.[0];
  if (unused) throw new SparsolveError('invalid-value', `--${unused} is for a file, but ${argument} is generated`);
}

/** Reads a file or standard input, or generates a gallery matrix. */
export async function loadMatrix(argument: string, options: InputOptions): Promise<Contents> {
  return meansGallery(argument) ? generateMatrix(argument, options) : readFile(argument, 'matrix', options);
}

export function generateMatrix(argument: string, options: InputOptions): CsrMatrix {
  checkGenerated(argument, options);
  progress.announce(`generating ${argument}`);
  const { dtype, seed, maxBytes } = options;
  return gallery(argument, { dtype, seed, maxBytes });
}

/** Its name, shape, entries and type, in one line. */
export function describeMatrix(argument: string, A: Matrix | (Shape & { readonly nnz: number })): string {
  const entries = 'nnz' in A ? A.nnz : entriesOf(A);
  return `${argument}: ${shapeText(A.rows, A.cols)}, ${counted(entries, 'entry', 'entries')}, ${A.dtype}`;
}

/** A's type, made complex if any of the other operands is and no real type was asked for. */
export function commonType(A: Shape, anyComplex: boolean, { dtype }: InputOptions): DType {
  if (!anyComplex || isComplex(A.dtype)) return A.dtype;
  const complex = isSingle(A.dtype) ? 'c64' : 'c128';
  if (dtype === undefined) return complex;
  throw new SparsolveError('invalid-value', `--dtype is ${dtype}, but an operand is complex; use ${complex}`);
}
