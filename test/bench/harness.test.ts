import { describe, expect, test } from 'vitest';
import { cgCase, residentCg } from '../../dist/cli/bench/cg.js';
import { compare, Skip } from '../../dist/cli/bench/compare.js';
import { gallerySources } from '../../dist/cli/bench/inputs.js';
import { productWork, residentProduct } from '../../dist/cli/bench/product.js';
import { bsrCase, gemvCase, spmvCase } from '../../dist/cli/bench/product-cases.js';
import { relaxCase, relaxWork, residentRelaxations } from '../../dist/cli/bench/relax.js';
import { dense, gallery, openDevice, toBsr } from '../../dist/index.js';

const source = (name, dtype) => gallerySources([name], [dtype])[0];
const anyAnswer = {
  name: 'case',
  dtype: 'f64',
  build: async () => ({ problem: {}, size: { rows: 1, cols: 1 }, check: () => ({}) }),
};

/** A contender that writes what is done to it into `log`, and throws `error` at the step named. */
function logging(name, log, failsAt, error) {
  const step = (what) => () => {
    log.push(`${name} ${what}`);
    if (what === failsAt) throw error;
  };
  const runner = { warm: step('warm'), run: step('run'), answer: step('answer'), [Symbol.dispose]: step('dispose') };
  return { name, prepare: async () => step('prepare')() ?? runner };
}

test('contenders are all warmed up, then timed in turns, then checked', async () => {
  const log = [];
  const { entries } = await compare(anyAnswer, [logging('a', log), logging('b', log)], { repeat: 2 });
  expect(log.filter((step, k) => step !== log[k - 1]).join(', ')).toBe(
    'a prepare, a warm, b prepare, b warm, a run, b run, a run, b run, a answer, b answer, a dispose, b dispose',
  );
  expect(entries).toMatchObject(['a', 'b'].map((contender) => ({ contender, status: 'timed', samples: 2 })));
});

test('a contender that fails or is skipped gets no time, and the others go on', async () => {
  const log = [];
  const contenders = [
    logging('a', log, 'prepare', new Skip('no compiler')),
    logging('b', log, 'run', new Error('lost')),
    logging('c', log),
  ];
  const { entries } = await compare(anyAnswer, contenders, { repeat: 3 });
  expect(entries.slice(0, 2)).toEqual([
    { contender: 'a', status: 'skipped', reason: 'no compiler' },
    { contender: 'b', status: 'failed', reason: 'lost' },
  ]);
  expect(entries[2]).toMatchObject({ status: 'timed', samples: 3 });
  expect(log.filter((line) => line.startsWith('b'))).toEqual(['b prepare', 'b warm', 'b run', 'b dispose']);
});

describe.each(['f32', 'f64'])('in %s, a wrong answer is caught', (dtype) => {
  /** Runs a contender as it is, and again with each way of spoiling its answer. */
  async function expectCaught(testCase, contenderOn, ...spoilers) {
    const device = await openDevice('cpu', { threads: 1 });
    const honest = contenderOn(device);
    const spoiled = spoilers.map((spoil) => ({
      name: 'spoiled',
      async prepare(problem) {
        const runner = await honest.prepare(problem);
        const answer = async () => {
          const result = await runner.answer();
          spoil(result, problem);
          return result;
        };
        return { ...runner, answer };
      },
    }));
    const { entries } = await compare(testCase, [honest, ...spoiled], { repeat: 1 }).finally(() => device.dispose());
    expect(entries.map(({ status }) => status)).toEqual(['timed', ...spoilers.map(() => 'failed')]);
    for (const { reason } of entries.slice(1)) expect(reason).toMatch(/^(wrong result|stopped after)/);
  }
  const nudge = (at) => (values) => {
    values[at] += dtype === 'f32' ? 1e-3 : 1e-11;
  };
  const coefficients = { alpha: -1.5, beta: 0.5 };

  test('in a sparse product', () =>
    expectCaught(spmvCase(source('mesh2d:9', dtype), coefficients), residentProduct, nudge(80), (y) =>
      y.fill(Number.NaN, 3, 4),
    ));

  test.each(['row', 'column'])('in a dense product by %s', (order) =>
    expectCaught(gemvCase({ dtype, rows: 7, cols: 19, order }, coefficients), residentProduct, nudge(6)),
  );

  test('in a block row outside the mask', () =>
    expectCaught(
      bsrCase(source('elasticity3d:2', dtype), { blockSize: 3, direction: 'column', maskFraction: 0.5 }, coefficients),
      residentProduct,
      (y, { mask }) => nudge(3 * mask[0])(y),
      (y, { mask }) => nudge(3 * [0, 1, 2, 3, 4].find((row) => !mask.includes(row)))(y),
    ));

  test('in a relaxation', () =>
    expectCaught(
      relaxCase({ dtype, rows: 40, cols: 31, sweeps: 3 }),
      (device) => residentRelaxations(device)[0],
      nudge(0),
      nudge(40 * 7 + 39),
      (grid) => grid.fill(grid[40 * 12 + 17] + 0.01, 40 * 12 + 17, 40 * 12 + 18),
      (grid) => grid.fill(Infinity, 41, 42),
      (grid, { x }) => grid.set(x),
    ));

  test('in a solve', () =>
    expectCaught(
      cgCase(source('diffusion2d:12', dtype)),
      (device) => residentCg('ours', device),
      ({ x }) => x.fill(x[5] + (dtype === 'f32' ? 1e-2 : 1e-6), 5, 6),
      (answer) => Object.assign(answer, { x: answer.x.fill(0), updatedResidual: 1 }),
    ));
});

describe('rates', () => {
  test('count the CSR arrays, x and y once, and a row more of operations when β is not 0', () => {
    const A = gallery('grid2d:4');
    const bytes = 4 * 17 + (4 + 8) * 48 + 8 * (16 + 16);
    expect(productWork({ A, beta: 0 })).toEqual({ flops: 96, bytes });
    expect(productWork({ A, beta: 2 })).toEqual({ flops: 96 + 16, bytes });
  });

  test('count only the blocks that a mask visits', () => {
    const A = toBsr(gallery('dense:6x4', { dtype: 'f32' }), 2);
    expect(productWork({ A, beta: 1, mask: Int32Array.of(1) })).toEqual({
      flops: 16 + 2,
      bytes: 4 * (2 + 2) + 4 * (8 + 4 + 2),
    });
  });

  test('count no indices for a dense matrix, and only interior cells for a relaxation', () => {
    const A = dense({ rows: 2, cols: 3, values: [1, 2, 3, 4, 5, 6] });
    expect(productWork({ A, beta: 0 })).toEqual({ flops: 12, bytes: 8 * (6 + 3 + 2) });
    expect(relaxWork({ dtype: 'f32', rows: 5, cols: 4, sweeps: 10 })).toEqual({ flops: 8 * 60, bytes: 12 * 60 });
  });
});
