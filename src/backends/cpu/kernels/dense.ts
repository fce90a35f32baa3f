/**
 * y = αAx + βy for a dense matrix without padding. A chunk is a run of tiles. Where a row spans several tiles, each
 * leaves partial sums, which are added in order once all chunks are done. Every byte of A moves once.
 * A step takes four rows or six columns, from equal parts of the tile, so that even short lines form long streams.
 */

import { add, fold, loadSplat, narrow, storeOne, zero } from '../../../runtime/kernels/lanes';
import { Form, Format, Word } from '../abi';
import { buffer, chunkStart, word } from './job';
import { leading } from './masks';
import { accumulate, entriesTimes, passColumns, readsMatrix, settle, workspace, xColumn } from './product';
import { combine, copy, fill, Squares } from './vector';

/** With several columns of x, a tile is taken in parts of this size, which stay in the second-level cache. */
const CACHED_BYTES: u32 = 262144;

/** The products of two vectors of a row with x. */
// @inline
function addPair<S>(sums: v128, row: usize, low: v128, high: v128): v128 {
  return add<S>(sums, accumulate<S>(entriesTimes<S>(v128.load(row), low), v128.load(row + 16), high));
}

/** The sums of `rows` rows of `bytes` bytes that lie `pitch` apart. */
function rowMajorSums<S>(values: usize, pitch: usize, rows: u32, bytes: usize, x: usize, out: usize): void {
  const quarter = (rows + 3) / 4;
  const last = rows - 1;
  for (let row: u32 = 0; row < quarter; row++, out += sizeof<S>()) {
    // Past the last row, that one is summed again, into spare room.
    const first = values + row * pitch;
    const second = values + min(last, row + quarter) * pitch;
    const third = values + min(last, row + 2 * quarter) * pitch;
    const fourth = values + min(last, row + 3 * quarter) * pitch;
    let a = zero();
    let b = zero();
    let c = zero();
    let d = zero();
    let i: usize = 0;
    for (const paired = bytes & ~31; i < paired; i += 32) {
      const at = x + i;
      const low = v128.load(at);
      const high = v128.load(at + 16);
      a = addPair<S>(a, first + i, low, high);
      b = addPair<S>(b, second + i, low, high);
      c = addPair<S>(c, third + i, low, high);
      d = addPair<S>(d, fourth + i, low, high);
    }
    for (; i < bytes; i += 16) {
      const inside = leading(min<usize>(16, bytes - i));
      const factors = v128.and(inside, v128.load(x + i));
      a = accumulate<S>(a, v128.and(inside, v128.load(first + i)), factors);
      b = accumulate<S>(b, v128.and(inside, v128.load(second + i)), factors);
      c = accumulate<S>(c, v128.and(inside, v128.load(third + i)), factors);
      d = accumulate<S>(d, v128.and(inside, v128.load(fourth + i)), factors);
    }
    storeOne<S>(out, fold<S>(a));
    storeOne<S>(out + quarter * sizeof<S>(), fold<S>(b));
    storeOne<S>(out + 2 * quarter * sizeof<S>(), fold<S>(c));
    storeOne<S>(out + 3 * quarter * sizeof<S>(), fold<S>(d));
  }
}

/** Adds `count` columns, 6 at most, that lie `apart`, times factors that lie `step` apart. */
// @inline
function addGroup<S>(first: usize, apart: usize, x: usize, step: usize, count: u32, bytes: usize, out: usize): void {
  const a = loadSplat<S>(x);
  const b = count > 1 ? loadSplat<S>(x + step) : a;
  const c = count > 2 ? loadSplat<S>(x + 2 * step) : a;
  const d = count > 3 ? loadSplat<S>(x + 3 * step) : a;
  const e = count > 4 ? loadSplat<S>(x + 4 * step) : a;
  const f = count > 5 ? loadSplat<S>(x + 5 * step) : a;
  for (const end = out + bytes; out < end; out += 64, first += 64) {
    const second = first + apart;
    const third = second + apart;
    const fourth = third + apart;
    const fifth = fourth + apart;
    const sixth = fifth + apart;
    // @unroll
    for (let i: usize = 0; i < 64; i += 16) {
      let odd = entriesTimes<S>(v128.load(first + i), a);
      let even = v128.load(out + i);
      if (count > 1) even = accumulate<S>(even, v128.load(second + i), b);
      if (count > 2) odd = accumulate<S>(odd, v128.load(third + i), c);
      if (count > 3) even = accumulate<S>(even, v128.load(fourth + i), d);
      if (count > 4) odd = accumulate<S>(odd, v128.load(fifth + i), e);
      if (count > 5) odd = accumulate<S>(odd, v128.load(sixth + i), f);
      v128.store(out + i, add<S>(even, odd));
    }
  }
}

