/**
 * One run of the block Lanczos method on (A − σM)⁻¹M, in the inner product of M (Grimes, Lewis and Simon, 1994), with
 * partial reorthogonalization and thick restarts (Wu and Simon, 2000). Its eigenvalues are θ = 1 / (λ − σ).
 */
import type { Span } from '../device/storage.js';
import { epsilonOf } from '../matrix/dtype.js';
import { enclose, enclosingShift } from './enclosure.js';
import { soughtWith } from './inverse.js';
import { type Monitor, type Pairs, rankOf } from './problem.js';
import { Relation, type RelationSettings, type Ritz } from './relation.js';
import { range, SmallMatrix } from './small/matrix.js';
import type { Vectors } from './space.js';

/** It seeks what is to join the locked pairs among the best. */
export interface Run extends RelationSettings {
  readonly monitor: Monitor;
  /** Any number of guesses. */
  readonly start: Vectors;
  /** The most vectors for which there is room. */
  readonly room: number;
  /** It goes on for so many steps even if its pairs have converged. */
  readonly leastSteps: number;
  /** Whether it may end in order that the shift be moved. */
  readonly mayMove: boolean;
  /** Whether it may take the shift beyond the wanted values, as `enclosure.ts` does. */
  readonly mayEnclose: boolean;
}

interface RunOutcome {
  readonly converged: Pairs;
  /** The wanted pairs that have not converged. */
  readonly rest: Pairs;
  /** The rest lie this far apart, and much further from the shift. */
  readonly spread?: number;
}

/** Rounding beside the largest θ spoils those that are smaller by this factor, so the larger are locked first. */
const SWAMPING = 1e4;
/** A shift is moved if the unconverged values are this many times further from it than from each other. */
const FAR = 4;
const STEPS_BEFORE_MOVE = 6;

interface Assessment {
  /** How many Ritz pairs are among the best k, or will be once there are so many. */
  readonly wanted: number;
  readonly converged: number[];
  /** Of the worst, over its goal. */
  readonly excess: number;
  readonly isOver: boolean;
  readonly spread?: number;
}

function presentOf({ values }: Pick<Ritz, 'values'>, wanted: number): number[] {
  return range(0, Math.min(wanted, values.length)).filter((i) => Number.isFinite(values[i]));
}

function assess(run: Run, { thetas, values, residuals }: Ritz, steps: number): Assessment {
  const { pencil, inverse, locked, width, goalOf } = run;
  const [k, { near }, { side, shift }] = [soughtWith(inverse, pencil.problem), pencil.problem, inverse];
  const rank = (value: number): number => rankOf({ side, near }, value);
  const isAhead = (value: number, i: number): boolean =>
    i + locked.values.filter((old) => rank(old) <= rank(value)).length < k;
  const wanted = Math.max(1, k - locked.values.length, values.filter(isAhead).length);
  const sizes = thetas.map(Math.abs);
  const largest = sizes.reduce((most, size) => Math.max(most, size), 0);
  const floors = sizes.map((size) => (epsilonOf(pencil.space.dtype) * largest) / size);
  const present = presentOf({ values }, wanted);
  const excesses = present.map((i) => residuals[i] / Math.max(floors[i], goalOf(values[i])));
  const excess = Math.max(...excesses, present.length < wanted ? 1 / goalOf(Infinity) : 0);
  const converged = present.filter((i) => excesses[i] <= 1);
  const found = { wanted, converged, excess, isOver: true };

  const dominant = present.filter((i) => sizes[i] * Math.sqrt(SWAMPING) > largest);
  const isGap = sizes.every((size, i) => dominant.includes(i) || size * SWAMPING < largest);
  if (isGap && dominant.length > 0 && dominant.every((i) => converged.includes(i)))
    return { ...found, converged: dominant };
  if (converged.length === wanted) {
    const unspoiled = converged.filter((i) => floors[i] <= goalOf(Infinity));
    return { ...found, converged: unspoiled.length > 0 ? unspoiled : converged };
  }
  const first = present.find((i) => !converged.includes(i)) ?? 0;
  const spread = Math.abs(values[wanted + width - 1] - values[first]);
  const isFar =
    side !== 0 &&
    run.mayMove &&
    !inverse.enclosure &&
    steps >= STEPS_BEFORE_MOVE &&
    Math.abs(values[first] - shift) > FAR * spread;
  if (isFar && excess > goalOf(Infinity) ** -0.5) return { ...found, converged: range(0, first), spread };
  return { ...found, isOver: false };
}

/** Sums the guesses into no more than `width`. */
function startingBlock({ pencil: { space }, start, width }: Run): Promise<Span[]> | Vectors {
  return start.length <= width ? start : space.combine(start, SmallMatrix.scrambled(space.parts, start.length, width));
}

export async function lanczos(run: Run): Promise<RunOutcome> {
  const { pencil, monitor, width, room } = run;
  const { space, problem } = pencil;
  const keepOnly = space.vectorScope();
  const guesses = await startingBlock(run);
  const relation = new Relation(run);
  await relation.fill(guesses);
  let found: Assessment = {
    wanted: Math.max(1, soughtWith(run.inverse, problem) - run.locked.values.length),
    converged: [],
    excess: Infinity,
    isOver: false,
  };
  let ritz: Ritz | undefined;
  let [mayEnclose, newShift] = [run.mayEnclose, undefined as number | undefined];
  // The Ritz pairs are found only as often as the work on the vectors pays for them.
  for (
    let steps = 1, credit = 0;
    relation.Q.length > 0 && !found.isOver && monitor.iterations < problem.maxIterations;
    steps++
  ) {
    if (newShift === undefined || !(await enclose(run, relation, newShift))) await relation.extend();
    newShift = undefined;
    const size = relation.V.length;
    const capacity = Math.max(found.wanted + 3 * width, Math.min(3 * found.wanted + 8 * width, room));
    const isFull = size + width > capacity && size + run.locked.values.length + 2 * width < problem.free;
    credit += problem.rows * width * (size + 100);

    if (isFull || credit > 2 * size ** 3) {
      ritz = await space.inTurns(relation.ritz());
      [found, credit] = [assess(run, ritz, steps), 0];
      if (steps < run.leastSteps) found = { ...found, isOver: false };
      if (mayEnclose && !found.isOver && relation.Q.length === width)
        newShift = enclosingShift(run, ritz, found.wanted);
      mayEnclose &&= newShift === undefined;
      if (isFull && !found.isOver)
        await relation.restart(ritz, Math.ceil(found.wanted + (capacity - found.wanted) / 4));
    }
    monitor.step(found.excess * run.goalOf(Infinity));
  }
  if (!ritz || !found.isOver) {
    ritz = await space.inTurns(relation.ritz());
    found = assess({ ...run, mayMove: false }, ritz, 0);
  }
  const present = presentOf(ritz, found.wanted);
  const converged = await relation.pairs(ritz, found.converged);
  const rest = await relation.pairs(
    ritz,
    present.filter((i) => !found.converged.includes(i)),
  );
  keepOnly(converged.vectors, rest.vectors);

  return { converged, rest, spread: found.spread };
}
