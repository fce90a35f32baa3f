/** Spectra and pencils of the kinds that simulations give, against closed forms or a dense solver. */
import { expect, test } from 'vitest';
import {
  add,
  type CsrMatrix,
  fromBlocks,
  fromDiagonal,
  gallery,
  identity,
  scale,
  submatrix,
  toCsr,
  transpose,
} from '../../dist/index.js';
import { expectError } from '../support/errors.js';
import { uniform } from '../support/random.js';
import {
  chain,
  denseSpectrum,
  describeSolvers,
  expectValues,
  gridSpectrum,
  inType,
  link,
  matrixOf,
  type Options,
  range,
  wanted,
} from './support.js';

const METHODS = ['lanczos', 'lobpcg'] as const;
const GRID = gallery('laplacian2d:16');
const shiftedBy = (A: CsrMatrix, shift: number) => add(A, identity(A.rows), { beta: shift });

/** Copies of a matrix along the diagonal. */
function repeated(A: CsrMatrix, count: number): CsrMatrix {
  return fromBlocks(range(count).map((i) => range(count).map((j) => (i === j ? A : null))));
}

function path(n: number) {
  const A = matrixOf(
    n,
    range(n - 1).flatMap((i) => link(i, i + 1)),
  );
  return { A, spectrum: range(n).map((j) => 4 * Math.sin((Math.PI * j) / (2 * n)) ** 2) };
}

/** Linear elements on a rod between two walls, with the consistent mass. */
function rod(n: number) {
  const [K, M] = [chain(n), chain(n, 4 / 6, 1 / 6)];
  return { A: K.A, M: M.A, spectrum: K.spectrum.map((value, j) => value / M.spectrum[j]) };
}

describeSolvers('repeated eigenvalues', ({ eigs, expectSolved }) => {
  test.each(METHODS)('more copies than a block has vectors are all found by %s', async (method) => {
    const { A, spectrum } = path(12);
    await expectSolved(
      repeated(A, 21),
      { k: 25, method },
      range(21).flatMap(() => spectrum),
    );
  });

  test('the inertia finds copies that are missing from the middle of the wanted ones', async () => {
    const spectrum = [1, ...range(19).map(() => 2), 2.5, 2.6, ...range(300).map((j) => 3 + j / 10)];
    for (const which of ['smallest', { near: 1.9 }] as const)
      await expectSolved(fromDiagonal(spectrum), { k: 22, which }, spectrum);
  });

  test.each(METHODS)('%s is not misled by exact guesses at other pairs', async (method) => {
    const { vectors: x0 } = await eigs(GRID, { k: 8, which: { near: 1 } });
    await expectSolved(GRID, { k: 8, x0, method }, gridSpectrum(16, 2));
  });

  test.each([0, 1, -3])('all eigenvalues of %d times the identity are the same', async (value) => {
    for (const which of ['smallest', 'largest', { near: value }] as const) {
      for (const method of METHODS)
        await expectSolved(
          scale(identity(40), value),
          { k: 11, which, method },
          range(40).map(() => value),
        );
    }
  });
});

describeSolvers('the factors that count the eigenvalues', ({ expectSolved }) => {
  test.each([
    ['f64', 'smallest'],
    ['c128', 'smallest'],
    ['f64', 'largest'],
  ] as const)('also take steps, in %s for the %s', async (dtype, which) => {
    const options = { k: 20, which, method: 'lanczos' } as const;
    const { iterations } = await expectSolved(inType(gallery('laplacian2d:30'), dtype), options, gridSpectrum(30, 2));
    // With one shift it takes 24 or 25.
    expect(iterations).toBeLessThan(23);
  });

  test('count more copies than a block has vectors', async () => {
    const spectrum = [...range(9).map(() => 1), ...range(600).map((j) => 2 + j)];
    await expectSolved(fromDiagonal(spectrum), { k: 14, method: 'lanczos' }, spectrum);
  });
});

