import fc from 'fast-check';
import { expect, test } from 'vitest';
import { checkInTurns, rowRangesOf } from '../../dist/device/bands.js';
import { isInOrder } from '../../dist/device/indices/order.js';
import { gallery, toCsr } from '../../dist/index.js';
import { checkMatrix } from '../../dist/matrix/check.js';

/** Whether the plain check finds nothing to sort or to refuse. */
function passesAsItIs(A) {
  try {
    return checkMatrix('A', A).colIdx === A.colIdx;
  } catch {
    return false;
  }
}

test('the check in WebAssembly passes just what the plain one passes, wherever the bands end', async () => {
  const cols = 12;
  const rows = fc.array(fc.subarray([...Array(cols).keys()]), { minLength: 1, maxLength: 9 });
  const value = fc.oneof(fc.integer({ min: -1, max: 30 }), fc.constantFrom(-(2 ** 31), 2 ** 31 - 1));
  const damage = fc.option(fc.record({ inPointers: fc.boolean(), at: fc.nat(), value }), { freq: 4 });
  const verdicts = new Set();
  const property = fc.asyncProperty(rows, damage, fc.constantFrom(1, 2 ** 15, 2 ** 18), async (lists, fault, width) => {
    const rowPtr = Int32Array.from({ length: lists.length + 1 }, (_, i) => lists.slice(0, i).flat().length);
    const colIdx = Int32Array.from(lists.flat());
    const target = fault?.inPointers ? rowPtr.subarray(1, -1) : colIdx;
    if (fault && target.length > 0) target[fault.at % target.length] = fault.value;
    const values = new Float64Array(colIdx.length);
    const A = { format: 'csr', dtype: 'f64', rows: lists.length, cols, rowPtr, colIdx, values } as const;
    const verdict = await isInOrder(A, rowRangesOf(rowPtr, width));
    expect(verdict).toBe(passesAsItIs(A));
    verdicts.add(verdict);
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
  expect(verdicts.size).toBe(2);
});

test('a large matrix is shared if it is in order, sorted if it is not, and refused with the place of its fault', async () => {
  const A = toCsr(gallery('mesh2d:150'));
  const last = A.colIdx.length - 1;
  expect((await checkInTurns('A', A)).values).toBe(A.values);

  const [colIdx, values] = [A.colIdx.slice(), A.values.slice()];
  for (const array of [colIdx, values]) array.subarray(last - 1).reverse();
  const sorted = await checkInTurns('A', { ...A, colIdx, values });
  expect(Buffer.from(sorted.values.buffer).equals(Buffer.from(A.values.buffer))).toBe(true);

  const beyond = { ...A, colIdx: A.colIdx.with(last, A.cols) };
  await expect(checkInTurns('A', beyond)).rejects.toThrow(`colIdx[${last}] is ${A.cols}, outside the range`);
  await expect(checkInTurns('A', { ...A, dtype: 'f16' })).rejects.toThrow(/dtype/);
});
