/**
 * The locally optimal block preconditioned conjugate gradient method (Knyazev, 2001), in the stable form of Duersch, Shao,
 * Yang and Gu (2018). Each step takes the best vectors X in the span of X, the last steps P and the preconditioned
 * residuals W. [X P] stays orthonormal, and its products with A are never stored: a sparse product is quicker than
 * updating them. A pair that has converged stays in X, and adds nothing to P and W. Nor do a few further Ritz vectors,
 * which X keeps as a thick restart would.
 */
import type { Span } from '../../device/storage.js';
import { epsilonOf, isSingle } from '../../matrix/dtype.js';
import type { PreconditionerSpec } from '../../preconditioners/table.js';
import {
  type Found,
  type Measure,
  measureAll,
  measureOnDevice,
  passes,
  SURE_SHARE,
  toleranceOf,
  verifyOnHost,
} from '../convergence.js';
import type { Pencil } from '../pencil.js';
import { type Monitor, type Pairs, somePairs, tooFewEigenvalues } from '../problem.js';
import { range } from '../small/matrix.js';
import type { Vectors } from '../space.js';
import { ShiftedPreconditioner } from './preconditioner.js';
import { start } from './start.js';

/** After this many steps, the products among X and P are computed afresh, before rounding has added up in them. */
const REFRESH = { single: 4, double: 12 };
/** Single precision aims at this share of the allowance for rounding, which can exceed a small eigenvalue. */
const SINGLE_AIM = 0.05;
/** The iteration has stagnated after this many steps without a gain, and a third as many as it has taken. */
const STEPS_WITHOUT_GAIN = { passing: 4, failing: 30 };
/** The first spare pair must be this accurate, as a share of the spread, before the others are believed to be the best. */
const SPARE_ACCURACY = 0.05;

/** X keeps up to this many more Ritz vectors than are iterated. For ten pairs of a cube, 28 steps became 22. */
const MOST_KEPT = 8;
/** With entries between this and its reciprocal, no square overflows or underflows in double precision. */
const MODERATE = 2 ** 60;

/** A few more than k, since the last pairs converge with the gap to the first eigenvalue that is left out. */
export function blockSizeFor(k: number): number {
  return k + Math.max(2, Math.ceil(k / 6));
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
    return step - this.#gainedAt > (isPassing ? STEPS_WITHOUT_GAIN.passing : STEPS_WITHOUT_GAIN.failing + step / 3);
  }
}

interface LobpcgRequest {
  readonly pencil: Pencil;
  readonly monitor: Monitor;
  /** 1 for the smallest eigenvalues, and −1 for the largest. */
  readonly side: number;
  readonly spec: PreconditionerSpec;
  readonly guesses: Vectors;
  /** The count of the monitor at which it ends. */
  readonly limit: number;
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

export async function lobpcg(request: LobpcgRequest): Promise<Found> {
  const { pencil, monitor, side, spec, guesses, limit } = request;
  const { problem, space } = pencil;
  const [{ k }, precision, keepOnly] = [
    problem,
    isSingle(space.dtype) ? ('single' as const) : ('double' as const),
    space.vectorScope(),
  ];
  const [size, isModerate] = [Math.min(blockSizeFor(k), problem.free), hasModerateUnits(request)];
  const preconditioner = await ShiftedPreconditioner.build(pencil, spec, side, size, monitor.context);
  const subspace = await start(pencil, side, guesses, preconditioner.apply, size);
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

  let isMeasured = false;
  for (let step = 0, active = all, mayReuse = false; monitor.iterations < limit; ) {
    keepOnly(subspace.X, subspace.P);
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
    const noise = epsilonOf(space.dtype) * wanted.reduce((sum, { terms, image }) => sum + terms / image, 0);
    const [sum, isPassing] = [
      side * values.slice(0, k).reduce((a, b) => a + b),
      isSpareKnown && wanted.every((one) => passes(problem, one)),
    ];
    const isDone = excess <= 1 && isSpareKnown;
    if (isDone || stagnation.isReached(step, Math.max(1, excess), sum, noise, isPassing)) {
      // Those that had converged were not measured since.
      isMeasured = active.length === all.length && !mayReuse;
      if (isMeasured) break;
      [active, mayReuse] = [all, false];
      continue;
    }
    await preconditioner.adaptShift(measures[0], values[all.length - 1]);

    const going = [...active.keys()].filter((at) => excessOf(fresh[at]) > 1);
    const residuals = going.map((at) => R[at]);
    if (!isModerate)
      space.scaled(
        residuals,
        going.map((at) => 1 / fresh[at].residual),
      );
    const W = await preconditioner.apply(residuals);
    if (!isModerate) await space.normalized(W);
    keepOnly(X, subspace.P, W);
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
    ? space.scaled(
        X.slice(0, k),
        masses.map((mass) => mass ** -0.5),
      )
    : X.slice(0, k);
  const pairs = { values: values.slice(0, k), vectors };
  keepOnly(vectors);
  const ending = monitor.iterations < limit ? 'stagnated' : 'max-iterations';
  const last = isMeasured && !problem.mayLackMass ? measures.slice(0, k) : await measureAll(pencil, pairs);
  return { ...pairs, measures: await verifyOnHost(pencil, pairs, last), ending };
}
