/** The small problem of a step of LOBPCG, on the host. */
import type { Steps } from '../../matrix/steps.js';
import type { Whitening } from '../orthonormalize.js';
import { type Eigenpairs, eigenpairs, refined } from '../small/eigenpairs.js';
import { range, SmallMatrix } from '../small/matrix.js';

/** Ritz values that differ by this many roundings of the largest count as equal. */
const TIED = 100;

/** The coefficients of the next X and P, and the projection of side·A on them. */
interface Step {
  /** So many of them are X's. */
  readonly size: number;
  readonly coefficients: SmallMatrix;
  readonly projection: SmallMatrix;
}

/** That of the vectors' type, and that which is asked for. */
interface Accuracy {
  readonly epsilon: number;
  readonly rtol: number;
}

interface Sizes {
  /** The vectors of X that were iterated, those that will be, and the most that it keeps. */
  readonly old: number;
  readonly iterated: number;
  readonly most: number;
  /** Those that have not converged. */
  readonly active: number[];
}

/**
 * If an eigenvalue has more copies than X has vectors, rounding would decide which of them to keep, and would mix rough
 * ones into those that have converged. The copies in the old X are then favoured, and no further ones are kept.
 */
function* ritzPairs(
  H: SmallMatrix,
  old: SmallMatrix,
  { epsilon, rtol }: Accuracy,
): Steps<Eigenpairs & { isTied?: true }> {
  const plain = yield* eigenpairs(H);
  const [first, last] = [plain.values[0], plain.values[H.rows - 1]];
  const norm = Math.max(-first, last);
  const isCopy = (value: number): boolean => value - first < TIED * epsilon * norm;
  if (!(old.cols > 0 && isCopy(plain.values[old.cols - 1]))) {
    const areAccurate = plain.values.every((value) => TIED * Number.EPSILON * norm < rtol * Math.abs(value));
    return areAccurate ? plain : yield* refined(H, plain);
  }
  const quotients = yield* old.adjoint().times(yield* H.times(old));
  const X = old.columns(range(0, old.cols).filter((j) => isCopy(quotients.re(j, j))));
  const favour = epsilon ** (1 / 3) * norm;
  const biased = (yield* X.times(X.adjoint())).scaled(() => -favour).add(H);
  const { values, vectors } = yield* refined(biased, yield* eigenpairs(biased));
  const inX = yield* X.adjoint().times(vectors);
  return { values: values.map((value, j) => value + favour * inX.columnNorm(j) ** 2), vectors, isTied: true };
}

/** `projection` is SᴴAS, where S = [V W] and V is orthonormal. */
export function* stepFrom(
  projection: SmallMatrix,
  { C, R, T }: Whitening,
  { old, iterated, most, active }: Sizes,
  accuracy: Accuracy,
): Steps<Step> {
  const { parts, rows: all } = projection;
  const [known, rank] = [C.rows, C.rows + R.rows];
  const toOrthonormal = SmallMatrix.identity(parts, known).enlarged(all, rank).add(T, 1, 0, known);
  const fromOrthonormal = SmallMatrix.identity(parts, known)
    .enlarged(rank, all)
    .add(C, 1, 0, known)
    .add(R, 1, known, known);
  const H = yield* (yield* projection.times(toOrthonormal)).adjoint().times(toOrthonormal);
  const { values, vectors, isTied } = yield* ritzPairs(
    H.scaled(() => 0.5).add(H.adjoint(), 0.5),
    fromOrthonormal.columns(range(0, old)),
    accuracy,
  );
  const size = Math.min(isTied ? iterated : most, rank);
  const [best, others] = [vectors.columns(range(0, size)), vectors.columns(range(size, rank))];
  // P spans what the old X has outside the new one.
  const directions = yield* (yield* others.adjoint().times(fromOrthonormal.columns(active))).orthonormalColumns();
  const count = size + directions.cols;
  const kept = best.enlarged(rank, count).add(yield* others.times(directions), 1, 0, size);
  const ofP = yield* directions.adjoint().times(directions.scaled((i) => values[size + i]));
  return {
    size,
    coefficients: yield* toOrthonormal.times(kept),
    projection: SmallMatrix.diagonal(parts, values.slice(0, size)).enlarged(count, count).add(ofP, 1, size, size),
  };
}
