/** Which rows of a saddle point are constraints. */

import { SparsolveError } from '../../matrix/errors.js';
import { recycled } from '../../matrix/recycling.js';
import type { Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';
import { Role } from '../../system/transformation.js';
import { diagonalOf, entryOf } from './entries.js';
import type { SchurSettings } from './settings.js';

/** Some rows of A, ascending, with their places in a list that also has those that are left out. */
export interface Part {
  readonly rows: Int32Array;
  readonly places: Int32Array;
  /** The length of that list. */
  readonly listed: number;
}

/** Rows that are empty or taken out belong to neither part, since no iteration changes their unknowns. */
export interface Partition {
  readonly primal: Part;
  readonly constraints: Part;
  /** That of the diagonal in the primal rows. */
  readonly sign: 1 | -1;
}

function refusal(cause: string): SparsolveError {
  return new SparsolveError('invalid-value', `schur needs a saddle point, but ${cause}`);
}

/** `placeOfRow` holds for each row its place in the list, or −1. */
function partOf(placeOfRow: Int32Array, isActive: Uint8Array): Part {
  const [rows, places] = [recycled(Int32Array, placeOfRow.length), recycled(Int32Array, placeOfRow.length)];
  let count = 0;
  let listed = 0;
  for (let i = 0; i < placeOfRow.length; i++) {
    if (placeOfRow[i] < 0) continue;
    listed++;
    if (!isActive[i]) continue;
    rows[count] = i;
    places[count++] = placeOfRow[i];
  }
  return { rows: rows.subarray(0, count), places: places.subarray(0, count), listed };
}

function hasEntries({ rowPtr, values }: CsrMatrix, i: number): boolean {
  for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) if (values[k] !== 0) return true;
  return false;
}

function checkPrimal({ rows }: Part, diagonal: Float64Array, sign: number): void {
  const row = rows.find((i) => !(sign * diagonal[i] > 0));
  if (row === undefined) return;
  const found = diagonal[row] === 0 ? 'a zero' : 'the other sign';
  const cause = `row ${row} (from 0) has ${found} there, and is not one of the constraints`;
  throw new SparsolveError(
    'invalid-value',
    `schur needs a diagonal of one sign outside the constraint rows, but ${cause}`,
  );
}

/**
 * `reduced` is `given` without the unknowns that `roles` take out. Constraints that are not named are the rows with a zero on
 * the diagonal, and with them any that have its rarer sign, as stabilization gives.
 */
export function* partitioning(
  given: CsrMatrix,
  reduced: CsrMatrix,
  roles: Float64Array | undefined,
  { constraints: named, bySigns }: SchurSettings,
): Steps<Partition> {
  const { rows } = reduced;
  const diagonal = yield* diagonalOf(reduced);
  const [places, others, isActive] = [
    recycled(Int32Array, rows).fill(-1),
    recycled(Int32Array, rows).fill(-1),
    recycled(Uint8Array, rows),
  ];
  for (let k = 0; named && k < named.length; k++) places[named[k]] = k;
  let [balance, hasZero] = [0, false];
  for (let i = 0; i < rows; i++) {
    const isFree = !roles || roles[i] === Role.Free;
    isActive[i] = Number(isFree && (diagonal[i] !== 0 || hasEntries(reduced, i)));
    if (!isActive[i] || places[i] >= 0) continue;
    balance += Math.sign(diagonal[i]);
    hasZero ||= diagonal[i] === 0;
  }
  yield;
  const sign = balance < 0 ? -1 : 1;
  const isFound = (i: number): boolean => (isActive[i] ? sign * diagonal[i] <= 0 : entryOf(given, i, i) === 0);
  for (let i = 0, found = 0, other = 0; i < rows; i++) {
    if (!named && (hasZero || bySigns) && isFound(i)) places[i] = found++;
    if (places[i] < 0) others[i] = other++;
  }
  yield;
  const [constraints, primal] = [partOf(places, isActive), partOf(others, isActive)];
  if (constraints.rows.length === 0) {
    const hint = 'its diagonal has no zero. If they have entries there, list them in constraints';
    const why = !named ? hint : named.length === 0 ? 'constraints is empty' : 'those listed are empty or fixed';
    throw refusal(`A has no constraint rows: ${why}`);
  }
  if (primal.rows.length === 0) {
    throw refusal(
      `A has nothing but constraint rows: ${named ? 'constraints lists them all' : 'all its diagonal is zero'}`,
    );
  }
  checkPrimal(primal, diagonal, sign);
  return { primal, constraints, sign };
}
