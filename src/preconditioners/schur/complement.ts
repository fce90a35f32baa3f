/**
 * Stand-ins for the Schur complement S = D·K⁻¹·G + C. With Q the diagonal of K, two matrices bound it from above:
 *
 * - The local one is the diagonal of D·Q⁻¹·G, plus C. It is like S where K is stiff, as viscosity makes it over short distances.
 * - The global one is D·W·G + C, where Wᵢ = (K⁻¹Q·1)ᵢ / Qᵢ is how far unknown i gives way to a load that is spread evenly.
 *   It is like S where K acts as a mass: in Darcy's law, in a short time step, or along a narrow channel.
 *
 * The sum of their inverses follows the better one at each wavelength, as Cahouet and Chabard's does for unsteady flow (1988).
 */

import { rowRangesOf } from '../../device/bands.js';
import { randomValues } from '../../gallery/random.js';
import { adding } from '../../matrix/add.js';
import { isComplex, unitScale, type Values } from '../../matrix/dtype.js';
import { notFinite, SparsolveError } from '../../matrix/errors.js';
import { multiplying } from '../../matrix/matmul.js';
import { recycled, recycledMap } from '../../matrix/recycling.js';
import type { Steps } from '../../matrix/steps.js';
import { selecting } from '../../matrix/submatrix.js';
import type { CsrMatrix } from '../../matrix/types.js';
import { largestOf } from '../../system/products.js';
import { reciprocalsOf } from '../../system/transformation.js';
import type { Blocks } from './blocks.js';
import { applying, diagonalMatrix, diagonalOf, entryOf, mapping, pairing, visiting } from './entries.js';
import type { Part } from './partition.js';

/** The local term is this much larger than a random vector measures S to be. From 1 to 2, iterations hardly changed. */
const LOCAL_MARGIN = 1.25;

/** Where K is all mass, the local term's inverse keeps this share. */
const LEAST_LOCAL = 1e-3;

/** The share of K⁻¹Q·1 that W takes. A half saved a tenth of the iterations, and with strong convection a quarter saved more. */
const GIVING = { usual: 0.5, convective: 0.25 };

/** An unknown is dense if it is in more constraints than both of these. Only the diagonal of D·W·G gets its terms. */
const DENSE = { entries: 64, timesMean: 8 };

/** What is known of S before K has been solved with. */
export interface Outline {
  /** Q */
  readonly stiffnesses: Float64Array;
  /** D∘Gᵀ */
  readonly pairs: CsrMatrix;
  /** The diagonal of D·Q⁻¹·G. */
  readonly local: Float64Array;
  /** The diagonal of C. */
  readonly own: Float64Array;
  /** Those of the diagonal of S. Stand-ins have their rows multiplied by them, so that their own diagonals are positive. */
  readonly signs: Float64Array;
  /** A random vector that gives each row the same weight. */
  readonly probe: Float64Array;
  /** G times that. */
  readonly probeLoad: Float64Array;
}

export function* outlining({ K, G, D, C }: Blocks): Steps<Outline> {
  const [stiffnesses, own, pairs] = [yield* diagonalOf(K), yield* diagonalOf(C), yield* pairing(D, G)];
  const local = yield* applying(pairs, reciprocalsOf(stiffnesses));
  const [probe, signs] = [randomValues('f64', D.rows, 1) as Float64Array, recycled(Float64Array, D.rows)];
  for (let i = 0; i < D.rows; i++) {
    probe[i] = local[i] && probe[i] / Math.sqrt(Math.abs(local[i]));
    signs[i] = local[i] + own[i] < 0 ? -1 : 1;
  }
  return { stiffnesses, pairs, local, own, signs, probe, probeLoad: yield* applying(G, probe) };
}

/** pᵀ·A·x for the probe p, with the rows of A given the signs of `diagonal`. */
function* formOf({ probe }: Outline, diagonal: Float64Array, A: CsrMatrix, x: Values): Steps<number> {
  const y = yield* applying(A, x);
  let sum = 0;
  for (let i = 0; i < y.length; i++) sum += Math.sign(diagonal[i]) * probe[i] * y[i];
  return sum;
}

function positiveOr1(ratio: number): number {
  return ratio > 0 && ratio < Infinity ? ratio : 1;
}

/** K⁻¹ times two loads, roughly. */
export interface Responses {
  readonly toProbe: Values;
  /** To Q·1. */
  readonly toEven: Values;
  readonly isConvective: boolean;
}

/**
 * The local term's diagonal, less C's. A row that only binds other constraints, as the mean of a pressure does, gets the
 * diagonal of its own Schur complement.
 */
