/**
 * The stabilised biconjugate gradient method (van der Vorst, 1992), preconditioned from the right, for any square A.
 * On a breakdown it asks for a restart, which takes the residual of that moment as the new shadow residual.
 */
import { Stop } from '../device/contract.js';
import { precondition } from '../device/linear.js';
import type { Step } from '../device/recording.js';
import { conjugate, copy, divide, max, minus, multiply, ratio, scalars, set, sqrt } from '../device/scalar-ops.js';
import type { Span } from '../device/storage.js';
import { isSingle } from '../matrix/dtype.js';
import { endIteration, type Iteration, type System, stopAtMost, stopUnlessFinite } from './method.js';

/**
 * Below this share of ‖shadow‖·‖r‖, ρ is rounding error. Going on with it took up to five times the iterations. A level
 * much higher restarts a healthy iteration: 5e-7 in single precision took three times as many.
 */
const NOISE = { single: 1e-8, double: 1e-15 };

export function bicgstab({ A, M, x, r, loop, workspace }: System): Iteration {
  const [shadow, p, v, t] = workspace.vectors(4);
  const { rho, rhoNext, sv, st, tt, rr, norm } = workspace.slots('rho', 'rhoNext', 'sv', 'st', 'tt', 'rr', 'norm');
  const { alpha, omega, beta, betaOmega } = workspace.slots('alpha', 'omega', 'beta', 'betaOmega');
  const { unscale, tiny, noise, least, size } = workspace.slots('unscale', 'tiny', 'noise', 'least', 'size');

  // An M⁻¹ that is a multiple of the identity goes into the coefficients, and needs no vectors.
  const constant = 'weight' in M && typeof M.weight === 'number' ? M.weight : undefined;
  const [y, z] = constant === undefined ? workspace.vectors(2) : [p, r];
  const apply = (from: Span, to: Span): Step[] => (constant === undefined ? precondition(M, from, to) : []);
  const scale = constant ?? 1;

  return {
    isErratic: true,
    start: [
      { kind: 'copy', out: shadow, x: r },
      { kind: 'combine', out: p, alpha: 1, x: r, beta: 0, y: r, squares: { plain: rho } },
      scalars(
        set(unscale, 1 / scale),
        set(tiny, Number.MIN_VALUE),
        set(noise, NOISE[isSingle(x.dtype) ? 'single' : 'double'] ** 2),
        multiply(noise, noise, rho),
      ),
    ],
    step: [
      ...apply(p, y),
      ...A.apply(y, v, { alpha: scale, dot: sv, dotWith: shadow }), // v = A·M⁻¹p
      scalars(divide(alpha, rho, sv), stopUnlessFinite(loop, alpha, Stop.restart)),
      { kind: 'combine', out: r, alpha: minus(alpha), x: v, beta: 1, y: r }, // s = r − αv, in r
      ...apply(r, z),
      ...A.apply(z, t, { alpha: scale, dot: st, dotWith: r, square: tt }), // t = A·M⁻¹s
      scalars(conjugate(st, st), max(tt, tt, tiny), divide(omega, st, tt)), // s = 0 gives ω = 0
      {
        kind: 'combine', // x += αy + ωz
        out: x,
        alpha: ratio(alpha, unscale),
        x: y,
        beta: ratio(omega, unscale),
        y: z,
        third: { gamma: 1, z: x },
      },
      {
        kind: 'combine', // r = s − ωt
        out: r,
        alpha: minus(omega),
        x: t,
        beta: 1,
        y: r,
        squares: { plain: rr },
        dot: { with: shadow, into: rhoNext },
      },
      scalars(
        sqrt(norm, rr),
        endIteration(loop, norm),
        divide(betaOmega, rhoNext, sv),
        divide(beta, betaOmega, omega), // β = (ρ′/ρ)(α/ω)
        stopUnlessFinite(loop, beta, Stop.restart),
        copy(rho, rhoNext),
        conjugate(size, rho),
        multiply(size, size, rho),
        multiply(least, noise, rr),
        stopAtMost(loop, size, least, Stop.restart), // |ρ| ≤ NOISE·‖shadow‖·‖r‖
      ),
      // p = r + β(p − ωv)
      { kind: 'combine', out: p, alpha: ratio(beta), x: p, beta: minus(betaOmega), y: v, third: { gamma: 1, z: r } },
    ],
  };
}
