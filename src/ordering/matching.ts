/** The maximum-product matching of a square matrix, and the scaling that comes with it. */

import { partsOf } from '../matrix/dtype.js';
import { recycled } from '../matrix/recycling.js';
import { inRanges, type Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import type { Singletons } from './singletons.js';
import { HOST_STEP, type LoadedPattern, type Workspace } from './workspace.js';

/** Powers of two. The scaled matrix has the entries rowScale[i]·a(i, j)·columnScale[j]. */
export interface Scaling {
  readonly rowScale: Float64Array;
  readonly columnScale: Float64Array;
}

export interface Matching {
  /** Each row's column, whose entry is not zero, or −1 for the rows that a structurally singular matrix leaves over. */
  readonly columnOf: Int32Array;
  /** The largest entry of every row and column becomes about 1. The two arrays are one for a symmetric matrix. */
  readonly scaling: Scaling;
}

interface MatchingOptions {
  /** Mirrored entries have the same modulus, to rounding. */
  readonly isSymmetric: boolean;
  /** The product is the largest, to a tenth for each entry. Otherwise an entry may fall short by the slack. */
  readonly isBest?: boolean;
  /** These rows are matched and scaled as if their pivots were their only entries. */
  readonly singletons?: Singletons;
  /** Receives `columnOf`. */
  readonly into?: Int32Array;
}

/** A scaled entry of 2⁻³ serves a factorization that pivots. Asking for 1 costs long searches and spoils symmetry. */
const SLACK = 3;
/** Values pass through a buffer of this many, which stays in the cache. */
const BUFFER_VALUES = 2 ** 14;

export function* matchRows(
  work: Workspace,
  A: CsrMatrix,
  pattern: LoadedPattern,
  { isSymmetric, isBest, singletons, into }: MatchingOptions,
): Steps<Matching> {
  const { kernels, arena } = work;
  const { n, rowPtr, colIdx } = pattern;
  const [parts, entries] = [partsOf(A.dtype), A.colIdx.length];
  const buffer = arena.reals(parts * Math.min(entries, BUFFER_VALUES));
  const logs = work.ints(entries);
  yield* inRanges(entries, BUFFER_VALUES, (from, to) => {
    buffer.view().set(A.values.subarray(parts * from, parts * to));
    kernels.takeLogarithms(buffer.address, to - from, parts, logs + 4 * from);
  });
  const sizes = kernels.newSizes(n, rowPtr, colIdx, logs);
  if (singletons) {
    const [rows, columns] = [yield* work.load(singletons.rows), yield* work.load(singletons.columns)];
    yield* inRanges(singletons.rows.length, HOST_STEP, (from, to) =>
      kernels.keepPivots(sizes, rows, columns, from, to),
    );
  }
  const [columnOf, rows, columns] = [work.ints(n), arena.allocate(8 * n), arena.allocate(8 * n)];

  yield* work.run(kernels.matching(sizes, isSymmetric ? 1 : 0, isBest ? 0 : SLACK, columnOf, rows, columns));
  const rowScale = yield* work.read(recycled(Float64Array, n), rows);
  const columnScale = isSymmetric ? rowScale : yield* work.read(recycled(Float64Array, n), columns);
  const matching = {
    columnOf: yield* work.read(into ?? new Int32Array(n), columnOf),
    scaling: { rowScale, columnScale },
  };
  arena.free(buffer, logs, columnOf, rows, columns);
  return matching;
}

/** Gives the rows that are left over the columns that are, each its own if it can. Returns them, and each column's row. */
export function* completeMatching(columnOf: Int32Array): Steps<{ unmatched: Uint8Array; rowOf: Int32Array }> {
  const n = columnOf.length;
  const [unmatched, rowOf] = [new Uint8Array(n), new Int32Array(n).fill(-1)];
  yield* inRanges(n, HOST_STEP, (from, to) => {
    for (let i = from; i < to; i++) {
      if (columnOf[i] >= 0) rowOf[columnOf[i]] = i;
      else unmatched[i] = 1;
    }
  });
  if (!unmatched.includes(1)) return { unmatched, rowOf };
  yield* inRanges(n, HOST_STEP, (from, to) => {
    for (let i = from; i < to; i++) if (columnOf[i] < 0 && rowOf[i] < 0) rowOf[i] = columnOf[i] = i;
  });
  let j = 0;
  yield* inRanges(n, HOST_STEP, (from, to) => {
    for (let i = from; i < to; i++) {
      if (columnOf[i] >= 0) continue;
      while (rowOf[j] >= 0) j++;
      columnOf[i] = j;
      rowOf[j] = i;
    }
  });
  return { unmatched, rowOf };
}
