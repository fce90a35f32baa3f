/** Pencils whose unknowns, or whose eigenvalues, differ in size by many orders. */
import { expect, test } from 'vitest';
import { add, type CsrMatrix, fromDiagonal, gallery, scale, submatrix } from '../../dist/index.js';
import { uniform } from '../support/random.js';
import { denseSpectrum, describeSolvers, gridSpectrum, link, matrixOf, range, wanted } from './support.js';

const SEEDS = [1, 2, 3, 4];

/** DAD and D², which have the eigenvalues of A. */
function inMixedUnits(A: CsrMatrix, seed: number) {
  const random = uniform(seed);
  const units = range(A.rows).map(() => 2 ** Math.round(24 * random() - 12));
  return { A: scale(A, { rows: units, cols: units }), M: fromDiagonal(units.map((unit) => unit ** 2)) };
}

/** Each value to its own size, since one of them dwarfs the others. */
function expectEach(values: Float64Array, expected: number[]): void {
  const errors = expected.map((value, j) => Math.abs(values[j] / value - 1));
  expect(Math.max(...errors), `found ${values.join(' ')}`).toBeLessThan(1e-8);
}

describeSolvers('mixed units', ({ expectSolved }) => {
  test.each(SEEDS)('hide no copy of one of the largest eigenvalues, with the seed %d', async (seed) => {
    const { A, M } = inMixedUnits(gallery('laplacian3d:7'), seed);
    await expectSolved(A, { M, k: 17, which: 'largest', method: 'lanczos' }, gridSpectrum(7, 3));
  });

  test.each(SEEDS)('leave the smallest of an indefinite A accurate, with the seed %d', async (seed) => {
    const { A, M } = inMixedUnits(add(gallery('laplacian2d:8'), fromDiagonal(range(64).map(() => -3.99))), seed);
    const spectrum = gridSpectrum(8, 2).map((value) => value - 3.99);
    await expectSolved(A, { M, k: 40 }, spectrum);
  });

  test.each(SEEDS)('do not let many copies pass for a nearer value, with the seed %d', async (seed) => {
    const n = 465;
    const { A, M } = inMixedUnits(
      matrixOf(
        n,
        range(n - 1).flatMap((i) => link(0, i + 1)),
      ),
      seed,
    );
    const { values } = await expectSolved(A, { M, k: 1, which: { near: 0.47 } }, [0, 1, n]);
    expect(Math.abs(values[0])).toBeLessThan(1e-9);
  });
});

describeSolvers('eigenvalues that dwarf the other wanted ones', ({ expectSolved }) => {
  test.each([-1e9, -1e15])('do not hide copies from the count, at %d', async (outlier) => {
    const spectrum = [outlier, ...range(11).map(() => 1), ...range(400).map((j) => 1.5 + j / 10)];
    const options = { k: 15, method: 'lanczos' } as const;
    expectEach((await expectSolved(fromDiagonal(spectrum), options, spectrum)).values, wanted(spectrum, options));
  });

  test.each([1e14, 1e20, 1e30])('may be fewer than k, as two penalties of %d are', async (penalty) => {
    const [grid, held] = [gallery('laplacian2d:7'), [3, 24]];
    const A = add(grid, fromDiagonal(range(49).map((i) => (held.includes(i) ? penalty : 0))));
    const free = range(49).filter((i) => !held.includes(i));
    const [spectrum, options] = [
      [...denseSpectrum(submatrix(grid, free, free)), penalty, penalty],
      { k: 10, which: 'largest' },
    ] as const;
    expectEach((await expectSolved(A, options, spectrum)).values, wanted(spectrum, options));
  });

  test.each(['jacobi', 'amg'] as const)('are found at either end by LOBPCG with %s', async (preconditioner) => {
    const grid = gallery('laplacian2d:20');
    const A = add(grid, fromDiagonal(range(grid.rows).map((i) => (i === 7 ? 1e30 : i === 300 ? -1e25 : 0))));
    for (const which of ['smallest', 'largest'] as const)
      await expectSolved(A, { k: 1, which, preconditioner }, [-1e25, 1e30]);
  });

  test.each(['smallest', 'largest'] as const)('may precede a multiple zero among the %s', async (which) => {
    const [n, random] = [300, uniform(1)];
    const masses = range(n).map(() => 10 ** (4 * random() - 2));
    const star = matrixOf(
      n,
      range(n - 1).flatMap((i) => link(0, i + 1, -1).slice(2)),
    );
    const end = Math.sqrt(masses.slice(1).reduce((sum, mass) => sum + 1 / mass / masses[0], 0));
    await expectSolved(star, { M: fromDiagonal(masses), k: 40, which }, [-end, ...range(n - 2).map(() => 0), end]);
  });
});
