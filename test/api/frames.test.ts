/** The synchronous calls: the bits of their twins, their refusals, and what a frame allocates. */
import { describe, expect, test } from 'vitest';
import {
  add,
  assembler,
  createSolver,
  diagonal,
  fromBlocks,
  fromDiagonal,
  fromTriplets,
  gallery,
  identity,
  multiply,
  multiplySync,
  openDevice,
  scale,
  submatrix,
  toBsr,
  toCsr,
  transpose,
} from '../../dist/index.js';
import { expandPointers } from '../../dist/matrix/compress.js';
import { PRECONDITIONER_NAMES } from '../../dist/preconditioners/table.js';
import { METHOD_NAMES } from '../../dist/solvers/table.js';
import { randomDense } from '../conformance/matrices.js';
import { distance, norm, product } from '../solve/systems.js';
import { describeOnly } from '../support/backends.js';
import { expectError } from '../support/errors.js';
import { randomVector } from '../support/random.js';

const range = (length: number) => [...Array(length).keys()];
const shifted = (A, shift: number) => add(A, identity(A.rows, { dtype: A.dtype }), { beta: shift });
const essence = ({ x, history, iterations, residual, status, solved, method, preconditioner }) => ({
  x: x.join(),
  history,
  iterations,
  residual,
  status,
  solved,
  method,
  preconditioner,
});

const GRID = gallery('diffusion2d:24');
const NEXT = shifted(scale(GRID, 1.5), 0.25);
const B = randomVector('f64', GRID.rows, 1);
const CG = { method: 'cg', preconditioner: 'jacobi' } as const;

/** A saddle point, whose constraints tie pairs of unknowns. */
function constrained(K) {
  const rowIdx = range(40).map((k) => k >> 1);
  const C = fromTriplets({
    rows: 20,
    cols: K.cols,
    rowIdx,
    colIdx: range(40).map((k) => 7 * k),
    values: range(40).map((k) => (k % 2) - 0.5),
  });
  return fromBlocks([
    [K, transpose(C)],
    [C, null],
  ]);
}

const units = range(GRID.rows).map((i) => 10 ** ((i % 9) - 4));
const tall = (A) => fromBlocks([[A], [identity(A.rows)]]);
const floating = (A) => add(A, fromDiagonal(multiplySync(A, Array(A.rows).fill(1))), { beta: -1 });
const asFunction = (A) => ({
  rows: A.rows,
  cols: A.cols,
  dtype: A.dtype,
  apply: (x, out) => multiplySync(A, x, { out }),
  applyAdjoint: (x, out) => multiplySync(A, x, { out, transpose: 'conjugate' }),
});

/** One solver takes the matrices by its asynchronous calls, and another by its synchronous ones. */
async function expectTwins([first, ...later], options, settings = {}) {
  const b = randomVector(first.dtype, first.rows, 1);
  using waiting = await createSolver(first, { backend: 'cpu', ...options });
  using blocking = await createSolver(first, { backend: 'cpu', ...options });
  for (const A of [undefined, ...later]) {
    if (A) expect(blocking.updateSync(A)).toBeUndefined();
    const found = blocking.solveSync(b, settings);
    if (A) await waiting.update(A);
    expect(essence(found)).toEqual(essence(await waiting.solve(b, settings)));
    expect(found.solved).toBe(true);
    if (options.fixed || options.nullSpace || options.damp || first.rows !== first.cols || !first.values) continue;
    expect(distance(product(A ?? first, found.x), b)).toBeLessThan(2e-5 * norm(b));
  }
}

