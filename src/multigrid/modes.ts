/** Near-null-space vectors: a user's, and those of an elastic body. */
import { copyValues, oneOf, required, sameLength, show } from '../matrix/arguments.js';
import { type DType, unitScale, type Values, zeros } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Numbers } from '../matrix/types.js';

/** @internal `count` vectors, with the values of each row together. */
export interface PackedModes {
  readonly count: number;
  readonly values: Values;
}

/** Coarse matrices have blocks of this size, and set-up grows with its cube. */
export const MOST_MODES = 16;

function finiteValues(name: string, given: Numbers): Float64Array {
  const values = copyValues(name, given, 'f64') as Float64Array;
  for (let k = 0; k < values.length; k++) {
    if (!Number.isFinite(values[k]))
      throw new SparsolveError('invalid-value', `${name}[${k}] is ${values[k]}, not a finite number`);
  }
  return values;
}

/** Scales each vector into range, and puts the values of each row together. */
function pack(vectors: readonly Float64Array[], dtype: DType): PackedModes {
  const count = vectors.length;
  const values = zeros(dtype, vectors[0].length * count);
  for (const [c, vector] of vectors.entries()) {
    let largest = 0;
    for (let i = 0; i < vector.length; i++) largest = Math.max(largest, Math.abs(vector[i]));
    const scale = unitScale(largest, 'f64');
    for (let i = 0; i < vector.length; i++) values[i * count + c] = scale * vector[i];
  }
  return { count, values };
}

/** @internal Checks a user's vectors, and packs them. */
export function packModes(vectors: readonly Numbers[], rows: number, dtype: DType): PackedModes {
  if (!Array.isArray(vectors) || typeof vectors[0] !== 'object') {
    throw new SparsolveError(
      'invalid-value',
      `nearNullSpace must be an array of one or more vectors, not ${show(vectors)}`,
    );
  }
  const count = vectors.length;
  if (count > MOST_MODES)
    throw new SparsolveError('too-large', `nearNullSpace has ${count} vectors; the limit is ${MOST_MODES}`);
  const checked = vectors.map((given: Numbers, c) => {
    const vector = finiteValues(`nearNullSpace[${c}]`, given);
    sameLength(`nearNullSpace[${c}]`, vector.length, rows, 'a value for each row of A');
    if (rows > 0 && !vector.some(Boolean))
      throw new SparsolveError('invalid-value', `nearNullSpace[${c}] is all zeros`);
    return vector;
  });
  return pack(checked, dtype);
}

function rigidMotions(coordinates: Numbers, dimensions: 2 | 3, isCentred: boolean): Float64Array[] {
  const d = oneOf('dimensions', dimensions, [2, 3]);
  const points = finiteValues('coordinates', required('coordinates', coordinates));
  if (points.length % d !== 0) {
    throw new SparsolveError(
      'invalid-size',
      `coordinates has length ${points.length}, which is not ${d} for each node`,
    );
  }
  const centroid = new Float64Array(d);
  for (let k = 0; isCentred && k < points.length; k++) centroid[k % d] += points[k] / (points.length / d);
  const translation = (axis: number): Float64Array => points.map((_, k) => Number(k % d === axis));
  const rotation = (from: number, to: number): Float64Array => {
    const mode = new Float64Array(points.length);
    for (let node = 0; node < points.length; node += d) {
      mode[node + from] = centroid[to] - points[node + to];
      mode[node + to] = points[node + from] - centroid[from];
    }
    return mode;
  };
  if (d === 2) return [translation(0), translation(1), rotation(0, 1)];
  return [translation(0), translation(1), translation(2), rotation(1, 2), rotation(2, 0), rotation(0, 1)];
}

/** @internal The parts of a body that ranks share must all turn about one point, so they take the origin. */
export function packRigidModes(coordinates: Numbers, dimensions: 2 | 3, dtype: DType, isWhole: boolean): PackedModes {
  return pack(rigidMotions(coordinates, dimensions, isWhole), dtype);
}

/**
 * The motions that do not deform a body, for the `nearNullSpace` of `amg`: translations, then rotations about the
 * centroid. `coordinates` holds x, y and, in three dimensions, z of each node, in the order of the unknowns.
 */
export function rigidBodyModes(coordinates: Numbers, dimensions: 2 | 3): Float64Array[] {
  return rigidMotions(coordinates, dimensions, true);
}
