/** What must hold for a matrix of any format. */

import { expect } from 'vitest';
import type { Coefficient, Product } from '../../dist/device/commands.js';
import type { Resident } from '../../dist/device/storage.js';
import { hasDoubles } from '../../dist/device/traits.js';
import { checkMatrix } from '../../dist/matrix/check.js';
import { arrayTypeOf, isComplex, partsOf } from '../../dist/matrix/dtype.js';
import { atOnce } from '../../dist/matrix/steps.js';
import type { Matrix } from '../../dist/matrix/types.js';
import { UNWATCHED } from '../../dist/runtime/context.js';
import { surveyRows } from '../../dist/system/survey.js';
import { times, visitEntries } from './reference/products.js';
import { Numbers } from './reference/sums.js';
import type { Rig } from './rig.js';

/** y = Ax into a poisoned y, or into a random one if the options give a β. */
export function productOf(rig: Rig, matrix: Resident, options: Partial<Product> = {}): Product {
  const { transpose, columns = 1 } = options;
  const [height, width] = transpose ? [matrix.cols, matrix.rows] : [matrix.rows, matrix.cols];
  const x = options.x ?? rig.random(width * columns);
  const y = options.y ?? (options.beta ? rig.random(height * columns) : rig.poisoned(height * columns));
  return { kind: 'product', matrix, alpha: 1, beta: 0, ...options, x, y };
}

export const scaled = (rig: Rig) => ({ alpha: rig.number(0.3, -1.1), beta: rig.number(-1.7, 0.6) });

/** Numbers and slots give the same bits, and so do two runs. */
export async function checkSameBits(rig: Rig, matrix: Resident, options: Partial<Product> = {}): Promise<void> {
  const { x, y } = productOf(rig, matrix, options);
  const start = rig.randomValues(y.length);
  const run = async (alpha: Coefficient, beta: Coefficient) => {
    const command = productOf(rig, matrix, { ...options, x, y: rig.vector(start), alpha, beta });
    await rig.check(command);
    return rig.bits(command.y);
  };
  const { alpha, beta } = scaled(rig);
  expect(await run(rig.held(alpha), rig.held(beta))).toBe(await run(alpha, beta));
}

/** A zero coefficient hides its term, and a NaN in x reaches only the rows that have an entry in its column. */
export async function checkUnread(rig: Rig, matrix: Resident, options: Partial<Product> = {}): Promise<void> {
  const { x, y } = productOf(rig, matrix, options);
  const check = (more: Partial<Product>) => rig.check(productOf(rig, matrix, { ...options, ...more }));
  await check({ alpha: rig.held(0), beta: 2, x: rig.poisoned(x.length) });
  await check({ alpha: 0, beta: 0, x: rig.poisoned(x.length) });
  await check({ alpha: -2, beta: rig.held(0), y: rig.poisoned(y.length) });
  const values = rig.randomValues(x.length);
  const columns = [0, x.length - 1, ...[1, 2, 3].map((k) => Math.floor((k * x.length) / 4.1))];
  for (const column of columns) values[column * partsOf(rig.dtype)] = Number.NaN;
  await check({ x: rig.vector(values) });
}

/** b is Ax rounded, so that only arithmetic in double precision finds what is left. */
async function checkResidual(rig: Rig, matrix: Resident, A: Matrix): Promise<void> {
  const values = rig.randomValues(A.cols);
  const product = times(A, new Numbers(values, isComplex(A.dtype))).values;
  const [x, scale] = [rig.vector(values), rig.slot(-1024.5)];
  const marks = rig.randomValues(A.rows).map((value, k) => (k % partsOf(A.dtype) === 0 && value > 0 ? 1 : 0));
  for (const [b, least, except] of [
    [rig.vector(new (arrayTypeOf(A.dtype))(product)), 0, undefined],
    [rig.random(A.rows), 1e-3, rig.vector(marks)],
  ] as const) {
    const residual = { kind: 'residual', matrix, x, b, scale } as const;
    await rig.check({ ...residual, out: rig.poisoned(A.rows) });
    if (!hasDoubles(rig.backend.traits)) continue;
    const errors = { xLargest: rig.slot(2), normwise: rig.slot(least), componentwise: rig.slot(least), except };
    await rig.check({ ...residual, out: rig.poisoned(A.rows), excess: rig.poisoned(A.rows), errors });
  }
}

