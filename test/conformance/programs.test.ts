import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import type { Command } from '../../dist/device/commands.js';
import { LOOP_GRAIN } from '../../dist/device/contract.js';
import type { Slot } from '../../dist/device/storage.js';
import { isComplex } from '../../dist/matrix/dtype.js';
import { CSR_RECIPES, randomBsr, randomDense } from './matrices.js';
import { productOf } from './product-checks.js';
import { describeCommands, type Rig } from './rig.js';

const RECIPES = [
  'a constant 5-point stencil',
  'a variable 5-point stencil',
  'short rows with near columns',
  'one huge row',
];

/** One command of every kind and for every kind of layout. Later ones use what earlier ones leave. */
async function everyCommand(rig: Rig): Promise<Command[]> {
  const n = 5000;
  const [x, y, z, out] = [rig.random(n), rig.random(n), rig.random(n), rig.random(n)];
  const [dot, norm, plain, weighted, count] = [1, 2, 3, 4, 0].map((value) => rig.slot(value));
  const alpha = { sign: -1, numerator: dot, denominator: norm } as const;
  const commands: Command[] = [
    { kind: 'dot', x, y, into: dot },
    { kind: 'scalars', ops: [{ op: 'increment', into: count, a: count }] },
    { kind: 'reduce', reduction: 'norm2', x, into: norm },
    { kind: 'scalars', ops: [{ op: 'multiply', into: norm, a: norm, b: norm }] },
    { kind: 'combine', out: y, alpha, x, beta: 0.5, y, squares: { plain, weighted, weight: z } },
    { kind: 'scalars', ops: [{ op: 'add', into: plain, a: plain, b: weighted }] },
    { kind: 'advance', x, alpha: 0.25, p: y, beta: alpha, z, weight: 0.5 },
    { kind: 'multiply', out, x, y },
    { kind: 'copy', out: rig.random(n), x: out },
    { kind: 'fill', out: rig.random(n), value: { sign: 1, numerator: plain } },
  ];
  const [basis, index, first, second] = [rig.basis(n, 4, 4), rig.slot(2), rig.slots([], 4), rig.slots([], 4)];
  const pass = { kind: 'orthogonalize', basis, count: index, w: out } as const;
  commands.push(
    { kind: 'combine', out, alpha, x, beta: 1, y, third: { gamma: alpha, z }, dot: { with: z, into: dot } },
    { ...pass, project: { table: first }, summary: { into: plain } },
    { kind: 'scalars', ops: [{ op: 'store', into: second, a: plain, b: index }] },
    { ...pass, subtract: { table: first }, square: weighted, project: { table: second } },
    { kind: 'scalars', ops: [{ op: 'subtract', into: weighted, a: weighted, b: plain }] },
    { kind: 'append', basis, index, alpha, x: out, scaled: { out: rig.random(n), weight: z } },
  );
  const blocks = { blockRows: 90, blockCols: 90, blockSize: 3, direction: 'row', indexBase: 0 } as const;
  const matrices = [randomBsr(rig.dtype, blocks), randomDense(rig.dtype, 150, 150, 'column')];
  for (const A of [...matrices, ...RECIPES.map((name) => CSR_RECIPES[name](rig.dtype))]) {
    const [matrix, into] = [await rig.upload(A), rig.slot(1)];
    const product = productOf(rig, matrix, { alpha, beta: 0.5, dot: into });
    commands.push(
      product,
      { kind: 'scalars', ops: [{ op: 'add', into, a: into, b: count }] },
      productOf(rig, matrix, { x: product.y, beta: 1, transpose: 'conjugate', square: rig.slot(1) }),
      { kind: 'residual', matrix, x: product.x, b: product.y, scale: count, out: rig.random(A.rows) },
      { kind: 'inverseDiagonal', matrix, out: rig.random(A.rows) },
    );
  }
  if (isComplex(rig.dtype)) return commands;
  const grid = () => ({ x: out, rhs: z, rows: 49, cols: 100, ld: 50, scratch: rig.random(n) });
  const relax = (kernel: 'simple' | 'fused') => ({ kind: 'relax', ...grid(), omega: 0.8, sweeps: 3, kernel }) as const;
  return [...commands, relax('simple'), relax('fused'), { kind: 'defect', ...grid() }];
}

