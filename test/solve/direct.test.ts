/** Direct methods through the public interface: their answers, and what their factors say of A. */
import { describe, expect, test } from 'vitest';
import { type CsrMatrix, createSolver, type DType, gallery, solve } from '../../dist/index.js';
import { DTYPES, isComplex, isSingle, partsOf } from '../../dist/matrix/dtype.js';
import {
  DIRECT,
  entriesOf,
  expectConsistent,
  gridLaplacian,
  loadOf,
  scaled,
  tabulate,
  withFixingRows,
} from '../accuracy/support.js';
import { invert, negativeEigenvalues } from '../direct/dense-reference.js';
import {
  distance,
  type Entry,
  fromEntries,
  gridEdges,
  randomMatrix,
  STRUCTURES,
  type Structure,
} from '../direct/support.js';
import { describeBackends } from '../support/backends.js';
import { expectError } from '../support/errors.js';
import { fromRows } from '../support/matrices.js';
import { randomVector } from '../support/random.js';

const N = 30;
const SUITED = {
  definite: ['cholesky', 'ldl', 'lu'],
  hermitian: ['ldl', 'lu'],
  symmetric: ['ldl', 'lu'],
  general: ['lu'],
} as const;

const matrixOf = (structure: Structure, dtype: DType) => randomMatrix(structure, dtype, N, gridEdges(6, 5), 3, 2);
const boundOf = (dtype: DType) => (isSingle(dtype) ? 2e-4 : 1e-12);

/** `reference` is the matrix that the solver's facts are to be of. */
async function expectFacts(solver, reference: CsrMatrix, hasInertia: boolean): Promise<void> {
  const { logDeterminant, sign, condition } = invert(reference);
  const { factors } = solver;
  const digits = isSingle(reference.dtype) ? 3 : 9;
  expect(factors.logDeterminant).toBeCloseTo(logDeterminant, digits);
  const expected = sign.map((part) => expect.closeTo(part, digits));
  expect(factors.determinantSign).toEqual(isComplex(reference.dtype) ? expected : expected[0]);
  if (hasInertia) {
    const negative = negativeEigenvalues(reference);
    expect(factors.inertia).toEqual({ positive: reference.rows - negative, negative, zero: 0 });
  }
  const share = (await solver.condition()) / condition;
  expect(share).toBeGreaterThan(1 / 3);
  expect(share).toBeLessThan(1.001);
}

async function expectSolves(solver, A: CsrMatrix): Promise<void> {
  const x = randomVector(A.dtype, A.rows, 1);
  for (const transpose of [undefined, 'transpose', 'conjugate'] as const) {
    const result = await solver.solve(loadOf(A, x, transpose), { transpose });
    expect(result, transpose).toMatchObject({ status: 'converged', solved: true, preconditioner: 'none' });
    expect(distance(result.x, x), transpose).toBeLessThan(boundOf(A.dtype));
  }
}

