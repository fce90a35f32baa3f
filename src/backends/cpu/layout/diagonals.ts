/** Slices whose rows share their column offsets, stored as diagonals: no indices, and one value where it repeats. */

import { roundUp } from '../../../matrix/bytes.js';
import { arrayTypeOf, type Values } from '../../../matrix/dtype.js';
import type { CsrMatrix } from '../../../matrix/types.js';
import type { LayoutBuffer } from './buffer.js';
import {
  ALL_LANES,
  Diagonal,
  DIAGONAL_SLICE_ROWS as LANES,
  Patch,
  Pattern,
  PIECE_ROWS,
  Run,
  VARYING,
} from './format.js';

/** Lanes for each entry, beyond which gathering the entries is faster than masking the empty lanes. */
const MAX_LANES_PER_ENTRY = 1.5;
/**
 * A slice with up to this many incomplete rows is taken as whole and patched, so that its run goes on. That
 * made CG on grids 64 and 48 wide 12 to 18% faster. A patch takes about 10 ns, so more would not pay.
 */
const MOST_PATCHES = 2;
/** A patch has a bit for each. */
const MOST_PATCHED_DIAGONALS = 32;
/** Past every offset. */
const NO_OFFSET = 0x7fffffff;

function firstLaneOf(lanes: number): number {
  return 31 - Math.clz32(lanes & -lanes);
}

/** Which of a pattern's counts a diagonal belongs to. */
function groupOf(lanes: number): Pattern {
  if (lanes === ALL_LANES) return Pattern.Constants;
  return lanes === (ALL_LANES | VARYING) ? Pattern.Varying : Pattern.Masked;
}

export class DiagonalWriter {
  private readonly A: CsrMatrix;
  private readonly output: LayoutBuffer;
  /** The diagonals of the slice in hand, by ascending offset. Some may be empty. */
  private count = 0;
  private offsets: Int32Array;
  private merged: Int32Array;
  private readonly lanes: Int32Array;
  private readonly entries: Values;
  /** The patterns of the piece in hand, which are stored only when all of it has proved suitable. */
  private readonly draft: Int32Array;
  private readonly draftValues: Values;
  private draftEnd = 0;
  private nextValue = 0;
  /** The patches of the piece in hand, whose rows count from its start. */
  private readonly patches = new Int32Array((MOST_PATCHES * Patch.Words * PIECE_ROWS) / LANES);
  private patchesEnd = 0;
  private lastLacking = 0;

  constructor(A: CsrMatrix, output: LayoutBuffer, maxEntries: number) {
    const most = Math.ceil((MAX_LANES_PER_ENTRY * maxEntries) / LANES) + 2;
    this.A = A;
    this.output = output;
    this.offsets = new Int32Array(most);
    this.merged = new Int32Array(most);
    this.lanes = new Int32Array(most);
    this.entries = new (arrayTypeOf(A.dtype))(most * LANES);
    this.draft = new Int32Array(most * Diagonal.Words + (PIECE_ROWS / LANES) * Pattern.Words);
    this.draftValues = new (arrayTypeOf(A.dtype))(this.draft.buffer as ArrayBuffer);
  }

  /**
   * Appends whole slices from row `first`, unless they share too few offsets or would pass the offset `limit`.
   * Returns the offset of their patches.
   */
  write(first: number, count: number, limit: number): number | undefined {
    const { output, A, patches } = this;
    const size = A.values.BYTES_PER_ELEMENT;
    const table = output.end / 4;
    const ends = [0];
    this.draftEnd = 0;
    this.patchesEnd = 0;
    this.nextValue = roundUp(output.end + (4 * Run.Words * count) / LANES, 16) / size;
    for (let row = first, used = 0; row < first + count; row += LANES) {
      const most = (MAX_LANES_PER_ENTRY * (A.rowPtr[row + LANES] - A.rowPtr[first])) / LANES + 1 - used;
      const diagonals = this.findDiagonals(row, most);
      if (diagonals < 0) return undefined;
      used += diagonals;
      this.draftPattern(row - first, diagonals <= MOST_PATCHED_DIAGONALS ? this.lanesToPatch() : 0);
      if (this.nextValue * size + 4 * this.draftEnd + roundUp(4 * this.patchesEnd, 16) > limit) return undefined;
      ends.push(this.draftEnd);
    }
    output.end = this.nextValue * size;
    for (let slice = 0, run = table - Run.Words, patch = 0; slice < count / LANES; slice++) {
      const pattern = output.share(this.draft, ends[slice], ends[slice + 1]);
      if (slice === 0 || pattern !== output.words[run + Run.Pattern]) {
        run += Run.Words;
        output.words[run + Run.Pattern] = pattern;
        output.words[run + Run.Slices] = 0;
        output.words[run + Run.Patches] = 0;
      }
      for (; patch < this.patchesEnd && patches[patch + Patch.Row] < (slice + 1) * LANES; patch += Patch.Words) {
        patches[patch + Patch.Row] -= (slice - output.words[run + Run.Slices]) * LANES;
        output.words[run + Run.Patches]++;
      }
      output.words[run + Run.Slices]++;
    }
    return output.share(patches, 0, this.patchesEnd);
  }