/** The sums over `cols` columns of `bytes` bytes that lie `pitch` apart. It writes up to 64 bytes past their end. */
function columnMajorSums<S>(values: usize, pitch: usize, cols: u32, bytes: usize, x: usize, out: usize): void {
  const size: usize = sizeof<S>();
  const share = cols / 6;
  fill<S>(out, zero(), bytes + 64);
  let col: u32 = 0;
  for (; col < share; col++)
    addGroup<S>(values + col * pitch, share * pitch, x + col * size, share * size, 6, bytes, out);
  for (col *= 6; col + 2 <= cols; col += 2)
    addGroup<S>(values + col * pitch, pitch, x + col * size, size, 2, bytes, out);
  if (col < cols) addGroup<S>(values + col * pitch, pitch, x + col * size, size, 1, bytes, out);
}

// @inline
function tileSums<S>(form: usize, row: u32, rows: u32, col: u32, cols: u32, x: usize): void {
  const size = sizeof<S>();
  const values = word(form, Form.Values);
  if (word(form, Form.Format) === Format.RowMajor) {
    const pitch = word(form, Form.Cols) * size;
    rowMajorSums<S>(values + row * pitch + col * size, pitch, rows, cols * size, x + col * size, buffer());
  } else {
    const pitch = word(form, Form.Rows) * size;
    columnMajorSums<S>(values + col * pitch + row * size, pitch, cols, rows * size, x + col * size, buffer());
  }
}

// @inline
function tilesOver(count: u32, tile: u32): u32 {
  return (count + tile - 1) / tile;
}

export function denseChunk<S>(command: usize, chunk: u32): v128 {
  const form = word(command, Word.Matrix);
  const allRows = word(form, Form.Rows);
  const tileRows = word(form, Form.TileRows);
  const tileCols = word(form, Form.TileCols);
  const down = tilesOver(allRows, tileRows);
  const across = max<u32>(1, tilesOver(word(form, Form.Cols), tileCols));
  const end = chunkStart(command, down * across, chunk + 1);
  const step = passColumns(command) > 1 ? max<u32>(4, CACHED_BYTES / (tileCols * sizeof<S>())) : tileRows;
  let total = zero();
  for (let tile = chunkStart(command, down * across, chunk); tile < end; tile++) {
    const band = tile / down;
    const cols = min(tileCols, word(form, Form.Cols) - band * tileCols);
    const bottom = min(allRows, ((tile % down) + 1) * tileRows);
    for (let row = (tile % down) * tileRows; row < bottom; row += step) {
      const rows = min(step, bottom - row);
      for (let column: u32 = 0; column < passColumns(command); column++) {
        if (readsMatrix<S>()) tileSums<S>(form, row, rows, band * tileCols, cols, xColumn<S>(command, column));
        if (across === 1) total = f64x2.add(total, settle<S>(command, column, row, rows, buffer()));
        else copy<S>(workspace<S>(form, column) + (band * allRows + row) * sizeof<S>(), buffer(), rows * sizeof<S>());
      }
    }
  }
  return total;
}

/** Completes the rows, if they span several tiles. Returns their part of the inner product. */
export function denseFinish<S>(command: usize): v128 {
  const form = word(command, Word.Matrix);
  const partials = word(form, Form.Partials);
  if (partials === 0) return zero();
  const rows = word(form, Form.Rows);
  const bytes = rows * sizeof<S>();
  const one = narrow<S>(f64x2(1, 0));
  let total = zero();
  for (let column: u32 = 0; column < passColumns(command); column++) {
    const sums = workspace<S>(form, column);
    for (let band = sums + bytes; band < sums + partials * sizeof<S>(); band += bytes) {
      combine<S>(sums, one, band, one, sums, 0, bytes, Squares.None);
    }
    total = f64x2.add(total, settle<S>(command, column, 0, rows, sums));
  }
  return total;
}
