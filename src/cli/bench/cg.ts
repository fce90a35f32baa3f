/** Conjugate gradients with Jacobi, from x = 0. Every contender stops on its updated residual, for equal work. */
import type { SolverOptions } from '../../api/options.js';
import type { BackendSettings } from '../../api/shared.js';
import type { Device } from '../../device/device.js';
import type { DeviceVector } from '../../device/vector.js';
import { randomValues } from '../../gallery/random.js';
import { createSolver, type SolveResult, solve } from '../../index.js';
import { bytesOf, type DType, epsilonOf, type Values } from '../../matrix/dtype.js';
import { SparsolveError } from '../../matrix/errors.js';
import type { CsrMatrix } from '../../matrix/types.js';
import { type Case, type Contender, compare, type Facts, runnerOf } from './compare.js';
import { gallerySources, Seed, type Source } from './inputs.js';
import { referenceProduct } from './reference.js';

/** A system, and when to stop. */
export interface CgProblem {
  readonly A: CsrMatrix;
  readonly b: Values;
  readonly rtol: number;
  readonly maxIterations: number;
}

/** What a contender has found. */
export interface CgAnswer {
  readonly x: Values;
  readonly iterations: number;
  /** Relative to ‖b‖, from a contender that tells it. */
  readonly updatedResidual?: number;
}

/** The nine standard cases. */
export const STANDARD_SYSTEMS = [
  ...[32, 64, 128, 256, 512].map((n) => `laplacian2d:${n}`),
  ...[16, 32, 48, 64].map((n) => `laplacian3d:${n}`),
];

/** A solve that only warms up stops after this many iterations. */
export const WARM_ITERATIONS = 30;

const CG_WITH_JACOBI = { method: 'cg', preconditioner: 'jacobi' } as const;

/** The 2-norm, in double precision. */
export function norm(values: Values): number {
  let squares = 0;
  for (let k = 0; k < values.length; k++) squares += values[k] * values[k];
  return Math.sqrt(squares);
}

/** The true residual may differ from the updated one by the rounding of each step, which adds up as a random walk. */
function checkSolution({ A, b, rtol, maxIterations }: CgProblem, { x, iterations, updatedResidual }: CgAnswer): Facts {
  const { sums, sizes } = referenceProduct(A, x);
  for (let k = 0; k < sums.length; k++) sums[k] -= b[k];
  const bNorm = norm(b);
  const trueResidual = norm(sums) / bNorm;
  if (updatedResidual === undefined) return { iterations, trueResidual };
  const drift = 2 * epsilonOf(A.dtype) * Math.sqrt(iterations + 1) * (1 + norm(sizes) / bNorm);
  const [updated, found] = [updatedResidual, trueResidual].map((residual) => residual.toExponential(1));
  if (!(updatedResidual <= 1.001 * rtol) && iterations < maxIterations) {
    throw new Error(`stopped after ${iterations} iterations at a residual of ${updated}; is A positive definite?`);
  }
  if (!(Math.abs(trueResidual - updatedResidual) <= drift + 0.001 * updatedResidual)) {
    throw new Error(`wrong result: it reports a residual of ${updated}, but the true one is ${found}`);
  }
  return { iterations, updatedResidual, trueResidual };
}

/** A matrix with a seeded random b, and the check of its solution. */
export function cgCase({ name, dtype, load }: Source, maxIterations = 10_000): Case<CgProblem, CgAnswer> {
  return {
    name,
    dtype,
    async build() {
      const A = await load();
      const { rows, cols } = A;
      if (rows !== cols || rows === 0) {
        throw new SparsolveError(
          'invalid-size',
          `CG needs a square matrix with rows, but ${name} is ${rows} by ${cols}`,
        );
      }
      const problem = { A, b: randomValues(dtype, rows, Seed.rhs), rtol: 1e-8, maxIterations };
      return { problem, size: { rows, cols, nnz: A.colIdx.length }, check: (answer) => checkSolution(problem, answer) };
    },
  };
}

/** Twice the CSR arrays, and 8 vectors. */
function memoryAllowance({ dtype, rows, rowPtr, colIdx, values }: CsrMatrix): number {
  return 2 * (rowPtr.byteLength + colIdx.byteLength + values.byteLength) + 8 * rows * bytesOf(dtype);
}

function answerOf({ x, iterations, history }: SolveResult): CgAnswer {
  return { x, iterations, updatedResidual: history[iterations] ?? Number.NaN };
}

/** Our solver, with A, b and x on the device. */
export function residentSolver(name: string, device: Device, choice: SolverOptions): Contender<CgProblem, CgAnswer> {
  const prepare: Contender<CgProblem, CgAnswer>['prepare'] = ({ A, b, rtol, maxIterations }) =>
    runnerOf(async (keep) => {
      const rhs = keep(device.vector(b, A.dtype));
      const out = keep(device.vector(A.rows, A.dtype));
      const usedBefore = device.memory().used;
      const matrix = keep(await device.matrix(A));
      const solver = keep(await createSolver(matrix, { ...choice, stopOnUpdatedResidual: true }));
      await device.finish();
      const options = { out, rtol, maxIterations };
      let result: SolveResult<DeviceVector>;
      let memoryShare = 0;
      let allocations = 0;
      return {
        async warm() {
          await solver.solve(rhs, { ...options, maxIterations: WARM_ITERATIONS });
          memoryShare = (device.memory().used - usedBefore) / memoryAllowance(A);
        },
        async run(times) {
          const before = device.memory().allocations;
          for (let k = 0; k < times; k++) result = await solver.solve(rhs, options);
          allocations += device.memory().allocations - before;
        },
        answer: async () => answerOf({ ...result, x: await out.read() }),
        facts: () => ({ layout: matrix.layout, path: result.path, memoryShare, allocations }),
      };
    });
  return { name, prepare };
}

/** `residentSolver`, for CG with Jacobi. */
export function residentCg(name: string, device: Device): Contender<CgProblem, CgAnswer> {
  return residentSolver(name, device, CG_WITH_JACOBI);
}

/** Our one call, by default on the GPU, from host arrays to a new host array. */
export function hostToHostCg(
  name: string,
  where: BackendSettings = { backend: 'cuda' },
): Contender<CgProblem, CgAnswer> {
  const prepare: Contender<CgProblem, CgAnswer>['prepare'] = ({ A, b, rtol, maxIterations }) =>
    runnerOf(async () => {
      const options = { ...CG_WITH_JACOBI, ...where, rtol, maxIterations, stopOnUpdatedResidual: true } as const;
      let result: SolveResult;
      return {
        async warm() {
          await solve(A, b, { ...options, maxIterations: WARM_ITERATIONS });
        },
        async run(times) {
          for (let k = 0; k < times; k++) result = await solve(A, b, options);
        },
        answer: async () => answerOf(result),
      };
    });
  return { name, prepare };
}

/** Solves a tiny system, so that the set-up time of the first case does not include the loading of kernels. */
export async function loadKernels(
  contenders: Contender<CgProblem, CgAnswer>[],
  dtypes: readonly DType[],
): Promise<void> {
  for (const source of gallerySources(['laplacian2d:8'], dtypes))
    await compare(cgCase(source), contenders, { repeat: 1 });
}
