/** Every form of a vector, or of several, gives what plain arrays do. */
import { describe, expect, test } from 'vitest';
import {
  add,
  createSolver,
  dense,
  fromDiagonal,
  gallery,
  identity,
  multiply,
  multiplySync,
  openDevice,
  relax,
  solve,
  toCsr,
} from '../../dist/index.js';
import { readVector, writeVector } from '../../dist/io/index.js';
import { expectError } from '../support/errors.js';
import { randomVector } from '../support/random.js';

const partsOf = (dtype: string) => (dtype === 'c128' ? 2 : 1);

/** A dense matrix with these columns, and NaN in its padding. */
function denseOf(vectors, dtype: string, order: string, padding: number) {
  const [parts, cols] = [partsOf(dtype), vectors.length];
  const rows = vectors[0].length / parts;
  const ld = (order === 'row' ? cols : rows) + padding;
  const values = new Float64Array((order === 'row' ? rows : cols) * ld * parts).fill(Number.NaN);
  for (const [j, vector] of vectors.entries()) {
    for (let i = 0; i < rows; i++)
      values.set(vector.slice(i * parts, (i + 1) * parts), (order === 'row' ? i * ld + j : i + j * ld) * parts);
  }
  return dense({ rows, cols, dtype, order, ld, values });
}

async function throughAFile(vectors, dtype?: string) {
  const pieces: Uint8Array[] = [];
  const stream = new WritableStream({ write: (piece) => void pieces.push(piece.slice()) });
  await writeVector(stream, vectors, { format: 'npy', dtype });
  return readVector(new Blob(pieces));
}

const FORMS = {
  'a dense matrix by rows': (vectors, dtype) => denseOf(vectors, dtype, 'row', 0),
  'a padded one by rows': (vectors, dtype) => denseOf(vectors, dtype, 'row', 1),
  'a dense matrix by columns': (vectors, dtype) => denseOf(vectors, dtype, 'column', 0),
  'a padded one by columns': (vectors, dtype) => denseOf(vectors, dtype, 'column', 2),
  'what readVector returns': (vectors, dtype) => {
    const { rows, cols, values } = denseOf(vectors, dtype, 'column', 0);
    return { dtype, rows, cols, values };
  },
};

