/** The system that `solve` works on, wherever its rows are. */
import type { SolveOptions, SolveResult, SolverOptions } from '../api/options.js';
import { createSolver } from '../api/solve.js';
import { rhsOf } from '../io/calls.js';
import { type Destination, type Vectors, type WriteOptions, writeVector } from '../io/index.js';
import { questionOf } from '../io/questions.js';
import { type Contents, DEFAULT_MAX_BYTES, orFault } from '../io/reading.js';
import { toCsr } from '../matrix/convert.js';
import { type DType, isComplex, type Values } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { entriesOf } from '../matrix/pattern.js';
import { rowSums } from '../matrix/rows.js';
import { cast, commonType, type InputOptions, loadColumns, loadMatrix } from './inputs.js';
import type { OutputOptions } from './outputs.js';

/** The options that loading looks at. */
export interface SystemOptions extends InputOptions, OutputOptions {
  readonly rhs?: string;
  readonly blockSize?: number;
  readonly coordinates?: string;
}

/** What the command needs of a solver. */
export interface ColumnSolver extends Disposable {
  solve(b: Values, options: Omit<SolveOptions<Values>, 'x0'>): Promise<SolveResult>;
}

/** A and b, in one type. The shape is that of the whole matrix. */
export interface LinearSystem {
  readonly dtype: DType;
  readonly rows: number;
  readonly cols: number;
  readonly nnz: number;
  /** The rows that this process holds. */
  readonly b: Vectors;
  /** What b is called in the matrix's file, if it is from there. */
  readonly rhsName?: string;
  /** The first of the rows. Default 0. */
  readonly firstRow?: number;
  createSolver(options: SolverOptions): Promise<ColumnSolver>;
  write(destination: Destination, x: Vectors, options: WriteOptions): Promise<void>;
}

/** The processes that run the command. */
export interface Job {
  /** Present under MPI. */
  readonly ranks?: number;
  /** Does the work in one process. All get its result, which must be plain data, or its error. */
  once<T>(work: () => Promise<T>): Promise<T>;
  load(argument: string, options: SystemOptions): Promise<LinearSystem>;
}

/** The right-hand side that the matrix's file holds. One with a fault is not passed over in silence. */
async function ownRhs(
  argument: string,
  A: Contents,
  { maxBytes = DEFAULT_MAX_BYTES }: SystemOptions,
): Promise<{ b: Vectors; name: string } | undefined> {
  const b = await orFault(() => rhsOf(A, maxBytes));
  if (b instanceof SparsolveError) {
    const cause = questionOf(b) ? `${questionOf(b)?.doubt}; give one as --rhs FILE:NAME` : `${b.message}; give --rhs`;
    throw new SparsolveError(b.code, `${argument}: ${cause}`);
  }
  return b && A.rhs && { b, name: A.rhs.name };
}

async function load(argument: string, options: SystemOptions): Promise<LinearSystem> {
  const given = await loadMatrix(argument, options);
  const { rows, cols } = given;
  const shape = { dtype: given.dtype, rows, cols: 1 };
  const own = options.rhs === undefined ? await ownRhs(argument, given, options) : undefined;
  const rhs =
    options.rhs === undefined
      ? (own?.b ?? { ...shape, values: rowSums(toCsr(given)) })
      : await loadColumns('--rhs', options.rhs, shape, options, given);
  const dtype = commonType(given, isComplex(rhs.dtype), options);
  const A = cast('A', given, dtype);
  return {
    dtype,
    rows,
    cols,
    nnz: entriesOf(A),
    b: cast(options.rhs ?? 'b', rhs, dtype),
    rhsName: own?.name,
    createSolver: (settings) => createSolver(A, settings),
    write: writeVector,
  };
}

/** The command without `--mpi`. */
export const ONE_PROCESS: Job = { once: (work) => work(), load };
