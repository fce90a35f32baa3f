// Only compiled: the type of a result follows the types given, and what was written for wider types still fits.
import {
  add,
  assembler,
  type CsrMatrix,
  createSolver,
  type DenseMatrix,
  type DType,
  dense,
  diagonal,
  fromBlocks,
  fromDiagonal,
  fromTriplets,
  gallery,
  type HostOperator,
  identity,
  type Matrix,
  matmul,
  multiply,
  multiplySync,
  relax,
  type SolveOptions,
  type SolveResult,
  type Solver,
  scale,
  solve,
  submatrix,
  toBsr,
  toComplex,
  toCsr,
  transpose,
  type Values,
} from 'sparsolve';
import { readMatrix, readVector } from 'sparsolve/io';

const positions = { rows: 1, cols: 1, rowIdx: [0], colIdx: [0] };
const [A, single] = [gallery('laplacian2d:8'), gallery('laplacian2d:8', { dtype: 'f32' })];
const [file, column] = [await readMatrix('A.mtx'), await readVector('b.csv')];
const solver = await createSolver(A);

export const doubles: Float64Array[] = [
  (await solve(A, [1])).x,
  (await solve(A, new Array(64).fill(1), { rtol: 1e-3, out: new Float64Array(64) })).x,
  (await solve(A, column)).x,
  (await solve(A, column.values)).x,
  (await solve(file, new Float64Array(1))).x,
  (await solve({ rows: 1, cols: 1, dtype: 'f64', apply: (x: Values, y: Values) => y.set(x) }, [1])).x,
  (await solver.solve([1])).x,
  solver.solveSync(column).x,
  (await solver.solveMany(await multiply(A, [[1], [2]])))[0].x,
  (await (await createSolver(file)).solveMany([new Float64Array(1)]))[0].x,
  await multiply(A, [1]),
  multiplySync(A, column).values,
  diagonal(A),
  diagonal(fromTriplets({ ...positions, values: [1] })),
  diagonal(fromTriplets({ ...positions, values: new Float32Array(2), dtype: 'c128' })),
  diagonal(assembler(positions).assemble([1])),
  diagonal(await readMatrix('A.mtx', { dtype: 'f64' })),
  diagonal(toCsr(file, { dtype: 'f64' })),
  diagonal(toBsr(transpose(add(matmul(A, file), identity(64), { beta: [0, 1] })), 2)),
  diagonal(
    fromBlocks([
      [scale(A, 2), null],
      [submatrix(A, [0]), fromDiagonal([1])],
    ]),
  ),
  toComplex([1], [2]),
  await relax({ x: [1], rhs: [1], rows: 1, cols: 1, omega: 1, sweeps: 1 }),
];

export const singles: Float32Array[] = [
  (await solve(single, [1])).x,
  (await solve(file, new Float32Array(1))).x,
  (await createSolver(single)).solveSync([1]).x,
  multiplySync(single, [1]),
  diagonal(dense({ rows: 1, cols: 1, values: new Float32Array(1) })),
  diagonal(assembler({ ...positions, dtype: 'c64' }).assemble([1, 2])),
  diagonal(assembler(positions).assemble(new Float32Array(1))),
  diagonal(identity(1, { dtype: 'f32' })),
  (await readVector('b.csv', { dtype: 'f32' })).values,
];

declare const [dtype, anyMatrix, anyValues, options, operator]: [
  DType,
  Matrix,
  Values,
  SolveOptions<Values>,
  HostOperator,
];

// @ts-expect-error A file may hold single precision.
export const ofAFile: Float64Array = (await solve(file, column)).x;
// @ts-expect-error The type is not known.
export const ofAnyType: Float64Array = diagonal(gallery('laplacian2d:8', { dtype }));
// @ts-expect-error It is in single precision.
export const ofSingle: Float64Array = (await solve(single, [1])).x;

export const matrices: CsrMatrix[] = [
  A,
  single,
  ...[anyMatrix, A].map(toCsr),
  fromTriplets({ ...positions, values: anyValues, dtype }),
];
export const solvers: Solver[] = [solver, await createSolver(single), await createSolver(operator)];
export const results: SolveResult[] = [
  await solver.solve(anyValues, options),
  await solve(anyMatrix, anyValues, options),
];
export const block: DenseMatrix = await multiply(anyMatrix, dense({ rows: 1, cols: 1, values: anyValues }));
export const cast = (await solve(anyMatrix, anyValues)).x as Float32Array;
