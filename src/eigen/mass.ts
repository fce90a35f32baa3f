/** Whether M is positive definite, only semidefinite, or neither, which is an error. */
import type { Command } from '../device/commands.js';
import type { Span } from '../device/storage.js';
import { ROUNDINGS } from '../device/survey.js';
import type { Inertia } from '../direct/report.js';
import { epsilonOf } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { inTurns } from '../runtime/event-loop.js';
import { type FactorSettings, ShiftedFactors } from './factors.js';
import { estimateNorm, type Pencil } from './pencil.js';
import { type Operand, tooFewEigenvalues } from './problem.js';
import { diagonalMatrix, entriesOf, shifted } from './shifted.js';

/** With its diagonal as a preconditioner, the mass matrix of a mesh takes 20 to 80. */
const MOST_STEPS = 200;
/** A random vector has less than this along a given direction once in 700 times. */
const UNLIKELY = 1e-3;

export function indefiniteMass(evidence: string): SparsolveError {
  return new SparsolveError('invalid-value', `M must be positive semidefinite, but is indefinite: ${evidence}`);
}

/**
 * Runs CG on M, scaled by its diagonal, with a random right-hand side. While all curvatures are positive, the residual
 * loses nothing along an eigenvector whose eigenvalue is not. So a residual that has become tiny shows that there is none,
 * at a small part of the cost of factors. Rows without mass are left out.
 */
export async function looksDefinite({ space, timesM }: Pencil, M: Operand): Promise<boolean> {
  const [diagonal, keepOnly] = [await M.diagonal?.(), space.vectorScope()];
  const [r, p, scaled] = [...(await space.random(1)), ...space.vectors(2)];
  const scales = diagonal && space.workspace.diagonal(diagonal.map((entry) => entry && entry ** -0.5));
  const factor = scales ? 1 : (await estimateNorm(space, timesM)) ** -0.5;
  const scaling = (out: Span, x: Span): Command =>
    scales ? { kind: 'multiply', out, x, y: scales } : { kind: 'combine', out, alpha: factor, x, beta: 0, y: x };
  if (diagonal?.includes(0))
    space.submit([{ kind: 'multiply', out: r, x: r, y: space.workspace.diagonal(diagonal.map(Math.sign)) }]);
  space.submit([{ kind: 'copy', out: p, x: r }]);
  const freeProducts = space.vectorScope();
  let square = (await space.norms([r]))[0] ** 2;
  for (let step = 0; step < MOST_STEPS && square > UNLIKELY ** 2 && factor < Infinity; step++) {
    space.submit([scaling(scaled, p)]);
    const [q] = await timesM([scaled]);
    const [[curvature, length]] = await space.sums([q], 2, (_, slots) => [
      scaling(q, q),
      { kind: 'dot', x: p, y: q, into: slots[0] },
      { kind: 'dot', x: p, y: p, into: slots[1] },
    ]);
    const rounding = ROUNDINGS * epsilonOf(space.dtype) * length;
    if (curvature < -rounding) throw indefiniteMass('xᴴMx is negative for some x');
    if (curvature <= rounding) break;
    const [[next]] = await space.sums([q], 1, (_, [plain]) => [
      { kind: 'combine', out: r, alpha: 1, x: r, beta: -square / curvature, y: q, squares: { plain } },
    ]);
    space.submit([{ kind: 'combine', out: p, alpha: 1, x: r, beta: next / square, y: p }]);
    square = next;
    freeProducts();
  }
  keepOnly();
  return square <= UNLIKELY ** 2;
}

/** Settles by factors what `looksDefinite` has left open: that no eigenvalue is negative, and that k are positive. */
export async function checkSemidefinite(
  pencil: Pencil,
  { diagonal }: Operand,
  settings: FactorSettings,
): Promise<void> {
  const [{ space, problem }, { context }] = [pencil, settings];
  const { M } = await entriesOf(pencil, context);
  const sizes = (await diagonal?.()) as Float64Array;
  const allowance = sizes.map((entry) => entry * ROUNDINGS * epsilonOf(problem.dtype) || 1);
  const entries = { A: M, M: diagonalMatrix(allowance, space.dtype) };
  using factors = new ShiftedFactors({ ...settings, admit: undefined });
  const inertiaAt = async (shift: number): Promise<Inertia> =>
    factors.factor(await inTurns(shifted(entries, shift, 1), context));
  const { positive } = await inertiaAt(1);
  const { negative } =
    positive + (problem.M?.survey?.emptyRows ?? 0) < problem.rows ? await inertiaAt(-1) : { negative: 0 };
  if (negative > 0)
    throw indefiniteMass(negative === 1 ? 'it has a negative eigenvalue' : `it has ${negative} negative eigenvalues`);
  if (positive < problem.k) throw tooFewEigenvalues(problem.k, `only ${positive}`);
}
