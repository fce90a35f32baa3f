/**
 * One run of the block Lanczos method on (A − σM)⁻¹M, in the inner product of M (Grimes, Lewis and Simon, 1994), with
 * partial reorthogonalization and thick restarts (Wu and Simon, 2000). Its eigenvalues are θ = 1 / (λ − σ).
 */
import type { Span } from '../device/storage.js';
import { epsilonOf } from '../matrix/dtype.js';
import type { Steps } from '../matrix/steps.js';
import type { Inverse } from './inverse.js';
import { LossOfOrthogonality } from './loss.js';
import { orthonormalize } from './orthonormalize.js';
import type { Pencil } from './pencil.js';
import { indicesByRank, type Monitor, type Pairs, rankOf } from './problem.js';
import { decompose } from './small/eigenpairs.js';
import { range, Small, stacked } from './small/matrix.js';
import type { Vectors } from './space.js';

export interface Run {
  readonly pencil: Pencil;
  readonly monitor: Monitor;
  readonly inverse: Inverse;
  /** The run keeps orthogonal to these, and seeks what is to join them among the best k. */
  readonly locked: Pairs;
  /** Any number of guesses. */
  readonly start: Vectors;
  readonly width: number;
  /** The most vectors for which there is room. */
  readonly room: number;
  /** The residual that a pair may keep, relative to its θ. */
  goalOf(value: number): number;
  /** Whether it may end in order that the shift be moved. */
  readonly mayMove: boolean;
}

export interface RunOutcome {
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

/** The Ritz pairs, the most wanted first. */
interface Ritz {
  readonly thetas: number[];
  readonly values: number[];
  /** Relative to θ. */
  readonly residuals: number[];
  /** Of some of them, in the basis. */
  coordinates(listed: readonly number[]): Steps<Small>;
  /** Their residuals are Q times this. */
  readonly couplings: Small;
}

/** The relation (A − σM)⁻¹M·V = V·H + Q·[0 B], where V and Q are orthonormal. H has only its lower triangle. */
class Relation {
  V: Span[] = [];
  Q: Span[] = [];
  H: Small;
  B: Small;
  readonly #run: Run;
  readonly #sweep: (...kept: Vectors[]) => void;
  readonly #loss: LossOfOrthogonality;
  #isExhausted = false;

  constructor(run: Run) {
    this.#run = run;
    this.#loss = new LossOfOrthogonality(epsilonOf(run.pencil.space.dtype), run.goalOf(Infinity));
    this.#sweep = run.pencil.space.sweeper();
    this.H = this.B = new Small(run.pencil.space.parts, 0, 0);
  }

  /**
   * Widens Q with the images of the guesses, and then of random vectors. An image has no part in the null space of M, and
   * is as small as it should be in the rows of a penalty.
   */
  async fill(guesses: Vectors = []): Promise<void> {
    const { pencil, inverse, locked, width } = this.#run;
    const { space, timesM } = pencil;
    for (let given = guesses; this.Q.length < width && !this.#isExhausted; given = []) {
      const basis = [...locked.vectors, ...this.V, ...this.Q];
      let X = [...given, ...(await space.random(width - this.Q.length - given.length))];
      if (basis.length > 0) X = (await orthonormalize(space, timesM, basis, X)).Q;
      const { Q } = await orthonormalize(space, timesM, basis, await inverse.solve(await timesM(X)));
      this.#isExhausted = Q.length === 0 && given.length === 0;
      this.Q.push(...Q);
      this.#sweep(this.V, this.Q);
    }
    this.B = this.B.enlarged(this.Q.length);
  }

  async extend(): Promise<void> {
    const { pencil, inverse } = this.#run;
    const [{ space, timesM }, { V, Q, B }] = [pencil, this];
    const images = await timesM(Q);
    const W = await inverse.solve(images);
    const diagonal = await space.innerProducts(images, W);
    // The recurrence takes out all but rounding, so that one pass over the whole basis is enough.
    const known = stacked(B.adjoint(), diagonal);
    const coefficients = stacked(
      known.scaled(() => -1),
      Small.identity(space.parts, W.length),
    );
    const rest = await space.combine([...V.slice(V.length - B.cols), ...Q, ...W], coefficients);
    this.#sweep(V, Q, rest);
    const size = V.length + Q.length;
    this.H = this.H.enlarged(size, size).add(B, 1, V.length, V.length - B.cols);
    this.H.add(diagonal, 0.5, V.length, V.length).add(diagonal.adjoint(), 0.5, V.length, V.length);
    this.V = [...V, ...Q];
    await this.#normalize(
      rest,
      W.map((_, j) => known.columnNorm(j)),
    );
    this.#sweep(this.V, this.Q);
    await this.fill();
  }

