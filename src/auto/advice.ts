/** What to tell the caller after a solve that did not converge. */
import type { BackendTraits } from '../device/traits.js';
import { type DType, isComplex, isSingle } from '../matrix/dtype.js';
import { METHODS } from '../solvers/table.js';
import type { Attempt } from './report.js';

function nextStep(
  { status, method, backend }: Attempt,
  device: BackendTraits,
  dtype: DType,
  isLimitedByRounding: boolean,
): string {
  const stronger = 'try a stronger preconditioner, such as lu with a smaller dropTolerance and a larger maxFill';
  const { needsHermitian, fitsLeastSquares } = METHODS[method];
  const hermitian = needsHermitian ? ` ${method} needs a Hermitian A.` : '';
  if (!device.dtypes.includes(dtype) && status === 'stagnated') {
    const cause = fitsLeastSquares
      ? 'they reach neither an ill-conditioned solution nor a tight least-squares fit'
      : 'A may be too ill-conditioned or too badly scaled for them';
    const other = isLimitedByRounding || fitsLeastSquares ? 'loosen the tolerance' : stronger;
    return `On ${backend} the corrections are in single precision, and ${cause}: use backend ${device.alternatives?.forType}, or ${other}.`;
  }
  switch (status) {
    case 'least-squares':
      return 'No x solves this system; this one leaves the smallest residual.';
    case 'max-iterations':
      return `Allow more iterations, go on from this x, or ${stronger}.${hermitian}`;
    case 'stagnated':
      if (!isLimitedByRounding) return `Raise restart, or ${stronger}. If A is singular, use lsqr.`;
      if (!isSingle(dtype)) return 'Rounding keeps the true residual above this tolerance: loosen it, or scale A.';
      return `Single precision cannot reach this tolerance: solve in ${isComplex(dtype) ? 'c128' : 'f64'}, or loosen it.`;
    case 'indefinite':
      return `${method === 'cg' ? 'A or the' : 'The'} preconditioner is not positive definite: use ${method === 'cg' ? 'minres or ' : ''}gmres.`;
    default:
      return `A may be singular, or too badly scaled for ${dtype}: try gmres with lu, or lsqr.${hermitian}`;
  }
}

/** `returned` is the attempt whose x the caller gets. */
export function adviceFor(
  returned: Attempt,
  attempts: readonly Attempt[],
  device: BackendTraits,
  dtype: DType,
  isLimitedByRounding: boolean,
): string {
  const tried = attempts.map(({ method, preconditioner, status, residual }) => {
    const name = preconditioner === 'none' ? method : `${method} with ${preconditioner}`;
    return `${name} (${status} at ${residual.toExponential(1)})`;
  });
  return `Tried ${tried.join(', ')}. ${nextStep(returned, device, dtype, isLimitedByRounding)}`;
}
