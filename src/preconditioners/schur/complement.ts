/**
 * Stand-ins for the Schur complement S = D·K⁻¹·G + C. With Q the diagonal of K, two matrices bound it from above:
 *
 * - The local one is the diagonal of D·Q⁻¹·G, plus C. It is like S where K is stiff, as viscosity makes it over short distances.
 * - The global one is D·W·G + C, where Wᵢ = (K⁻¹Q·1)ᵢ / Qᵢ is how far unknown i gives way to a load that is spread evenly.
 *   It is like S where K acts as a mass: in Darcy's law, in a short time step, or along a narrow channel.
 *
 * The sum of their inverses follows the better one at each wavelength, as Cahouet and Chabard's does for unsteady flow (1988).
 */
import { randomValues } from '../../gallery/random.js';
import { adding } from '../../matrix/add.js';
import { fromDiagonal } from '../../matrix/diagonal.js';
import { isComplex, type Values } from '../../matrix/dtype.js';
import { notFinite, SparsolveError } from '../../matrix/errors.js';
import { multiplying } from '../../matrix/matmul.js';
import type { Steps } from '../../matrix/steps.js';
import { selecting } from '../../matrix/submatrix.js';
import type { CsrMatrix } from '../../matrix/types.js';
import { productOf } from '../../system/products.js';
import type { Blocks } from './blocks.js';
import { diagonalOf, diagonalOfProduct, entryOf, mapping, normalizing, visiting } from './entries.js';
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
  const [stiffnesses, own] = [yield* diagonalOf(K), yield* diagonalOf(C)];
  const local = yield* diagonalOfProduct(
    D,
    stiffnesses.map((entry) => 1 / entry),
    G,
  );
  const random = randomValues('f64', D.rows, 1);
  const probe = local.map((entry, i) => entry && random[i] / Math.sqrt(Math.abs(entry)));
  const signs = local.map((entry, i) => (entry + own[i] < 0 ? -1 : 1));
  return { stiffnesses, local, own, signs, probe, probeLoad: (yield* productOf(G, probe)).values };
}

/** pᵀ·A·x for the probe p, with the rows of A given the signs of `diagonal`. */
function* formOf({ probe }: Outline, diagonal: Float64Array, A: CsrMatrix, x: Values): Steps<number> {
  const { values } = yield* productOf(A, x);
  return values.reduce((sum, value, i) => sum + Math.sign(diagonal[i]) * probe[i] * value, 0);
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
  const byDiagonal = yield* formOf(
    outline,
    local,
    D,
    probeLoad.map((load, j) => load / stiffnesses[j]),
  );
  const gain = LOCAL_MARGIN * positiveOr1((yield* formOf(outline, local, D, toProbe)) / byDiagonal);
  // The global term already accounts for the share local / global of S⁻¹.
  const sizes = local.map(
    (entry, i) => entry && (gain * Math.abs(entry)) / Math.max(LEAST_LOCAL, 1 - entry / global[i]),
  );
  const sizeOf = (i: number): number => Math.abs(local[i]) + Math.abs(own[i]);
  yield* visiting(C, (value, i, j) => {
    if (sizeOf(i) === 0 && sizeOf(j) > 0) sizes[i] += Math.abs(value * entryOf(C, j, i)) / sizeOf(j);
  });
  return sizes.map((size, i) => (size === 0 && own[i] === 0 ? 1 : size));
}

/** The local and the global matrix, whose inverses add up to that of the stand-in. */
export function* standingIn(blocks: Blocks, outline: Outline, responses: Responses): Steps<CsrMatrix[]> {
  const [{ G, D, C }, { stiffnesses, own }] = [blocks, outline];
  const share = responses.isConvective ? GIVING.convective : GIVING.usual;
  const W = stiffnesses.map((entry, j) => Math.max(1, share * responses.toEven[j] || 0) / entry);
  const global = yield* diagonalOfProduct(D, W, G);
  const positive = yield* mapping(C, (value, i, j) => (own[j] === 0 ? 0 : Math.sign(own[i]) * value));

  const longest = Math.max(DENSE.entries, (DENSE.timesMean * G.colIdx.length) / G.rows);
  const ofDense = new Float64Array(D.rows);
  const weighted = yield* mapping(D, (value, i, j) => {
    const term = Math.sign(global[i]) * value * W[j];
    if (G.rowPtr[j + 1] - G.rowPtr[j] <= longest) return term;
    ofDense[i] += term * entryOf(G, j, i);
    return 0;
  });
  const sizes = yield* localDiagonal(blocks, outline, responses.toProbe, global);
  return [
    yield* adding(fromDiagonal(sizes), positive),
    yield* adding(yield* multiplying(weighted, G), yield* adding(fromDiagonal(ofDense), positive)),
  ];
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
  const [S] = yield* normalizing(yield* selecting(given, places, places), 1);
  return yield* mapping(S, (value, i) => Math.sign(diagonal[places[i]]) * value);
}

/** Brings an approximation to the size of S. */
export function* fitting(S: CsrMatrix, { D, C }: Blocks, outline: Outline, toProbe: Values): Steps<CsrMatrix> {
  const { local, own, probe } = outline;
  const measured = (yield* formOf(outline, local, D, toProbe)) + (yield* formOf(outline, own, C, probe));
  const factor = positiveOr1(measured / (yield* formOf(outline, local.map(Math.abs), S, probe)));
  return yield* mapping(S, (value) => factor * value);
}
