/** Turns the words of a command line into matrices and vectors. */
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { FAMILY_NAMES, gallery } from '../gallery/index.js';
import { randomValues } from '../gallery/random.js';
import { type ReadOptions, read, type Vectors } from '../io/calls.js';
import {
  type Contents,
  checkShape,
  DEFAULT_MAX_BYTES,
  formatBytes,
  type Hints,
  type Labels,
  type Reading,
  type Shape,
} from '../io/reading.js';
import { type DType, isComplex, isSingle, partsOf, zeros } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { entriesOf } from '../matrix/pattern.js';
import { nearest } from '../matrix/suggest.js';
import type { CsrMatrix, Matrix } from '../matrix/types.js';
import { choicesFor, type FileOptions, isGenerated, split } from './files.js';
import { progress } from './progress.js';
import { counted, shapeText } from './report.js';

export { cast } from '../io/rounding.js';
export { isGenerated };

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

function readFile(argument: string, want: Reading['want'], options: InputOptions, hints?: Hints): Promise<Contents> {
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

/** The columns of a file or of standard input, in their own type. */
export async function readColumns(argument: string, options: InputOptions, hints?: Hints): Promise<Vectors> {
  const { dtype, rows, cols, values } = await readFile(argument, 'vector', { ...options, dtype: undefined }, hints);
  return { dtype, rows, cols, values };
}

/** `ones` or `random`. Vectors of different streams are unrelated. With `first`, it is the rows from there on. */
export function generate(
  word: string,
  shape: Omit<Vectors, 'values'>,
  options: InputOptions,
  stream = 0,
  first = 0,
): Vectors {
  const { dtype, rows, cols } = shape;
  checkShape(shape, options.maxBytes ?? DEFAULT_MAX_BYTES);
  if (word === 'random')
    return { ...shape, values: randomValues(dtype, rows * cols, (options.seed ?? 1) + stream, first) };
  const values = zeros(dtype, rows * cols);
  for (let k = 0; k < values.length; k += partsOf(dtype)) values[k] = 1;
  return { ...shape, values };
}

/** Columns of `shape.rows` values from a file, in the file's type, or generated ones. One row serves as a column. */
export async function loadColumns(
  flag: string,
  argument: string,
  shape: Omit<Vectors, 'values'>,
  options: InputOptions,
  { nodes, dofs }: Labels = {},
): Promise<Vectors> {
  if (isGenerated(argument)) return generate(argument, shape, options, flag === '--y' ? 1 : 0);
  const given = await readColumns(argument, options, { matrix: { rows: shape.rows, nodes, dofs } });
  if (given.rows === shape.rows && given.cols > 0) return given;
  if (given.rows === 1 && given.cols === shape.rows) return { ...given, rows: given.cols, cols: 1 };
  const found = given.cols === 1 ? counted(given.rows, 'value') : `${shapeText(given.rows, given.cols)} values`;
  throw new SparsolveError('invalid-size', `${flag} ${argument} holds ${found}, but the matrix needs ${shape.rows}`);
}
