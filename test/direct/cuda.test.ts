/** The direct methods on CUDA, through the public interface, against a dense reference and the CPU. */
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Context } from '../../dist/backends/cuda/context.js';
import { analyse } from '../../dist/direct/analysis/index.js';
import type { SubstitutionOptions } from '../../dist/direct/factorization.js';
import { DeviceFactorization } from '../../dist/direct/on-device.js';
import {
  type CsrMatrix,
  createSolver,
  gallery,
  openDevice,
  type Solver,
  type SolverOptions,
  solve,
  toBsr,
  type Values,
} from '../../dist/index.js';
import { arrayTypeOf, DTYPES, epsilonOf, isComplex, isSingle } from '../../dist/matrix/dtype.js';
import { atOnce } from '../../dist/matrix/steps.js';
import { UNWATCHED } from '../../dist/runtime/context.js';
import { describeOnly, describeStandIn } from '../support/backends.js';
import { expectError } from '../support/errors.js';
import { fromRows } from '../support/matrices.js';
import { randomVector, uniform } from '../support/random.js';
import { REAL_GPU } from '../support/targets.js';
import { invert, negativeEigenvalues } from './dense-reference.js';
import {
  distance,
  type Entry,
  errorOfSolve,
  fromEntries,
  gridEdges,
  ORDERING,
  randomEdges,
  randomMatrix,
  STRUCTURES,
  times,
} from './support.js';

const METHODS = { definite: 'cholesky', hermitian: 'ldl', symmetric: 'ldl', general: 'lu' } as const;
const TRANSPOSES = [undefined, 'transpose', 'conjugate'] as const;
const CASES = DTYPES.flatMap((dtype) =>
  STRUCTURES.filter((structure) => structure !== 'symmetric' || isComplex(dtype)).map((structure) => ({
    dtype,
    structure,
  })),
);

const onCuda = (A: CsrMatrix, options: SolverOptions) => createSolver(A, { backend: 'cuda', ...options });

/** The worst error for random solutions, by default of the substitution alone. */
async function errorOf(
  solver: Solver,
  A: CsrMatrix,
  { columns = 1, transpose, maxIterations = 0 }: SubstitutionOptions & { maxIterations?: number } = {},
) {
  const xs = Array.from({ length: columns }, (_, k) => randomVector(A.dtype, A.rows, k + 1));
  const bs = xs.map((x): Values => new (arrayTypeOf(A.dtype))(times(A, x, transpose)));
  const results = await solver.solveMany(bs, { transpose, maxIterations });
  expect(results[0].backend).toBe('cuda');
  return Math.max(...results.map(({ x }, k) => distance(x as Values, xs[k])));
}

function laplacian(side: number, weight: number): CsrMatrix {
  const entries = gridEdges(side, side).flatMap(([i, j]): Entry[] => [
    [i, i, weight],
    [j, j, weight],
    [i, j, -weight],
    [j, i, -weight],
  ]);
  return fromEntries(side * side, entries);
}

/** Constraints on pairs of neighbours in a grid, which share unknowns. */
function saddlePoint(side: number): CsrMatrix {
  const [n, next] = [side * side, uniform(2)];
  const entries = gridEdges(side, side).flatMap(([i, j]): Entry[] => [
    [i, j, -1],
    [j, i, -1],
  ]);
  for (let i = 0; i < n; i++) entries.push([i, i, 4]);
  for (let c = 0; c < n / 4; c++) {
    for (const i of [2 * c, 2 * c + 1, 2 * c + side]) {
      const value = 0.5 + next();
      entries.push([n + c, i, value], [i, n + c, value]);
    }
  }
  return fromEntries(1.25 * n, entries);
}