  /** The lanes of the slice in hand that lack an entry, if they are few. Slices that lack the same form a run as they are. */
  private lanesToPatch(): number {
    let lacking = 0;
    for (let index = 0; index < this.count; index++)
      if (this.lanes[index] !== 0) lacking |= ~this.lanes[index] & ALL_LANES;
    const isRepeat = lacking === this.lastLacking;
    this.lastLacking = lacking;
    let others = lacking;
    for (let k = 0; k < MOST_PATCHES; k++) others &= others - 1;
    return others === 0 && !isRepeat ? lacking : 0;
  }

  /** Finds the diagonals of a slice. Returns their number, or −1 if there are more than `most`. */
  private findDiagonals(row: number, most: number): number {
    // Neighbouring slices mostly have the same offsets.
    if (!this.spread(row)) {
      this.count = 0;
      for (let lane = 0; lane < LANES; lane++) if (!this.addOffsets(row + lane, most)) return -1;
      this.spread(row);
    }
    let used = 0;
    for (let index = 0; index < this.count; index++) {
      if (this.lanes[index] === 0) continue;
      this.markIfVarying(index);
      used++;
    }
    return used > most ? -1 : used;
  }

  /** Merges the offsets of a row into those known, unless that makes more than `most`. */
  private addOffsets(row: number, most: number): boolean {
    const { rowPtr, colIdx } = this.A;
    const { offsets, merged, count } = this;
    let length = 0;
    for (let index = 0, k = rowPtr[row]; index < count || k < rowPtr[row + 1]; ) {
      const known = index < count ? offsets[index] : NO_OFFSET;
      const own = k < rowPtr[row + 1] ? colIdx[k] - row : NO_OFFSET;
      if (length >= most) return false;
      merged[length++] = Math.min(known, own);
      if (known <= own) index++;
      if (own <= known) k++;
    }
    this.offsets = merged;
    this.merged = offsets;
    this.count = length;
    return true;
  }

  /** Puts each entry of a slice on its diagonal. Returns false at one whose offset is not known. */
  private spread(first: number): boolean {
    const { rowPtr, colIdx, values } = this.A;
    const { offsets, lanes, entries, count } = this;
    for (let index = 0; index < count; index++) lanes[index] = 0;
    for (let lane = 0, k = rowPtr[first]; lane < LANES; lane++) {
      for (let index = 0, end = rowPtr[first + lane + 1]; k < end; k++, index++) {
        const offset = colIdx[k] - first - lane;
        while (index < count && offsets[index] !== offset) index++;
        if (index >= count) return false;
        lanes[index] |= 1 << lane;
        entries[index * LANES + lane] = values[k];
      }
    }
    return true;
  }

  /** The lanes without an entry take the value of the first that has one. */
  private markIfVarying(index: number): void {
    const { entries } = this;
    const lanes = this.lanes[index];
    const start = index * LANES;
    const value = entries[start + firstLaneOf(lanes)];
    for (let lane = 0; lane < LANES; lane++) {
      if (!(lanes & (1 << lane))) entries[start + lane] = value;
      else if (entries[start + lane] !== value) this.lanes[index] = lanes | VARYING;
    }
  }

  /** Adds the slice's pattern and patches to the draft, and the values that vary to the output. */
  private draftPattern(row: number, patched: number): void {
    const { draft, entries, lanes } = this;
    const { values } = this.output;
    const size = values.BYTES_PER_ELEMENT;
    const header = this.draftEnd;
    const firstValue = this.nextValue;
    let at = header + Pattern.Words;
    let next = firstValue;
    for (let group = Pattern.Constants; group <= Pattern.Masked; group++) {
      const start = at;
      for (let index = 0; index < this.count; index++) {
        if (lanes[index] === 0 || groupOf(lanes[index] | patched) !== group) continue;
        draft[at + Diagonal.Offset] = this.offsets[index];
        draft[at + Diagonal.Lanes] = lanes[index];
        draft[at + Diagonal.Value] = (next - firstValue) * size;
        draft[at + Diagonal.Value + 1] = 0;
        if (lanes[index] & VARYING) for (let k = 0; k < LANES; k++) values[next++] = entries[index * LANES + k];
        else this.draftValues[((at + Diagonal.Value) * 4) / size] = entries[index * LANES];
        at += Diagonal.Words;
      }
      draft[header + group] = (at - start) / Diagonal.Words;
    }
    draft[header + Pattern.ValueBytes] = (next - firstValue) * size;
    this.draftEnd = at;
    this.nextValue = next;
    if (patched !== 0) this.draftPatches(header + Pattern.Words, row, patched);
  }

  /** Moves what the last pattern of the draft, whose diagonals start at `first`, says of those lanes into patches. */
  private draftPatches(first: number, row: number, patched: number): void {
    const { draft, patches } = this;
    for (let left = patched; left !== 0; left &= left - 1) {
      const lane = firstLaneOf(left);
      let present = 0;
      for (let at = first, k = 0; at < this.draftEnd; at += Diagonal.Words, k++) {
        present |= ((draft[at + Diagonal.Lanes] >> lane) & 1) << k;
        draft[at + Diagonal.Lanes] |= 1 << lane;
      }
      patches[this.patchesEnd + Patch.Row] = row + lane;
      patches[this.patchesEnd + Patch.Diagonals] = present;
      this.patchesEnd += Patch.Words;
    }
  }
}