describeBackends('direct methods', (backend) => {
  describe.each(DTYPES)('in %s', (dtype) => {
    test.each(STRUCTURES)(
      'solve with a %s matrix and its transposes, and know it as a dense copy does',
      async (structure) => {
        const A = matrixOf(structure, dtype);
        const isHermitian = structure !== 'general' && !(structure === 'symmetric' && isComplex(dtype));
        for (const method of ['direct', ...SUITED[structure]] as const) {
          using solver = await createSolver(A, { backend, method });
          expect(solver.method).toBe(method === 'direct' ? SUITED[structure][0] : method);
          await expectSolves(solver, A);
          await expectFacts(solver, A, isHermitian && method !== 'lu');
          if (!isHermitian || method === 'lu') expect(solver.factors).not.toHaveProperty('inertia');
        }
      },
    );

    test.each(STRUCTURES)('count the fixing rows of a %s matrix in all of that', async (structure) => {
      for (const [kind, diagonal] of [
        ['unit', 1],
        ['unit', -3],
        ['penalty', 1e12],
      ] as const) {
        const A = withFixingRows(matrixOf(structure, dtype), [0, 7, 8], diagonal, kind);
        using solver = await createSolver(A, { backend, method: 'direct' });
        await expectSolves(solver, A);
        await expectFacts(solver, A, false);
      }
    });

    test('leave held unknowns out of all of that', async () => {
      const A = matrixOf('hermitian', dtype);
      const rest = entriesOf(A).filter(([i, j]) => i < N - 2 && j < N - 2);
      using solver = await createSolver(A, { backend, method: 'ldl', fixed: [N - 1, N - 2] });
      await expectFacts(solver, fromEntries(N - 2, rest, dtype), true);
      const x = randomVector(dtype, N, 1);
      const fixedValues = [N - 1, N - 2].flatMap((i) => [...x.subarray(partsOf(dtype) * i, partsOf(dtype) * (i + 1))]);
      const result = await solver.solve(loadOf(A, x, 'transpose'), { transpose: 'transpose', fixedValues });
      expect(distance(result.x, x)).toBeLessThan(boundOf(dtype));
    });
  });

  test('count a penalty among the eigenvalues of its sign', async () => {
    const A = withFixingRows(
      withFixingRows(matrixOf('definite', 'f64'), [2], -1e20, 'penalty'),
      [5, 6],
      1e20,
      'penalty',
    );
    using solver = await createSolver(A, { backend, method: 'ldl' });
    expect(solver.factors).toMatchObject({ inertia: { positive: N - 1, negative: 1, zero: 0 }, determinantSign: -1 });
  });

  test('solve a transposed system whose rows and columns have different units', async () => {
    const [rows, columns] = [(i: number) => 10 ** ((7 * i) % 19), (j: number) => 10 ** -((5 * j) % 13)];
    const A = scaled(matrixOf('general', 'f64'), rows, columns);
    const x = tabulate(N, (i) => (2 + Math.sin(i)) / rows(i));
    const result = await solve(A, loadOf(A, x, 'transpose'), { backend, transpose: 'transpose' });
    expect(result.solved).toBe(true);
    expect(Math.max(...result.x.map((value, i) => Math.abs(value / x[i] - 1)))).toBeLessThan(1e-11);
  });

  test('project a transposed system with the conjugate of the null space', async () => {
    const turned = (angle: number, size: number): [number, number] => [size * Math.cos(angle), size * Math.sin(angle)];
    const A = fromEntries(
      N,
      gridLaplacian([6, 5]).map(([i, j, value]) => [i, j, ...turned(i - j, value)]),
      'c128',
    );
    const wave = (sign: number, size: (i: number) => number) =>
      Float64Array.from(Array.from({ length: N }, (_, i) => turned(sign * i, size(i))).flat());
    const [x, imbalance] = [wave(-1, (i) => i - (N - 1) / 2), wave(-1, () => 1)];
    const b = loadOf(A, x, 'transpose').map((value, k) => value + imbalance[k]);
    const result = await solve(A, b, { backend, transpose: 'transpose', nullSpace: [wave(1, () => 1)] });
    expect(result.solved).toBe(true);
    expect(distance(result.x, x)).toBeLessThan(1e-12);
  });

  test('use the ordering that is asked for, and report the size of its factors', async () => {
    // The hub of a star fills the whole triangle if it comes first, and nothing if it comes last.
    const star = randomMatrix(
      'definite',
      'f64',
      N,
      Array.from({ length: N - 1 }, (_, i) => [0, i + 1]),
      1,
    );
    const hubLast = tabulate(N, (k) => (k + 1) % N);
    for (const ordering of ['natural', 'minimum-degree', 'nested-dissection', 'auto', hubLast] as const) {
      using solver = await createSolver(star, { backend, method: 'cholesky', ordering });
      await expectSolves(solver, star);
      const { nnz, flops, bytes } = solver.factors;
      expect(nnz).toBe(ordering === 'natural' ? (N * (N + 1)) / 2 : 2 * N - 1);
      expect(Math.min(flops, bytes / 8)).toBeGreaterThanOrEqual(nnz);
      if (typeof ordering === 'string' && ordering !== 'auto') expect(solver.factors.ordering).toBe(ordering);
    }
  });

  test('give the same bits on any number of threads', async () => {
    const A = gallery('diffusion3d:16');
    const b = randomVector('f64', A.rows, 1);
    const [one, three] = [
      await solve(A, b, { backend, method: 'direct', threads: 1 }),
      await solve(A, b, { backend, method: 'direct', threads: 3 }),
    ];
    expect(distance(three.x, one.x)).toBe(0);
  });

  test('refuse what does not suit them, with the cause', async () => {
    const [general, definite, b] = [matrixOf('general', 'f64'), matrixOf('definite', 'f64'), new Float64Array(N)];
    const attempt = (A, options) => () => solve(A, b, { backend, method: 'direct', ...options });
    for (const method of ['cholesky', 'ldl'])
      await expectError(attempt(general, { method }), 'invalid-value', /needs a symmetric A.*use lu/);
    await expectError(attempt(definite, { preconditioner: 'jacobi' }), 'not-implemented', /takes no preconditioner/);
    await expectError(attempt({ rows: N, cols: N, dtype: 'f64', apply() {} }, {}), 'invalid-value', /A is a function/);
    await expectError(attempt(definite, { ordering: 'metis' }), 'invalid-value', /ordering/);
    await expectError(
      attempt(definite, { ordering: b }),
      'invalid-value',
      /ordering\[1\] is 0, which is listed before/,
    );
    await expectError(attempt(definite, { ordering: [0] }), 'invalid-size', /ordering/);
    await expectError(
      attempt(definite, { method: 'cg', ordering: 'natural' }),
      'invalid-value',
      /ordering is for the direct/,
    );
    using iterative = await createSolver(definite, { backend, method: 'cg' });
    expect(iterative.factors).toBeUndefined();
    await expectError(() => iterative.condition(), 'not-implemented', /needs the factors/);
    await expectError(() => iterative.solve(b, { transpose: 'transpose' }), 'not-implemented', /needs the factors/);
  });

  test('take a matrix that is unsymmetric by rounding for symmetric, but not one whose asymmetry a penalty hides', async () => {
    const A = matrixOf('definite', 'f64');
    const rounded = scaled(A, (i) => 1 + (i % 3) * Number.EPSILON);
    using solver = await createSolver(rounded, { backend, method: 'cholesky' });
    await expectSolves(solver, rounded);
    const hidden = withFixingRows(
      scaled(A, (i) => 1 + 1e-9 * (i % 3)),
      [0],
      1e30,
      'penalty',
    );
    await expectError(() => createSolver(hidden, { backend, method: 'cholesky' }), 'invalid-value', /symmetric/);
  });

  test.each([
    [
      'a negative eigenvalue',
      [
        [2, 0, 0],
        [0, 1, 3],
        [0, 3, 1],
      ],
      /row [12] /,
    ],
    [
      'a zero on the diagonal',
      [
        [0, 1, 0],
        [1, 0, 0],
        [0, 0, 1],
      ],
      /row [01] /,
    ],
    [
      'a negative penalty',
      [
        [2, 1, 0],
        [1, 2, 1],
        [0, 1, -1e30],
      ],
      /row 2 /,
    ],
  ])('cholesky calls a matrix with %s indefinite, and direct solves it', async (_, rows, row) => {
    const [A, x] = [fromRows(rows), Float64Array.of(1, 2, 3)];
    const result = await solve(A, loadOf(A, x), { backend, method: 'cholesky' });
    expectConsistent(A, loadOf(A, x), result);
    expect(result).toMatchObject({ status: 'indefinite', solved: false, advice: expect.stringMatching(row) });
    expect(distance((await solve(A, loadOf(A, x), { backend, method: 'direct' })).x, x)).toBeLessThan(1e-14);
  });

  describe.each(DIRECT)('%s on a singular matrix', (method) => {
    const held: Entry[] = [...gridLaplacian([3, 3]), [0, 0, 1]];
    test.each([
      ['an empty row', fromEntries(12, [...held, [10, 10, 1], [11, 11, 2]]), /row 9 /],
      ['rows that depend on each other', fromEntries(12, [...held, ...gridLaplacian([3], 9)]), /row (9|10|11) /],
    ])('with %s gives a finite x, a true status and the row', async (_, A, row) => {
      using solver = await createSolver(A, { backend, method });
      const [x, advice] = [randomVector('f64', 12, 1), expect.stringMatching(row)];
      const [consistent, inconsistent] = await solver.solveMany([loadOf(A, x), x]);
      expectConsistent(A, loadOf(A, x), consistent);
      expectConsistent(A, x, inconsistent);
      expect(consistent).toMatchObject({ status: 'converged', advice });
      expect(distance(consistent.x.subarray(0, 9), x.subarray(0, 9))).toBeLessThan(1e-12);
      expect(inconsistent).toMatchObject({ solved: false, advice });
      expect(solver.factors).toMatchObject({ logDeterminant: -Infinity, determinantSign: 0 });
      expect(await solver.condition()).toBe(Infinity);
    });
  });

  test.each(DIRECT)('%s solves the smallest systems, and those at the ends of the range', async (method) => {
    expect((await solve(fromRows([[4]]), [2], { backend, method })).x).toEqual(Float64Array.of(0.5));
    expect(await solve(fromEntries(0, []), [], { backend, method })).toMatchObject({
      solved: true,
      x: new Float64Array(0),
    });
    const x = randomVector('f64', N, 1);
    for (const size of [1e-300, 1e300]) {
      const A = scaled(matrixOf('definite', 'f64'), () => size);
      const result = await solve(A, loadOf(A, x), { backend, method });
      expect(result.solved).toBe(true);
      expect(distance(result.x, x)).toBeLessThan(1e-12);
    }
    const overflowing = await solve(
      scaled(matrixOf('definite', 'f64'), () => 1e-300),
      x.map((value) => value * 1e300),
      { backend, method },
    );
    expect(overflowing.solved).toBe(false);
    expect(overflowing.x.every(Number.isFinite)).toBe(true);
  });
});