describeOnly('cuda', 'a direct method on CUDA', () => {
  describe.each(CASES)('for a $structure matrix in $dtype', ({ dtype, structure }) => {
    const method = METHODS[structure];

    test('has the solutions, determinant, inertia and condition of its dense copy', async () => {
      let compared = 0;
      for (const [seed, n] of (REAL_GPU ? [1, 2, 3, 20, 31, 32, 33, 45, 64, 65, 90] : [1, 3, 33, 70]).entries()) {
        const A = randomMatrix(structure, dtype, n, randomEdges(n, 5, seed), seed, [1, 1e-3][seed % 2]);
        const { logDeterminant, sign, condition } = invert(A);
        const tolerance = 200 * epsilonOf(dtype) * condition;
        if (!(tolerance < 0.1)) continue;
        compared++;
        using solver = await onCuda(A, { method, ordering: seed % 3 === 2 ? 'natural' : 'auto' });
        for (const transpose of TRANSPOSES)
          expect(await errorOf(solver, A, { transpose, maxIterations: 1 })).toBeLessThan(tolerance);
        const facts = solver.factors as NonNullable<Solver['factors']>;
        expect(Math.abs(facts.logDeterminant - logDeterminant)).toBeLessThan(n * tolerance);
        expect(distance(new Float64Array([facts.determinantSign].flat()), new Float64Array(sign))).toBeLessThan(
          n * tolerance,
        );
        const negative = structure === 'definite' || structure === 'hermitian' ? negativeEigenvalues(A) : undefined;
        expect(facts.inertia).toEqual(
          negative === undefined ? undefined : { positive: n - negative, negative, zero: 0 },
        );
        const share = (await solver.condition()) / condition;
        expect(share).toBeGreaterThan(1 / 3);
        expect(share).toBeLessThan(1 + tolerance);
      }
      expect(compared).toBeGreaterThanOrEqual(3);
    });

    test('needs no help from the host, even where its diagonal is too small to pivot on', async () => {
      using device = await openDevice('cuda');
      const A = randomMatrix(structure, dtype, 150, gridEdges(6, 5, 5), 3, 1e-3);
      const analysis = atOnce(analyse(ORDERING, A, { kind: method, threads: 1 }));
      const options = { dtype, complexSymmetric: structure === 'symmetric' };
      const factors = await DeviceFactorization.prepare(device.connection.backend, analysis, options, UNWATCHED);
      expect(await factors.factor((await device.matrix(A)).resident, analysis.scaling, UNWATCHED)).toBeUndefined();
      for (const transpose of TRANSPOSES) {
        expect(errorOfSolve(A, factors, { transpose }, 1)).toBeLessThan(isSingle(dtype) ? 1e-5 : 1e-11);
      }
    });

    test('with fronts of many tiles is solved without refinement, and with the same bits every time', async () => {
      const n = REAL_GPU ? 4000 : 350;
      const A = randomMatrix(structure, dtype, n, randomEdges(n, 6, 1), 3, 10);
      using solver = await onCuda(A, { method });
      const options = { columns: REAL_GPU ? 17 : 2, transpose: 'conjugate' } as const;
      const error = await errorOf(solver, A, options);
      expect(error).toBeLessThan(isSingle(dtype) ? 1e-4 : 1e-12);
      await solver.update(A);
      expect(await errorOf(solver, A, options)).toBe(error);
    });
  });

  test.each(DTYPES)('solves unit rows and triangular parts in %s, transposed too', async (dtype) => {
    const [n, next] = [90, uniform(1)];
    const edges = randomEdges(n, 6, 4).filter(([i, j]) => i !== j && (j < i || (i >= 30 && j < 60)));
    const entries = edges.map(([i, j]): Entry => [i, (7 * j) % n, next() - 0.5, next() - 0.5]);
    for (let i = 0; i < n; i++) entries.push([i, (7 * i) % n, 3 + next(), next()]);
    const A = fromEntries(n, entries, dtype);
    using solver = await onCuda(A, { method: 'lu' });
    for (const transpose of TRANSPOSES)
      expect(await errorOf(solver, A, { transpose, columns: 2 })).toBeLessThan(50 * epsilonOf(dtype));
    expect(solver.factors?.logDeterminant).toBeCloseTo(invert(A).logDeterminant, 3);
  });

  test('solves more right-hand sides than a block holds', async () => {
    const A = gallery('diffusion2d:6');
    using solver = await onCuda(A, { method: 'cholesky' });
    expect(await errorOf(solver, A, { columns: 18 })).toBeLessThan(1e-13);
  });

  test('finds a negative eigenvalue for each constraint of a saddle point, in any order', async () => {
    const A = saddlePoint(12);
    for (const ordering of ['auto', Int32Array.from({ length: A.rows }, (_, k) => A.rows - 1 - k)] as const) {
      using solver = await onCuda(A, { method: 'ldl', ordering });
      expect(await errorOf(solver, A, { maxIterations: 5 })).toBeLessThan(1e-11);
      // With the constraints first, pivots are perturbed.
      const expected = { positive: 144, negative: 36, zero: 0 };
      expect(solver.factors?.inertia ?? (ordering !== 'auto' && expected)).toEqual(expected);
    }
  });

  test.each([
    [
      'an indefinite matrix',
      fromRows([
        [1, 2, 0],
        [2, 1, 0],
        [0, 0, 1],
      ]),
      'cholesky',
    ],
    [
      'a small negative pivot',
      fromRows([
        [1, 1],
        [1, 1 - 1e-10],
      ]),
      'cholesky',
    ],
    [
      'entries whose squares overflow',
      fromRows([
        [1e-300, 1e300],
        [1e300, 1e-300],
      ]),
      'cholesky',
    ],
    ['a saddle point', saddlePoint(6), 'cholesky'],
    ...(['cholesky', 'ldl', 'lu'] as const).flatMap((method) => [
      ['a free grid', laplacian(12, 0.7), method] as const,
      [
        'equal entries',
        fromRows([
          [3, 3, 3],
          [3, 3, 3],
          [3, 3, 3],
        ]),
        method,
      ] as const,
      [
        'an empty row',
        fromRows([
          [2, 0, 1],
          [0, 0, 0],
          [1, 0, 2],
        ]),
        method,
      ] as const,
    ]),
  ] as const)('ends on %s as the CPU does (%#)', async (_, A, method) => {
    const b = randomVector('f64', A.rows, 1);
    const [found, expected] = [
      await solve(A, b, { method, backend: 'cuda' }),
      await solve(A, b, { method, backend: 'cpu' }),
    ];
    expect(expected.solved).toBe(false);
    expect([found.status, found.solved]).toEqual([expected.status, false]);
    expect(found.advice?.replace(/\d[\d.e+-]*/g, '')).toBe(expected.advice?.replace(/\d[\d.e+-]*/g, ''));
    expect([...found.x].every(Number.isFinite)).toBe(true);
  });

  test.each(['definite', 'hermitian', 'general'] as const)(
    'takes new values of a %s matrix from the device, in any units',
    async (structure) => {
      using device = await openDevice('cuda');
      const edges = gridEdges(8, 8);
      const first = randomMatrix(structure, 'f64', 64, edges, 1, 3);
      using solver = await createSolver(await device.matrix(first), { method: METHODS[structure] });
      const { logDeterminant } = invert(first);
      for (const unit of [1.5, 1e-30, 1e30]) {
        const A = { ...first, values: first.values.map((value) => unit * value) };
        const values = await device.matrix(A);
        await solver.update(values);
        expect(await errorOf(solver, A)).toBeLessThan(1e-12);
        expect(solver.factors?.logDeterminant).toBeCloseTo(logDeterminant + 64 * Math.log(unit), 8);
      }
    },
  );

  test('keeps its factors and their facts when an update is aborted', async () => {
    const A = gallery('diffusion2d:10');
    using solver = await onCuda(A, { method: 'cholesky' });
    const controller = new AbortController();
    const { factor } = DeviceFactorization.prototype;
    vi.spyOn(DeviceFactorization.prototype, 'factor').mockImplementationOnce(function (
      this: DeviceFactorization,
      ...given
    ) {
      return factor.apply(this, given).finally(() => controller.abort());
    });
    const updating = solver.update({ ...A, values: A.values.map((value) => 2 * value) }, { signal: controller.signal });
    await expect(updating).rejects.toThrow(/abort/i);
    expect(solver.factors?.logDeterminant).toBeCloseTo(invert(A).logDeterminant, 8);
    expect(await errorOf(solver, A)).toBeLessThan(1e-12);
  });

  test('takes a BSR matrix on the device, and gives all memory back', async () => {
    using device = await openDevice('cuda');
    const A = gallery('elasticity3d:3');
    const resident = await device.matrix(toBsr(A, 3));
    const { used } = device.memory();
    const solver = await createSolver(resident, { method: 'direct' });
    await solver.update(resident);
    expect(await errorOf(solver, A)).toBeLessThan(1e-11);
    solver.dispose();
    expect(device.memory().used).toBe(used);
  });

  test.each([
    ['a chain', (i: number) => [i, i - 1]],
    ['a star', (i: number) => [i, 0]],
  ])('solves %s of 50,000 rows', async (_, edgeOf) => {
    const edges = Array.from({ length: 49_999 }, (_, i) => edgeOf(i + 1) as [number, number]);
    const A = randomMatrix('definite', 'f64', 50_000, edges, 1);
    using solver = await onCuda(A, { method: 'cholesky' });
    expect(await errorOf(solver, A, { maxIterations: 1 })).toBeLessThan(1e-11);
  });

  test.each(DTYPES)('applies incomplete and exact factors in %s as the CPU does', async (dtype) => {
    const A = gallery('diffusion2d:12', { dtype });
    const b = randomVector(dtype, A.rows, 1);
    for (const preconditioner of ['ic0', 'ilu0', 'lu', { type: 'lu', dropTolerance: 0.01 }] as const) {
      const options = { method: 'gmres', preconditioner, maxIterations: 2 } as const;
      const [found, expected] = [
        await solve(A, b, { ...options, backend: 'cuda' }),
        await solve(A, b, { ...options, backend: 'cpu' }),
      ];
      expect(distance(found.x, expected.x)).toBeLessThan(1000 * epsilonOf(dtype));
    }
  });
});

