import { expect, test } from 'vitest';
import { type CsrMatrix, createSolver, csr, gallery, type SolveResult, solve } from '../../dist/index.js';
import { arrayTypeOf } from '../../dist/matrix/dtype.js';
import { range } from '../conformance/matrices.js';
import {
  definite,
  describeTypes,
  indefinite,
  nonsymmetric,
  rectangular,
  reshaped,
  withoutDiagonal,
} from '../solve/families.js';
import { describeAtLength, realOn } from '../solve/precision.js';
import { expectHonest, expectSolved, network, product } from '../solve/systems.js';
import { describeOnly } from '../support/backends.js';
import { deviceForEachTest } from '../support/devices.js';
import { fromRows } from '../support/matrices.js';
import { randomVector } from '../support/random.js';

const routeOf = ({ attempts }: SolveResult) =>
  attempts.map(({ method, preconditioner }) => `${method}+${preconditioner}`);

/** Symmetric with a positive diagonal, which suggests CG, but indefinite. */
const DECEPTIVE_ROWS = [
  [1, 2, 0],
  [2, 1, 2],
  [0, 2, 1],
];
const DECEPTIVE = fromRows(DECEPTIVE_ROWS);

/** A long chain, which CG with Jacobi crosses one node in an iteration. */
const CHAIN = network('f64', 1500, { shift: 1e-6, reach: [1] });

/** Half of its rows dominate, so it looks easy, but Jacobi must cross the other half. */
const HALF_EASY = reshaped(network('f64', 3000, { shift: 0, contrast: 1, reach: [1] }), (i, j, re) => [
  [i, j, i === j && i < 1500 ? re + 1 : re],
]);

/** With the preconditioner named, the attempts are CG and then MINRES. */
const JACOBI = { preconditioner: 'jacobi' } as const;

describeTypes('auto', (backend, dtype) => {
  const hollow = reshaped(
    definite(dtype, 60),
    (i, j, re, im) => [
      [i, j + 60, re, im],
      [j + 60, i, re, -im],
    ],
    {
      rows: 120,
      cols: 120,
    },
  );

  test.each([
    ['positive definite', definite(dtype, 120)],
    ['Hermitian with a diagonal of both signs', indefinite(dtype, 120)],
    ['Hermitian without a diagonal', hollow],
    ['not Hermitian', nonsymmetric(dtype, 120)],
    ['not Hermitian and without a diagonal', withoutDiagonal(dtype, 120)],
    ['rectangular', rectangular(dtype, 120, 200)],
  ])('solves a system that is %s, in two attempts at most', async (_, A) => {
    const b = randomVector(dtype, 120, 1);
    const result = await solve(A, b, { backend });
    expectSolved(A, b, result);
    expect(result.attempts.length).toBeLessThanOrEqual(2);
    expect(result.backend).toBe(backend);
  });
});

