/** Multigrid as its user meets it: options, reuse and memory. */
import { expect, test } from 'vitest';
import { createSolver, gallery, type Hierarchy, rigidBodyModes, solve } from '../../dist/index.js';
import { range } from '../conformance/matrices.js';
import { reshaped, scaledBy } from '../solve/families.js';
import { essence, expectSolved, norm, product } from '../solve/systems.js';
import { describeBackends, describeOnly } from '../support/backends.js';
import { deviceForEachTest } from '../support/devices.js';
import { expectError } from '../support/errors.js';
import { randomVector } from '../support/random.js';
import { type Edge, elasticCube, graph, gridEdges } from './problems.js';

const AMG = { method: 'cg', preconditioner: 'amg' } as const;

describeBackends('a solver with multigrid', (backend) => {
  const device = deviceForEachTest(backend);
  const dtype = backend === 'webgpu' ? 'f32' : 'f64';
  const A = gallery('diffusion2d:40', { dtype });
  const b = product(A, randomVector(dtype, A.rows, 1));

  /** A grid whose couplings across are that share of those along. */
  const stretched = (across: number) => graph(1600, gridEdges(40, 0, across), 0.01, dtype);
  const rowsOf = ({ hierarchy }: { hierarchy?: Hierarchy }) => hierarchy?.levels.map(({ rows }) => rows);

  test('keeps its aggregates while they suit the values, and takes the new values on every level', async () => {
    const [even, uneven] = [stretched(1), stretched(0.24)];
    using solver = await createSolver(even, { ...AMG, backend });
    const [before, first] = [rowsOf(solver), await solver.solve(b)];
    await solver.update(uneven);
    expect(rowsOf(solver)?.[1]).toBe(before?.[1]);
    expectSolved(uneven, b, await solver.solve(b));
    expect(rowsOf(await solve(uneven, b, { ...AMG, backend }))?.[1]).not.toBe(before?.[1]);
    await solver.update(scaledBy(even, 4));
    expect(rowsOf(solver)?.[1]).toBe(before?.[1]);
    expect((await solver.solve(b)).iterations).toBeLessThanOrEqual(first.iterations + 1);
  });

  const cracked = gridEdges(40).map(([i, j]): Edge => [i, j, i % 40 === 20 && j === i - 1 ? 1e-6 : 1]);
  test.each([
    ['one direction has become strong', () => [stretched(1), stretched(1e-3)], 1],
    ['both directions have become strong', () => [stretched(1e-3), stretched(1)], 1],
    ['a crack has opened', () => [stretched(1), graph(1600, cracked, 0.01, dtype)], 1],
    ['the diagonal no longer dominates', () => [graph(1600, gridEdges(40), 100, dtype), stretched(1)], 1],
    ['nodes of two rows have one strong direction', () => [stretched(1), stretched(1e-3)], 2],
  ])('makes new aggregates when %s', async (_, make, blockSize) => {
    const [before, after] = make();
    const options = { method: 'cg', preconditioner: { type: 'amg', blockSize }, backend } as const;
    using solver = await createSolver(before, options);
    await solver.update(after);
    using fresh = await createSolver(after, options);
    expect(solver.hierarchy).toEqual(fresh.hierarchy);
    expect(essence(await solver.solve(b))).toEqual(essence(await fresh.solve(b)));
  });

  test('stays as it was if an update has a zero on its diagonal', async () => {
    using solver = await createSolver(A, { ...AMG, backend });
    const first = await solver.solve(b);
    const broken = reshaped(A, (i, j, re) => [[i, j, i === 77 && j === 77 ? 0 : re]]);
    await expectError(() => solver.update(broken), 'invalid-value', /amg divides.*row 77/);
    expect(essence(await solver.solve(b))).toEqual(essence(first));
  });

  test('reports the memory that it takes, allocates none to solve, and gives all back', async () => {
    using a = await device().matrix(A);
    const used = () => device().memory().used;
    const idle = used();
    const plain = await createSolver(a, { method: 'cg', preconditioner: 'none', onChip: false });
    const withoutLevels = used() - idle;
    plain.dispose();
    const solver = await createSolver(a, AMG);
    const extra = used() - idle - withoutLevels;
    expect(Math.abs(extra / (solver.hierarchy?.bytes ?? 0) - 1)).toBeLessThan(0.1);
    await solver.solve(b);
    const { allocations } = device().memory();
    await solver.solve(b);
    expect(device().memory().allocations).toBe(allocations);
    solver.dispose();
    expect(used()).toBe(idle);
  });

  test('can be aborted while it is set up, and then holds nothing', async () => {
    using a = await device().matrix(A);
    const idle = device().memory().used;
    for (let checks = 2; checks < 30; checks += 3) {
      let left = checks;
      const throwIfAborted = () => {
        if (--left < 0) throw new Error('enough');
      };
      const outcome = await createSolver(a, { ...AMG, signal: { throwIfAborted } as AbortSignal }).catch(
        (error) => error,
      );
      if (checks < 6) expect(outcome.message).toBe('enough');
      outcome.dispose?.();
      expect(device().memory().used).toBe(idle);
    }
  });
});

