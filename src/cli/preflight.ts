/** Refuses at once what would otherwise fail only after a large matrix has been read or generated. */
import { HOST } from '../api/devices.js';
import { type BackendSettings, sharedDevice } from '../api/shared.js';
import { outlineOf } from '../gallery/outline.js';
import type { Outline } from '../gallery/storage.js';
import { formatBytes } from '../io/limits.js';
import { bytesOf } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { checkGenerated, type InputOptions, meansGallery } from './inputs.js';

/** The fewest vectors that a device holds beside A, as its `memory()` shows. */
export const LEAST_VECTORS = { product: 2, solve: 4, iteration: 6 };

/**
 * Opens a GPU that is named. Returns the size of a gallery matrix, if that and so many vectors may fit on the device, and
 * nothing for a file.
 */
export async function preflight(
  argument: string,
  options: InputOptions & BackendSettings,
  vectors: number,
): Promise<Outline | undefined> {
  const isGenerated = meansGallery(argument);
  if (isGenerated) checkGenerated(argument, options);
  const A = isGenerated ? outlineOf(argument, options) : undefined;
  const bytes = A ? 4 * (A.rows + A.nnz) + bytesOf(A.dtype) * (A.nnz + (vectors * (A.rows + A.cols)) / 2) : 0;
  const isOnGpu = ![undefined, 'auto', HOST.name].includes(options.backend);
  if (!isOnGpu && bytes <= HOST.memoryBytes) return A;
  const { name, memoryBytes } = (await sharedDevice(options, { worthAGpu: true, dtype: A?.dtype })).connection.traits;
  if (bytes <= memoryBytes) return A;
  const cause = `${argument} needs at least ${formatBytes(bytes)} on the device, but ${name} holds ${formatBytes(memoryBytes)}`;
  throw new SparsolveError('out-of-memory', cause);
}