describeSolvers('spectra that are awkward for a shift', ({ expectSolved }) => {
  const line = chain(150);
  const outlier = fromBlocks([
    [fromDiagonal([-1e4, -50]), null],
    [null, line.A],
  ]);
  const CASES: Record<string, [CsrMatrix, number[], Options]> = {
    'an indefinite A': [shiftedBy(GRID, -1.3), gridSpectrum(16, 2).map((value) => value - 1.3), { k: 7 }],
    'a negative definite A': [scale(GRID, -1), gridSpectrum(16, 2).map((value) => -value), { k: 4, which: 'largest' }],
    'a zero diagonal': [shiftedBy(GRID, -4), gridSpectrum(16, 2).map((value) => value - 4), { k: 5, which: 'largest' }],
    'a cluster far from zero': [shiftedBy(line.A, 1000), line.spectrum.map((value) => value + 1000), { k: 5 }],
    'outliers far below a cluster': [outlier, [-1e4, -50, ...line.spectrum], { k: 6 }],
    'the largest with a consistent mass': [rod(150).A, rod(150).spectrum, { k: 4, which: 'largest', M: rod(150).M }],
  };

  test.each(Object.keys(CASES).flatMap((name) => METHODS.map((method) => [name, method] as const)))(
    '%s, by %s',
    async (name, method) => {
      const [A, spectrum, options] = CASES[name];
      const { iterations } = await expectSolved(A, { ...options, method }, spectrum);
      // Where the shift stayed as it began, these would take hundreds.
      if (method === 'lanczos') expect(iterations).toBeLessThan(60);
    },
  );

  test.each([-1e3, 4, 3.999, 8, 1e5])('those nearest to %d', async (near) => {
    const { iterations } = await expectSolved(GRID, { k: 20, which: { near } }, gridSpectrum(16, 2));
    expect(iterations).toBeLessThan(60);
  });

  test.each([
    [1e-150, 1],
    [1e150, 1e-20],
    [2e11, 1e-15],
    [1, 1e100],
  ])('A in units of %d and M in units of %d', async (a, m) => {
    const { A, M, spectrum } = rod(60);
    for (const method of METHODS)
      await expectSolved(
        scale(A, a),
        { k: 4, M: scale(M, m), method },
        spectrum.map((value) => (value * a) / m),
      );
  });
});

describeSolvers('sizes', ({ expectSolved }) => {
  test.each([1, 2, 3, 9, 17])('any k of a matrix of %d rows', async (n) => {
    const { A, M, spectrum } = rod(n);
    for (const k of new Set([1, Math.ceil(n / 2), Math.max(1, n - 1), n])) {
      for (const which of ['smallest', 'largest', { near: 2.2 }] as const) {
        for (const method of METHODS) await expectSolved(A, { k, which, M, method }, spectrum);
      }
    }
  });

  test('many pairs, which need thick restarts, in a complex type', async () => {
    await expectSolved(inType(gallery('laplacian3d:9'), 'c128'), { k: 30, which: { near: 5.1 } }, gridSpectrum(9, 3));
  });

  test('nearly all pairs of a larger matrix', async () => {
    await expectSolved(gallery('laplacian2d:11'), { k: 119 }, gridSpectrum(11, 2));
  });
});

