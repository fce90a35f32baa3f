/** `solve` on a few rows, beside the general path, which `createSolver` always takes. */
import { describe, expect, test } from 'vitest';
import { Random } from '../../dist/gallery/random.js';
import { createSolver, dense, gallery, solve, toBsr, toCsr } from '../../dist/index.js';

const DENSE = /dense factorization/;

type Entry = (i: number, j: number, n: number, draw: (i: number, j: number) => number) => number;
const mirrored: Entry = (i, j, _, draw) => draw(Math.min(i, j), Math.max(i, j));
const definite: Entry = (i, j, n, draw) => mirrored(i, j, n, draw) + (i === j ? n + 1 : 0);
const chain: Entry = (i, j, n) => (i === j ? Number(i > 0) + Number(i < n - 1) : -Number(Math.abs(i - j) === 1));

/** Those that the dense factorization must mostly take, and then those that it must never. */
const PLAIN: Record<string, Entry> = {
  definite,
  indefinite: (i, j, n, draw) => mirrored(i, j, n, draw) + (i === j ? (i % 2 ? -3 : 3) : 0),
  'sparse, with a zero diagonal': (i, j, n, draw) =>
    j === (i + 1) % n ? 4 : i !== j && draw(j, i) > 0.6 ? draw(i, j) : 0,
};
const HARD: Record<string, Entry> = {
  scaled: (i, j, n, draw) => definite(i, j, n, draw) * 1e6 ** (i % 3),
  penalty: (i, j, n, draw) => chain(i, j, n, draw) + (i + j === 0 ? 1e30 : 0),
  'unit row': (i, j, n, draw) => (i === 0 ? Number(j === 0) : chain(i, j, n, draw)),
  floating: chain,
  'dependent rows': (i, j, n, draw) => (i === n - 1 ? 0.3 * draw(0, j) + draw(1 % i, j) : draw(i, j)),
  'nearly singular': (i, j, n, draw) => chain(i, j, n, draw) + (i === j ? 1e-13 : 0),
  tiny: (i, j, n, draw) => 1e-300 * definite(i, j, n, draw),
};

function systemOf(entry: Entry, n: number, seed: number, dtype: 'f32' | 'f64' = 'f64') {
  const random = new Random(seed, n);
  const draw = (i: number, j: number) => 2 * random.at(i * n + j) - 1;
  const values = Array.from({ length: n * n }, (_, k) => entry(Math.floor(k / n), k % n, n, draw));
  const b = Array.from({ length: n }, (_, i) => draw(n, i));
  return { A: toCsr(dense({ rows: n, cols: n, values, dtype, order: 'row' })), b };
}

async function inGeneral({ A, b }: ReturnType<typeof systemOf>, method: 'auto' | 'direct' = 'auto') {
  using solver = await createSolver(A, { backend: 'cpu', method });
  return await solver.solve(b);
}

describe.each(['f64', 'f32'] as const)('in %s', (dtype) => {
  test.each(Object.keys(PLAIN))('a %s system gets the x and the fields of the general path', async (kind) => {
    let taken = 0;
    for (let n = 1; n <= 32; n++) {
      const system = systemOf(PLAIN[kind], n, 1, dtype);
      const [found, general] = [await solve(system.A, system.b), await inGeneral(system, 'direct')];
      if (!DENSE.test(found.reason)) continue;
      taken++;
      expect(Object.keys(found).sort()).toEqual(Object.keys(general).sort());
      expect(found).toMatchObject({ status: 'converged', solved: true, backend: 'cpu', preconditioner: 'none' });
      if (kind === 'definite') expect(found.method).toBe('cholesky');
      const largest = Math.max(...general.x.map(Math.abs));
      const error = Math.max(...found.x.map((value, i) => Math.abs(value - general.x[i])));
      expect(error / largest).toBeLessThan(dtype === 'f64' ? 1e-12 : 1e-4);
      const { rowPtr, colIdx, values } = system.A;
      const b = dtype === 'f64' ? system.b : system.b.map(Math.fround);
      const r = b.map((value, i) => {
        let product = 0;
        for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) product += values[k] * found.x[colIdx[k]];
        return value - product;
      });
      expect(Math.abs(found.residual - Math.hypot(...r) / Math.hypot(...b))).toBeLessThan(1e-15);
    }
    expect(taken).toBeGreaterThanOrEqual(dtype === 'f64' ? 30 : 10);
  });
});

test.each(Object.keys(HARD))('a system that is %s is left to the general path', async (kind) => {
  for (const [seed, n] of [3, 4, 5, 9, 17, 32].entries()) {
    const system = systemOf(HARD[kind], n, seed);
    const { setupMs: _, solveMs: __, ...general } = await inGeneral(system);
    expect(await solve(system.A, system.b)).toMatchObject(general);
  }
});

test('the bits do not depend on earlier solves, the threads, the format or the watchers', async () => {
  const [{ A, b }, other] = [systemOf(definite, 6, 1), systemOf(PLAIN.indefinite, 32, 2)];
  const first = await solve(A, b);
  await solve(other.A, other.b);
  const [out, heard] = [new Float64Array(6), [] as unknown[]];
  const { signal } = new AbortController();
  const again = await solve(toBsr(A, 2), b, { threads: 1, out, signal, onProgress: (one) => heard.push(one) });
  expect(again.x).toBe(out);
  expect(out).toEqual(first.x);
  expect(heard).toMatchObject([{ iteration: 0, residual: first.residual, phase: 'solve', method: 'cholesky' }]);
});

test('a tolerance that is missed, bad input and an abort end as on the general path', async () => {
  const { A, b } = systemOf(definite, 9, 1);
  expect(await solve(A, b, { rtol: 1e-20 })).toMatchObject({ converged: false });
  await expect(solve(A, b.with(2, Number.NaN))).rejects.toThrow(/b.*2/);
  await expect(solve({ ...A, values: A.values.with(1, Infinity) }, b)).rejects.toThrow(/A.*finite/);
  await expect(solve(A, b, { out: new Float64Array(8) })).rejects.toThrow(/out has length 8/);
  const controller = new AbortController();
  const solving = solve(A, b, { signal: controller.signal });
  controller.abort();
  await expect(solving).rejects.toMatchObject({ name: 'AbortError' });
});

test('a loop of such solves lets the event loop run', async () => {
  const [A, state] = [gallery('diffusion2d:2'), { hasRun: false }];
  await solve(A, [1, 2, 3, 4]);
  setImmediate(() => Object.assign(state, { hasRun: true }));
  for (let k = 0; k < 1e5 && !state.hasRun; k++) await solve(A, [1, 2, 3, 4]);
  expect(state.hasRun).toBe(true);
});
