/** `auto` beside the best choice that can be named, on each family of the gallery at three sizes. */
import { isDeepStrictEqual } from 'node:util';
import { compare, type Entry, type Outcome, type Timing } from '#built/cli/bench/compare.js';
import {
  type CsrMatrix,
  type Device,
  gallery,
  type SolveResult,
  type SolverOptions,
  SparsolveError,
  transpose,
} from '#built/index.js';
import { timed } from '../report/results.js';
import type { Comparison } from '../suite.js';
import { checkResult, type OneCallFacts, oneCall, solveWithin } from '../systems/one-call.js';
import { errorOf, type KnownSystem, sizeOf, withKnownSolution, wrongResult } from '../systems/system.js';

type Sizes = Record<'cpu' | 'cuda', readonly (number | string)[]>;

const SQUARES: Sizes = { cpu: [32, 128, 400], cuda: [64, 400, 1500] };
const CUBES: Sizes = { cpu: [10, 24, 50], cuda: [16, 48, 110] };

/** These have one solution, so the error in x is checked. */
export const REGULAR_FAMILIES: Record<string, Sizes> = {
  laplacian2d: SQUARES,
  diffusion2d: SQUARES,
  convection2d: SQUARES,
  mesh2d: { cpu: SQUARES.cpu, cuda: [64, 300, 1000] },
  laplacian3d: CUBES,
  diffusion3d: CUBES,
  elasticity3d: { cpu: [5, 10, 20], cuda: [6, 16, 32] },
};

const onBoth = (...sizes: Sizes['cpu']): Sizes => ({ cpu: sizes, cuda: sizes });

/** These are singular or rectangular. b lies in their range, and only the residual is checked. */
export const OTHER_FAMILIES: Record<string, Sizes> = {
  grid2d: onBoth(16, 48, 128),
  grid3d: onBoth(7, 13, 23),
  wheel: onBoth(100, 3000, 100_000),
  dense: onBoth('30x20', '200x200', '400x1000'),
  powerlaw: onBoth(100, 400, 1500),
};

/** The bound on the error in x with no options. */
const MOST_ERROR = 1e-4;

/** A choice is aborted once it has taken this many times the best time so far, and a timer's granularity more. */
const CUT_OFF = { factor: 1.15, ms: 2 };

/** One run cannot tell close choices apart, so this many of the quickest are timed in turns with `auto`. */
const FINALISTS = 2;

/** Each choice runs this many iterations on a family's smallest matrix first, which loads and optimises its code. */
const WARM_ITERATIONS = 20;

/** The finalists take no further round of samples after this long. */
const BUDGET_MS = 800;

const LIMIT_MS = 10_000;

const named = (
  method: SolverOptions['method'],
  ...preconditioners: SolverOptions['preconditioner'][]
): SolverOptions[] => preconditioners.map((preconditioner) => ({ method, preconditioner }));

/** What an expert might name, from the arrays alone. The likely winners come first, so that the rest are cut off early. */
function choicesFor(A: CsrMatrix): SolverOptions[] {
  const last: SolverOptions[] = [{ method: 'direct' }, { method: 'lsqr' }];
  if (A.rows !== A.cols) return last;
  if (!isDeepStrictEqual(transpose(A), A)) {
    const all = ['amg', 'jacobi', 'none', 'ilu0'] as const;
    return [...named('bicgstab', ...all), ...named('gmres', ...all), ...last];
  }
  const inNodes = A.rows % 3 === 0 ? named('cg', { type: 'amg', blockSize: 3 }) : [];
  return [...named('cg', 'amg', 'jacobi', 'none', 'chebyshev', 'ic0'), ...inNodes, ...named('minres', 'none'), ...last];
}

function labelOf({ method, preconditioner }: SolverOptions): string {
  const kind = typeof preconditioner === 'object' ? 'amg in blocks' : preconditioner;
  return kind ? `${method}+${kind}` : `${method}`;
}

/** The same as `solveWithin`, but a choice that the library refuses for this matrix or back end gives nothing too. */
function attempt(...parameters: Parameters<typeof solveWithin>): ReturnType<typeof solveWithin> {
  return solveWithin(...parameters).catch((error: unknown) => {
    if (!(error instanceof SparsolveError)) throw error;
    return undefined;
  });
}