describeOnly('cpu', 'the options of multigrid', () => {
  const A = gallery('laplacian2d:4');
  const ones = range(16, () => 1);
  const withSettings = (settings: object) => () => solve(A, ones, { preconditioner: { type: 'amg', ...settings } });

  test('are refused with their cause', async () => {
    await expectError(withSettings({ blockSize: 3 }), 'invalid-size', /blockSize is 3.*16 rows/);
    await expectError(withSettings({ blockSize: 0 }), 'invalid-size', /blockSize/);
    await expectError(withSettings({ blockSize: 17 }), 'too-large', /blockSize is 17; the limit is 16/);
    for (const nearNullSpace of [[], ones, new Float64Array(16), 'rigid']) {
      await expectError(withSettings({ nearNullSpace }), 'invalid-value', /array of one or more vectors/);
    }
    await expectError(
      withSettings({ nearNullSpace: [ones, [1, 2]] }),
      'invalid-size',
      /nearNullSpace\[1\] has length 2/,
    );
    await expectError(
      withSettings({ nearNullSpace: [ones.with(5, Number.NaN)] }),
      'invalid-value',
      /\[0\]\[5\] is NaN/,
    );
    await expectError(withSettings({ nearNullSpace: [ones.map(() => 0)] }), 'invalid-value', /all zeros/);
    await expectError(withSettings({ nearNullSpace: range(17).map(() => ones) }), 'too-large', /17 vectors/);
    const complex = gallery('laplacian2d:4', { dtype: 'c128' });
    await expectError(() => solve(complex, [...ones, ...ones], AMG), 'not-implemented', /real matrix.*c128/);
    const operator = { rows: 16, cols: 16, dtype: 'f64', apply: () => {} } as const;
    await expectError(() => solve(operator, ones, AMG), 'invalid-value', /A is a function/);
  });

  test('leave the bits to the matrix, and not to the threads', async () => {
    const large = gallery('mesh2d:200');
    const b = randomVector('f64', large.rows, 1);
    const [one, three] = await Promise.all(
      [1, 3].map((threads) => solve(large, b, { ...AMG, backend: 'cpu', threads })),
    );
    expect(essence(three)).toEqual(essence(one));
  });
});

test('rigid motions leave the inside of an elastic body free of force', () => {
  const { A, coordinates } = elasticCube(5);
  const modes = rigidBodyModes(
    coordinates.map((value) => value + 1000),
    3,
  );
  expect(modes).toHaveLength(6);
  const centre = 3 * 62;
  for (const mode of modes) {
    const force = product(A, mode);
    expect(norm(force.subarray(centre, centre + 3))).toBeLessThan(1e-13);
    expect(norm(force)).toBeGreaterThan(1);
  }
});

test('rigid motions in the plane are two shifts and a turn about the centroid', async () => {
  expect(rigidBodyModes([0, 0, 2, 4], 2).map((mode) => [...mode])).toEqual([
    [1, 0, 1, 0],
    [0, 1, 0, 1],
    [2, -1, -2, 1],
  ]);
  await expectError(() => rigidBodyModes([0, 0, 2, 4], 3), 'invalid-size', /length 4.*3 for each node/);
  await expectError(() => rigidBodyModes([0, Infinity], 2), 'invalid-value', /coordinates\[1\]/);
  await expectError(() => rigidBodyModes([0], 1 as 2), 'invalid-value', /dimensions/);
});
