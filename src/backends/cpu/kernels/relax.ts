/**
 * Weighted Jacobi on a real grid. Passes go from x to the scratch grid and back, and a chunk is a run of tiles.
 * A pass makes several sweeps as a wave over a tile's columns: each sweep trails the one before by a column and keeps
 * its last two in the thread's buffer. Tiles recompute a halo, so a pass moves each grid about once.
 */

import { add, get, isSingle, put, scale, splatReal, subtract, zero } from '../../../runtime/kernels/lanes';
import { PASS_SWEEPS, STRIP_BYTES, Word } from '../abi';
import { buffer, chunkStart, double, job, shareStart, word } from './job';
import { copy, fill } from './vector';

/** Strips start at multiples of this many rows, so that their vectors are aligned where the grid's are. */
const ROW_GROUP: u32 = 16;
/** A strip with both halos, and room for rounding. */
const KEPT_PITCH: usize = STRIP_BYTES + 8 * (2 * PASS_SWEEPS + ROW_GROUP) + 64;

// Every path computes a cell from these three functions, so that every depth of pass gives the same bits.

// @inline
function mean<S>(above: v128, below: v128, left: v128, right: v128): v128 {
  return scale<S>(splatReal<S>(0.25), add<S>(add<S>(above, below), add<S>(left, right)));
}

// @inline
function defect<S>(cells: v128, means: v128, rhs: v128): v128 {
  return subtract<S>(rhs, subtract<S>(cells, means));
}

// @inline
function swept<S>(cells: v128, means: v128, rhs: v128, omega: v128): v128 {
  return add<S>(cells, scale<S>(omega, defect<S>(cells, means, rhs)));
}

// @inline
function meanAt<S>(left: usize, centre: usize, right: usize, whole: bool): v128 {
  const above = get<S>(centre - sizeof<S>(), whole);
  return mean<S>(above, get<S>(centre + sizeof<S>(), whole), get<S>(left, whole), get<S>(right, whole));
}

/** The same from the vectors before and after `cells`, since shuffles cost less than unaligned loads. */
// @inline
function meanAmong<S>(before: v128, cells: v128, after: v128, left: usize, right: usize): v128 {
  const above = isSingle<S>() ? v128.shuffle<f32>(before, cells, 3, 4, 5, 6) : v128.shuffle<f64>(before, cells, 1, 2);
  const below = isSingle<S>() ? v128.shuffle<f32>(cells, after, 1, 2, 3, 4) : v128.shuffle<f64>(cells, after, 1, 2);
  return mean<S>(above, below, v128.load(left), v128.load(right));
}

// @inline
function sweepAt<S>(out: usize, left: usize, centre: usize, right: usize, rhs: usize, omega: v128, whole: bool): void {
  const means = meanAt<S>(left, centre, right, whole);
  put<S>(out, swept<S>(get<S>(centre, whole), means, get<S>(rhs, whole), omega), whole);
}

// @inline
function sweepFew<S>(
  out: usize,
  left: usize,
  centre: usize,
  right: usize,
  rhs: usize,
  bytes: usize,
  omega: v128,
): void {
  let i: usize = 0;
  for (; i + 16 <= bytes; i += 16) sweepAt<S>(out + i, left + i, centre + i, right + i, rhs + i, omega, true);
  for (; i < bytes; i += sizeof<S>()) sweepAt<S>(out + i, left + i, centre + i, right + i, rhs + i, omega, false);
}

/**
 * Sweeps `bytes` bytes of interior cells of one column. `out` may be `left`. A step is three vectors, which is what
 * the registers hold. Their means are worked out a step ahead, which halves the chain of dependent operations.
 */
function sweepCells<S>(
  out: usize,
  left: usize,
  centre: usize,
  right: usize,
  rhs: usize,
  bytes: usize,
  omega: v128,
): void {
  const end = out + bytes;
  const head = min(bytes, (16 - (out % 16)) % 16);
  sweepFew<S>(out, left, centre, right, rhs, head, omega);
  out += head;
  left += head;
  centre += head;
  right += head;
  rhs += head;
  let x0 = v128.load(centre);
  let x1 = v128.load(centre + 16);
  let x2 = v128.load(centre + 32);
  let x3 = v128.load(centre + 48);
  let m0 = meanAt<S>(left, centre, right, true);
  let m1 = meanAmong<S>(x0, x1, x2, left + 16, right + 16);
  let m2 = meanAmong<S>(x1, x2, x3, left + 32, right + 32);
  for (const last = end - 96; out <= last; out += 96, left += 96, centre += 96, right += 96, rhs += 96) {
    // @unroll
    for (let i: usize = 0; i < 96; i += 48) {
      v128.store(out + i, swept<S>(x0, m0, v128.load(rhs + i), omega));
      v128.store(out + (i + 16), swept<S>(x1, m1, v128.load(rhs + (i + 16)), omega));
      v128.store(out + (i + 32), swept<S>(x2, m2, v128.load(rhs + (i + 32)), omega));
      const before = x2;
      x0 = x3;
      x1 = v128.load(centre + (i + 64));
      x2 = v128.load(centre + (i + 80));
      x3 = v128.load(centre + (i + 96));
      m0 = meanAmong<S>(before, x0, x1, left + (i + 48), right + (i + 48));
      m1 = meanAmong<S>(x0, x1, x2, left + (i + 64), right + (i + 64));
      m2 = meanAmong<S>(x1, x2, x3, left + (i + 80), right + (i + 80));
    }
  }
  sweepFew<S>(out, left, centre, right, rhs, end - out, omega);
}

