/** The second half of an analysis: the rows of the fronts, and where A's entries and the update matrices go. */
import { SparsolveError } from '../../matrix/errors.js';
import type { Steps } from '../../matrix/steps.js';
import { MAX_INDEX } from '../../matrix/types.js';
import { Part } from '../../ordering/abi.js';
import type { Pattern, Workspace } from '../../ordering/workspace.js';
import type { Analysis, CountedAnalysis, EntryLists } from './types.js';

function* readLists(work: Workspace, lists: number, n: number): Steps<EntryLists> {
  const { kernels } = work;
  const ptr = yield* work.readInts(kernels.ptrOf(lists), n + 1);
  const source = yield* work.readInts(kernels.sourceOf(lists), ptr[n]);
  return { ptr, source, index: yield* work.readInts(kernels.indexOf(lists), ptr[n]) };
}

export function* completeIn(work: Workspace, A: Pattern, counted: CountedAnalysis): Steps<Analysis> {
  const { kernels } = work;
  const { n, kind, fronts } = counted;
  const { count } = fronts;
  if (fronts.rowPtr.some((end) => end < 0)) {
    throw new SparsolveError('too-large', `the fronts of A's factors would have more than ${MAX_INDEX} rows in all`);
  }
  const [start, end, rowCount] = [fronts.pivotPtr[0], fronts.pivotPtr[count], fronts.rowPtr[count]];
  const rowPositions = yield* work.inverseOf(yield* work.load(counted.rowOrder), n);
  const columnPositions =
    kind === 'lu' ? yield* work.inverseOf(yield* work.load(counted.columnOrder), n) : rowPositions;
  function* list(pattern: Pattern, parts: Part[]): Steps<number[]> {
    const { rowPtr, colIdx } = yield* work.loadPattern(pattern);
    const matrix = kernels.permuted(n, rowPtr, colIdx, rowPositions, columnPositions, start, end);
    const lists = parts.map(() => kernels.newLists());
    for (const [k, part] of parts.entries()) yield* work.run(kernels.listing(matrix, part, lists[k]));
    work.arena.free(rowPtr, colIdx);
    return lists;
  }
  const parts = [Part.Upper, Part.Lower, Part.Outside].slice(0, kind !== 'lu' ? 1 : end - start === n ? 2 : 3);
  const [upper, lower, outside] = yield* list(A, parts);
  // The fronts were counted for the pattern of A + Aᵀ.
  const [others] = counted.missing ? yield* list(counted.missing, [Part.Upper]) : [lower ?? 0];

  const [rows, inParent] = [work.ints(rowCount), work.ints(rowCount)];
  const tree = [yield* work.load(fronts.pivotPtr), yield* work.load(fronts.first), yield* work.load(fronts.rowPtr)];
  const pairs = counted.pairs?.includes(1) ? (yield* work.arena.copyOf(counted.pairs)).address : 0;
  yield* work.run(kernels.rowFinding(n, count, ...tree, rows, inParent, upper, others, pairs));
  return {
    ...counted,
    fronts: {
      ...fronts,
      rows: yield* work.readInts(rows, rowCount),
      inParent: yield* work.readInts(inParent, rowCount),
    },
    upper: yield* readLists(work, upper, n),
    lower: lower ? yield* readLists(work, lower, n) : undefined,
    outside: outside ? yield* readLists(work, outside, n) : undefined,
  };
}
