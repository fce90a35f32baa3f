import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { ScalarOp } from '../../dist/device/commands.js';
import { type Complex, isComplex } from '../../dist/matrix/dtype.js';
import { forAll } from '../support/random.js';
import { slotAfter } from './reference/sums.js';
import { describeCommands, type Rig } from './rig.js';

const EDGES = [0, -0, 1, -2.5, 5e-324, 1e-300, 1e300, Infinity, -Infinity, Number.NaN];
const part = fc.integer({ min: 1, max: 2000 }).map((n) => (n - 1000.5) / 37);

function suite(rig: Rig): void {
  const check = (...ops: ScalarOp[]) => rig.check({ kind: 'scalars', ops });

  test('arithmetic agrees with the reference, in place too', async () => {
    await forAll(20, fc.tuple(fc.tuple(part, part), fc.tuple(part, fc.oneof(part, fc.constant(0)))), async (pair) => {
      const [u, v] = pair.map(([re, im]) => rig.number(re, im));
      await check({ op: 'set', into: rig.slot(), value: u });
      for (const op of ['copy', 'negate', 'conjugate', 'add', 'subtract', 'multiply', 'divide'] as const) {
        const [a, b] = [rig.slot(u), rig.slot(v)];
        const operands = op === 'copy' || op === 'negate' || op === 'conjugate' ? { op, a } : { op, a, b };
        for (const into of [rig.slot(), a, b]) await check({ ...operands, into });
      }
    });
  });

  test.runIf(isComplex(rig.dtype))('complex division neither overflows nor underflows on the way', async () => {
    for (const scale of [1e200, 1e-200]) {
      const scaled = (re: number, im: number) => rig.slot([re * scale, im * scale]);
      await check({ op: 'divide', into: rig.slot(), a: scaled(1, 2), b: scaled(3, -4) });
    }
  });

  test('real operands get real arithmetic, so an infinity makes no imaginary NaN', async () => {
    const cases: ['multiply' | 'divide', number, number, Complex][] = [
      ['multiply', Infinity, 2, [Infinity, 0]],
      ['divide', 1, 0, [Infinity, 0]],
      ['divide', 1, 3, [1 / 3, 0]],
      ['divide', 1e300, 1e299, [1e300 / 1e299, 0]],
    ];
    for (const [op, a, b, expected] of cases) {
      const into = rig.slot();
      await check({ op, into, a: rig.slot(a), b: rig.slot(b) });
      expect((await rig.readSlot(into)).map((value) => value + 0)).toEqual(expected);
    }
  });

  test('real arithmetic is rounded as IEEE 754 says, for numbers of every size', async () => {
    const near = fc.double().chain((a) =>
      fc.tuple(
        fc.constant(a),
        fc.double({ min: -4, max: 4 }).map((f) => f * a),
      ),
    );
    const random = fc
      .tuple(fc.integer(), fc.integer())
      .map((words) => new Float64Array(Int32Array.from(words).buffer)[0]);
    const pairs = fc.oneof(
      fc.tuple(fc.double(), fc.double()),
      near,
      random.chain((a) =>
        fc.tuple(
          fc.constant(a),
          part.map((f) => f * a),
        ),
      ),
    );
    const edges = EDGES.flatMap((a) => EDGES.map((b) => [a, b]));
    const cases = [...edges, ...fc.sample(pairs, { seed: 754, numRuns: 600 })];
    const [operands, results] = [rig.slots(cases.flat().map((value) => [value, 0])), rig.slots([], cases.length)];
    for (const op of ['add', 'subtract', 'multiply', 'divide', 'sqrt'] as const) {
      await check(
        ...cases.map((_, k) => ({
          op,
          into: slotAfter(results, k),
          a: slotAfter(operands, 2 * k),
          b: slotAfter(operands, 2 * k + 1),
        })),
      );
    }
  });

  test('the real operations look at real parts only', async () => {
    for (const value of [0, 2, 1e-310, 1e300, -7]) {
      const [a, b] = [rig.slot([value, 9]), rig.slot([1.5, -4])];
      await check({ op: 'sqrt', into: rig.slot(0), a }, { op: 'increment', into: rig.slot(0), a });
      await check({ op: 'max', into: rig.slot(0), a, b }, { op: 'max', into: rig.slot(0), a: b, b: a });
    }
  });

  test('unitScale gives the power of two that brings a number near 1, within its limit', async () => {
    for (const value of [...EDGES, 0.75, 2, 3.999, 2 ** 100, 2 ** -101]) {
      const a = rig.slot(value);
      await check(...[100, 1000].map((limit) => ({ op: 'unitScale', into: rig.slot(0), a, limit }) as const));
    }
  });

  test('log writes one double of a ring', async () => {
    const into = { block: rig.block(16 + 8 * 5), offset: 16 };
    for (const position of [0, 4, 5, 13, 99_999]) {
      await check({ op: 'log', into, a: rig.slot([position + 0.5, 3]), b: rig.slot(position), capacity: 5 });
    }
  });

  test('store writes one slot of a table, which a later operation may read', async () => {
    const table = rig.slots([], 71);
    for (const position of [0, 1, 33, 70]) {
      await check(
        { op: 'store', into: table, a: rig.slot(rig.number(position + 0.5, -3)), b: rig.slot(position) },
        { op: 'negate', into: rig.slot(), a: slotAfter(table, position) },
      );
    }
  });

  test('a slot that store and other operations both write ends with what came last', async () => {
    const table = rig.slots([], 3);
    const [slot, two, seven] = [slotAfter(table, 2), rig.slot(2), rig.slot(7)];
    const writes: ScalarOp[] = [
      { op: 'store', into: table, a: seven, b: two },
      { op: 'store', into: slotAfter(table, 1), a: two, b: rig.slot(1) },
      { op: 'set', into: slot, value: [-3, 0] },
      { op: 'increment', into: slot, a: slot },
    ];
    for (const first of writes) {
      for (const second of writes) await check({ op: 'set', into: slot, value: [11, 0] }, first, second);
      for (const second of writes) await check(first, second);
    }
  });

  test('any list over few or many slots gives what its operations give one by one', async () => {
    const index = fc.nat(1000);
    const choice = fc.tuple(fc.constantFrom('set', 'copy', 'add', 'subtract', 'max'), index, index, index);
    const lists = fc.array(choice, { maxLength: 100, size: 'max' });
    await forAll(15, fc.tuple(fc.constantFrom(2, 29, 33, 90), lists), async ([count, list]) => {
      const first = rig.slots(Array.from({ length: count }, (_, k) => [k + 1, 0]));
      const ops = list.map(([op, ...indices]): ScalarOp => {
        const [into, a, b] = indices.map((k) => slotAfter(first, k % count));
        return op === 'set'
          ? { op, into, value: [indices[1], 0] }
          : op === 'copy'
            ? { op, into, a }
            : { op, into, a, b };
      });
      await check(...ops);
    });
  });

  test('a stop test sets its code when it is met, unless a code is already set', async () => {
    for (const value of EDGES) {
      for (const earlier of [0, 2]) {
        const a = rig.slot(value);
        await check(
          { op: 'stopAtMost', into: rig.slot(earlier), a, b: rig.slot(1), code: 1 },
          { op: 'stopUnlessPositive', into: rig.slot(earlier), a, code: 4 },
          { op: 'stopUnlessFinite', into: rig.slot(earlier), a, code: 5 },
        );
      }
    }
  });

  test('operations run in order, however many there are', async () => {
    for (const rounds of [0, 1, 3, 40]) {
      const [a, b] = [rig.slot(1), rig.slot(0.5)];
      const round = (k: number): ScalarOp[] => [
        { op: 'add', into: a, a, b },
        { op: 'set', into: b, value: [k + 0.25, 0] },
        { op: 'divide', into: b, a: b, b: a },
      ];
      await check(...Array.from({ length: rounds }, (_, k) => round(k)).flat());
    }
  });
}

describeCommands('scalar commands', suite, ['f32', 'c128']);
