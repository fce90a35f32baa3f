import { execFileSync } from 'node:child_process';
import { getEventListeners } from 'node:events';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { describe, expect, test, vi } from 'vitest';
import { gallery } from '../../dist/index.js';
import { readMatrix, readVector, writeMatrix, writeVector } from '../../dist/io/index.js';
import { scratchFolders } from '../support/scratch.js';
import { describeWith } from '../support/tools.js';
import { bytes } from './helpers.js';

const REASON = new Error('enough');
const newFolder = scratchFolders();

const never = () => new Promise<void>(() => {});

const WRITERS = {
  writeMatrix: (destination, options) => writeMatrix(destination, gallery('mesh2d:4'), options),
  writeVector: (destination, options) => writeVector(destination, [1, 2, 3], options),
};

describe.each(Object.entries(WRITERS))('an abort of %s', (_, write) => {
  describe.each(['mtx', 'mtx.gz', 'npz', 'npy'])('as %s', (format) => {
    test.each(['start', 'write', 'close'])('rejects while the stream is stalled in its %s', async (step) => {
      const aborter = new AbortController();
      const stall = () => {
        setTimeout(() => aborter.abort(REASON), 5);
        return never();
      };
      const stream = new WritableStream({ abort: never, [step]: stall });
      await expect(write(stream, { format, signal: aborter.signal })).rejects.toBe(REASON);
      expect(getEventListeners(aborter.signal, 'abort')).toEqual([]);
    });
  });

  test('reaches the stream, once that has finished its write', async () => {
    const [aborter, abort] = [new AbortController(), vi.fn()];
    let finish: () => void;
    const stall = () => {
      aborter.abort(REASON);
      return new Promise<void>((resolve) => (finish = resolve));
    };
    const writing = write(new WritableStream({ write: stall, abort }), { format: 'mtx', signal: aborter.signal });
    await expect(writing).rejects.toBe(REASON);
    finish();
    await expect.poll(() => abort).toHaveBeenCalledWith(REASON);
  });

  describeWith('to a named pipe', process.platform === 'win32' ? 'Windows has no mkfifo' : undefined, () => {
    test('rejects while nobody reads from it', async () => {
      const pipe = join(newFolder(), 'pipe.mtx');
      execFileSync('mkfifo', [pipe]);
      await expect(write(pipe, { signal: AbortSignal.timeout(200) })).rejects.toThrow(/timeout/);
      // Lets the pending open end.
      expect(await readFile(pipe, 'utf8')).toBe('');
    });
  });
});

describe.each([
  ['readMatrix', readMatrix],
  ['readVector', readVector],
])('an abort of %s', (_, read) => {
  test.each([
    ['before its first byte', []],
    ['in a text', [bytes(`%%MatrixMarket matrix array real general\n9999 1\n${'1\n'.repeat(5000)}`)]],
  ])('rejects, and cancels a stream that has stalled %s', async (_, chunks) => {
    const [aborter, cancel] = [new AbortController(), vi.fn()];
    const left = [...chunks];
    const pull = (stream) => {
      if (left.length > 0) return stream.enqueue(left.shift());
      setTimeout(() => aborter.abort(REASON), 5);
      return never();
    };
    const stream = new ReadableStream({ pull, cancel }, { highWaterMark: 0 });
    await expect(read(stream, { signal: aborter.signal })).rejects.toBe(REASON);
    await expect.poll(() => cancel).toHaveBeenCalledWith(REASON);
  });
});
