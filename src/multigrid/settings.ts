import { atMost, size } from '../matrix/arguments.js';
import { isComplex } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Numbers } from '../matrix/types.js';
import type { Shape } from '../system/shape.js';
import { MOST_MODES, type PackedModes, packModes } from './modes.js';

export interface MultigridSettings {
  readonly blockSize: number;
  readonly modes?: PackedModes;
  /** The most threads of a set-up on the host. By default, those of the device. */
  readonly threads?: number;
}

/** Larger blocks of a BSR matrix are a way to store it, and not the unknowns of a node. */
const LARGEST_NODE = 8;

/** `rows` are those of this process. */
export function checkMultigridSettings(
  given: { readonly blockSize?: number; readonly nearNullSpace?: readonly Numbers[] },
  { dtype, blockSize: stored = 1 }: Shape,
  rows: number,
): MultigridSettings {
  if (isComplex(dtype)) throw new SparsolveError('not-implemented', `amg needs a real matrix, but A is ${dtype}`);
  const wanted = given.blockSize ?? (stored <= LARGEST_NODE ? stored : 1);
  const blockSize = atMost('blockSize', size('blockSize', wanted, 1), MOST_MODES);
  if (rows % blockSize !== 0) {
    throw new SparsolveError('invalid-size', `blockSize is ${blockSize}, which does not divide the ${rows} rows of A`);
  }
  return { blockSize, modes: given.nearNullSpace == null ? undefined : packModes(given.nearNullSpace, rows, dtype) };
}