function* localDiagonal(
  { D, C }: Blocks,
  outline: Outline,
  toProbe: Values,
  global: Float64Array,
): Steps<Float64Array> {
  const { stiffnesses, local, own, probeLoad } = outline;
  const byDiagonal = reciprocalsOf(stiffnesses);
  for (let j = 0; j < byDiagonal.length; j++) byDiagonal[j] *= probeLoad[j];
  const ratio = (yield* formOf(outline, local, D, toProbe)) / (yield* formOf(outline, local, D, byDiagonal));
  const [gain, sizes] = [LOCAL_MARGIN * positiveOr1(ratio), recycled(Float64Array, local.length)];
  for (let i = 0; i < sizes.length; i++) {
    // The global term already accounts for the share local / global of S⁻¹.
    if (local[i] !== 0) sizes[i] = (gain * Math.abs(local[i])) / Math.max(LEAST_LOCAL, 1 - local[i] / global[i]);
  }
  const sizeOf = (i: number): number => Math.abs(local[i]) + Math.abs(own[i]);
  yield* visiting(C, (value, i, j) => {
    if (sizeOf(i) === 0 && sizeOf(j) > 0) sizes[i] += Math.abs(value * entryOf(C, j, i)) / sizeOf(j);
  });
  for (let i = 0; i < sizes.length; i++) if (sizes[i] === 0 && own[i] === 0) sizes[i] = 1;
  return sizes;
}

function weighRows(
  D: CsrMatrix,
  global: Float64Array,
  W: Float64Array,
  weighted: Float64Array,
  first: number,
  end: number,
): void {
  const { rowPtr, colIdx, values } = D;
  for (let i = first; i < end; i++) {
    for (let k = rowPtr[i], sign = Math.sign(global[i]); k < rowPtr[i + 1]; k++)
      weighted[k] = sign * values[k] * W[colIdx[k]];
  }
}

/** D·W·G, whose diagonal is `global`, with a positive one. */
function* globalTerm({ G, D }: Blocks, pairs: CsrMatrix, W: Float64Array, global: Float64Array): Steps<CsrMatrix> {
  const weighted = { ...D, values: recycled(Float64Array, D.colIdx.length) };
  for (const [first, end] of rowRangesOf(D.rowPtr, 1)) yield weighRows(D, global, W, weighted.values, first, end);
  const longest = Math.max(DENSE.entries, (DENSE.timesMean * G.colIdx.length) / G.rows);
  const lengthOf = (j: number): number => G.rowPtr[j + 1] - G.rowPtr[j];
  if (largestOf(G.rows, lengthOf) <= longest) return yield* multiplying(weighted, G);
  const sparse = yield* mapping(weighted, (value, _, j) => (lengthOf(j) > longest ? 0 : value));
  const ofDense = yield* applying(
    pairs,
    recycledMap(W, (weight, j) => (lengthOf(j) > longest ? weight : 0)),
  );
  return yield* adding(yield* multiplying(sparse, G), diagonalMatrix(recycledMap(ofDense, Math.abs)));
}

/** The local and the global matrix, whose inverses add up to that of the stand-in. */
export function* standingIn(blocks: Blocks, outline: Outline, responses: Responses): Steps<CsrMatrix[]> {
  const { stiffnesses, pairs, own } = outline;
  const [W, share] = [reciprocalsOf(stiffnesses), responses.isConvective ? GIVING.convective : GIVING.usual];
  for (let j = 0; j < W.length; j++) if (share * responses.toEven[j] > 1) W[j] *= share * responses.toEven[j];
  const global = yield* applying(pairs, W);
  const terms = [
    diagonalMatrix(yield* localDiagonal(blocks, outline, responses.toProbe, global)),
    yield* globalTerm(blocks, pairs, W, global),
  ];
  const C = yield* mapping(blocks.C, (value, i, j) => (own[j] === 0 ? 0 : Math.sign(own[i]) * value));
  return C.colIdx.length === 0 ? terms : [yield* adding(terms[0], C), yield* adding(terms[1], C)];
}

/** The rows of the caller's approximation that are in use, checked, with a positive diagonal and entries near 1. */
export function* selectingApproximation(given: CsrMatrix, { places, listed }: Part): Steps<CsrMatrix> {
  if (given.rows !== listed || given.cols !== listed) {
    const cause = `approximation is ${given.rows} by ${given.cols}, but A has ${listed} constraint rows`;
    throw new SparsolveError('invalid-size', cause);
  }
  if (isComplex(given.dtype))
    throw new SparsolveError('invalid-value', `approximation must be real, but is ${given.dtype}`);
  yield* visiting(given, (value, i, j) => {
    if (!Number.isFinite(value)) throw notFinite('approximation', i, j);
  });
  const diagonal = yield* diagonalOf(given);
  const row = places.find((place) => diagonal[place] === 0);
  if (row !== undefined) {
    throw new SparsolveError('invalid-value', `approximation has a zero on its diagonal, in row ${row} (from 0)`);
  }
  const unit = unitScale(
    largestOf(listed, (i) => Math.abs(diagonal[i])),
    'f64',
  );
  return yield* mapping(
    yield* selecting(given, places, places),
    (value, i) => Math.sign(diagonal[places[i]]) * unit * value,
  );
}

/** Brings an approximation to the size of S. */
export function* fitting(S: CsrMatrix, { D, C }: Blocks, outline: Outline, toProbe: Values): Steps<CsrMatrix> {
  const { local, own, probe } = outline;
  const measured = (yield* formOf(outline, local, D, toProbe)) + (yield* formOf(outline, own, C, probe));
  const factor = positiveOr1(measured / (yield* formOf(outline, recycledMap(local, Math.abs), S, probe)));
  return yield* mapping(S, (value) => factor * value);
}
