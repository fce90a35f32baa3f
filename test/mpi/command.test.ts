import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from 'vitest';
import { gallery } from '../../dist/index.js';
import { readMatrix, readVector, writeMatrix, writeVector } from '../../dist/io/index.js';
import { json, MAIN } from '../cli/helpers.js';
import { EXPORTS } from '../io/helpers.js';
import { distance, norm, product } from '../solve/systems.js';
import { randomVector } from '../support/random.js';
import { describeWith } from '../support/tools.js';
import { describeLibraries, jobForSuite, launch, obstacleTo } from './jobs.js';

const cwd = mkdtempSync(join(tmpdir(), 'sparsolve-mpi-'));
afterAll(() => rmSync(cwd, { recursive: true }));

describeLibraries('solve --mpi', (library) => {
  const run = (ranks: number, line: string) =>
    launch(library, ranks, [MAIN, 'solve', ...line.split(' '), '--mpi'], { cwd });

  test("prints one report, with one process's fields and the ranks, and writes one file", async () => {
    const line = 'diffusion3d:12 --rhs random --seed 3';
    const { code, stdout } = await run(4, `${line} --out x.npy --plot history.svg --json`);
    const [split, whole] = [JSON.parse(stdout), json(`solve ${line} --out whole.npy`, cwd)];
    expect(code).toBe(0);
    expect(Object.keys(split).sort()).toEqual([...Object.keys(whole), 'ranks'].sort());
    expect(split).toMatchObject({
      ranks: 4,
      converged: true,
      rows: whole.rows,
      nnz: whole.nnz,
      iterations: whole.iterations,
    });
    const [x, expected] = await Promise.all(['x.npy', 'whole.npy'].map((name) => readVector(join(cwd, name))));
    expect(distance(x.values, expected.values)).toBeLessThan(1e-10 * norm(expected.values));
    expect(readFileSync(join(cwd, 'history.svg'), 'utf8')).toContain('4 ranks');
  });

  test('reads a real matrix and several complex columns from files', async () => {
    const b = { dtype: 'c128', rows: 100, cols: 2, values: randomVector('c128', 200, 1) } as const;
    await writeMatrix(join(cwd, 'A.npz'), gallery('convection2d:10'));
    await writeVector(join(cwd, 'b.csv'), b);
    const { code, stdout } = await run(3, 'A.npz --rhs b.csv --out x.mat.gz');
    expect([code, stdout.match(/^column \d +converged/gm)?.length]).toEqual([0, 2]);
    const { values } = await readVector(join(cwd, 'x.mat.gz'));
    const A = gallery('convection2d:10', { dtype: 'c128' });
    const Ax = [0, 200].flatMap((at) => [...product(A, values.subarray(at, at + 200))]);
    expect(distance(Ax, b.values)).toBeLessThanOrEqual(1e-8 * norm(b.values));
  });

  test("takes a file's own right-hand side, and pipes x out", async () => {
    const path = join(EXPORTS, 'system-v7.mat');
    const { code, stdout, stderr } = await run(2, `${path} --out - --format txt`);
    expect([code, stderr]).toEqual([0, expect.stringContaining('the right-hand side b')]);
    const [A, x] = [await readMatrix(path), await readVector(Buffer.from(stdout))];
    expect(distance(product(A, x.values), A.rhs.values)).toBeLessThanOrEqual(1e-8 * norm(A.rhs.values));
  });

  test('exits with 1 and keeps the old file if it has not converged', async () => {
    writeFileSync(join(cwd, 'old.txt'), 'precious');
    const { code, stdout } = await run(2, 'laplacian2d:20 --max-iterations 2 --out old.txt');
    expect([code, readFileSync(join(cwd, 'old.txt'), 'utf8')]).toEqual([1, 'precious']);
    expect(stdout).toMatch(/kept +old.txt/);
  });

  test('exits with 2 and one line on bad input', async () => {
    const { code, stderr } = await run(2, 'laplacian2d:4 --out nowhere/x.npy');
    expect(code).toBe(2);
    expect(stderr.match(/^sparsolve: .*/gm)).toEqual([expect.stringMatching(/nowhere\/x.npy: cannot write the file/)]);
  });

  test('refuses standard input, which only one rank would get', async () => {
    const { code, stderr } = await run(1, '-');
    expect([code, stderr]).toEqual([2, expect.stringMatching(/every rank reads the input/)]);
  });

  test('the example finds the exact midpoint', async () => {
    const example = fileURLToPath(new URL('../../dist/examples/mpi/poisson.js', import.meta.url));
    const { code, stdout } = await launch(library, 2, [example]);
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(/^2 ranks on cpu: \d+ iterations.*\nu\(1\/2\) = 0.125000/),
    ]);
  });
});

