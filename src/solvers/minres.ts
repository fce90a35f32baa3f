/**
 * The minimum residual method (Paige and Saunders, 1975). A is Hermitian, and M Hermitian positive definite.
 * Its own estimate of the residual is in the norm of M⁻¹, so the residual itself is updated too (Choi, 2006).
 */
import { Stop } from '../device/contract.js';
import { precondition } from '../device/linear.js';
import type { Step } from '../device/recording.js';
import {
  add,
  copy,
  divide,
  minus,
  multiply,
  negate,
  ratio,
  realPart,
  scalars,
  set,
  sqrt,
  subtract,
} from '../device/scalar-ops.js';
import type { Span } from '../device/storage.js';
import { endIteration, type Iteration, type System, stopUnlessFinite, stopUnlessPositive } from './method.js';

/** A Lanczos vector v, not normalised; y = M⁻¹v; and the search direction w that was made from it. */
interface Generation {
  readonly v: Span;
  readonly y: Span;
  readonly w: Span;
}

export function minres({ A, M, x, r, loop, workspace }: System): Iteration {
  const [even, odd] = [0, 1].map((): Generation => {
    const [v, y, w] = workspace.vectors(3);
    return { v, y, w };
  });
  const { alpha, beta, betaBefore, betaNext, vy } = workspace.slots('alpha', 'beta', 'betaBefore', 'betaNext', 'vy');
  const { c, s, gamma, gammaBar, delta, deltaBar } = workspace.slots(
    'c',
    's',
    'gamma',
    'gammaBar',
    'delta',
    'deltaBar',
  );
  const { epsilon, epsilonNext, phi, phiBar } = workspace.slots('epsilon', 'epsilonNext', 'phi', 'phiBar');
  const { one, term, betaGamma, sSquared, rr, norm } = workspace.slots(
    'one',
    'term',
    'betaGamma',
    'sSquared',
    'rr',
    'norm',
  );

  // The next v, y and w overwrite the ones before the current, so two iterations bring the vectors back to their roles.
  const iterate = (current: Generation, other: Generation): Step[] => [
    ...A.apply(current.y, other.v, { alpha: ratio(one, beta), beta: minus(beta, betaBefore), dot: alpha }),
    scalars(realPart(alpha, alpha), divide(alpha, alpha, beta)),
    { kind: 'combine', out: other.v, alpha: minus(alpha, beta), x: current.v, beta: 1, y: other.v },
    ...precondition(M, other.v, other.y, vy),
    scalars(
      realPart(vy, vy),
      stopUnlessFinite(loop, vy, Stop.breakdown),
      sqrt(betaNext, vy),
      stopUnlessFinite(loop, betaNext, Stop.indefinite),
      // The last two rotations, applied to the new column of the tridiagonal matrix.
      copy(epsilon, epsilonNext),
      [multiply(delta, c, deltaBar), multiply(term, s, alpha), add(delta, delta, term)],
      [multiply(gammaBar, s, deltaBar), multiply(term, c, alpha), subtract(gammaBar, gammaBar, term)],
      [multiply(epsilonNext, s, betaNext), multiply(deltaBar, c, betaNext), negate(deltaBar, deltaBar)],
      // The rotation that clears the entry below its diagonal.
      [multiply(gamma, gammaBar, gammaBar), add(gamma, gamma, vy), sqrt(gamma, gamma)],
      stopUnlessPositive(loop, gamma, Stop.breakdown),
      [divide(c, gammaBar, gamma), divide(s, betaNext, gamma), multiply(betaGamma, beta, gamma)],
    ),
    {
      kind: 'combine', // w = (y/β − ε·(w before last) − δ·(last w)) / γ
      out: other.w,
      alpha: minus(epsilon, gamma),
      x: other.w,
      beta: minus(delta, gamma),
      y: current.w,
      third: { gamma: ratio(one, betaGamma), z: current.y },
    },
    scalars(multiply(phi, c, phiBar), multiply(phiBar, s, phiBar), multiply(sSquared, s, s)),
    { kind: 'combine', out: x, alpha: ratio(phi), x: other.w, beta: 1, y: x },
    {
      kind: 'combine',
      out: r,
      alpha: minus(phi, gamma),
      x: other.v,
      beta: ratio(sSquared),
      y: r,
      squares: { plain: rr },
    },
    scalars(
      sqrt(norm, rr),
      endIteration(loop, norm),
      [copy(betaBefore, beta), copy(beta, betaNext)],
      stopUnlessPositive(loop, beta, Stop.restart),
    ),
  ];

  return {
    start: [
      ...[odd.v, even.w, odd.w].map((out): Step => ({ kind: 'fill', out, value: 0 })),
      { kind: 'copy', out: even.v, x: r },
      ...precondition(M, even.v, even.y, vy),
      scalars(
        stopUnlessPositive(loop, vy),
        [sqrt(beta, vy), copy(betaBefore, beta), copy(phiBar, beta)],
        [set(one, 1), set(c, -1), set(s, 0), set(deltaBar, 0), set(epsilonNext, 0)],
      ),
    ],
    step: [...iterate(even, odd), ...iterate(odd, even)],
    perStep: 2,
  };
}
