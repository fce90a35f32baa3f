/**
 * Conjugate gradients (Hestenes and Stiefel, 1952). A and M are Hermitian and definite, M positive.
 * With a diagonal M, z = M⁻¹r is never stored: an iteration is three kernels and 12 passes over a vector.
 */

import type { Command } from '../device/commands.js';
import { copy, minus, negate, ratio, scalars, set, sqrt } from '../device/scalar-ops.js';
import { Coefficients } from './coefficients.js';
import { endIteration, type Iteration, type System, stopUnlessPositive } from './method.js';

export function conjugateGradients({ A, M, x, r, loop, workspace }: System): Iteration {
  const [p, q] = workspace.vectors(2);
  const { pq, negated, rr, rz, rzNext, norm } = workspace.slots('pq', 'negated', 'rr', 'rz', 'rzNext', 'norm');
  const [alpha, beta] = [ratio(rz, pq), ratio(rzNext, rz)];

  const testCurvature =
    !('weight' in M) && M.isOfNegated
      ? [negate(negated, pq), ...stopUnlessPositive(loop, negated)]
      : stopUnlessPositive(loop, pq);
  const product = [...A.apply(p, q, { dot: pq }), scalars(testCurvature)]; // q = Ap
  const update = { kind: 'combine', out: r, alpha: minus(rz, pq), x: q, beta: 1, y: r } as const; // r −= αq
  const clear: Command = { kind: 'fill', out: p, value: 0 };
  const keepRz = [copy(rz, rzNext), ...stopUnlessPositive(loop, rz)];
  const common = { lowersError: true, direction: p };

  // An iteration starts with M, so that none is applied after the last. It writes z over q, which is free by then.
  if (!('weight' in M)) {
    return {
      ...common,
      start: [clear, scalars(set(rz, 1))],
      step: [
        ...M.apply(r, q, { dot: rzNext }),
        { kind: 'combine', out: p, alpha: 1, x: q, beta, y: p }, // p = z + βp
        scalars(keepRz),
        ...product,
        { kind: 'combine', out: x, alpha, x: p, beta: 1, y: x }, // x += αp
        { ...update, squares: { plain: rr } },
        scalars(sqrt(norm, rr), endIteration(loop, norm)),
      ],
    };
  }

  const [{ weight }, coefficients] = [M, new Coefficients(workspace)];
  const squares = { plain: rr, weighted: rzNext, weight };
  const advance: Command = { kind: 'advance', x, alpha, p, beta, z: r, weight };
  return {
    ...common,
    coefficients,
    start: [
      { kind: 'combine', out: r, alpha: 0, x: r, beta: 1, y: r, squares }, // r·M⁻¹r
      clear,
      { ...advance, alpha: 0, beta: 0 }, // p = M⁻¹r
      scalars(keepRz),
    ],
    step: [
      ...product,
      { ...update, squares },
      advance, // x += αp, p = M⁻¹r + βp
      scalars(sqrt(norm, rr), coefficients.log(loop.iterations, rz, pq), endIteration(loop, norm), keepRz),
    ],
    whole: async () => A.matrix && workspace.backend.wholeCg?.({ ...loop, matrix: A.matrix, weight, x, r, p, q }),
  };
}