describe('solveSync and updateSync give the bits of solve and update', () => {
  test.each(METHOD_NAMES)('with the method %s', (method) =>
    expectTwins([shifted(GRID, 1), shifted(NEXT, 2), shifted(GRID, 3), shifted(GRID, 1)], { method }),
  );

  test.each(PRECONDITIONER_NAMES)('with the preconditioner %s', (preconditioner) => {
    const matrices = [GRID, NEXT, shifted(GRID, 0.1), NEXT];
    return expectTwins(preconditioner === 'schur' ? matrices.map(constrained) : matrices, { preconditioner });
  });

  test.each([
    ['no options', [GRID, NEXT, GRID], {}],
    ['single precision', [shifted(GRID, 1), NEXT].map((A) => toCsr(A, { dtype: 'f32' })), CG],
    [
      'complex factors',
      [1, 2, 3].map((k) => add(GRID, identity(GRID.rows), { beta: [-0.1, k] })),
      { method: 'direct' },
    ],
    ['blocks', [GRID, NEXT].map((A) => toBsr(A, 3)), CG],
    ['dense matrices', [1, 2].map((seed) => randomDense('f64', 20, 20, 'column', seed)), { method: 'lu' }],
    ['functions', [GRID, NEXT].map(asFunction), {}],
    [
      'a function for a preconditioner',
      [GRID, NEXT],
      { method: 'cg', preconditioner: asFunction(fromDiagonal(diagonal(GRID).map((d) => 1 / d))) },
    ],
    ['values that come to need equilibration', [NEXT, scale(NEXT, { rows: units, cols: units }), NEXT], CG],
    ['values that turn indefinite', [GRID, shifted(GRID, -3), NEXT], { method: 'direct' }],
    [
      'rows that come to fix their unknowns',
      [NEXT, add(NEXT, fromDiagonal(range(GRID.rows).map((i) => (i % 50 ? 0 : 1e30))))],
      { method: 'cholesky' },
    ],
    ['a null space', [GRID, scale(GRID, 2), scale(GRID, 3)].map(floating), { ...CG, nullSpace: 'constant' }],
    ['least squares by factors', [GRID, NEXT].map(tall), { method: 'direct' }],
    ['damped least squares', [GRID, NEXT, GRID, NEXT].map(tall), { method: 'lsqr', damp: 0.5 }],
    ['a damped function', [GRID, NEXT].map(tall).map(asFunction), { damp: 0.5 }],
    ['a given null space', [1, 2, 3, 4].map((k) => floating(scale(GRID, k))), { ...CG, nullSpace: [B.map(() => 1)] }],
  ])('with %s', (_, matrices, options) => expectTwins(matrices, options));

  test.each([CG, { method: 'cholesky' }])('with held unknowns and a guess, by %o', (options) =>
    expectTwins(
      [GRID, NEXT, GRID, NEXT],
      { ...options, fixed: [5, 0, 99] },
      { fixedValues: [1, 2, 3], x0: B, rtol: 1e-6 },
    ),
  );

  test.each([{ preconditioner: 'amg' }, { method: 'cholesky' }])(
    'on two threads, in work of many steps, by %o',
    (options) => {
      const A = gallery('mesh2d:210');
      return expectTwins([A, shifted(A, 0.01)], { ...options, threads: 2 });
    },
  );
});