describe.each(Object.entries(FORMS))('%s', (_, formOf) => {
  describe.each(['f64', 'c128'] as const)('in %s', (dtype) => {
    const A = toCsr(gallery('diffusion2d:4'), { dtype });
    const form = (...vectors) => formOf(vectors, dtype);
    const three = (length: number, seed: number) => [0, 1, 2].map((k) => randomVector(dtype, length, seed + k));
    const [bs, x0s, held] = [three(A.rows, 1), three(A.rows, 4), three(2, 7)];
    const options = { method: 'cg', preconditioner: 'jacobi', fixed: [0, 5], rtol: 1e-3 } as const;
    const xsOf = (results) => results.map(({ x }) => x);

    test('is a list for solveMany, its guesses, its held values and its outs', async () => {
      using solver = await createSolver(A, options);
      const expected = xsOf(await solver.solveMany(bs, { x0s, fixedValues: held }));
      const outs = form(...x0s);
      const results = await solver.solveMany(form(...bs), { x0s: outs, fixedValues: form(...held), outs });
      expect([xsOf(results), outs]).toEqual([expected, form(...expected)]);
      expect(
        xsOf(
          await solver.solveMany(
            bs.map((b) => form(b)),
            { fixedValues: form(held[0]) },
          ),
        ),
      ).toEqual(xsOf(await solver.solveMany(bs, { fixedValues: held[0] })));
    });

    test('with one column is a vector for solve, solveSync and a device', async () => {
      const { x } = await solve(A, bs[0], { ...options, x0: x0s[0], fixedValues: held[0] });
      const given = () => ({ x0: form(x0s[0]), fixedValues: form(held[0]), out: form(bs[1]) });
      using solver = await createSolver(A, options);
      for (const call of [
        (more) => solve(A, form(bs[0]), { ...options, ...more }),
        (more) => solver.solveSync(form(bs[0]), more),
      ]) {
        const more = given();
        expect([(await call(more)).x, more.out]).toEqual([x, form(x)]);
      }
      using device = await openDevice('cpu');
      const vector = device.vector(form(bs[0]));
      expect([vector.dtype, await vector.read()]).toEqual([dtype, bs[0]]);
      vector.write(form(bs[1]));
      expect(await vector.read()).toEqual(bs[1]);
    });

    test('is a list for multiply and multiplySync', async () => {
      const products = bs.map((b, k) => multiplySync(A, b, { beta: 2, y: x0s[k] }));
      const expected = denseOf(products, dtype, 'column', 0);
      expect(await multiply(A, form(...bs), { beta: 2, y: x0s })).toEqual(expected);
      const out = form(...x0s);
      multiplySync(A, bs, { beta: 2, y: out, out });
      expect(out).toEqual(form(...products));
      expect(await multiply(A, bs[0], { beta: 2, y: form(x0s[0]) })).toEqual(products[0]);
    });

    test('is written to a file as its columns', async () => {
      for (const given of [form(...bs), bs]) {
        expect(await throughAFile(given, dtype)).toEqual(FORMS['what readVector returns'](bs, dtype));
      }
    });

    test('is a null space', async () => {
      const ones = identity(A.rows, { dtype }).values;
      const floating = add(A, fromDiagonal(multiplySync(A, ones), { dtype }), { beta: -1 });
      const { x, solved } = await solve(floating, bs[0], { nullSpace: form(ones) });
      expect([solved, x]).toEqual([true, (await solve(floating, bs[0], { nullSpace: [ones] })).x]);
    });
  });

  test('is a near null space, and a grid to relax', async () => {
    const [A, b] = [gallery('diffusion2d:30'), randomVector('f64', 900, 1)];
    const modes = [b.map(() => 1), b.map((_, i) => i % 30)];
    const xWith = async (nearNullSpace) => (await solve(A, b, { preconditioner: { type: 'amg', nearNullSpace } })).x;
    expect(await xWith(formOf(modes, 'f64'))).toEqual(await xWith(modes));
    const relaxed = (x) => relax({ x, rhs: x, rows: 30, cols: 30, omega: 1, sweeps: 2 });
    expect(await relaxed(formOf([b], 'f64'))).toEqual(await relaxed(b));
  });
});

test('a product goes to a file, and from there to solveMany, as it is', async () => {
  const [A, xs] = [gallery('diffusion2d:4'), [1, 2].map((seed) => randomVector('f64', 16, seed))];
  using solver = await createSolver(A, { method: 'direct' });
  const results = await solver.solveMany(await throughAFile(await multiply(A, xs)));
  expect(results.map(({ x }) => [...x])).toEqual(xs.map((x) => [...x].map((value) => expect.closeTo(value, 12))));
});

test('a matrix of the wrong shape, type or format is refused by name', async () => {
  const A = identity(4);
  const block = (rows: number, cols: number, dtype = 'f64') =>
    dense({ rows, cols, dtype, values: Array(rows * cols * partsOf(dtype)).fill(1) });
  using solver = await createSolver(A);
  await expectError(() => solve(A, block(2, 2)), 'invalid-size', /^b is 2 by 2, but one column is needed/);
  await expectError(() => solve(A, block(2, 1, 'c128')), 'invalid-value', /^b is c128, but A is f64/);
  await expectError(() => solve(A, A), 'invalid-value', /^b must be a vector or a dense matrix/);
  await expectError(() => solver.solveMany(block(3, 4)), 'invalid-size', /^b\[0\] has length 3, but 4/);
  await expectError(
    () => solver.solveMany(block(4, 2), { x0s: block(4, 3) }),
    'invalid-size',
    /^x0s has length 3, but 2/,
  );
  await expectError(
    () => solver.solveMany([1, 2, 3, 4]),
    'invalid-value',
    /must be an array of vectors or a dense matrix/,
  );
  await expectError(
    () => solve(A, [1, 2, 3, 4], { nullSpace: block(2, 1, 'c128') }),
    'invalid-value',
    /^nullSpace must be real/,
  );
  await expectError(() => multiply(A, block(2, 2)), 'invalid-size', /^x is 2 by 2, but 4 by 2 is needed/);
  await expectError(() => multiply(A, [[1, 2, 3, 4], [1]]), 'invalid-size', /^x\[1\] has length 1/);
});
