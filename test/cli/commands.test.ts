import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { decode } from 'fast-png';
import { describe, expect, test } from 'vitest';
import { createSolver, dense, fromTriplets, gallery, openDevice } from '../../dist/index.js';
import { readMatrix, readVector, writeMatrix } from '../../dist/io/index.js';
import { FIXTURES } from '../io/helpers.js';
import { scratchFolders } from '../support/scratch.js';
import { folderOf, json, sparsolve } from './helpers.js';

const newFolder = scratchFolders();
const CG = '--method cg --preconditioner jacobi';

/** A folder with A = [4 -1 0; -1 5 2; 0 2 6], the unsymmetric U = [1.5 0 -2; 0 0 0; 0 4 0.25], and the texts given. */
function folderWith(texts = {}) {
  const folder = newFolder();
  copyFileSync(join(FIXTURES, 'symmetric.mtx'), join(folder, 'A.mtx'));
  copyFileSync(join(FIXTURES, 'plain.mtx'), join(folder, 'U.mtx'));
  return folderOf(folder, texts);
}

const valuesIn = async (folder, name) => [...(await readVector(join(folder, name))).values];
const closeTo = (values) => values.map((value) => expect.closeTo(value, 7));

function picture(folder, name) {
  const { width, height, data } = decode(readFileSync(join(folder, name)));
  const lightness = (x, y) => [0, 1, 2].reduce((sum, channel) => sum + data[3 * (y * width + x) + channel], 0);
  return { width, height, lightness };
}

describe('solve', () => {
  test('without a right-hand side the solution is all ones, and the JSON has the fields of the result', async () => {
    const folder = newFolder();
    const result = json(`solve laplacian2d:8 ${CG} --backend cpu --rtol 1e-12 --repeat 3 --out x.npy`, folder);
    expect(result).toMatchObject({
      converged: true,
      solved: true,
      status: 'converged',
      method: 'cg',
      preconditioner: 'jacobi',
      backend: 'cpu',
      rows: 64,
      nnz: 288,
    });
    expect(result.residual).toBeLessThanOrEqual(1e-12);
    expect(Object.keys(result)).toEqual(
      expect.arrayContaining(['iterations', 'backwardError', 'reason', 'setupMs', 'solveMs']),
    );
    expect(Object.keys(result).filter((key) => key === 'x' || key === 'history')).toEqual([]);
    expect(await valuesIn(folder, 'x.npy')).toEqual(closeTo(Array(64).fill(1)));
  });

  test.each([
    ['a column', 'b\n2\n15\n22\n', [1, 2, 3]],
    ['a row', '2 15 22\n', [1, 2, 3]],
    ['two columns', '2.0,3\n15,6\n22,8\n', [1, 2, 3, 1, 1, 1]],
    ['complex values', '2+3j\n15+6j\n22+8j\n', [1, 1, 2, 1, 3, 1]],
  ])('the right-hand side may be %s', async (_kind, text, x) => {
    const folder = folderWith({ 'b.csv': text });
    json('solve A.mtx --rhs b.csv --out x.txt', folder);
    expect(await valuesIn(folder, 'x.txt')).toEqual(closeTo(x));
  });

  test('the matrix may come gzipped from standard input, in single precision', () => {
    const input = gzipSync(readFileSync(join(FIXTURES, 'symmetric.mtx')));
    const result = json('solve - --dtype f32 --rhs ones --preconditioner none', undefined, input);
    expect(result).toMatchObject({ converged: true, preconditioner: 'none', nnz: 7 });
  });

  test('a solve that does not converge exits with 1, gives advice and replaces no file', async () => {
    const folder = folderWith({ 'old.txt': 'precious' });
    const { status, stdout } = sparsolve(`solve laplacian2d:16 ${CG} --max-iterations 2 --out old.txt`, folder);
    expect(status).toBe(1);
    expect(stdout).toMatch(/max-iterations after 2 iterations[\s\S]*advice[\s\S]*kept +old.txt/);
    expect(readFileSync(join(folder, 'old.txt'), 'utf8')).toBe('precious');
    sparsolve(`solve laplacian2d:16 ${CG} --max-iterations 2 --out new.txt`, folder);
    expect(await valuesIn(folder, 'new.txt')).toHaveLength(256);
  });

  test('the plot has a point for each residual, and ends below the tolerance', () => {
    const folder = newFolder();
    const { iterations } = json(`solve diffusion2d:16 ${CG} --rhs random --plot h.svg`, folder);
    const svg = readFileSync(join(folder, 'h.svg'), 'utf8');
    const heights = [.../points="([^"]*)"/.exec(svg)[1].matchAll(/,([\d.]+)/g)].map(([, y]) => Number(y));
    const tolerance = Number(/M\d+ ([\d.]+)H\d+"[^>]*dasharray/.exec(svg)[1]);
    expect(heights).toHaveLength(iterations + 1);
    expect([heights.at(-2) <= tolerance, heights.at(-1) >= tolerance]).toEqual([true, true]);
  });

  test.skipIf(process.platform === 'win32')('a file name stays text in the plot and on the terminal', () => {
    const name = '<script>&"\x1b[31m.mtx';
    const folder = folderWith({ [name]: readFileSync(join(FIXTURES, 'symmetric.mtx')) });
    const { stdout } = sparsolve(['solve', name, '--plot', 'h.svg'], folder);
    const svg = readFileSync(join(folder, 'h.svg'), 'utf8');
    expect(svg).toContain('<title>&#60;script&#62;&#38;&#34;\\x1b[31m.mtx</title>');
    expect([svg.includes('<script'), svg.includes('\x1b'), stdout.includes('\x1b')]).toEqual([false, false, false]);
  });
});

