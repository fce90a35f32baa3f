/** The real matrices with b = A·1: solved with no options, and by the methods for which SciPy's counts are recorded. */
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Case, compare } from '#built/cli/bench/compare.js';
import { referenceProduct } from '#built/cli/bench/reference.js';
import { figure } from '#built/cli/bench/table.js';
import { type SolveResult, type SolverOptions, toCsr } from '#built/index.js';
import { readMatrix } from '#built/io/index.js';
import { partsOf } from '#built/matrix/dtype.js';
import { timed } from '../report/results.js';
import { type Benchmark, type Comparison, skipped } from '../suite.js';
import { checkResult, type OneCallFacts, oneCall, RTOL, type System } from '../systems/one-call.js';
import { sizeOf } from '../systems/system.js';
import { convergenceCells } from './cg.js';

/** A matrix's entry in expected.json. A method on which SciPy failed has null. */
interface Expected {
  readonly kind: string;
  readonly field: string;
  readonly maxIterations?: number;
  readonly solvers?: Record<string, { readonly iterations: number; readonly trueRelRes: number } | null>;
}

export interface RealMatrixFacts extends OneCallFacts {
  /** What the matrix is like, and the iterations that SciPy took, as recorded beside a real matrix. */
  readonly kind?: string;
  readonly scipyIterations?: number;
}

/** Our options for each of SciPy's entries. */
const COMPARED = {
  minresToTrueRtol: { method: 'minres', preconditioner: 'none' },
  gmres30Jacobi: { method: 'gmres', preconditioner: 'jacobi', restart: 30 },
  bicgstabJacobi: { method: 'bicgstab', preconditioner: 'jacobi' },
  cgAmgSA: { method: 'cg', preconditioner: 'amg' },
} as const;

function benchmarkOf(
  name: string,
  path: string,
  { kind, field }: Expected,
  options?: SolverOptions,
  facts?: RealMatrixFacts,
): Benchmark {
  const dtype = field === 'complex' ? 'c128' : 'f64';
  const build: Case<System, SolveResult>['build'] = async () => {
    const A = toCsr(await readMatrix(path, { dtype }));
    const ones = Float64Array.from({ length: A.cols * partsOf(dtype) }, (_, k) => Number(k % partsOf(dtype) === 0));
    const problem = { A, b: referenceProduct(A, ones).sums };
    return {
      problem,
      size: sizeOf(A),
      check: (result) => ({ ...checkResult(problem, result, options?.rtol), kind, ...facts }),
    };
  };
  // No target rests on the time of a named method.
  const repeat = options ? 1 : 3;
  return {
    name,
    dtype,
    run: (timing) =>
      compare({ name, dtype, build }, [oneCall('sparsolve', options ?? {})], { repeat: timing.repeat ?? repeat }),
  };
}

function benchmarks(): Benchmark[] {
  const folder = process.env.SPARSOLVE_MATRICES;
  if (!folder || !existsSync(join(folder, 'expected.json'))) {
    return [skipped('real matrices', 'SPARSOLVE_MATRICES must name a folder that holds expected.json')];
  }
  const listed: Record<string, Expected> = JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8'));
  const matrices = Object.entries(listed).map(([file, expected]) => {
    return { name: file.split('.')[0], path: join(folder, file), expected };
  });
  const compared = Object.entries(COMPARED).flatMap(([key, choice]) =>
    matrices.flatMap(({ name, path, expected }) => {
      const scipy = expected.solvers?.[key];
      if (!scipy) return [];
      // Where SciPy claimed success above the tolerance, we go as far as it really went.
      const stops = { rtol: Math.max(RTOL, scipy.trueRelRes), maxIterations: expected.maxIterations };
      const options = { ...choice, ...stops, backend: 'cpu' } as const;
      return benchmarkOf(
        `${name} ${choice.preconditioner === 'amg' ? 'amg' : choice.method}`,
        path,
        expected,
        options,
        {
          scipyIterations: scipy.iterations,
        },
      );
    }),
  );
  return [...matrices.map(({ name, path, expected }) => benchmarkOf(name, path, expected)), ...compared];
}

export const realMatrices: Comparison = {
  title:
    'Real matrices, on all cores: with no options, and with a named method beside the iterations of SciPy or PyAMG',
  libraries: { cpu: [] },
  benchmarks,
  cells(measurement) {
    const ours = timed<RealMatrixFacts>(measurement, 'sparsolve');
    return {
      Attempts: ours?.attempts?.join(', '),
      Status: ours?.ending,
      ...convergenceCells(measurement),
      "SciPy's iterations": ours?.scipyIterations?.toString(),
      'First call': figure(ours?.firstMs),
    };
  },
};
