/**
 * The locally optimal block preconditioned conjugate gradient method (Knyazev, 2001), in the stable form of Duersch, Shao,
 * Yang and Gu (2018). Each step takes the best vectors X in the span of X, the last steps P and the preconditioned
 * residuals W. [X P] stays orthonormal, and its products with A are never stored: a sparse product is quicker than
 * updating them. A pair that has converged stays in X, and adds nothing to P and W.
 */
import type { Span } from '../device/storage.js';
import { epsilonOf, isSingle } from '../matrix/dtype.js';
import type { Steps } from '../matrix/steps.js';
import type { PreconditionerSpec } from '../preconditioners/table.js';
import {
  type Found,
  judge,
  type Measure,
  measureAll,
  measureOnDevice,
  passes,
  SURE_SHARE,
  toleranceOf,
} from './convergence.js';
import { orthonormalize, safeShare, type Whitening, whiten } from './orthonormalize.js';
import type { Pencil } from './pencil.js';
import { ShiftedPreconditioner } from './preconditioner.js';
import { type Monitor, type Pairs, somePairs, tooFewEigenvalues } from './problem.js';
import { type Eigenpairs, eigenpairs, refined } from './small/eigenpairs.js';
import { range, Small } from './small/matrix.js';
import type { BlockMap, Vectors } from './space.js';

/** After this many steps, the products among X and P are computed afresh, before rounding has added up in them. */
const REFRESH = { single: 4, double: 12 };
/** Single precision aims at this share of the allowance for rounding, which can exceed a small eigenvalue. */
const SINGLE_AIM = 0.05;
/** The iteration has stagnated after this many steps without a gain, and half as many as it has taken. */
const PATIENCE = { passing: 4, failing: 30 };
/** The first spare pair must be this accurate, as a share of the spread, before the others are believed to be the best. */
const SPARE_ACCURACY = 0.05;

/** Ritz values that differ by this many roundings of the largest count as equal. */
const TIED = 100;
/** An entry on the diagonal that is this many times the smallest may be a penalty. */
const PENALTY = 1e9;

/** The preconditioner is applied this often to random vectors. The second and the third time each saved a step. */
const START_ROUNDS = 3;
/** X keeps up to this many more Ritz vectors than are iterated. For ten pairs of a cube, 23 steps became 18. */
const MOST_KEPT = 8;
/** With entries between this and its reciprocal, no square overflows or underflows in double precision. */
const MODERATE = 2 ** 60;

/** The vectors beyond k. The last pairs converge with the gap to the first eigenvalue that is left out. */
export function blockSizeFor(k: number): number {
  return k + Math.max(2, Math.ceil(k / 6));
}

/** The coefficients of the next X and P, and the projection of side·A on them. */
interface Step {
  readonly coefficients: Small;
  readonly projection: Small;
}

/** That of the vectors' type, and that which is asked for. */
interface Accuracy {
  readonly epsilon: number;
  readonly rtol: number;
}

interface Sizes {
  /** The vectors of X that were iterated, and all that it has after the step. */
  readonly old: number;
  readonly size: number;
  /** Those that have not converged. */
  readonly active: number[];
}

/**
 * If an eigenvalue has more copies than X has vectors, rounding would decide which of them to keep, and would mix rough
 * ones into those that have converged. The old X is then favoured.
 */
function* ritzPairs(H: Small, X: Small, { epsilon, rtol }: Accuracy): Steps<Eigenpairs> {
  const plain = yield* eigenpairs(H);
  const [first, last] = [plain.values[0], plain.values[H.rows - 1]];
  const norm = Math.max(-first, last);
  if (!(X.cols > 0 && plain.values[X.cols - 1] - first < TIED * epsilon * norm)) {
    const areAccurate = plain.values.every((value) => TIED * Number.EPSILON * norm < rtol * Math.abs(value));
    return areAccurate ? plain : yield* refined(H, plain);
  }
  const favour = epsilon ** (1 / 3) * norm;
  const biased = (yield* X.times(X.adjoint())).scaled(() => -favour).add(H);
  const { values, vectors } = yield* refined(biased, yield* eigenpairs(biased));
  const inX = yield* X.adjoint().times(vectors);
  return { values: values.map((value, j) => value + favour * inX.columnNorm(j) ** 2), vectors };
}

