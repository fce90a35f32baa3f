/**
 * Lagrange multipliers that hold a boundary or tie parts together. K may be singular without them, and their Schur complement
 * is like no sparse matrix. Adding multiples of their rows to the others cures both, and leaves the solution as it is: K becomes
 * K + G·diag(weights)·D, the augmented Lagrangian.
 */

import { adding } from '../../matrix/add.js';
import { multiplying } from '../../matrix/matmul.js';
import { recycled, recycledMap } from '../../matrix/recycling.js';
import type { Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';
import { reciprocalsOf } from '../../system/transformation.js';
import type { Blocks } from './blocks.js';
import { applying, diagonalMatrix, diagonalOf, mapping, pairing, visiting } from './entries.js';

/** How stiff a constraint becomes beside the unknowns that it binds. */
const STIFFNESS = 4;

/** What all may add to K: this share of its entries, which the divergence of a flow exceeds, or else this many. */
const FILL = { share: 0.5, least: 2000 };

/** A row is wide, as a mean value is, if it would take this share of that. Only a few may be. */
const WIDE = { share: 0.25, most: 16 };

export interface Augmented {
  readonly K: CsrMatrix;
  /** The size of each row's weight. Absent if no row is added. */
  readonly weights?: Float64Array;
}

enum Use {
  None,
  Whole,
  /** Only its terms on the diagonal, which are enough to make K regular. */
  Diagonal,
}

/** Among the many constraints of a flow, only those that hold a single unknown are used. */
function usesOf({ K, D, C }: Blocks): Uint8Array {
  const room = Math.max(FILL.least, FILL.share * K.colIdx.length);
  const fillOf = (i: number): number => (C.rowPtr[i + 1] > C.rowPtr[i] ? 0 : (D.rowPtr[i + 1] - D.rowPtr[i]) ** 2);
  const uses = recycled(Uint8Array, D.rows);
  let [fill, wide] = [0, 0];
  for (let i = 0; i < D.rows; i++) {
    const entries = fillOf(i);
    uses[i] = entries === 0 ? Use.None : entries > WIDE.share * room ? Use.Diagonal : Use.Whole;
    if (uses[i] === Use.Diagonal) wide++;
    else fill += entries;
  }
  return fill <= room && wide <= WIDE.most
    ? uses
    : recycledMap(uses, (_, i) => (fillOf(i) === 1 ? Use.Whole : Use.None));
}

export function* augmenting(blocks: Blocks): Steps<Augmented> {
  const [{ K, G, D }, uses] = [blocks, usesOf(blocks)];
  if (!uses.includes(Use.Whole) && !uses.includes(Use.Diagonal)) return { K };
  const pairs = yield* pairing(D, G);
  const local = yield* applying(pairs, reciprocalsOf(yield* diagonalOf(K)));
  const [weights, lumped] = [recycledMap(local, (entry) => entry && STIFFNESS / entry), recycled(Float64Array, K.rows)];
  yield* visiting(pairs, (pair, i, j) => {
    if (uses[i] === Use.Diagonal) lumped[j] += Math.abs(weights[i] * pair);
  });
  const weighted = yield* mapping(D, (value, i) => (uses[i] === Use.Whole ? weights[i] * value : 0));
  const added = yield* adding(yield* multiplying(G, weighted), diagonalMatrix(lumped));
  return {
    K: yield* adding(K, added),
    weights: recycledMap(weights, (weight, i) => (uses[i] === Use.Whole ? Math.abs(weight) : 0)),
  };
}
