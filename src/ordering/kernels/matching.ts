/**
 * Matches rows to columns and scales a matrix. Diagonal entries count for more than their size, so a good diagonal is
 * kept and costs no search, and a symmetric pattern stays nearly so.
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

enum Phase {
  Diagonal,
  /** Two starts for the duals: one that no scaling of rows affects, and one that no symmetric scaling does. */
  ByRows,
  ByDiagonal,
  HollowColumns,
  Rows,
  BetterStart,
  MeasureColumns,
  Columns,
  Search,
  /** The bonus is taken away, and the largest entries are brought to 1 again. */
  Rescale,
  Remeasure,
  Recolumns,
  Write,
}

@unmanaged
class Matching extends Phased {
  sizes: Sizes;
  isSymmetric: bool;
  dominantByRows: i32;
  columnOf: Ints;
  rowOf: Ints;
  rowScale: Reals;
  columnScale: Reals;
}

function matchDiagonal(task: Matching): void {
  const sizes = task.sizes;
  for (let i = 0; i < sizes.n; i++) {
    const isLargest = sizes.diagonal[i] + sizes.bonus === sizes.rowShifts[i] + sizes.columnShifts[i];
    task.columnOf[i] = task.rowOf[i] = isLargest ? i : NONE;
  }
}

function pass(sizes: Sizes, kernel: (sizes: Sizes, from: i32, to: i32) => void): Next {
  return inOrder(sizes, sizes.n, spanOf(sizes.n, sizes.rowPtr[sizes.n]), kernel);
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
        task.phase = Phase.Search;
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
      if (isDominant) task.phase = Phase.Search;
      if (task.isSymmetric || sizes.dominant > task.dominantByRows) return Next.Again;
      fill(sizes.columnShifts, sizes.n, 0);
      sizes.dominant = 0;
      return pass(sizes, shiftRows);
    case Phase.MeasureColumns:
      return pass(sizes, measureColumns);
    case Phase.Columns:
      return pass(sizes, shiftColumns);
    case Phase.Search:
      matchDiagonal(task);
      return isDominant ? Next.Again : first(augmentation(sizes, task.columnOf, task.rowOf));
    case Phase.Rescale:
      sizes.bonus = 0;
      return pass(sizes, task.isSymmetric ? averageShifts : shiftRows);
    case Phase.Remeasure:
      return pass(sizes, task.isSymmetric ? shiftSymmetrically : measureColumns);
    case Phase.Recolumns:
      return task.isSymmetric ? Next.Again : pass(sizes, shiftColumns);
  }
  writeScales(sizes.rowShifts, sizes.n, task.rowScale);
  writeScales(sizes.columnShifts, sizes.n, task.columnScale);
  free(task.rowOf);
  freeSizes(sizes);
  return Next.Done;
}

/** Fills the three arrays and frees `sizes`. A row that a singular matrix leaves over gets NONE. The bonus is in powers of two. */
export function matching(
  sizes: Sizes,
  isSymmetric: bool,
  bonus: i32,
  columnOf: Ints,
  rowScale: Reals,
  columnScale: Reals,
): Task {
  const task = newTask<Matching>(step);
  sizes.bonus = bonus * OCTAVE;
  task.sizes = sizes;
  task.isSymmetric = isSymmetric;
  task.columnOf = columnOf;
  task.rowOf = newInts(sizes.n);
  task.rowScale = rowScale;
  task.columnScale = columnScale;
  return task;
}