describeCommands('recorded programs', (rig) => {
  /** The memory that the commands leave, less the scratch space of relaxation. */
  async function outcome(run: (commands: Command[]) => void): Promise<string[]> {
    const commands = await everyCommand(rig);
    run(commands);
    const results = await rig.fetch(commands.map((c) => (c.kind === 'relax' ? c.x : c)));
    rig.clear();
    return [...results.values()].map((bytes) => createHash('sha1').update(new Uint8Array(bytes)).digest('hex'));
  }

  const oneByOne = (times: number) =>
    outcome((commands) => {
      for (let k = 0; k < times; k++) for (const command of commands) rig.backend.submit([command]);
    });

  const recorded = (times: number, guard?: [value: number, runWhile: 'zero' | 'nonzero']) =>
    outcome((commands) => {
      const program = rig.backend.record(
        commands,
        guard && { guard: { slot: rig.slot(guard[0]), runWhile: guard[1] } },
      );
      program.run(times);
      program.dispose();
    });

  test('give the bits of the same commands submitted one by one, as does submitting them together', async () => {
    const expected = await oneByOne(2);
    expect(await outcome((commands) => rig.backend.submit([...commands, ...commands]))).toEqual(expected);
    expect(await recorded(2)).toEqual(expected);
    expect(await recorded(2, [0, 'zero'])).toEqual(expected);
    expect(await recorded(2, [3, 'nonzero'])).toEqual(expected);
  });

  test('do nothing until they are run, and nothing against their guard', async () => {
    const untouched = await oneByOne(0);
    expect(await recorded(0)).toEqual(untouched);
    expect(await recorded(2, [1, 'zero'])).toEqual(untouched);
    expect(await recorded(2, [0, 'nonzero'])).toEqual(untouched);
  });

  /** Adds 1 to x, counts, stops at the limit, and adds 1 to y unless it has stopped. */
  function countingLoop(limit: Slot) {
    const filled = (value: number) => rig.vector(rig.randomValues(20_000).fill(value));
    const [ones, x, y, count, stop] = [filled(1), filled(0), filled(0), rig.slot(0), rig.slot(0)];
    const commands: Command[] = [
      { kind: 'combine', out: x, alpha: 1, x: ones, beta: 1, y: x },
      { kind: 'dot', x, y: ones, into: rig.slot() },
      {
        kind: 'scalars',
        ops: [
          { op: 'increment', into: count, a: count },
          { op: 'stopAtMost', into: stop, a: limit, b: count, code: 2 },
        ],
      },
      { kind: 'combine', out: y, alpha: 1, x: ones, beta: 1, y },
    ];
    const distinct = async (span: typeof x) => [...new Set(await rig.read(span))];
    const state = async () => [(await rig.readSlot(count))[0], await distinct(x), await distinct(y)];
    return { commands, guard: { slot: stop, runWhile: 'zero' } as const, state };
  }

  test.each([false, true])('stop at the very command after their guard changes (loop: %s)', async (loop) => {
    for (const limit of [1, LOOP_GRAIN, LOOP_GRAIN + 3]) {
      const { commands, guard, state } = countingLoop(rig.slot(limit));
      const program = rig.backend.record(commands, { guard, loop });
      program.run(3 * LOOP_GRAIN);
      expect(await state()).toEqual([limit, [limit], [limit - 1]]);
      program.dispose();
    }
  });

  test('finish a long list of scalar operations that closes their guard on the way', async () => {
    const [count, stop] = [rig.slot(0), rig.slot(0)];
    const counting = Array.from({ length: 100 }, () => ({ op: 'increment', into: count, a: count }) as const);
    const commands: Command[] = [
      { kind: 'fill', out: rig.vector(rig.randomValues(20_000)), value: 1 },
      { kind: 'scalars', ops: [{ op: 'set', into: stop, value: [1, 0] }, ...counting] },
    ];
    const program = rig.backend.record(commands, { guard: { slot: stop, runWhile: 'zero' } });
    program.run(2);
    expect((await rig.readSlot(count))[0]).toBe(100);
    program.dispose();
  });

  test('run a loop at least as often as asked, and at most up to the next multiple of the grain', async () => {
    const { commands, guard, state } = countingLoop(rig.slot(1000));
    const program = rig.backend.record(commands, { guard, loop: true });
    program.run(LOOP_GRAIN + 1);
    const [count] = await state();
    expect(count).toBeGreaterThan(LOOP_GRAIN);
    expect(count).toBeLessThanOrEqual(2 * LOOP_GRAIN);
    program.dispose();
  });

  test('go on when their guard is cleared, see new values in their slots, and allocate nothing', async () => {
    const limit = rig.slot(2);
    const { commands, guard, state } = countingLoop(limit);
    const program = rig.backend.record(commands, { guard, loop: true });
    const { allocations } = rig.backend.memory();
    program.run(LOOP_GRAIN);
    rig.backend.write(limit.block, limit.offset, new Float64Array([5, 0]));
    rig.backend.submit([{ kind: 'scalars', ops: [{ op: 'set', into: guard.slot, value: [0, 0] }] }]);
    program.run(LOOP_GRAIN);
    expect(await state()).toEqual([5, [5], [3]]);
    expect(rig.backend.memory().allocations).toBe(allocations);
    program.dispose();
  });
});
