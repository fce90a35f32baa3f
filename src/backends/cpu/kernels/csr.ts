/**
 * y = αAx + βy for CSR. A chunk is a run of the pieces of `layout/format.ts`. The segments of a long row leave
 * partial sums, which are added in order once all chunks are done.
 */

import {
  add,
  element,
  fold,
  gather,
  isComplex,
  isOne,
  isSingle,
  isZero,
  loadOne,
  narrow,
  re,
  storeOne,
  zero,
} from '../../../runtime/kernels/lanes';
import { Form, Word } from '../abi';
import { Cut, ELL_SLICE_ROWS, Ell, PANEL_COLUMNS, Piece, PieceKind, ROUNDED } from '../layout/format';
import { diagonalSums, pairedSums } from './diagonals';
import { buffer, job, word } from './job';
import {
  accumulate,
  entriesBytes,
  loadEntries,
  loadEntry,
  passColumns,
  readsMatrix,
  settle,
  workspace,
  xColumn,
  yColumn,
} from './product';
import { sum } from './reduce';
import { fill } from './vector';

/** The sum over `count` entries, with columns of type I and values of type V, as one value. */
// @inline
function entrySum<S, I, V>(columns: usize, values: usize, count: u32, x: usize): v128 {
  const vectorIndices = (sizeof<I>() * 16) / sizeof<S>();
  const last = columns + sizeof<I>() * count;
  let total = zero();
  if (columns + 2 * vectorIndices <= last) {
    let other = zero();
    do {
      total = accumulate<S>(total, loadEntries<S, V>(values), gather<S, I>(x, columns));
      const second = loadEntries<S, V>(values + entriesBytes<S, V>());
      other = accumulate<S>(other, second, gather<S, I>(x, columns + vectorIndices));
      columns += 2 * vectorIndices;
      values += 2 * entriesBytes<S, V>();
    } while (columns + 2 * vectorIndices <= last);
    total = fold<S>(add<S>(total, other));
  }
  for (; columns < last; columns += sizeof<I>(), values += sizeof<V>()) {
    total = accumulate<S>(total, loadEntry<S, V>(values), loadOne<S>(element<S, I>(x, columns)));
  }
  return total;
}

function rowSums<S>(form: usize, first: u32, count: u32, x: usize, out: usize): void {
  const colIdx = word(form, Form.ColIdx);
  const values = word(form, Form.Values);
  let pointer = word(form, Form.RowPtr) + 4 * first;
  for (const end = pointer + 4 * count; pointer < end; pointer += 4, out += sizeof<S>()) {
    const k = word(pointer, 0);
    storeOne<S>(out, entrySum<S, u32, S>(colIdx + 4 * k, values + sizeof<S>() * k, word(pointer, 1) - k, x));
  }
}

function longSum<S, I, V>(columns: usize, values: usize, count: u32, x: usize): v128 {
  return entrySum<S, I, V>(columns, values, count, x);
}

// @inline
function segmentSum<S>(form: usize, k: u32, count: u32, x: usize): v128 {
  return longSum<S, u32, S>(word(form, Form.ColIdx) + 4 * k, word(form, Form.Values) + sizeof<S>() * k, count, x);
}

/** Stores a vector of real sums in the rows that are named at `rows`. */
// @inline
function scatter<S>(out: usize, rows: usize, sums: v128): void {
  storeOne<S>(element<S, u8>(out, rows), sums);
  if (isSingle<S>()) {
    v128.store32_lane(element<S, u8>(out, rows + 1), sums, 1);
    v128.store32_lane(element<S, u8>(out, rows + 2), sums, 2);
    v128.store32_lane(element<S, u8>(out, rows + 3), sums, 3);
  } else {
    v128.store64_lane(element<S, u8>(out, rows + 1), sums, 1);
  }
}

// @inline
function addEntry<S, V>(sum: usize, value: usize, x: usize): void {
  storeOne<S>(sum, accumulate<S>(loadOne<S>(sum), loadEntry<S, V>(value), loadOne<S>(x)));
}

