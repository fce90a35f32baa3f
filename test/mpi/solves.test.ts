import { describe, expect, test } from 'vitest';
import { add, csr, type DType, fromTriplets, gallery, solve } from '../../dist/index.js';
import { DTYPES } from '../../dist/matrix/dtype.js';
import { essence, expectHonest, expectSolved, network } from '../solve/systems.js';
import { describeStandIn } from '../support/backends.js';
import { randomVector } from '../support/random.js';
import { describeWith } from '../support/tools.js';
import { describeLibraries, jobForSuite, joined, obstacleTo, solveGallery, solveSplit } from './jobs.js';

const N = 90;
const METHODS = ['cg', 'minres', 'bicgstab', 'gmres'] as const;

/** Uneven, with a rank of one row, and ranks of none at the start and in the middle. */
const STARTS = { 1: [0, N], 2: [0, 37, N], 3: [0, 0, 50, N], 4: [0, 41, 41, 42, N] };

const ones = (length: number) => new Float64Array(length).fill(1);
const scaled = (A, factor: number) => ({ ...A, values: A.values.map((value) => value * factor) });

function diagonalMatrix(values: number[], dtype: DType = 'f64') {
  const indices = Array.from({ length: N }, (_, i) => i);
  return fromTriplets({ rows: N, cols: N, rowIdx: indices, colIdx: indices, values, dtype });
}

describeLibraries('solves', (library) => {
  describe.each([1, 2, 3, 4])('on %i ranks', (ranks) => {
    const job = jobForSuite(library, ranks);
    const starts = STARTS[ranks];

    test('each rank knows its place, and the library that matches the launcher', async () => {
      const places = await job.run(async ({ world }) => [world.rank, world.localRank, world.size, world.library]);
      expect(places).toEqual(starts.slice(1).map((_, rank) => [rank, rank, ranks, library]));
    });

    test('a long b is read at each call, though its copy takes the memory of the last', async () => {
      const errors = await job.run(async ({ world }) => {
        const [rows, errors] = [20_000, []];
        const rowPtr = Int32Array.from({ length: rows + 1 }, (_, i) => i);
        const colIdx = rowPtr.slice(0, rows).map((i) => world.rank * rows + i);
        const A = await world.csr({ rows, cols: world.size * rows, rowPtr, colIdx, values: Array(rows).fill(2) });
        const solver = await world.createSolver(A);
        const [b, results] = [new Float64Array(rows), []];
        for (const value of [2, 4, 6]) {
          const solving = solver.solve(b.fill(value));
          b.fill(Number.NaN);
          results.push(await solving);
        }
        solver.dispose();
        for (const [k, { x }] of results.entries()) errors.push(Math.max(...x.map((one) => Math.abs(one - k - 1))));
        return Math.max(...errors);
      });
      expect(Math.max(...errors)).toBeLessThan(1e-12);
    });

    test.each(METHODS)("%s with Jacobi takes one process's iterations, and repeats bit for bit", async (method) => {
      const name = method === 'cg' || method === 'minres' ? 'diffusion2d:24' : 'convection2d:12';
      const [A, options] = [gallery(name), { method, preconditioner: 'jacobi' } as const];
      const [split, whole] = [await solveGallery(job, name, options), await solve(A, ones(A.rows), options)];
      expectSolved(A, ones(A.rows), split);
      // Rounding leads BiCGSTAB along another path.
      const allowed = method === 'bicgstab' ? 0.15 : 0.02;
      expect(Math.abs(split.iterations - whole.iterations)).toBeLessThanOrEqual(allowed * whole.iterations);
      expect(essence(await solveGallery(job, name, options))).toEqual(essence(split));
    });

    test.each(DTYPES)('every method follows one process in %s, however the rows are split', async (dtype) => {
      const [A, b] = [network(dtype, N, { shift: 1 }), randomVector(dtype, N, 1)];
      for (const method of METHODS) {
        const options = { method, preconditioner: 'jacobi', restart: 7 } as const;
        const [split, whole] = [await solveSplit(job, A, b, starts, options), await solve(A, b, options)];
        expectSolved(A, b, split);
        for (let k = 1; k <= 5; k++) expect(split.history[k] / whole.history[k]).toBeCloseTo(1, 3);
      }
    });

    test.each([
      ['cg', 'none'],
      ['cg', 'chebyshev'],
      ['cg', 'ic0'],
      ['cg', 'amg'],
      ['cg', 'block-jacobi'],
      ['minres', 'block-jacobi'],
      ['bicgstab', 'ilu0'],
      ['gmres', 'chebyshev'],
      ['gmres', 'lu'],
    ])('%s runs with %s', async (method, preconditioner) => {
      const [A, b] = [network('f64', N), randomVector('f64', N, 2)];
      const result = await solveSplit(job, A, b, starts, { method, preconditioner });
      expectSolved(A, b, result);
      expect(result).toMatchObject({ method, preconditioner });
    });
  });
});

