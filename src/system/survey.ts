/** One pass over the rows on the host, which finds what `device/survey.ts` lists. */
import { rowRangesOf } from '../device/bands.js';
import { DWARFED, MOST_OFF_DIAGONAL, mergeSurveys, ROUNDINGS, type RowSizes, type Survey } from '../device/survey.js';
import { epsilonOf, partsOf } from '../matrix/dtype.js';
import type { Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { type LocalRows, modulus, piecesOfRows } from './rows.js';

/** A literal has fixed fields, unlike an object that is built key by key, so the pass updates them in place. */
function surveyOfNoRows(): Survey {
  return {
    positiveDiagonals: 0,
    negativeDiagonals: 0,
    zeroDiagonals: 0,
    emptyRows: 0,
    loneDiagonals: 0,
    balancedRows: 0,
    lengthSquares: 0,
    excess: 0,
    excessSquares: 0,
    offDiagonal: 0,
    smallestEntry: Infinity,
    smallestRow: Infinity,
    smallestDiagonal: Infinity,
    largest: 0,
  };
}

function surveyRange(
  pieces: readonly CsrMatrix[],
  { rows, diagonals }: Partial<RowSizes>,
  found: Survey,
  first: number,
  end: number,
): void {
  const parts = partsOf(pieces[0].dtype);
  const rounding = ROUNDINGS * epsilonOf(pieces[0].dtype);
  const [{ rowPtr: starts, colIdx: columns, values: entries }] = pieces;
  // A real block has a loop of its own, which takes half the time.
  const firstOther = parts === 1 ? 1 : 0;
  let smallest = Infinity;
  for (let i = first; i < end; i++) {
    let largest = 0;
    let others = 0;
    let length = 0;
    let sumRe = 0;
    let sumIm = 0;
    let pivotRe = 0;
    let pivotIm = 0;
    if (parts === 1) length = starts[i + 1] - starts[i];
    for (let k = starts[i], last = k + length; k < last; k++) {
      const entry = entries[k];
      const size = Math.abs(entry);
      if (size > largest) largest = size;
      if (size < smallest && size > 0) smallest = size;
      sumRe += entry;
      if (columns[k] === i) pivotRe = entry;
      else others += size;
    }
    for (let piece = firstOther; piece < pieces.length; piece++) {
      const { rowPtr, colIdx, values } = pieces[piece];
      length += rowPtr[i + 1] - rowPtr[i];
      for (let k = rowPtr[i], last = rowPtr[i + 1]; k < last; k++) {
        const re = values[parts * k];
        const im = parts === 1 ? 0 : values[2 * k + 1];
        const size = parts === 1 ? Math.abs(re) : modulus(re, im);
        if (size > largest) largest = size;
        if (size < smallest && size > 0) smallest = size;
        sumRe += re;
        sumIm += im;
        if (colIdx[k] === i) {
          pivotRe = re;
          pivotIm = im;
        } else others += size;
      }
    }
    const pivot = modulus(pivotRe, pivotIm);
    if (Number.isNaN(pivot + others)) largest = Infinity;
    if (rows) rows[i] = largest;
    if (diagonals) diagonals[i] = pivot;
    if (largest > found.largest) found.largest = largest;
    if (largest === 0) found.emptyRows++;
    else if (largest < found.smallestRow) found.smallestRow = largest;
    if (modulus(sumRe, sumIm) <= rounding * (pivot + others)) found.balancedRows++;
    found.lengthSquares += length * length;
    if (pivot === 0) {
      found.zeroDiagonals++;
      continue;
    }
    if (pivot < found.smallestDiagonal) found.smallestDiagonal = pivot;
    if (pivotIm === 0 && pivotRe > 0) found.positiveDiagonals++;
    else if (pivotIm === 0) found.negativeDiagonals++;
    if (others <= DWARFED * pivot) found.loneDiagonals++;
    const ratio = pivotIm === 0 ? sumRe / pivotRe : (sumRe * (pivotRe / pivot) + sumIm * (pivotIm / pivot)) / pivot;
    const excess = Math.max(-1, Math.min(1, ratio));
    found.offDiagonal += Math.min(others / pivot, MOST_OFF_DIAGONAL);
    found.excess += excess;
    found.excessSquares += excess * excess;
  }
  found.smallestEntry = smallest;
}

/** The survey of the process's own rows. It fills the arrays of `sizes` on the way. */
export function* surveyRows(rows: LocalRows, sizes: Partial<RowSizes> = {}): Steps<Survey> {
  const surveys: Survey[] = [];
  for (const [first, end] of rowRangesOf(rows.block.rowPtr, partsOf(rows.block.dtype))) {
    const found = surveyOfNoRows();
    surveys.push(found);
    yield surveyRange(piecesOfRows(rows), sizes, found, first, end);
  }
  return mergeSurveys(surveys);
}