/** The sums of a piece whose entries are sorted by column. */
function scatteredSums<S>(form: usize, piece: usize, x: usize, out: usize): void {
  const ends = word(form, Form.Layout) + word(piece, Piece.Data);
  const panels = (word(form, Form.Cols) + PANEL_COLUMNS - 1) / PANEL_COLUMNS;
  const places = ends + ((4 * panels + 15) & ~15);
  let values = places + ((4 * word(ends, panels - 1) + 15) & ~15);
  let place = places;
  fill<S>(out, zero(), word(piece, Piece.Count) * sizeof<S>());
  for (let panel: u32 = 0; panel < panels; panel++, x += PANEL_COLUMNS * sizeof<S>()) {
    for (const end = places + 4 * word(ends, panel); place < end; place += 4, values += sizeof<S>()) {
      addEntry<S, S>(element<S, u16>(out, place + 2), values, element<S, u16>(x, place));
    }
  }
}

/** The sums of an ELL piece with columns of type I and values of type V, for real types. A slice's 8 stay in registers. */
function ellSums<S, I, V>(form: usize, piece: usize, wholeX: usize, out: usize): void {
  const lanes = 16 / sizeof<S>();
  const step = entriesBytes<S, V>();
  const header = word(form, Form.Layout) + word(piece, Piece.Data);
  const x = wholeX + word(piece, Piece.Extra) * sizeof<S>();
  let columns = header + word(header, Ell.Columns);
  let values = header + word(header, Ell.Values);
  let widths = header + 4 * Ell.Words;
  const firstRow = widths + word(header, Ell.Slices);
  let rows = firstRow;
  for (; widths < firstRow; widths++, rows += ELL_SLICE_ROWS) {
    let a = zero();
    let b = zero();
    let c = zero();
    let d = zero();
    for (const end = columns + (load<u8>(widths) as usize) * ELL_SLICE_ROWS * sizeof<I>(); columns < end; ) {
      a = accumulate<S>(a, loadEntries<S, V>(values), gather<S, I>(x, columns));
      b = accumulate<S>(b, loadEntries<S, V>(values + step), gather<S, I>(x, columns + lanes * sizeof<I>()));
      if (!isSingle<S>()) {
        c = accumulate<S>(c, loadEntries<S, V>(values + 2 * step), gather<S, I>(x, columns + 2 * lanes * sizeof<I>()));
        d = accumulate<S>(d, loadEntries<S, V>(values + 3 * step), gather<S, I>(x, columns + 3 * lanes * sizeof<I>()));
      }
      columns += ELL_SLICE_ROWS * sizeof<I>();
      values += ELL_SLICE_ROWS * sizeof<V>();
    }
    scatter<S>(out, rows, a);
    scatter<S>(out, rows + lanes, b);
    if (!isSingle<S>()) {
      scatter<S>(out, rows + 2 * lanes, c);
      scatter<S>(out, rows + 3 * lanes, d);
    }
  }
  let lengths = header + word(header, Ell.Lengths);
  for (const end = firstRow + word(piece, Piece.Count); rows < end; rows++, lengths += 2) {
    const length: u32 = load<u16>(lengths);
    storeOne<S>(element<S, u8>(out, rows), longSum<S, I, V>(columns, values, length, x));
    columns += length * sizeof<I>();
    values += length * sizeof<V>();
  }
  for (const end = rows + word(header, Ell.Leftovers); rows < end; rows++) {
    addEntry<S, V>(element<S, u8>(out, rows), values, element<S, I>(x, columns));
    columns += sizeof<I>();
    values += sizeof<V>();
  }
}

// @inline
function slicedSums<S, V>(kind: u32, form: usize, piece: usize, x: usize, out: usize): void {
  if (kind === PieceKind.NarrowEll) ellSums<S, u16, V>(form, piece, x, out);
  else if (kind === PieceKind.WideEll) ellSums<S, u32, V>(form, piece, x, out);
  else diagonalSums<S>(word(form, Form.Layout), piece, x + word(piece, Piece.Row) * sizeof<S>(), out, sizeof<V>());
}

