/** The passes of `system/survey.ts` and `system/symmetry.ts` over a real CSR matrix, on all threads and with their bits. */
import { type Ints, ints, type Reals, reals } from '../../../../runtime/kernels/arrays';
import { pair } from '../../../../runtime/kernels/lanes';
import { Next, newTask, parallelFor, stopJob, Task, threadScratch } from '../../../../runtime/kernels/tasks';
import { placeOf, type Source, valueAt } from './source';

/** In the order of `SUMMED` and `LEAST` of `device/survey.ts`, and then the largest. */
enum Field {
  PositiveDiagonals,
  NegativeDiagonals,
  ZeroDiagonals,
  EmptyRows,
  LoneDiagonals,
  BalancedRows,
  LengthSquares,
  Excess,
  ExcessSquares,
  OffDiagonal,
  SmallestEntry,
  SmallestRow,
  SmallestDiagonal,
  Largest,
  Count,
}

/** As in `device/survey.ts`. */
const DWARFED: f64 = 1e-10;
const MOST_OFF_DIAGONAL: f64 = 8;
/** The rows for which the test of symmetry remembers a place. */
const HINTS = 16384;

@unmanaged
class Pass extends Task {
  A: Source;
  /** The first row of each range, and then the number of rows. */
  starts: Ints;
  ranges: i32;
  rounding: f64;
  /** The fields of each range. */
  fields: usize;
  /** The sizes of the rows and of their diagonal entries. A survey may have neither. */
  sizes: usize;
  diagonals: usize;
  /** The test of symmetry takes the lower triangle in phase 1, and the upper one only if some of it is `unmet` by that. */
  phase: i32;
  unmet: i32;
}

/** Zeros become infinite, so that a minimum passes over them. */
// @inline
function unlessZero(sizes: v128): v128 {
  return v128.or(sizes, v128.and(f64x2.eq(sizes, f64x2.splat(0)), f64x2.splat(Infinity)));
}

/** Each pair of fields is a vector, and a comparison that holds is −1 in its lane. The scalar forms would branch. */
function surveyRange<S>(pass: Pass, range: i32): void {
  const rowPtr = pass.A.rowPtr;
  const colIdx = pass.A.colIdx;
  const values = pass.A.values;
  const zero = f64x2.splat(0);
  let signs = zero;
  let zeros = zero;
  let small = zero;
  let squares = zero;
  let ratios = zero;
  let smallestEntry = f64x2.splat(Infinity);
  let smallest = smallestEntry;
  let largest = zero;
  for (let i = pass.starts[range], to = pass.starts[range + 1]; i < to; i++) {
    let most = zero;
    // The sum of the row, and that of the sizes off the diagonal.
    let sums = zero;
    let diagonal = zero;
    for (let k = rowPtr[i], end = rowPtr[i + 1]; k < end; k++) {
      const value = f64x2.splat(valueAt<S>(values, k));
      const size = f64x2.abs(value);
      const isDiagonal = i32x4.eq(v128.load32_splat(changetype<usize>(colIdx) + 4 * k), i32x4.splat(i));
      most = f64x2.pmax(most, size);
      smallestEntry = f64x2.pmin(smallestEntry, unlessZero(size));
      diagonal = v128.or(diagonal, v128.and(value, isDiagonal));
      sums = f64x2.add(sums, v128.shuffle<f64>(value, v128.andnot(size, isDiagonal), 0, 2));
    }
    const pivot = f64x2.abs(diagonal);
    const size = f64x2.extract_lane(pivot, 0);
    const others = f64x2.extract_lane(sums, 1);
    if (!(size + others >= 0)) most = f64x2.splat(Infinity);
    const sizes = v128.shuffle<f64>(pivot, most, 0, 2);
    if (pass.sizes) {
      v128.store64_lane(pass.diagonals + 8 * i, sizes, 0);
      v128.store64_lane(pass.sizes + 8 * i, sizes, 1);
    }
    largest = f64x2.pmax(largest, most);
    smallest = f64x2.pmin(smallest, unlessZero(sizes));
    zeros = i64x2.sub(zeros, f64x2.eq(sizes, zero));
    signs = i64x2.sub(signs, f64x2.gt(v128.xor(diagonal, f64x2(0, -0.0)), zero));
    const bounds = pair(pass.rounding * (size + others), size === 0 ? -1 : DWARFED * size);
    small = i64x2.sub(small, f64x2.le(f64x2.abs(sums), bounds));
    const quotients = v128.and(f64x2.div(sums, v128.shuffle<f64>(diagonal, pivot, 0, 2)), f64x2.ne(pivot, zero));
    const held = f64x2.pmax(f64x2.pmin(quotients, pair(1, MOST_OFF_DIAGONAL)), f64x2.splat(-1));
    const toSquare = f64x2.replace_lane(held, 1, (rowPtr[i + 1] - rowPtr[i]) as f64);
    ratios = f64x2.add(ratios, held);
    squares = f64x2.add(squares, f64x2.mul(toSquare, toSquare));
  }
  const found = reals(pass.fields + 8 * Field.Count * range);
  found[Field.PositiveDiagonals] = i64x2.extract_lane(signs, 0) as f64;
  found[Field.NegativeDiagonals] = i64x2.extract_lane(signs, 1) as f64;
  found[Field.ZeroDiagonals] = i64x2.extract_lane(zeros, 0) as f64;
  found[Field.EmptyRows] = i64x2.extract_lane(zeros, 1) as f64;
  found[Field.BalancedRows] = i64x2.extract_lane(small, 0) as f64;
  found[Field.LoneDiagonals] = i64x2.extract_lane(small, 1) as f64;
  found[Field.Excess] = f64x2.extract_lane(ratios, 0);
  found[Field.OffDiagonal] = f64x2.extract_lane(ratios, 1);
  found[Field.ExcessSquares] = f64x2.extract_lane(squares, 0);
  found[Field.LengthSquares] = f64x2.extract_lane(squares, 1);
  found[Field.SmallestEntry] = f64x2.extract_lane(smallestEntry, 0);
  found[Field.SmallestDiagonal] = f64x2.extract_lane(smallest, 0);
  found[Field.SmallestRow] = f64x2.extract_lane(smallest, 1);
  found[Field.Largest] = f64x2.extract_lane(largest, 0);
}

