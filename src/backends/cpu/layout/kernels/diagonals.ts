/** Slices whose rows share their column offsets, stored as diagonals: no indices, and one value where it repeats. */
import { type Ints, ints } from '../../../../runtime/kernels/arrays';
import { ALL_LANES, DIAGONAL_SLICE_ROWS, Diagonal, Patch, Pattern, PIECE_ROWS, Run, VARYING } from '../format';
import { findDiagonals, type Slice, sliceAt, sliceBytes } from './slice';
import { aligned, type Output, type Source } from './source';

const LANES = DIAGONAL_SLICE_ROWS;
const SLICES = PIECE_ROWS / LANES;
/**
 * A slice with up to this many incomplete rows is taken as whole and patched, so that its run goes on. That
 * made CG on grids 64 and 48 wide 12 to 18% faster. A patch takes 3 to 10 ns, so more would not pay.
 */
const MOST_PATCHES = 2;
/** A patch has a bit for each. */
const MOST_PATCHED_DIAGONALS = 32;
/** The records that are remembered for sharing. One that is pushed out is merely stored again. */
const SHARED_BITS = 9;

const HEADER_BYTES: usize = 32;
const SHARED_BYTES: usize = 8 << SHARED_BITS;
const PATCHES_BYTES: usize = 4 * MOST_PATCHES * Patch.Words * SLICES;

/** It serves the pieces of one buffer. */
@unmanaged
export class DiagonalWriter {
  slice: Slice;
  /** The address and the size of shared records, by their hashes. */
  shared: Ints;
  /** The patterns and the patches of the piece in hand, which are stored only when all of it has proved suitable. */
  draft: usize;
  patches: usize;
  nextValue: usize;
  lastLacking: i32;
}

/** Beyond one and a half lanes for each entry, gathering the entries is faster than masking the empty lanes. */
// @inline
function mostDiagonals(entries: i32): i32 {
  return (3 * entries) / (2 * LANES) + 1;
}

/** For pieces of up to that many entries. */
export function diagonalWriterBytes(entries: i32): usize {
  const most: usize = mostDiagonals(entries);
  const draftBytes = 4 * (most * Diagonal.Words + SLICES * Pattern.Words);
  return HEADER_BYTES + SHARED_BYTES + PATCHES_BYTES + sliceBytes(most) + draftBytes;
}

export function diagonalWriterAt(address: usize, entries: i32): DiagonalWriter {
  const writer = changetype<DiagonalWriter>(address);
  memory.fill(address, 0, HEADER_BYTES + SHARED_BYTES);
  writer.shared = ints(address + HEADER_BYTES);
  writer.patches = address + HEADER_BYTES + SHARED_BYTES;
  writer.slice = sliceAt(writer.patches + PATCHES_BYTES, mostDiagonals(entries));
  writer.draft = writer.patches + PATCHES_BYTES + sliceBytes(mostDiagonals(entries));
  return writer;
}

function areEqual(first: usize, second: usize, bytes: usize): bool {
  for (let at: usize = 0; at < bytes; at += 8) if (load<u64>(first + at) !== load<u64>(second + at)) return false;
  return true;
}

/** The address of a record equal to the given one, which is appended if it is new. */
function share(writer: DiagonalWriter, output: Output, record: usize, bytes: usize): usize {
  let hash: u32 = 0;
  for (let at: usize = 0; at < bytes; at += 4) hash = (hash ^ (hash >> 15) ^ load<u32>(record + at)) * 0x9e3779b1;
  const key = 2 * ((hash >> (32 - SHARED_BITS)) as i32);
  const shared = writer.shared;
  if (!shared[key] || shared[key + 1] !== (bytes as i32) || !areEqual(shared[key], record, bytes)) {
    shared[key] = output.end as i32;
    shared[key + 1] = bytes as i32;
    memory.copy(output.end, record, bytes);
    output.end = aligned(output.end + bytes, 16);
  }
  return shared[key];
}

/** The lanes of the slice in hand that lack an entry, if they are few. Slices that lack the same form a run as they are. */
function lanesToPatch(writer: DiagonalWriter): i32 {
  const slice = writer.slice;
  let lacking = 0;
  for (let index = 0; index < slice.count; index++) if (slice.lanes[index]) lacking |= ~slice.lanes[index] & ALL_LANES;
  const isRepeat = lacking === writer.lastLacking;
  writer.lastLacking = lacking;
  return popcnt(lacking) <= MOST_PATCHES && !isRepeat ? lacking : 0;
}

/** Which of a pattern's counts a diagonal belongs to. */
// @inline
function groupOf(lanes: i32): i32 {
  if (lanes === ALL_LANES) return Pattern.Constants;
  return lanes === (ALL_LANES | VARYING) ? Pattern.Varying : Pattern.Masked;
}

