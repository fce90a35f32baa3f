/**
 * Runs the Lanczos method until k pairs pass their test, and the inertia shows that none is missing. One run is usual.
 * Another keeps orthogonal to the pairs that have passed, and follows if a few eigenvalues swamp the rest, if the shift
 * has been moved, if the solves were not accurate enough, or if an eigenvalue has more copies than a block has vectors.
 */
import { ROUNDINGS } from '../device/survey.js';
import { bytesOf, epsilonOf } from '../matrix/dtype.js';
import { type Found, passes, smallestRowOf } from './convergence.js';
import { type Inverse, soughtWith } from './inverse.js';
import { lanczos } from './lanczos.js';
import { merged, type Verified, verified } from './merge.js';
import { rayleighRitz } from './orthonormalize.js';
import type { Pencil } from './pencil.js';
import { type Monitor, type Pairs, somePairs, tooFewEigenvalues } from './problem.js';
import type { BlockMap, Vectors } from './space.js';

/** A run aims this far below the tolerance, since it measures residuals in the norm of M. */
const GOAL_SHARE = 0.45;
/** After pairs have failed their test, the next run aims lower by this factor. */
const TIGHTENING = 0.01;
/** How often pairs may fail their test, or a count fail to be met, and how often the shift may move. */
const MOST_SETBACKS = 3;
const MOST_MOVES = 12;
/** Copies of a worse value can converge at once, so a run for eigenvalues that are known to be missing takes at least so many. */
const STEPS_FOR_MISSING = 4;
const WIDEST = 32;
/** Values that differ by this share of the largest count as copies of one. */
const TIED = 1e-11;
/** A longer basis needs fewer restarts, up to this much memory. */
const BASIS_BYTES = { host: 2 ** 30, gpu: 2 ** 32 };

/** With a step of iterative refinement. */
function refined({ space, timesA, timesM }: Pencil, { solve, shift, unit }: Inverse): BlockMap {
  return async (B) => {
    const keepOnly = space.vectorScope();
    const X = await solve(B);
    const [R, images] = [await timesA(X), await timesM(X)];
    space.submit(
      R.map((out, j) => ({
        kind: 'combine',
        out,
        alpha: -unit,
        x: out,
        beta: unit * shift,
        y: images[j],
        third: { gamma: 1, z: B[j] },
      })),
    );
    const corrections = await solve(R);
    space.submit(X.map((out, j) => ({ kind: 'combine', out, alpha: 1, x: out, beta: 1, y: corrections[j] })));
    keepOnly(X);
    return X;
  };
}

/**
 * The test of convergence, as a residual relative to θ = 1 / (λ − σ). That is also held to `rtol`, for the sake of the vectors.
 * With mixed units, the allowance for rounding that is sure is far less than the usual one, which `usualSize` gives.
 */
function goalsFor(
  { problem, space }: Pencil,
  inverse: Inverse,
  share: number,
  usualSize = 0,
): (value: number) => number {
  const epsilon = epsilonOf(space.dtype);
  const rtol = Math.max(problem.rtol, ROUNDINGS * epsilon);
  const sureSize = smallestRowOf(problem) / (problem.M?.survey?.largest ?? 1);
  const rounding = ROUNDINGS * epsilon * Math.max(sureSize, usualSize);
  return (value) =>
    share *
    (Number.isFinite(value)
      ? Math.min(rtol, (rtol * Math.abs(value) + rounding) / Math.abs(value - inverse.shift))
      : rtol);
}

/** The rounding of a distant shift can exceed the tolerance of a value near 0. Only a nearer one then lets it pass. */
async function hasApproached(pencil: Pencil, inverse: Inverse, failing: number[], locked: Pairs): Promise<boolean> {
  const { counter, side, enclosure } = inverse;
  const goalOf = goalsFor(pencil, inverse, 1);
  const isTooFar = failing.some((value) => goalOf(value) < ROUNDINGS * epsilonOf(pencil.space.dtype));
  if (!counter || side === 0 || enclosure || !isTooFar) return false;
  return counter.approach(failing[0], Math.abs(failing[failing.length - 1] - failing[0]) / 2, locked.values);
}

function bestOf({ values, vectors, measures }: Verified, k: number): Omit<Found, 'ending'> {
  return { values: values.slice(0, k), vectors: vectors.slice(0, k), measures: measures.slice(0, k) };
}

/** Whether a run has found as many copies of a value as it could. Looking for more costs less than a count that fails. */
function mayHaveMoreCopies({ values }: Pairs, found: Pairs, width: number): boolean {
  const tie = TIED * Math.max(...found.values.map(Math.abs));
  const isSettled = (value: number): boolean => Math.abs(value - found.values[found.values.length - 1]) <= tie;
  return values.some(
    (value) => !isSettled(value) && values.filter((other) => Math.abs(other - value) <= tie).length === width,
  );
}

