/**
 * A dense matrix, stored as lines, its rows or its columns, each padded with zeros to whole packs of four. A product
 * runs along the lines or across them. Where y is too short to occupy the GPU, its sums are cut into splits, whose
 * results are lines again, for a second kernel to add up. Bytes: A, once.
 */

import type { Product } from '../../../device/commands.js';
import { lanesFor } from '../../../device/lanes.js';
import type { Block, Span } from '../../../device/storage.js';
import { roundUp } from '../../../matrix/bytes.js';
import type { Steps } from '../../../matrix/steps.js';
import type { DenseMatrix } from '../../../matrix/types.js';
import { reads, writes } from '../kernel.js';
import type { Walk } from '../kernels/entries.js';
import { type Summing, tiled } from '../kernels/product.js';
import { unrolled } from '../kernels/text.js';
import type { Plan } from '../plan.js';
import { TUNING } from '../tuning.js';
import { type Form, inRuns, ROWS_PER_PAUSE, type Storage } from './form.js';

/** A split is worth its part of the second kernel from this many turns of a thread's loop. */
const LEAST_TURNS = 4;

/** A team this wide reads whole kilobytes of a line. The narrower one leaves more threads to share the splits. */
const ACROSS_LANES = 64;
const SPLIT_LANES = 4;

/** A thread of a team that runs along lines takes at least so many packs of each, if there are enough. */
const ALONG_SHARE = 4;

/** `outputs` sums of `terms` products each. Lines are `ld` packs apart. */
interface Shape {
  readonly outputs: number;
  readonly terms: number;
  readonly ld: number;
}

/** The terms of a tile are those from `begin` to `end`. */
const PLACE = /* wgsl */ `
    let lanes = args.lanes;
    let teams = THREADS / lanes;
    let part = tile % args.parts;
    split = tile / args.parts;
    let begin = split * args.splitLength;
    let end = min(begin + args.splitLength, args.terms);`;

const HELPERS = /* wgsl */ `
var<private> split: u32;
var<workgroup> ofThread: array<vec4f, THREADS>;

// Adds up the sums of \`count\` threads that lie \`step\` apart, for the first of them, whose \`rank\` is 0.
fn teamTotal(t: u32, sums: vec4f, rank: u32, count: u32, step: u32) -> vec4f {
  var result = sums;
  for (var left = count; left > 1u; left = max(1u, left / 8u)) {
    let gatherers = max(1u, left / 8u);
    ofThread[t] = result;
    workgroupBarrier();
    for (var k = gatherers; k < left && rank < gatherers; k += gatherers) { result += ofThread[t + k * step]; }
    workgroupBarrier();
  }
  return result;
}`;

/** A team takes four lines, which share their loads of x. */
const ALONG = /* wgsl */ `${PLACE}
    let first = 4u * (part * teams + t / lanes);
    let lines = min(vec4u(first) + vec4u(0u, 1u, 2u, 3u), vec4u(args.outputs - 1u)) * args.ld;
    ${unrolled(4, (k) => `var sums${k} = vec4f();`)}
    for (var at = begin + 4u * (t % lanes); at < end; at += 4u * lanes) {
      ${unrolled(4, (k) => `let values${k} = values[lines[${k}] + at / 4u];`)}
      let places = vec4u(at) + vec4u(0u, 1u, 2u, 3u);
      let loaded = vec4f(${unrolled(4, (k) => `x[args.xAt + min(places[${k}], end - 1u)]`, ', ')});
      let factors = select(vec4f(), loaded, places < vec4u(end));
      ${unrolled(4, (k) => `sums${k} = fma(values${k}, factors, sums${k});`)}
    }
    let rank = t % lanes;
    let sums = teamTotal(t, vec4f(${unrolled(4, (k) => `sum4(sums${k})`, ', ')}), rank, lanes, 1u);`;

/** A thread keeps one pack of y, and the teams take turns at the lines. */
function across(factor: (line: string) => string): string {
  const each = (text: (k: number) => string): string => unrolled(TUNING.denseBatch, text);
  return /* wgsl */ `${PLACE}
    let first = 4u * (part * lanes + t % lanes);
    let rank = t / lanes;
    var own = vec4f();
    for (var line = begin + rank; line < end && first < args.outputs; line += ${TUNING.denseBatch}u * teams) {
      ${each((k) => `let line${k} = min(line + ${k}u * teams, end - 1u);`)}
      ${each((k) => `let values${k} = values[line${k} * args.ld + first / 4u];\nlet x${k} = ${factor(`line${k}`)};`)}
      ${each((k) => `own = select(own, fma(values${k}, vec4f(x${k}), own), line + ${k}u * teams < end);`)}
    }
    let sums = teamTotal(t, own, rank, teams, lanes);`;
}

