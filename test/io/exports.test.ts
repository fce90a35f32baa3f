import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { read } from '../../dist/io/calls.js';
import { readMatrix, readVector } from '../../dist/io/index.js';
import { SparsolveError } from '../../dist/matrix/errors.js';
import { shareOf } from '../../dist/matrix/rows.js';
import { scratchFolders } from '../support/scratch.js';
import { bytes, EXPORTS, failure, inPieces, market, rowsOf } from './helpers.js';

const EXPECTED = JSON.parse(readFileSync(join(EXPORTS, 'expected.json'), 'utf8'));
const AS = { 'abaqus-renamed.txt': 'abaqus', 'spconvert.dat': 'triplets', 'spconvert-ascii.txt': 'triplets' };
const newFolder = scratchFolders();

const dataOf = (name) => readFileSync(join(EXPORTS, name));
const named = (name, ...lines) => new File([`${lines.join('\n')}\n`], name);
const PARTS = [0, 1, 2].map((rank) => `hypre-three.0000${rank}`);

function denseOf({ rows, cols, triplets }) {
  const dense = Array.from({ length: rows }, () => new Array(cols).fill(0));
  for (const [i, j, value] of triplets) dense[i][j] = value;
  return dense;
}

describe.each(Object.entries(EXPECTED))('%s', (name, expected) => {
  const [path, options] = [join(EXPORTS, name), { as: AS[name] }];
  const data = name === PARTS[0] ? Buffer.concat(PARTS.map(dataOf)) : dataOf(name);
  const isText = !data.includes(0);
  if (expected.error) {
    test('is refused', async () => {
      for (const source of [path, data]) {
        expect((await failure(readMatrix(source))).message.replace(path, '')).toMatch(new RegExp(expected.error, 'i'));
      }
    });
    return;
  }

  test('is read from a path, gzipped, a byte at a time, and as Windows saves it', async () => {
    const windows = isText ? [bytes(`\ufeff${String(data).replaceAll('\n', '\r\n')}`)] : [];
    for (const source of [path, gzipSync(data), inPieces(data, 1), ...windows]) {
      const A = await readMatrix(source, options);
      expect(rowsOf(A)).toEqual(denseOf(expected));
      if (A.format === 'csr') expect(A.colIdx).toHaveLength(expected.triplets.length);
      if (expected.cols > 1) expect(A.rhs && [...A.rhs.values]).toEqual(expected.rhs);
    }
    if (expected.rhs)
      expect(await readVector(path)).toMatchObject({ cols: 1, values: Float64Array.from(expected.rhs) });
  });

  test('is read in portions, in another type, and within maxBytes', async () => {
    const portions = [0, 1].map((k) => read(path, 'matrix', options, { keep: (all) => shareOf(all, k, 2) }));
    expect((await Promise.all(portions)).flatMap(rowsOf)).toEqual(denseOf(expected));
    const A = await readMatrix(path, { ...options, dtype: 'c64' });
    expect(rowsOf(A)).toEqual(denseOf(expected).map((row) => row.map((value) => [Math.fround(value), 0])));
    if (A.rhs) expect(A.rhs.dtype).toBe('c64');
    expect((await failure(readMatrix(path, { ...options, maxBytes: 100 }))).code).toBe('too-large');
  });

  test('when cut anywhere, is refused or gives no value that it does not hold', async () => {
    const whole = denseOf(expected);
    // Nothing counts the lines of these, nor spells out the values of the last.
    const isUncounted = /^(abaqus|hypre|spconvert)/.test(name);
    const check = async (length) => {
      const A = await readMatrix(data.subarray(0, length), options).catch((error) => error);
      if (A instanceof Error) expect(A).toBeInstanceOf(SparsolveError);
      else if (!isUncounted && A.format === 'csr') expect(rowsOf(A)).toEqual(whole);
      else if (name !== 'spconvert.dat' && length > 100 && isUncounted) {
        expect(whole.flat()).toEqual(expect.arrayContaining([...A.values].filter((value) => value !== 0)));
      }
      if (A.rhs) expect([...A.rhs.values].slice(0, -1)).toEqual(expected.rhs.slice(0, -1));
    };
    await fc.assert(fc.asyncProperty(fc.nat(data.length), check), { seed: 10, numRuns: 120 });
  });
});