/** The best that can be had from some vectors, with random ones for any that are lacking. */
async function unfinished(pencil: Pencil, X: Vectors, ending: Found['ending']): Promise<Found> {
  const { problem, space } = pencil;
  const pairs = await rayleighRitz(pencil, [...X, ...(await space.random(Math.max(0, problem.k - X.length)))]);
  if (pairs.values.length < problem.k) throw tooFewEigenvalues(problem.k, `only ${pairs.values.length}`);
  return { ...(await verified(pencil, somePairs(pairs, [...pairs.values.keys()].slice(0, problem.k)))), ending };
}

export async function shiftInvert(
  pencil: Pencil,
  inverse: Inverse,
  monitor: Monitor,
  guesses: Vectors,
): Promise<Found> {
  const { problem, space, device } = pencil;
  const [{ k, free, maxIterations }, { counter }, keepOnly] = [problem, inverse, space.vectorScope()];
  const room = Math.floor(BASIS_BYTES[device.traits.isHost ? 'host' : 'gpu'] / (problem.rows * bytesOf(space.dtype)));
  let [locked, start]: [Pairs, Vectors] = [{ values: [], vectors: [] }, guesses];
  let [failures, doubts, moves, missing, widest] = [0, 0, 0, 0, 0];
  // A GPU's factors do not pivot, so those inside the spectrum may count well and solve badly.
  let mayEnclose = counter !== undefined && inverse.side !== 0 && device.traits.isHost;
  while (monitor.iterations < maxIterations) {
    const width = Math.min(Math.max(inverse.width, Math.min(widest, WIDEST, k)), free - locked.values.length);
    const run = await lanczos({
      pencil,
      monitor,
      inverse: failures > 0 ? { ...inverse, solve: refined(pencil, inverse) } : inverse,
      locked,
      start,
      width,
      room,
      leastSteps: missing > 0 ? STEPS_FOR_MISSING * 4 ** doubts : 1,
      goalOf: goalsFor(pencil, inverse, GOAL_SHARE * TIGHTENING ** failures, failures === 0 ? counter?.leastRow : 0),
      mayMove: counter !== undefined && moves < MOST_MOVES,
      mayEnclose: mayEnclose && failures === 0 && locked.values.length < k,
    });
    mayEnclose &&= !inverse.enclosure;
    const sought = soughtWith(inverse, problem);
    const found = await merged(pencil, inverse, locked, run.converged);
    const gained = found.vectors.filter((vector) => run.converged.vectors.includes(vector)).length;
    const passing = [...found.measures.keys()].filter((j) => passes(problem, found.measures[j]));
    locked = somePairs(found, passing);
    start = [...found.vectors.filter((_, j) => !passing.includes(j)), ...run.rest.vectors];
    keepOnly(locked.vectors, start);
    const failing = found.values.filter((_, j) => !passing.includes(j));
    widest = failing.length;
    if (moves < MOST_MOVES && (await hasApproached(pencil, inverse, failing, locked))) {
      moves++;
      continue;
    }
    if (widest > 0 && ++failures > MOST_SETBACKS) break;
    if (widest > 0 && failures > 1) {
      await counter?.retreat();
    } else if (widest > 0 && inverse.enclosure) {
      await counter?.restore(locked.values);
    } else if (run.spread !== undefined) {
      moves = (await counter?.approach(run.rest.values[0], run.spread / 2, locked.values)) ? moves + 1 : MOST_MOVES;
    } else if (passing.length < sought) {
      if (run.converged.values.length === 0) break;
    } else if (gained > 0 && gained < missing) {
      widest = missing -= gained;
    } else if (gained > 0 && k < free && !inverse.enclosure && mayHaveMoreCopies(run.converged, found, width)) {
      widest = 2 * width;
    } else {
      if (missing !== 0 && gained === 0) doubts++;
      missing = counter && k < free ? await counter.countMissing(found.onDevice, 100 ** doubts) : 0;
      while (counter && missing < 0 && ++doubts < MOST_SETBACKS)
        missing = await counter.countMissing(found.onDevice, 100 ** doubts);
      if (missing === 0) return { ...bestOf(found, k), ending: 'stagnated' };
      if (doubts >= MOST_SETBACKS) return { ...bestOf(found, k), ending: 'stagnated', isIncomplete: true };
      if (!inverse.enclosure) await counter?.restore(locked.values);
      widest = missing;
    }
  }
  const ending = monitor.iterations < maxIterations ? 'stagnated' : 'max-iterations';
  const last = await unfinished(pencil, [...locked.vectors, ...start], ending);
  const isPassing = last.measures.every((measure) => passes(problem, measure));
  return { ...last, isIncomplete: isPassing && k < free && (await counter?.countMissing(last.measures, 1)) !== 0 };
}
