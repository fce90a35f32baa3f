/** The preconditioner for saddle points: its iterations and the error in x, on each kind of system. */
import { expect, test } from 'vitest';
import {
  type CsrMatrix,
  createSolver,
  gallery,
  matmul,
  type SolverOptions,
  scale,
  solve,
  submatrix,
  toCsr,
  transpose,
} from '../../dist/index.js';
import { range } from '../conformance/matrices.js';
import { reshaped } from '../solve/families.js';
import { describeAll } from '../solve/precision.js';
import { distance, expectSolved, norm, product } from '../solve/systems.js';
import { describeOnly } from '../support/backends.js';
import { randomVector, uniform } from '../support/random.js';
import * as problems from './problems.js';

/** Solves for a known x, each of whose entries has the given size, and returns the iterations of its one attempt. */
async function iterationsOn(A: CsrMatrix, options: SolverOptions = {}, sizeOf = (_: number) => 1): Promise<number> {
  const x = randomVector(A.dtype, A.rows, 1).map((value, i) => value * sizeOf(i));
  const b = product(A, x);
  const result = await solve(A, b, { backend: 'cpu', preconditioner: 'schur', ...options });
  expectSolved(A, b, result);
  expect(result.attempts).toHaveLength(1);
  const errors = result.x.map((value, i) => (value - x[i]) / sizeOf(i));
  expect(norm(errors) / Math.sqrt(A.rows)).toBeLessThan(A.dtype === 'f32' ? 1e-3 : 1e-5);
  return result.iterations;
}

describeAll('schur', (backend) => {
  test.each([
    ['gmres', 'f64', 30],
    ['minres', 'f32', 40],
  ] as const)('solves Stokes flow under %s in %s', async (method, dtype, most) => {
    expect(await iterationsOn(gallery('stokes3d:6', { dtype }), { backend, method })).toBeLessThan(most);
  });

  test('solves a flow in units that single precision cannot hold', async () => {
    const A = scale(problems.darcy(6), 1e60);
    expect(await iterationsOn(A, { backend }, (i) => (i < 3 * 216 ? 1e-11 : 1))).toBeLessThan(35);
  });

  test('leaves the pressure of an enclosed flow with a mean of zero', async () => {
    const A = problems.stokes(6, true);
    const x = randomVector('f64', A.rows, 1);
    const mean = x.subarray(-216).reduce((sum, value) => sum + value) / 216;
    const shortest = x.map((value, i) => (i < A.rows - 216 ? value : value - mean));
    for (const method of ['gmres', 'minres'] as const) {
      const result = await solve(A, product(A, x), { backend, method, preconditioner: 'schur' });
      expect(result.converged).toBe(true);
      expect(distance(result.x, shortest)).toBeLessThan(1e-5 * norm(x));
    }
  });
});

