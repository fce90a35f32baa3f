import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Span } from '../../dist/device/storage.js';
import { isSingle, partsOf } from '../../dist/matrix/dtype.js';
import { forAll } from '../support/random.js';
import { LENGTHS, largeLength } from './inputs.js';
import { describeCommands } from './rig.js';

const REDUCTIONS = ['sum', 'norm1', 'norm2', 'normInf'] as const;

describeCommands('reductions', (rig) => {
  const parts = partsOf(rig.dtype);

  async function checkReductions(x: Span): Promise<string> {
    const slots = REDUCTIONS.map(() => rig.slot());
    for (const [k, reduction] of REDUCTIONS.entries())
      await rig.check({ kind: 'reduce', reduction, x, into: slots[k] });
    return rig.bits(...slots);
  }

  async function checkAll(x: Span, y: Span): Promise<string> {
    const into = rig.slot();
    await rig.check({ kind: 'dot', x, y, into });
    return rig.bits(into) + (await checkReductions(x));
  }

  test('agree with the reference at every awkward length', async () => {
    for (const n of [...LENGTHS, largeLength(rig)]) await checkAll(rig.random(n), rig.random(n));
  });

  test('give the same bits time after time', async () => {
    const [x, y] = [rig.random(70_001), rig.random(70_001)];
    const first = await checkAll(x, y);
    for (let k = 0; k < 3; k++) expect(await checkAll(x, y)).toBe(first);
  });

  test('count a lone value wherever it stands', async () => {
    await forAll(20, fc.tuple(fc.integer({ min: 1, max: 9000 }), fc.nat()), async ([n, at]) => {
      const values = rig.randomValues(n).fill(0);
      values[values.length - 1 - (at % values.length)] = -3;
      const x = rig.vector(values);
      await checkAll(x, x);
    });
  });

  test('give zero for a vector of zeros', async () => {
    await checkReductions(rig.vector(rig.randomValues(300).fill(0)));
  });

  test('neither overflow nor underflow where the result is in range', async () => {
    const scales = isSingle(rig.dtype) ? [1e38, 1e-30, 1e-42] : [1e303, 1e160, 1e154, 1e-154, 1e-162, 1e-300];
    for (const n of [1, 37, 5003]) {
      for (const scale of scales) await checkReductions(rig.vector(rig.randomValues(n).map((v) => v * scale)));
    }
  });

  test('take values of every magnitude in one vector', async () => {
    const range = isSingle(rig.dtype) ? 37 : 300;
    await forAll(
      15,
      fc.array(fc.integer({ min: -range, max: range }), { minLength: 2, maxLength: 4 }),
      async (powers) => {
        const values = rig.randomValues(2500).map((v, k) => v * 10 ** powers[(k >> 7) % powers.length]);
        await checkReductions(rig.vector(values));
      },
    );
  });

  test('give NaN for a NaN anywhere, and Infinity as the norm of an infinite value', async () => {
    for (const at of [0, 1300 * parts + 1, 5003 * parts - 1]) {
      for (const special of [Number.NaN, Infinity]) {
        const values = rig.randomValues(5003);
        values[at] = special;
        const [x, into] = [rig.vector(values), rig.slot(0)];
        for (const reduction of REDUCTIONS) {
          await rig.check({ kind: 'reduce', reduction, x, into });
          if (reduction !== 'sum') expect((await rig.readSlot(into))[0], reduction).toBe(special);
        }
      }
    }
  });

  test('a long inner product does not drift, as a sum in single precision would', async () => {
    const x = rig.vector(rig.randomValues(1_000_000 / parts).fill(Math.fround(0.3)));
    const into = rig.slot();
    rig.backend.submit([{ kind: 'dot', x, y: x, into }]);
    const [sum] = await rig.readSlot(into);
    expect(Math.abs(sum / (1e6 * Math.fround(0.3) ** 2) - 1)).toBeLessThan(1e-5);
  });
});