describe('a synchronous call', () => {
  test('keeps to its choice where solve moves on', async () => {
    const A = shifted(gallery('laplacian3d:22'), 1);
    const [b, skewed] = [randomVector('f64', A.rows, 1), shifted(gallery('laplacian3d:22'), 1)];
    for (const [k, i] of expandPointers(A.rowPtr).entries())
      if (A.colIdx[k] !== i) skewed.values[k] = 1.2 * Math.sign(A.colIdx[k] - i);
    using solver = await createSolver(A);
    const choice = { method: 'cg', preconditioner: solver.preconditioner };
    solver.updateSync(skewed);
    const kept = solver.solveSync(b, { maxIterations: 300 });
    expect(kept).toMatchObject({ ...choice, solved: false, attempts: [choice], advice: expect.any(String) });
    const { solved, method, x } = await solver.solve(b);
    expect([solved, method === 'cg', distance(product(skewed, x), b) < 1e-7 * norm(b)]).toEqual([true, false, true]);
  });

  test.each([CG, { method: 'cholesky' } as const])('that fails leaves the old A, with %o', async (options) => {
    using solver = await createSolver(GRID, { ...options, fixed: [3] });
    for (const A of [GRID, GRID, NEXT]) solver.updateSync(A);
    const before = essence(solver.solveSync(B));
    const touching = add(
      GRID,
      fromTriplets({ rows: GRID.rows, cols: GRID.cols, rowIdx: [0, 99], colIdx: [99, 0], values: [0, 0] }),
    );
    const spoiled = { ...GRID, values: GRID.values.with(9, Number.NaN) };
    await expectError(() => solver.updateSync(touching), 'invalid-value', /the same pattern.*use update/);
    await expectError(() => solver.updateSync(spoiled), 'invalid-value', /not finite/);
    await expectError(() => solver.updateSync(submatrix(GRID, [0], [0])), 'invalid-size', /1 rows/);
    const failing =
      options === CG
        ? scale(GRID, { rows: range(GRID.rows).map((i) => +(i !== 7)) })
        : scale(GRID, { rows: range(GRID.rows) });
    await expectError(() => solver.updateSync(failing), 'invalid-value', /diagonal|symmetric/);
    await expectError(() => solver.solveSync(B.with(4, Infinity)), 'invalid-value', /^b .* row 4/);
    expect(essence(solver.solveSync(B))).toEqual(before);
    await solver.update(touching);
    solver.updateSync(scale(touching, 2));
    expect(solver.solveSync(B).solved).toBe(true);
  });

  test('keeps nothing of the arrays that it is given, and leaves earlier results alone', async () => {
    using solver = await createSolver(GRID, { ...CG, fixed: [0] });
    const A = scale(NEXT, 1);
    solver.updateSync(A);
    A.values.fill(Number.NaN);
    const first = solver.solveSync(B);
    const copy = structuredClone(first);
    for (const k of range(3)) {
      solver.updateSync(shifted(GRID, k));
      solver.solveSync(B);
    }
    expect([first.solved, first]).toEqual([true, copy]);
  });

  test.each([{ damp: 0.5 }, CG])('leaves the x and the history of earlier results alone, with %o', async (options) => {
    using solver = await createSolver(GRID, options);
    const rhs = (k: number) => randomVector('f64', GRID.rows, k);
    const results = range(4).map((k) => solver.solveSync(rhs(k)));
    for (const [k, result] of results.entries()) expect(essence(result)).toEqual(essence(await solver.solve(rhs(k))));
    expect(results[0].history).toBe(results[0].history);
  });

  test("leaves alone the matrices that a user's function has made", async () => {
    const made = [];
    const apply = (x, out) => {
      made.push([x[0], transpose(scale(identity(2), x[0]))]);
      multiplySync(GRID, x, { out });
    };
    using solver = await createSolver({ ...asFunction(GRID), apply }, { method: 'cg' });
    for (const k of range(4)) solver.solveSync(randomVector('f64', GRID.rows, k), { maxIterations: 3 });
    expect(made.map(([, A]) => A.values[1])).toEqual(made.map(([first]) => first));
  });

  test('is refused while another call is under way, with a signal, and after dispose', async () => {
    const solver = await createSolver(GRID, CG);
    const pending = solver.solve(B);
    await expectError(() => solver.solveSync(B), 'invalid-value', /^solveSync cannot wait its turn/);
    expect(essence(await pending)).toEqual(essence(solver.solveSync(B)));
    await expectError(
      () => solver.solveSync(B, { signal: AbortSignal.abort() }),
      'invalid-value',
      /unknown option "signal"/,
    );
    solver.dispose();
    for (const call of [() => solver.solveSync(B), () => solver.updateSync(GRID)])
      await expectError(call, 'disposed', /solver/);
  });

  test('refuses a function that returns a promise, which solve then still takes', async () => {
    const apply = async (x, y) => y.set(await multiply(GRID, x));
    using solver = await createSolver({ rows: GRID.rows, cols: GRID.cols, dtype: 'f64', apply }, { method: 'cg' });
    await expectError(() => solver.solveSync(B), 'not-implemented', /cannot wait.*returned a promise/);
    expect((await solver.solve(B)).solved).toBe(true);
  });

  test("runs inside another solver's function, and beside long work on its device", async () => {
    using device = await openDevice('cpu');
    using inner = await createSolver(await device.matrix(GRID), { method: 'cholesky' });
    const preconditioner = {
      rows: GRID.rows,
      cols: GRID.cols,
      dtype: 'f64',
      apply: (r, out) => inner.solveSync(r, { out }),
    };
    using outer = await createSolver(await device.matrix(NEXT), { method: 'cg', preconditioner });
    const expected = essence(await outer.solve(B));
    const [x, rhs] = [0, 1].map((value) => device.vector(new Float64Array(250_000).fill(value)));
    device.relax({ x, rhs, rows: 500, cols: 500, omega: 1, sweeps: 200 });
    const relaxed = x.read();
    expect(essence(outer.solveSync(B))).toEqual(expected);
    expect((await relaxed)[125_250]).toBe(200);
  });
});

