import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { randomValues } from '../../dist/gallery/random.js';
import { readVector, writeMatrix, writeVector } from '../../dist/io/index.js';
import { dense } from '../../dist/matrix/construct.js';
import { toBsr, toCsr } from '../../dist/matrix/convert.js';
import { scratchFolders } from '../support/scratch.js';
import { describeWith, missingVariable } from '../support/tools.js';

const SCRIPT = fileURLToPath(new URL('scipy_exchange.py', import.meta.url));
const newFolder = scratchFolders();

/** For each file, its shape and its values as complex numbers. */
function scipy(action, folder) {
  const described = JSON.parse(
    execFileSync(process.env.SPARSOLVE_PYTHON, ['-W', 'ignore::DeprecationWarning', SCRIPT, action, folder], {
      encoding: 'utf8',
    }),
  );
  return Object.entries(described).map(([name, { shape, bits }]) => {
    return { name, shape, values: [...new Float64Array(new Uint8Array(Buffer.from(bits, 'hex')).buffer)] };
  });
}

describeWith('with SciPy', missingVariable('SPARSOLVE_PYTHON', 'a Python that has SciPy'), () => {
  test('SciPy reads what is written, bit for bit', async () => {
    const folder = newFolder();
    const expected = {};
    for (const dtype of ['f32', 'f64', 'c64', 'c128']) {
      const values = randomValues(dtype, 24, 1);
      values.set([0, 0, 5e-324, 1.4e-45, -3.4e38, 1e21, Infinity, Number.NaN, 7, 1e-300], 2);
      const A = dense({ dtype, rows: 4, cols: 6, order: 'column', values });
      const asComplex = dtype.startsWith('c') ? [...values] : [...values].flatMap((value) => [value, 0]);
      const forms = {
        dense: A,
        csr: toCsr(A),
        bsr: toBsr(A, { blockSize: 2, direction: 'column', indexBase: 1 }),
      };
      const formats = ['mtx', 'mtx.gz', 'npz', 'npy', 'txt', 'csv', ...(dtype.startsWith('f') ? ['rb'] : [])];
      for (const format of formats) {
        for (const [form, matrix] of Object.entries(forms)) {
          await writeMatrix(join(folder, `${dtype}-${form}.${format}`), matrix);
          expected[`${dtype}-${form}.${format}`] = { shape: [4, 6], values: asComplex };
        }
        await writeVector(join(folder, `${dtype}-vector.${format}`), values, { dtype });
        expected[`${dtype}-vector.${format}`] = { shape: format === 'npy' ? [24] : [24, 1], values: asComplex };
      }
    }
    // SciPy multiplies a MAT-file's imaginary parts by 1j, which spreads a NaN.
    for (const dtype of ['f32', 'f64', 'c64', 'c128']) {
      const values = randomValues(dtype, 15, 2).fill(0, 4, 6);
      const A = dense({ dtype, rows: 3, cols: 5, order: 'column', values });
      await writeMatrix(join(folder, `${dtype}-dense.mat`), A);
      await writeMatrix(join(folder, `${dtype}-csr.mat`), toCsr(A));
      await writeVector(join(folder, `${dtype}-vector.mat`), A);
      for (const form of ['dense', 'csr', 'vector']) {
        const asComplex = dtype.startsWith('c') ? [...values] : [...values].flatMap((value) => [value, 0]);
        expected[`${dtype}-${form}.mat`] = { shape: [3, 5], values: asComplex };
      }
    }
    expect(Object.fromEntries(scipy('read', folder).map(({ name, ...rest }) => [name, rest]))).toEqual(expected);
  });

  test('what SciPy and NumPy write is read, bit for bit', async () => {
    const folder = newFolder();
    const files = scipy('write', folder);
    expect(files.length).toBeGreaterThan(40);
    for (const { name, shape, values } of files) {
      const read = await readVector(join(folder, name), { dtype: 'c128' });
      expect([read.rows, read.cols], name).toEqual([shape[0], shape[1] ?? 1]);
      expect([...read.values], name).toEqual(values);
    }
  });
});