describeSolvers('constraints and singular pencils', ({ eigs, expectSolved }) => {
  const { A: free } = path(50);
  const inner = range(48).map((i) => i + 1);

  test.each(METHODS)('%s holds the fixed unknowns, whatever their rows are', async (method) => {
    const unitRows = add(
      scale(free, { rows: range(50).map((i) => Number(inner.includes(i))) }),
      matrixOf(50, [
        [0, 0, 1],
        [49, 49, 1],
      ]),
    );
    for (const which of ['smallest', 'largest', { near: 1 }] as const) {
      await expectSolved(unitRows, { k: 5, which, fixed: [49, 0], method }, chain(48).spectrum);
      await expectSolved(
        unitRows,
        { k: 5, which, fixed: [49, 0], M: chain(50, 4 / 6, 1 / 6).A, method },
        rod(48).spectrum,
      );
    }
    await expectError(() => eigs(unitRows, { k: 5 }), 'invalid-value', /not symmetric.*list those in fixed/);
  });

  test.each([1e8, 1e16, 1e30])('a penalty of %d, also from a rough guess', async (penalty) => {
    const A = add(
      free,
      matrixOf(50, [
        [0, 0, penalty],
        [49, 49, penalty],
      ]),
    );
    const x0 = range(3).map((j) => range(50).map((i) => Math.cos((i * j) / 16)));
    for (const method of METHODS) {
      const preconditioner = method === 'lobpcg' ? 'amg' : undefined;
      for (const options of [{}, { x0 }]) {
        const { iterations } = await expectSolved(
          A,
          { k: 3, method, preconditioner, ...options },
          chain(48).spectrum,
          1e-7,
        );
        expect(iterations).toBeLessThan(40);
      }
    }
  });

  test.each(METHODS)('%s takes isolated nodes, and unknowns that are in no element', async (method) => {
    const A = fromBlocks([
      [free, null],
      [null, fromDiagonal([0, 0, 0])],
    ]);
    await expectSolved(A, { k: 6, method }, [0, 0, 0, ...path(50).spectrum]);
    await expectSolved(A, { k: 3, method, M: fromDiagonal(range(53).map((i) => Number(i < 51))) }, [
      0,
      ...path(50).spectrum,
    ]);
  });

  test('every part of the spectrum where some unknowns have no mass', async () => {
    const [{ A }, M] = [chain(41), fromDiagonal(range(41).map((i) => i % 2))];
    const spectrum = chain(20).spectrum.map((value) => value / 2);
    for (const options of [
      { k: 20 },
      { k: 3, which: 'largest' },
      { k: 4, which: { near: 1 } },
      { k: 20, method: 'lobpcg' },
    ] as const) {
      await expectSolved(A, { ...options, M }, spectrum);
    }
    await expectError(() => eigs(A, { k: 21, M }), 'invalid-size', /k is 21, but M is singular, and at most 20/);
    await expectError(
      () => eigs(A, { k: 2, M, which: 'largest', preconditioner: 'jacobi' }),
      'not-implemented',
      /M is singular/,
    );
  });

  test.each(METHODS)('%s takes a singular M that has no zero on its diagonal', async (method) => {
    // The roles of a definite pencil are swapped, which turns its eigenvalues over, and makes its zero infinite.
    const [{ A }, M] = [chain(30, 3), path(30).A];
    const spectrum = denseSpectrum(M, A)
      .filter((value) => value > 1e-10)
      .map((value) => 1 / value);
    await expectSolved(A, { k: 5, M, method }, spectrum);
    await expectError(() => eigs(A, { k: 30, M, method }), 'invalid-size', /M is singular, and only 29/);
  });

  test('multipliers that hold some unknowns have no eigenvalue', async () => {
    const B = submatrix(identity(50), [0, 49]);
    const A = fromBlocks([
      [free, transpose(B)],
      [B, null],
    ]);
    const M = fromDiagonal(range(52).map((i) => Number(i < 50)));
    for (const which of ['smallest', 'largest', { near: 0.3 }] as const)
      await expectSolved(A, { k: 6, which, M }, chain(48).spectrum);
  });

  test('a null vector that A and M share has no eigenvalue', async () => {
    const weights = range(29).map((i) => 1 + i / 10);
    const A = matrixOf(
      30,
      weights.flatMap((weight, i) => link(i, i + 1, weight)),
    );
    await expectSolved(A, { k: 4, M: path(30).A }, weights);
  });

  test('a real M goes with a complex A', async () => {
    const masses = range(60).map((i) => 1 + (i % 3));
    const { A } = chain(60);
    await expectSolved(inType(A, 'c128'), { k: 4, M: fromDiagonal(masses) }, denseSpectrum(A, fromDiagonal(masses)));
  });

  test('single precision resolves eigenvalues that are smaller than its test could tell', async () => {
    const { A, spectrum } = chain(3000);
    expectValues(await eigs(toCsr(A, { dtype: 'f32' }), { k: 3 }), wanted(spectrum, { k: 3 }), 1e-6);
  });
});

describeSolvers('random pencils', ({ backend, expectSolved }) => {
  test.each([...range(12), 15, 63, 88, 114])('seed %d agrees with a dense solver', async (seed) => {
    const next = uniform(seed + 100);
    const pick = <T>(...items: T[]): T => items[Math.floor(next() * items.length)];
    const n = 2 + Math.floor(70 * next());
    const [contrast, density, ground] = [pick(1, 1e2, 1e5), pick(0.5, 1, 3), pick(0, 0, 1, -1)];
    const links = (count: number, weight: () => number) =>
      range(Math.ceil(count)).flatMap(() => link(Math.floor(n * next()), Math.floor(n * next()), weight()));
    const A = matrixOf(n, [
      ...links(density * n, () => contrast ** next()),
      ...range(n).map((i) => [i, i, ground * next()] as const),
    ]);
    const lumped = range(n).map((i) => [i, i, 100 ** next()] as const);
    const M = pick(undefined, matrixOf(n, lumped), matrixOf(n, [...lumped, ...links(n, () => 10 * next())]));
    const spectrum = denseSpectrum(A, M);
    const which = pick<Options['which']>('smallest', 'smallest', 'largest', {
      near: pick(...spectrum) * pick(1, 1.01),
    });
    const [k, dtype] = [1 + Math.floor(n * next() ** 2), pick('f64', 'c128')] as const;
    const scaleOfAll =
      Math.max(...spectrum.map(Math.abs)) / (Math.max(...wanted(spectrum, { k, which }).map(Math.abs)) || 1);
    // For so few rows, CUDA's costs would give LOBPCG only Jacobi, which needs factors to fall back on.
    for (const method of typeof which === 'string' && backend === 'cpu' ? METHODS : METHODS.slice(0, 1)) {
      await expectSolved(
        inType(A, dtype),
        { k, which, M: M && inType(M, dtype), method },
        spectrum,
        1e-9 + 1e-13 * scaleOfAll,
      );
    }
  });
});
