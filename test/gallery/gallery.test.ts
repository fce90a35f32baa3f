import { describe, expect, test } from 'vitest';
import { FAMILY_NAMES, gallery } from '../../dist/gallery/index.js';
import { randomValues } from '../../dist/gallery/random.js';
import { solve } from '../../dist/index.js';
import { checkMatrix } from '../../dist/matrix/check.js';
import { toBsr } from '../../dist/matrix/convert.js';
import { transpose } from '../../dist/matrix/transpose.js';

const SYSTEMS = ['laplacian2d', 'laplacian3d', 'diffusion2d', 'diffusion3d', 'mesh2d', 'elasticity3d'];
const nameOf = (family, n) => (family === 'dense' ? `dense:${n}x${n + 2}` : `${family}:${n}`);
const lengthsOf = (A) => Array.from({ length: A.rows }, (_, i) => A.rowPtr[i + 1] - A.rowPtr[i]);
const columnsOf = (A, i) => [...A.colIdx.subarray(A.rowPtr[i], A.rowPtr[i + 1])];
const valuesOf = (A, i) => [...A.values.subarray(A.rowPtr[i], A.rowPtr[i + 1])];
const sum = (numbers) => numbers.reduce((total, value) => total + value, 0);
const rowTimes = (A, i, x) => sum(valuesOf(A, i).map((value, k) => value * x(A.colIdx[A.rowPtr[i] + k])));

function rowsOf(A) {
  return Array.from({ length: A.rows }, (_, i) => {
    const row = new Array(A.cols).fill(0);
    for (let k = A.rowPtr[i]; k < A.rowPtr[i + 1]; k++) row[A.colIdx[k]] = A.values[k];
    return row;
  });
}

/** A symmetric matrix is positive definite exactly if all pivots of Gaussian elimination are positive. */
function pivotsOf(A) {
  const rows = rowsOf(A);
  return rows.map((pivotRow, p) => {
    for (const row of rows.slice(p + 1)) {
      const factor = row[p] / pivotRow[p];
      for (let j = p; j < A.cols; j++) row[j] -= factor * pivotRow[j];
    }
    return pivotRow[p];
  });
}

describe.each(FAMILY_NAMES)('%s', (family) => {
  test.each([1, 2, 3, 9])('is a canonical CSR matrix at size %i', (n) => {
    const A = gallery(nameOf(family, n));
    expect(checkMatrix('A', A).colIdx).toBe(A.colIdx);
    expect(A.values.every((value) => Number.isFinite(value) && value !== 0)).toBe(true);
  });

  test('has the same pattern in every type, and the same values but for rounding', () => {
    const [f32, f64, c64, c128] = ['f32', 'f64', 'c64', 'c128'].map((dtype) => gallery(nameOf(family, 4), { dtype }));
    expect(f32).toEqual({ ...f64, dtype: 'f32', values: Float32Array.from(f64.values) });
    expect(c64).toEqual({ ...f64, dtype: 'c64', values: Float32Array.from(c128.values) });
    expect(c128.values).toHaveLength(2 * f64.values.length);
    if (family !== 'powerlaw') expect([...c128.values]).toEqual([...f64.values].flatMap((value) => [value, 0]));
  });
});

test.each(SYSTEMS)('%s is exactly symmetric and positive definite', (family) => {
  for (const n of [1, 2, family.endsWith('3d') ? 4 : 13]) {
    const A = gallery(`${family}:${n}`, { seed: n });
    expect(transpose(A)).toEqual(A);
    expect(Math.min(...pivotsOf(A))).toBeGreaterThan(0.1);
  }
});

test.each(['diffusion2d', 'diffusion3d', 'mesh2d', 'elasticity3d', 'stokes3d', 'powerlaw'])(
  '%s follows its seed',
  (family) => {
    expect(gallery(`${family}:5`, { seed: 3 })).toEqual(gallery(`${family}:5`, { seed: 3 }));
    expect(gallery(`${family}:5`, { seed: 3 }).values).not.toEqual(gallery(`${family}:5`, { seed: 4 }).values);
  },
);

test.each([
  ['laplacian2d:4', 2, 4, -1],
  ['laplacian3d:4', 3, 6, -1],
  ['grid2d:4', 2, 0, 1],
  ['grid3d:4:loops', 3, 1, 1],
])('%s joins the points at distance 1', (name, dimensions, centre, neighbour) => {
  const points = Array.from({ length: 4 ** dimensions }, (_, i) => [i & 3, (i >> 2) & 3, i >> 4]);
  const entry = (p, q) => [centre, neighbour][sum(p.map((x, axis) => Math.abs(x - q[axis])))] ?? 0;
  expect(rowsOf(gallery(name))).toEqual(points.map((p) => points.map((q) => entry(p, q))));
});

test('self loops come from the option or from the name', () => {
  expect(gallery('grid2d:4').colIdx).toHaveLength(48);
  expect(gallery('grid2d:4:loops').colIdx).toHaveLength(64);
  expect(gallery('grid2d:4', { selfLoops: true })).toEqual(gallery('grid2d:4:loops'));
});

