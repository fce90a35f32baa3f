/** The end of a solve: what its x has achieved, beyond passing or failing the test of accuracy. */
import type { Step } from '../device/recording.js';
import { ratio } from '../device/scalar-ops.js';
import { ROUNDINGS } from '../device/survey.js';
import { epsilonOf } from '../matrix/dtype.js';
import { isFree, reciprocalsOf, weightsOf } from '../system/transformation.js';
import { type Tolerances, toleranceOf, type Verdict, verdictOn } from './convergence.js';
import { measuringErrors } from './measuring.js';
import type { Status } from './outcome.js';
import type { Solution } from './prepared.js';
import type { Rounds } from './rounds.js';
import type { Requests } from './runner.js';

/** The x that a method has ended with. */
export interface Ending {
  readonly status: Status;
  readonly x: 'x' | 'spare' | 'candidate';
  readonly verdict: Verdict;
  readonly history: readonly number[];
  readonly isLimitedByRounding?: boolean;
  readonly condition?: number;
}

/** A null space that was found takes this much of the tolerance for the part of b that lies in it. */
const IMBALANCE_SHARE = 0.5;

/**
 * The tolerances that the method must meet, once b is measured. Where a null space was found, the caller's are for the
 * whole of b. Its part outside the range of A uses up some of them or, if it is more, sets the scale of a good fit.
 */
export function tolerancesFor(rounds: Rounds, given: Tolerances): Tolerances {
  const { projection, transformation } = rounds.measurement ?? {};
  if (!projection || !transformation?.nullSpace?.isFound) return given;
  const { workspace } = rounds;
  const imbalance = workspace.value(projection.normRemoved) / workspace.value(projection.normBefore);
  const share = imbalance <= IMBALANCE_SHARE * given.rtol ? IMBALANCE_SHARE : imbalance;
  return {
    rtol: Math.max(share * given.rtol, Math.min(given.rtol, epsilonOf(workspace.dtype))),
    atol: share * given.atol,
  };
}

/** Whether all tests pass with rounding left out of the first too. It measures the candidate again. */
function* passesToRounding(rounds: Rounds, tolerances: Tolerances): Requests<boolean> {
  const { workspace, measurement } = rounds;
  const { excessNorm, recording } = rounds.once('excess', () => {
    if (measurement?.excessNorm)
      return { excessNorm: measurement.excessNorm, recording: workspace.record(measurement.measure()) };
    const excess = workspace.vector();
    const { into } = workspace.slots('into');
    const steps = measuringErrors(rounds.A, rounds.state, rounds.b, { excess });
    return {
      excessNorm: into,
      recording: workspace.record([...steps, { kind: 'reduce', reduction: 'norm2', x: excess, into }]),
    };
  });
  yield { run: recording };
  yield { read: workspace };
  return (
    workspace.value(excessNorm) <= toleranceOf(rounds, tolerances) &&
    verdictOn(rounds, tolerances).furtherShortfall <= 1
  );
}

/**
 * For CG: the condition number of the equilibrated A, as the Rayleigh quotient of x shows it. xᴴAx is the sum of CG's
 * αₖρₖ, whatever the preconditioner. An x that rounding limits is far larger than b, so the least eigenvalues dominate it.
 */
function* conditionAlongX(rounds: Rounds, largest: number): Requests<number | undefined> {
  const { workspace, state } = rounds;
  const transformation = rounds.measurement?.transformation ?? {};
  const { scales } = transformation;
  if (scales && scales.rows !== scales.columns) return undefined;
  const { energy, size, recording } = rounds.once('rayleigh', () => {
    const u = workspace.vector();
    const slots = workspace.slots('energy', 'size');
    const weights = (factors?: Float64Array): Step => {
      return {
        kind: 'multiply',
        out: u,
        x: u,
        y: workspace.diagonal(weightsOf(u.length, transformation, isFree, factors)),
      };
    };
    const steps: Step[] = [
      {
        kind: 'combine',
        out: u,
        alpha: ratio(state.slots.one, state.slots.xLargest),
        x: state.candidate,
        beta: 0,
        y: u,
      },
      weights(),
      ...rounds.A.apply(u, state.r, { dot: slots.energy }),
      weights(scales ? reciprocalsOf(scales.columns) : new Float64Array(u.length).fill(Math.sqrt(largest))),
      { kind: 'reduce', reduction: 'norm2', x: u, into: slots.size },
    ];
    return { ...slots, recording: workspace.record(steps) };
  });
  yield { run: recording };
  yield { read: workspace };
  // The largest eigenvalue is at least the largest entry, and about twice that for a discretized operator.
  return (2 * workspace.value(size) ** 2) / Math.abs(workspace.value(energy));
}

/** The verdict on the candidate by the b that was given, where it was solved for with a null space that was found. */
function* verdictUnprojected(rounds: Rounds, tolerances: Tolerances): Requests<Verdict> {
  const { workspace, measurement } = rounds;
  rounds.project(false);
  yield { run: rounds.prepareForGuess };
  yield { run: rounds.once('measure', () => workspace.record(measurement?.measure() ?? [])) };
  yield { read: workspace };
  return verdictOn(rounds, tolerances);
}

/** `largest` is the size of the reduced matrix's largest entry. A solve that ends with the method's own test is not tested further. */
export function* conclude(
  rounds: Rounds,
  ending: Ending,
  tolerances: Tolerances,
  largest: number,
  endsWithOwnTest = false,
): Requests<Solution> {
  let { status, x, verdict, condition, isLimitedByRounding } = ending;
  const rounding = ROUNDINGS * epsilonOf(rounds.workspace.dtype);
  const isFailure = (): boolean => status !== 'converged' && status !== 'least-squares';
  const mayPass = (): boolean => !endsWithOwnTest && isFailure() && verdict.backwardError <= tolerances.rtol + rounding;
  const needsUnprojectedTest = rounds.measurement?.transformation.nullSpace?.isFound;
  if (x !== 'candidate' && (needsUnprojectedTest || mayPass())) {
    rounds.workspace.backend.submit([{ kind: 'copy', out: rounds.candidate, x: rounds[x] }]);
    x = 'candidate';
  }
  let isRightToRounding = mayPass() && (yield* passesToRounding(rounds, tolerances));
  if (needsUnprojectedTest) {
    const isBestFit = status === 'converged' || isRightToRounding;
    verdict = yield* verdictUnprojected(rounds, tolerances);
    if (verdict.status) status = verdict.status;
    else if (status === 'converged') status = 'stagnated';
    isRightToRounding = mayPass() && (yield* passesToRounding(rounds, tolerances));
    if (isFailure() && isBestFit && !isRightToRounding) status = 'least-squares';
  }
  if (isRightToRounding && rounds.iteration.direction) {
    const alongX = yield* conditionAlongX(rounds, largest);
    condition = alongX === undefined ? condition : Math.max(alongX, condition ?? 0);
  }
  // An iteration that overflowed ended the solve and left no iterate, so it does not count.
  const hasOverflowed = ending.history.length > 1 && ending.history.at(-1) === Infinity;
  const history = hasOverflowed ? ending.history.slice(0, -1) : ending.history;
  const { residual, working, backwardError, componentwise } = verdict;
  return {
    status,
    x: rounds[x],
    b: rounds.b,
    residual,
    merit: Math.max(residual, needsUnprojectedTest ? 0 : working),
    backwardError,
    componentwise,
    iterations: history.length - 1,
    history,
    isLimitedByRounding: isRightToRounding || isLimitedByRounding,
    isRightToRounding,
    condition,
  };
}
