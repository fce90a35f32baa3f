/**
 * Left-looking sparse elimination with threshold partial pivoting (Gilbert and Peierls, 1988), on the transpose: each
 * row is solved against the rows before it, and the pivot is chosen among columns. A heap orders the updates, as in
 * ILUT (Saad, 1994). A depth-first search would also visit all that a dropped entry reaches, which can cost n a row.
 */

import { partsOf } from '../../matrix/dtype.js';
import { recycled } from '../../matrix/recycling.js';
import type { Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';
import type { Scaling } from '../../ordering/matching.js';
import { modulus, multiplyBy, type Parts, setInverse, setReal, setScaled } from './arithmetic.js';
import { KeptEntries } from './dropping.js';
import { HUGE_ENTRY, type Permutation, TINY_PIVOT, type Triangles } from './factors.js';
import { GrowingTriangle } from './growing-triangle.js';
import { Heap } from './heap.js';
import { eachRow, fill } from './loops.js';

/** The planned pivot is taken if it is this share of the largest candidate. */
const PLANNED_THRESHOLD = 0.01;
/** Otherwise, of the candidates with this share, the one that the plan has first: it tends to fill least. */
const OTHER_THRESHOLD = 0.5;
/** Rows of one supernode that are subtracted in one pass. The scattered stores bound the speed, not the arithmetic. */
const PANEL = 4;
/** Shorter rows gain nothing from panels, and are not sorted for them. */
const PANEL_LENGTH = 12;

/** The state of a factorization between two rows. */
export class Elimination {
  private readonly A: CsrMatrix;
  private readonly parts: Parts;
  private readonly scaling: Scaling;
  private readonly plan: Permutation;
  private readonly lower: GrowingTriangle;
  private readonly upper: GrowingTriangle;
  private readonly inversePivots: Float64Array;
  private readonly pivotSize: Float64Array;
  /** How many rows of `upper` just before this one each hold the next one's columns and then its pivot's. */
  private readonly nested: Int32Array;
  /** Columns are labelled by the step for which the plan has them. */
  private readonly labelOf: Int32Array;
  /** The step at which a column was the pivot, or is now to be, and the reverse. */
  private readonly stepOf: Int32Array;
  private readonly columnAt: Int32Array;

  /** The rows that have been eliminated. */
  step = 0;
  /** The row at work, scattered. `touchedAt` is the last step at which a column had a value. */
  private readonly row: Float64Array;
  private readonly touchedAt: Int32Array;
  /** The earlier rows that are still to be subtracted from it, and the columns that could be its pivot. */
  private readonly pending: Heap;
  private readonly candidates: Int32Array;
  private candidateCount = 0;
  private readonly kept: KeptEntries;
  private readonly multipliers = recycled(Float64Array, PANEL);

  /** Each triangle starts with `room` for entries, and one row more. */
  constructor(A: CsrMatrix, scaling: Scaling, plan: Permutation, dropTolerance: number, room: number) {
    const n = A.rows;
    this.A = A;
    this.parts = partsOf(A.dtype);
    this.scaling = scaling;
    this.plan = plan;
    this.lower = new GrowingTriangle(this.parts, n, room);
    this.upper = new GrowingTriangle(this.parts, n, room);
    this.inversePivots = recycled(Float64Array, this.parts * n);
    this.pivotSize = recycled(Float64Array, n);
    this.nested = recycled(Int32Array, n + PANEL);
    this.labelOf = recycled(Int32Array, n);
    this.stepOf = recycled(Int32Array, n);
    this.columnAt = recycled(Int32Array, n);
    this.row = recycled(Float64Array, this.parts * n);
    this.touchedAt = recycled(Int32Array, n);
    this.pending = new Heap(n);
    this.candidates = recycled(Int32Array, n);
    this.kept = new KeptEntries(n, dropTolerance);
  }

  get truncated(): boolean {
    return this.kept.truncated;
  }

  /** The entries stored so far, off the diagonal. */
  get fill(): number {
    return this.lower.entries + this.upper.entries;
  }

  /** Takes in the column that the plan has for a step. All come before the first row. Returns the work. */
  label(step: number): number {
    this.labelOf[this.plan.columns[step]] = step;
    this.stepOf[step] = step;
    this.columnAt[step] = step;
    this.touchedAt[step] = -1;
    return 1;
  }

  /** Whether the next row is sure to fit. */
  get hasRoom(): boolean {
    return this.lower.hasRoom && this.upper.hasRoom;
  }

  *makeRoom(): Steps {
    for (const triangle of [this.lower, this.upper]) if (!triangle.hasRoom) yield* triangle.grow();
  }

  /** Eliminates the next row, for which there must be room, storing at most `allowance` entries beside its pivot. Returns the work. */
  advance(allowance: number): number {
    const { parts, row, pending, step, kept } = this;
    kept.startRow(allowance);
    let work = this.load(this.plan.rows[step]);
    while (pending.size > 0) {
      const earlier = pending.pop();
      if (!this.keep(this.columnAt[earlier], earlier)) continue;
      const isPanel = parts === 1 && this.nested[earlier + PANEL - 1] >= PANEL - 1;
      work += isPanel ? this.subtractPanel(earlier) : this.subtractRow(earlier, 0);
      kept.restrain();
    }
    const pivot = this.choosePivot();
    this.pivotSize[step] = modulus(parts, row, pivot);
    setInverse(parts, this.inversePivots, step, row, pivot);
    for (let k = 0; k < this.candidateCount; k++) {
      if (this.candidates[k] !== pivot) this.keep(this.candidates[k], step);
    }
    kept.trim();
    this.store(pivot);
    return work;
  }

  /** The factors, with their columns numbered by step, once every row is done. */
  *finish(): Steps<[Triangles, Permutation]> {
    const { parts, inversePivots, stepOf, plan } = this;
    const [lower, upper] = [this.lower.finish(), this.upper.finish()];
    yield* eachRow(upper.rowPtr, (_, start, end) => {
      for (let k = start; k < end; k++) upper.colIdx[k] = stepOf[upper.colIdx[k]];
    });
    const columns = yield* fill(recycled(Int32Array, stepOf.length), (step) => plan.columns[this.columnAt[step]]);
    return [
      { parts, lower, upper, inversePivots },
      { rows: plan.rows, columns },
    ];
  }

  private load(i: number): number {
    const { rowPtr, colIdx, values } = this.A;
    const { rowScale, columnScale } = this.scaling;
    this.candidateCount = 0;
    this.touch(this.columnAt[this.step]);
    for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) {
      const j = this.labelOf[colIdx[k]];
      if (this.touchedAt[j] !== this.step) this.touch(j);
      setScaled(this.parts, this.row, j, values, k, rowScale[i], columnScale[colIdx[k]]);
    }
    return rowPtr[i + 1] - rowPtr[i];
  }

  /** Adds column j to the row's pattern. */
  private touch(j: number): void {
    this.touchedAt[j] = this.step;
    setReal(this.parts, this.row, j, 0);
    if (this.stepOf[j] < this.step) this.pending.push(this.stepOf[j], this.stepOf[j]);
    else this.candidates[this.candidateCount++] = j;
  }

  /** Subtracts an earlier row, less its first `skipped` entries, to clear its pivot's column. Returns the work. */
  private subtractRow(earlier: number, skipped: number): number {
    const { row, touchedAt, step, parts } = this;
    const { rowPtr, colIdx, values } = this.upper;
    const start = rowPtr[earlier] + skipped;
    const end = rowPtr[earlier + 1];
    const j = this.columnAt[earlier];
    const re = row[parts * j];
    if (parts === 1) {
      for (let k = start; k < end; k++) {
        const target = colIdx[k];
        if (touchedAt[target] !== step) this.touch(target);
        row[target] -= re * values[k];
      }
    } else {
      const im = row[2 * j + 1];
      for (let k = start; k < end; k++) {
        const target = colIdx[k];
        if (touchedAt[target] !== step) this.touch(target);
        row[2 * target] -= re * values[2 * k] - im * values[2 * k + 1];
        row[2 * target + 1] -= re * values[2 * k + 1] + im * values[2 * k];
      }
    }
    return end - start;
  }

  /** Subtracts four nested real rows: their own ends one by one, then the columns that they share together. */
  private subtractPanel(first: number): number {
    const { row, touchedAt, step, multipliers } = this;
    const { rowPtr, colIdx, values } = this.upper;
    const shared = rowPtr[first + PANEL] - rowPtr[first + PANEL - 1];
    for (let k = 0; k < PANEL; k++) {
      const earlier = k === 0 ? first : this.pending.pop();
      const isKept = k === 0 || this.keep(this.columnAt[earlier], earlier);
      multipliers[k] = isKept ? row[this.columnAt[earlier]] : 0;
      if (isKept) this.subtractRow(earlier, shared);
    }
    const a = multipliers[0];
    const b = multipliers[1];
    const c = multipliers[2];
    const d = multipliers[3];
    // Each row is one entry shorter than the one before it.
    const toB = shared + 3;
    const toC = toB + shared + 2;
    const toD = toC + shared + 1;
    for (let k = rowPtr[first], end = k + shared; k < end; k++) {
      const target = colIdx[k];
      if (touchedAt[target] !== step) this.touch(target);
      row[target] -= a * values[k] + b * values[k + toB] + (c * values[k + toC] + d * values[k + toD]);
    }
    return PANEL * shared;
  }

  /** An entry is small only if it is so both beside the pivot of step `owner` and beside the scaled matrix's 1. */
  private keep(j: number, owner: number): boolean {
    return this.kept.offer(j, modulus(this.parts, this.row, j) / Math.min(this.pivotSize[owner], 1));
  }

  /** A row with no usable candidate, as a singular matrix has, gets the pivot 1 in its planned column. */
  private choosePivot(): number {
    const { parts, row, candidates, stepOf } = this;
    const planned = this.columnAt[this.step];
    let largest = 0;
    for (let k = 0; k < this.candidateCount; k++) largest = Math.max(largest, modulus(parts, row, candidates[k]));
    if (!(largest >= TINY_PIVOT && largest < HUGE_ENTRY)) {
      this.candidateCount = 0;
      setReal(parts, row, planned, 1);
      return planned;
    }
    if (modulus(parts, row, planned) >= PLANNED_THRESHOLD * largest) return planned;
    let earliest = Infinity;
    for (let k = 0; k < this.candidateCount; k++) {
      const j = candidates[k];
      if (modulus(parts, row, j) >= OTHER_THRESHOLD * largest) earliest = Math.min(earliest, stepOf[j]);
    }
    return this.columnAt[earliest];
  }

  private store(pivot: number): void {
    const { parts, row, step, stepOf, columnAt, lower, upper, kept, candidates } = this;
    // The row that was to have this pivot gets the planned column in exchange.
    const planned = columnAt[step];
    stepOf[planned] = stepOf[pivot];
    columnAt[stepOf[planned]] = planned;
    stepOf[pivot] = step;
    columnAt[step] = pivot;
    let count = 0;
    for (let k = 0; k < kept.count; k++) {
      const j = kept.columns[k];
      if (stepOf[j] < step) lower.push(stepOf[j], row, j);
      else candidates[count++] = j;
    }
    // In descending order, the rows of a supernode start alike and the coming pivots lie at their ends.
    if (count >= PANEL_LENGTH) candidates.subarray(0, count).sort();
    for (let k = count - 1; k >= 0; k--) {
      multiplyBy(parts, row, candidates[k], this.inversePivots, step);
      upper.push(candidates[k], row, candidates[k]);
    }
    lower.endRow(step);
    upper.endRow(step);
    if (count >= PANEL_LENGTH && upper.isNested(step, pivot)) this.nested[step] = this.nested[step - 1] + 1;
    this.step++;
  }
}