describeOnly('cpu', 'schur', () => {
  test.each([
    ['Stokes flow', problems.stokes, 8, 25],
    ['a time step', (n) => problems.unsteady(n, 0.5), 8, 25],
    ['a short time step', (n) => problems.unsteady(n, 30), 8, 25],
    ['a viscous stress', problems.withStress, 8, 35],
    ['a mean pressure', problems.withMeanPressure, 8, 40],
    ['an unknown that is in every constraint', problems.withDenseColumn, 8, 30],
    ['multipliers on an edge', problems.heldAtEdge, 40, 25],
    ['multipliers through a mass matrix', problems.heldWeakly, 40, 30],
    ['a multiplier for the mean', problems.heldByMean, 40, 25],
  ])('takes few iterations on %s, and hardly more at twice the resolution', async (_, make, n, most) => {
    const [coarse, fine] = [await iterationsOn(make(n)), await iterationsOn(make(2 * n))];
    expect(fine).toBeLessThan(Math.min(most, 1.5 * coarse));
    expect(await iterationsOn(make(n), { method: 'minres' })).toBeLessThan(3 * most);
  });

  test('takes the stand-in that suits Darcy flow, where a diagonal one is slow', async () => {
    const [A, sizeOf] = [problems.darcy(14), (i: number) => (i < 3 * 14 ** 3 ? 1e-11 : 1)];
    const chosen = await iterationsOn(A, {}, sizeOf);
    const { B } = problems.flow(14);
    const approximation = reshaped(matmul(B, transpose(B)), (i, j, re) => (i === j ? [[i, j, re]] : []));
    expect(chosen).toBeLessThan(25);
    expect(await iterationsOn(A, { preconditioner: { type: 'schur', approximation } }, sizeOf)).toBeGreaterThan(
      3 * chosen,
    );
  });

  test('coarsens a mass matrix only where some of the flow is free', async () => {
    const { K, B } = problems.flow(10);
    const levelsWith = async (isFree: (i: number) => boolean) => {
      const A = problems.saddle(
        reshaped(K, (i, j, re) => [[i, j, i === j && !isFree(i) ? 2 * re : re]]),
        B,
      );
      using solver = await createSolver(A, { backend: 'cpu', preconditioner: 'schur' });
      return solver.hierarchy?.levels.length;
    };
    expect(await levelsWith(() => false)).toBe(1);
    expect(await levelsWith((i) => i >= 1500 && i < 1600)).toBeGreaterThan(1);
  });

  test.each([problems.heldAtEdge, problems.heldWeakly, problems.heldByMean])(
    'solves a small system whose first block is singular (%#)',
    async (make) => expect(await iterationsOn(make(6))).toBeLessThan(25),
  );

  test.each([0.02, 20])('takes constraints with a block of weight %d', async (weight) => {
    const { A, constraints } = problems.stabilized(10, weight);
    const preconditioner = { type: 'schur', constraints: constraints.toReversed() } as const;
    expect(await iterationsOn(A, { preconditioner })).toBeLessThan(25);
    expect(await iterationsOn(A, { preconditioner, method: 'minres' })).toBeLessThan(55);
  });

  test.each([
    [0.3, 35],
    [5, 150],
  ])('solves Oseen flow at a Péclet number of %d', async (peclet, most) => {
    expect(await iterationsOn(problems.oseen(14, peclet))).toBeLessThan(most);
  });

  const A = gallery('stokes3d:8');
  const isPressure = (i: number) => i % 4 === 3;
  const byPart = (ofVelocity: number, ofPressure: number) =>
    range(A.rows).map((i) => (isPressure(i) ? ofPressure : ofVelocity));
  const next = uniform(3);
  const shuffled = range(A.rows)
    .map((i) => [next(), i])
    .sort(([a], [b]) => a - b)
    .map(([, i]) => i);
  const isHeld = (i: number) => i < 256 && i % 4 === 1;

  test.each([
    ['negated', scale(A, -1)],
    ['with its constraints negated', scale(A, { rows: byPart(1, -1) })],
    ['with its constraints in other units', scale(A, { rows: byPart(1, 1e-9) })],
    ['near the top of the range', scale(A, 1e200)],
    ['near the bottom of the range', scale(A, 1e-200)],
    ['in a random order', submatrix(A, shuffled, shuffled)],
    [
      'with zeros stored on its diagonal',
      reshaped(A, (i, j, re) => [
        [i, j, re],
        [i, i, 0],
      ]),
    ],
    ['with unit rows', reshaped(A, (i, j, re) => (isHeld(i) ? (i === j ? [[i, j, 1]] : []) : [[i, j, re]]))],
    ['with penalties', reshaped(A, (i, j, re) => [[i, j, i === j && isHeld(i) ? 1e30 : re]])],
    ['negated, with penalties', reshaped(A, (i, j, re) => [[i, j, i === j && isHeld(i) ? 1e30 : -re]])],
  ])('is about as quick on a flow that is %s', async (_, changed) => {
    expect(await iterationsOn(changed)).toBeLessThan(1.6 * (await iterationsOn(A)));
  });

  test.each(['gmres', 'minres'] as const)('is as quick under %s with the viscosity of rock', async (method) => {
    const units = byPart(1e10, 1e-10);
    const found = await iterationsOn(scale(A, { rows: units, cols: units }), { method }, (i) => 1 / units[i]);
    expect(found).toBeLessThan(1.3 * (await iterationsOn(A, { method })));
  });

  test('takes an enclosed flow with one pressure held by a unit row', async () => {
    const enclosed = problems.stokes(8, true);
    const last = enclosed.rows - 1;
    const pinned = reshaped(enclosed, (i, j, re) => [i === last ? [i, i, 1 / 3] : [i, j, re]]);
    expect(await iterationsOn(pinned)).toBeLessThan(45);
  });

  test('has iterations in single precision for bicgstab too', async () => {
    expect(await iterationsOn(toCsr(A, { dtype: 'f32' }), { method: 'bicgstab' })).toBeLessThan(12);
  });
});
