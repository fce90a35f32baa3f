/**
 * Writes the pieces of a layout on all threads. A thread takes a section, which is consecutive pieces, writes it to a
 * buffer that stays in its cache, and then claims the room for it. So where a section lies depends on timing, but what it
 * holds does not.
 */
import { type Ints, ints } from '../../../../runtime/kernels/arrays';
import { allocate } from '../../../../runtime/kernels/heap';
import { Next, newTask, parallelFor, stopJob, Task, threadScratch } from '../../../../runtime/kernels/tasks';
import { DIAGONAL_SLICE_ROWS, Piece, PieceKind, ROUNDED, TABLE_BYTES } from '../format';
import { diagonalWriterAt, diagonalWriterBytes, writeDiagonals } from './diagonals';
import { ELL_WORK_BYTES, writeEll } from './ell';
import {
  bytesOfPairs,
  fillPlanes,
  findPairs,
  holdsRows,
  PAIRS_BYTES,
  type Pairs,
  reachOfPairs,
  writePattern,
} from './pairs';
import { scatteredBytes, writeScattered } from './scattered';
import { fitsSingle, type Output, type Source } from './source';

export * from '../../../../runtime/kernels/exports';
export { scatteredBytes, scatteredRows } from './scattered';
export { passTask } from './survey';

const OUTPUT_BYTES: usize = 16;

/** The planes of a symmetric matrix are tried first, and may be given up. */
enum Stage {
  FillPlanes,
  MarkPaired,
  WriteOthers,
}

@unmanaged
class Slicing extends Task {
  A: Source;
  layout: usize;
  room: u32;
  pieces: usize;
  /** The index of each section's first piece, and then the number of pieces. */
  sections: Ints;
  sectionCount: i32;
  /** The address of two words: the layout's bytes so far, and the farthest that an entry lies from the diagonal. */
  used: usize;
  /** No rows stay in the CSR arrays, other than segments. */
  takesAll: bool;
  rounds: bool;
  stage: Stage;
  pairs: Pairs;
}

export function newSource(rowPtr: Ints, colIdx: Ints, values: usize, valueBytes: u32, rows: i32, cols: i32): Source {
  const A = changetype<Source>(allocate(offsetof<Source>()));
  A.rowPtr = rowPtr;
  A.colIdx = colIdx;
  A.values = values;
  A.valueBytes = valueBytes;
  A.rows = rows;
  A.cols = cols;
  return A;
}

// @inline
function pieceAt(slicing: Slicing, index: i32): Ints {
  return ints(slicing.pieces + 4 * Piece.Words * index);
}

// @inline
function entriesOf(A: Source, piece: Ints): i32 {
  return A.rowPtr[piece[Piece.Row] + piece[Piece.Count]] - A.rowPtr[piece[Piece.Row]];
}

/** Returns the address of that many bytes of the layout. If it has no room, that is 0 and the job stops. */
function claim(slicing: Slicing, bytes: u32): usize {
  for (let used = atomic.load<u32>(slicing.used); bytes <= slicing.room - used; used = atomic.load<u32>(slicing.used)) {
    if (atomic.cmpxchg<u32>(slicing.used, used, used + bytes) === used) return slicing.layout + used;
  }
  stopJob();
  return 0;
}

function raiseReach(slicing: Slicing, reach: i32): void {
  const at = slicing.used + 4;
  for (let known = atomic.load<i32>(at); known < reach; known = atomic.load<i32>(at))
    atomic.cmpxchg<i32>(at, known, reach);
}

function reachOf(A: Source, first: i32, count: i32): i32 {
  const rowPtr = A.rowPtr;
  const colIdx = A.colIdx;
  let reach = 0;
  for (let i = first; i < first + count; i++) {
    if (rowPtr[i] < rowPtr[i + 1]) reach = max(reach, max(i - colIdx[rowPtr[i]], colIdx[rowPtr[i + 1] - 1] - i));
  }
  return reach;
}

/** Gives the pieces of the kind `Rows` their forms. Their offsets are first addresses in the buffer. */
function writeRows(slicing: Slicing, from: i32, to: i32): void {
  const A = slicing.A;
  let mostEntries = 0;
  let room: usize = 0;
  for (let index = from; index < to; index++) {
    const piece = pieceAt(slicing, index);
    if (piece[Piece.Kind] !== PieceKind.Rows) continue;
    mostEntries = max(mostEntries, entriesOf(A, piece));
    // A piece may be drafted past its limit before it is refused.
    room += 16 * entriesOf(A, piece) + 4 * piece[Piece.Count] + 1024;
  }
  const workBytes = OUTPUT_BYTES + ELL_WORK_BYTES + diagonalWriterBytes(mostEntries);
  const scratch = threadScratch(workBytes + room);
  const output = changetype<Output>(scratch);
  const writer = diagonalWriterAt(scratch + OUTPUT_BYTES + ELL_WORK_BYTES, mostEntries);
  const start = scratch + workBytes;
  output.end = start;
  for (let index = from; index < to; index++) {
    const piece = pieceAt(slicing, index);
    if (piece[Piece.Kind] !== PieceKind.Rows) continue;
    const first = piece[Piece.Row];
    const count = piece[Piece.Count];
    const entries: usize = entriesOf(A, piece);
    const values = A.values + A.valueBytes * A.rowPtr[first];
    const rounds = slicing.rounds && fitsSingle(values, values + 8 * entries);
    const limit = output.end + 4 * count + (4 + A.valueBytes) * entries - TABLE_BYTES;
    output.valueBytes = rounds ? 4 : A.valueBytes;
    piece[Piece.Data] = output.end as i32;
    const kind =
      count % DIAGONAL_SLICE_ROWS === 0 && writeDiagonals(writer, A, first, count, output, limit)
        ? PieceKind.Diagonals
        : writeEll(A, first, count, output, slicing.takesAll ? 0 : limit, scratch + OUTPUT_BYTES);
    piece[Piece.Kind] = rounds && kind !== PieceKind.Rows ? kind + ROUNDED : kind;
    piece[Piece.Extra] = output.extra as i32;
    if (A.rows === A.cols) raiseReach(slicing, reachOf(A, first, count));
  }

  const place = claim(slicing, (output.end - start) as u32);
  if (!place) return;
  memory.copy(place, start, output.end - start);
  const shift = (place - slicing.layout - start) as i32;
  for (let index = from; index < to; index++) {
    const piece = pieceAt(slicing, index);
    if (piece[Piece.Kind] !== PieceKind.Segment && piece[Piece.Kind] !== PieceKind.Paired) piece[Piece.Data] += shift;
    if (piece[Piece.Kind] % ROUNDED === PieceKind.Diagonals) piece[Piece.Extra] += shift;
  }
}