describeOnly('cuda', 'a solver on a GPU', () => {
  test('refuses the synchronous calls', async () => {
    using solver = await createSolver(GRID, { ...CG, backend: 'cuda' });
    for (const call of [() => solver.solveSync(B), () => solver.updateSync(GRID)]) {
      await expectError(call, 'not-implemented', /needs a solver on the CPU, but this one is on cuda.*backend: 'cpu'/);
    }
  });
});

describe('multiplySync', () => {
  test.each(['f32', 'f64', 'c64', 'c128'] as const)(
    'gives the bits of multiply in %s, also in place',
    async (dtype) => {
      const sparse = scale(toCsr(gallery('convection2d:6'), { dtype }), dtype.startsWith('c') ? [1, 0.5] : 1);
      const formats = [sparse, toBsr(sparse, { blockSize: 3, direction: 'column', indexBase: 1 })];
      for (const A of [...formats, ...['row', 'column'].map((order) => randomDense(dtype, 36, 36, order, 1))]) {
        for (const transposed of [undefined, 'transpose', 'conjugate']) {
          const [x, y] = [1, 2].map((seed) => randomVector(dtype, 36, seed));
          const options = { alpha: -2, beta: 0.5, y, transpose: transposed };
          const expected = await multiply(A, x, options);
          const plain = product(transposed ? transpose(A, { conjugate: transposed === 'conjugate' }) : A, x);
          const tolerance = ['f32', 'c64'].includes(dtype) ? 1e-6 : 1e-14;
          expect(
            distance(
              expected,
              plain.map((value, k) => 0.5 * y[k] - 2 * value),
            ),
          ).toBeLessThan(tolerance * norm(expected));
          expect(multiplySync(A, x, options)).toEqual(expected);
          const overX = x.slice();
          expect(multiplySync(A, overX, { ...options, out: overX })).toEqual(expected);
          expect(multiplySync(A, x, { ...options, out: y })).toBe(y);
          expect(y).toEqual(expected);
          expect(multiplySync(A, x, { out: y.fill(Number.NaN) })).toEqual(await multiply(A, x));
        }
      }
    },
  );

  test('refuses a bad out, and a bad index before it changes y', async () => {
    const [A, y] = [identity(2), Float64Array.of(1, 2)];
    await expectError(() => multiplySync(A, y, { out: [0, 0] }), 'invalid-value', /^out must be a Float64Array/);
    await expectError(() => multiplySync(A, y, { out: new Float64Array(3) }), 'invalid-size', /^out has length 3/);
    await expectError(
      () => multiplySync(A, y, { out: A.values }),
      'invalid-value',
      /^out must not share memory with A/,
    );
    for (const options of [{}, { alpha: 0 }, { transpose: 'transpose' }, { beta: 1, y, out: y }]) {
      for (const index of [-1, 2]) {
        await expectError(
          () => multiplySync({ ...A, colIdx: Int32Array.of(0, index) }, [1, 1], options),
          'invalid-value',
          /^colIdx\[1\]/,
        );
      }
    }
    expect(y).toEqual(Float64Array.of(1, 2));
  });
});