/**
 * Stops the job at an entry on one side of the diagonal that does not match its mirror image. The images in a row are
 * met in order, so the place after the last one is tried before a search.
 */
function mirrorRange<S>(pass: Pass, range: i32): void {
  const rowPtr = pass.A.rowPtr;
  const colIdx = pass.A.colIdx;
  const values = pass.A.values;
  const sizes: Reals = reals(pass.sizes);
  const hints = ints(threadScratch(4 * HINTS));
  const isUpper = pass.phase > 1;
  let unmet = 0;
  for (let i = pass.starts[range], to = pass.starts[range + 1]; i < to; i++) {
    const middle = placeOf(rowPtr, colIdx, i, i);
    const end = rowPtr[i + 1];
    const above = middle + ((middle < end && colIdx[middle] <= i) as i32);
    hints[i & (HINTS - 1)] = above;
    unmet += end - above;
    for (let k = isUpper ? above : rowPtr[i], last = isUpper ? end : above; k < last; k++) {
      const j = colIdx[k];
      if (j === i) continue;
      let at = hints[j & (HINTS - 1)];
      if (at < rowPtr[j] || at >= rowPtr[j + 1] || colIdx[at] !== i) at = placeOf(rowPtr, colIdx, j, i);
      hints[j & (HINTS - 1)] = at + 1;
      const isStored = at < rowPtr[j + 1] && colIdx[at] === i;
      unmet -= isStored as i32;
      const gap = abs(valueAt<S>(values, k) - (isStored ? valueAt<S>(values, at) : 0));
      if (gap === 0 || gap <= pass.rounding * min(sizes[i], sizes[j])) continue;
      stopJob();
      return;
    }
  }
  atomic.add<i32>(changetype<usize>(pass) + offsetof<Pass>('unmet'), unmet);
}

function runRange(pass: Pass, range: i32): void {
  if (pass.A.valueBytes === 4) pass.fields ? surveyRange<f32>(pass, range) : mirrorRange<f32>(pass, range);
  else pass.fields ? surveyRange<f64>(pass, range) : mirrorRange<f64>(pass, range);
}

function stepPass(pass: Pass): Next {
  if (pass.phase++ === 0 || pass.unmet > 0) parallelFor<Pass>(pass.ranges, runRange);
  return pass.fields || pass.phase > 1 ? Next.Done : Next.Again;
}

/** With `fields` it is the survey, and without them the test of symmetry. */
export function passTask(
  A: Source,
  starts: Ints,
  ranges: i32,
  rounding: f64,
  fields: usize,
  sizes: usize,
  diagonals: usize,
): Pass {
  const pass = newTask<Pass>(stepPass);
  pass.A = A;
  pass.starts = starts;
  pass.ranges = ranges;
  pass.rounding = rounding;
  pass.fields = fields;
  pass.sizes = sizes;
  pass.diagonals = diagonals;
  return pass;
}