describe('multiply', () => {
  test.each([
    ['', [-0.5, 0, 4.25]],
    [' --x x.txt --alpha -2 --y ones --beta 3', [12, 3, -14.5]],
    [' --x x.txt --transpose --y x.txt', [2.5, 14, 1.75]],
    [' --alpha 0,1 --conjugate', [0, 1.5, 0, 4, 0, -1.75]],
    [' --y x.txt --beta 0 --mask 2', [1, 2, 4.25]],
    [' --x A.mtx --block-size 3', [6, 0, -4, -5.5, 0, 20.5, -12, 0, 9.5]],
  ])('U%s gives the product and its norm', async (options, expected) => {
    const folder = folderWith({ 'x.txt': '1\n2\n3\n' });
    const { norm } = json(`multiply U.mtx --backend cpu --out y.npy${options}`, folder);
    expect(await valuesIn(folder, 'y.npy')).toEqual(closeTo(expected));
    expect(norm).toBeCloseTo(Math.hypot(...expected), 10);
  });
});

describe('relax', () => {
  test('a sweep of a grid from a file follows the formula', async () => {
    const folder = folderWith({ 'x.txt': '0 8 4 0\n4 1 2 0\n0 2 0 0\n' });
    const result = json('relax --x x.txt --rhs ones --omega 0.5 --sweeps 1 --out field.csv --backend cpu', folder);
    expect(readFileSync(join(folder, 'field.csv'), 'utf8')).toBe(
      '0.0,8.0,4.0,0.0\n4.0,3.0,2.125,0.0\n0.0,2.0,0.0,0.0\n',
    );
    expect(result).toMatchObject({ rows: 3, cols: 4, sweeps: 1 });
    expect([result.initialResidual, result.residual]).toEqual(
      closeTo([Math.hypot(4, 0.25), Math.hypot(2.03125, 0.625)]),
    );
  });

  test('the picture has a pixel for each cell, and darkens away from the top edge', () => {
    const folder = newFolder();
    json('relax --rows 12 --cols 20 --sweeps 500 --dtype f32 --out field.png --backend cpu', folder);
    const { width, height, lightness } = picture(folder, 'field.png');
    expect([width, height]).toEqual([20, 12]);
    for (let y = 1; y < 12; y++) expect(lightness(10, y)).toBeLessThan(lightness(10, y - 1));
  });
});