/** A back end that surveys on its device finds what the host does. */
async function checkSurvey(matrix: Resident, A: Matrix): Promise<void> {
  if (!matrix.survey || !matrix.sizes || A.format !== 'csr') return;
  const sizes = { rows: new Float64Array(A.rows), diagonals: new Float64Array(A.rows) };
  const expected = atOnce(surveyRows({ block: A }, sizes));
  const near = (value: number) =>
    expect.toSatisfy((found) => found === value || Math.abs(found - value) <= 1e-9 * (Math.abs(value) + 1));
  expect(await matrix.survey()).toEqual(
    Object.fromEntries(Object.entries(expected).map(([key, value]) => [key, near(value)])),
  );
  const found = await matrix.sizes(UNWATCHED);
  for (const kind of ['rows', 'diagonals'])
    expect(found[kind].findIndex((size, i) => Math.abs(size - sizes[kind][i]) > 1e-14 * size)).toBe(-1);
}

/** The stored values are all finite, and the largest of the matrix is among them. */
async function checkDescription(rig: Rig, matrix: Resident, A: Matrix): Promise<void> {
  expect([matrix.dtype, matrix.rows, matrix.cols]).toEqual([A.dtype, A.rows, A.cols]);
  const largest = (values: Iterable<number>) => {
    let result = 0;
    for (const value of values) result = Math.max(result, Math.abs(value));
    return result;
  };
  expect(largest(await rig.read(matrix.values))).toBe(largest(A.values.filter(Number.isFinite)));
}

/** A hash of each row's nonzero entries, which depends neither on the format nor on their order. */
function rowHashes(A: Matrix): Buffer {
  const [hashes, entries] = [new Int32Array(A.rows), new Numbers(A.values, isComplex(A.dtype))];
  const value = new Float64Array(2);
  const words = new Int32Array(value.buffer);
  visitEntries(A, (i, j, k) => {
    value[0] = entries.re(k) + 0;
    value[1] = entries.im(k) + 0;
    if (value[0] === 0 && value[1] === 0) return;
    let hash = j;
    for (let w = 0; w < 4; w++) hash = Math.imul(hash ^ words[w] ^ (hash >>> 15), 0x9e3779b1);
    hashes[i] += hash;
  });
  return Buffer.from(hashes.buffer);
}

/** The download is a valid matrix with the same entries. It is then spoiled, which the device must not notice. */
async function checkDownload(matrix: Resident, A: Matrix): Promise<void> {
  await checkSurvey(matrix, A);
  const copy = await matrix.download();
  checkMatrix('the download', copy);
  expect([copy.dtype, copy.rows, copy.cols]).toEqual([A.dtype, A.rows, A.cols]);
  expect(rowHashes(copy).equals(rowHashes(A)), 'the download has the entries that were uploaded').toBe(true);
  copy.values.fill(Number.NaN);
}

/** A product with both of its sums, the inner product being with a third vector. */
export function withSums(rig: Rig, product: Product): Product {
  return { ...product, dot: rig.slot(), dotWith: rig.random(product.y.length), square: rig.slot() };
}

/** The products that reach a layout's main kernels. */
export async function checkMainProducts(rig: Rig, matrix: Resident): Promise<void> {
  await rig.check(productOf(rig, matrix, matrix.rows === matrix.cols ? { dot: rig.slot() } : {}));
  await rig.check(productOf(rig, matrix, { ...scaled(rig), transpose: 'conjugate' }));
  await rig.check(withSums(rig, productOf(rig, matrix)));
}

export async function checkEverything(rig: Rig, A: Matrix): Promise<void> {
  const matrix = await rig.upload(A);
  await checkDescription(rig, matrix, A);
  await checkDownload(matrix, A);
  await rig.check(productOf(rig, matrix));
  await checkSameBits(rig, matrix);
  await checkUnread(rig, matrix);
  await checkResidual(rig, matrix, A);
  if (A.rows === A.cols) {
    await rig.check({ kind: 'inverseDiagonal', matrix, out: rig.poisoned(A.rows) });
    await rig.check({ kind: 'inverseDiagonal', matrix, out: rig.poisoned(A.rows), absolute: true });
    await rig.check(productOf(rig, matrix, { ...scaled(rig), dot: rig.slot(), square: rig.slot() }));
  }
  await rig.check(productOf(rig, matrix, { ...scaled(rig), square: rig.slot() }));
  await rig.check(withSums(rig, productOf(rig, matrix, { ...scaled(rig), transpose: 'conjugate' })));
  await rig.check(productOf(rig, matrix, { ...scaled(rig), columns: 3 }));
  await rig.check(productOf(rig, matrix, { transpose: 'transpose', columns: 2 }));
  await checkMainProducts(rig, matrix);
}
