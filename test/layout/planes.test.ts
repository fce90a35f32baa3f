import { expect, test } from 'vitest';
import { moveBlocks, planeLength } from '../../dist/backends/cpu/layout/planes.js';
import { range } from '../conformance/matrices.js';

test('columns are dealt into four planes, and the one left over goes into a fifth', () => {
  const shape = { dtype: 'f64', blockSize: 5, direction: 'row', colIdx: new Int32Array(2) } as const;
  // The digits of a value are its block, row and column.
  const blocks = Float64Array.from(range(50, (k) => 100 * Math.floor(k / 25) + 10 * (Math.floor(k / 5) % 5) + (k % 5)));
  const planes = new Float64Array(50);
  moveBlocks(shape, blocks, planes, 0, 2);
  expect(planeLength(shape)).toBe(10);
  for (const column of range(5)) {
    const expected = [0, 10, 20, 30, 40, 100, 110, 120, 130, 140].map((value) => value + column);
    expect([...planes.subarray(10 * column, 10 * column + 10)]).toEqual(expected);
  }
});

test.each([1, 2, 3, 4, 7, 8, 14])('complex blocks of size %i come back from their planes unchanged', (blockSize) => {
  const shape = { dtype: 'c64', blockSize, direction: 'column', colIdx: new Int32Array(3) } as const;
  const blocks = Float32Array.from(range(2 * 3 * blockSize ** 2, (k) => k + 1));
  const [planes, back] = [new Float32Array(blocks.length), new Float32Array(blocks.length)];
  moveBlocks(shape, blocks, planes, 0, 1);
  moveBlocks(shape, blocks, planes, 1, 3);
  moveBlocks(shape, back, planes, 0, 3, true);
  expect(back).toEqual(blocks);
});
