/** What the benchmarks of y = αAx + βy share: the rates, the check and our contenders. */
import type { Device } from '../../device/device.js';
import { bytesOf, epsilonOf, partsOf, type Values } from '../../matrix/dtype.js';
import type { Matrix } from '../../matrix/types.js';
import { type Contender, type Facts, runnerOf, type Work, type Workload } from './compare.js';
import { kernelValues, Seed } from './inputs.js';
import { referenceProduct } from './reference.js';

/** Of y = αAx + βy. */
export interface Coefficients {
  readonly alpha: number;
  readonly beta: number;
}

/** The operands of a product. */
export interface ProductProblem extends Coefficients {
  /** Indexed from 0, and without padding if dense. */
  readonly A: Matrix;
  readonly x: Values;
  readonly y: Values;
  /** The block rows to compute. */
  readonly mask?: Int32Array;
}

/**
 * An answer may be off by this many ε of Σ|aᵢⱼ||xⱼ|. That holds for any order of summation up to 32 terms, and for
 * longer rows because x has random signs.
 */
const ROUNDINGS = 16;

/** 2 operations an entry, and one more a row if β ≠ 0; A's arrays, x and y, each once. Unvisited rows do not count. */
export function productWork({ A, beta, mask }: ProductProblem): Work {
  let [rows, entries, indices] = [A.rows, A.rows * A.cols, 0];
  if (A.format !== 'dense') {
    const d = A.format === 'bsr' ? A.blockSize : 1;
    const blockRows = mask?.length ?? A.rowPtr.length - 1;
    const blocks = mask?.reduce((sum, row) => sum + A.rowPtr[row + 1] - A.rowPtr[row], 0) ?? A.colIdx.length;
    [rows, entries, indices] = [blockRows * d, blocks * d * d, blockRows + 1 + blocks];
  }
  return {
    flops: 2 * entries + (beta === 0 ? 0 : rows),
    bytes: 4 * indices + (entries + A.cols + rows) * bytesOf(A.dtype),
  };
}

/** The right y, and how far each row may be from it: not at all outside the mask. */
function expectation({ A, x, y, alpha, beta, mask }: ProductProblem): [expected: Float64Array, slack: Float64Array] {
  const { sums, sizes } = referenceProduct(A, x, mask);
  const [parts, rounding] = [partsOf(A.dtype), ROUNDINGS * epsilonOf(A.dtype)];
  const computed = new Uint8Array(A.rows).fill(mask ? 0 : 1);
  if (A.format === 'bsr') for (const row of mask ?? []) computed.fill(1, row * A.blockSize, (row + 1) * A.blockSize);
  for (let i = 0; i < A.rows; i++) {
    sizes[i] = computed[i] * rounding * (Math.abs(alpha) * sizes[i] + Math.abs(beta));
    for (let k = i * parts; k < (i + 1) * parts; k++) sums[k] = computed[i] ? alpha * sums[k] + beta * y[k] : y[k];
  }
  return [sums, sizes];
}

/** Draws x and y, and works out the right answer. */
export function productWorkload(
  A: Matrix,
  coefficients: Coefficients,
  mask?: Int32Array,
): Workload<ProductProblem, Values> {
  const { dtype, rows, cols } = A;
  const [x, y] = [kernelValues(dtype, cols, Seed.x), kernelValues(dtype, rows, Seed.y)];
  const problem = { A, x, y, alpha: coefficients.alpha, beta: coefficients.beta, mask };
  const [expected, slack] = expectation(problem);
  const shift = partsOf(dtype) - 1;
  function check(answer: Values): Facts {
    for (let k = 0; k < expected.length; k++) {
      if (Math.abs(answer[k] - expected[k]) <= slack[k >> shift]) continue;
      throw new Error(`wrong result: row ${k >> shift} is ${answer[k]}, not ${expected[k]}`);
    }
    return {};
  }
  return { problem, size: { rows, cols, nnz: A.values.length / partsOf(dtype) }, work: productWork(problem), check };
}

/** Our product on resident data. */
export function residentProduct(device: Device): Contender<ProductProblem, Values> {
  const prepare: Contender<ProductProblem, Values>['prepare'] = (problem) =>
    runnerOf(async (keep) => {
      const { A, alpha, beta, mask } = problem;
      const matrix = keep(await device.matrix(A));
      const x = keep(device.vector(problem.x, A.dtype));
      const y = keep(device.vector(problem.y, A.dtype));
      const options = { alpha, beta, selection: mask && keep(matrix.select({ mask })) };
      await device.finish();
      return {
        async run(times) {
          for (let k = 0; k < times; k++) matrix.apply(x, y, options);
          await device.finish();
        },
        async answer() {
          y.write(problem.y);
          matrix.apply(x, y, options);
          return y.read();
        },
        facts: () => ({ layout: matrix.layout }),
      };
    });
  return { name: 'sparsolve', prepare };
}
