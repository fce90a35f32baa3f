/**
 * Our side of the comparisons with direct solvers. A process of its own fixes the BLAS, has its own peak of memory, and
 * can be ended. Each message names one of `CALLS`, and is answered with its value or its error.
 */
import { messageOf } from '#built/cli/bench/compare.js';
import {
  add,
  type CsrMatrix,
  createSolver,
  gallery,
  type SolveResult,
  type Solver,
  type SolverOptions,
  solve,
  type Values,
} from '#built/index.js';
import { multiples, type SolveFacts, type Task, withKnownSolution } from '../systems/system.js';
import { longestAbort } from './aborts.js';
import { peakBytes, resetPeak } from './peak.js';

let system: { readonly A: CsrMatrix; readonly b: Values; readonly options: SolverOptions };
let solver: Solver | undefined;
/** The right-hand sides and the last results, by their number. */
const [sides, results] = [new Map<number, Values[]>(), new Map<number, SolveResult[]>()];

const CALLS = {
  /** Solves a definite, an indefinite and an unsymmetric system in 2D and one in 3D, so that their code is optimised. */
  async warmUp(options: SolverOptions, side: number): Promise<void> {
    const shifted = add(gallery(`diffusion2d:${side}`), gallery(`grid2d:${side}:loops`), { beta: -0.5 });
    const others = [`mesh2d:${side}`, `convection2d:${side}`, `diffusion3d:${Math.ceil(side / 5)}`];
    for (const A of [shifted, ...others.map((name) => gallery(name))]) await solve(A, withKnownSolution(A).b, options);
  },

  load(A: CsrMatrix, b: Values, options: SolverOptions): void {
    solver?.dispose();
    [system, solver] = [{ A, b, options }, undefined];
    sides.clear();
    results.clear();
  },

  async prepare({ afresh, count }: Task): Promise<void> {
    const { A, b, options } = system;
    if (!afresh) solver ??= await createSolver(A, options);
    const all = multiples(b, count);
    sides.set(
      count,
      Array.from({ length: count }, (_, k) => all.subarray(k * b.length, (k + 1) * b.length)),
    );
  },

  async run({ afresh, count }: Task, times: number): Promise<void> {
    const [bs, prepared] = [sides.get(count) as Values[], solver as Solver];
    for (let k = 0; k < times; k++) {
      if (afresh) results.set(count, [await solve(system.A, bs[0], system.options)]);
      else results.set(count, count === 1 ? [await prepared.solve(bs[0])] : await prepared.solveMany(bs));
    }
  },

  answer({ count }: Task): { x: Values; facts: SolveFacts } {
    const all = results.get(count) as SolveResult[];
    const unsolved = all.find(({ solved }) => !solved);
    if (unsolved) throw new Error(`not solved: ${unsolved.method} ended as ${unsolved.status}`);
    const x = new Float64Array(count * system.b.length);
    for (const [k, result] of all.entries()) x.set(result.x, k * system.b.length);
    const [{ attempts, iterations }] = all;
    const method = attempts.map((a) => (a.preconditioner === 'none' ? a.method : `${a.method}+${a.preconditioner}`));
    const { nnz: factorEntries, ordering } = solver?.factors ?? {};
    return { x, facts: { method: method.join(', '), iterations, factorEntries, ordering } };
  },

  /** Factors and solves once. The peak counts from this process as it is, with A and b in it. */
  async solveOnce(): Promise<{ x: Values; peakBytes: number; factorBytes: number }> {
    globalThis.gc?.();
    const before = resetPeak();
    using once = await createSolver(system.A, system.options);
    const { x, solved, status } = await once.solve(system.b);
    if (!solved) throw new Error(`not solved: it ended as ${status}`);
    return { x, peakBytes: peakBytes() - before, factorBytes: once.factors?.bytes ?? Number.NaN };
  },

  /** The ms of the longest wait for an abort of a whole solve. */
  longestAbort(): Promise<number> {
    return longestAbort((signal) => solve(system.A, system.b, { ...system.options, signal }));
  },
};

export type Calls = typeof CALLS;

export type Reply = { readonly value: unknown } | { readonly error: string };

process.on('message', async ([name, parameters]: [keyof Calls, unknown[]]) => {
  try {
    process.send?.({ value: await Reflect.apply(CALLS[name], undefined, parameters) } satisfies Reply);
  } catch (error) {
    process.send?.({ error: messageOf(error) } satisfies Reply);
  }
});
