/**
 * Matches rows to columns and scales a matrix. A good diagonal is kept and costs no search, and a symmetric pattern
 * stays nearly symmetric.
 */
import { type Ints, newInts, type Reals } from '../../runtime/kernels/arrays';
import { free } from '../../runtime/kernels/heap';
import { Next, newTask, type Task } from '../../runtime/kernels/tasks';
import { augmentation } from './augmentation';
import { fill } from './graph';
import {
  averageShifts,
  findDiagonal,
  freeSizes,
  logAt,
  measureColumns,
  OCTAVE,
  type Sizes,
  shiftByDiagonal,
  shiftColumns,
  shiftHollowColumns,
  shiftRows,
  shiftSymmetrically,
  writeScales,
} from './logarithms';
import { first, inOrder, NONE, Phased, spanOf } from './sweep';
import { freeUnits, newUnits, type Units, unitsByColumns, unitsByRegions } from './units';

enum Phase {
  Diagonal,
  /** Two starts for the duals: one that no scaling of rows affects, and one that no symmetric scaling does. */
  ByRows,
  ByDiagonal,
  HollowColumns,
  Rows,
  BetterStart,
  /**
   * A guess of units.ts replaces that start only if it leaves no diagonal entry too small. A few such rows may be an
   * interface, which does more harm than many scattered ones.
   */
  Guess,
  TryGuess,
  SettleGuess,
  MeasureColumns,
  Columns,
  Greedy,
  Search,
  Average,
  Symmetric,
  Write,
}

@unmanaged
class Matching extends Phased {
  sizes: Sizes;
  isSymmetric: bool;
  dominantByRows: i32;
  units: Units;
  guesses: i32;
  columnOf: Ints;
  rowOf: Ints;
  rowScale: Reals;
  columnScale: Reals;
}

function matchDiagonal(task: Matching): void {
  const sizes = task.sizes;
  for (let i = 0; i < sizes.n; i++) {
    const isGood = sizes.diagonal[i] + sizes.slack >= sizes.rowShifts[i] + sizes.columnShifts[i];
    task.columnOf[i] = task.rowOf[i] = isGood ? i : NONE;
  }
}

/** The cost of entry (i, j), which is large if it is not stored. */
function costOf(sizes: Sizes, i: i32, j: i32): i32 {
  return sizes.rowShifts[i] + sizes.columnShifts[j] - logAt(sizes, i, j);
}

/** Lets each free row change columns with a row that is free or on the diagonal, if both get large entries. */
function matchMirrors(task: Matching, from: i32, to: i32): void {
  const sizes = task.sizes;
  const columnOf = task.columnOf;
  for (let i = from; i < to; i++) {
    if (columnOf[i] !== NONE) continue;
    let best = NONE;
    let least = sizes.slack + 1;
    for (let k = sizes.rowPtr[i], end = sizes.rowPtr[i + 1]; k < end; k++) {
      const j = sizes.colIdx[k];
      const cost = sizes.rowShifts[i] + sizes.columnShifts[j] - sizes.logs[k];
      if (cost >= least || j === i || (columnOf[j] !== j && columnOf[j] !== NONE)) continue;
      best = j;
      least = cost;
    }
    if (best === NONE || costOf(sizes, best, i) > sizes.slack) continue;
    columnOf[i] = task.rowOf[i] = best;
    columnOf[best] = task.rowOf[best] = i;
  }
}

function pass(sizes: Sizes, kernel: (sizes: Sizes, from: i32, to: i32) => void): Next {
  return inOrder(sizes, sizes.n, spanOf(sizes.n, sizes.rowPtr[sizes.n]), kernel);
}

/** Exchanges the columns' shifts for those of the guess. */
function swapStart(task: Matching): Next {
  const sizes = task.sizes;
  const shifts = sizes.columnShifts;
  sizes.columnShifts = task.units.shifts;
  task.units.shifts = shifts;
  sizes.dominant = 0;
  return pass(sizes, shiftRows);
}

function nextGuess(task: Matching): Next {
  const sizes = task.sizes;
  if (task.guesses > 0) freeUnits(task.units);
  if (task.isSymmetric || task.guesses === 2 || sizes.dominant === sizes.onDiagonal) {
    task.phase = Phase.MeasureColumns;
    return Next.Again;
  }
  task.units = newUnits(sizes);
  const span = spanOf(sizes.n, sizes.rowPtr[sizes.n]);
  return inOrder(task.units, sizes.n, span, task.guesses++ === 0 ? unitsByColumns : unitsByRegions);
}

function step(task: Matching): Next {
  const sizes = task.sizes;
  const isDominant = sizes.dominant === sizes.n;
  switch (task.phase++) {
    case Phase.Diagonal:
      return pass(sizes, findDiagonal);
    case Phase.ByRows:
      return task.isSymmetric ? Next.Again : pass(sizes, shiftRows);
    case Phase.ByDiagonal:
      if (isDominant) {
        task.phase = Phase.Greedy;
        return Next.Again;
      }
      task.dominantByRows = sizes.dominant;
      sizes.dominant = 0;
      return pass(sizes, shiftByDiagonal);
    case Phase.HollowColumns:
      return pass(sizes, shiftHollowColumns);
    case Phase.Rows:
      return pass(sizes, shiftRows);
    case Phase.BetterStart:
      if (isDominant) task.phase = Phase.Greedy;
      if (task.isSymmetric || sizes.dominant > task.dominantByRows) return Next.Again;
      fill(sizes.columnShifts, sizes.n, 0);
      sizes.dominant = 0;
      return pass(sizes, shiftRows);
    case Phase.Guess:
      return nextGuess(task);
    case Phase.TryGuess:
      return swapStart(task);
    case Phase.SettleGuess:
      task.phase = Phase.Guess;
      return sizes.dominant === sizes.onDiagonal ? Next.Again : swapStart(task);
    case Phase.MeasureColumns:
      return pass(sizes, measureColumns);
    case Phase.Columns:
      return pass(sizes, shiftColumns);
    case Phase.Greedy:
      matchDiagonal(task);
      return isDominant ? Next.Again : inOrder(task, sizes.n, spanOf(sizes.n, sizes.rowPtr[sizes.n]), matchMirrors);
    case Phase.Search:
      return isDominant ? Next.Again : first(augmentation(sizes, task.columnOf, task.rowOf));
    case Phase.Average:
      return task.isSymmetric ? pass(sizes, averageShifts) : Next.Again;
    case Phase.Symmetric:
      return task.isSymmetric ? pass(sizes, shiftSymmetrically) : Next.Again;
  }
  writeScales(sizes.rowShifts, sizes.n, task.rowScale);
  writeScales(sizes.columnShifts, sizes.n, task.columnScale);
  free(task.rowOf);
  freeSizes(sizes);
  return Next.Done;
}

/**
 * Fills the three arrays and frees `sizes`. A row that a singular matrix leaves over gets NONE.
 * The slack is in powers of two.
 */
export function matching(
  sizes: Sizes,
  isSymmetric: bool,
  slack: i32,
  columnOf: Ints,
  rowScale: Reals,
  columnScale: Reals,
): Task {
  const task = newTask<Matching>(step);

  sizes.slack = slack * OCTAVE;
  task.sizes = sizes;
  task.isSymmetric = isSymmetric;
  task.columnOf = columnOf;
  task.rowOf = newInts(sizes.n);
  task.rowScale = rowScale;
  task.columnScale = columnScale;
  return task;
}
