/**
 * Orthonormal bases from Gram matrices, so that a pass reads each vector twice, however many there are. It is
 * Stathopoulos and Wu's SVQB (2002), with the projection on an earlier basis in the same pass.
 */
import type { Span } from '../device/storage.js';
import { ROUNDINGS } from '../device/survey.js';
import { epsilonOf } from '../matrix/dtype.js';
import type { Steps } from '../matrix/steps.js';
import type { Pencil } from './pencil.js';
import { indicesByRank, type Pairs, somePairs } from './problem.js';
import { eigenpairs } from './small/eigenpairs.js';
import { range, SmallMatrix, stacked } from './small/matrix.js';
import type { BlockMap, Space, Vectors } from './space.js';

/** Each pass gains half the digits of the type. */
const MOST_PASSES = 5;

/** For a block W and an orthonormal V: W = V·C + Q·R, where Q = [V W]·T is orthonormal to about ε / `shares[0]`. */
export interface Whitening {
  readonly C: SmallMatrix;
  readonly R: SmallMatrix;
  readonly T: SmallMatrix;

  /** For each vector of Q, ascending: the square of the share of W's normalized vectors that it makes up. */
  readonly shares: number[];
}

/** Those of W's vectors, where G is [V W]ᴴMW. */
function normsIn(G: SmallMatrix): number[] {
  return range(0, G.cols).map((j) => Math.sqrt(Math.max(0, G.re(G.rows - G.cols + j, j))));
}

/** The rows that are more than rounding beside the size of some column. */
function significantRows(R: SmallMatrix, sizes: readonly number[], epsilon: number): number[] {
  const relative = R.adjoint().scaled((j) => sizes[j] && 1 / sizes[j]);
  return range(0, R.rows).filter((i) => relative.columnNorm(i) > ROUNDINGS * epsilon);
}

/** G is [V W]ᴴMW. */
export function* whiten(G: SmallMatrix, epsilon: number): Steps<Whitening> {
  const known = G.rows - G.cols;
  const [C, own] = [G.slice(0, known), G.slice(known, G.rows)];
  const norms = normsIn(G);
  const inverses = norms.map((norm) => norm && 1 / norm);
  own.add(yield* C.adjoint().times(C), -1);
  const { values, vectors } = yield* eigenpairs(own.scaled((i) => inverses[i]).scaled((_, j) => inverses[j]));
  const shares = values.map((value) => Math.max(value, epsilon * G.cols));
  const roots = shares.map(Math.sqrt);
  const ofW = vectors.scaled((i, j) => inverses[i] / roots[j]);
  const T = stacked(
    (yield* C.times(ofW)).scaled(() => -1),
    ofW,
  );
  return { C, R: vectors.adjoint().scaled((i, j) => roots[i] * norms[j]), T, shares };
}

/** The least share with which one pass leaves four fifths of the digits. */
export function safeShare(epsilon: number): number {
  return epsilon ** 0.2;
}

/**
 * Q·R is the part of W that is orthogonal to V, and Q is orthonormal, in the inner product of `metric`. Directions that are only
 * rounding are left out, so Q may have fewer vectors than W. `removed` are the norms of what W has lost already.
 * `overlap` is the largest norm of a vector's part in the span of V.
 */
export async function orthonormalize(
  space: Space,
  metric: BlockMap,
  V: Vectors,
  W: Vectors,
  removed: readonly number[] = [],
): Promise<{ Q: Span[]; R: SmallMatrix; overlap: number }> {
  const [epsilon, keepOnly] = [epsilonOf(space.dtype), space.vectorScope()];
  let [Q, R, against] = [[...W], SmallMatrix.identity(space.parts, W.length), V];
  let sizes: number[] | undefined;
  let overlap = 0;
  for (let pass = 1; Q.length > 0; pass++) {
    const G = await space.innerProducts([...against, ...Q], await metric(Q));
    const norms = normsIn(G);
    sizes ??= norms.map((norm, j) => Math.hypot(norm, removed[j] ?? 0));
    // Rounding is left out before it is normalized, since it would then mix with the rest.
    const live = significantRows(
      R.scaled((i) => norms[i]),
      sizes,
      epsilon,
    );
    const rows = [...against.keys(), ...live.map((j) => against.length + j)];
    const found = await space.inTurns(whiten(G.columns(live).someRows(rows), epsilon));
    if (pass === 1) overlap = Math.max(0, ...live.map((_, j) => found.C.columnNorm(j)));
    R = await space.inTurns(found.R.times(R.someRows(live)));
    const kept = significantRows(R, sizes, epsilon).filter(
      (i) => pass < MOST_PASSES || found.shares[i] > safeShare(epsilon),
    );
    [Q, R] = [await space.combine([...against, ...live.map((j) => Q[j])], found.T.columns(kept)), R.someRows(kept)];
    keepOnly(Q);
    // What V lacks in orthogonality is passed on, in proportion to what is subtracted.
    const [inV, least] = [found.T.slice(0, against.length, kept), found.shares[kept[0]]];
    if (least > safeShare(epsilon) ** 2 && kept.every((_, i) => inV.columnNorm(i) <= 1)) against = [];
    if ((least > safeShare(epsilon) && against.length === 0) || pass === MOST_PASSES) break;
  }
  return { Q, R, overlap };
}

/** The largest entry of XᴴMX − I. */
export async function lossOfOrthogonality({ space, timesM }: Pencil, X: Vectors): Promise<number> {
  const keepOnly = space.vectorScope();
  const errors = (await space.innerProducts(X, await timesM(X))).add(SmallMatrix.identity(space.parts, X.length), -1);
  keepOnly();
  return errors.largestPart();
}

/** The best pairs in the span of X. */
export async function rayleighRitz({ problem, space, timesA, timesM }: Pencil, X: Vectors): Promise<Pairs> {
  const keepOnly = space.vectorScope();
  const { Q } = await orthonormalize(space, timesM, [], X);
  const { values, vectors } = await space.inTurns(eigenpairs(await space.innerProducts(Q, await timesA(Q))));
  keepOnly(Q);
  const pairs = { values, vectors: await space.combine(Q, vectors) };
  keepOnly(pairs.vectors);
  return somePairs(pairs, indicesByRank(problem, values));
}
