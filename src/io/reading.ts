/** What every reader is told, and what it returns. */
import { type DType, isComplex, isSingle } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Keep } from '../matrix/rows.js';
import type { Matrix } from '../matrix/types.js';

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

/** A matrix without its entries. */
export interface Shape {
  readonly dtype: DType;
  readonly rows: number;
  readonly cols: number;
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