describeAtLength('auto', (backend) => {
  const device = deviceForEachTest(backend);
  const real = realOn(backend);
  const deceptive = fromRows(DECEPTIVE_ROWS, real);

  test.skipIf(backend === 'webgpu')(
    'tells a complex symmetric matrix from a Hermitian one, and sees one entry that breaks symmetry',
    async () => {
      const symmetric = reshaped(definite('c128', 90), (i, j, re, im) => [[i, j, re, i < j ? im : -im]]);
      const flawed = reshaped(definite('c128', 90), (i, j, re, im) => [
        [i, j, i === 88 && j === 89 ? 0.5 * re : re, im],
      ]);
      for (const A of [symmetric, flawed]) {
        const b = randomVector('c128', 90, 1);
        const result = await solve(A, b, { backend });
        expectSolved(A, b, result);
        expect(result.reason).toContain('not Hermitian');
      }
    },
  );

  test('chooses for a matrix on the device as for one on the host', async () => {
    const b = randomVector(real, 90, 1);
    for (const A of [definite, indefinite, nonsymmetric, withoutDiagonal].map((family) => family(real, 90))) {
      const [resident, onHost] = [await solve(await device().matrix(A), b), await solve(A, b, { backend })];
      expectSolved(A, b, resident);
      expect([routeOf(resident), resident.backend]).toEqual([routeOf(onHost), backend]);
    }
  });

  test('moves to a stronger choice when progress is poor, and a solver stays with it', async () => {
    const b = product(
      HALF_EASY,
      range(3000, (i) => Math.sin(i / 500)),
    );
    using solver = await createSolver(HALF_EASY, { backend, method: 'cg' });
    const first = await solver.solve(b);
    expectSolved(HALF_EASY, b, first);
    expect(first.attempts.length).toBeGreaterThan(1);
    expect(first.attempts[0].iterations).toBeLessThan(1000);
    const { method, preconditioner, status, iterations, residual } = first;
    expect(first.attempts.at(-1)).toEqual({ method, preconditioner, backend, status, iterations, residual });
    expect([solver.method, solver.preconditioner]).toEqual([method, preconditioner]);

    const last = routeOf(first).slice(-1);
    expect(routeOf(await solver.solve(b))).toEqual(last);
    await solver.update(HALF_EASY);
    expect(routeOf(await solver.solve(b))).toEqual(last);
  });

  test('leaves CG when the matrix turns out to be indefinite', async () => {
    const [b, x0] = [new Float64Array([1, -1, 2]), new Float64Array([0.1, 0, 0])];
    const result = await solve(DECEPTIVE, b, { ...JACOBI, backend, x0, out: x0.slice() });
    expectSolved(DECEPTIVE, b, result);
    expect(result.attempts[0]).toMatchObject({ method: 'cg', status: 'indefinite' });
  });

  test('keeps b and x0 for later attempts when out is one of them', async () => {
    const [a, b] = [await device().matrix(deceptive), [1, -1, 2]];
    const x0 = arrayTypeOf(real).of(0.1, 0, 0);
    const expected = await solve(a, b, { ...JACOBI, x0 });
    expect(expected.attempts.length).toBeGreaterThan(1);
    for (const k of [0, 1]) {
      const [onHost, resident] = [
        [new (arrayTypeOf(real))(b), x0.slice()],
        [device().vector(b, real), device().vector(x0)],
      ] as const;
      expect((await solve(a, onHost[0], { ...JACOBI, x0: onHost[1], out: onHost[k] })).x).toEqual(expected.x);
      await solve(a, resident[0], { ...JACOBI, x0: resident[1], out: resident[k] });
      expect(await resident[k].read()).toEqual(expected.x);
    }
  });

  test('moves only what was not named', async () => {
    const b = [1, -1, 2];
    const [byMethod, byPreconditioner, byBoth] = [
      await solve(DECEPTIVE, b, { backend, method: 'cg' }),
      await solve(DECEPTIVE, b, { backend, preconditioner: 'jacobi' }),
      await solve(DECEPTIVE, b, { backend, method: 'cg', preconditioner: 'jacobi' }),
    ];
    expectHonest(DECEPTIVE, b, byMethod);
    expect(new Set(byMethod.attempts.map(({ method }) => method))).toEqual(new Set(['cg']));
    expectSolved(DECEPTIVE, b, byPreconditioner);
    expect(new Set(byPreconditioner.attempts.map(({ preconditioner }) => preconditioner))).toEqual(new Set(['jacobi']));
    expect([routeOf(byBoth), byBoth.status]).toEqual([['cg+jacobi'], 'indefinite']);
  });

  test("ends the solve at the user's own maxIterations", async () => {
    const b = randomVector('f64', CHAIN.rows, 1);
    const result = await solve(CHAIN, b, { ...JACOBI, backend, maxIterations: 20 });
    expectHonest(CHAIN, b, result);
    expect(result).toMatchObject({ status: 'max-iterations', iterations: 20 });
    expect(routeOf(result)).toEqual(['cg+jacobi']);
  });

  test.each(['abort', 'dispose'])('can be ended by %s in a later attempt, and keeps no memory', async (how) => {
    const [a, controller] = [await device().matrix(deceptive), new AbortController()];
    const { used } = device().memory();
    const solver = await createSolver(a, JACOBI);
    // Only the second attempt, MINRES, gets as far as a report.
    const end = () => (how === 'abort' ? controller.abort(new Error('aborted')) : solver.dispose());
    const outcome = solver.solve([1, -1, 2], { signal: controller.signal, onProgress: end });
    await expect(outcome).rejects.toThrow(how);
    if (how === 'abort') expectSolved(deceptive, [1, -1, 2], await solver.solve([1, -1, 2]));
    solver.dispose();
    expect(device().memory().used).toBe(used);
  });

  test('says what to try next when nothing reaches the tolerance', async () => {
    const [A, b] = [nonsymmetric('f32', 40), randomVector('f32', 40, 1)];
    const result = await solve(A, b, { backend, rtol: 1e-12 });
    expectHonest(A, b, result, { rtol: 1e-12 });
    expect(result).toMatchObject({ status: 'stagnated', advice: expect.stringContaining('f64') });
    expect(result.residual).toBeLessThan(1e-5);
  });

  test.each([
    ['a Laplacian without a boundary', network('f64', 30, { shift: 0, contrast: 1 })],
    ['a matrix with an empty row', reshaped(nonsymmetric('f64', 30), (i, j, re) => (i === 7 ? [] : [[i, j, re]]))],
    ['a matrix of rank one', fromRows(range(30).map((i) => range(30, (j) => (i + 1) * (1 + (j % 3)))))],
  ])('solves %s where that is possible, and otherwise fits it', async (name, A) => {
    const consistent = product(A, randomVector('f64', 30, 1));
    expectSolved(A, consistent, await solve(A, consistent, { backend }));
    const b = randomVector('f64', 30, 2).map((value) => value + 1);
    const result = await solve(A, b, { backend });
    expectHonest(A, b, result);
    // Single precision cannot tell a singular matrix from an ill-conditioned one, but a Laplacian's rows show it.
    expect(result.status).toBe(backend === 'webgpu' && !name.includes('Laplacian') ? 'stagnated' : 'least-squares');
  });
});

