import { atMost, oneOf, required, sameLength, size } from '../matrix/arguments.js';
import { isComplex, type Values } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Numbers, VectorInput, VectorList } from '../matrix/types.js';
import { hasColumns, listOf, realNumbersOf } from '../matrix/vectors.js';
import type { Shape } from '../system/shape.js';
import { checkCoordinates, checkModes, MOST_MODES } from './modes.js';

/** `count` vectors, with the values of each row together. */
export interface PackedModes {
  readonly count: number;
  readonly values: Values;
}

/** What a user has given, checked. The arrays hold this process's rows. */
export interface AmgSettings {
  readonly blockSize: number;
  readonly nearNullSpace?: readonly Float64Array[];
  readonly coordinates?: Float64Array;
  readonly dimensions?: number;
  /** Set by an eigensolver, and not by users. */
  readonly forPanels?: boolean;
}

export interface MultigridSettings {
  readonly blockSize: number;
  readonly modes?: PackedModes;
  /**
   * `plain` prolongators are not smoothed: the cycle is weaker, but coarse levels keep the signs of an upwind matrix.
   * With `none`, a matrix that is too large to invert is only smoothed.
   */
  readonly coarsening?: 'plain' | 'none';
  /** The levels will only multiply panels (`device/blocks.ts`), so they stay plain CSR matrices. */
  readonly forPanels?: boolean;
  /** The most threads of a set-up on the host. By default, those of the device. */
  readonly threads?: number;
}

/** Larger blocks of a BSR matrix are a way to store it, and not the unknowns of a node. */
const LARGEST_NODE = 8;

interface GivenSettings {
  readonly blockSize?: number;
  readonly nearNullSpace?: VectorList;
  readonly coordinates?: VectorInput;
  readonly dimensions?: number;
}

/** The numbers of each node together, and how many those are if a table with a row for each node shows it. */
function pointsOf(given: VectorInput): [points: Numbers, axes?: number] {
  if (!hasColumns(given) || given.cols < 2 || isComplex(given.dtype)) return [realNumbersOf('coordinates', given)];
  const [axes, d] = [listOf<Numbers>('coordinates', given), oneOf('the columns of coordinates', given.cols, [2, 3])];
  return [new Float64Array(given.rows * d).map((_, k) => axes[k % d][Math.floor(k / d)]), d];
}

/** Those of a solid, whose nodes have a displacement along each axis. */
function settingsOfSolid(given: GivenSettings, A: Shape, rows: number): AmgSettings {
  const [coordinates, axes] = pointsOf(required('coordinates', given.coordinates));
  const d = oneOf(
    'dimensions',
    given.dimensions ?? axes ?? given.blockSize ?? A.blockSize,
    axes ? [axes as 2 | 3] : [2, 3],
  );
  if (given.nearNullSpace != null || (given.blockSize ?? d) !== d) {
    throw new SparsolveError(
      'invalid-value',
      `coordinates stand for nearNullSpace and a blockSize of ${d}: give one or the other`,
    );
  }
  const points = checkCoordinates(coordinates, d);
  sameLength('coordinates', points.length, rows, `${d} for each node, as A has ${d} rows`);
  return { blockSize: d, dimensions: d, coordinates: points };
}

/** `rows` are those of this process. */
export function checkMultigridSettings(given: GivenSettings, A: Shape, rows: number): AmgSettings {
  const { dtype, blockSize: stored = 1 } = A;
  if (isComplex(dtype)) throw new SparsolveError('not-implemented', `amg needs a real matrix, but A is ${dtype}`);
  if ((given.coordinates ?? given.dimensions) != null) return settingsOfSolid(given, A, rows);
  const wanted = given.blockSize ?? (stored <= LARGEST_NODE ? stored : 1);
  const blockSize = atMost('blockSize', size('blockSize', wanted, 1), MOST_MODES);
  if (rows % blockSize !== 0) {
    throw new SparsolveError(
      'invalid-size',
      `blockSize is ${blockSize}, which does not divide the ${rows} rows of ${rows === A.rows ? 'A' : 'this rank'}`,
    );
  }
  return { blockSize, nearNullSpace: given.nearNullSpace == null ? undefined : checkModes(given.nearNullSpace, rows) };
}
