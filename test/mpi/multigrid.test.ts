/** One hierarchy across ranks, against that of one process. */
import { describe, expect, test } from 'vitest';
import { type CsrMatrix, createSolver, gallery, rigidBodyModes, solve } from '../../dist/index.js';
import { range } from '../conformance/matrices.js';
import {
  checkered,
  type Edge,
  elasticCube,
  graph,
  gridEdges,
  socialEdges,
  stallingModes,
  truss,
} from '../multigrid/problems.js';
import { reshaped } from '../solve/families.js';
import { distance, essence, expectSolved, norm, product } from '../solve/systems.js';
import { describeStandIn } from '../support/backends.js';
import { randomVector } from '../support/random.js';
import { describeWith } from '../support/tools.js';
import { type Job, jobForSuite, joined, obstacleTo, solveGallery, solveSplit } from './jobs.js';

const AMG = { method: 'cg', preconditioner: 'amg' } as const;
const NO_MPI = obstacleTo('Open MPI');

const ones = (length: number) => new Float64Array(length).fill(1);
const inRangeOf = (A: CsrMatrix) => product(A, randomVector(A.dtype, A.rows, 3));

/** Uneven, with ranks of no rows at the start and in the middle, and one of a single node. */
function unevenly(rows: number, blockSize = 1): number[] {
  const at = (share: number) => blockSize * Math.round((share * rows) / blockSize);
  return [0, 0, at(0.45), at(0.45), at(0.45) + blockSize, rows];
}

/** Solves on the ranks and in one process. */
async function bothWays(job: Job, A: CsrMatrix, starts: number[], options: object) {
  const b = inRangeOf(A);
  const [split, whole] = [await solveSplit(job, A, b, starts, options), await solve(A, b, options)];
  expectSolved(A, b, split);
  expect(split.iterations).toBeLessThanOrEqual(1.3 * whole.iterations + 1);
  return { split, whole };
}

/** Ties among equal couplings fall differently, so only the scalar problems have the very same levels. */
function testGallery(job: Job, ...more: [string, number][]): void {
  test.each<[string, number]>([
    ['diffusion2d:48', 1],
    ['mesh2d:40', 1],
    ['diffusion3d:16', 1],
    ['elasticity3d:7', 3],
    ...more,
  ])("%s takes one process's iterations", async (name, blockSize) => {
    const [A, options] = [gallery(name), { method: 'cg', preconditioner: { type: 'amg', blockSize } } as const];
    const [split, whole] = [await solveGallery(job, name, options), await solve(A, ones(A.rows), options)];
    expectSolved(A, ones(A.rows), split);
    expect(distance(split.x, whole.x)).toBeLessThan(1e-7 * norm(whole.x));
    expect(split.iterations).toBeLessThanOrEqual(1.3 * whole.iterations + 1);
    expect(split.hierarchy.levels.map(({ rows }) => rows)).toEqual(whole.hierarchy.levels.map(({ rows }) => rows));
    if (blockSize > 1) return;
    expect(split.hierarchy.levels).toEqual(whole.hierarchy.levels);
    expect(split.history[4] / whole.history[4]).toBeCloseTo(1, 4);
  });
}

for (const ranks of [2, 16]) {
  describeWith(`multigrid on ${ranks} ranks`, NO_MPI, () => testGallery(jobForSuite('Open MPI', ranks)));
}