describe('text that could be a table', () => {
  test.each(Object.entries(AS))('%s is refused with only the values of as that fit', async (name, as) => {
    const { message } = await failure(readMatrix(join(EXPORTS, name)));
    expect(message.match(/as: '\w+' \(--as \w+\)/g)).toEqual([`as: '${as}' (--as ${as})`, "as: 'table' (--as table)"]);
    expect(await readMatrix(join(EXPORTS, name), { as: 'table' })).toMatchObject({ format: 'dense' });
  });

  test.each([
    ['from 1', named('A.ijv', '1 1 1.5', '2 1 -2', '2 2 4', '1 2 0'), {}],
    ['from 0, under a heading', named('A.csv', 'row,col,value', '0,0,1.5', '1,0,-2', '1,1,4'), { as: 'triplets' }],
    [
      'in the order of their heading',
      named('A.csv', 'value,col,row', '1.5,1,1', '-2,1,2', '4,2,2'),
      { as: 'triplets' },
    ],
    ["with pandas's index", named('A.csv', ',i,j,v', '0,1,1,1.5', '1,2,1,-2', '2,2,2,4'), { as: 'triplets' }],
  ])('triplets are read %s', async (_about, source, options) => {
    expect(rowsOf(await readMatrix(source, options)).flat()).toEqual([1.5, 0, -2, 4]);
  });

  test('a fourth column is the imaginary part, and a lone index 0 is a fault', async () => {
    expect(rowsOf(await readMatrix(bytes('1 2 3 -4\n'), { as: 'triplets' })).flat(2)).toEqual([0, 0, 3, -4]);
    expect((await failure(readMatrix(bytes('1 1 2\n0 2 3\n'), { as: 'triplets' }))).message).toMatch(/row 0/);
  });

  test.each([
    [{ as: 'table' }, /option as \(--as\).*Matrix Market/],
    [{ name: 'A' }, /option name \(--name\)/],
    [{ columns: [0] }, /option columns \(--column\)/],
    [{ as: 'csv' }, /as must be one of triplets, abaqus, table/],
    [{ header: 1 }, /header must be true or false/],
    [{ columns: [-1] }, /columns\[0\] must be/],
  ])('%j is refused where it has no meaning', async (options, pattern) => {
    expect((await failure(readMatrix(market('array real general', '1 1', '2'), options))).message).toMatch(pattern);
  });
});

describe('Abaqus', () => {
  const SYMMETRIC = [2, -1, 0, -1, 3, 5, 0, 5, 4];

  test('the rows are labelled in ascending order, and a triangle may lie on both sides of the diagonal', async () => {
    const lines = ['7,2, 7,2, 4.', '-1,1, -1,1, 2.', '7,1, -1,1, -1.', '7,1, 7,1, 3.', '7,1, 7,2, 5.'];
    const A = await readMatrix(named('K.mtx', ...lines));
    expect([rowsOf(A).flat(), [...A.nodes], [...A.dofs]]).toEqual([SYMMETRIC, [-1, 7, 7], [1, 1, 2]]);
  });

  test('one triangle of the coordinate form is mirrored, if the name or the caller says that it is one', async () => {
    const lines = ['1 1 2', '2 1 -1', '2 2 3', '3 2 5', '3 3 4'].map((line) => `${line}.000000000000000e+00`);
    expect(rowsOf(await readMatrix(named('job_STIF2.mtx', ...lines))).flat()).toEqual(SYMMETRIC);
    expect((await failure(readMatrix(named('K.mtx', ...lines)))).message).toMatch(/--as triplets.*--as abaqus\)$/);
    expect(rowsOf(await readMatrix(named('K.mtx', ...lines), { as: 'abaqus' })).flat()).toEqual(SYMMETRIC);
  });

  test('the keyword line is obeyed', async () => {
    const keyword = '*MATRIX INPUT, NAME=K, TYPE=UNSYMMETRIC, SCALE FACTOR=2.';
    const A = await readMatrix(named('K.inp', '** K', keyword, '1,1, 1,1, 1.', '2,1, 1,1, 3.', '2,1, 2,1, 4.'));
    expect(rowsOf(A).flat()).toEqual([2, 0, 6, 8]);
  });
});

