/** The residual and the inverse diagonal of any format, row by row in double precision. Chunks share rows evenly. */

import {
  type c128,
  element,
  im,
  isComplex,
  loadWide,
  narrow,
  pair,
  re,
  storeOne,
  times,
  zero,
} from '../../../runtime/kernels/lanes';
import { Form, Format, Word } from '../abi';
import { blockColumn } from './bsr';
import { chunkStart, word } from './job';
import { divide } from './scalars';

// @inline
function addProduct<S>(total: v128, entry: usize, x: usize): v128 {
  const a = loadWide<S>(entry);
  const b = loadWide<S>(x);
  return f64x2.add(total, isComplex<S>() ? times<c128>(a, b) : f64x2.mul(a, b));
}

/** Adds the products of `count` entries that lie `pitch` apart with consecutive values of x. */
// @inline
function addStrided<S>(total: v128, entry: usize, pitch: usize, count: u32, x: usize): v128 {
  for (; count > 0; count--, entry += pitch, x += sizeof<S>()) total = addProduct<S>(total, entry, x);
  return total;
}

/** (Ax)ᵢ */
// @inline
function rowProduct<S>(form: usize, row: u32, x: usize): v128 {
  const format = word(form, Form.Format);
  const values = word(form, Form.Values);
  const cols = word(form, Form.Cols);
  if (format === Format.RowMajor) return addStrided<S>(zero(), values + row * cols * sizeof<S>(), sizeof<S>(), cols, x);
  if (format === Format.ColumnMajor) {
    return addStrided<S>(zero(), values + row * sizeof<S>(), word(form, Form.Rows) * sizeof<S>(), cols, x);
  }
  const rowPtr = word(form, Form.RowPtr);
  const colIdx = word(form, Form.ColIdx);
  let total = zero();
  if (format === Format.Csr) {
    for (let k = word(rowPtr, row), end = word(rowPtr, row + 1); k < end; k++) {
      total = addProduct<S>(total, values + k * sizeof<S>(), element<S, u32>(x, colIdx + 4 * k));
    }
    return total;
  }
  const size = word(form, Form.BlockSize);
  const pitch = size * sizeof<S>();
  const offset = (row % size) * sizeof<S>();
  for (let k = word(rowPtr, row / size), end = word(rowPtr, row / size + 1); k < end; k++) {
    const factors = x + word(colIdx, k) * pitch;
    for (let column: u32 = 0; column < size; column++) {
      total = addProduct<S>(total, blockColumn<S>(form, k, column) + offset, factors + column * sizeof<S>());
    }
  }
  return total;
}

/** Aᵢᵢ. A CSR matrix is read as blocks of size 1. BSR may store a block twice, and then both count. */
// @inline
function diagonalEntry<S>(form: usize, row: u32): v128 {
  const values = word(form, Form.Values);
  const rowPtr = word(form, Form.RowPtr);
  if (!rowPtr) return loadWide<S>(values + row * (word(form, Form.Rows) + 1) * sizeof<S>());
  const size = word(form, Form.BlockSize);
  const blockRow = row / size;
  const colIdx = word(form, Form.ColIdx);
  let total = zero();
  for (let k = word(rowPtr, blockRow), end = word(rowPtr, blockRow + 1); k < end; k++) {
    if (word(colIdx, k) !== blockRow) continue;
    total = f64x2.add(total, loadWide<S>(blockColumn<S>(form, k, row % size) + (row % size) * sizeof<S>()));
  }
  return total;
}

/** out = scale · (b − Ax) */
export function residualChunk<S>(command: usize, chunk: u32): void {
  const form = word(command, Word.Matrix);
  const factor = v128.load64_splat(word(command, Word.Slot));
  const end = chunkStart(command, word(form, Form.Rows), chunk + 1);
  for (let row = chunkStart(command, word(form, Form.Rows), chunk); row < end; row++) {
    const b = loadWide<S>(word(command, Word.Y) + row * sizeof<S>());
    const difference = f64x2.sub(b, rowProduct<S>(form, row, word(command, Word.X)));
    storeOne<S>(word(command, Word.Out) + row * sizeof<S>(), narrow<S>(f64x2.mul(factor, difference)));
  }
}

export function inverseDiagonalChunk<S>(command: usize, chunk: u32): void {
  const form = word(command, Word.Matrix);
  const end = chunkStart(command, word(form, Form.Rows), chunk + 1);
  for (let row = chunkStart(command, word(form, Form.Rows), chunk); row < end; row++) {
    const entry = diagonalEntry<S>(form, row);
    const inverse = divide(
      f64x2(1, 0),
      word(command, Word.Absolute) ? pair(Math.hypot(re(entry), im(entry)), 0) : entry,
    );
    storeOne<S>(word(command, Word.Out) + row * sizeof<S>(), narrow<S>(inverse));
  }
}
