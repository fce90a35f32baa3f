/** (A − σM)⁻¹ by a linear solver, for inner eigenvalues where there are no factors. */
import { DeviceMatrix } from '../device/matrix.js';
import { DeviceOperator } from '../device/operator.js';
import type { Span } from '../device/storage.js';
import { DeviceVector } from '../device/vector.js';
import { epsilonOf, unitScale } from '../matrix/dtype.js';
import type { WorkContext } from '../runtime/context.js';
import { inTurns } from '../runtime/event-loop.js';
import { boundsOf } from './bounds.js';
import type { Inverse } from './inverse.js';
import { estimateNorm, type Pencil } from './pencil.js';
import { entriesOf, shifted } from './shifted.js';

/** Sets up a solver with the caller's preconditioner and signal. */
export type MakeSolver = (
  K: DeviceMatrix | DeviceOperator,
  rtol: number,
) => Promise<{ solve(b: DeviceVector, options: { out: DeviceVector }): Promise<unknown>; dispose(): void }>;

/** The inner solves are this much more accurate than the pairs. */
const INNER_SHARE = 1e-3;

function shiftedOperator(
  { problem, device, space, timesA, timesM }: Pencil,
  shift: number,
  unit: number,
): DeviceOperator {
  const { rows, dtype } = problem;
  return new DeviceOperator(device, {
    rows,
    cols: rows,
    dtype,
    async apply(x, y): Promise<void> {
      const keepOnly = space.vectorScope();
      const X = space.vectors(1);
      space.submit([{ kind: 'copy', out: X[0], x: x.span }]);
      const [[product], [image]] = [await timesA(space.masked(X)), await timesM(X)];
      space.submit([{ kind: 'combine', out: y.span, alpha: unit, x: product, beta: -shift * unit, y: image }]);
      keepOnly();
    },
  });
}

/** What it makes lasts as long as the pencil. */
export async function iteratedInverse(pencil: Pencil, makeSolver: MakeSolver, context: WorkContext): Promise<Inverse> {
  const { problem, device, space } = pencil;
  const { A, M, near, rtol, k, dtype } = problem;
  const entries = A.survey && (!M || M.survey) ? await entriesOf(pencil, context) : undefined;
  const size = entries
    ? (await inTurns(boundsOf(entries), context)).least
    : (await estimateNorm(space, pencil.timesA)) / (await estimateNorm(space, pencil.timesM)) || 1;
  // An iteration cannot resolve an eigenvalue that is much closer to the shift than this.
  const [shift, unit] = [near - epsilonOf(dtype) ** 0.4 * Math.max(size, Math.abs(near)), unitScale(size, dtype)];
  const K = entries
    ? await DeviceMatrix.upload(device, await inTurns(shifted(entries, shift, unit), context), false, context)
    : shiftedOperator(pencil, shift, unit);
  const accuracy = Math.max(INNER_SHARE * rtol, 10 * epsilonOf(dtype));
  const solver = space.workspace.adopt(await makeSolver(space.workspace.adopt(K), accuracy));
  return {
    shift,
    side: 0,
    unit,
    // Nothing counts the eigenvalues here, and a block finds no more copies of one than it has vectors.
    width: k,
    async solve(B): Promise<Span[]> {
      const X = space.vectors(B.length);
      for (const [j, span] of B.entries()) {
        using b = new DeviceVector(device, span, 'borrowed');
        using out = new DeviceVector(device, X[j], 'borrowed');
        await context.wait(solver.solve(b, { out }));
      }
      return space.masked(X);
    },
  };
}