describe('hypre', () => {
  const folderOf = (files) => {
    const folder = newFolder();
    for (const [name, data] of Object.entries(files)) writeFileSync(join(folder, name), data);
    return folder;
  };

  test('any part stands for all, which may be empty or gzipped, and count from anywhere', async () => {
    const folder = folderOf({
      'A.00000': '5 5 5 5\n5 5 2.0e+00\n5 6 -1.0e+00\n',
      'A.00001': '6 5 6 5\n',
      'A.00002.gz': gzipSync('6 6 6 6\n6 6 3.0e+00 , 1.0e+00\n'),
      'b.00000': '1 1\n1 2.5e+00\n',
      'b.00001': '2 3\n2 1.0e+00\n3 0.0e+00\n',
    });
    for (const part of ['A.00000', 'A.00001', 'A.00002.gz']) {
      expect(rowsOf(await readMatrix(join(folder, part))).flat(2)).toEqual([2, 0, -1, 0, 0, 0, 3, 1]);
    }
    expect([...(await readVector(join(folder, 'b.00001'))).values]).toEqual([2.5, 1, 0]);
  });

  test.each([
    [[0, 2], /no part has rows 3 to 5: a part is missing/],
    [[1, 2], /a part is missing/],
    [[0, 1, 2, 2], /two parts have row 6/],
  ])('the parts %j are refused', async (ranks, pattern) => {
    const names = ranks.map((rank, k) => `A.0000${k === 3 ? 3 : rank}`);
    const folder = folderOf(Object.fromEntries(names.map((name, k) => [name, dataOf(PARTS[ranks[k]])])));
    expect((await failure(readMatrix(join(folder, names[0])))).message).toMatch(pattern);
  });

  test('maxBytes bounds all parts together', async () => {
    expect((await failure(readMatrix(join(EXPORTS, PARTS[0]), { maxBytes: 600 }))).code).toBe('too-large');
  });
});

test("AmgX's blocks, indices from 0 and complex values are read", async () => {
  const lines = ['%%AMGX 2 diagonal base0 rhs', '2 2 1', '0 1 10 0', '1 0 2 0 3 0 4 1', '2', '5 6', '7 8'];
  const A = await readMatrix(market('coordinate complex general', ...lines));
  expect([rowsOf(A).flat(2), [...A.rhs.values]]).toEqual([
    [1, 0, 12, 0, 3, 0, 4, 1],
    [5, 6, 7, 8],
  ]);
});

describe('PETSc', () => {
  /** Big-endian integers, and after each list of them a list of scalars. */
  function binary(indexBytes, scalarBytes, ...lists) {
    const encoded = lists.flatMap((list, k) =>
      list.map((value) => {
        const buffer = Buffer.alloc(k % 2 ? scalarBytes : indexBytes);
        if (k % 2) buffer[scalarBytes === 4 ? 'writeFloatBE' : 'writeDoubleBE'](value);
        else if (indexBytes === 4) buffer.writeInt32BE(value);
        else buffer.writeBigInt64BE(BigInt(value));
        return buffer;
      }),
    );
    return Buffer.concat(encoded);
  }
  const [MAT, VEC, IS] = [1211216, 1211214, 1211218];

  test.each([4, 8].flatMap((indexBytes) => ['f32', 'f64', 'c64', 'c128'].map((dtype) => [indexBytes, dtype])))(
    'a build with indices of %i bytes and %s is told from the file',
    async (indexBytes, dtype) => {
      const parts = dtype.startsWith('c') ? 2 : 1;
      const [values, b] = [[2, 0.5, -1, 1.25, 3, -7].slice(0, 3 * parts), [5, 6, 7, 9].slice(0, 2 * parts)];
      const objects = [[IS, 2, 1, 0, MAT, 2, 2, 3, 2, 1, 0, 1, 1], values, [VEC, 2], b, [VEC, 2], b.toReversed()];
      const size = dtype === 'f32' || dtype === 'c64' ? 4 : 8;
      for (const data of [binary(indexBytes, size, ...objects), binary(indexBytes, size, ...objects.slice(0, 2))]) {
        const A = await readMatrix(data);
        expect([A.dtype, [...A.values], [...A.colIdx]]).toEqual([dtype, values, [0, 1, 1]]);
        expect([...(A.rhs?.values ?? b)]).toEqual(b);
      }
      expect([...(await readVector(binary(indexBytes, size, ...objects), { name: 'Vec_1' })).values]).toEqual(
        b.toReversed(),
      );
    },
  );

  test('doubles are not taken for pairs of singles', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(fc.tuple(fc.integer({ min: -999, max: 999 }), fc.integer({ min: 1, max: 99 })), { minLength: 1 }),
        async (pairs) => {
          const values = pairs.map(([p, q]) => p / q);
          expect([...(await readVector(binary(4, 8, [VEC, values.length], values))).values]).toEqual(values);
        },
      ),
      { seed: 11, numRuns: 500 },
    ));

  test('a dense matrix is stored by rows, and two matrices need a name', async () => {
    const data = binary(4, 8, [MAT, 2, 2, -1], [1, 2, 3, 4], [MAT, 2, 2, 1, 1, 0, 1], [9]);
    expect((await failure(readMatrix(data))).message).toMatch(/Mat_0.*Mat_1.*--name/);
    expect(rowsOf(await readMatrix(data, { name: 'Mat_0' })).flat()).toEqual([1, 2, 3, 4]);
  });

  test('a script may hold complex matrices and vectors, and index sets', async () => {
    const matrix = ['%Mat Object: 1 MPI process', '% Size = 2 2 ', '% Nonzeros = 2 ', 'zzz = zeros(2,4);', 'zzz = ['];
    const rest = ['1 1  2.0e+00 1.0e+00', '2 2  3.0e+00 0.0e+00', '];', ' K = spconvert(zzz);'];
    const vector = ['%Vec Object: f', 'f = [', '1.0e+00', '2.0e+00 - 5.0e-01i', '];'];
    const A = await readMatrix(
      named('all.m', ...matrix, ...rest, '%IS Object:', 'p = [...', '2', '1', '];', ...vector),
    );
    expect([[...A.values], [...A.rhs.values]]).toEqual([
      [2, 1, 3, 0],
      [1, 0, 2, -0.5],
    ]);
  });

  test('any other statement of a script is refused', async () => {
    const { message } = await failure(readMatrix(bytes(`${dataOf('petsc-matrix.m')}Mat_0 = 2 * Mat_0;\n`)));
    expect(message).toMatch(/line 30: .*never run/);
  });
});

