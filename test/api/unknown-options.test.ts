import { expect, test } from 'vitest';
import { createSolver, gallery, multiply, openDevice, relax, solve, toBsr } from '../../dist/index.js';
import { expectError } from '../support/errors.js';

const A = gallery('laplacian2d:3');
const b = new Float64Array(9).fill(1);

test.each([
  ['tol', 'rtol'],
  ['tolerance', 'rtol'],
  ['maxiter', 'maxIterations'],
  ['max_iterations', 'maxIterations'],
  ['maxIteration', 'maxIterations'],
  ['M', 'preconditioner'],
  ['callback', 'onProgress'],
  ['guess', 'x0'],
  ['restrt', 'restart'],
])('solve refuses %s, and suggests %s', (name, meant) =>
  expectError(
    () => solve(A, b, { [name]: 1 }),
    'invalid-value',
    new RegExp(`"${name}" of solve; did you mean ${meant}\\?`),
  ),
);

test('a name that is like none lists the options, but not those of benchmarks', async () => {
  const { message } = await solve(A, b, { colour: 1 } as never).catch((error) => error);
  expect(message).toMatch(/the options are method, .*rtol/);
  expect(message).not.toMatch(/onChip/);
});

test.each([
  [{ type: 'lu', drop_tol: 0.1 }, /of the preconditioner lu; did you mean dropTolerance/],
  [{ type: 'lu', fill_factor: 3 }, /did you mean maxFill/],
  [{ type: 'amg', degree: 2 }, /the options are blockSize, nearNullSpace/],
  [{ type: 'jacobi', blockSize: 2 }, /jacobi; it has none/],
  [{ type: 'auto', blockSize: 2 }, /auto; it has none/],
])('a preconditioner refuses %j', (preconditioner, message) =>
  expectError(() => solve(A, b, { preconditioner } as never), 'invalid-value', message),
);

test('every call refuses a name that it does not know, but not one that is undefined', async () => {
  using device = await openDevice('cpu');
  using solver = await createSolver(A);
  const [a, x, y] = [await device.matrix(toBsr(A, 3)), device.vector(9), device.vector(9)];
  const grid = { rows: 3, cols: 3, omega: 1, sweeps: 1 };
  const calls = [
    (more) => solve(A, b, more),
    (more) => createSolver(A, more),
    (more) => solver.solve(b, more),
    (more) => solver.solveMany([b], more),
    (more) => multiply(A, b, more),
    (more) => relax({ x: b, rhs: b, ...grid, ...more }),
    (more) => openDevice('cpu', more),
    (more) => device.relax({ x, rhs: y, ...grid, ...more }),
    (more) => a.apply(x, y, more),
    (more) => a.select(more),
  ];
  for (const call of calls) {
    await expectError(() => call({ colour: 1 }), 'invalid-value', /^unknown option "colour"/);
    await call({ colour: undefined });
  }
});

test('an option of another call is refused too, since it would do nothing', async () => {
  using solver = await createSolver(A);
  await expectError(() => solver.solve(b, { method: 'gmres' } as never), 'invalid-value', /"method" of solver.solve/);
  await expectError(() => createSolver(A, { x0: b } as never), 'invalid-value', /"x0" of createSolver/);
});
