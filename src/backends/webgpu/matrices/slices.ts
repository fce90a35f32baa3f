/**
 * Short rows with any columns, a thread to a row. The rows of a workgroup's tile are sorted by length, and each 32 of
 * them store their first pairs of entries together, then their second, and so on. Bytes: for each entry a value and a
 * column, in two bytes if every tile's columns lie close together; for each row a byte, x and y.
 */

import { roundUp } from '../../../matrix/bytes.js';
import type { Steps } from '../../../matrix/steps.js';
import type { CsrMatrix } from '../../../matrix/types.js';
import { joined, reads } from '../kernel.js';
import { walkByRows } from '../kernels/entries.js';
import { unrolled } from '../kernels/text.js';
import { TUNING } from '../tuning.js';
import { type Form, inRuns, rowwiseForm, type Storage } from './form.js';

const SLICE = 32;

/** A longer row keeps its thread busy for longer than a team would need. */
const LONGEST_ROW = 128;

/** Beyond this many places for each entry and row, padding costs more than the CSR arrays do. */
const MOST_PADDING = 1.5;

/** The 16-bit column of a place without an entry. */
const NO_COLUMN = 0xffff;

interface Survey {
  /** For each task, its row within the tile. */
  readonly order: Uint8Array;
  /** For each slice, the steps before it. A step is a pair of entries for each of its rows. */
  readonly pointers: Uint32Array;
  /** The least column of each tile. */
  readonly bases: Uint32Array;
  readonly isNarrow: boolean;
}

function* survey({ rows, rowPtr, colIdx }: CsrMatrix): Steps<Survey | undefined> {
  const { threads } = TUNING;
  const order = new Uint8Array(roundUp(rows, 4));
  const pointers = new Uint32Array(Math.ceil(rows / SLICE) + 1);
  const bases = new Uint32Array(Math.ceil(rows / threads));
  const places = new Int32Array(LONGEST_ROW / 2 + 2);
  const pairsOf = (i: number): number => (rowPtr[i + 1] - rowPtr[i] + 1) >> 1;
  let isNarrow = true;
  const sortTile = (first: number, end: number): boolean => {
    let [least, most] = [2 ** 31, 0];
    places.fill(0);
    for (let i = first; i < end; i++) {
      if (pairsOf(i) > LONGEST_ROW / 2) return false;
      places[pairsOf(i) + 1]++;
      if (pairsOf(i) === 0) continue;
      least = Math.min(least, colIdx[rowPtr[i]]);
      most = Math.max(most, colIdx[rowPtr[i + 1] - 1]);
    }
    for (let pairs = 1; pairs < places.length; pairs++) places[pairs] += places[pairs - 1];
    for (let i = first; i < end; i++) order[first + places[pairsOf(i)]++] = i - first;
    for (let task = first; task < end; task += SLICE) {
      pointers[task / SLICE + 1] = pointers[task / SLICE] + pairsOf(first + order[Math.min(task + SLICE, end) - 1]);
    }
    bases[first / threads] = least;
    isNarrow &&= most - least < NO_COLUMN;
    return true;
  };
  const areShort = yield* inRuns(rows, (first, end) => {
    for (let row = first; row < end; row += threads) if (!sortTile(row, Math.min(end, row + threads))) return false;
    return true;
  });
  const padded = 2 * SLICE * pointers[pointers.length - 1];
  const allowed = MOST_PADDING * (colIdx.length + rows) + SLICE * LONGEST_ROW;
  return areShort && padded <= allowed ? { order, pointers, bases, isNarrow } : undefined;
}

