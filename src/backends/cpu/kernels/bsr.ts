/**
 * y = αAx + βy for BSR. Chunks share the selected block rows evenly, and every selected block moves once.
 * The columns of the blocks are dealt into planes (see `layout/planes.ts`), and a step takes one from each.
 * The last vector of a column may reach past it: those lanes land on the next block row's sums before they are made.
 */

import { add, isZero, loadOne, loadSplat, storeOne, times, zero } from '../../../runtime/kernels/lanes';
import { Form, Word } from '../abi';
import { buffer, chunkStart, job, word } from './job';
import { accumulate, entriesTimes, passColumns, readsMatrix, settle, xColumn, yColumn } from './product';

/** The rows of a piece, whose blocks stay in cache for the next column of x. */
const PIECE_ROWS: u32 = 128;
/** The most rows of one block that are summed at a time. */
const SLAB_ROWS: u32 = 2048;

/** The address of a column of a block. */
// @inline
export function blockColumn<S>(form: usize, block: u32, column: u32): usize {
  const size = word(form, Form.BlockSize);
  const dealt = size < 4 ? size : size & ~3;
  const plane = column < dealt ? column % 4 : 4;
  const place = column < dealt ? block * ((dealt + 3) / 4) + column / 4 : block * (size - dealt) + column - dealt;
  return word(form, Form.Values) + plane * word(form, Form.PlaneBytes) + place * size * sizeof<S>();
}

// @inline
function blockRowAt(command: usize, position: u32): u32 {
  const mask = word(command, Word.Mask);
  return mask ? word(mask, position) : position;
}

/** The arrays that hold each block row's first block, and the one after its last. */
// @inline
function rangeStarts(command: usize): usize {
  const starts = word(command, Word.RangeStart);
  return starts ? starts : word(word(command, Word.Matrix), Form.RowPtr);
}

// @inline
function rangeEnds(command: usize): usize {
  const ends = word(command, Word.RangeEnd);
  return ends ? ends : word(word(command, Word.Matrix), Form.RowPtr) + 4;
}

/** Adds the vector `i` bytes down up to four columns, which lie `apart`, times their factors. */
// @inline
function addColumns<S>(
  sums: v128,
  values: usize,
  apart: usize,
  i: usize,
  count: u32,
  a: v128,
  b: v128,
  c: v128,
  d: v128,
): v128 {
  let low = entriesTimes<S>(v128.load(values + i), a);
  if (count > 1) low = accumulate<S>(low, v128.load(values + apart + i), b);
  if (count > 2) {
    let high = entriesTimes<S>(v128.load(values + 2 * apart + i), c);
    if (count > 3) high = accumulate<S>(high, v128.load(values + 3 * apart + i), d);
    low = add<S>(low, high);
  }
  return add<S>(sums, low);
}

/** Block rows of a constant size, at most 5. Their sums stay in registers. */
// @inline
function registerSums<S>(command: usize, position: u32, end: u32, x: usize, size: u32): void {
  const form = word(command, Word.Matrix);
  const colIdx = word(form, Form.ColIdx);
  const plane = word(form, Form.Values);
  const apart = word(form, Form.PlaneBytes);
  const starts = rangeStarts(command);
  const ends = rangeEnds(command);
  const pitch: usize = size * sizeof<S>();
  for (let out = buffer(); position < end; position++, out += pitch) {
    const blockRow = blockRowAt(command, position);
    const first = word(starts, blockRow);
    const last = colIdx + 4 * word(ends, blockRow);
    let values = plane + first * pitch;
    let s0 = zero();
    let s1 = zero();
    let s2 = zero();
    let s3 = zero();
    for (let index = colIdx + 4 * first; index < last; index += 4, values += pitch) {
      const at = x + load<u32>(index) * pitch;
      const a = loadSplat<S>(at);
      const b = size > 1 ? loadSplat<S>(at + sizeof<S>()) : a;
      const c = size > 2 ? loadSplat<S>(at + 2 * sizeof<S>()) : a;
      const d = size > 3 ? loadSplat<S>(at + 3 * sizeof<S>()) : a;
      if (size === 5) {
        // The stores make V8 finish each sum before it loads for the next, so that the registers suffice.
        const e = loadSplat<S>(at + 4 * sizeof<S>());
        const fifth = values + 4 * apart;
        s0 = accumulate<S>(addColumns<S>(s0, values, apart, 0, 4, a, b, c, d), v128.load(fifth), e);
        v128.store(out, s0);
        s1 = accumulate<S>(addColumns<S>(s1, values, apart, 16, 4, a, b, c, d), v128.load(fifth + 16), e);
        v128.store(out + 16, s1);
        if (pitch > 32)
          s2 = accumulate<S>(addColumns<S>(s2, values, apart, 32, 4, a, b, c, d), v128.load(fifth + 32), e);
        continue;
      }
      s0 = addColumns<S>(s0, values, apart, 0, size, a, b, c, d);
      if (pitch > 16) s1 = addColumns<S>(s1, values, apart, 16, size, a, b, c, d);
      if (pitch > 32) s2 = addColumns<S>(s2, values, apart, 32, size, a, b, c, d);
      if (pitch > 48) s3 = addColumns<S>(s3, values, apart, 48, size, a, b, c, d);
    }
    v128.store(out, s0);
    if (pitch > 16) v128.store(out + 16, s1);
    if (pitch > 32) v128.store(out + 32, s2);
    if (pitch > 48) v128.store(out + 48, s3);
  }
}