/** `projection` is SᴴAS, where S = [V W] and V is orthonormal. */
function* stepFrom(
  projection: Small,
  { C, R, T }: Whitening,
  { old, size, active }: Sizes,
  accuracy: Accuracy,
): Steps<Step> {
  const { parts, rows: all } = projection;
  const [known, rank] = [C.rows, C.rows + R.rows];
  const toOrthonormal = Small.identity(parts, known).enlarged(all, rank).add(T, 1, 0, known);
  const fromOrthonormal = Small.identity(parts, known).enlarged(rank, all).add(C, 1, 0, known).add(R, 1, known, known);
  const H = yield* (yield* projection.times(toOrthonormal)).adjoint().times(toOrthonormal);
  const { values, vectors } = yield* ritzPairs(
    H.scaled(() => 0.5).add(H.adjoint(), 0.5),
    fromOrthonormal.columns(range(0, old)),
    accuracy,
  );
  const [best, others] = [vectors.columns(range(0, size)), vectors.columns(range(size, rank))];
  // P spans what the old X has outside the new one.
  const directions = yield* (yield* others.adjoint().times(fromOrthonormal.columns(active))).orthonormalColumns();
  const count = size + directions.cols;
  const kept = best.enlarged(rank, count).add(yield* others.times(directions), 1, 0, size);
  const ofP = yield* directions.adjoint().times(directions.scaled((i) => values[size + i]));
  return {
    coefficients: yield* toOrthonormal.times(kept),
    projection: Small.diagonal(parts, values.slice(0, size)).enlarged(count, count).add(ofP, 1, size, size),
  };
}

/**
 * A singular M gives no inner product, so M + A/c stands in for it. That leaves the vectors as they are, and turns each
 * eigenvalue λ into λ / (1 + λ/c).
 */
class Subspace {
  X: Span[] = [];
  P: Span[] = [];
  #projection: Small;
  readonly #pencil: Pencil;
  readonly #side: number;
  /** 1/c, or 0. */
  readonly #stiffening: number;

  constructor(pencil: Pencil, side: number, stiffening: number) {
    this.#pencil = pencil;
    this.#side = side;
    this.#stiffening = stiffening;
    this.#projection = new Small(pencil.space.parts, 0, 0);
  }