describe('info', () => {
  test('it gives the facts of a matrix, and the layout that the back end chooses', async () => {
    const device = await openDevice('cpu');
    const { layout } = await device.matrix(gallery('laplacian2d:32'));
    device.dispose();
    expect(json('info laplacian2d:32 --backend cpu')).toMatchObject({ layout, bandwidth: 32, symmetry: 'symmetric' });
    expect(json('info U.mtx --backend cpu', folderWith())).toMatchObject({
      rows: 3,
      cols: 3,
      nnz: 4,
      symmetry: 'general',
      symmetricPattern: false,
      asymmetry: 1,
      diagonal: { positive: 2, negative: 0, zero: 1, dominantRows: 0 },
      rowLengths: { min: 0, max: 2, mean: 4 / 3, empty: 1 },
      frobeniusNorm: expect.closeTo(Math.hypot(1.5, 2, 4, 0.25), 12),
    });
  });

  test.each(['laplacian2d:4', 'diffusion3d:20', 'grid2d:4', 'convection2d:4', 'wheel:4'])(
    'it shows the choice with which a solve of %s starts, and why',
    (name) => {
      const [{ method, preconditioner }] = json(`solve ${name} --backend cpu`).attempts;
      const { firstChoice, reason } = json(`info ${name} --backend cpu`);
      expect(firstChoice).toEqual({ method, preconditioner });
      expect(reason).toMatch(/^\S.+$/);
      const { stdout } = sparsolve(`info ${name} --backend cpu`);
      for (const text of [`${method}, preconditioner ${preconditioner}`, reason]) expect(stdout).toContain(text);
    },
  );

  test('it shows a method for least squares, and no factors, for a rectangular matrix', () => {
    const { firstChoice, factors } = json('info dense:2x3 --backend cpu');
    expect([firstChoice.method, factors]).toEqual([expect.stringMatching(/^(lsqr|direct)$/), undefined]);
  });

  test.each(['laplacian2d:20', 'convection2d:20'])(
    'it predicts the factors that a solver of %s makes',
    async (name) => {
      using solver = await createSolver(gallery(name), { method: 'direct', backend: 'cpu' });
      const { ordering, nnz, flops, bytes } = solver.factors;
      expect(json(`info ${name} --backend cpu`).factors).toEqual({
        method: solver.method,
        ordering,
        nnz,
        flops,
        bytes,
      });
      const line = `^factors +${solver.method} by ${ordering}: ${nnz.toLocaleString('en')} entries, \\S+ flops, .+B$`;
      expect(sparsolve(`info ${name} --backend cpu`).stdout).toMatch(new RegExp(line, 'm'));
    },
  );

  test.each([
    ['hermitian.mtx', { symmetry: 'hermitian' }],
    ['complex-symmetric.mtx', { symmetry: 'symmetric' }],
    ['array-skew.mtx', { symmetry: 'skew-symmetric', format: 'dense' }],
    ['nan-inf.mtx', { nonFinite: 3, frobeniusNorm: 'NaN' }],
    ['explicit-zeros.mtx', { storedZeros: 2, symmetry: 'symmetric', symmetricPattern: false }],
    ['empty-0x0.mtx', { rows: 0, frobeniusNorm: 0 }],
  ])('it describes %s', (name, facts) => {
    expect(json(`info ${name} --backend cpu`, FIXTURES)).toMatchObject(facts);
  });

  test.each([2, 5000])('the spy picture of %i rows shows an entry in the top right corner alone', async (size) => {
    const folder = newFolder();
    const A = fromTriplets({ rows: size, cols: size, rowIdx: [0], colIdx: [size - 1], values: [1] });
    await writeMatrix(join(folder, 'A.npz'), A);
    json('info A.npz --spy spy.png --backend cpu', folder);
    const { width, height, lightness } = picture(folder, 'spy.png');
    const corners = [1, height - 2].flatMap((y) => [1, width - 2].map((x) => lightness(x, y) < 3 * 255));
    expect(corners).toEqual([false, true, false, false]);
  });
});

describe('convert', () => {
  test('a gallery matrix keeps its bits through every format', async () => {
    const folder = newFolder();
    const names = ['mesh2d:4', 'A.mtx.gz', 'A.rb', 'A.npz', 'A.npy', 'A.csv', 'A.txt.gz', 'B.npz'];
    for (let k = 1; k < names.length; k++) json(`convert ${names[k - 1]} ${names[k]}`, folder);
    expect(await readMatrix(join(folder, 'B.npz'))).toEqual(gallery('mesh2d:4'));
  });

  test('a column of text becomes an array of one dimension, in the type asked for', async () => {
    const folder = folderWith({ 'b.csv': 'b\n0.1\n2\n' });
    expect(json('convert b.csv b.npy --dtype f32', folder)).toMatchObject({ rows: 2, cols: 1, dtype: 'f32' });
    expect(readFileSync(join(folder, 'b.npy'), 'latin1')).toContain("'shape': (2,)");
    const column = dense({ rows: 2, cols: 1, order: 'column', values: Float32Array.of(0.1, 2) });
    expect(await readMatrix(join(folder, 'b.npy'))).toEqual(column);
  });
});

test('devices lists the CPU as available, and CUDA either way', () => {
  const devices = json('devices');
  expect(devices.at(-1)).toMatchObject({ backend: 'cpu', available: true });
  expect(devices[0]).toMatchObject({ backend: 'cuda', description: expect.any(String) });
});