describe('after the first frame, assembling, updating and solving', () => {
  const SHIFTED = shifted(gallery('diffusion2d:40'), 0.5);

  /** V8 gives an array of up to 64 bytes its buffer when that is first asked for. For half of them that is in the second frame. */
  const FIRST_TOUCH_BYTES = 512;

  /** The most that one frame adds to the memory of all array buffers. A collection can hide that of a frame, but not of all. */
  async function bytesOfAFrame(A, options, reuses = true) {
    const { assemble } = assembler({ rows: A.rows, cols: A.cols, rowIdx: expandPointers(A.rowPtr), colIdx: A.colIdx });
    const [values, matrix] = [A.values.slice(), assemble(A.values)];
    const [wanted, x, b] = [A.cols, A.cols, A.rows].map((length, seed) => randomVector(A.dtype, length, seed + 1));
    const fixedValues = options.fixed && new Float64Array(options.fixed.length);
    using solver = await createSolver(matrix, options);
    const added = range(5).map((frame) => {
      for (let k = 0; k < values.length; k++) values[k] *= 1.1;
      for (let k = 0; k < wanted.length; k++) wanted[k] *= -1;
      const before = process.memoryUsage().arrayBuffers;
      solver.updateSync(assemble(values, { out: matrix }));
      multiplySync(matrix, wanted, { out: b });
      const { solved } = solver.solveSync(b, { x0: x, out: reuses ? x : undefined, fixedValues });
      const bytes = process.memoryUsage().arrayBuffers - before;
      expect(solved, `frame ${frame}`).toBe(true);
      return bytes;
    });
    return Math.max(added[1] - FIRST_TOUCH_BYTES, ...added.slice(2));
  }

  test.each([
    {},
    CG,
    { ...CG, fixed: range(60) },
    { method: 'bicgstab', preconditioner: 'none' },
    { method: 'gmres', preconditioner: 'jacobi' },
    { method: 'minres', preconditioner: 'chebyshev' },
    ...['block-jacobi', 'amg', 'ic0', 'ilu0', 'lu'].map((preconditioner) => ({ preconditioner })),
    { preconditioner: { type: 'lu', dropTolerance: 0.01 } },
    { method: 'cholesky' },
    { method: 'cholesky', fixed: range(60) },
    { method: 'ldl' },
    { method: 'lu' },
  ])('allocate no array with out, by $method $preconditioner', async (options) => {
    expect(await bytesOfAFrame(SHIFTED, options)).toBeLessThanOrEqual(0);
  });

  const coordinates = range(3 * 7 ** 3).map((k) => Math.floor(k / 3 / 7 ** (k % 3)) % 7);

  test.each([
    ['a saddle point', constrained(GRID), { preconditioner: 'schur' }],
    ['least squares', tall(GRID), { method: 'lsqr' }],
    ['damped least squares', tall(GRID), { method: 'lsqr', damp: 0.5 }],
    ['least squares by factors', tall(GRID), { method: 'direct' }],
    ['a constant null space', floating(GRID), { ...CG, nullSpace: 'constant' }],
    ['a given null space', floating(GRID), { method: 'cholesky', nullSpace: [B.map(() => 1)] }],
    [
      'a body with its coordinates',
      gallery('elasticity3d:7'),
      { preconditioner: { type: 'amg', coordinates, dimensions: 3 } },
    ],
    ['multigrid in single precision', toCsr(SHIFTED, { dtype: 'f32' }), { preconditioner: 'amg' }],
  ])('allocate no array with out, for %s', async (_, A, options) => {
    expect(await bytesOfAFrame(A, options)).toBeLessThanOrEqual(0);
  });

  test('allocate x without out', async () => {
    expect(await bytesOfAFrame(SHIFTED, CG, false)).toBeGreaterThanOrEqual(8 * SHIFTED.rows);
  });
});
