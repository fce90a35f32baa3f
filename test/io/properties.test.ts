import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { Uint8ArrayReader, Uint8ArrayWriter, ZipReader, ZipWriter } from '@zip.js/zip.js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readMatrix, readVector } from '../../dist/io/index.js';
import { checkMatrix } from '../../dist/matrix/check.js';
import { dense, fromTriplets } from '../../dist/matrix/construct.js';
import { toBsr, toCsr } from '../../dist/matrix/convert.js';
import { SparsolveError } from '../../dist/matrix/errors.js';
import { bytes, EXPORTS, encoded, FIXTURES } from './helpers.js';

const dtypes = fc.constantFrom('f32', 'f64', 'c64', 'c128');
const sizes = fc.integer({ min: 0, max: 7 });

function valuesOf(dtype, count) {
  const length = count * (dtype.startsWith('c') ? 2 : 1);
  const any = dtype === 'f32' || dtype === 'c64' ? fc.float() : fc.double();
  return fc.array(fc.oneof(any, fc.constantFrom(0, -0, 1, 2, 250)), { minLength: length, maxLength: length });
}

const sparseMatrices = fc.tuple(dtypes, sizes, sizes).chain(([dtype, rows, cols]) =>
  fc.subarray([...Array(rows * cols).keys()]).chain((cells) => {
    const [rowIdx, colIdx] = [cells.map((cell) => cell % rows), cells.map((cell) => Math.floor(cell / rows))];
    return valuesOf(dtype, cells.length).map((values) => fromTriplets({ dtype, rows, cols, rowIdx, colIdx, values }));
  }),
);

const blocking = fc.record({
  blockSize: fc.integer({ min: 1, max: 3 }),
  direction: fc.constantFrom('row', 'column'),
  indexBase: fc.constantFrom(0, 1),
});
const blockMatrices = fc.tuple(sparseMatrices, blocking).map(([A, options]) => toBsr(A, options));

/** Packed columns, and the same matrix by padded rows. */
const densePairs = fc.tuple(dtypes, sizes, sizes).chain(([dtype, rows, cols]) =>
  valuesOf(dtype, rows * cols).map((values) => {
    const parts = dtype.startsWith('c') ? 2 : 1;
    const byRow = Array.from({ length: rows * (cols + 1) * parts }, (_, at) => {
      const k = Math.floor(at / parts);
      return values[(Math.floor(k / (cols + 1)) + (k % (cols + 1)) * rows) * parts + (at % parts)] ?? 9;
    });
    return [
      dense({ dtype, rows, cols, values, order: 'column' }),
      dense({ dtype, rows, cols, values: byRow, ld: cols + 1 }),
    ];
  }),
);

test.each(['mtx', 'mtx.gz', 'rb', 'npz', 'mat', 'petsc'])(
  'a sparse matrix comes back from %s with the same pattern and bits',
  (format) =>
    fc.assert(
      fc.asyncProperty(fc.oneof(sparseMatrices, blockMatrices), async (A) => {
        const options = format === 'npz' ? {} : { dtype: A.dtype };
        expect(toCsr(await readMatrix(await encoded(A, format), options))).toEqual(toCsr(A));
      }),
      { seed: 4, numRuns: /npz|mat|petsc/.test(format) ? 60 : 150 },
    ),
);

test.each(['mtx', 'rb', 'npz', 'npy', 'npy.gz', 'txt', 'csv', 'tsv'])(
  'a dense matrix comes back from %s with the same bits',
  (format) =>
    fc.assert(
      fc.asyncProperty(densePairs, fc.nat(1), async (pair, which) => {
        const { dtype, rows, cols, values } = pair[0];
        const file = new File([await encoded(pair[which], format)], `A.${format}`);
        expect(await readVector(file, format.startsWith('np') ? {} : { dtype })).toEqual({ dtype, rows, cols, values });
        if (cols > 1) expect(await readMatrix(file)).toMatchObject({ rows, cols });
      }),
      { seed: 5, numRuns: format === 'npz' ? 60 : 150 },
    ),
);

