/** The small systems on which solvers go wrong, solved with no options and held to what each expects. */
import { existsSync } from 'node:fs';
import { compare, type Workload } from '#built/cli/bench/compare.js';
import { figure } from '#built/cli/bench/table.js';
import { csr, type SolveResult, type Values } from '#built/index.js';
import type { CsrInput } from '#built/matrix/construct.js';
import { timed } from '../report/results.js';
import { type Comparison, skipped } from '../suite.js';
import { checkResult, type OneCallFacts, oneCall } from '../systems/one-call.js';
import { errorOf, type KnownSystem, sizeOf } from '../systems/system.js';
import { ONE_THREAD } from './direct.js';

/** See the head of the file of problems. */
interface Expectation {
  readonly outcome: 'solved' | 'least-squares' | 'honest';
  readonly error: number;
  readonly componentwise?: number;
  readonly iterationsAtMost?: number;
  readonly upToConstant?: boolean;
}

interface Problem {
  readonly id: string;
  make(): { readonly A: CsrInput; readonly b: Values; readonly x: Values; readonly expect: Expectation };
}

const PROBLEMS = new URL('../../../test/fixtures/problems.mjs', import.meta.url);

function lessItsMean(x: Values): Values {
  const mean = Float64Array.from(x).reduce((sum, value) => sum + value, 0) / x.length;
  return x.map((value) => value - mean);
}

/** Throws unless the result is as expected. */
export function checkExpectation(system: KnownSystem, expected: Expectation, result: SolveResult): OneCallFacts {
  const facts = checkResult(system, result);
  const { status, converged, attempts } = result;
  const allowed = { solved: converged, 'least-squares': converged || status === 'least-squares', honest: true };
  if (!allowed[expected.outcome]) throw new Error(`wrong result: it ended as ${status}`);
  const [x, exact] = [result.x, system.x].map((values) => (expected.upToConstant ? lessItsMean(values) : values));
  const error = errorOf(x, exact);
  const relative = Array.from(exact, (value, i) => Math.abs((x[i] - value) / value));
  const bounds = [
    ['the error in x', error, expected.error],
    ['the error in one entry', relative.reduce((most, value) => Math.max(most, value), 0), expected.componentwise],
    [
      'the count of iterations',
      attempts.reduce((sum, { iterations }) => sum + iterations, 0),
      expected.iterationsAtMost,
    ],
  ] as const;
  for (const [what, value, most] of bounds) {
    if (most === undefined || value <= most) continue;
    throw new Error(`wrong result: ${what} is ${value.toPrecision(2)}, above ${most}`);
  }
  return { ...facts, error };
}

function workloadOf({ make }: Problem): Workload<KnownSystem, SolveResult> {
  const { A, b, x, expect } = make();
  const problem = { A: csr(A), b, x };
  return { problem, size: sizeOf(problem.A), check: (result) => checkExpectation(problem, expect, result) };
}

export const autoCases: Comparison = {
  title: 'No options, on one thread, on systems where solvers go wrong',
  libraries: { cpu: [] },
  async benchmarks() {
    if (!existsSync(PROBLEMS)) return [skipped('hard systems', 'there is no test/fixtures/problems.mjs')];
    const { problems }: { problems: Problem[] } = await import(PROBLEMS.href);
    return problems.map((problem) => {
      const about = { name: problem.id, dtype: 'f64' } as const;
      const testCase = { ...about, build: async () => workloadOf(problem) };
      return { ...about, run: ({ repeat = 3 }) => compare(testCase, [oneCall('sparsolve', ONE_THREAD)], { repeat }) };
    });
  },
  cells(measurement) {
    const { attempts, ending, error, firstMs } = timed<OneCallFacts>(measurement, 'sparsolve') ?? {};
    return {
      Rows: measurement.rows.toString(),
      Attempts: attempts?.join(', '),
      Status: ending,
      Error: error?.toExponential(0),
      'First call': figure(firstMs),
    };
  },
};
