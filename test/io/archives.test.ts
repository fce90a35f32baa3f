import { gzipSync } from 'node:zlib';
import { Uint8ArrayReader, Uint8ArrayWriter, ZipWriter } from '@zip.js/zip.js';
import { packTar } from 'modern-tar';
import { describe, expect, test } from 'vitest';
import { readMatrix, readVector } from '../../dist/io/index.js';
import { bytes, failure, market, npy } from './helpers.js';

const holding = (value) => market('array real general', '1 1', value);
const valueIn = async (source, read = readMatrix) => (await read(source)).values[0];

async function tar(files) {
  return gzipSync(
    await packTar(Object.entries(files).map(([name, body]) => ({ header: { name, size: body.length }, body }))),
  );
}

async function zip(files, level = 6) {
  const writer = new ZipWriter(new Uint8ArrayWriter(), { useWebWorkers: false, level });
  for (const [name, body] of Object.entries(files)) await writer.add(name, new Uint8ArrayReader(new Uint8Array(body)));
  return Buffer.from(await writer.close());
}

describe.each([
  ['tar', tar],
  ['zip', zip],
])('from a %s archive', (_kind, pack) => {
  const companions = {
    'm/m_b.mtx': holding(2),
    'm/m_coord.mtx': holding(3),
    'm/._m.mtx': bytes('x'),
    'm/a.txt': bytes('4'),
  };

  test('the matrix is NAME/NAME.mtx and the vector NAME/NAME_b.mtx, in whatever order they come', async () => {
    for (const files of [
      { ...companions, 'm/m.mtx': holding(1) },
      { './m/m.mtx': holding(1), ...companions },
      { 'm/other.mtx': bytes('faulty'), 'm/m.mtx': holding(1), ...companions },
      { 'm_b.mtx': holding(2), 'm.mtx': holding(1) },
    ]) {
      const archive = await pack(files);
      expect([await valueIn(archive), await valueIn(archive, readVector)]).toEqual([1, 2]);
    }
  });

  test('a matrix whose own name ends in _b is found', async () => {
    expect(await valueIn(await pack({ 'm_b/m_b_b.mtx': holding(2), 'm_b/m_b.mtx': holding(1) }))).toBe(1);
  });

  test('the only matrix is taken, gzipped or not, past a large file', async () => {
    const files = { 'counts/barcodes.tsv': new Uint8Array(3e6), 'counts/matrix.mtx.gz': gzipSync(holding(1)) };
    expect(await valueIn(await pack(files))).toBe(1);
  });

  test('a companion is never taken for the matrix, and several matrices are not chosen among', async () => {
    expect((await failure(readMatrix(await pack(companions)))).message).toMatch(/no matrix.*m_b.mtx/);
    const two = await pack({ 'K.mtx': holding(1), 'M.mtx': holding(2) });
    expect((await failure(readMatrix(two))).message).toMatch(/several files \(K.mtx, M.mtx\)/);
  });

  test('an error names the member and its line', async () => {
    const { message } = await failure(readMatrix(new File([await pack({ 'm/m.mtx': holding('x') })], 'download')));
    expect(message).toBe('download: m/m.mtx: line 3: "x" is not a number');
  });

  test('an archive that is cut short anywhere is refused', async () => {
    const archive = await pack({ 'm/m.mtx': holding(1), ...companions });
    for (let length = 1; length < archive.length; length += 7) await failure(readMatrix(archive.subarray(0, length)));
  });
});

test('a changed byte is caught by the checksum of gzip or zip', async () => {
  for (const archive of [gzipSync(holding(12345), { level: 0 }), await zip({ 'm.mtx': holding(12345) }, 0)]) {
    expect(await valueIn(archive)).toBe(12345);
    archive.write('9', archive.indexOf('12345'));
    expect((await failure(readMatrix(archive))).message).toMatch(/damaged/);
  }
});

test('a gzip file that is cut anywhere, or followed by other bytes than zeros, is refused', async () => {
  const [first, second] = [gzipSync(holding(7)), gzipSync('% the end\n')];
  const data = Buffer.concat([first, second]);
  for (let length = 2; length < data.length; length++) {
    if (length !== first.length)
      expect((await failure(readMatrix(data.subarray(0, length)))).message).toMatch(/truncated/);
  }
  expect((await failure(readMatrix(Buffer.concat([data, Buffer.from('more')])))).message).toMatch(/damaged/);
  expect(await valueIn(Buffer.concat([data, gzipSync(''), Buffer.alloc(9)]))).toBe(7);
});