// @inline
function isFiniteSum(total: v128): bool {
  return abs(re(total)) < Infinity;
}

/** In a paired piece, a zero that stands for no entry may meet a value of x that is not finite. `checks` mends that. */
// @inline
function pieceSums<S>(form: usize, piece: usize, x: usize, out: usize, checks: bool): void {
  const kind = word(piece, Piece.Kind);
  if (!isComplex<S>() && kind === PieceKind.Paired) {
    pairedSums<S>(word(form, Form.Layout), piece, x + word(piece, Piece.Row) * sizeof<S>(), out);
    if (!checks || isFiniteSum(sum<S>(out, word(piece, Piece.Count) * sizeof<S>()))) return;
  }
  if (isComplex<S>() || kind === PieceKind.Rows || kind === PieceKind.Paired) {
    rowSums<S>(form, word(piece, Piece.Row), word(piece, Piece.Count), x, out);
  } else if (kind === PieceKind.Scattered) scatteredSums<S>(form, piece, x, out);
  else if (!isSingle<S>() && (kind & ROUNDED) !== 0) slicedSums<S, f32>(kind - ROUNDED, form, piece, x, out);
  else slicedSums<S, S>(kind, form, piece, x, out);
}

export function csrChunk<S>(command: usize, chunk: u32): v128 {
  const form = word(command, Word.Matrix);
  const pieces = word(form, Form.Pieces);
  const starts = word(form, Form.ChunkStarts);
  const end = pieces + 4 * Piece.Words * word(starts, chunk + 1);
  const columns = passColumns(command);
  const reads = readsMatrix<S>();
  const direct = isOne<S>(job().alpha) && isZero<S>(job().beta) && !word(command, Word.Smooths);
  let total = zero();
  for (let piece = pieces + 4 * Piece.Words * word(starts, chunk); piece < end; piece += 4 * Piece.Words) {
    const row = word(piece, Piece.Row);
    const count = word(piece, Piece.Count);
    for (let column: u32 = 0; column < columns; column++) {
      const x = xColumn<S>(command, column);
      if (word(piece, Piece.Kind) === PieceKind.Segment) {
        const slot = workspace<S>(form, column) + word(piece, Piece.Extra) * sizeof<S>();
        storeOne<S>(slot, reads ? segmentSum<S>(form, word(piece, Piece.Data), count, x) : zero());
        continue;
      }
      const sums = direct ? yColumn<S>(command, column) + row * sizeof<S>() : buffer();
      // The inner product shows as well as a check whether the sums are finite.
      const isShown = direct && word(command, Word.Slot) !== 0 && word(piece, Piece.Kind) === PieceKind.Paired;
      if (reads) pieceSums<S>(form, piece, x, sums, !isShown);
      let part = settle<S>(command, column, row, count, sums);
      if (isShown && !isFiniteSum(part)) {
        rowSums<S>(form, row, count, x, sums);
        part = settle<S>(command, column, row, count, sums);
      }
      total = f64x2.add(total, part);
    }
  }
  return total;
}

/** Completes the rows that were cut. Returns their part of the inner product. */
export function csrFinish<S>(command: usize): v128 {
  const form = word(command, Word.Matrix);
  let total = zero();
  let cut = word(form, Form.Cuts);
  for (const end = cut + 4 * Cut.Words * word(form, Form.CutCount); cut < end; cut += 4 * Cut.Words) {
    for (let column: u32 = 0; column < passColumns(command); column++) {
      const first = workspace<S>(form, column) + word(cut, Cut.FirstSegment) * sizeof<S>();
      storeOne<S>(first, narrow<S>(sum<S>(first, word(cut, Cut.Segments) * sizeof<S>())));
      total = f64x2.add(total, settle<S>(command, column, word(cut, Cut.Row), 1, first));
    }
  }
  return total;
}