/** `bytes` bytes of the sums of a block row, from `offset` bytes down its columns, for any size over 4. */
function bufferSums<S>(command: usize, blockRow: u32, x: usize, offset: usize, bytes: usize, out: usize): void {
  const form = word(command, Word.Matrix);
  const size = word(form, Form.BlockSize);
  const apart = word(form, Form.PlaneBytes);
  const pitch: usize = size * sizeof<S>();
  const grouped: usize = (size & ~3) * sizeof<S>();
  const first = word(rangeStarts(command), blockRow);
  const last = word(form, Form.ColIdx) + 4 * word(rangeEnds(command), blockRow);
  let values = blockColumn<S>(form, first, 0) + offset;
  let rest = blockColumn<S>(form, first, size & ~3) + offset;
  for (let i: usize = 0; i < bytes; i += 16) v128.store(out + i, zero());
  for (let index = word(form, Form.ColIdx) + 4 * first; index < last; index += 4) {
    let at = x + load<u32>(index) * pitch;
    const stop = at + pitch;
    for (const ungrouped = at + grouped; at < ungrouped; at += 4 * sizeof<S>(), values += pitch) {
      const a = loadSplat<S>(at);
      const b = loadSplat<S>(at + sizeof<S>());
      const c = loadSplat<S>(at + 2 * sizeof<S>());
      const d = loadSplat<S>(at + 3 * sizeof<S>());
      let i: usize = 0;
      for (; i + 64 <= bytes; i += 64) {
        const sums = out + i;
        // @unroll
        for (let k: usize = 0; k < 64; k += 16) {
          v128.store(sums + k, addColumns<S>(v128.load(sums + k), values + i, apart, k, 4, a, b, c, d));
        }
      }
      for (; i < bytes; i += 16)
        v128.store(out + i, addColumns<S>(v128.load(out + i), values + i, apart, 0, 4, a, b, c, d));
    }
    for (; at < stop; at += sizeof<S>(), rest += pitch) {
      const factor = loadSplat<S>(at);
      let i: usize = 0;
      do {
        v128.store(out + i, accumulate<S>(v128.load(out + i), v128.load(rest + i), factor));
        i += 16;
      } while (i < bytes);
    }
  }
}

/** Leaves the sums of some block rows in the thread's buffer. Only a single block row comes in several slabs. */
function pieceSums<S>(command: usize, position: u32, end: u32, x: usize, row: u32, rows: u32): void {
  const size = word(word(command, Word.Matrix), Form.BlockSize);
  if (size === 1) registerSums<S>(command, position, end, x, 1);
  else if (size === 2) registerSums<S>(command, position, end, x, 2);
  else if (size === 3) registerSums<S>(command, position, end, x, 3);
  else if (size === 4) registerSums<S>(command, position, end, x, 4);
  else if (size === 5 && sizeof<S>() <= 8) registerSums<S>(command, position, end, x, 5);
  else {
    for (let out = buffer(); position < end; position++, out += rows * sizeof<S>()) {
      bufferSums<S>(command, blockRowAt(command, position), x, row * sizeof<S>(), rows * sizeof<S>(), out);
    }
  }
}

/** `settle` for the block rows that a mask picks, where a call for each would cost more than its sums. */
function settleMasked<S>(command: usize, position: u32, end: u32, y: usize, rows: u32): void {
  const pitch = word(word(command, Word.Matrix), Form.BlockSize) * sizeof<S>();
  const mask = word(command, Word.Mask);
  const alpha = job().alpha;
  const beta = job().beta;
  const readsSums = readsMatrix<S>();
  const readsY = !isZero<S>(beta);
  for (let sums = buffer(); position < end; position++) {
    let at = y + word(mask, position) * pitch;
    for (const stop = at + rows * sizeof<S>(); at < stop; at += sizeof<S>(), sums += sizeof<S>()) {
      let value = readsSums ? times<S>(alpha, loadOne<S>(sums)) : zero();
      if (readsY) value = add<S>(value, times<S>(beta, loadOne<S>(at)));
      storeOne<S>(at, value);
    }
  }
}

/** Multiplies the selected block rows from `position` to `end` by one column of x. */
function multiplyPiece<S>(command: usize, position: u32, end: u32, column: u32): v128 {
  const size = word(word(command, Word.Matrix), Form.BlockSize);
  let total = zero();
  for (let row: u32 = 0; row < size; row += SLAB_ROWS) {
    const rows = min(SLAB_ROWS, size - row);
    if (readsMatrix<S>()) pieceSums<S>(command, position, end, xColumn<S>(command, column), row, rows);
    if (word(command, Word.Mask)) {
      settleMasked<S>(command, position, end, yColumn<S>(command, column) + row * sizeof<S>(), rows);
    } else {
      total = f64x2.add(total, settle<S>(command, column, position * size + row, (end - position) * rows, buffer()));
    }
  }
  return total;
}

export function bsrChunk<S>(command: usize, chunk: u32): v128 {
  const step = max<u32>(1, PIECE_ROWS / word(word(command, Word.Matrix), Form.BlockSize));
  const selected = word(command, Word.Length);
  const end = chunkStart(command, selected, chunk + 1);
  let total = zero();
  for (let position = chunkStart(command, selected, chunk); position < end; position += step) {
    for (let column: u32 = 0; column < passColumns(command); column++) {
      total = f64x2.add(total, multiplyPiece<S>(command, position, min(position + step, end), column));
    }
  }
  return total;
}
