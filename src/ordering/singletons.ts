/**
 * The rows of a matched matrix that need no elimination. Row i depends on the rows that are matched to its other
 * columns. Those that depend on no cycle can be solved first, and those on which no cycle depends can be solved last.
 */
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { Pattern } from './workspace.js';

/** `rows` lists all rows: before `start` and from `end` on, each after those on which it depends. The others ascend. */
export interface Peeled {
  readonly rows: Int32Array;
  readonly start: number;
  readonly end: number;
}

enum State {
  New,
  /** On the path of the search, or known to depend on a cycle. */
  Cyclic,
  Peeled,
}

/** A depth-first search, which leaves its whole path marked as soon as it meets a cycle. Returns the count. */
function* peelFirst(
  { rows: n, rowPtr, colIdx }: Pattern,
  rowOf: Int32Array,
  states: Uint8Array,
  rows: Int32Array,
): Steps<number> {
  const [path, cursors] = [new Int32Array(n), new Int32Array(n)];
  let [count, root, depth] = [0, 0, -1];
  function search(): void {
    for (let work = 0; work < STEP_ELEMENTS && (depth >= 0 || root < n); work++) {
      let next = root;
      if (depth < 0) root++;
      else {
        const i = path[depth];
        if (cursors[depth] === rowPtr[i + 1]) {
          states[i] = State.Peeled;
          rows[count++] = i;
          depth--;
          continue;
        }
        next = rowOf[colIdx[cursors[depth]++]];
        if (next === i) continue;
      }
      if (states[next] === State.Cyclic) depth = -1;
      else if (states[next] === State.New) {
        states[next] = State.Cyclic;
        path[++depth] = next;
        cursors[depth] = rowPtr[next];
      }
    }
  }
  while (depth >= 0 || root < n) yield search();
  return count;
}

/** Peels the rows whose columns have no other entry left, into the end of `rows`. Returns where they start. */
function* peelLast(
  A: Pattern,
  rowOf: Int32Array,
  states: Uint8Array,
  rows: Int32Array,
  kept: Uint8Array,
): Steps<number> {
  const { rows: n, rowPtr, colIdx } = A;
  const counts = new Int32Array(n);
  yield* inRanges(colIdx.length, STEP_ELEMENTS, (from, to) => {
    for (let k = from; k < to; k++) counts[colIdx[k]]++;
  });
  let end = n;
  const peel = (i: number): void => {
    if (states[i] === State.Peeled || kept[i]) return;
    states[i] = State.Peeled;
    rows[--end] = i;
  };
  for (let j = counts.indexOf(1); j >= 0; j = counts.indexOf(1, j + 1)) peel(rowOf[j]);
  for (let at = n - 1, work = 0; at >= end; at--) {
    const i = rows[at];
    for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) if (--counts[colIdx[k]] === 1) peel(rowOf[colIdx[k]]);
    work += rowPtr[i + 1] - rowPtr[i];
    if (work < STEP_ELEMENTS) continue;
    work = 0;
    yield;
  }
  return end;
}

/** `rowOf` gives each column's row. The rows that are marked in `kept` have no pivot, and are never peeled. */
export function* peelSingletons(A: Pattern, rowOf: Int32Array, kept: Uint8Array): Steps<Peeled> {
  const rows = new Int32Array(A.rows);
  const states = kept.slice();
  const start = yield* peelFirst(A, rowOf, states, rows);
  const end = yield* peelLast(A, rowOf, states, rows, kept);
  for (let i = 0, at = start; at < end; i++) if (states[i] !== State.Peeled) rows[at++] = i;
  return { rows, start, end };
}