describeWith('files of split vectors', obstacleTo('Open MPI'), () => {
  const job = jobForSuite('Open MPI', 3);

  /** Row i of column j holds i + j/4. Rank 1 has no rows. */
  async function write({ world }, { path, rows, cols }) {
    const [start, end] = [0, 5, 5, rows].slice(world.rank);
    const values = new Float64Array((end - start) * cols).map(
      (_, k) => start + (k % (end - start)) + Math.floor(k / (end - start)) / 4,
    );
    await world.writeVector(path, { dtype: 'f64', rows: end - start, cols, values });
  }

  test.each([
    ['npy', 300_000, 1],
    ['npy.gz', 9, 2],
    ['mtx', 9, 2],
    ['csv', 70_000, 2],
    ['txt', 9, 1],
  ])('a .%s of %i by %i has the bytes that one process writes', async (ending, rows, cols) => {
    const [path, expected] = ['split', 'whole'].map((name) => join(cwd, `${name}.${ending}`));
    await job.run(write, { path, rows, cols });
    const values = new Float64Array(rows * cols).map((_, k) => (k % rows) + Math.floor(k / rows) / 4);
    await writeVector(expected, { dtype: 'f64', rows, cols, values });
    expect(readFileSync(path).equals(readFileSync(expected))).toBe(true);
  });

  test.each([
    ['missing/x.npy', /^rank 0: .*cannot write the file/],
    ['x.npz', /a format for sparse matrices/],
    ['x.unknown', /^rank 0: .*the name must end in/],
  ])('writing %s fails on all ranks, and leaves nothing behind', async (name, message) => {
    const before = readdirSync(cwd);
    const errors = await job.errors(write, { path: join(cwd, name), rows: 9, cols: 1 });
    expect(errors.map((error) => error.message)).toEqual(Array(3).fill(expect.stringMatching(message)));
    expect(readdirSync(cwd)).toEqual(before);
  });

  test.each(['npy', 'npy.gz'])('a stream of %s that fails half way fails all ranks', async (format) => {
    const task = async ({ world }, format) => {
      let bytes = 0;
      const write = (chunk) => {
        bytes += chunk.length;
        if (bytes > 1e6) throw new Error('the disk is full');
      };
      await world.writeVector(
        new WritableStream({ write }),
        new Float64Array(2e5).map((_, k) => Math.sin(k)),
        { format },
      );
    };
    const errors = await job.errors(task, format);
    expect(errors.map((error) => error.message)).toEqual(Array(3).fill(expect.stringMatching(/the disk is full/)));
  });

  test('a vector of the wrong length, and a matrix that is not square, are refused', async () => {
    const path = join(cwd, 'short.npy');
    await writeVector(path, [1, 2, 3]);
    const task = async ({ world }, path) => {
      const message = (error) => error.message;
      const A = await world.gallery('laplacian2d:2');
      return [await world.readVector(path, A).catch(message), await world.readMatrix(path).catch(message)];
    };
    const expected = [/holds 3 rows, but the matrix has 4/, /must be square, but .*short.npy is 3 by 1/];
    expect(await job.run(task, path)).toEqual(Array(3).fill(expected.map((pattern) => expect.stringMatching(pattern))));
  });
});