/**
 * Where a column is after `sweep` sweeps of the pass. Boundary columns never change, so they stay in the source.
 * Any other takes the place of its left neighbour of the sweep before, which nothing needs after it.
 */
// @inline
function columnAfter(sweep: i32, col: i32, cols: i32, source: usize, pitch: usize): usize {
  if (sweep === 0 || col === 0 || col === cols - 1) return source + col * pitch;
  return buffer() + (((col - sweep + PASS_SWEEPS) as u32) % (2 * PASS_SWEEPS)) * KEPT_PITCH;
}

/** Makes `depth` sweeps of the cells in rows `top` to `bottom` and columns `first` to `end`. Depth 0 copies them. */
function relaxTile<S>(command: usize, depth: i32, top: i32, bottom: i32, first: i32, end: i32): void {
  const size = sizeof<S>();
  const rows = word(command, Word.Rows) as i32;
  const cols = word(command, Word.Cols) as i32;
  const pitch = word(command, Word.Ld) * size;
  const omega = splatReal<S>(double(command, Word.Factor));
  // Addresses of columns are those of this row, the first of the deepest halo.
  const origin = max(0, top - PASS_SWEEPS);
  const outward = job().pass % 2 === 0;
  const source = word(command, outward ? Word.X : Word.Out) + origin * size;
  const target = word(command, outward ? Word.Out : Word.X) + origin * size;
  const rhs = word(command, Word.Y) + origin * size;

  for (let col = first; col < end; col++) {
    if (depth > 0 && col > 0 && col < cols - 1) continue;
    const at = col * pitch + (top - origin) * size;
    copy<S>(target + at, source + at, (bottom - top) * size);
  }
  for (let front = first - depth + 1; front < end + depth - 1; front++) {
    for (let sweep = 1; sweep <= depth; sweep++) {
      const col = front - sweep + 1;
      const halo = depth - sweep;
      if (col < max(1, first - halo) || col >= min(cols - 1, end + halo)) continue;
      const out = halo === 0 ? target + col * pitch : columnAfter(sweep, col, cols, source, pitch);
      const left = columnAfter(sweep - 1, col - 1, cols, source, pitch);
      const centre = columnAfter(sweep - 1, col, cols, source, pitch);
      const right = columnAfter(sweep - 1, col + 1, cols, source, pitch);
      // Whole vectors. The cells past the halo come out wrong, but only reach cells past the next sweep's halo.
      const margin = (halo + 3) & ~3;
      const from = (max(1, top - margin) - origin) * size;
      const to = (min(rows - 1, bottom + margin) - origin) * size;
      if (top - margin <= 0) put<S>(out, get<S>(centre, false), false);
      if (bottom + margin >= rows) put<S>(out + to, get<S>(centre + to, false), false);
      const f = rhs + col * pitch + from;
      sweepCells<S>(out + from, left + from, centre + from, right + from, f, to - from, omega);
    }
  }
}

export function relaxChunk<S>(command: usize, chunk: u32): void {
  const sweeps = word(command, Word.Sweeps);
  const passes = word(command, Word.Passes);
  const depth = sweeps / passes + (job().pass < sweeps % passes ? 1 : 0);
  const rows = word(command, Word.Rows);
  const cols = word(command, Word.Cols);
  const groups = (rows + ROW_GROUP - 1) / ROW_GROUP;
  const strips = word(command, Word.Strips);
  const bands = word(command, Word.Bands);
  const end = chunkStart(command, strips * bands, chunk + 1);
  for (let tile = chunkStart(command, strips * bands, chunk); tile < end; tile++) {
    const strip = tile % strips;
    const band = tile / strips;
    const top = ROW_GROUP * shareStart(groups, strip, strips);
    const bottom = min(rows, ROW_GROUP * shareStart(groups, strip + 1, strips));
    if (top >= bottom) continue;
    relaxTile<S>(command, depth, top, bottom, shareStart(cols, band, bands), shareStart(cols, band + 1, bands));
  }
}

/** The defect in the interior, and zero in the boundary and the padding. Chunks share the columns evenly. */
export function defectChunk<S>(command: usize, chunk: u32): void {
  const size = sizeof<S>();
  const cols = word(command, Word.Cols);
  const pitch = word(command, Word.Ld) * size;
  const out = word(command, Word.Out);
  const x = word(command, Word.X);
  const rhs = word(command, Word.Y);
  for (let col = chunkStart(command, cols, chunk); col < chunkStart(command, cols, chunk + 1); col++) {
    const start = col * pitch;
    fill<S>(out + start, zero(), min(pitch, word(command, Word.Length) * size - start));
    if (col === 0 || col === cols - 1) continue;
    const end = start + (word(command, Word.Rows) - 1) * size;
    for (let i = start + size; i < end; ) {
      const whole = i + 16 <= end;
      const means = meanAt<S>(x + i - pitch, x + i, x + i + pitch, whole);
      put<S>(out + i, defect<S>(get<S>(x + i, whole), means, get<S>(rhs + i, whole)), whole);
      i += whole ? 16 : size;
    }
  }
}
