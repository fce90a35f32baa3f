/**
 * What a factorization knows of a matrix before any numeric work, as plain arrays that suit any device.
 *
 * The matrix that is factored is B(k, l) = rowScale[i]·A(i, j)·columnScale[j], with i = rowOrder[k] and
 * j = columnOrder[l]. An index into B is called a position.
 */

import type { EntryLists, FactorKind, Fronts } from '../../device/factors.js';
import type { Steps } from '../../matrix/steps.js';
import type { Graph } from '../../ordering/graph.js';
import type { Scaling } from '../../ordering/matching.js';
import type { Pattern, Workspace } from '../../ordering/workspace.js';
import type { OrderingName } from '../report.js';

export type { EntryLists, FactorKind, Fronts, Scaling };

export interface AnalysisOptions {
  readonly kind: FactorKind;
  /** A permutation, already checked, lists A's rows in the order of their elimination. The default is `auto`. */
  readonly ordering?: 'auto' | OrderingName | Int32Array;
  /** For incomplete factors, which cannot make up for weak pivots: `lu` plans the largest, at any cost in fill. */
  readonly largestPivots?: boolean;
  /** For a GPU, which needs a shallow tree: `auto` dissects any large graph without hubs, and predicts nothing first. */
  readonly favoursDissection?: boolean;
  /** Gives an elimination tree in place of that of a dissection. It is a function so that only its users load it. */
  readonly improveDissection?: (work: Workspace, graph: Graph, tree: number) => Steps<number>;
  /** The most threads to use. No result depends on it. */
  readonly threads?: number;
}

/** The size of a factorization in which no pivot leaves its front. */
export interface FactorCounts {
  readonly ordering: OrderingName | 'given';
  /** The entries of L with its diagonal, and for `lu` of U too, without the zeros that merged fronts store. */
  readonly entries: number;
  /** With those zeros. */
  readonly storedEntries: number;
  /** Real operations, on the stored entries. */
  readonly flops: number;
  /** The most entries that update matrices hold at once, with the fronts taken in order. Triangles, unless `lu`. */
  readonly stackEntries: number;
  /** The most rows of a front, pivots included. */
  readonly largestFront: number;
  /** The stored entries in A's type, and the fronts' rows. */
  readonly bytes: number;
  /** With the stack, and the arrays of the analysis. */
  readonly peakBytes: number;
  /** If A's nonzero entries cannot fill a diagonal, so that it is singular, a row that is left out. `ldl` and `lu`. */
  readonly unmatchedRow: number | undefined;
}

/** The order and the tree, without what only a factorization needs. */
export interface CountedAnalysis extends FactorCounts {
  readonly kind: FactorKind;
  readonly n: number;
  /** One array, unless `lu`. */
  readonly rowOrder: Int32Array;
  readonly columnOrder: Int32Array;
  /** None for `cholesky`. Otherwise it brings the matched entries near 1, and leaves none much larger. */
  readonly scaling: Scaling | undefined;
  /**
   * `ldl`: 1 at k if the positions k and k + 1 were matched as a 2×2 pivot. They are pivots of one front.
   * None in a given order. A zero on the diagonal is in no pair if a neighbour's elimination is expected to fill it.
   */
  readonly pairs: Uint8Array | undefined;
  /** The rows whose planned pivot is not an entry that was matched. It may be small until others are eliminated. */
  readonly unmatchedPivots: number;
  readonly largestPivots: boolean;
  readonly fronts: Omit<Fronts, 'rows' | 'inParent'>;
  /** `cholesky` and `ldl`: the entries that A does not store although it stores their mirror images, if any. */
  readonly missing: Pattern | undefined;
}

export interface Analysis extends CountedAnalysis {
  readonly fronts: Fronts;
  /** B(k, l) for l ≥ k, where `index` is the local index of l in the front of k. The diagonal may be missing. */
  readonly upper: EntryLists;
  /** `lu`: B(l, k) for l > k, likewise. */
  readonly lower: EntryLists | undefined;
  /**
   * `lu`, if it has singletons. The positions before `pivotPtr[0]` and from `pivotPtr[count]` on are in no front, and
   * need no elimination: B is block lower triangular, and each of them is a block. These are the entries B(k, l) that
   * no front takes, with `index` = l ≤ k. A singleton's pivot is the last of its list, and was not zero.
   */
  readonly outside: EntryLists | undefined;
}
