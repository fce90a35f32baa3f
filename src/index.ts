/** `sparsolve`: matrices, products, solvers and devices. */
export { type BackendChoice, type DeviceOptions, openDevice } from './api/devices.js';
export { eigs } from './api/eigs.js';
export type { EigsOptions, EigsProgress, EigsResult } from './api/eigs-options.js';
export { type MultiplyOptions, type MultiplySyncOptions, multiply, multiplySync } from './api/multiply.js';
export type {
  SolveManyOptions,
  SolveOptions,
  SolveResult,
  SolverOptions,
  SolveSyncOptions,
  StopOptions,
} from './api/options.js';
export { type RelaxOptions, relax } from './api/relax.js';
export { createSolver, solve } from './api/solve.js';
export type { Solver } from './api/solver.js';
export type { Attempt, Progress } from './auto/report.js';
export type { MemoryUse } from './device/contract.js';
export type { Device } from './device/device.js';
export type { ApplyOptions, DeviceMatrix } from './device/matrix.js';
export type { DeviceOperator, HostOperator } from './device/operator.js';
export type { DeviceScalar } from './device/scalar.js';
export type { DeviceSelection } from './device/selection.js';
export type { BackendName } from './device/traits.js';
export type { DeviceVector } from './device/vector.js';
export type { FactorFacts } from './direct/report.js';
export { type GalleryOptions, gallery } from './gallery/index.js';
export { add } from './matrix/add.js';
export { type Assembler, assembler } from './matrix/assembler.js';
export { fromBlocks } from './matrix/blocks.js';
export { bsr, csc, csr, dense, fromTriplets } from './matrix/construct.js';
export { toBsr, toCsr } from './matrix/convert.js';
export { diagonal, fromDiagonal, identity } from './matrix/diagonal.js';
export type { Complex, DType, Values } from './matrix/dtype.js';
export { type ErrorCode, SparsolveError } from './matrix/errors.js';
export { matmul } from './matrix/matmul.js';
export { scale } from './matrix/scale.js';
export { submatrix } from './matrix/submatrix.js';
export { toComplex } from './matrix/to-complex.js';
export { transpose } from './matrix/transpose.js';
export type { BsrMatrix, CsrMatrix, DenseMatrix, Matrix, Numbers, VectorInput, VectorList } from './matrix/types.js';
export type { Hierarchy } from './multigrid/facts.js';
export { rigidBodyModes } from './multigrid/modes.js';
export type { PreconditionerName, PreconditionerSettings } from './preconditioners/table.js';
export type { Status } from './solvers/outcome.js';
export type { MethodName } from './solvers/table.js';
export type { SystemMatrix } from './system/shape.js';
