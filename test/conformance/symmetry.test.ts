import { expect, test } from 'vitest';
import { dense, fromTriplets, toBsr, toCsr } from '../../dist/index.js';
import { type DType, epsilonOf, isComplex, partsOf, zeros } from '../../dist/matrix/dtype.js';
import { atOnce } from '../../dist/matrix/steps.js';
import type { CsrMatrix, Matrix } from '../../dist/matrix/types.js';
import { surveyRows } from '../../dist/system/survey.js';
import { hasSymmetry } from '../../dist/system/symmetry.js';
import { CSR_RECIPES, range } from './matrices.js';
import { visitEntries } from './reference/products.js';
import { describeCommands } from './rig.js';

type Entry = readonly [row: number, column: number, re: number, im?: number];

const N = 90;

/** A Hermitian band whose rows have the size 4, plus the entries. */
function bandWith(dtype: DType, more: readonly Entry[]): CsrMatrix {
  const band = range(N - 1).flatMap((i): Entry[] => [
    [i, i + 1, -1, 0.5],
    [i + 1, i, -1, -0.5],
  ]);
  const entries = [...range(N).map((i): Entry => [i, i, 4]), ...band, ...more];
  const [rowIdx, colIdx] = [0, 1].map((k) => entries.map((entry) => entry[k]));
  const values = entries.flatMap(([, , re, im = 0]) => (isComplex(dtype) ? [re, im] : [re]));
  return fromTriplets({ rows: N, cols: N, rowIdx, colIdx, values, dtype });
}

function inEveryFormat(A: CsrMatrix): Matrix[] {
  const [values, parts] = [zeros(A.dtype, N * N), partsOf(A.dtype)];
  visitEntries(A, (i, j, k) => values.set(A.values.subarray(parts * k, parts * (k + 1)), parts * (i * N + j)));
  const full = (['row', 'column'] as const).map((order) => dense({ rows: N, cols: N, dtype: A.dtype, order, values }));
  return [A, toBsr(A, 3), ...full];
}

function onHost(A: Matrix): boolean {
  const [block, rows] = [toCsr(A), new Float64Array(A.rows)];
  atOnce(surveyRows({ block }, { rows }));
  return atOnce(hasSymmetry(block, 'hermitian', rows));
}

describeCommands('the test of symmetry', (rig) => {
  // WebGPU leaves it to the host, and so does the CPU for all but real CSR.
  const onDevice =
    (rig.target === 'cuda' || (rig.target === 'cpu' && !isComplex(rig.dtype))) &&
    (async (A: Matrix) => (await rig.upload(rig.target === 'cpu' ? toCsr(A) : A)).isHermitian());
  const rounding = 4 * 100 * epsilonOf(rig.dtype);

  test.each<[string, Entry[], boolean]>([
    ['nothing', [], true],
    ['a gap within rounding', [[40, 41, 0.9 * rounding]], true],
    ['a gap beyond rounding', [[40, 41, 1.1 * rounding]], false],
    [
      'a stored zero and a negligible entry with no mirror image',
      [
        [3, 70, 0],
        [80, 5, 0.9 * rounding],
      ],
      true,
    ],
    ['a lone entry above the diagonal', [[0, N - 1, 1]], false],
    ['a lone entry below it', [[N - 1, 0, 1]], false],
    [
      'a gap beside a penalty',
      [
        [7, 7, 1e30],
        [7, 8, 0.01],
      ],
      false,
    ],
    [
      'a full row and column',
      range(N).flatMap((i): Entry[] => [
        [2, i, 0.25],
        [i, 2, 0.25],
      ]),
      true,
    ],
    ['an imaginary part on the diagonal', [[N - 1, N - 1, 0, 1]], !isComplex(rig.dtype)],
    [
      'mirrored entries that are not conjugate',
      [
        [1, 50, 1, 1],
        [50, 1, 1, 1],
      ],
      !isComplex(rig.dtype),
    ],
  ])('judges a Hermitian band plus %s, in every format', async (_, more, expected) => {
    for (const A of inEveryFormat(bandWith(rig.dtype, more))) {
      expect(onHost(A), A.format).toBe(expected);
      if (onDevice) expect(await onDevice(A), A.format).toBe(expected);
    }
  });

  if (onDevice) {
    test("gives the host's answer in every layout", async () => {
      const answers = new Set<boolean>();
      for (const [name, recipe] of Object.entries(CSR_RECIPES)) {
        const A = recipe(rig.dtype);
        if (A.rows !== A.cols) continue;
        expect(await onDevice(A), name).toBe(onHost(A));
        answers.add(onHost(A));
      }
      expect(answers.size).toBe(2);
    });
  }
});
