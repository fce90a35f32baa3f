/** The system that `solve` works on, wherever its rows are. */
import type { SolveOptions, SolveResult, SolverOptions } from '../api/options.js';
import { checkSettings, checkStops } from '../api/settings.js';
import type { BackendSettings } from '../api/shared.js';
import { createSolver } from '../api/solve.js';
import type { Outline } from '../gallery/storage.js';
import { rhsOf } from '../io/calls.js';
import { orFault } from '../io/errors.js';
import { type Destination, type Vectors, type WriteOptions, writeVector } from '../io/index.js';
import { DEFAULT_MAX_BYTES } from '../io/limits.js';
import { questionOf } from '../io/questions.js';
import type { Contents } from '../io/reading.js';
import { cast } from '../io/rounding.js';
import { toCsr } from '../matrix/convert.js';
import { type DType, isComplex, type Values, zeros } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { entriesOf } from '../matrix/pattern.js';
import { rowSums } from '../matrix/rows.js';
import type { CsrMatrix } from '../matrix/types.js';
import { METHODS } from '../solvers/table.js';
import { commonType, generateMatrix, type InputOptions, loadMatrix } from './inputs.js';
import type { OutputOptions } from './outputs.js';
import { LEAST_VECTORS, preflight } from './preflight.js';
import { loadColumns } from './vectors.js';

/** The options that loading looks at. */
export interface SystemOptions extends InputOptions, OutputOptions, BackendSettings, Pick<SolverOptions, 'method'> {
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
  /** Present if the matrix is yet to be generated. It does that, unless the options are refused. */
  generate?(options: SolverOptions): void;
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

/** All else is read and checked first, since the size is known. */
async function withGenerated(argument: string, outline: Outline, options: SystemOptions): Promise<LinearSystem> {
  const shape = { dtype: outline.dtype, rows: outline.rows, cols: 1 };
  const rhs = options.rhs === undefined ? undefined : await loadColumns('--rhs', options.rhs, shape, options);
  const dtype = commonType(outline, isComplex((rhs ?? shape).dtype), options);
  const b = rhs ? cast(options.rhs as string, rhs, dtype) : { ...shape, values: zeros(dtype, 0) };
  let A: CsrMatrix;
  return {
    ...outline,
    dtype,
    b,
    generate(settings): void {
      checkStops({ ...outline, dtype }, settings);
      checkSettings({ ...outline, dtype, hasAdjoint: true }, settings);
      A = cast('A', generateMatrix(argument, options), dtype);
      if (!rhs) Object.assign(b, { values: rowSums(A) });
    },
    createSolver: (settings) => createSolver(A, settings),
    write: writeVector,
  };
}

async function load(argument: string, options: SystemOptions): Promise<LinearSystem> {
  const { method = 'auto' } = options;
  const iterates = method !== 'auto' && METHODS[method].iteration;
  const outline = await preflight(argument, options, iterates ? LEAST_VECTORS.iteration : LEAST_VECTORS.solve);
  if (outline) return withGenerated(argument, outline, options);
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