describeWith('hard cases on 4 ranks', obstacleTo('Open MPI'), () => {
  const job = jobForSuite('Open MPI', 4);
  const starts = STARTS[4];
  const [A, b] = [network('f64', N), randomVector('f64', N, 3)];

  test('Chebyshev is a polynomial in the whole matrix, and saves what it saves one process', async () => {
    const [M, options] = [gallery('diffusion2d:24'), { method: 'cg', preconditioner: 'chebyshev' } as const];
    const [split, whole] = [await solveGallery(job, 'diffusion2d:24', options), await solve(M, ones(M.rows), options)];
    expect(Math.abs(split.iterations - whole.iterations)).toBeLessThanOrEqual(0.1 * whole.iterations);
  });

  test('exact factors of the blocks solve a block-diagonal system at once, with no halo', async () => {
    const M = network('f64', N, { reach: [1] });
    const owner = (i: number) => starts.findLastIndex((start) => start <= i);
    const rowIdx = [...M.colIdx].map((_, k) => M.rowPtr.findLastIndex((first) => first <= k));
    const kept = rowIdx.flatMap((i, k) => (owner(i) === owner(M.colIdx[k]) ? [k] : []));
    const pick = (from) => kept.map((k) => from[k]);
    const blocks = fromTriplets({ ...M, rowIdx: pick(rowIdx), colIdx: pick(M.colIdx), values: pick(M.values) });
    const result = await solveSplit(job, blocks, b, starts, { method: 'gmres', preconditioner: 'lu' });
    expectSolved(blocks, b, result);
    expect(result.iterations).toBe(1);
  });

  test('multigrid turns a negative matrix over on all ranks, those without rows too', async () => {
    const result = await solveSplit(job, scaled(A, -1), b, starts, { method: 'cg', preconditioner: 'amg' });
    expectSolved(scaled(A, -1), b, result);
  });

  test('a halo may go one way only', async () => {
    const rowIdx = Array.from({ length: N - 1 }, (_, k) => k + 1);
    const column = fromTriplets({ rows: N, cols: N, rowIdx, colIdx: rowIdx.map(() => 0), values: rowIdx });
    const M = add(diagonalMatrix([...ones(N)]), column);
    expectSolved(M, b, await solveSplit(job, M, b, starts, { method: 'gmres' }));
  });

  test.each([1e-300, 1e-160, 1e160, 1e300])('norms stay in range when b, or A, is near %d', async (factor) => {
    const far = b.map((value) => value * factor);
    expectSolved(A, far, await solveSplit(job, A, far, starts));
    expectSolved(scaled(A, factor), b, await solveSplit(job, scaled(A, factor), b, starts, { preconditioner: 'none' }));
  });

  test('the true residual is exact in single precision, in rows that two ranks share too', async () => {
    const [M, rhs] = [network('f32', N, { shift: 1e-3, reach: [1, 45] }), new Float32Array(N).fill(1)];
    const result = await solveSplit(job, M, rhs, starts, { method: 'cg', preconditioner: 'jacobi', rtol: 1e-9 });
    expect(result.status).toBe('stagnated');
    expectHonest(M, rhs, result, { rtol: 1e-9 });
  });

  test.each(METHODS)('%s takes a diagonal that is constant on each rank, but not on all', async (method) => {
    const laplacian = gallery('laplacian2d:10');
    const steps = Array.from({ length: 100 }, (_, i) => i);
    const extra = fromTriplets({
      ...laplacian,
      rowIdx: steps,
      colIdx: steps,
      values: steps.map((i) => (i < 41 ? 0 : 9)),
    });
    const [M, options] = [add(laplacian, extra), { method, preconditioner: 'jacobi' } as const];
    const result = await solveSplit(job, M, ones(100), [0, 41, 41, 42, 100], options);
    expectSolved(M, ones(100), result);
    expect(result.history[3] / (await solve(M, ones(100), options)).history[3]).toBeCloseTo(1, 8);
  });

  test('a complex diagonal may be positive on some ranks only', async () => {
    const imaginary = diagonalMatrix(Array.from({ length: N }, (_, i) => [0, i < 42 ? 0 : 3]).flat(), 'c128');
    const [M, rhs] = [add(network('c128', N), imaginary), randomVector('c128', N, 4)];
    const options = { method: 'gmres', preconditioner: 'jacobi' } as const;
    const result = await solveSplit(job, M, rhs, starts, options);
    expectSolved(M, rhs, result);
    expect(result.history[3] / (await solve(M, rhs, options)).history[3]).toBeCloseTo(1, 8);
  });

  test('after the stop, a rank skips a step on the host that only it has, and still takes part up to the next sum', async () => {
    const stepsTaken = await job.run(async ({ world, load }) => {
      const { JointWorkspace } = await load('distributed/workspace.js');
      const { scalars, set } = await load('device/scalar-ops.js');
      const { UNWATCHED } = await load('runtime/context.js');
      const device = await (await load('index.js')).openDevice('cpu', { threads: 1 });
      const workspace = new JointWorkspace(world.team, device.connection.backend, 'f64', 1);
      const [x, { stop, square }, taken] = [workspace.vector(), workspace.slots('stop', 'square'), []];
      const onHost = (name, waits) => ({ kind: 'host', waits, run: async () => void taken.push(name) });
      const steps = [
        scalars(set(stop, 1)),
        ...(world.rank === 1 ? [onHost('preconditioner', true)] : []),
        onHost('halo', false),
        { kind: 'dot', x, y: x, into: square },
      ];
      workspace.backend.submit([scalars(set(stop, 0))]);
      await workspace.record(steps, { guard: { slot: stop, runWhile: 'zero' } }).run(3, UNWATCHED);
      workspace.dispose();
      device.dispose();
      return taken;
    });
    expect(stepsTaken).toEqual([['halo'], ['halo'], ['halo'], ['halo']]);
  });

  test('GMRES orthogonalizes twice where once is not enough', async () => {
    const M = diagonalMatrix(Array.from({ length: N }, (_, i) => 1 + (i % 3) + 1e-9 * i));
    const options = { method: 'gmres', preconditioner: 'none', rtol: 1e-14 } as const;
    const result = await solveSplit(job, M, b, starts, options);
    expectSolved(M, b, result, options);
    expect(result.iterations).toBe((await solve(M, b, options)).iterations);
  });

  test('b = 0 gives x = 0, a guess is used, and the limit on iterations is exact', async () => {
    expect(await solveSplit(job, A, new Float64Array(N), starts)).toMatchObject({
      converged: true,
      x: new Float64Array(N),
    });
    const { x } = await solve(A, b, { rtol: 1e-10 });
    expect(await solveSplit(job, A, b, starts, { x0: x })).toMatchObject({ converged: true, iterations: 0, x });
    expect(await solveSplit(job, A, b, starts, { maxIterations: 5 })).toMatchObject({
      status: 'max-iterations',
      iterations: 5,
    });
  });

  test('a matrix may have fewer rows than there are ranks, or none', async () => {
    const tiny = csr({ rows: 2, cols: 2, rowPtr: [0, 2, 4], colIdx: [0, 1, 0, 1], values: [2, 1, -1, 2] });
    const result = await solveSplit(job, tiny, ones(2), [0, 1, 2, 2, 2]);
    expectSolved(tiny, ones(2), result);
    expect(result.attempts.map(({ method }) => method)).toEqual(['bicgstab']);
    const none = csr({ rows: 0, cols: 0, rowPtr: [0], colIdx: [], values: [] });
    expect((await solveSplit(job, none, ones(0), [0, 0, 0, 0, 0])).converged).toBe(true);
  });

  test('auto moves on together when one rank has a negative direction', async () => {
    const pair = fromTriplets({ rows: N, cols: N, rowIdx: [N - 1, N - 2], colIdx: [N - 2, N - 1], values: [40, 40] });
    const result = await solveSplit(job, add(A, pair), b, starts);
    expectSolved(add(A, pair), b, result);
    expect(result.attempts.map(({ status }) => status)).toEqual(['indefinite', 'converged']);
  });

  test('columns may come in any order, repeat, and count from 1', async () => {
    const task = async ({ world }) => {
      const i = world.rank + 1;
      const rows = { rows: 1, cols: 4, rowPtr: [1, 5], colIdx: [(i % 4) + 1, i, i, (i % 4) + 1], values: [1, 2, 3, 1] };
      const M = await world.csr({ ...rows, indexBase: 1 });
      return { ...(await world.solve(M, [7])), nnz: M.nnz };
    };
    const { x, nnz } = joined(await job.run(task));
    expect(nnz).toBe(8);
    for (const value of x) expect(value).toBeCloseTo(1, 7);
  });

  test("a solver is used again, takes new values, and applies each rank's own preconditioner", async () => {
    const task = async ({ world, rowsOf, partOf }, { A, b, starts }) => {
      const split = await world.csr(rowsOf(A, starts));
      const rows = split.end - split.start;
      const preconditioner = {
        rows,
        cols: rows,
        dtype: 'f64',
        apply: (r, z) => z.set(r.map((v) => v / (5 + world.rank))),
      };
      const solver = await world.createSolver(split, { method: 'cg', preconditioner });
      const first = await solver.solve(partOf(b, split));
      await solver.update(await world.csr(rowsOf({ ...A, values: A.values.map((value) => 3 * value) }, starts)));
      const second = await solver.solve(partOf(b, split));
      solver.dispose();
      return [first, second];
    };
    const results = await job.run(task, { A, b, starts });
    expectSolved(A, b, joined(results.map(([first]) => first)));
    expectSolved(scaled(A, 3), b, joined(results.map(([, second]) => second)));
  });

  test.each([
    ['cg', 'jacobi', 2],
    ['cg', 'ic0', 2],
    ['cg', 'chebyshev', 2],
    ['minres', 'jacobi', 3],
    ['bicgstab', 'jacobi', 3],
    ['gmres', 'jacobi', 2],
  ])(
    'an iteration of %s with %s takes %i sums, and a product sends one line of the grid',
    async (method, preconditioner, sums) => {
      const task = async ({ world }, options) => {
        const { wire } = world.team;
        const M = await world.gallery('diffusion2d:32');
        const solver = await world.createSolver(M, options);
        const [counts, sent] = [[], new Set()];
        const { reduce, exchange } = Object.getPrototypeOf(wire);
        wire.reduce = (operation, ...rest) => {
          if (operation === 'SUM') counts[counts.length - 1]++;
          reduce.call(wire, operation, ...rest);
        };
        wire.exchange = (sends, receives) => {
          for (const { rank, data } of sends) sent.add(`${Math.abs(rank - world.rank)} away: ${data.length}`);
          exchange.call(wire, sends, receives);
        };
        for (const maxIterations of [4, 14]) {
          counts.push(0);
          await solver.solve(new Float64Array(M.end - M.start).fill(1), { maxIterations });
        }
        Object.assign(wire, { reduce, exchange });
        solver.dispose();
        return [(counts[1] - counts[0]) / 10, ...sent];
      };
      expect(await job.run(task, { method, preconditioner })).toEqual(Array(4).fill([sums, '1 away: 32']));
    },
  );
});

