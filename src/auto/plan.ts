/** What `auto` tries, in order. It is a pure function of counts and of how earlier attempts ended, so choices repeat. */
import { type BackendTraits, hasDoubles } from '../device/traits.js';
import { PRECONDITIONERS } from '../preconditioners/table.js';
import type { Budget } from '../solvers/forecast.js';
import { METHODS } from '../solvers/table.js';
import { SINGLE_RANGE } from '../system/problem.js';
import { candidatesFor, type Pair } from './candidates.js';
import { type Estimate, estimate } from './costs.js';
import { type Candidate, type Finding, isSameAttempt, isSameChoice, type Situation } from './situation.js';

export interface PlannedAttempt extends Candidate {
  /** The predicted milliseconds of its set-up and of all the solves that are expected. Infinite for a last resort. */
  readonly cost: number;
  readonly budget: Budget;
}

interface Priced extends Candidate, Estimate {
  readonly cost: number;
}

/** Factors are the more accurate, so they win if they cost no more than this many times as much, and so much more. */
const TIE = { factor: 1.1, ms: 1 };

/** Factors that only serve to improve an answer may cost this much, or so many times what that answer did. */
const AFFORDABLE = { ms: 3000, times: 10 };

/** The graph is looked at if factors of the usual size would cost no more than this many times the best iteration. */
const WITHIN_REACH = 1.4;

/** A rate that predicts more iterations than this is taken to predict this many. */
const MOST_FORECAST = 1e6;

/** An iteration that was given up loses its Krylov space, and was slower than predicted, so its remaining iterations count this many times. */
const RESUME_PENALTY = 2;

const isDirect = ({ method }: Pair): boolean => !METHODS[method].iteration;
const isExact = (pair: Pair): boolean => isDirect(pair) || (PRECONDITIONERS[pair.preconditioner.type].isExact ?? false);

/** On a device without double precision: its memory or its rounding may be why the attempt failed. */
function mayBeDueToDevice({ attempt: { device }, status }: Finding, { shape }: Situation): boolean {
  if (hasDoubles(device)) return false;
  return (
    status === 'no-room' ||
    (!device.dtypes.includes(shape.dtype) &&
      status !== 'too-slow' &&
      status !== 'indefinite' &&
      status !== 'unresolved')
  );
}

function devicesFor(situation: Situation, findings: readonly Finding[]): BackendTraits[] {
  const { main, host, mayUseHost, survey, shape, isEquilibrated } = situation;
  if (!mayUseHost) return [main];
  const isRounded = !main.dtypes.includes(shape.dtype);
  const isOutOfRange = isRounded && survey && !isEquilibrated && survey.smallestEntry < SINGLE_RANGE * survey.largest;
  return isOutOfRange || findings.some((finding) => mayBeDueToDevice(finding, situation)) ? [host] : [main, host];
}

function hasFactors(situation: Situation, devices: readonly BackendTraits[]): boolean {
  return situation.survey !== undefined && !situation.ranks && devices.some(({ costs }) => costs.factors);
}

/** Whether a failure shows that the candidate would fail too. */
function rulesOut(finding: Finding, candidate: Candidate, situation: Situation, findings: readonly Finding[]): boolean {
  const { attempt, status } = finding;
  if (status === 'no-room') return isSameAttempt(attempt, candidate);
  if (mayBeDueToDevice(finding, situation) && candidate.device !== attempt.device) return false;
  if (status === 'too-slow') {
    const turns = findings.filter((other) => other.status === status && isSameChoice(other.attempt, candidate));
    return turns.length > 1;
  }
  if (isSameChoice(attempt, candidate)) return true;
  if (status === 'indefinite') return candidate.method === attempt.method;
  // What exact factors cannot solve is singular, and is left to least squares, or is beyond the precision.
  const isFinal = isDirect(attempt) || (finding.isTruncated === false && isExact(attempt));
  if (isFinal)
    return (
      METHODS[candidate.method].leastSquares !== 'only' ||
      (isDirect(attempt) && !finding.isSingular) ||
      finding.isRightToRounding === true
    );
  // No iteration can beat rounding, but factors resolve small entries, and show the condition number.
  if (status === 'unresolved' || finding.isRightToRounding) return !isDirect(candidate);
  return mayBeDueToDevice(finding, situation) && finding.isLimitedByRounding === true;
}