test('the hub of a wheel points at the rim, and the rim goes round', () => {
  expect(rowsOf(gallery('wheel:3')).map((row) => row.join(''))).toEqual(['0111', '0010', '0001', '0100']);
});

test('dense is all ones', () => {
  expect(rowsOf(gallery('dense:2x3')).map((row) => row.join(''))).toEqual(['111', '111']);
});

test('diffusion has a weight of its own on each edge, and inner rows that sum to zero', () => {
  const A = gallery('diffusion3d:5');
  const weights = [...A.values].filter((value) => value < 0).map((value) => -value);
  expect(new Set(weights).size).toBe(3 * 4 * 25);
  expect(weights.every((weight) => weight > 0.5 && weight < 1.5)).toBe(true);
  lengthsOf(A).forEach((length, i) => {
    if (length === 7) expect(sum(valuesOf(A, i))).toBeCloseTo(0, 13);
    else expect(sum(valuesOf(A, i))).toBeGreaterThan(0.5);
  });
});

describe('convection', () => {
  test('has the pattern of the Laplacian, and a row differences against the wind', () => {
    const A = gallery('convection2d:3');
    expect(A.colIdx).toEqual(gallery('laplacian2d:3').colIdx);
    // At (s, t) = (−1/2, −1/2), h·w is (−9.375, 9.375); at (0, 1/2) it is (12.5, 0); at the centre there is none.
    expect(valuesOf(A, 0)).toEqual([22.75, -10.375, -1]);
    expect(valuesOf(A, 7)).toEqual([-1, -13.5, 16.5, -1]);
    expect(valuesOf(A, 4)).toEqual([-1, -1, 4, -1, -1]);
  });

  test('is exact on linear functions, and its rows hardly ever repeat', () => {
    const n = 20;
    const A = gallery(`convection2d:${n}`);
    const inner = lengthsOf(A).flatMap((length, i) => (length === 5 ? [i] : []));
    const position = (j) => [j % n, Math.floor(j / n)].map((index) => (index + 1) / (n + 1));
    for (const i of inner) {
      const [s, t] = position(i).map((coordinate) => 2 * coordinate - 1);
      const found = rowTimes(A, i, (j) => 1 + 2 * position(j)[0] + 3 * position(j)[1]) * (n + 1) ** 2;
      expect(found).toBeCloseTo(100 * (2 * t * (1 - s * s) - 3 * s * (1 - t * t)), 9);
    }
    expect(new Set(inner.map((i) => String(valuesOf(A, i)))).size).toBeGreaterThan(0.95 * inner.length);
  });

  test.each(['bicgstab', 'gmres'])('is solved by %s with Jacobi', async (method) => {
    for (const n of [1, 2, 9, 48]) {
      const A = gallery(`convection2d:${n}`);
      const b = randomValues('f64', A.rows, n);
      const { x, status } = await solve(A, b, { method, preconditioner: 'jacobi', backend: 'cpu' });
      expect(status).toBe('converged');
      expect(Math.hypot(...b.map((value, i) => value - rowTimes(A, i, (j) => x[j])))).toBeLessThan(
        1e-8 * Math.hypot(...b),
      );
    }
  });
});

describe('the mesh', () => {
  const n = 50;
  const A = gallery(`mesh2d:${n}`);
  const offsets = Array.from({ length: A.rows }, (_, i) => columnsOf(A, i).map((j) => j - i));

  test('has rows of many lengths, whose offsets are local and hardly ever repeat', () => {
    expect([...new Set(lengthsOf(A))]).toEqual(expect.arrayContaining([5, 6, 7, 8, 9]));
    expect(Math.max(...offsets.flat())).toBeLessThan(12 * n);
    expect(new Set(offsets.map(String)).size).toBeGreaterThan(0.99 * A.rows);
  });

  test('annihilates constants away from the rim', () => {
    const sums = offsets.map((_, i) => sum(valuesOf(A, i)));
    expect(sums.filter((value) => Math.abs(value) < 1e-13)).toHaveLength((n - 2) ** 2);
  });

  test('has the lowest eigenvalue of the Laplace operator on its square', () => {
    const small = gallery('mesh2d:15');
    let x = new Array(small.rows).fill(1);
    const times = () => x.map((_, i) => rowTimes(small, i, (j) => x[j]));
    for (let step = 0; step < 400; step++) x = times().map((value, i) => x[i] - value / 8);
    const quotient = sum(times().map((value, i) => value * x[i])) / sum(x.map((value) => value * value));
    expect(quotient / ((2 * Math.PI ** 2) / 16 ** 2)).toBeCloseTo(1, 1);
  });
});