  /** xᴴMx of each vector of X. */
  get masses(): number[] {
    return this.X.map((_, j) => 1 - this.#stiffening * this.#projection.re(j, j));
  }

  get values(): number[] {
    return this.masses.map((mass, j) => (this.#side * this.#projection.re(j, j)) / Math.max(mass, Number.EPSILON));
  }

  async #images(X: Vectors, products: Vectors): Promise<Span[]> {
    const { space, timesM } = this.#pencil;
    const images = await timesM(X);
    if (this.#stiffening > 0)
      space.submit(
        images.map((out, j) => ({ kind: 'combine', out, alpha: 1, x: out, beta: this.#stiffening, y: products[j] })),
      );
    return images;
  }

  readonly metric: BlockMap = async (X) => this.#images(X, this.#stiffening > 0 ? await this.#pencil.timesA(X) : []);

  /** Keeps `iterated` vectors and `more`. `isAfresh` takes nothing about X and P on trust. */
  async improve(given: Vectors, iterated: number, active: number[], isAfresh: boolean, more = 0): Promise<void> {
    const { problem, space, timesA } = this.#pencil;
    const [V, epsilon, sweep] = [[...this.X, ...this.P], epsilonOf(space.dtype), space.sweeper()];
    for (let W = given; ; W = (await orthonormalize(space, this.metric, V, W)).Q) {
      const S = [...V, ...W];
      const fresh = isAfresh ? S : W;
      const products = await timesA(fresh);
      const sums = await space.innerProducts(S, [...products, ...(await this.#images(fresh, products))]);
      sweep(W);
      const whitening = await space.inTurns(whiten(sums.columns(range(fresh.length, 2 * fresh.length)), epsilon));
      if (W === given && whitening.shares[0] < safeShare(epsilon)) continue;

      const [known, ofA] = [S.length - fresh.length, sums.columns(range(0, fresh.length))];
      const projection = (isAfresh ? new Small(space.parts, 0, 0) : this.#projection).enlarged(S.length, S.length);
      projection.add(ofA, this.#side, 0, known).add(ofA.slice(0, known).adjoint(), this.#side, known, 0);
      const [old, size] = [Math.min(iterated, this.X.length), Math.min(iterated + more, S.length)];
      const step = await space.inTurns(
        stepFrom(projection, whitening, { old, size, active }, { epsilon, rtol: problem.rtol }),
      );
      const next = await space.combine(S, step.coefficients);
      [this.X, this.P, this.#projection] = [next.slice(0, size), next.slice(size), step.projection];
      return;
    }
  }
}

/** Tells when neither the residuals nor the values gain any more. */
class Stagnation {
  #excess = Infinity;
  #sum = Infinity;
  #gainedAt = 0;

  isReached(step: number, excess: number, sum: number, noise: number, isPassing: boolean): boolean {
    if (excess < 0.9 * this.#excess || (!isPassing && sum < this.#sum - noise)) {
      [this.#excess, this.#sum, this.#gainedAt] = [Math.min(excess, this.#excess), sum, step];
    }
    return step - this.#gainedAt > (isPassing ? PATIENCE.passing : PATIENCE.failing + step / 3);
  }
}

export interface LobpcgRequest {
  readonly pencil: Pencil;
  readonly monitor: Monitor;
  /** 1 for the smallest eigenvalues, and −1 for the largest. */
  readonly side: number;
  readonly spec: PreconditionerSpec;
  readonly guesses: Vectors;
  /** The count of the monitor at which it ends. */
  readonly limit: number;
}

function scale({ space }: Pencil, X: Span[], factors: number[]): Span[] {
  space.submit(X.map((x, j) => ({ kind: 'combine', out: x, alpha: factors[j], x, beta: 0, y: x })));
  return X;
}

/** Vectors of length 1, whose squares are in range whatever the units. */
async function normalized(pencil: Pencil, X: Span[]): Promise<Span[]> {
  return scale(
    pencil,
    X,
    (await pencil.space.norms(X)).map((norm) => norm && 1 / norm),
  );
}

/**
 * Makes guesses meet the equations of the penalty rows. Otherwise their Rayleigh quotients would swamp all others, and
 * once those are small, what remains to be mended is too little for a projection to see.
 */
async function meetPenalties({ problem: { A }, space, timesA }: Pencil, X: Vectors): Promise<void> {
  const { survey } = A;
  if (X.length === 0 || !survey?.loneDiagonals || !A.diagonal) return;
  const inverses = (await A.diagonal()).map((entry) => (entry > PENALTY * survey.smallestDiagonal ? 1 / entry : 0));
  const [mask, weights] = [inverses.map((inverse) => Number(inverse === 0)), inverses].map((one) =>
    space.workspace.diagonal(one),
  );
  space.submit(X.map((x) => ({ kind: 'multiply', out: x, x, y: mask })));
  for (const [j, product] of (await timesA(X)).entries()) {
    space.submit([
      { kind: 'multiply', out: product, x: product, y: weights },
      { kind: 'combine', out: X[j], alpha: 1, x: X[j], beta: -1, y: product },
    ]);
  }
}

/** Whether vectors may go unscaled, and norms be taken from plain sums of squares. */
function hasModerateUnits({ pencil: { problem, space }, spec }: LobpcgRequest): boolean {
  const surveys = [problem.A, ...(problem.M ? [problem.M] : [])].map(({ survey }) => survey);
  const areModerate = surveys.every((one) => one && one.largest < MODERATE && one.smallestRow > 1 / MODERATE);
  return areModerate && !isSingle(space.dtype) && spec.type !== 'operator';
}

/** Only the residuals are new. The other norms change slowly, and are those of `earlier`. */
async function measureResiduals(
  { space, timesA, timesM }: Pencil,
  { values, vectors }: Pairs,
  earlier: readonly Measure[],
): Promise<{ measures: Measure[]; R: Span[] }> {
  const [R, images] = [await timesA(vectors), await timesM(vectors)];
  const squares = await space.sums([...R.keys()], 1, (j, [plain]) => [
    { kind: 'combine', out: R[j], alpha: 1, x: R[j], beta: -values[j], y: images[j], squares: { plain } },
  ]);
  return { measures: earlier.map((one, j) => ({ ...one, value: values[j], residual: Math.sqrt(squares[j][0]) })), R };
}

async function start(
  { pencil, side, guesses }: LobpcgRequest,
  preconditioner: ShiftedPreconditioner,
  size: number,
): Promise<Subspace> {
  const { problem, space, timesA, timesM } = pencil;
  if (side > 0) await meetPenalties(pencil, guesses);
  const sweep = space.sweeper();
  const smoothed = async (X: Vectors): Promise<Span[]> =>
    preconditioner.apply(await normalized(pencil, await timesM(X)));
  const rough = await smoothed(await space.random(Math.max(size - problem.k, size - guesses.length)));
  let smooth = rough;
  for (let round = 1; round < START_ROUNDS; round++) {
    sweep(rough, smooth);
    smooth = await smoothed(smooth);
  }
  sweep(rough, smooth);
  const W = await normalized(pencil, [...guesses, ...smooth]);
  const traceWith = async (images: Vectors): Promise<number> =>
    (await space.sums([...W.keys()], 1, (j, [into]) => [{ kind: 'dot', x: W[j], y: images[j], into }]))
      .flat()
      .reduce((a, b) => a + b, 0);
  const stiffening =
    problem.mayLackMass && side > 0 ? (await traceWith(await timesM(W))) / (await traceWith(await timesA(W))) : 0;
  const subspace = new Subspace(pencil, side, stiffening > 0 && stiffening < Infinity ? stiffening : 0);
  await subspace.improve(W, size, [], true);
  // A few eigenvalues that lie far from the others may have swamped them.
  if (subspace.X.length < size) await subspace.improve(await normalized(pencil, rough), size, [], true);
  if (subspace.X.length < size) await subspace.improve(await space.random(size), size, [], true);
  return subspace;
}

export async function lobpcg(request: LobpcgRequest): Promise<Found> {
  const { pencil, monitor, side, spec, limit } = request;
  const { problem, space } = pencil;
  const [{ k }, precision, sweep] = [
    problem,
    isSingle(space.dtype) ? ('single' as const) : ('double' as const),
    space.sweeper(),
  ];
  const [size, isModerate] = [Math.min(blockSizeFor(k), problem.free), hasModerateUnits(request)];
  const preconditioner = await ShiftedPreconditioner.build(pencil, spec, side, size, monitor.context);
  const subspace = await start(request, preconditioner, size);
  const [all, stagnation, measures] = [range(0, subspace.X.length), new Stagnation(), [] as Measure[]];
  if (all.length < k) throw tooFewEigenvalues(k, `only ${all.length}`);
  const excessOf = (measure: Measure): number =>
    measure.residual &&
    measure.residual / (SURE_SHARE * toleranceOf(problem, measure, precision === 'single' ? SINGLE_AIM : 1));

  /** A pair counts as converged only once it has been measured in full. */
  async function measure(pairs: Pairs, earlier?: Measure[]): Promise<{ measures: Measure[]; R: Span[] }> {
    if (!earlier) return measureOnDevice(pencil, pairs);
    const quick = await measureResiduals(pencil, pairs, earlier);
    const passing = [...earlier.keys()].filter((at) => excessOf(quick.measures[at]) <= 1);
    const full = await measureAll(pencil, somePairs(pairs, passing));
    for (const [j, at] of passing.entries()) quick.measures[at] = full[j];
    return quick;
  }

  let isConverged = false;
  for (let step = 0, active = all, mayReuse = false; monitor.iterations < limit; ) {
    sweep(subspace.X, subspace.P);
    const { values, X } = subspace;
    const { measures: fresh, R } = await measure(
      somePairs({ values, vectors: X }, active),
      mayReuse ? active.map((j) => measures[j]) : undefined,
    );
    for (const [at, j] of active.entries()) measures[j] = fresh[at];
    const wanted = measures.slice(0, k);
    const spare = measures.at(k);
    const isSpareKnown =
      !spare ||
      excessOf(spare) <= 1 ||
      spare.residual / spare.image <= SPARE_ACCURACY * Math.abs(values[k] - values[0]);
    const excess = Math.max(...wanted.map(excessOf));
    if (excess <= 1 && isSpareKnown) {
      // Those that had converged were not measured since.
      isConverged = active.length === all.length;
      if (isConverged) break;
      [active, mayReuse] = [all, false];
      continue;
    }
    const noise = epsilonOf(space.dtype) * wanted.reduce((sum, { terms, image }) => sum + terms / image, 0);
    const [sum, isPassing] = [
      side * values.slice(0, k).reduce((a, b) => a + b),
      isSpareKnown && wanted.every((one) => passes(problem, one)),
    ];
    if (stagnation.isReached(step, Math.max(1, excess), sum, noise, isPassing)) break;
    await preconditioner.follow(measures[0], values[all.length - 1]);

    const going = [...active.keys()].filter((at) => excessOf(fresh[at]) > 1);
    const residuals = going.map((at) => R[at]);
    if (!isModerate)
      scale(
        pencil,
        residuals,
        going.map((at) => 1 / fresh[at].residual),
      );
    const W = await preconditioner.apply(residuals);
    if (!isModerate) await normalized(pencil, W);
    sweep(X, subspace.P, W);
    const isAfresh = ++step % REFRESH[precision] === 0;
    active = going.map((at) => active[at]);
    await subspace.improve(W, all.length, active, isAfresh, Math.min(MOST_KEPT, all.length));
    mayReuse = isModerate && !isAfresh && active.length > 0;
    if (isAfresh || active.length === 0) active = all;
    monitor.step(excess * SURE_SHARE * Math.max(problem.rtol, Number.EPSILON));
  }

  const { values, masses, X } = subspace;
  const finite = masses.filter((mass) => mass > Math.sqrt(epsilonOf(space.dtype))).length;
  if (finite < k) throw tooFewEigenvalues(k, `only ${finite}`);
  const vectors = problem.mayLackMass
    ? scale(
        pencil,
        X.slice(0, k),
        masses.map((mass) => mass ** -0.5),
      )
    : X.slice(0, k);
  const pairs = { values: values.slice(0, k), vectors };
  sweep(vectors);
  const ending = monitor.iterations < limit ? 'stagnated' : 'max-iterations';
  const last = isConverged && !problem.mayLackMass ? measures.slice(0, k) : await measureAll(pencil, pairs);
  return { ...pairs, measures: await judge(pencil, pairs, last), ending };
}