test("an archive's right-hand side comes with its matrix", async () => {
  for (const folder of ['m/', '']) {
    const A = await readMatrix(await zip({ [`${folder}m_b.mtx`]: holding(3), [`${folder}m.mtx`]: holding(7) }));
    expect([A.values[0], A.rhs.values[0]]).toEqual([7, 3]);
  }
});

test('gzip members that follow one another, as bgzip writes them, are one file', async () => {
  const text = holding(7);
  expect(await valueIn(Buffer.concat([gzipSync(text.subarray(0, 20)), gzipSync(text.subarray(20))]))).toBe(7);
});

describe('maxBytes', () => {
  const refused = async (promise) => {
    const { code, message } = await failure(promise);
    expect([code, message]).toEqual(['too-large', expect.stringContaining('maxBytes')]);
  };

  /** A source without end, which counts what is taken from it and notes when it is released. */
  function endless(start, repeated) {
    const seen = { bytes: 0, released: false };
    async function* chunks() {
      try {
        for (let chunk = start; ; chunk = repeated) {
          seen.bytes += chunk.length;
          yield chunk;
        }
      } finally {
        seen.released = true;
      }
    }
    return [chunks(), seen];
  }

  test.each([
    ['rows', market('coordinate real general', '2000000000 2 0')],
    ['a dense array', market('array real general', '100000 100000')],
    ['a .npy array', npy('<f8', '100000, 100000', new Uint8Array(8))],
    ['Harwell-Boeing columns', bytes('Title\n1 1 1 1\nRUA 1 2000000000 1 0\n(1I1) (1I1) (1F1.0)\n')],
  ])('by default refuses a header that declares too many %s', (_what, data) => refused(readMatrix(data)));

  test('applies to the entries that symmetry adds, and to a sparse matrix that is read as vectors', async () => {
    const triangle = market('coordinate pattern symmetric', '9 9 50', ...Array(50).fill('2 1'));
    await refused(readMatrix(triangle, { maxBytes: 1000 }));
    expect((await readMatrix(triangle, { maxBytes: 1300 })).values).toEqual(Float64Array.of(50, 50));
    await refused(readVector(market('coordinate real general', '100000 100000 0')));
  });

  test.each([
    ['a header alone', market('coordinate real general', '1000000000 1000000000 10000000', '1 1 1')],
    ['a .npy header alone', npy('<f8', '500000000,', new Uint8Array(200_000))],
  ])('%s takes no memory', async (_what, data) => {
    const before = process.memoryUsage().arrayBuffers;
    expect((await failure(readMatrix(data))).message).toMatch(/truncated/);
    expect(process.memoryUsage().arrayBuffers - before).toBeLessThan(10e6);
  });

  test.each([
    ['first line', bytes('1'), bytes('1'.repeat(65536))],
    ['comment', market('coordinate real general'), bytes('%'.repeat(65536))],
    ['run of zero bytes', Uint8Array.of(0), new Uint8Array(65536)],
  ])('by default stops an endless %s after 64 MiB', async (_what, start, repeated) => {
    const [source, seen] = endless(start, repeated);
    await refused(readMatrix(source));
    expect(seen.bytes).toBeLessThan(65 * 2 ** 20);
    await expect.poll(() => seen.released).toBe(true);
  });

  test('stops endless short lines, and gzip that inflates without end', async () => {
    const [banner, blanks] = [market('coordinate real general', '1 1 1'), bytes('\n'.repeat(2 ** 20))];
    await refused(readMatrix(endless(banner, blanks)[0], { maxBytes: 5e6 }));
    await refused(readVector(endless(bytes('1\n'), bytes('1\n'.repeat(1000)))[0], { maxBytes: 1e6 }));
    const [source, seen] = endless(gzipSync(banner), gzipSync(blanks));
    await refused(readMatrix(source, { maxBytes: 5e6 }));
    expect(seen.bytes).toBeLessThan(200_000);
  });

  test('stops a member of an archive that inflates past it, whatever size the member claims', async () => {
    const padded = Buffer.concat([holding(1), Buffer.alloc(5e6, '\n')]);
    await refused(readMatrix(await tar({ 'm/junk': padded, 'm/m.mtx': holding(1) }), { maxBytes: 1e6 }));
    const archive = await zip({ 'm.mtx': padded });
    await refused(readMatrix(archive, { maxBytes: 1e6 }));
    archive.writeUInt32LE(100, archive.lastIndexOf('PK\x01\x02') + 24);
    await failure(readMatrix(archive, { maxBytes: 1e6 }));
  });

  test('gzip within gzip has an end', async () => {
    const nested = Array.from({ length: 10 }).reduce((data) => gzipSync(data), holding(1));
    expect((await failure(readMatrix(nested))).message).toMatch(/nested/);
  });
});
