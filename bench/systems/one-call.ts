/** One call of `solve` in this process as a contender, with its set-up and all its attempts. */
import { norm } from '#built/cli/bench/cg.js';
import { type Contender, runnerOf } from '#built/cli/bench/compare.js';
import { referenceProduct } from '#built/cli/bench/reference.js';
import { type SolveResult, type SolverOptions, solve } from '#built/index.js';
import type { KnownSystem, SolveFacts } from './system.js';

export type System = Pick<KnownSystem, 'A' | 'b'>;

export interface OneCallFacts extends SolveFacts {
  /** The method and preconditioner of each attempt, in order. */
  readonly attempts?: readonly string[];
  /** The status. */
  readonly ending?: string;
  /** The time of the first call, which nothing has warmed up. */
  readonly firstMs?: number;
}

export const RTOL = 1e-8;

/** Five times the longest that a target allows. A singular matrix can keep every method busy for minutes. */
const LIMIT_SECONDS = 10;

/** Throws unless the result tells the truth about x, to within the rounding of a product. */
export function checkResult({ A, b }: System, result: SolveResult, rtol = RTOL): OneCallFacts {
  const { x, converged, status, iterations, residual, attempts } = result;
  const { sums, sizes } = referenceProduct(A, x);
  const trueResidual = norm(sums.map((sum, k) => sum - b[k])) / norm(b);
  // The errors of a row's additions add up as a random walk.
  const longest = A.rowPtr.reduce((most, start, i) => Math.max(most, (A.rowPtr[i + 1] ?? start) - start), 0);
  const rounding = Math.max(2, Math.sqrt(longest)) * Number.EPSILON * (1 + norm(sizes) / norm(b));
  const agrees = Math.abs(trueResidual - residual) <= rounding + 0.001 * residual;
  if (!agrees || (converged && trueResidual > rtol + rounding)) {
    const [claimed, found] = [residual, trueResidual].map((value) => value.toExponential(1));
    throw new Error(`wrong result: it reports ${status} at a residual of ${claimed}, and the true one is ${found}`);
  }
  const choices = attempts.map(({ method, preconditioner }) => `${method}+${preconditioner}`);
  return { attempts: choices, ending: status, iterations, trueResidual };
}

/** The result and its time, or nothing if it had to be aborted. */
export async function solveWithin(
  { A, b }: System,
  options: SolverOptions,
  ms: number,
): Promise<{ result: SolveResult; ms: number } | undefined> {
  const signal = AbortSignal.timeout(Math.ceil(ms));
  const began = performance.now();
  try {
    return { result: await solve(A, b, { ...options, signal }), ms: performance.now() - began };
  } catch (error) {
    if (error !== signal.reason) throw error;
    return undefined;
  }
}

export function oneCall(name: string, options: SolverOptions): Contender<System, SolveResult> {
  const prepare: Contender<System, SolveResult>['prepare'] = (system) =>
    runnerOf(async () => {
      const first = await solveWithin(system, options, 1000 * LIMIT_SECONDS);
      if (!first) throw new Error(`still running after ${LIMIT_SECONDS} s`);
      let { result } = first;
      return {
        warm: async () => {},
        async run(times) {
          for (let k = 0; k < times; k++) result = await solve(system.A, system.b, options);
        },
        answer: async () => result,
        facts: (): OneCallFacts => ({ firstMs: first.ms }),
      };
    });
  return { name, prepare };
}
