// A few seconds of work that launches every family of CUDA kernels and every method, to run under a sanitizer:
//   compute-sanitizer --tool memcheck --error-exitcode 1 node test/conformance/sanitize.js [DTYPE...]
// Every result is compared with the CPU's. It needs only a build: no test runner and no compiler.
import { randomValues } from '../../dist/gallery/random.js';
import {
  add,
  createSolver,
  dense,
  fromTriplets,
  gallery,
  multiply,
  openDevice,
  scale,
  solve,
  toBsr,
} from '../../dist/index.js';
import { DTYPES, epsilonOf, isComplex } from '../../dist/matrix/dtype.js';

import { UNWATCHED } from '../../dist/runtime/context.js';

const devices = [await openDevice('cuda'), await openDevice('cpu', { threads: 1 })];
const [layouts, paths, methods] = [new Set(), new Set(), new Set()];
let comparisons = 0;

/** `work` returns arrays of numbers. The two devices must agree on each, relative to its largest entry. */
async function compare(title, dtype, work) {
  const [found, expected] = [await work(devices[0]), await work(devices[1])];
  for (const [k, values] of expected.entries()) {
    const bound = 1000 * epsilonOf(dtype) * values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
    const at = values.findIndex((value, i) => !(Math.abs(found[k][i] - value) <= bound));
    if (at >= 0) throw new Error(`${title}, ${dtype}: result ${k} has ${found[k][at]} at ${at}, not ${values[at]}`);
    comparisons++;
  }
}

const random = (device, dtype, length, seed = 1) => device.vector(randomValues(dtype, length, seed), dtype);
const readScalar = async (scalar) => [await scalar.read()].flat();

async function vectors(device, dtype) {
  const [x, y, z] = [1, 2, 3].map((seed) => random(device, dtype, 5003, seed));
  const scalars = [0, 0, 0, 0, 0].map((value) => device.scalar(value, dtype));
  x.dot(x, scalars[0]);
  x.sum(scalars[1]);
  for (const [k, order] of [1, 2, Infinity].entries()) x.norm(scalars[2 + k], order);
  scalars[0].divide(scalars[0], scalars[2]);
  z.fill(scalars[0]);
  y.axpby(scalars[0], x, -2);
  z.multiply(z, y);
  x.copy(z);
  return [await x.read(), ...(await Promise.all(scalars.map(readScalar)))];
}

async function products(device, A, variants = [{}, { beta: 2, columns: 3 }, { transpose: 'conjugate' }]) {
  const a = await device.matrix(A);
  if (device.backend === 'cuda') layouts.add(a.layout);
  const results = [];
  for (const options of variants) {
    const shape = options.transpose ? [A.rows, A.cols] : [A.cols, A.rows];
    const [x, y] = shape.map((length, seed) => random(device, A.dtype, length * (options.columns ?? 1), seed));
    a.apply(x, y, options);
    results.push(await y.read());
  }
  return results;
}

/** Short rows, in which one entry in `period` lies too far from the diagonal for a 16-bit offset. */
function farColumns(dtype, period) {
  const rowIdx = Array.from({ length: 4000 }, (_, k) => k >> 2);
  const colIdx = rowIdx.map((i, k) => i + ((k * k) % 211) + (k % period ? 0 : 40_000));
  return fromTriplets({ rows: 1000, cols: 42_000, rowIdx, colIdx, values: randomValues(dtype, 4000, 1), dtype });
}

/** A symmetric, diagonally dominant band with `reach` diagonals on each side, constant unless `ripple` is given. */
function band(dtype, n, reach, ripple = 0) {
  const [rowIdx, colIdx, values] = [[], [], []];
  for (let i = 0; i < n; i++) {
    for (let j = Math.max(0, i - reach); j <= Math.min(n - 1, i + reach); j++) {
      rowIdx.push(i);
      colIdx.push(j);
      values.push((i === j ? 3 * reach : -1) + ripple * Math.sin(i + j));
      if (isComplex(dtype)) values.push(0);
    }
  }
  return fromTriplets({ rows: n, cols: n, rowIdx, colIdx, values, dtype });
}

async function checkProducts(dtype) {
  const check = (title, A, variants) => compare(title, dtype, (device) => products(device, A, variants));
  for (const name of ['mesh2d:40', 'elasticity3d:5', 'wheel:5000', 'powerlaw:2000']) {
    await check(name, gallery(name, { dtype }));
  }
  for (const reach of [2, 3, 6]) {
    for (const ripple of [0, 0.1]) await check('a band', band(dtype, 1301, reach, ripple));
  }
  for (const period of [1, 300]) await check('far columns', farColumns(dtype, period));

  for (const [k, blockSize] of [1, 2, 3, 4, 5, 6, 8, 16, 23, 81].entries()) {
    const A = toBsr(gallery('mesh2d:15', { dtype }), { blockSize, direction: k % 2 ? 'row' : 'column' });
    const selected = { beta: 2, mask: [0, 2], rowEnd: A.rowPtr.slice(1).map((end) => end - 1) };
    await check(`blocks of ${blockSize}`, A, [{}, selected, { transpose: 'transpose' }]);
  }

  for (const [rows, cols] of [
    [131, 67],
    [3, 5000],
    [5000, 3],
  ]) {
    for (const order of ['row', 'column']) {
      const A = dense({ rows, cols, order, dtype, values: randomValues(dtype, rows * cols, 1) });
      await check(`dense ${rows} by ${cols}`, A);
    }
  }
}

