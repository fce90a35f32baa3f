/**
 * Factors that lie on a device, where the command `substitute` applies them. They are those of
 * B(k, l) = rowScale[i]·A(i, j)·columnScale[j], with i = rowOrder[k] and j = columnOrder[l]. k and l are positions.
 */
import type { DType, Values } from '../matrix/dtype.js';
import type { WorkContext } from '../runtime/context.js';
import type { DeviceFactors, Transposition } from './commands.js';
import type { Resident } from './storage.js';

export type FactorKind = 'cholesky' | 'ldl' | 'lu';

/**
 * The tree of fronts, in a postorder. A front's local indices number its pivots first, and then its update rows.
 * Its columns are the same positions as its rows.
 */
export interface Fronts {
  readonly count: number;
  /** Front f eliminates the positions from `pivotPtr[f]` up to `pivotPtr[f + 1]`. */
  readonly pivotPtr: Int32Array;
  /** −1 for a root, which has no update rows. */
  readonly parent: Int32Array;
  /** The subtree of f is the fronts `first[f]` to f. Its children, last to first, are c = f − 1, first[c] − 1, … */
  readonly first: Int32Array;
  /** The update rows of f are the ascending positions `rows[rowPtr[f]]` up to `rows[rowPtr[f + 1]]`. */
  readonly rowPtr: Int32Array;
  readonly rows: Int32Array;
  /** Beside `rows`: the local index of each in the parent. They ascend too. */
  readonly inParent: Int32Array;
}

/** Lists of A's entries, one for each position k: from `ptr[k]` up to `ptr[k + 1]`, in no particular order. */
export interface EntryLists {
  readonly ptr: Int32Array;
  /** The entry's index in `A.colIdx`. */
  readonly source: Int32Array;
  readonly index: Int32Array;
}

/** What a device reads of an `Analysis`, which describes each member. */
export interface FrontalStructure {
  readonly kind: FactorKind;
  readonly n: number;
  readonly entries: number;
  readonly rowOrder: Int32Array;
  readonly columnOrder: Int32Array;
  readonly pairs: Uint8Array | undefined;
  readonly fronts: Fronts;
  readonly upper: EntryLists;
  readonly lower: EntryLists | undefined;
  readonly outside: EntryLists | undefined;
}

export interface Scales {
  readonly rowScale: Float64Array;
  readonly columnScale: Float64Array;
}

/** The block diagonal D of B's factors, by positions. */
export interface Pivots {
  readonly diagonal: Values;
  /** `ldl`: D(k, partner[k]) of a 2×2 pivot. */
  readonly offDiagonal: Values;
  /** `lu`: the column of row k's pivot. Otherwise the other position of a 2×2 pivot, or k. */
  readonly partner: Int32Array;
}

/** How a factorization went. Sizes are those in B. */
export interface FactorReport {
  /** `cholesky`: the first row of A whose pivot was below −`roundingLimit`. There are then no factors. */
  readonly indefiniteRow?: number;
  /** How many pivots were too small, and were replaced. The factors are then those of another matrix nearby. */
  readonly perturbed: number;
  /** Of those that were not replaced. */
  readonly smallestPivot: number;
  /** The largest entry of L, which is large where no safe pivot was in reach. 0 for `cholesky`. */
  readonly largestMultiplier: number;
  /** The range of the rows' largest entries, which shows whether a scaling still suits new values. */
  readonly rowSizes: readonly [least: number, most: number];
}

export interface FrontalFactors extends DeviceFactors {
  /** Takes the scales for the factorizations that follow. `cholesky` needs none: it scales by the diagonal. */
  setScales(scales: Scales): void;
  /**
   * Factors a CSR matrix of this device, in place of any earlier factors. It has the type and the pattern that were
   * analysed, and is not kept. If this throws, there are no factors until it is called again.
   */
  factor(A: Resident, context: WorkContext): Promise<FactorReport>;
  /** Replaces b by op(A)⁻¹b. It waits for the device, without a turn for the event loop. */
  solveNow(b: Float64Array, transpose?: Transposition): void;
  /** A copy on the device, which later factorizations leave alone. `read` waits as `solveNow` does. */
  keepPivots(): { read(): Pivots & Scales; dispose(): void };
}

export interface FrontalOptions {
  readonly dtype: DType;
  /** For `cholesky` and `ldl`: A equals its conjugate transpose, and not just its transpose. */
  readonly isHermitian: boolean;
  readonly roundingLimit: number;
}

/** The entries on one side of the diagonal, by rows. */
export interface Triangle {
  readonly rowPtr: Int32Array;
  readonly colIdx: Int32Array;
  readonly values: Float64Array;
}

/** B = (D + lower)(I + upper), in double precision. Without orders, B's are those of A. */
export interface TriangularFactors extends Scales {
  readonly isComplex: boolean;
  readonly lower: Triangle;
  readonly upper: Triangle;
  readonly inversePivots: Float64Array;
  readonly rowOrder?: Int32Array;
  readonly columnOrder?: Int32Array;
}

/** If one of these fails, it leaves nothing allocated. */
export interface Factorizations {
  /** Takes all the memory that the factors will need, or throws `out-of-memory`. It factors nothing yet. */
  frontal(structure: FrontalStructure, options: FrontalOptions, context: WorkContext): Promise<FrontalFactors>;
  /** Factors for untransposed solves, unless their rows wait for each other so much that the host is quicker. */
  triangular(factors: TriangularFactors, context: WorkContext): Promise<DeviceFactors | undefined>;
}