function writeSection(slicing: Slicing, section: i32): void {
  const piece = pieceAt(slicing, slicing.sections[section]);
  if (piece[Piece.Kind] === PieceKind.Scattered) {
    const place = claim(slicing, scatteredBytes(slicing.A, piece[Piece.Row], piece[Piece.Count]) as u32);
    piece[Piece.Data] = (place - slicing.layout) as i32;
    raiseReach(slicing, slicing.A.cols);
    if (place) writeScattered(slicing.A, piece[Piece.Row], piece[Piece.Count], place);
  } else writeRows(slicing, slicing.sections[section], slicing.sections[section + 1]);
}

function fillSection(slicing: Slicing, section: i32): void {
  const A = slicing.A;
  const first = (((A.rows as u64) * section) / slicing.sectionCount) as i32;
  const end = (((A.rows as u64) * (section + 1)) / slicing.sectionCount) as i32;
  if (A.valueBytes === 4) fillPlanes<f32>(slicing.pairs, A, slicing.layout, first, end);
  else fillPlanes<f64>(slicing.pairs, A, slicing.layout, first, end);
}

function markSection(slicing: Slicing, section: i32): void {
  const A = slicing.A;
  for (let index = slicing.sections[section]; index < slicing.sections[section + 1]; index++) {
    const piece = pieceAt(slicing, index);
    if (piece[Piece.Kind] !== PieceKind.Rows) continue;
    const isHeld =
      A.valueBytes === 4
        ? holdsRows<f32>(slicing.pairs, A, slicing.layout, piece[Piece.Row], piece[Piece.Count])
        : holdsRows<f64>(slicing.pairs, A, slicing.layout, piece[Piece.Row], piece[Piece.Count]);
    if (isHeld) piece[Piece.Kind] = PieceKind.Paired;
  }
}

/** The planes stay only if they take no more room than their pieces do in CSR. */
function settlePairs(slicing: Slicing): void {
  const count = slicing.sections[slicing.sectionCount];
  let csrBytes: u64 = 0;
  for (let index = 0; index < count; index++) {
    const piece = pieceAt(slicing, index);
    if (piece[Piece.Kind] === PieceKind.Paired)
      csrBytes += (4 + slicing.A.valueBytes) * entriesOf(slicing.A, piece) + 4 * piece[Piece.Count] - TABLE_BYTES;
  }
  if (bytesOfPairs(slicing.pairs) <= csrBytes) {
    claim(slicing, bytesOfPairs(slicing.pairs) as u32);
    writePattern(slicing.pairs, slicing.layout, slicing.A.valueBytes);
    raiseReach(slicing, reachOfPairs(slicing.pairs));
    return;
  }
  for (let index = 0; index < count; index++) {
    const piece = pieceAt(slicing, index);
    if (piece[Piece.Kind] === PieceKind.Paired) piece[Piece.Kind] = PieceKind.Rows;
  }
}

function stepSlicing(slicing: Slicing): Next {
  const stage = slicing.stage++;
  // A product of paired rows goes back to the CSR arrays where its result is not finite.
  if (stage === Stage.FillPlanes && !slicing.takesAll && findPairs(slicing.pairs, slicing.A)) {
    if (bytesOfPairs(slicing.pairs) <= slicing.room) {
      parallelFor<Slicing>(slicing.sectionCount, fillSection);
      return Next.Again;
    }
  } else if (stage === Stage.MarkPaired) {
    parallelFor<Slicing>(slicing.sectionCount, markSection);
    return Next.Again;
  } else if (stage === Stage.WriteOthers) settlePairs(slicing);
  parallelFor<Slicing>(slicing.sectionCount, writeSection);
  return Next.Done;
}

/** A scattered piece is a section by itself. */
export function slicingTask(
  A: Source,
  layout: usize,
  room: u32,
  pieces: usize,
  sections: Ints,
  sectionCount: i32,
  used: usize,
  takesAll: bool,
  rounds: bool,
): Slicing {
  const slicing = newTask<Slicing>(stepSlicing);
  slicing.A = A;
  slicing.layout = layout;
  slicing.room = room;
  slicing.pieces = pieces;
  slicing.sections = sections;
  slicing.sectionCount = sectionCount;
  slicing.used = used;
  slicing.takesAll = takesAll;
  slicing.rounds = rounds;
  slicing.pairs = changetype<Pairs>(allocate(PAIRS_BYTES));
  return slicing;
}