describeStandIn('solves on the stand-in driver', () => {
  describeLibraries('3 ranks', (library) => {
    const job = jobForSuite(library, 3);
    const cases = [
      ['cg', 'jacobi', 'f64'],
      ['minres', 'none', 'c64'],
      ['bicgstab', 'ilu0', 'f32'],
      ['gmres', 'chebyshev', 'c128'],
      ['cg', 'amg', 'f64'],
    ] as const;

    test.each(cases)('%s with %s runs in %s', async (method, preconditioner, dtype) => {
      const [A, b] = [network(dtype, N, { shift: 4 }), randomVector(dtype, N, 5)];
      const result = await solveSplit(job, A, b, STARTS[3], { method, preconditioner, backend: 'cuda' });
      expectSolved(A, b, result);
      expect(result.backend).toBe('cuda');
    });

    test("a grid takes one process's iterations, with halos of whole planes", async () => {
      const [A, options] = [gallery('diffusion3d:9'), { method: 'cg', preconditioner: 'jacobi', rtol: 1e-3 } as const];
      const result = await solveGallery(job, 'diffusion3d:9', { ...options, backend: 'cuda' });
      expectSolved(A, ones(A.rows), result, options);
      expect(result.iterations).toBe((await solve(A, ones(A.rows), options)).iterations);
    });
  });
});