async function relaxation(device, dtype, kernel) {
  const [x, rhs] = [1, 2].map((seed) => random(device, dtype, 143 * 50, seed));
  const residual = device.scalar(0, dtype);
  device.relax({ x, rhs, rows: 141, cols: 50, ld: 143, omega: 0.8, sweeps: 11, kernel, residual });
  return [await x.read(), await readScalar(residual)];
}

function conjugateGradients(device, A, onChip) {
  return iterate(device, A, { method: 'cg', preconditioner: 'jacobi', onChip, maxIterations: 6 });
}

async function checkSolves(dtype) {
  const [grid, tiny] = ['diffusion2d:48', 'laplacian2d:9'].map((name) => gallery(name, { dtype }));
  const values = Array.from({ length: 400 }, (_, k) => [k % 21 ? 0.5 : 1 + k, 0].slice(0, isComplex(dtype) ? 2 : 1));
  const full = dense({ rows: 20, cols: 20, dtype, values: values.flat() });
  for (const A of [tiny, grid, gallery('mesh2d:40', { dtype }), toBsr(grid, 3), full]) {
    for (const onChip of [true, false]) await compare('CG', dtype, (device) => conjugateGradients(device, A, onChip));
  }
  // Two and four rows for each thread of the on-chip kernel, and then so many that only the vectors stay on the chip.
  const multiprocessors = Number(devices[0].description.match(/(\d+) SMs/)[1]);
  for (const share of [520, 1030, 2060, ...(isComplex(dtype) ? [] : [4200])]) {
    const A = band(dtype, share * multiprocessors, 1);
    await compare('CG on a long chain', dtype, (device) => conjugateGradients(device, A, true));
  }
}

async function iterate(device, A, options) {
  const b = randomValues(A.dtype, A.rows, 1);
  const { x, history, residual, method, path } = await solve(await device.matrix(A), b, options);
  if (device.backend === 'cuda') {
    methods.add(method);
    paths.add(path);
  }
  return [x, [...history, residual]];
}

async function checkOtherMethods(dtype) {
  const check = (A, options) => compare(JSON.stringify(options), dtype, (device) => iterate(device, A, options));
  const [grid, mesh] = ['laplacian2d:35', 'mesh2d:30'].map((name) => gallery(name, { dtype }));
  for (const A of [grid, mesh, toBsr(band(dtype, 300, 2, 0.1), 3)]) {
    for (const method of ['minres', 'bicgstab', 'gmres']) {
      await check(A, { method, preconditioner: 'jacobi', restart: 5, maxIterations: method === 'gmres' ? 7 : 3 });
    }
    await check(A, { method: 'lsqr', preconditioner: 'none', maxIterations: 3 });
  }
  await check(grid, { method: 'gmres', preconditioner: 'none', restart: 40, maxIterations: 42 });
  for (const preconditioner of ['block-jacobi', 'chebyshev', 'ic0']) {
    for (const method of ['cg', 'gmres']) await check(grid, { method, preconditioner, maxIterations: 3 });
  }
  for (const A of [farColumns(dtype, 300), gallery('dense:131x67', { dtype })]) {
    await check(A, { method: 'lsqr', preconditioner: 'none', maxIterations: 3 });
  }
}

/** A chain with a hub has rows of every length, and blocks with modes take the other path of the set-up. */
async function checkMultigrid(dtype) {
  const check = (A, preconditioner = 'amg') =>
    compare('multigrid', dtype, async (device) => {
      const options = { method: 'cg', preconditioner, maxIterations: 30, rtol: 3 * epsilonOf(dtype) };
      const x = randomValues(dtype, A.rows, 1);
      return [(await solve(await device.matrix(A), await multiply(A, x, { backend: 'cpu' }), options)).x];
    });
  const spokes = Array.from({ length: 2500 }, (_, i) => i);
  const [rowIdx, colIdx] = [
    [...spokes, ...spokes.map(() => 0)],
    [...spokes.map(() => 0), ...spokes],
  ];
  const hub = fromTriplets({ rows: 2500, cols: 2500, rowIdx, colIdx, values: rowIdx.map(() => 1e-3), dtype });
  await check(add(band(dtype, 2500, 1, 0.1), hub));
  const nearNullSpace = [1, 2].map((seed) => randomValues('f64', 288, seed));
  await check(toBsr(band(dtype, 288, 4, 0.1), 3), { type: 'amg', nearNullSpace });
}

