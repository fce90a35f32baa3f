/** Finds the rows that only fix an unknown, and takes them and the caller's held unknowns out of the matrix. */

import { rowRangesOf } from '../device/bands.js';
import type { FixingRows } from '../device/entry-passes.js';
import { DWARFED, type RowSizes } from '../device/survey.js';
import { type DType, partsOf, unitScale } from '../matrix/dtype.js';
import { findEntry } from '../matrix/pattern.js';
import { recycled, recycledZeros } from '../matrix/recycling.js';
import type { Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import { type Communicator, gather } from './communicator.js';
import { type LocalRows, modulus, piecesOfRows, sizeAt } from './rows.js';
import { type Elimination, Role } from './transformation.js';

/** From about this many entries on, a copy is worth the two views that it takes. */
const LONG_RUN = 64;

function isUnitRow({ rowPtr, colIdx, values, dtype }: CsrMatrix, i: number): boolean {
  let hasDiagonal = false;
  for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) {
    if (colIdx[k] === i) hasDiagonal = true;
    else if (sizeAt(values, partsOf(dtype), k) > 0) return false;
  }
  return hasDiagonal;
}

/**
 * The sum of the other entries of a row that only fixes its unknown, or else undefined. A penalty dwarfs the rest of its
 * row, and each |aᵢⱼ·aⱼᵢ| is negligible beside |aᵢᵢ·aⱼⱼ|, which a change of units cannot imitate.
 */
function restOfFixingRow(pieces: readonly CsrMatrix[], i: number, diagonals: Float64Array): number | undefined {
  const parts = partsOf(pieces[0].dtype);
  let rest = 0;
  for (let piece = 0; piece < pieces.length; piece++) {
    const { rowPtr, colIdx, values } = pieces[piece];
    for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) {
      if (colIdx[k] !== i) rest += sizeAt(values, parts, k);
      if (rest > DWARFED * diagonals[i]) return undefined;
    }
  }
  for (const piece of rest > 0 ? pieces : []) {
    for (let k = piece.rowPtr[i]; k < piece.rowPtr[i + 1]; k++) {
      const j = piece.colIdx[k];
      const share = sizeAt(piece.values, parts, k) / diagonals[i];
      if (j === i || share === 0) continue;
      const mirror = findEntry(piece, j, i);
      const back = mirror < 0 ? 0 : sizeAt(piece.values, parts, mirror);
      // Units can make any entry small that has no mirror image. It is harmless only if it leads to a unit row.
      if (back > 0 ? share * back > DWARFED * diagonals[j] : !isUnitRow(piece, j)) return undefined;
    }
  }
  return rest;
}

function examineRows(
  pieces: readonly CsrMatrix[],
  { rows: sizes, diagonals }: RowSizes,
  { rests, pivots }: FixingRows,
  seeksFixing: boolean,
  first: number,
  end: number,
): void {
  const block = pieces[0];
  const parts = partsOf(block.dtype);
  for (let i = first; i < end; i++) {
    const pivot = diagonals[i];
    rests[i] =
      (seeksFixing && pivot > 0 && pivot === sizes[i] ? restOfFixingRow(pieces, i, diagonals) : undefined) ?? -1;
    const k = pivot > 0 ? parts * findEntry(block, i, i) : -1;
    for (let part = 0; k >= 0 && part < parts; part++) pivots[parts * i + part] = block.values[k + part];
  }
}

/** The pass on the host. Under MPI, the sizes of the diagonal must cover the ghosts. */
export function* fixingRowsOf(rows: LocalRows, sizes: RowSizes, seeksFixing = true): Steps<FixingRows> {
  const { dtype, rows: count, rowPtr } = rows.block;
  const found = { rests: recycled(Float64Array, count), pivots: recycledZeros(dtype, count) };
  for (const [first, end] of rowRangesOf(rowPtr, partsOf(dtype))) {
    yield examineRows(piecesOfRows(rows), sizes, found, seeksFixing, first, end);
  }
  return found;
}

/** What one process finds of its own rows. */
interface Found {
  fixing: number;
  free: number;
  isInexact: boolean;
  /** Of the free rows. */
  largest: number;
  hasOtherThanNegative: boolean;
}

function markRows(
  { rests, pivots }: FixingRows,
  { rows: sizes, diagonals }: RowSizes,
  roles: Float64Array,
  seeksFixing: boolean,
  dtype: DType,
): Found {
  const found: Found = { fixing: 0, free: 0, isInexact: false, largest: 0, hasOtherThanNegative: false };
  const parts = partsOf(dtype);
  for (let i = 0; i < rests.length; i++) {
    if (roles[i] === Role.Held) continue;
    const pivot = diagonals[i];
    if (!seeksFixing || rests[i] < 0) {
      found.free++;
      if (sizes[i] > found.largest) found.largest = sizes[i];
      found.hasOtherThanNegative ||= pivot > 0 && !(pivots[parts * i] < 0);
    } else {
      roles[i] = Role.Fixing;
      found.fixing++;
      found.isInexact ||= rests[i] > 0 || parts === 2 || pivot * unitScale(pivot, dtype) !== 1;
    }
  }
  return found;
}