  /** Makes Q and B of what the recurrence has left. `removed` are the norms of what it has taken out. */
  async #normalize(W: Span[], removed: number[]): Promise<void> {
    const [{ pencil, locked }, loss] = [this.#run, this.#loss];
    const { space, timesM } = pencil;
    const basis = [...locked.vectors, ...this.V];
    let isWhole = loss.mayGrowTooLarge(removed);
    let { Q, R, overlap } = await orthonormalize(space, timesM, isWhole ? basis : locked.vectors, W, removed);
    if (!isWhole && (await space.inTurns(loss.hasGrownTooLarge(R)))) {
      isWhole = true;
      ({ Q, R, overlap } = await orthonormalize(space, timesM, basis, W, removed));
    }

    await space.inTurns(loss.advance(R, isWhole ? overlap : undefined));
    [this.Q, this.B] = [Q, R];
  }

  *ritz(): Steps<Ritz> {
    const [{ pencil, inverse }, { H, B }] = [this.#run, this];
    const { shift, unit, side } = inverse;
    const found = yield* decompose(H);
    // A θ on the wrong side of the shift is rounding, or belongs to an infinite eigenvalue.
    const values = found.values.map((theta) => (side * theta < 0 ? side * Infinity : shift + 1 / theta / unit));
    const order = indicesByRank({ side, near: pencil.problem.near }, values);
    const thetas = order.map((i) => found.values[i]);
    const coordinates: Ritz['coordinates'] = (listed) => found.vectors(listed.map((i) => order[i]));
    const couplings = yield* B.times((yield* found.lastRows(H.rows - B.cols)).columns(order));
    const residuals = thetas.map((theta, i) => couplings.columnNorm(i) / Math.abs(theta));
    return { thetas, values: order.map((i) => values[i]), residuals, coordinates, couplings };
  }

  async restart({ thetas, coordinates, couplings }: Ritz, count: number): Promise<void> {
    const { space } = this.#run.pencil;
    this.V = await space.combine(this.V, await space.inTurns(coordinates(range(0, count))));
    this.H = Small.diagonal(space.parts, thetas.slice(0, count));
    this.B = couplings.columns(range(0, count));
    this.#loss.forget();
    this.#sweep(this.V, this.Q);
  }

  /** The relation gives a step of inverse iteration for nothing, after which a residual in A is as small as that in θ. */
  async pairs({ thetas, values, coordinates, couplings }: Ritz, listed: number[]): Promise<Pairs> {
    const purifying = couplings.columns(listed).scaled((_, j) => 1 / thetas[listed[j]]);
    const { space } = this.#run.pencil;
    const C = stacked(await space.inTurns(coordinates(listed)), purifying);
    const vectors = await space.combine([...this.V, ...this.Q], C);
    return { values: listed.map((i) => values[i]), vectors };
  }
}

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
  const [{ k, near }, { side, shift }] = [pencil.problem, inverse];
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
    side !== 0 && run.mayMove && steps >= STEPS_BEFORE_MOVE && Math.abs(values[first] - shift) > FAR * spread;
  if (isFar && excess > goalOf(Infinity) ** -0.5) return { ...found, converged: range(0, first), spread };
  return { ...found, isOver: false };
}

/** Sums the guesses into no more than `width`, with signs and sizes that no symmetry shares. */
function folded({ pencil: { space }, start, width }: Run): Promise<Span[]> | Vectors {
  if (start.length <= width) return start;
  const C = new Small(space.parts, start.length, width);
  for (let k = 0; k < start.length * width; k++) C.values[space.parts * k] = Math.sin((k + 1) ** 2);
  return space.combine(start, C);
}

export async function lanczos(run: Run): Promise<RunOutcome> {
  const { pencil, monitor, width, room } = run;
  const { space, problem } = pencil;
  const sweep = space.sweeper();
  const guesses = await folded(run);
  const relation = new Relation(run);
  await relation.fill(guesses);
  let found: Assessment = {
    wanted: Math.max(1, problem.k - run.locked.values.length),
    converged: [],
    excess: Infinity,
    isOver: false,
  };
  let ritz: Ritz | undefined;
  // The Ritz pairs are found only as often as the work on the vectors pays for them.
  for (
    let steps = 1, credit = 0;
    relation.Q.length > 0 && !found.isOver && monitor.iterations < problem.maxIterations;
    steps++
  ) {
    await relation.extend();
    const size = relation.V.length;
    const capacity = Math.max(found.wanted + 3 * width, Math.min(3 * found.wanted + 8 * width, room));
    const isFull = size + width > capacity && size + run.locked.values.length + 2 * width < problem.free;
    credit += problem.rows * width * (size + 100);

    if (isFull || credit > 2 * size ** 3) {
      ritz = await space.inTurns(relation.ritz());
      [found, credit] = [assess(run, ritz, steps), 0];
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
  sweep(converged.vectors, rest.vectors);

  return { converged, rest, spread: found.spread };
}