const INSERTS = [
  '-',
  '0',
  '9',
  '99999999999',
  '2147483647',
  '1e9',
  '.',
  ' ',
  '\n',
  '\r',
  ',',
  '(',
  ')',
  '"',
  '%',
  '\0',
  '\xff',
];
const edits = fc.array(
  fc.record({
    at: fc.nat(),
    remove: fc.oneof({ arbitrary: fc.nat(2), weight: 9 }, { arbitrary: fc.nat(300), weight: 1 }),
    insert: fc.oneof(
      fc.uint8Array({ maxLength: 2 }),
      fc.constantFrom(...INSERTS.map((text) => Buffer.from(text, 'latin1'))),
    ),
    inPlace: fc.boolean(),
  }),
  { minLength: 1, maxLength: 3 },
);

function mutated(original, changes) {
  return changes.reduce((data, { at, remove, insert, inPlace }) => {
    const start = at % (data.length + 1);
    return Buffer.concat([data.subarray(0, start), insert, data.subarray(start + (inPlace ? insert.length : remove))]);
  }, original);
}

async function expectResultOrError(data) {
  for (const read of [readMatrix, readVector]) {
    const result = await read(data, { maxBytes: 1e6 }).catch((error) => error);
    if (result instanceof Error) expect(result).toBeInstanceOf(SparsolveError);
    else if (read === readMatrix) expect(checkMatrix('A', result)).toEqual(result);
    else expect(result.values).toHaveLength(result.rows * result.cols * (result.dtype.startsWith('c') ? 2 : 1));
  }
}

const fixture = (name) => readFileSync(join(FIXTURES, name));
const named = (pattern) =>
  readdirSync(FIXTURES)
    .filter((name) => pattern.test(name))
    .map(fixture);

const exported = (pattern) =>
  readdirSync(EXPORTS)
    .filter((name) => pattern.test(name))
    .map((name) => readFileSync(join(EXPORTS, name)));

test.each([
  ['MATLAB', exported(/(?<!73)\.mat$/), 1000],
  ['PETSc', exported(/^petsc/), 800],
  ['exported text', exported(/^(abaqus|amgx|hypre|spconvert)/), 600],
  ['Matrix Market', named(/\.mtx$/), 2000],
  ['Harwell-Boeing', named(/^hb-/), 1500],
  ['.npy', named(/\.npy$/), 1000],
  ['packed', [...named(/\.(gz|npz)$/), gunzipSync(fixture('tar-named-gz.mtx.gz')).subarray(0, 2048)], 600],
  ['text', [',x\n0,"1,5"\n1,2\n', '# a\n(1+2j) 3\n4 (5,6)\n', '1;2,5\n3;4\n'].map(bytes), 1000],
])('a mutated %s file gives a valid result or a SparsolveError', (_kind, originals, numRuns) =>
  fc.assert(
    fc.asyncProperty(fc.constantFrom(...originals), edits, (data, changes) =>
      expectResultOrError(mutated(data, changes)),
    ),
    { seed: 6, numRuns },
  ),
);

test('a sound .npz archive with a mutated member gives a valid result or a SparsolveError', async () => {
  const options = { useWebWorkers: false, level: 0 };
  const archives = [];
  for (const data of named(/^(bsr|coo|csc|csr|dia).*npz$/)) {
    const entries = await new ZipReader(new Uint8ArrayReader(new Uint8Array(data)), options).getEntries();
    archives.push(
      await Promise.all(entries.map(async (entry) => [entry.filename, await entry.getData(new Uint8ArrayWriter())])),
    );
  }
  const property = fc.asyncProperty(fc.constantFrom(...archives), fc.nat(), edits, async (members, which, changes) => {
    const writer = new ZipWriter(new Uint8ArrayWriter(), options);
    for (const [k, [name, body]] of members.entries()) {
      // The shape and the data are where a change leaves a file that can still be read.
      const telling = changes.map((change) => ({
        ...change,
        at: change.at % 2 ? 50 + (change.at % 20) : body.length - (change.at % 48),
      }));
      await writer.add(
        name,
        new Uint8ArrayReader(new Uint8Array(k === which % members.length ? mutated(body, telling) : body)),
      );
    }
    await expectResultOrError(await writer.close());
  });
  await fc.assert(property, { seed: 7, numRuns: 300 });
});
