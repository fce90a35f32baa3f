/** The near-null space as a set-up takes it. Processes that share A scale and centre their parts of it alike. */

import { type DType, unitScale, type Values } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { recycledZeros } from '../matrix/recycling.js';
import { type Communicator, gather } from '../system/communicator.js';
import { centroidOf, rigidMotions } from './modes.js';
import type { AmgSettings, PackedModes } from './settings.js';

async function wholeCentroid(points: Float64Array, dimensions: number, communicator?: Communicator): Promise<number[]> {
  const parts = await gather(communicator, { size: points.length, centroid: centroidOf(points, dimensions) });
  const whole = parts.reduce((sum, { size }) => sum + size, 0);
  const mean = (axis: number): number =>
    parts.reduce((sum, { size, centroid }) => sum + centroid[axis] * (size / whole), 0);
  return parts[0].centroid.map((_, axis) => mean(axis));
}

function largestOf(vector: Float64Array): number {
  let largest = 0;
  for (let i = 0; i < vector.length; i++) largest = Math.max(largest, Math.abs(vector[i]));
  return largest;
}

/** In the type and the units of the working matrix, whose columns are the given one's times `scales`. */
export async function workingModes(
  { blockSize, nearNullSpace, coordinates }: AmgSettings,
  { rows, dtype }: { readonly rows: number; readonly dtype: DType },
  scales: Float64Array | undefined,
  communicator: Communicator | undefined,
): Promise<PackedModes | undefined> {
  const vectors = coordinates
    ? rigidMotions(coordinates, await wholeCentroid(coordinates, blockSize, communicator))
    : nearNullSpace;
  if (!vectors && !scales) return undefined;
  const count = vectors?.length ?? blockSize;
  const values: Values = recycledZeros(dtype, rows * count);
  const sizes = vectors && (await gather(communicator, rows > 0 ? [vectors.map(largestOf)] : [])).flat();
  for (let c = 0; c < count; c++) {
    const largest = sizes?.length ? sizes.reduce((most, part) => Math.max(most, part[c]), 0) : 1;
    if (nearNullSpace && largest === 0) throw new SparsolveError('invalid-value', `nearNullSpace[${c}] is all zeros`);
    const [vector, scale] = [vectors?.[c], unitScale(largest, 'f64')];
    for (let i = 0; i < rows; i++) {
      values[i * count + c] = (vector ? scale * vector[i] : Number(i % count === c)) / (scales?.[i] ?? 1);
    }
  }
  return { count, values };
}