const FINISH = /* wgsl */ `
    for (var k = 0u; k < 4u && rank == 0u && first + k < args.outputs; k++) { finish(first + k, sums[k]); }`;

/** How a product is shared among threads, workgroups and splits. */
function divide(
  { outputs, terms }: Shape,
  isAlong: boolean,
  mostLanes: number,
  groups: number,
): Record<string, number> {
  const { threads, denseBatch } = TUNING;
  const lanes = isAlong
    ? lanesFor(terms / (4 * ALONG_SHARE), threads)
    : lanesFor(outputs / 4, Math.min(mostLanes, threads));
  const parts = Math.ceil(outputs / (4 * (isAlong ? threads / lanes : lanes)));
  const turn = isAlong ? 4 * lanes : (denseBatch * threads) / lanes;
  const wanted = Math.max(1, Math.floor(groups / Math.max(1, parts)));
  const splitLength = Math.max(LEAST_TURNS * turn, roundUp(terms / wanted, turn));
  return { lanes, parts, splitLength, splits: Math.max(1, Math.ceil(terms / splitLength)) };
}

function summingOf(values: Block, shape: Shape, division: Record<string, number>, code: string): Summing {
  const operands = { arrays: { values: reads(values, 'vec4f') }, integers: { ...shape, ...division } };
  return { ...operands, helpers: HELPERS, tiles: division.parts * division.splits, code: code + FINISH };
}

function walkOf(values: Span, { outputs, terms, ld }: Shape, isAlong: boolean): Walk {
  const lanes = lanesFor(isAlong ? terms / 16 : terms / Math.max(1, outputs), TUNING.threads);
  const [rowStride, columnStride] = isAlong ? [4 * ld, 1] : [1, 4 * ld];
  return {
    arrays: { values: reads(values, 'f32') },
    integers: { outputs, terms, lanes, rowStride, columnStride },
    tiles: Math.ceil((outputs * lanes) / TUNING.threads),
    code: /* wgsl */ `
    lanes = args.lanes;
    let own = tile * (THREADS / lanes) + t / lanes;
    if (own < args.outputs) {
      row = own;
      for (var k = t % lanes; k < args.terms; k += lanes) {
        visit(row, k, values[row * args.rowStride + k * args.columnStride]);
      }
    }`,
  };
}

function formOf(values: Span, shape: Shape, isAlong: boolean, storage: Storage): Form {
  const division = divide(shape, isAlong, ACROSS_LANES, TUNING.denseGroups);
  const main = summingOf(values.block, shape, division, isAlong ? ALONG : across((line) => `x[args.xAt + ${line}]`));
  const common = { name: 'dense', values, walk: walkOf(values, shape, isAlong) };
  if (division.splits === 1) return { ...common, summing: () => main };

  const splits = { outputs: shape.outputs, terms: division.splits, ld: Math.ceil(shape.outputs / 4) };
  const results = storage.workspace(4 * splits.ld * splits.terms);
  const lanes = splits.terms > ACROSS_LANES ? SPLIT_LANES : ACROSS_LANES;
  const last = summingOf(
    results,
    splits,
    divide(splits, false, lanes, 1),
    across(() => '1.0'),
  );
  const helpers = 'fn finish(row: u32, sum: f32) { results[split * args.resultsLd + row] = sum; }';
  return {
    ...common,
    summing(plan: Plan, { x }: Product, xAt: number): Summing {
      const arrays = { x: reads(x, 'f32'), results: writes(results, 'f32') };
      plan.add(tiled(main, { arrays, integers: { xAt, resultsLd: 4 * splits.ld }, helpers }));
      return last;
    },
  };
}

/** The distance between the stored lines, in values. */
export function storedLd({ rows, cols, order }: Pick<DenseMatrix, 'rows' | 'cols' | 'order'>): number {
  return roundUp(order === 'row' ? cols : rows, 4);
}

/** The forms of the matrix and of its transpose, which share their values. */
export function* denseForms(A: DenseMatrix, storage: Storage): Steps<[Form, Form]> {
  const { rows, cols, order } = A;
  const [lines, width] = order === 'row' ? [rows, cols] : [cols, rows];
  const ld = storedLd(A);
  storage.pool.checkSize(4 * lines * ld);
  const stored = new Float32Array(lines * ld);
  const copyLines = (first: number, end: number): void => {
    for (let line = first; line < end; line++)
      stored.set(A.values.subarray(line * A.ld, line * A.ld + width), line * ld);
  };
  yield* inRuns(lines, copyLines, Math.ceil((16 * ROWS_PER_PAUSE) / (width + 16)));
  const values = storage.holdValues(stored);
  return [
    formOf(values, { outputs: rows, terms: cols, ld: ld / 4 }, order === 'row', storage),
    formOf(values, { outputs: cols, terms: rows, ld: ld / 4 }, order !== 'row', storage),
  ];
}
