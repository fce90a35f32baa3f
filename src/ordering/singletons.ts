/**
 * The rows of a matrix that need no elimination. One that holds the only entry left in a column can be solved last,
 * and is found before any matching. Once the others are matched, those that depend on no cycle can be solved first.
 */
import { partsOf } from '../matrix/dtype.js';
import { findEntry } from '../matrix/pattern.js';
import { inRanges, type Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { HOST_STEP, type Pattern } from './workspace.js';

/** Rows, each with the column of its pivot. */
export interface Singletons {
  readonly rows: Int32Array;
  readonly columns: Int32Array;
}

/** `rows` lists all rows: before `start` and from `end` on, each after those on which it depends. The others ascend. */
export interface Peeled {
  readonly rows: Int32Array;
  readonly start: number;
  readonly end: number;
}

/** Adds a row to each column that it has, or takes it away. A column's two words are its count and the sum of its rows. */
function tally({ rowPtr, colIdx }: Pattern, from: number, to: number, sign: number, tallies: Int32Array): void {
  for (let i = from; i < to; i++) {
    for (let k = rowPtr[i], end = rowPtr[i + 1]; k < end; k++) {
      tallies[2 * colIdx[k]] += sign;
      tallies[2 * colIdx[k] + 1] += sign * i;
    }
  }
}

/** The rows to solve last, in the order of their solution. Their pivots are not zero. */
export function* columnSingletons(A: CsrMatrix): Steps<Singletons> {
  const { rows: n, rowPtr, colIdx, values } = A;
  const parts = partsOf(A.dtype);
  const [tallies, queue, rows, columns] = [2 * n, n, n, n].map((length) => new Int32Array(length));
  let [queued, end] = [0, n];
  yield* inRanges(n, Math.ceil((HOST_STEP * n) / (n + colIdx.length)), (from, to) => tally(A, from, to, 1, tallies));
  yield* inRanges(n, HOST_STEP, (from, to) => {
    for (let j = from; j < to; j++) if (tallies[2 * j] === 1) queue[queued++] = j;
  });
  for (let next = 0, work = 0; next < queued; next++) {
    const j = queue[next];
    if (tallies[2 * j] === 0) continue;
    const i = tallies[2 * j + 1];
    const pivot = parts * findEntry(A, i, j);
    if (values[pivot] === 0 && values[pivot + parts - 1] === 0) continue;
    rows[--end] = i;
    columns[end] = j;
    tally(A, i, i + 1, -1, tallies);
    for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) if (tallies[2 * colIdx[k]] === 1) queue[queued++] = colIdx[k];
    work += rowPtr[i + 1] - rowPtr[i];
    if (work < HOST_STEP) continue;
    work = 0;
    yield;
  }
  return { rows: rows.subarray(end), columns: columns.subarray(end) };
}

enum State {
  New,
  /** On the path of the search, or known to depend on a cycle. */
  Cyclic,
  Peeled,
}

/** A depth-first search, which leaves its whole path marked as soon as it meets a cycle. */
class Search {
  readonly rows: Int32Array;
  readonly #path: Int32Array;
  readonly #cursors: Int32Array;
  count = 0;
  #root = 0;
  #depth = -1;

  constructor(n: number) {
    this.rows = new Int32Array(n);
    this.#path = new Int32Array(n);
    this.#cursors = new Int32Array(n);
  }

  /** Returns whether there is more to do. */
  advance({ rows: n, rowPtr, colIdx }: Pattern, rowOf: Int32Array, states: Uint8Array): boolean {
    const [path, cursors] = [this.#path, this.#cursors];
    let [root, depth] = [this.#root, this.#depth];
    for (let work = 0; work < HOST_STEP && (depth >= 0 || root < n); work++) {
      let next = root;
      if (depth < 0) root++;
      else {
        const i = path[depth];
        if (cursors[depth] === rowPtr[i + 1]) {
          states[i] = State.Peeled;
          this.rows[this.count++] = i;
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
    [this.#root, this.#depth] = [root, depth];
    return depth >= 0 || root < n;
  }
}

/** `rowOf` gives each column's row. The rows that are marked in `unmatched` have no pivot, and are never peeled. */
export function* peelSingletons(A: Pattern, rowOf: Int32Array, unmatched: Uint8Array, last: Int32Array): Steps<Peeled> {
  const states = unmatched.slice();
  yield* inRanges(last.length, HOST_STEP, (from, to) => {
    for (let k = from; k < to; k++) states[last[k]] = State.Peeled;
  });
  const search = new Search(A.rows);
  while (search.advance(A, rowOf, states)) yield;
  const { rows, count: start } = search;
  const end = A.rows - last.length;
  let at = start;
  yield* inRanges(A.rows, HOST_STEP, (from, to) => {
    for (let i = from; i < to; i++) if (states[i] !== State.Peeled) rows[at++] = i;
  });
  rows.set(last, end);
  return { rows, start, end };
}
