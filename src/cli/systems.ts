/** The system that `solve` works on, wherever its rows are. */
import type { SolveOptions, SolveResult, SolverOptions } from '../api/options.js';
import { createSolver } from '../api/solve.js';
import { type Destination, type Vectors, type WriteOptions, writeVector } from '../io/index.js';
import { toCsr } from '../matrix/convert.js';
import { type DType, isComplex, type Values } from '../matrix/dtype.js';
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
  /** The first of them. Default 0. */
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

async function load(argument: string, options: SystemOptions): Promise<LinearSystem> {
  const given = await loadMatrix(argument, options);
  const { rows, cols } = given;
  const shape = { dtype: given.dtype, rows, cols: 1 };
  const rhs =
    options.rhs === undefined
      ? { ...shape, values: rowSums(toCsr(given)) }
      : await loadColumns('--rhs', options.rhs, shape, options);
  const dtype = commonType(given, isComplex(rhs.dtype), options);
  const A = cast('A', given, dtype);
  return {
    dtype,
    rows,
    cols,
    nnz: entriesOf(A),
    b: cast(options.rhs ?? 'b', rhs, dtype),
    createSolver: (settings) => createSolver(A, settings),
    write: writeVector,
  };
}

/** The command without `--mpi`. */
export const ONE_PROCESS: Job = { once: (work) => work(), load };