describe('MATLAB', () => {
  test('name picks a variable or a field, and a wrong one lists them', async () => {
    const [two, problem] = [dataOf('two-matrices.mat'), dataOf('problem-struct.mat')];
    expect(await readMatrix(two, { name: 'mass' })).not.toEqual(await readMatrix(two, { name: 'stiffness' }));
    for (const name of ['Problem', 'Problem.A', 'A'])
      expect(await readMatrix(problem, { name })).toEqual(await readMatrix(problem));
    expect((await failure(readMatrix(two, { name: 'K' }))).message).toMatch(
      /named "K".*stiffness \(\d+ x \d+, sparse\)/,
    );
  });

  test('a big-endian file with small elements and narrow storage is read', async () => {
    const words = (...values) => Buffer.from(Uint32Array.from(values).buffer).swap32();
    const header = Buffer.from(`${'MATLAB 5.0 MAT-file'.padEnd(124)}\x01\x00MI`, 'latin1');
    const start = (flags, length) => words(14, length, 6, 8, flags, 2, 5, 8, 2, 2, 0x10001, 0x4b000000);
    const dense = Buffer.concat([header, start(6, 48), words(0x40001, 0x01fe0304)]);
    expect(rowsOf(await readMatrix(dense)).flat()).toEqual([1, 3, -2, 4]);
    // MATLAB tags the two bytes of this logical matrix as doubles.
    const logical = Buffer.concat([
      header,
      start(0x205, 88),
      words(5, 8, 1, 0, 5, 12, 0, 1, 2, 0, 0x20009, 0x01010000),
    ]);
    expect(rowsOf(await readMatrix(logical)).flat()).toEqual([0, 1, 1, 0]);
  });

  test.each(['v6', 'v7'])(
    "Octave's quirks in -%s, with short text and sparse logical matrices, do no harm",
    async (version) => {
      const data = dataOf(`octave-quirks-${version}.mat`);
      const K = await readMatrix(data, { name: 's.in.K' });
      expect([[...K.values], [...K.rhs.values]]).toEqual([
        [2, 3, -1.5, 4],
        [1, 2.5, 3],
      ]);
      expect(rowsOf(await readMatrix(data, { name: 'L' })).flat()).toEqual([1, 0, 0, 0, 1, 0, 1, 0, 1]);
    },
  );

  test("Octave's text gives its sparse matrix and its vector", async () => {
    const A = ['# name: A', '# type: sparse matrix', '# nnz: 2', '# rows: 2', '# columns: 3', '1 1 2', '2 2 -1', ''];
    const note = ['# name: s', '# type: string', '# elements: 1', '# length: 2', 'hi', ''];
    const b = ['# name: f', '# type: complex matrix', '# rows: 2', '# columns: 1', ' (1,2)', ' (3,4)'];
    const read = await readMatrix(named('s.mat', '# Created by Octave', ...A, ...note, ...b));
    expect([rowsOf(read).flat(), [...read.rhs.values]]).toEqual([
      [2, 0, 0, 0, -1, 0],
      [1, 2, 3, 4],
    ]);
  });

  test('a damaged compressed variable is caught by its checksum', async () => {
    const data = Buffer.from(dataOf('system-v7.mat'));
    data[data.length - 1] ^= 1;
    expect((await failure(readMatrix(data))).message).toMatch(/damaged/);
  });
});
