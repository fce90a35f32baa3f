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
  storeOne,
  zero,
} from '../../../runtime/kernels/lanes';
import { Form, Word } from '../abi';
import { Cut, ELL_SLICE_ROWS, Ell, PANEL_COLUMNS, Piece, PieceKind } from '../layout/format';
import { diagonalSums } from './diagonals';
import { buffer, job, word } from './job';
import { accumulate, passColumns, readsMatrix, settle, workspace, xColumn, yColumn } from './product';
import { sum } from './reduce';
import { fill } from './vector';

/** The sum over entries `k` to `end` of the CSR arrays, as one value. */
// @inline
function entrySum<S>(colIdx: usize, entries: usize, k: u32, end: u32, x: usize): v128 {
  const vectorIndices = (4 * 16) / sizeof<S>();
  const last = colIdx + 4 * end;
  let columns = colIdx + 4 * k;
  let values = entries + k * sizeof<S>();
  let total = zero();
  if (columns + 2 * vectorIndices <= last) {
    let other = zero();
    do {
      total = accumulate<S>(total, v128.load(values), gather<S, u32>(x, columns));
      other = accumulate<S>(other, v128.load(values + 16), gather<S, u32>(x, columns + vectorIndices));
      columns += 2 * vectorIndices;
      values += 32;
    } while (columns + 2 * vectorIndices <= last);
    total = fold<S>(add<S>(total, other));
  }
  for (; columns < last; columns += 4, values += sizeof<S>()) {
    total = accumulate<S>(total, loadOne<S>(values), loadOne<S>(element<S, u32>(x, columns)));
  }
  return total;
}

function rowSums<S>(form: usize, first: u32, count: u32, x: usize, out: usize): void {
  const colIdx = word(form, Form.ColIdx);
  const values = word(form, Form.Values);
  let pointer = word(form, Form.RowPtr) + 4 * first;
  for (const end = pointer + 4 * count; pointer < end; pointer += 4, out += sizeof<S>()) {
    storeOne<S>(out, entrySum<S>(colIdx, values, word(pointer, 0), word(pointer, 1), x));
  }
}

function segmentSum<S>(form: usize, k: u32, count: u32, x: usize): v128 {
  return entrySum<S>(word(form, Form.ColIdx), word(form, Form.Values), k, k + count, x);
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
function addEntry<S>(sum: usize, value: usize, x: usize): void {
  storeOne<S>(sum, accumulate<S>(loadOne<S>(sum), loadOne<S>(value), loadOne<S>(x)));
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
      addEntry<S>(element<S, u16>(out, place + 2), values, element<S, u16>(x, place));
    }
  }
}

/** The sums of an ELL piece with columns of type I, for real types. The 8 sums of a slice stay in registers. */
function ellSums<S, I>(form: usize, piece: usize, wholeX: usize, out: usize): void {
  const lanes = 16 / sizeof<S>();
  const layout = word(form, Form.Layout);
  const header = layout + word(piece, Piece.Data);
  const x = wholeX + word(piece, Piece.Extra) * sizeof<S>();
  let columns = layout + word(header, Ell.Columns);
  let values = layout + word(header, Ell.Values);
  let widths = header + 4 * Ell.Words;
  const firstRow = widths + word(header, Ell.Slices);
  let rows = firstRow;
  for (; widths < firstRow; widths++, rows += ELL_SLICE_ROWS) {
    let a = zero();
    let b = zero();
    let c = zero();
    let d = zero();
    for (const end = columns + (load<u8>(widths) as usize) * ELL_SLICE_ROWS * sizeof<I>(); columns < end; ) {
      a = accumulate<S>(a, v128.load(values), gather<S, I>(x, columns));
      b = accumulate<S>(b, v128.load(values + 16), gather<S, I>(x, columns + lanes * sizeof<I>()));
      if (!isSingle<S>()) {
        c = accumulate<S>(c, v128.load(values + 32), gather<S, I>(x, columns + 2 * lanes * sizeof<I>()));
        d = accumulate<S>(d, v128.load(values + 48), gather<S, I>(x, columns + 3 * lanes * sizeof<I>()));
      }
      columns += ELL_SLICE_ROWS * sizeof<I>();
      values += ELL_SLICE_ROWS * sizeof<S>();
    }
    scatter<S>(out, rows, a);
    scatter<S>(out, rows + lanes, b);
    if (!isSingle<S>()) {
      scatter<S>(out, rows + 2 * lanes, c);
      scatter<S>(out, rows + 3 * lanes, d);
    }
  }
  for (const end = firstRow + word(piece, Piece.Count); rows < end; rows++) {
    rowSums<S>(form, word(piece, Piece.Row) + load<u8>(rows), 1, wholeX, element<S, u8>(out, rows));
  }
  for (const end = rows + word(header, Ell.Leftovers); rows < end; rows++) {
    addEntry<S>(element<S, u8>(out, rows), values, element<S, I>(x, columns));
    columns += sizeof<I>();
    values += sizeof<S>();
  }
}

// @inline
function pieceSums<S>(form: usize, piece: usize, x: usize, out: usize): void {
  const kind = word(piece, Piece.Kind);
  const row = word(piece, Piece.Row);
  const count = word(piece, Piece.Count);
  const layout = word(form, Form.Layout);
  if (isComplex<S>() || kind === PieceKind.Rows) rowSums<S>(form, row, count, x, out);
  else if (kind === PieceKind.NarrowEll) ellSums<S, u16>(form, piece, x, out);
  else if (kind === PieceKind.WideEll) ellSums<S, u32>(form, piece, x, out);
  else if (kind === PieceKind.Scattered) scatteredSums<S>(form, piece, x, out);
  else diagonalSums<S>(layout, piece, x + row * sizeof<S>(), out);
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
      if (reads) pieceSums<S>(form, piece, x, sums);
      total = f64x2.add(total, settle<S>(command, column, row, count, sums));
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
