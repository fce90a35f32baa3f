/** What every reader is told, and the errors that readers share. */
import { bytesOf, type DType, isComplex, isSingle } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Keep } from '../matrix/rows.js';
import { MAX_INDEX, type Matrix } from '../matrix/types.js';

/** 4 GiB. */
export const DEFAULT_MAX_BYTES = 2 ** 32;

/** A file that can be read at any place. */
export interface Seekable {
  readonly size: number;
  read(at: number, length: number): Promise<Uint8Array>;
}

/** Asks for some rows only. */
export interface Portion {
  readonly keep: Keep;
  /** The rows that a vector must have. A matrix must be square. */
  readonly rows?: number;
  /** Bounds the kept rows, and nothing else. */
  readonly maxBytes: number;
  /** The source again, so that a zip archive need not be held in memory. */
  readonly file?: Seekable;
}

/** How a table is laid out, where that cannot be told. */
export interface TableChoices {
  /** Whether a table has a heading. */
  readonly header?: boolean;
  /** The columns of a table to take: by heading, or by their place in the file, from 0. */
  readonly columns?: readonly (string | number)[];
}

/** What a caller may say about a file. */
export interface Choices extends TableChoices {
  /** What a text of bare numbers is. */
  readonly as?: 'triplets' | 'abaqus' | 'table';
  /** The variable to take from a file that has several, such as `K` or `Problem.A`. */
  readonly name?: string;
}

/** What Abaqus calls the rows of a matrix. */
export interface Labels {
  /** The node of each row, if Abaqus wrote the file. */
  readonly nodes?: Int32Array;
  /** The degree of freedom of each row at its node, from 1. */
  readonly dofs?: Int32Array;
}

/** What the command knows about a file from its place on the command line. */
export interface Hints {
  /** Meant for another file, and used for this one only if it is refused without them. */
  readonly fallback?: TableChoices;
  /** The leading columns of a table hold indices, which are data. */
  readonly indexed?: boolean;
  /** The matrix that a vector belongs to. */
  readonly matrix?: Labels & { readonly rows: number };
}

/** A right-hand side that came with a matrix. A fault in it is none in the matrix, so it is passed on as a value. */
export type Rhs = { readonly name: string; readonly columns: Matrix } | SparsolveError;

/** What a reader returns. */
export type Contents = Matrix & Labels & { readonly rhs?: Rhs };

/** What is wanted of a file, and within which limits. */
export interface Reading extends Choices, Hints {
  /** Some files hold a matrix and its right-hand side. */
  readonly want: 'matrix' | 'vector';
  readonly dtype: DType | undefined;
  readonly maxBytes: number;
  readonly signal: AbortSignal | undefined;
  readonly portion?: Portion;
  /** The file, if it is on disk and not inside an archive. */
  readonly path?: string | URL;
}

/** The error for a malformed file. */
export function parseError(cause: string, line?: number): SparsolveError {
  return new SparsolveError('parse', line === undefined ? cause : `line ${line}: ${cause}`);
}

/** The error for a file that ends too soon. */
export function truncated(where: string, line?: number): SparsolveError {
  return parseError(`the file is truncated: it ends ${where}`, line);
}

/** The result of some work, or the error that the file caused. */
export async function orFault<T>(work: () => T | Promise<T>): Promise<T | SparsolveError> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof SparsolveError) return error;
    throw error;
  }
}

/** The first of many names, for a message. */
export function listed(names: readonly string[], most = 5): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ', and more' : '');
}

/** Puts the name of a file, or of an archive's member, before the message of any failure. */
export async function naming<T>(name: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof SparsolveError)) throw error;
    const named = new SparsolveError(error.code, `${name}: ${error.message}`, { cause: error.cause });
    throw 'question' in error ? Object.assign(named, { question: error.question }) : named;
  }
}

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

/** A matrix without its entries. */
export interface Shape {
  readonly dtype: DType;
  readonly rows: number;
  readonly cols: number;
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

/** The type of the result: the one asked for, if it can hold the file's values. */
export function resultType(stored: DType, asked: DType | undefined): DType {
  if (asked === undefined) return stored;
  if (isComplex(stored) && !isComplex(asked)) {
    const cause = `the values are complex, but dtype is ${asked}; use ${isSingle(asked) ? 'c64' : 'c128'}`;
    throw new SparsolveError('invalid-value', cause);
  }
  return asked;
}