// @inline
function copyDiagonal(to: usize, from: usize, valueBytes: u32): void {
  // @unroll
  for (let i: usize = 0; i < 64; i += 8) {
    const pair = v128.load(from + 2 * i);
    if (valueBytes === 8) v128.store(to + 2 * i, pair);
    else v128.store64_lane(to + i, f32x4.demote_f64x2_zero(pair), 0);
  }
}

/** Drafts the slice's pattern, and writes the values that vary to the output. Returns the end of the pattern. */
function draftPattern(writer: DiagonalWriter, header: usize, patched: i32, A: Source, valueBytes: u32): usize {
  const slice = writer.slice;
  let at = header + 4 * Pattern.Words;
  let bytes: usize = 0;
  for (let group: i32 = Pattern.Constants; group <= Pattern.Masked; group++) {
    const start = at;
    for (let index = 0; index < slice.count; index++) {
      const lanes = slice.lanes[index];
      if (lanes === 0 || groupOf(lanes | patched) !== group) continue;
      const entries = changetype<usize>(slice.entries) + 8 * LANES * index;
      const value = at + 4 * Diagonal.Value;
      ints(at)[Diagonal.Offset] = slice.offsets[index];
      ints(at)[Diagonal.Lanes] = lanes;
      store<u64>(value, bytes);
      if (lanes & VARYING) {
        copyDiagonal(writer.nextValue + bytes, entries, valueBytes);
        bytes += LANES * valueBytes;
      } else if (A.valueBytes === 4) store<f32>(value, load<f64>(entries) as f32);
      else store<f64>(value, load<f64>(entries));
      at += 4 * Diagonal.Words;
    }
    ints(header)[group] = ((at - start) / (4 * Diagonal.Words)) as i32;
  }
  ints(header)[Pattern.ValueBytes] = bytes as i32;
  writer.nextValue += bytes;
  return at;
}

/** Takes a lane's gaps out of a pattern, and returns a bit for each diagonal that it has. */
function completeLane(pattern: usize, end: usize, lane: i32): i32 {
  let present = 0;
  for (let at = pattern + 4 * Pattern.Words, k = 0; at < end; at += 4 * Diagonal.Words, k++) {
    present |= ((ints(at)[Diagonal.Lanes] >> lane) & 1) << k;
    ints(at)[Diagonal.Lanes] |= 1 << lane;
  }
  return present;
}

/** Appends whole slices from row `first`, unless they share too few offsets or would pass the address `limit`. */
export function writeDiagonals(
  writer: DiagonalWriter,
  A: Source,
  first: i32,
  count: i32,
  output: Output,
  limit: usize,
): bool {
  const table = output.end;
  // Until the end, a run has the address of its pattern in the draft.
  let run = table - 4 * Run.Words;
  let drafted = writer.draft;
  let patch = writer.patches;
  const firstValue = aligned(table + (4 * Run.Words * count) / LANES, 16);
  writer.nextValue = firstValue;
  for (let row = first, used = 0; row < first + count; row += LANES) {
    const diagonals = findDiagonals(
      writer.slice,
      A,
      row,
      mostDiagonals(A.rowPtr[row + LANES] - A.rowPtr[first]) - used,
    );
    if (diagonals < 0) return false;
    used += diagonals;
    const patched = diagonals <= MOST_PATCHED_DIAGONALS ? lanesToPatch(writer) : 0;
    const end = draftPattern(writer, drafted, patched, A, output.valueBytes);
    const firstPatch = patch;
    for (let left = patched; left !== 0; left &= left - 1, patch += 4 * Patch.Words) {
      ints(patch)[Patch.Row] = ctz(left);
      ints(patch)[Patch.Diagonals] = completeLane(drafted, end, ctz(left));
    }
    if (row === first || !areEqual(ints(run)[Run.Pattern], drafted, end - drafted)) {
      run += 4 * Run.Words;
      ints(run)[Run.Pattern] = drafted as i32;
      ints(run)[Run.Slices] = 0;
      ints(run)[Run.Patches] = 0;
      drafted = end;
    }
    for (let at = firstPatch; at < patch; at += 4 * Patch.Words) ints(at)[Patch.Row] += ints(run)[Run.Slices] * LANES;
    ints(run)[Run.Patches] += popcnt(patched);
    ints(run)[Run.Slices]++;
    if (writer.nextValue + (drafted - writer.draft) + aligned(patch - writer.patches, 16) > limit) return false;
  }
  output.end = writer.nextValue > firstValue ? writer.nextValue : aligned(run + 4 * Run.Words, 16);
  for (let at = table; at <= run; at += 4 * Run.Words) {
    const pattern: usize = ints(at)[Run.Pattern];
    const end: usize = at < run ? ints(at + 4 * Run.Words)[Run.Pattern] : (drafted as i32);
    ints(at)[Run.Pattern] = (share(writer, output, pattern, end - pattern) - table) as i32;
  }
  output.extra = share(writer, output, writer.patches, patch - writer.patches);
  return true;
}
