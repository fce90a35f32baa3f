/** Near-null-space vectors: a user's, and those of an elastic body. */

import { copyValues, oneOf, required, sameLength, show } from '../matrix/arguments.js';
import { SparsolveError } from '../matrix/errors.js';
import { recycled, recycledMap } from '../matrix/recycling.js';
import type { Numbers, VectorInput, VectorList } from '../matrix/types.js';
import { hasColumns, listOf, realColumns, realNumbersOf } from '../matrix/vectors.js';

/** Coarse matrices have blocks of this size, and set-up grows with its cube. */
export const MOST_MODES = 16;

function finiteValues(name: string, given: VectorInput): Float64Array {
  const values = copyValues(name, realNumbersOf(name, given), 'f64') as Float64Array;
  for (let k = 0; k < values.length; k++) {
    if (!Number.isFinite(values[k]))
      throw new SparsolveError('invalid-value', `${name}[${k}] is ${values[k]}, not a finite number`);
  }
  return values;
}

/** @internal Checks a user's vectors, and copies them. */
export function checkModes(list: VectorList, rows: number): Float64Array[] {
  const vectors = hasColumns(list) ? listOf<VectorInput>('nearNullSpace', realColumns('nearNullSpace', list)) : list;
  if (!Array.isArray(vectors) || typeof vectors[0] !== 'object') {
    throw new SparsolveError(
      'invalid-value',
      `nearNullSpace must be an array of one or more vectors, not ${show(vectors)}`,
    );
  }
  const count = vectors.length;
  if (count > MOST_MODES)
    throw new SparsolveError('too-large', `nearNullSpace has ${count} vectors; the limit is ${MOST_MODES}`);
  return vectors.map((given: VectorInput, c) => {
    const vector = finiteValues(`nearNullSpace[${c}]`, given);
    sameLength(`nearNullSpace[${c}]`, vector.length, rows, 'a value for each row of A');
    return vector;
  });
}

/** @internal Checks the coordinates of a body's nodes, and copies them. */
export function checkCoordinates(coordinates: Numbers, dimensions: 2 | 3): Float64Array {
  const d = oneOf('dimensions', dimensions, [2, 3]);
  const points = finiteValues('coordinates', required('coordinates', coordinates));
  if (points.length % d !== 0) {
    throw new SparsolveError(
      'invalid-size',
      `coordinates has length ${points.length}, which is not ${d} for each node`,
    );
  }
  return points;
}

/** @internal */
export function centroidOf(points: Float64Array, dimensions: number): number[] {
  const centroid = new Array<number>(dimensions).fill(0);
  for (let k = 0; k < points.length; k++) centroid[k % dimensions] += points[k] / (points.length / dimensions);
  return centroid;
}

/** @internal */
export function rigidMotions(points: Float64Array, centroid: readonly number[]): Float64Array[] {
  const d = centroid.length;
  const translation = (axis: number): Float64Array => recycledMap(points, (_, k) => Number(k % d === axis));
  const rotation = (from: number, to: number): Float64Array => {
    const mode = recycled(Float64Array, points.length);
    for (let node = 0; node < points.length; node += d) {
      mode[node + from] = centroid[to] - points[node + to];
      mode[node + to] = points[node + from] - centroid[from];
    }
    return mode;
  };
  if (d === 2) return [translation(0), translation(1), rotation(0, 1)];
  return [translation(0), translation(1), translation(2), rotation(1, 2), rotation(2, 0), rotation(0, 1)];
}

/**
 * The motions that do not deform a body, for the `nearNullSpace` of `amg`: translations, then rotations about the
 * centroid. `coordinates` holds x, y and, in three dimensions, z of each node, in the order of the unknowns.
 */
export function rigidBodyModes(coordinates: Numbers, dimensions: 2 | 3): Float64Array[] {
  const points = checkCoordinates(coordinates, dimensions);
  return rigidMotions(points, centroidOf(points, dimensions));
}