describeWith('multigrid on 5 ranks', NO_MPI, () => {
  const job = jobForSuite('Open MPI', 5);
  // The second level of this one is large enough to stay on two ranks.
  testGallery(job, ['diffusion3d:29', 1]);

  const pairs = range(100).map((k): Edge => [700 + 2 * k, 701 + 2 * k, 0.1 * (1 + k)]);
  const spokes = range(900).map((i): Edge => [900, i]);
  const shuffled = (i: number) => (i * 397) % 900;
  const AWKWARD: Record<string, () => CsrMatrix> = {
    'a singular graph of many parts and lone nodes': () =>
      graph(950, [...gridEdges(20), ...gridEdges(17, 400), ...pairs]),
    'rows in no order, so that most links cross ranks': () =>
      reshaped(gallery('mesh2d:30'), (i, j, re) => [[shuffled(i), shuffled(j), re]]),
    'strong links that all cross the cuts': () => graph(900, gridEdges(30, 0, 1e4), 1e-2),
    'coefficients that jump': () => checkered(32),
    'a dense row and column': () => graph(901, [...gridEdges(30), ...spokes]),
    'a graph with hubs': () => graph(1500, socialEdges(1500)),
    'a dominant diagonal': () => graph(900, gridEdges(30), 100),
    'a negative matrix': () => reshaped(gallery('mesh2d:30'), (i, j, re) => [[i, j, -re]]),
    'single precision, and no boundary': () => graph(900, gridEdges(30), 0, 'f32'),
  };
  test.each(Object.keys(AWKWARD))('does as well as one process for %s', async (name) => {
    const A = AWKWARD[name]();
    const { split, whole } = await bothWays(job, A, unevenly(A.rows), AMG);
    expect(split.hierarchy.operatorComplexity).toBeLessThanOrEqual(1.05 * whole.hierarchy.operatorComplexity);
  });

  test('serves GMRES where links go one way', async () => {
    const A = reshaped(gallery('laplacian2d:30'), (i, j, re) => (j === i + 30 ? [] : [[i, j, j === i - 30 ? -2 : re]]));
    await bothWays(job, A, unevenly(A.rows), { method: 'gmres', preconditioner: 'amg' });
  });

  test('keeps its aggregates after an update while they suit the values, as one process does', async () => {
    const cracked = gridEdges(30).map(([i, j]): Edge => [i, j, i >= 405 && j < 405 ? 1e-6 : 1]);
    const matrices = [gridEdges(30), gridEdges(30, 0, 0.24), cracked].map((edges) => graph(900, edges, 0.01));
    const task = async ({ world, rowsOf }, { matrices: [first, ...later], starts }) => {
      const solver = await world.createSolver(await world.csr(rowsOf(first, starts)), { preconditioner: 'amg' });
      const counts = [solver.hierarchy.levels[1].rows];
      for (const A of later) {
        await solver.update(await world.csr(rowsOf(A, starts)));
        counts.push(solver.hierarchy.levels[1].rows);
      }
      solver.dispose();
      return counts;
    };
    const [counts] = await job.run(task, { matrices, starts: unevenly(900) });
    const fresh = [];
    for (const A of matrices) fresh.push((await solve(A, ones(900), AMG)).hierarchy.levels[1].rows);
    expect(new Set(fresh).size).toBe(3);
    expect(counts).toEqual([fresh[0], fresh[0], fresh[2]]);
  });

  test('repeats bit for bit, and sends nothing near a whole vector', async () => {
    const task = async ({ world }) => {
      const { wire } = world.team;
      const A = await world.gallery('diffusion2d:60');
      const solver = await world.createSolver(A, { method: 'cg', preconditioner: 'amg' });
      const { exchange } = Object.getPrototypeOf(wire);
      let most = 0;
      wire.exchange = (sends, receives) => {
        most = Math.max(
          most,
          receives.reduce((sum, { data }) => sum + data.length, 0),
        );
        exchange.call(wire, sends, receives);
      };
      const result = await solver.solve(new Float64Array(A.end - A.start).fill(1));
      wire.exchange = exchange;
      solver.dispose();
      return [result, most];
    };
    const results = await job.run(task);
    const again = await solveGallery(job, 'diffusion2d:60', AMG);
    expect(essence(joined(results.map(([result]) => result)))).toEqual(essence(again));
    expect(Math.max(...results.map(([, most]) => most))).toBeLessThan(again.hierarchy.levels[1].rows);
  });

  describe('with a near-null space', () => {
    /** `settings` are of the whole matrix. */
    const withParts = async ({ world, rowsOf, partOf }, { A, b, starts, settings }) => {
      const split = await world.csr(rowsOf(A, starts));
      const coordinates = settings.coordinates && partOf(settings.coordinates, split);
      const nearNullSpace = settings.nearNullSpace?.map((vector) => partOf(vector, split));
      const preconditioner = { ...settings, type: 'amg', coordinates, nearNullSpace };
      return world.solve(split, partOf(b, split), { method: 'cg', preconditioner });
    };
    async function expectAsInOneProcess(A: CsrMatrix, blockSize: number, settings: object) {
      const [b, starts] = [inRangeOf(A), unevenly(A.rows, blockSize)];
      const split = joined(await job.run(withParts, { A, b, starts, settings }));
      expectSolved(A, b, split);
      const whole = await solve(A, b, { method: 'cg', preconditioner: { type: 'amg', ...settings } });
      expect(split.iterations).toBeLessThanOrEqual(whole.iterations + 1);
      expect(split.hierarchy.levels[1].rows).toBe(whole.hierarchy.levels[1].rows);
    }

    test('the parts of a body turn about one point, however far from the origin', async () => {
      const { A, coordinates } = elasticCube(8, 'f32');
      await expectAsInOneProcess(A, 3, { dimensions: 3, coordinates: coordinates.map((x) => x + 1e9) });
    });

    test('a last level is factored on one rank, whether it is the finest or lies below', async () => {
      const { A, coordinates } = truss(300, true);
      await expectAsInOneProcess(A, 2, { dimensions: 2, coordinates });
      const [singular, starts] = [graph(400, gridEdges(20)), unevenly(400)];
      const [b, settings] = [inRangeOf(singular), { nearNullSpace: stallingModes(400) }];
      const split = joined(await job.run(withParts, { A: singular, b, starts, settings }));
      expectSolved(singular, b, split);
      expect([split.hierarchy.levels.length, split.iterations]).toEqual([1, 1]);
    });

    test("vectors keep their shape, whatever each rank's largest entry is", async () => {
      const { A, coordinates } = elasticCube(8);
      await expectAsInOneProcess(A, 3, { blockSize: 3, nearNullSpace: rigidBodyModes(coordinates, 3) });
      const mode = Float64Array.from(range(900), (i) => ((i * i) % 7 < 3 ? -1 : 1) * (1 + i / 300));
      const scaled = reshaped(gallery('mesh2d:30'), (i, j, re) => [[i, j, re / (mode[i] * mode[j])]]);
      await expectAsInOneProcess(scaled, 1, { nearNullSpace: [mode] });
      await expectAsInOneProcess(scaled, 1, { nearNullSpace: [mode, mode.map((value, i) => (i < 405 ? 0 : value))] });
    });
  });

  test.each([
    ['one rank has fewer vectors', /the length of nearNullSpace must be the same on all ranks/],
    ['one rank has no vectors', /nearNullSpace must be the same on all ranks/],
    ['a vector is zero on all', /^nearNullSpace\[1\] is all zeros/],
    ['a node is cut', /^rank 0: blockSize is 2, which does not divide the 45 rows of this rank/],
    ['a diagonal entry is zero', /^amg divides by .* row 135 /],
  ])('all ranks are told if %s', async (fault, message) => {
    const task = async ({ world, rowsOf }, { A, fault }) => {
      const rows = rowsOf(A, [0, 45, 90, 135, 180, 225]);
      const [one, isFaulty] = [new Float64Array(45).fill(1), world.rank === 3];
      const settings = {
        'one rank has fewer vectors': { nearNullSpace: isFaulty ? [one] : [one, one] },
        'one rank has no vectors': { nearNullSpace: isFaulty ? undefined : [one] },
        'a vector is zero on all': { nearNullSpace: [one, one.map(() => 0)] },
        'a node is cut': { blockSize: world.rank === 0 ? 2 : 1 },
      }[fault];
      if (!settings && isFaulty) rows.values[rows.colIdx.indexOf(135)] = 0;
      return world.solve(await world.csr(rows), one, { method: 'gmres', preconditioner: { type: 'amg', ...settings } });
    };
    const errors = await job.errors(task, { A: gallery('laplacian2d:15'), fault });
    expect(errors.map((error) => error?.message)).toEqual(Array(5).fill(expect.stringMatching(message)));
  });

  test.each(['fails', 'aborts'])(
    'if a rank %s anywhere in a set-up, all stop, hold nothing, and can go on',
    async (how) => {
      const task = async ({ world, usedBytes }, how) => {
        const { team } = world;
        const { vote } = Object.getPrototypeOf(team);
        const A = await world.gallery('diffusion2d:16');
        const [outcomes, before] = [[], await usedBytes()];
        for (let when = 20; outcomes.at(-1) !== 'converged'; when += 11) {
          const controller = new AbortController();
          let votes = 0;
          team.vote = (topic, wish) => {
            if (world.rank === 2 && topic === 'exchange' && votes >= when) {
              if (how === 'fails') throw new RangeError('enough');
              controller.abort(new RangeError('enough'));
            }
            votes++;
            return vote.call(team, topic, wish);
          };
          const options = { method: 'cg', preconditioner: 'amg', signal: controller.signal };
          const solving = world.solve(A, new Float64Array(A.end - A.start).fill(1), options);
          outcomes.push(
            await solving.then(
              ({ status }) => status,
              ({ name }) => name,
            ),
          );
        }
        team.vote = vote;
        return { outcomes, kept: (await usedBytes()) - before };
      };
      const [first, ...others] = await job.run(task, how);
      expect(first.outcomes.length).toBeGreaterThan(5);
      expect(first.kept).toBe(0);
      expect(new Set(first.outcomes.slice(0, -1))).toEqual(new Set(['RangeError']));
      expect(others).toEqual(Array(4).fill(first));
    },
  );

  test('an update keeps the aggregates, and takes the new values on every level', async () => {
    const task = async ({ world, rowsOf, partOf }, { matrices, b, starts }) => {
      const [A, next] = [await world.csr(rowsOf(matrices[0], starts)), await world.csr(rowsOf(matrices[1], starts))];
      const solver = await world.createSolver(A, { method: 'cg', preconditioner: 'amg' });
      const before = await solver.solve(partOf(b, A));
      await solver.update(next);
      const after = await solver.solve(partOf(b, A));
      solver.dispose();
      return [before, after];
    };
    const A = gallery('mesh2d:30');
    const next = reshaped(A, (i, j, re) => [[i, j, 1e3 * re * (1 + 0.1 * Math.sin(i)) * (1 + 0.1 * Math.sin(j))]]);
    const results = await job.run(task, { matrices: [A, next], b: ones(A.rows), starts: unevenly(A.rows) });
    const [before, after] = [0, 1].map((k) => joined(results.map((both) => both[k])));
    expectSolved(next, ones(A.rows), after);
    expect(after.hierarchy.levels.map(({ rows }) => rows)).toEqual(before.hierarchy.levels.map(({ rows }) => rows));
    expect(after.iterations).toBeLessThanOrEqual((await solve(next, ones(A.rows), AMG)).iterations + 2);
  });

  test('auto takes it for a large grid', async () => {
    const A = gallery('diffusion2d:200');
    const result = await solveGallery(job, 'diffusion2d:200');
    expectSolved(A, ones(A.rows), result);
    expect(result.attempts).toMatchObject([{ method: 'cg', preconditioner: 'amg' }]);
    expect(result.iterations).toBe((await solve(A, ones(A.rows), AMG)).iterations);
  });

  test('auto finds the nodes of a solid, which the usual shares do not cut', async () => {
    const task = async ({ world }) => {
      const A = await world.gallery('elasticity3d:13');
      const solver = await world.createSolver(A, { expectedSolves: 100, method: 'cg' });
      const { hierarchy } = solver;
      solver.dispose();
      return [world.share(A.rows).start % 3, hierarchy.levels.map(({ rows }) => rows)];
    };
    using whole = await createSolver(gallery('elasticity3d:13'), { preconditioner: { type: 'amg', blockSize: 3 } });
    expect(await job.run(task)).toEqual(Array(5).fill([0, whole.hierarchy.levels.map(({ rows }) => rows)]));
  });

  test('penalties and rows in other units do not hide an error in x', async () => {
    const unit = (i: number) => (i % 5 === 0 ? 1e8 : 1);
    const A = reshaped(gallery('mesh2d:30'), (i, j, re) => [
      [i, j, i === j && i % 97 === 0 ? 1e40 : unit(i) * re * unit(j)],
    ]);
    const x = randomVector('f64', A.rows, 1).map((value, i) => value / unit(i));
    const result = await solveSplit(job, A, product(A, x), unevenly(A.rows), AMG);
    expect(result.solved).toBe(true);
    expect(result.iterations).toBeLessThanOrEqual((await solve(A, product(A, x), AMG)).iterations + 1);
    expect(distance(result.x, x)).toBeLessThan(1e-6 * norm(x));
  });
});

