/** The test of a least-squares solution, on the host. */

import { ROUNDINGS } from '../device/survey.js';
import { epsilonOf, partsOf, type Values } from '../matrix/dtype.js';
import { recycledMap } from '../matrix/recycling.js';
import type { Steps } from '../matrix/steps.js';
import { type Fit, largest, spreadOf } from './fit.js';
import { largestOf, normOf, productOf, sizesIn } from './products.js';
import { sizeAt } from './rows.js';
import { ALIKE } from './transformation.js';

export interface FitVerdict {
  /** b − Ax */
  readonly r: Float64Array;
  readonly residual: number;
  readonly backwardError: number;
  /** The factor by which the residual, or else the gradient, must still fall. */
  readonly shortfall: number;
  readonly status?: 'converged' | 'least-squares';
}

/**
 * How far each row of Aᴴr = damp²·x is from holding to `rtol` of the sizes of its terms. Where all of those are noise,
 * what counts is the largest entry of r, with every row cut to the size of the lightest.
 */
function* gradientShortfall({ A, damp, weights }: Fit, x: Values, r: Float64Array, rtol: number): Steps<number> {
  const parts = partsOf(A.dtype);
  const lightest = largest(weights) / spreadOf(weights);
  const cuts = recycledMap(weights, (size) => (size > 0 ? lightest / size : 0));
  const noise = largestOf(A.rows, (i) => cuts[i] * sizeAt(r, parts, i));
  const { terms: floors } = yield* productOf(
    A,
    recycledMap(r, (_, k) => (k % parts ? 0 : noise * cuts[k / parts])),
    true,
  );
  const { values, terms } = yield* productOf(A, r, true);
  for (let k = 0; k < values.length; k++) values[k] -= damp * damp * x[k];
  return largestOf(A.cols, (j) => {
    const size = sizeAt(values, parts, j);
    return size && size / (rtol * (terms[j] + floors[j] + damp * damp * sizeAt(x, parts, j)));
  });
}

/**
 * x has converged if its residual passes as given, and with each row over its size, before and after the columns are
 * scaled. It is the best fit if, with the method's own r, each row of r + Ax = b and of Aᴴr = damp²·x holds.
 */
export function* verifyFit(
  fit: Fit,
  b: Values,
  x: Values,
  own: Float64Array | undefined,
  { rtol, atol }: Readonly<Record<'rtol' | 'atol', number>>,
): Steps<FitVerdict> {
  const [{ A, damp, rowSizes, weights }, parts] = [fit, partsOf(fit.A.dtype)];
  const { values, terms } = yield* productOf(A, x);
  const r = recycledMap(values, (product, k) => b[k] - product);
  const [ofR, ofB] = [sizesIn(r, parts), sizesIn(b, parts)];
  const share = (a: number, whole: number): number => a && a / whole;
  const [norm, bNorm] = [normOf(A.rows, ofR), normOf(A.rows, ofB)];
  const excess = (i: number): number => Math.max(0, ofR(i) - ROUNDINGS * epsilonOf(A.dtype) * (terms[i] + ofB(i)));
  const weighed = (sizes: Float64Array): number => {
    const over = (size: (i: number) => number): number =>
      normOf(A.rows, (i) => (sizes[i] > 0 ? size(i) / sizes[i] : 0));
    return spreadOf(sizes) <= ALIKE ? 0 : share(over(excess), rtol * over(ofB));
  };
  const ofResidual = norm <= atol ? 0 : Math.max(share(norm, rtol * bNorm), weighed(rowSizes), weighed(weights));

  const gaps = own && recycledMap(own, (part, k) => part - r[k]);
  const ofOwn = gaps ? largestOf(A.rows, (i) => share(sizeAt(gaps, parts, i), rtol * (ofR(i) + terms[i] + ofB(i)))) : 0;
  const isMet = ofResidual <= 1 && damp === 0;
  const ofFit = isMet ? 0 : Math.max(ofOwn, yield* gradientShortfall(fit, x, own ?? r, rtol));
  const { terms: norms } = yield* productOf(
    A,
    recycledMap(x, (_, k) => Number(k % parts === 0)),
  );
  const xLargest = largestOf(A.cols, sizesIn(x, parts));
  return {
    r,
    residual: share(norm, bNorm),
    backwardError: largestOf(A.rows, (i) => share(ofR(i), norms[i] * xLargest + ofB(i))),
    shortfall: damp === 0 ? Math.min(ofResidual, ofFit) : ofFit,
    status: !(ofFit <= 1) ? undefined : ofResidual <= 1 ? 'converged' : 'least-squares',
  };
}
