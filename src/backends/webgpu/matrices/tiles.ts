/**
 * Rows of any lengths, in the CSR arrays. A tile is a run of rows with a bounded number of entries: its threads
 * multiply those side by side, and then teams add up the rows. A row that is longer than a tile is cut into segments,
 * which a kernel before sums. Bytes: the CSR arrays, x and y.
 */

import { lanesFor } from '../../../device/lanes.js';
import type { Steps } from '../../../matrix/steps.js';
import type { CsrMatrix } from '../../../matrix/types.js';
import { joined, reads, writes } from '../kernel.js';
import { type Summing, tiled } from '../kernels/product.js';
import { pairwise, unrolled } from '../kernels/text.js';
import { singleTotal } from '../kernels/totals.js';
import { TUNING } from '../tuning.js';
import { type Form, ROWS_PER_PAUSE, type Storage } from './form.js';

/** The entries that a thread multiplies in a tile, and in a segment. */
const TILE_SHARE = 4;
const SEGMENT_SHARE = 8;

/** A tile ends before one thread would have to add up more products than this. */
const LONGEST_TURN = 64;

const LARGEST_TEAM = 32;

/** A tile's words: its first row, its rows, a team's size, and for a long row its first segment and their number. */
const TILE_WORDS = 5;

/** The tiles, and for each segment its first entry and the one after its last. */
function* divide({ rows, rowPtr }: CsrMatrix): Steps<[tiles: number[], segments: number[]]> {
  const { threads } = TUNING;
  const [tiles, segments]: number[][] = [[], []];
  const teamOf = (count: number): number => Math.min(LARGEST_TEAM, threads / lanesFor(count, threads));
  for (let first = 0, pause = ROWS_PER_PAUSE; first < rows; ) {
    let end = first;
    for (let longest = 0, team = teamOf(1); end < Math.min(rows, first + threads); end++) {
      if ((end + 1 - first) * team > threads) team /= 2;
      longest = Math.max(longest, rowPtr[end + 1] - rowPtr[end]);
      if (rowPtr[end + 1] - rowPtr[first] > TILE_SHARE * threads || longest > LONGEST_TURN * team) break;
    }
    const before = segments.length / 2;
    if (end === first) {
      const [stop, length] = [rowPtr[++end], SEGMENT_SHARE * threads];
      for (let k = rowPtr[first]; k < stop; k += length) segments.push(k, Math.min(stop, k + length));
    }
    tiles.push(first, end - first, teamOf(end - first), before, segments.length / 2 - before);
    first = end;
    if (first < pause) continue;
    pause += ROWS_PER_PAUSE;
    yield;
  }
  return [tiles, segments];
}

/** Declares `product0` and so on: the thread's share of the entries from `begin` to `end`, and zero beyond them. */
function products(share: number): string {
  const each = (text: (k: number) => string): string => unrolled(share, text);
  return /* wgsl */ `
      ${each((k) => `let at${k} = min(begin + t + ${k}u * THREADS, end - 1u);`)}
      ${each((k) => `let column${k} = indices[at${k}];\nlet value${k} = values[at${k}];`)}
      ${each((k) => `let x${k} = x[args.xAt + column${k}];`)}
      ${each((k) => `let product${k} = select(0.0, value${k} * x${k}, begin + t + ${k}u * THREADS < end);`)}`;
}

const READ_TILE = /* wgsl */ `
    let words = args.tilesAt + ${TILE_WORDS}u * tile;
    let first = indices[words];
    let count = indices[words + 1u];
    let segments = indices[words + 4u];`;

const SEGMENT_SUM = /* wgsl */ `
    let begin = indices[args.segmentsAt + 2u * tile];
    let end = indices[args.segmentsAt + 2u * tile + 1u];
    ${products(SEGMENT_SHARE)}
    let sum = total(t, ${pairwise(SEGMENT_SHARE, (k) => `product${k}`)});
    if (t == 0u) { values[args.sumsAt + tile] = sum; }`;

const TILE_SUMS = /* wgsl */ `${READ_TILE}
    let lanes = indices[words + 2u];
    let own = min(t / lanes, count - 1u);
    let begin = indices[args.pointersAt + first];
    let end = indices[args.pointersAt + first + count];
    var run = vec2u(indices[args.pointersAt + first + own], indices[args.pointersAt + first + own + 1u]) - begin;
    if (segments > 0u) {
      var part = 0.0;
      for (var k = t; k < segments; k += THREADS) { part += values[args.sumsAt + indices[words + 3u] + k]; }
      staged[t] = part;
      run = vec2u(0u, THREADS);
    } else if (end > begin) {
      ${products(TILE_SHARE)}
      ${unrolled(TILE_SHARE, (k) => `staged[t + ${k}u * THREADS] = product${k};`)}
    }
    workgroupBarrier();
    var sum = 0.0;
    for (var k = run.x + t % lanes; k < run.y && t / lanes < count; k += lanes) { sum += staged[k]; }
    ofLane[t] = sum;
    workgroupBarrier();
    if (t % lanes == 0u && t / lanes < count) {
      for (var lane = 1u; lane < lanes; lane++) { sum += ofLane[t + lane]; }
      finish(first + own, sum);
    }`;

const WALK = /* wgsl */ `${READ_TILE}
    lanes = select(indices[words + 2u], THREADS, segments > 0u);
    if (t / lanes < count) {
      row = first + t / lanes;
      let end = indices[args.pointersAt + row + 1u];
      for (var k = indices[args.pointersAt + row] + t % lanes; k < end; k += lanes) {
        visit(row, indices[k], values[k]);
      }
    }`;

export function* tilesForm(A: CsrMatrix, storage: Storage): Steps<Form> {
  const [tileWords, segmentWords] = yield* divide(A);
  const [tiles, segments] = [tileWords.length / TILE_WORDS, segmentWords.length / 2];
  // The sums of the segments lie behind the values, since a product has no binding to spare.
  const values = storage.holdValues(A.values as Float32Array, segments);
  const tables = [tileWords, segmentWords].map((words) => Uint32Array.from(words));
  const [indices, , pointersAt, tilesAt, segmentsAt] = storage.hold([A.colIdx, A.rowPtr, ...tables]);
  const common = {
    arrays: { values: reads(values, 'f32'), indices: reads(indices, 'u32') },
    integers: { pointersAt, tilesAt, segmentsAt, sumsAt: values.length },
  };
  const helpers = /* wgsl */ `
var<workgroup> staged: array<f32, ${TILE_SHARE}u * THREADS>;
var<workgroup> ofLane: array<f32, THREADS>;`;
  return {
    name: 'row-tiles',
    values,
    walk: { ...common, tiles, code: WALK },
    summing(plan, { x }, xAt): Summing {
      if (segments > 0) {
        const arrays = { values: writes(values, 'f32'), x: reads(x, 'f32') };
        const more = { arrays, integers: { xAt }, helpers: singleTotal(TUNING.threads, 'f32') };
        plan.add(tiled({ ...common, tiles: segments, code: SEGMENT_SUM }, more));
      }
      return { ...joined(common, { helpers }), tiles, code: TILE_SUMS };
    },
  };
}