test('elasticity has full blocks, and rigid motions put no force on an inner node', () => {
  const A = gallery('elasticity3d:3');
  expect(toBsr(A, 3).values).toHaveLength(A.values.length);
  const force = (move) =>
    [39, 40, 41].map((i) => rowTimes(A, i, (j) => move(...[3, 9, 27].map((step) => Math.floor(j / step) % 3))[j % 3]));
  const rigid = [() => [1, 2, 3], (x, y) => [-y, x, 0], (_, y, z) => [0, -z, y], (x, _, z) => [z, 0, -x]];
  for (const move of rigid) expect(Math.hypot(...force(move))).toBeLessThan(1e-14);
  expect(Math.hypot(...force((x) => [x * x, 0, 0]))).toBeGreaterThan(1);
});

describe('Stokes flow', () => {
  const n = 4;
  const A = gallery(`stokes3d:${n}`);
  const placeOf = (i) => [4, 4 * n, 4 * n * n].map((stride) => Math.floor(i / stride) % n);

  test('is exactly symmetric and regular, with a negative pivot for each pressure', () => {
    expect(transpose(A)).toEqual(A);
    pivotsOf(A).forEach((pivot, i) => {
      expect(i % 4 === 3 ? -pivot : pivot).toBeGreaterThan(0.1);
    });
  });

  test('takes the divergence of a linear flow exactly, and balances a uniform one away from the walls', () => {
    const linear = (j) => (j % 4 === 3 ? 7 : (1 + (j % 4)) * (placeOf(j)[j % 4] + 1));
    const uniform = (j) => [1, 2, 3, 0][j % 4];
    for (let i = 0; i < A.rows; i++) {
      if (i % 4 === 3) expect(rowTimes(A, i, linear)).toBe(-6);
      else if (!placeOf(i).includes(0)) expect(rowTimes(A, i, uniform)).toBeCloseTo(0, 13);
    }
  });
});

test('powerlaw has about 13 entries a row, with a heavy tail', () => {
  const lengths = lengthsOf(gallery('powerlaw:100000')).sort((a, b) => a - b);
  expect(Math.abs(sum(lengths) / lengths.length - 13)).toBeLessThan(1);
  expect(lengths[0]).toBe(1);
  expect(lengths[50_000]).toBeLessThan(6);
  expect(lengths.at(-1)).toBeGreaterThan(3000);
});

test.each([
  ['laplacain2d:8', {}, 'invalid-value', 'did you mean laplacian2d?'],
  ['Laplacian:8', {}, 'invalid-value', 'did you mean laplacian2d or laplacian3d?'],
  ['hilbert:8', {}, 'invalid-value', 'it has laplacian2d, '],
  ['mesh2d', {}, 'invalid-size', 'must be mesh2d:N'],
  ['mesh2d:0', {}, 'invalid-size', 'from 1 up'],
  ['mesh2d:-3', {}, 'invalid-size', 'must be mesh2d:N'],
  ['mesh2d:2.5', {}, 'invalid-size', 'must be mesh2d:N'],
  ['mesh2d:4:loops', {}, 'invalid-size', 'must be mesh2d:N'],
  ['dense:4', {}, 'invalid-size', 'must be dense:RxC'],
  ['laplacian3d:2000', {}, 'too-large', 'rows'],
  ['dense:100000x100000', {}, 'too-large', 'entries'],
  [`wheel:${'9'.repeat(400)}`, {}, 'too-large', 'size over'],
  ['laplacian3d:600', {}, 'too-large', 'maxBytes'],
  ['powerlaw:100000000', {}, 'too-large', 'maxBytes'],
  ['mesh2d:10', { maxBytes: 1000 }, 'too-large', 'but maxBytes is 1000'],
  ['mesh2d:4', { selfLoops: true }, 'invalid-value', 'selfLoops'],
  ['mesh2d:4', { seed: 0.5 }, 'invalid-value', 'seed'],
  ['mesh2d:4', { dtype: 'f16' }, 'invalid-value', 'dtype'],
  ['mesh2d:4', null, 'invalid-value', 'options must be an object'],
  [4, {}, 'invalid-value', 'name'],
  [undefined, {}, 'missing-argument', 'name'],
])('a bad request is refused with its cause (%#)', (name, options, code, words) => {
  const refusal = expect.objectContaining({ code, message: expect.stringContaining(words) });
  expect(() => gallery(name, options)).toThrow(refusal);
});

test('random values are uniform, and unrelated to their neighbours and to those of the next seed', () => {
  const [x, y] = [1, 2].map((seed) => randomValues('f64', 100_000, seed));
  const mean = (term) => sum(x.map(term)) / x.length;
  expect(x.every((value) => Math.abs(value) < 1)).toBe(true);
  expect(mean((value) => value * value)).toBeCloseTo(1 / 3, 2);
  for (const other of [() => 1, (k) => x.at(k - 1), (k) => y[k]]) {
    expect(mean((value, k) => value * other(k))).toBeCloseTo(0, 2);
  }
  expect(randomValues('c64', 5, 1)).toEqual(Float32Array.from(x.subarray(0, 10)));
});
