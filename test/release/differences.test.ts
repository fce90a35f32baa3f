/** What docs/migrating.md says of sparsolve, where no sample of that page shows it. */
import { expect, test } from 'vitest';
import { bsr, gallery, multiply, solve } from '../../dist/index.js';
import { nonsymmetric } from '../solve/families.js';
import { expectSolved } from '../solve/systems.js';
import { expectError } from '../support/errors.js';
import { fromRows } from '../support/matrices.js';

const CPU = { backend: 'cpu' } as const;

test('a zero on the diagonal is an error under jacobi, and auto solves without it', async () => {
  const A = fromRows([
    [2, 1],
    [1, 0],
  ]);
  await expectError(() => solve(A, [1, 2], { ...CPU, preconditioner: 'jacobi' }), 'invalid-value', /row 1 /);
  expectSolved(A, [1, 2], await solve(A, [1, 2], CPU));
});

test('CG counts its last update of x, so a diagonal matrix takes one iteration under jacobi', async () => {
  const A = fromRows([
    [2, 0],
    [0, 3],
  ]);
  expect(await solve(A, [1, 2], { ...CPU, method: 'cg', preconditioner: 'jacobi' })).toMatchObject({ iterations: 1 });
});

test('both triangles are read, so a stored lower triangle is a triangular system', async () => {
  const lower = fromRows([
    [2, 0],
    [1, 2],
  ]);
  const { x } = await solve(lower, [2, 3], CPU);
  expect([...x]).toEqual([expect.closeTo(1, 7), expect.closeTo(1, 7)]);
});

test("maxIterations counts GMRES's inner steps, not its cycles", async () => {
  const options = { ...CPU, method: 'gmres', preconditioner: 'none', restart: 2, maxIterations: 5 } as const;
  const result = await solve(nonsymmetric('f64', 50), Array(50).fill(1), options);
  expect(result).toMatchObject({ status: 'max-iterations', iterations: 5 });
});

test('a Float32Array is refused beside a matrix of doubles', () =>
  expectError(() => solve(gallery('laplacian2d:2'), new Float32Array(4), CPU), 'invalid-value', /Float32Array/));

test('a BSR product takes blocks of size 1, blocks in any order, and a transpose unless it is masked', async () => {
  const shape = { blockRows: 2, blockCols: 2, blockSize: 1, direction: 'row' } as const;
  const A = bsr({ ...shape, rowPtr: [0, 2, 3], colIdx: [1, 0, 1], values: [2, 1, 3] });
  expect([...(await multiply(A, [1, 10]))]).toEqual([21, 30]);
  expect([...(await multiply(A, [1, 10], { mask: [0], y: [7, 8] }))]).toEqual([21, 8]);
  expect([...(await multiply(A, [1, 10], { transpose: 'transpose' }))]).toEqual([1, 32]);
  await expectError(() => multiply(A, [1, 10], { mask: [0], transpose: 'transpose' }), 'not-implemented', /mask/);
});
