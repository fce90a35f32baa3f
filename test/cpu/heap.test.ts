import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Heap } from '../../dist/runtime/heap.js';
import { forAll } from '../support/random.js';

const START = 1024;

/** A heap whose memory grows in steps of 1,024 bytes, up to a limit. */
function heapOf(limit: number): Heap {
  return new Heap(START, (end) => (end <= START + limit ? 1024 * Math.ceil(end / 1024) : undefined));
}

test('the first gap that fits is used', () => {
  const heap = heapOf(4096);
  const [small, , large] = [64, 64, 256, 64].map((bytes) => heap.take(bytes) as number);
  heap.give(large, 256);
  heap.give(small, 64);
  expect([heap.take(200), heap.take(1)]).toEqual([large, small]);
});

test('free room at the end counts towards a block that needs more', () => {
  const heap = heapOf(4096);
  heap.give(heap.take(2048) as number, 2048);
  expect(heap.take(4096)).toBe(START);
});

test('a request that does not fit changes nothing', () => {
  const heap = heapOf(4096);
  heap.take(64);
  expect(heap.take(4096)).toBeUndefined();
  expect([heap.reserved, heap.take(64)]).toEqual([1024, START + 64]);
});

test('large neighbours start at different offsets in a page', () => {
  const heap = heapOf(1 << 24);
  const offsets = Array.from({ length: 8 }, () => (heap.take(1 << 20) as number) % 4096);
  expect(new Set(offsets).size).toBe(8);
});

test('in any order of calls blocks are aligned and apart, and their gaps join up again', async () => {
  const calls = fc.array(fc.record({ bytes: fc.nat(40_000), frees: fc.option(fc.nat(), { freq: 2 }) }), {
    minLength: 20,
    maxLength: 80,
  });
  await forAll(100, calls, async (drawn) => {
    const heap = heapOf(1 << 24);
    const live: [address: number, bytes: number][] = [];
    for (const { bytes, frees } of drawn) {
      if (frees !== null && live.length > 0) heap.give(...live.splice(frees % live.length, 1)[0]);
      const address = heap.take(bytes) as number;
      expect(address % 64).toBe(0);
      expect(address + bytes).toBeLessThanOrEqual(START + heap.reserved);
      expect(live.filter(([start, size]) => start <= address + bytes - 1 && address < start + size)).toEqual([]);
      live.push([address, bytes]);
    }
    for (const block of live) heap.give(...block);
    expect(heap.take(heap.reserved)).toBe(START);
  });
});
