/**
 * The residual with its backward errors, and the inverse diagonal, of any format. Both go row by row in double
 * precision, and read the matrix once. Chunks share rows evenly.
 */

import {
  type c128,
  element,
  im,
  isComplex,
  isSingle,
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
import { chunkStart, partial, word } from './job';
import { divide } from './scalars';

/** As in device/survey.ts and device/commands.ts. */
const ROUNDINGS: f64 = 100;
const SINGLE_UNDERFLOW: f64 = 9.860761315262648e-32;
const DOUBLE_UNDERFLOW: f64 = 1.0020841800044864e-292;

/** Squares of sizes between these two neither overflow nor underflow. */
const SMALL: f64 = 1e-150;
const LARGE: f64 = 1e150;

/** Of the row that `rowProduct` has last been through: (|A||x|)ᵢ and ‖row i‖₁. */
let sizes = f64x2(0, 0);

// @inline
function modulus<S>(value: v128): f64 {
  if (!isComplex<S>() || im(value) === 0) return abs(re(value));
  const size = sqrt(re(value) * re(value) + im(value) * im(value));
  return size > SMALL && size < LARGE ? size : Math.hypot(re(value), im(value));
}

/** |ab| and |a| */
// @inline
function sizesOf<S>(a: v128, product: v128): v128 {
  if (isComplex<S>()) return pair(modulus<S>(product), modulus<S>(a));
  return f64x2.abs(v128.shuffle<f64>(product, a, 0, 2));
}

/** (Ax)ᵢ. A row is runs of entries whose values of x are consecutive: one for a dense matrix, and one for each block. */
// @inline
function rowProduct<S>(form: usize, row: u32, x: usize): v128 {
  const format = word(form, Form.Format);
  const values = word(form, Form.Values);
  const rowPtr = word(form, Form.RowPtr);
  const colIdx = word(form, Form.ColIdx);
  let total = zero();
  let magnitudes = zero();
  if (format === Format.Csr) {
    for (let k = word(rowPtr, row), end = word(rowPtr, row + 1); k < end; k++) {
      const a = loadWide<S>(values + k * sizeof<S>());
      const product = multiply<S>(a, element<S, u32>(x, colIdx + 4 * k));
      total = f64x2.add(total, product);
      magnitudes = f64x2.add(magnitudes, sizesOf<S>(a, product));
    }
  } else {
    const isDense = format !== Format.Bsr;
    const width = word(form, isDense ? Form.Cols : Form.BlockSize);
    const end = isDense ? 1 : word(rowPtr, row / width + 1);
    for (let k = isDense ? 0 : word(rowPtr, row / width); k < end; k++) {
      const factors = isDense ? x : x + word(colIdx, k) * width * sizeof<S>();
      for (let column: u32 = 0; column < width; column++) {
        const a = loadWide<S>(
          isDense ? denseEntry<S>(form, row, column) : blockColumn<S>(form, k, column) + (row % width) * sizeof<S>(),
        );
        const product = multiply<S>(a, factors + column * sizeof<S>());
        total = f64x2.add(total, product);
        magnitudes = f64x2.add(magnitudes, sizesOf<S>(a, product));
      }
    }
  }
  sizes = magnitudes;
  return total;
}

// @inline
function multiply<S>(a: v128, x: usize): v128 {
  return isComplex<S>() ? times<c128>(a, loadWide<S>(x)) : f64x2.mul(a, loadWide<S>(x));
}

// @inline
function denseEntry<S>(form: usize, row: u32, column: u32): usize {
  const isByRow = word(form, Form.Format) === Format.RowMajor;
  const index = isByRow ? row * word(form, Form.Cols) + column : column * word(form, Form.Rows) + row;
  return word(form, Form.Values) + index * sizeof<S>();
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

/** out = scale · (b − Ax), and its excess. Returns the chunk's normwise and componentwise backward errors. */
export function residualChunk<S>(command: usize, chunk: u32): v128 {
  const form = word(command, Word.Matrix);
  const factor = v128.load64_splat(word(command, Word.Slot));
  const excess = word(command, Word.Excess);
  const except = word(command, Word.Except);
  const xLargest = word(command, Word.Largest) ? load<f64>(word(command, Word.Largest)) : 0;
  const rounding = ROUNDINGS * (isSingle<S>() ? (f32.EPSILON as f64) : f64.EPSILON);
  const floors = pair(xLargest, isSingle<S>() ? SINGLE_UNDERFLOW : DOUBLE_UNDERFLOW);
  const end = chunkStart(command, word(form, Form.Rows), chunk + 1);
  let errors = zero();
  for (let row = chunkStart(command, word(form, Form.Rows), chunk); row < end; row++) {
    const at = row * sizeof<S>();
    const b = loadWide<S>(word(command, Word.Y) + at);
    const difference = f64x2.sub(b, rowProduct<S>(form, row, word(command, Word.X)));
    storeOne<S>(word(command, Word.Out) + at, narrow<S>(f64x2.mul(factor, difference)));
    const size = modulus<S>(difference);
    const terms = re(sizes) + modulus<S>(b);
    if (excess) storeOne<S>(excess + at, narrow<S>(pair(abs(re(factor)) * max(size - rounding * terms, 0), 0)));
    if (size === 0 || (except && re(loadWide<S>(except + at)) !== 0)) continue;
    const bounds = f64x2.add(f64x2.mul(f64x2.splat(im(sizes)), floors), pair(modulus<S>(b), terms));
    errors = f64x2.pmax(errors, f64x2.div(f64x2.splat(size), bounds));
  }
  return errors;
}

/** Raises the slots of the backward errors to the chunks' largest. */
export function finishResidual(command: usize): void {
  const normwise = word(command, Word.Normwise);
  const componentwise = word(command, Word.Componentwise);
  if (!normwise) return;
  let errors = pair(load<f64>(normwise), load<f64>(componentwise));
  for (let chunk: u32 = 0; chunk < word(command, Word.Chunks); chunk++)
    errors = f64x2.pmax(errors, v128.load(partial(chunk)));
  store<f64>(normwise, re(errors));
  store<f64>(componentwise, im(errors));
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
