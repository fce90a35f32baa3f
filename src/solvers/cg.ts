/**
 * Conjugate gradients (Hestenes and Stiefel, 1952). A and M are Hermitian and definite, M positive.
 * With a diagonal M, z = M⁻¹r is never stored: an iteration is three kernels and 12 passes over a vector.
 */

import type { Command, Weight } from '../device/commands.js';
import type { Step } from '../device/recording.js';
import { copy, minus, negate, ratio, scalars, set, sqrt } from '../device/scalar-ops.js';
import { Coefficients } from './coefficients.js';
import { endIteration, type Iteration, type System, stopUnlessPositive } from './method.js';

export function conjugateGradients({ A, M, x, r, loop, workspace, isSplit }: System): Iteration {
  const [p, q] = workspace.vectors(2);
  const { pq, negated, rr, rz, rzNext, norm } = workspace.slots('pq', 'negated', 'rr', 'rz', 'rzNext', 'norm');
  const [alpha, beta] = [ratio(rz, pq), ratio(rzNext, rz)];

  // M⁻¹r is weight∘z. A diagonal M needs no step of its own; any other writes z over q, which is free by then.
  const isDiagonal = 'weight' in M;
  const weight: Weight = isDiagonal ? M.weight : 1;
  const z = isDiagonal ? r : q;
  const precondition: Step[] = isDiagonal ? [] : M.apply(r, z, { dot: rzNext });
  const squares = { plain: rr, weighted: rzNext, weight };
  const advance: Command = { kind: 'advance', x, alpha, p, beta, z, weight };
  const testCurvature =
    !isDiagonal && M.isOfNegated
      ? [negate(negated, pq), ...stopUnlessPositive(loop, negated)]
      : stopUnlessPositive(loop, pq);
  const coefficients = isDiagonal ? new Coefficients(workspace) : undefined;
  const keepRz = [copy(rz, rzNext), ...stopUnlessPositive(loop, rz)];
  const clear: Command = { kind: 'fill', out: p, value: 0 };
  const product = [...A.apply(p, q, { dot: pq }), scalars(testCurvature)]; // q = Ap
  const update = { kind: 'combine', out: r, alpha: minus(rz, pq), x: q, beta: 1, y: r } as const; // r −= αq

  // An iteration that starts with M applies none after the last. Ranks would pay for that with a third exchange of sums.
  if (!isDiagonal && !isSplit) {
    const step: Step[] = [
      ...precondition,
      { kind: 'combine', out: p, alpha: 1, x: z, beta, y: p }, // p = z + βp
      scalars(keepRz),
      ...product,
      { kind: 'combine', out: x, alpha, x: p, beta: 1, y: x }, // x += αp
      { ...update, squares: { plain: rr } },
      scalars(sqrt(norm, rr), endIteration(loop, norm)),
    ];
    return { lowersError: true, direction: p, start: [clear, scalars(set(rz, 1))], step };
  }

  return {
    lowersError: true,
    direction: p,
    coefficients,
    start: [
      { kind: 'combine', out: r, alpha: 0, x: r, beta: 1, y: r, squares }, // r·M⁻¹r
      ...precondition,
      clear,
      { ...advance, alpha: 0, beta: 0 }, // p = M⁻¹r
      scalars(keepRz),
    ],
    step: [
      ...product,
      { ...update, squares },
      ...precondition,
      advance, // x += αp, p = M⁻¹r + βp
      scalars(sqrt(norm, rr), coefficients?.log(loop.iterations, rz, pq) ?? [], endIteration(loop, norm), keepRz),
    ],
    whole: async () =>
      isDiagonal && A.matrix
        ? workspace.backend.wholeCg?.({ ...loop, matrix: A.matrix, weight, x, r, p, q })
        : undefined,
  };
}
