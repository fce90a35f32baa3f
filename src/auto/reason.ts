/** One line on why an attempt was chosen. */
import { isComplex } from '../matrix/dtype.js';
import { METHODS } from '../solvers/table.js';
import { diagonalOf } from './candidates.js';
import type { PlannedAttempt } from './plan.js';
import type { Candidate, Finding, Situation } from './situation.js';

const DIAGONALS = {
  positive: ' with a positive diagonal',
  negative: ' with a negative diagonal',
  mixed: ' with a diagonal of both signs',
  gaps: ' with zeros on its diagonal',
  unknown: '',
};

const FAILURES: Partial<Record<Finding['status'], string>> = {
  'no-room': 'did not fit in memory',
  'too-slow': 'was too slow',
  unresolved: 'left small entries unresolved',
  indefinite: 'found A indefinite',
};

function nameOf({ method, preconditioner: { type } }: Candidate): string {
  return !METHODS[method].iteration ? 'a factorization' : type === 'none' ? method : `${method} with ${type}`;
}

function timeOf(ms: number): string {
  return ms < 1000 ? `${Number(ms.toPrecision(2))} ms` : `${Number((ms / 1000).toPrecision(2))} s`;
}

function matrixIn(situation: Situation): string {
  const { shape, settings, isHermitian, survey } = situation;
  if (settings.leastSquares) return 'The problem is one of least squares';
  const symmetry = `${isHermitian ? '' : 'not '}${isComplex(shape.dtype) ? 'Hermitian' : 'symmetric'}`;
  if (isHermitian === undefined) return `${settings.method} was asked for`;
  return `A is ${survey ? '' : 'a function that is '}${symmetry}${isHermitian ? DIAGONALS[diagonalOf(situation)] : ''}`;
}

/** What the host has ruled out, which a user can change. */
function limitsIn({ passedOver }: Situation, findings: readonly Finding[]): string {
  const limited = findings.filter(({ hostLimit }) => hostLimit);
  const names = [...new Set(limited.map(({ attempt }) => nameOf(attempt)))].join(' or ');
  const addresses = names && `. There were no addresses for ${names}: ${limited[0].hostLimit}`;
  return `${addresses}${passedOver ? `. ${passedOver}` : ''}`;
}

/** For the first attempt of the plan. */
export function reasonFor(
  situation: Situation,
  [first, second]: readonly PlannedAttempt[],
  findings: readonly Finding[],
): string {
  const { method, preconditioner } = situation.settings;
  if (method && (preconditioner || !METHODS[method].takesPreconditioner))
    return `The caller asked for ${nameOf(first)}`;
  const last = findings.at(-1);
  const failure = last ? `, and ${nameOf(last.attempt)} ${FAILURES[last.status] ?? `ended as ${last.status}`}` : '';
  const rival = second && second.cost < Infinity ? `, and ${nameOf(second)} ${timeOf(second.cost)}` : '';
  const tie =
    rival && second.cost < first.cost && !METHODS[first.method].iteration ? ', but factors are more accurate' : '';
  const choice =
    first.cost < Infinity
      ? `is predicted to take ${timeOf(first.cost)}${rival}${tie}`
      : last
        ? 'is what remains'
        : 'suits that';
  return `${matrixIn(situation)}${failure}; ${nameOf(first)} ${choice}${limitsIn(situation, findings)}`;
}
