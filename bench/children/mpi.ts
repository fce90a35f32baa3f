/**
 * One side of the MPI benchmarks, in processes of its own so that the peak of memory is its alone: CG with Jacobi on a
 * gallery matrix, as a rank or with threads. It takes its `Request` as JSON, and prints a `Sample`.
 */
import { openWorld } from '#built/distributed/index.js';
import type { Team } from '#built/distributed/team.js';
import { doubles, type Wire } from '#built/distributed/wire.js';
import { randomValues } from '#built/gallery/random.js';
import { createSolver, gallery, type SolveResult, type Values } from '#built/index.js';
import type { Request, Sample } from '../mpi/runs.js';
import { peakBytes } from './peak.js';

const WARM_ITERATIONS = 30;
const TIMED_SUMS = 2000;

const { name, threads, rtol, budgetMs, solution }: Request = JSON.parse(process.argv[2]);
const options = { method: 'cg', preconditioner: 'jacobi', backend: 'cpu', threads: threads ?? 1, rtol } as const;

type Solve = (settings: { maxIterations?: number; out: Values }) => Promise<SolveResult>;

/** `largest` is over the ranks. */
async function measure(solve: Solve, out: Values, largest: (own: number) => Promise<number>): Promise<Sample> {
  const { setupMs } = await solve({ maxIterations: WARM_ITERATIONS, out });
  const solveMs: number[] = [];
  for (let spent = 0; ; ) {
    const result = await solve({ out });
    spent += solveMs[solveMs.push(await largest(result.solveMs)) - 1];
    if (spent < budgetMs) continue;
    const peak = await largest(peakBytes());
    return { solveMs, iterations: result.iterations, setupMs: await largest(setupMs), peakBytes: peak };
  }
}

async function microsecondsPerSum(wire: Wire): Promise<number> {
  const [from, to] = [doubles(6), doubles(6)];
  const began = performance.now();
  for (let k = 0; k < TIMED_SUMS; k++) {
    wire.reduce('SUM', from, to);
    await wire.finish();
  }
  return (1000 * (performance.now() - began)) / TIMED_SUMS;
}

if (threads === undefined) {
  const world = await openWorld();
  const A = await world.gallery(name);
  const b = randomValues('f64', A.end - A.start, 1, A.start);
  const x = new Float64Array(b.length);
  using solver = await world.createSolver(A, options);
  const largest = async (own: number): Promise<number> => Math.max(...(await world.gather(own)));
  const sample = await measure((settings) => solver.solve(b, settings), x, largest);
  // The package's types leave out the world's internals.
  const sumMicroseconds = await microsecondsPerSum((world as unknown as { team: Team }).team.wire);
  await world.writeVector(solution, x);
  if (world.rank === 0) console.log(JSON.stringify({ ...sample, sumMicroseconds }));
} else {
  const A = gallery(name);
  const b = randomValues('f64', A.rows, 1);
  const x = new Float64Array(b.length);
  using solver = await createSolver(A, options);
  const sample = await measure(
    (settings) => solver.solve(b, settings),
    x,
    async (own) => own,
  );
  await (await import('#built/io/index.js')).writeVector(solution, x);
  console.log(JSON.stringify(sample));
}
