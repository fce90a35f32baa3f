/**
 * The test of accuracy, on what `Rounds` has measured of a candidate. The 2-norm of the residual is blind to rows that
 * are small beside others. So a system that is not well scaled must pass further tests, which `transformed.ts` lists.
 */
import { type DType, epsilonOf } from '../matrix/dtype.js';
import type { Controls } from './outcome.js';
import type { Rounds } from './rounds.js';

export type Tolerances = Pick<Controls, 'rtol' | 'atol'>;

export interface Verdict {
  /** Whether the candidate and its residual are. If not, the rest means nothing. */
  readonly isFinite: boolean;
  /** ‖b − Ax‖ / ‖b‖ */
  readonly residual: number;
  /** The same of the system that the method solves. */
  readonly working: number;
  /** The factor by which the residual must still fall for all tests to pass. */
  readonly shortfall: number;
  /** The same for the further tests alone. */
  readonly furtherShortfall: number;
  readonly backwardError: number;
  /** The largest |rᵢ| / (|A||x| + |b|)ᵢ. */
  readonly componentwise: number;
  /** An upper bound on ‖Aᴴr‖ / (‖A‖·‖r‖), if the method has one. */
  readonly angle: number;
  /** What the candidate has achieved, if anything. */
  readonly status?: 'converged' | 'least-squares';
}

/** a / b, where 0 / 0 is 0. */
export function quotientOf(a: number, b: number): number {
  return a === 0 ? 0 : a / b;
}

/** It allows for the rounding of Aᴴr. */
function angleOf(rounds: Rounds): number {
  const { iteration, workspace } = rounds;
  if (!iteration.leastSquares) return Infinity;
  const normal = workspace.value(iteration.leastSquares.normal);
  const size = workspace.value(iteration.leastSquares.size);
  return normal === 0 ? 0 : normal / (size * rounds.workingNorm) + 4 * epsilonOf(workspace.dtype);
}

function mostResidual(bNorm: number, scale: number, { rtol, atol }: Tolerances): number {
  return Math.max(rtol * bNorm, atol * scale);
}

/** The most that ‖b − Ax‖ may be, in the units of `rounds`. */
export function toleranceOf(rounds: Rounds, tolerances: Tolerances): number {
  return mostResidual(rounds.value('bNorm'), rounds.value('scale'), tolerances);
}

/** The first test, which passes up to 1: ‖b − Ax‖ over the most that it may be. The norms are multiplied by `scale`. */
export function shortfallOf(rNorm: number, bNorm: number, scale: number, tolerances: Tolerances, dtype: DType): number {
  // The residual was rounded to the type before its norm was taken, and that rounding must not decide a pass.
  return quotientOf(rNorm * (1 + epsilonOf(dtype) / 2), mostResidual(bNorm, scale, tolerances));
}

/** After `verify` has run, and the workspace has been read. A guess that fails is not yet held to tests of its own size. */
export function verdictOn(rounds: Rounds, tolerances: Tolerances, isGuess = false): Verdict {
  const { workspace, measurement } = rounds;
  const norm = rounds.value('rNorm');
  const scale = rounds.value('scale');
  const first = shortfallOf(norm, rounds.value('bNorm'), scale, tolerances, workspace.dtype);
  let furtherShortfall = 0;
  for (const test of measurement?.tests ?? []) {
    if (isGuess && test.isOfCandidate && first > 1) continue;
    const share = quotientOf(workspace.value(test.norm), tolerances.rtol * workspace.value(test.reference));
    furtherShortfall = Math.max(furtherShortfall, Number.isNaN(share) ? Infinity : share);
  }
  // A positive atol that is met is all that the caller has asked for.
  const byAtol = tolerances.atol > 0 ? shortfallOf(norm, 0, scale, tolerances, workspace.dtype) : Infinity;
  const shortfall = Math.min(Math.max(first, furtherShortfall), byAtol);
  const angle = angleOf(rounds);
  return {
    isFinite: Number.isFinite(rounds.value('xLargest')) && Number.isFinite(norm) && Number.isFinite(rounds.workingNorm),
    residual: rounds.value('rNorm') / rounds.value('bNorm'),
    working: quotientOf(rounds.workingNorm, rounds.workingReference),
    shortfall,
    furtherShortfall,
    backwardError: rounds.value('normwise'),
    componentwise: rounds.value('componentwise'),
    angle,
    status: shortfall <= 1 ? 'converged' : angle <= tolerances.rtol ? 'least-squares' : undefined,
  };
}

/** Of x = 0, which needs no measuring in a system that is not transformed. */
export function verdictOnZero(hasEntries: boolean, isSolution: boolean): Verdict {
  const [residual, shortfall] = isSolution ? [0, 0] : [1, Infinity];
  const backwardError = hasEntries ? residual : Number.NaN;
  const errors = { backwardError, componentwise: backwardError };
  return { isFinite: true, residual, working: residual, shortfall, furtherShortfall: 0, angle: Infinity, ...errors };
}