describeStandIn('a direct method on CUDA', () => {
  test('refuses factors that do not fit with their bytes, and the device still works', async () => {
    using device = await openDevice('cuda');
    const [large, small] = [await device.matrix(gallery('diffusion3d:24')), gallery('diffusion2d:6')];
    const { used } = device.memory();
    vi.stubEnv('SPARSOLVE_STAND_IN_MEMORY', String(20 << 20));
    await expectError(
      () => createSolver(large, { method: 'cholesky' }),
      'out-of-memory',
      /factors need .*\(\d+ bytes\).*Try/,
    );
    vi.unstubAllEnvs();
    expect(device.memory().used).toBe(used);
    using solver = await createSolver(await device.matrix(small), { method: 'cholesky' });
    expect(await errorOf(solver, small)).toBeLessThan(1e-13);
  });

  test.each(['f64', 'c128'] as const)(
    'gives the tensor cores their operands of %s in the right lanes',
    async (dtype) => {
      const { attributes } = await Context.of(0);
      const { major } = attributes;
      onTestFinished(() => void Object.assign(attributes, { major }));
      attributes.major = 9;
      const A = randomMatrix('general', dtype, 250, randomEdges(250, 6, 1), 3, 10);
      using solver = await onCuda(A, { method: 'lu' });
      expect(await errorOf(solver, A)).toBeLessThan(1e-12);
    },
  );
});