function inversesOf({ rests, pivots }: FixingRows, roles: Float64Array, dtype: DType): Elimination['inverses'] {
  const [parts, inverses] = [partsOf(dtype), recycledZeros(dtype, rests.length)];
  for (let i = 0; i < rests.length; i++) {
    if (roles[i] !== Role.Fixing) continue;
    const [re, im] = [pivots[parts * i], parts === 1 ? 0 : pivots[2 * i + 1]];
    const size = modulus(re, im);
    inverses[parts * i] = re / size / size;
    if (parts === 2) inverses[2 * i + 1] = -im / size / size;
  }
  return inverses;
}

/** Only the held unknowns, for a function. */
export function holding(count: number, held: Int32Array): Elimination {
  const roles = recycled(Float64Array, count);
  for (const i of held) roles[i] = Role.Held;
  return { roles, held, count: held.length, placeholder: 0, isInexact: false };
}

/** What is to be taken out, if anything. A matrix of nothing but fixing rows is left as it is, for its method to solve. */
export async function findElimination(
  rows: FixingRows,
  sizes: RowSizes,
  { held, seeksFixing }: { readonly held?: Int32Array; readonly seeksFixing: boolean },
  dtype: DType,
  communicator: Communicator | undefined,
): Promise<Elimination | undefined> {
  const { roles } = holding(sizes.rows.length, held ?? new Int32Array());
  const all = await gather(communicator, markRows(rows, sizes, roles, seeksFixing, dtype));
  const hasFixing = all.some(({ fixing }) => fixing > 0);
  if (hasFixing && all.every(({ free }) => free === 0)) {
    return findElimination(rows, sizes, { held, seeksFixing: false }, dtype, communicator);
  }
  if (!hasFixing && !held) return undefined;
  await communicator?.share(roles);
  const size = 1 / unitScale(Math.max(...all.map(({ largest }) => largest)), dtype);
  return {
    roles,
    held,
    count: all.reduce((sum, { fixing }) => sum + fixing, held?.length ?? 0),
    placeholder: all.some(({ hasOtherThanNegative }) => hasOtherThanNegative) ? size : -size,
    inverses: hasFixing ? inversesOf(rows, roles, dtype) : undefined,
    isInexact: all.some(({ isInexact }) => isInexact),
  };
}

/** A rank's messages are planned for the pattern of its border, so there the entries become zeros. */
function reduceBorder(border: CsrMatrix, roles: Float64Array): CsrMatrix {
  const [{ rowPtr, colIdx }, parts, values] = [border, partsOf(border.dtype), border.values.slice()];
  for (let i = 0, k = 0; i < border.rows; i++) {
    for (; k < rowPtr[i + 1]; k++) {
      if (roles[i] !== Role.Free || roles[colIdx[k]] !== Role.Free) values.fill(0, parts * k, parts * (k + 1));
    }
  }
  return { ...border, values };
}

/** Appends some rows to `reduced`, which has those before them. */
function reduceRows(
  A: CsrMatrix,
  { roles, placeholder }: Elimination,
  reduced: CsrMatrix,
  first: number,
  end: number,
): void {
  const { rowPtr: givenPtr, colIdx: givenIdx, values: given } = A;
  const { rowPtr, colIdx, values } = reduced;
  const parts = partsOf(A.dtype);
  // The entries that stay come in runs, which are as long as many rows where few unknowns are taken out.
  let [start, next] = [givenPtr[first], rowPtr[first]];
  const keepUpTo = (stop: number, resume: number): void => {
    if (stop - start > LONG_RUN) {
      colIdx.set(givenIdx.subarray(start, stop), next);
      values.set(given.subarray(parts * start, parts * stop), parts * next);
    } else {
      for (let k = start; k < stop; k++) colIdx[next + k - start] = givenIdx[k];
      for (let k = parts * start, at = parts * next; k < parts * stop; k++) values[at++] = given[k];
    }
    next += stop - start;
    start = resume;
  };
  for (let i = first; i < end; i++) {
    const last = givenPtr[i + 1];
    if (roles[i] === Role.Free) {
      for (let k = givenPtr[i]; k < last; k++) if (roles[givenIdx[k]] !== Role.Free) keepUpTo(k, k + 1);
    } else {
      keepUpTo(givenPtr[i], last);
      colIdx[next] = i;
      values[parts * next++] = placeholder;
    }
    rowPtr[i + 1] = next + last - start;
  }
  keepUpTo(givenPtr[end], givenPtr[end]);
}

/** The reduced matrix. */
export function* reduce({ block, border }: LocalRows, elimination: Elimination): Steps<LocalRows> {
  const [{ rows, dtype }, { roles, held }] = [block, elimination];
  const [parts, room] = [partsOf(dtype), block.colIdx.length + (held?.length ?? 0)];
  const [rowPtr, colIdx, values] = [
    recycled(Int32Array, rows + 1),
    recycled(Int32Array, room),
    recycledZeros(dtype, room),
  ];
  const reduced = { ...block, rowPtr, colIdx, values };
  for (const [first, end] of rowRangesOf(block.rowPtr, parts))
    yield reduceRows(block, elimination, reduced, first, end);
  const kept = { rowPtr, colIdx: colIdx.subarray(0, rowPtr[rows]), values: values.subarray(0, parts * rowPtr[rows]) };
  return { block: { ...block, ...kept }, border: border && reduceBorder(border, roles) };
}
