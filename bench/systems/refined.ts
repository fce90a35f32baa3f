/** The solution of a system to the last digits, by refinement with residuals in twice the precision of doubles. */
import type { CsrMatrix, Values } from '#built/index.js';
import { isComplex } from '#built/matrix/dtype.js';
import { errorOf } from './system.js';

/** Splits a double into two halves whose products are exact (Dekker, 1971). */
const SPLITTER = 2 ** 27 + 1;

const MOST_STEPS = 8;

/** The last correction must be at most this share of x. It does not matter then which solver has made them. */
const SETTLED = 1e-14;

/** sum[0] + sum[1] −= a·x, where sum[1] collects what rounding has lost (Ogita, Rump and Oishi, 2005). */
function subtractProduct(sum: Float64Array, a: number, x: number): void {
  const [aHigh, xHigh] = [SPLITTER * a - (SPLITTER * a - a), SPLITTER * x - (SPLITTER * x - x)];
  const product = a * x;
  const lost = aHigh * xHigh - product + aHigh * (x - xHigh) + (a - aHigh) * xHigh + (a - aHigh) * (x - xHigh);
  const total = sum[0] - product;
  const taken = total - sum[0];
  sum[1] += sum[0] - (total - taken) - (product + taken) - lost;
  sum[0] = total;
}

function residualOf({ rowPtr, colIdx, values, dtype }: CsrMatrix, b: Values, x: Float64Array): Float64Array {
  const [parts, sum] = [isComplex(dtype) ? 2 : 1, new Float64Array(2)];
  return x.map((_, at) => {
    const part = at % parts;
    sum[0] = b[at];
    sum[1] = 0;
    for (let i = (at - part) / parts, k = rowPtr[i]; k < rowPtr[i + 1]; k++) {
      subtractProduct(sum, values[parts * k], x[parts * colIdx[k] + part]);
      if (parts === 2) subtractProduct(sum, (2 * part - 1) * values[2 * k + 1], x[2 * colIdx[k] + 1 - part]);
    }
    return sum[0] + sum[1];
  });
}

export async function refinedSolution(A: CsrMatrix, b: Values, solve: (r: Values) => Promise<Values>): Promise<Values> {
  let x = Float64Array.from(await solve(b));
  for (let step = 0; step < MOST_STEPS; step++) {
    const [before, correction] = [x, await solve(residualOf(A, b, x))];
    x = x.map((value, k) => value + correction[k]);
    if (errorOf(before, x) <= SETTLED) return x;
  }
  throw new Error('refinement has not settled on a solution');
}