/** Fronts of several tiles, and a matrix of singletons. */
async function checkFactors(dtype) {
  const [A, dominant] = [gallery('diffusion3d:8', { dtype }), band(dtype, 512, 1)];
  const entries = { rowIdx: [0, 0, 511], colIdx: [200, 300, 7], values: randomValues(dtype, 3, 1) };
  const extra = fromTriplets({ rows: 512, cols: 512, dtype, ...entries });
  const lower = fromTriplets({
    rows: 3,
    cols: 3,
    dtype,
    rowIdx: [0, 1, 2, 2],
    colIdx: [0, 1, 2, 0],
    values: randomValues(dtype, 4, 2),
  });
  for (const [method, B] of [
    ['cholesky', add(A, dominant)],
    ['ldl', add(A, dominant)],
    ['lu', add(add(A, dominant), extra)],
    ['lu', lower],
  ]) {
    await compare(method, dtype, async (device) => {
      const solver = await createSolver(await device.matrix(B), { method });
      const bs = [1, 2].map((seed) => randomValues(dtype, B.rows, seed));
      const results = [...(await solver.solveMany(bs)), await solver.solve(bs[0], { transpose: 'conjugate' })];
      if (device.backend === 'cuda') methods.add(results[0].method);
      return results.map(({ x }) => x);
    });
  }
}

/** Penalties, held unknowns and rows in other units, with an iteration on the equilibrated matrix. */
async function checkTransformation(dtype) {
  const A = band(dtype, 2100, 2, 0.1);
  const places = Array.from({ length: 2100 }, (_, i) => i);
  const sparse = (rowIdx, colIdx, value) =>
    fromTriplets({
      rows: 2100,
      cols: 2100,
      dtype,
      rowIdx,
      colIdx,
      values: rowIdx.flatMap(() => (isComplex(dtype) ? [value, 0] : value)),
    });
  const B = add(
    add(A, sparse([3, 700], [3, 700], 1e20)),
    sparse(
      places.map(() => 9),
      places,
      1e-5,
    ),
  );
  const scaled = scale(B, {
    rows: places.map((i) => (i % 3 ? 1 : 4096)).flatMap((size) => (isComplex(dtype) ? [size, 0] : size)),
  });
  await compare('transformation', dtype, async (device) => {
    const options = { method: 'gmres', preconditioner: 'jacobi', fixed: [5, 2099], maxIterations: 4 };
    return [(await solve(await device.matrix(scaled), randomValues(dtype, 2100, 1), options)).x];
  });
}

/** The dense products of an eigensolver, with blocks that fill no tile evenly. */
async function blocks({ connection: { backend } }, dtype, vectors) {
  const operations = await backend.blockOperations(UNWATCHED);
  const [X, Y] = [vectors.slice(0, 19), vectors.slice(19)].map((some) => some.map(({ span }) => span));
  await operations.combine(Y, X, Float64Array.from(randomValues(dtype, X.length * Y.length, 1)));
  return [await vectors.at(-1).read(), await operations.innerProducts(X, Y)];
}

/** Random vectors, and their products as a panel with a matrix for each kernel. */
async function panels(device, dtype, reach) {
  const { panels: operations, random: draw } = await device.connection.backend.blockOperations(UNWATCHED);
  const [rows, { backend }] = [301, device.connection];
  const X = Array.from({ length: 5 }, (_, j) => (draw ? device.vector(rows, dtype) : random(device, dtype, rows, j)));
  const [spans, matrix] = [X.map(({ span }) => span), await backend.upload(band(dtype, rows, reach, 0.1))];
  for (const [seed, span] of spans.entries()) draw?.(span, seed, 0);
  const [x, y] = [0, 1].map(() => device.vector(8 * rows, dtype).span);
  await operations.gather(x, spans);
  await operations.multiply({ rows, matrix, alpha: 2, x, beta: 1, from: y, weight: spans[0], plus: x, y }, X.length);
  await operations.scatter(spans, y);
  matrix.dispose();
  return Promise.all(X.map((vector) => vector.read()));
}

for (const dtype of process.argv.length > 2 ? process.argv.slice(2) : DTYPES) {
  await compare('vectors', dtype, (device) => vectors(device, dtype));
  await compare('blocks', dtype, (device) =>
    blocks(
      device,
      dtype,
      Array.from({ length: 36 }, (_, j) => random(device, dtype, 1101, j)),
    ),
  );
  for (const reach of isComplex(dtype) ? [] : [1, 4, 20]) {
    await compare('panels', dtype, (device) => panels(device, dtype, reach));
  }
  await checkProducts(dtype);
  await checkSolves(dtype);
  await checkOtherMethods(dtype);
  await checkFactors(dtype);
  await checkTransformation(dtype);
  if (!isComplex(dtype)) await checkMultigrid(dtype);
  for (const kernel of isComplex(dtype) ? [] : ['simple', 'fused']) {
    await compare('relax', dtype, (device) => relaxation(device, dtype, kernel));
  }
}
console.log(`${comparisons} results agree on ${devices[0].description}`);
console.log(`Layouts: ${[...layouts].sort().join(', ')}\nPaths: ${[...paths].sort().join(', ')}`);
console.log(`Methods: ${[...methods].sort().join(', ')}`);
for (const device of devices) device.dispose();