/** `columnsAt` gives a pair of columns, and NONE for a place without an entry. */
function readingCode(isNarrow: boolean): string {
  const narrow = `let word = indices[at];
  let near = vec2u(word & 0xffffu, word >> 16u);
  return select(near + indices[args.basesAt + task / ${TUNING.threads}u], vec2u(NONE), near == vec2u(${NO_COLUMN}u));`;
  return /* wgsl */ `
fn rowOf(task: u32) -> u32 {
  return task - task % ${TUNING.threads}u + ((indices[args.orderAt + task / 4u] >> (8u * task)) & 0xffu);
}

fn stepsOf(task: u32) -> vec2u {
  let at = args.pointersAt + task / ${SLICE}u;
  return vec2u(indices[at], indices[at + 1u]);
}

fn placeOf(task: u32, step: u32) -> u32 { return step * ${SLICE}u + task % ${SLICE}u; }

fn columnsAt(task: u32, at: u32) -> vec2u {
  ${isNarrow ? narrow : 'return vec2u(indices[2u * at], indices[2u * at + 1u]);'}
}`;
}

function sumCode(): string {
  const each = (text: (k: number) => string): string => unrolled(TUNING.sliceBatch, text);
  const gather = (k: number, part: string): string => `xOf(select(0u, columns${k}.${part}, live${k}.${part}))`;
  return /* wgsl */ `
fn sumOf(task: u32) -> f32 {
  let steps = stepsOf(task);
  var sums = vec2f();
  for (var step = steps.x; step < steps.y; step += ${TUNING.sliceBatch}u) {
    ${each((k) => `let at${k} = placeOf(task, min(step + ${k}u, steps.y - 1u));`)}
    ${each((k) => `let columns${k} = columnsAt(task, at${k});\nlet values${k} = values[at${k}];`)}
    ${each((k) => `let live${k} = (columns${k} != vec2u(NONE)) & vec2(step + ${k}u < steps.y);`)}
    ${each((k) => `let x${k} = vec2f(${gather(k, 'x')}, ${gather(k, 'y')});`)}
    ${each((k) => `sums = select(sums, fma(values${k}, x${k}, sums), live${k});`)}
  }
  return sums.x + sums.y;
}`;
}

const WALK = /* wgsl */ `
      let steps = stepsOf(task);
      for (var k = 2u * steps.x; k < 2u * steps.y; k++) {
        let at = placeOf(task, k / 2u);
        let column = columnsAt(task, at)[k % 2u];
        if (column != NONE) { visit(row, column, values[at][k % 2u]); }
      }`;

export function* slicesForm(A: CsrMatrix, storage: Storage): Steps<Form | undefined> {
  const { rows, rowPtr, colIdx, values: given } = A;
  const { threads } = TUNING;
  const found = yield* survey(A);
  if (!found) return undefined;
  const { order, pointers, bases, isNarrow } = found;
  const places = 2 * SLICE * pointers[pointers.length - 1];
  const entries = new Float32Array(places);
  const columns = new (isNarrow ? Uint16Array : Uint32Array)(places).fill(-1);
  yield* inRuns(rows, (first, end) => {
    for (let task = first; task < end; task++) {
      const row = task - (task % threads) + order[task];
      const base = isNarrow ? bases[Math.floor(task / threads)] : 0;
      let at = 2 * (SLICE * pointers[Math.floor(task / SLICE)] + (task % SLICE));
      for (let k = rowPtr[row]; k < rowPtr[row + 1]; k++, at += at & 1 ? 2 * SLICE - 1 : 1) {
        entries[at] = given[k];
        columns[at] = colIdx[k] - base;
      }
    }
  });
  const values = storage.holdValues(entries);
  const [indices, , pointersAt, basesAt, orderAt] = storage.hold([columns, pointers, bases, order]);
  const common = {
    arrays: { values: reads(values, 'vec2f'), indices: reads(indices, 'u32') },
    integers: { pointersAt, basesAt, orderAt },
    helpers: readingCode(isNarrow),
  };
  const rowwise = { ...joined(common, { helpers: sumCode() }), tasks: rows };
  const walk = walkByRows({ ...common, tasks: rows }, WALK);
  return rowwiseForm(isNarrow ? 'slices-16' : 'slices-32', values, walk, rowwise);
}