/** What the rates of earlier attempts say of it. A choice that is weaker than a slow one, or of its kind, is slow in proportion. */
function iterationsAfter(
  findings: readonly Finding[],
  candidate: Candidate,
  estimateOf: (candidate: Candidate) => Estimate,
): number {
  const { iterations: predicted, isScalable } = estimateOf(candidate);
  let iterations = predicted;
  for (const { attempt, status, iterations: spent = 0, remaining = MOST_FORECAST } of findings) {
    if (status === 'no-room' || status === 'indefinite' || isDirect(attempt)) continue;
    const [more, estimated] = [Math.min(remaining, MOST_FORECAST), estimateOf(attempt).iterations];
    if (status === 'too-slow' && isSameChoice(attempt, candidate)) return RESUME_PENALTY * more;
    if (predicted > estimated || !isScalable)
      iterations = Math.max(iterations, (predicted * (spent + more)) / estimated);
  }
  return iterations;
}

/** A set-up asks for the first plan several times. A situation never changes. */
const firstPlans = new WeakMap<Situation, readonly PlannedAttempt[]>();

/** The attempts that remain after those that have failed. */
export function planAttempts(situation: Situation, findings: readonly Finding[] = []): PlannedAttempt[] {
  if (findings.length > 0) return makePlan(situation, findings);
  const plan = firstPlans.get(situation) ?? makePlan(situation, findings);
  firstPlans.set(situation, plan);
  return [...plan];
}

function makePlan(situation: Situation, findings: readonly Finding[]): PlannedAttempt[] {
  const { expectedSolves } = situation.settings;
  const devices = devicesFor(situation, findings);
  const isIndefinite = findings.some(({ status }) => status === 'indefinite');
  const { priced, lastResorts } = candidatesFor(situation, isIndefinite, hasFactors(situation, devices));
  const estimateOf = (candidate: Candidate): Estimate => estimate(candidate, situation, isIndefinite);
  /** On the device where it is cheapest, if any is left. */
  const place = (pair: Pair): Priced[] => {
    const able = devices.filter(({ costs }) => !isDirect(pair) || costs.factors).map((device) => ({ ...pair, device }));
    const left = able.filter(
      (candidate) => !findings.some((finding) => rulesOut(finding, candidate, situation, findings)),
    );
    const costed = left.map((candidate) => {
      const found = {
        ...candidate,
        ...estimateOf(candidate),
        iterations: iterationsAfter(findings, candidate, estimateOf),
      };
      return { ...found, cost: found.setupMs + expectedSolves * found.iterations * found.iterationMs };
    });
    return costed.sort((a, b) => a.cost - b.cost || 0).slice(0, 1);
  };

  const rank = (one: Priced): number => (isDirect(one) ? one.cost / TIE.factor - TIE.ms : one.cost);
  const answer = findings.find(({ status, isRightToRounding }) => status === 'unresolved' || isRightToRounding);
  const spentMs = answer
    ? estimateOf(answer.attempt).setupMs + (answer.iterations ?? 0) * estimateOf(answer.attempt).iterationMs
    : Infinity;
  const limit = Math.max(AFFORDABLE.ms, AFFORDABLE.times * spentMs);
  // Where exact factors do not fit, their preconditioner drops entries, and is a last resort.
  const placed = priced.flatMap(place).filter((one) => !isDirect(one) || (one.cost < Infinity && one.cost <= limit));
  const ranked = placed.sort((a, b) => rank(a) - rank(b) || 0);
  const planned = (
    { method, preconditioner, device, iterations }: Priced,
    cost: number,
    most: number,
  ): PlannedAttempt => {
    return { method, preconditioner, device, cost, budget: { most, expected: iterations } };
  };
  return [
    ...ranked.map((one, k) => {
      const budget = (ranked.at(k + 1)?.cost ?? Infinity) / expectedSolves / one.iterationMs;
      return planned(
        one,
        one.cost,
        (isExact(one) && !situation.ranks) || !(budget < Infinity) ? Infinity : Math.ceil(budget),
      );
    }),
    ...lastResorts.flatMap(place).map((one) => planned(one, Infinity, Infinity)),
  ];
}

/** Whether a look at the graph could change the plan: factors may win, or an attempt has failed. */
export function needsPrediction(situation: Situation, findings: readonly Finding[]): boolean {
  const { prediction, counts, settings, ranks } = situation;
  if (prediction || counts || ranks || settings.leastSquares) return false;
  const plan = planAttempts(situation, findings);
  const factors = plan.find((attempt) => isExact(attempt) && attempt.cost < Infinity);
  if (!factors) return plan.length > 1 && findings.length > 0 && plan[0].cost < Infinity;
  // Factors are ordered at once if they cost next to nothing, or if the rate of an iteration has priced their rivals.
  if (factors === plan[0] && (factors.cost < TIE.ms || findings.at(-1)?.status === 'too-slow')) return false;
  return findings.length > 0 || factors.cost <= WITHIN_REACH * plan[0].cost;
}