/** The quickest choices that give the right x. One that takes twice as long as `auto` cannot matter. */
async function finalistsFor(
  system: KnownSystem,
  place: SolverOptions,
  isRight: (result: SolveResult) => boolean,
): Promise<SolverOptions[]> {
  const auto = await solveWithin(system, place, LIMIT_MS);
  // `auto`'s last attempt by name is the first to beat.
  const { method, preconditioner } = auto?.result ?? {};
  const isLikeAuto = (choice: SolverOptions): boolean =>
    [`${method}+${preconditioner}`, method].includes(labelOf(choice));
  const choices = choicesFor(system.A).sort((a, b) => Number(isLikeAuto(b)) - Number(isLikeAuto(a)));
  const finished: { choice: SolverOptions; ms: number }[] = [];
  for (const choice of choices) {
    const best = Math.min(2 * (auto?.ms ?? LIMIT_MS), ...finished.map(({ ms }) => ms));
    const run = await attempt(system, { ...place, ...choice }, CUT_OFF.factor * best + CUT_OFF.ms);
    if (run && isRight(run.result)) finished.push({ choice, ms: run.ms });
  }
  return finished
    .sort((a, b) => a.ms - b.ms)
    .slice(0, FINALISTS)
    .map(({ choice }) => choice);
}

async function measure(name: string, isRegular: boolean, place: SolverOptions, { repeat }: Timing): Promise<Outcome> {
  const problem = withKnownSolution(gallery(name));
  const errorIn = ({ x }: SolveResult): number | undefined => (isRegular ? errorOf(x, problem.x) : undefined);
  const finalists = await finalistsFor(
    problem,
    place,
    (result) => result.solved && (errorIn(result) ?? 0) <= MOST_ERROR,
  );
  function check(result: SolveResult): OneCallFacts {
    const error = errorIn(result);
    if (!result.solved) throw new Error(`not solved: it ended as ${result.status}`);
    if (!((error ?? 0) <= MOST_ERROR)) throw new Error(wrongResult(error ?? 0, MOST_ERROR));
    return { ...checkResult(problem, result), error };
  }
  const {
    entries: [ours, ...others],
    ...about
  } = await compare(
    { name, dtype: 'f64', build: async () => ({ problem, size: sizeOf(problem.A), check }) },
    [oneCall('sparsolve', place), ...finalists.map((choice) => oneCall(labelOf(choice), { ...place, ...choice }))],
    { repeat, budgetMs: BUDGET_MS },
  );
  const [best] = others.filter((other) => other.status === 'timed').sort((a, b) => a.ms - b.ms);
  const entry: Entry & OneCallFacts = best
    ? { ...best, contender: 'named', method: best.contender }
    : { contender: 'named', status: 'skipped', reason: 'no choice gave the right x in twice the time of auto' };
  return { ...about, entries: [ours, entry] };
}

function placeOf({ backend }: Device): SolverOptions {
  return backend === 'cpu' ? { backend, threads: 1 } : { backend };
}

export const autoGallery: Comparison = {
  title: 'No options beside the best named choice, from host arrays to x',
  libraries: { cuda: [], cpu: [] },
  benchmarks: ({ device }) =>
    Object.entries({ ...REGULAR_FAMILIES, ...OTHER_FAMILIES }).flatMap(([family, sizes]) => {
      const names = sizes[device.backend === 'cpu' ? 'cpu' : 'cuda'].map((size) => `${family}:${size}`);
      const place = placeOf(device);
      async function warmUp(): Promise<void> {
        const system = withKnownSolution(gallery(names[0]));
        for (const choice of [{}, ...choicesFor(system.A)]) {
          await attempt(system, { ...place, ...choice, maxIterations: WARM_ITERATIONS }, LIMIT_MS);
        }
      }
      let warming: Promise<void> | undefined;
      return names.map((name) => ({
        name,
        dtype: 'f64',
        async run(timing) {
          warming ??= warmUp();
          await warming;
          return measure(name, family in REGULAR_FAMILIES, place, timing);
        },
      }));
    }),
  cells(measurement) {
    const [ours, best] = ['sparsolve', 'named'].map((name) => timed<OneCallFacts>(measurement, name));
    return { Attempts: ours?.attempts?.join(', '), Error: ours?.error?.toExponential(0), 'Best named': best?.method };
  },
};