test('auto keeps small problems of every kind on the CPU', async () => {
  for (const A of [gallery('convection2d:30'), indefinite('f64', 900), withoutDiagonal('f64', 900), CHAIN]) {
    const { converged, attempts } = await solve(A, randomVector('f64', A.rows, 1));
    expect([converged, new Set(attempts.map(({ backend }) => backend))]).toEqual([true, new Set(['cpu'])]);
  }
});

describeOnly('cuda', 'auto with a GPU', () => {
  function twice(n: number): CsrMatrix {
    const [rowPtr, colIdx] = [n + 1, n].map((length) => new Int32Array(length).map((_, i) => i));
    return csr({ rows: n, cols: n, rowPtr, colIdx, values: new Float32Array(n).fill(2) });
  }

  test('runs a large problem there', async () => {
    const { x, ...result } = await solve(twice(1_000_000), new Float32Array(1_000_000).fill(1));
    expect(result).toMatchObject({ converged: true, backend: 'cuda' });
    expect(x.every((value) => Math.abs(value - 0.5) < 1e-5)).toBe(true);
  });
});

describeOnly('cpu', 'a method for Hermitian matrices that fails on another', () => {
  test.each(['cg', 'minres'] as const)('is told so: %s', async (method) => {
    const A = gallery('convection2d:20');
    const result = await solve(A, new Float64Array(A.rows).fill(1), { backend: 'cpu', method, maxIterations: 200 });
    expect(result.advice).toContain(`${method} needs a Hermitian A, and this one is not`);
  });
});