describeStandIn('multigrid on the stand-in driver', () => {
  describeWith('3 ranks', NO_MPI, () => {
    const job = jobForSuite('Open MPI', 3);

    test.each(['f64', 'f32'] as const)("builds one process's levels in %s", async (dtype) => {
      const A = gallery('mesh2d:30', { dtype });
      const b = inRangeOf(A);
      const split = await solveSplit(job, A, b, [0, 411, 411, 900], { ...AMG, backend: 'cuda' });
      const whole = await solve(A, b, { ...AMG, backend: 'cpu' });
      expectSolved(A, b, split);
      expect(split.hierarchy.levels).toEqual(whole.hierarchy.levels);
      expect(split.history[2] / whole.history[2]).toBeCloseTo(1, 2);
    });

    test('takes the nodes and the coordinates of a solid', async () => {
      const task = async ({ world, partOf }, coordinates) => {
        const A = await world.gallery('elasticity3d:5');
        const preconditioner = { type: 'amg', dimensions: 3, coordinates: partOf(coordinates, A) };
        return world.solve(A, new Float64Array(A.end - A.start).fill(1), { preconditioner, backend: 'cuda' });
      };
      const { A, coordinates } = elasticCube(5);
      const split = joined(await job.run(task, coordinates));
      const whole = await solve(A, ones(A.rows), {
        preconditioner: { type: 'amg', dimensions: 3, coordinates },
        backend: 'cpu',
      });
      expectSolved(A, ones(A.rows), split);
      expect(split.iterations).toBeLessThanOrEqual(whole.iterations + 1);
    });
  });
});
