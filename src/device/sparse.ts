/**
 * The sparse primitives from which multigrid is set up, for real types. An implementation keeps its matrices and arrays
 * wherever it computes, and only it can read them. The same calls give the same bits.
 *
 * Where processes share A, all of them make each call. The sizes of matrices and the count of aggregates are then those
 * of the whole, and an array's length is that of a process's own part.
 */
import type { Values } from '../matrix/dtype.js';
import type { SparseEditing } from './sparse-editing.js';
import type { Block, Resident } from './storage.js';

/** A CSR matrix in an implementation's own memory. */
export interface WorkMatrix {
  readonly rows: number;
  readonly cols: number;
  readonly entries: number;
}

/** An array there: numbers of the matrix's type, or 32-bit indices. */
export interface WorkArray {
  readonly length: number;
}

/** A row whose other entries come to less than this share of its diagonal is left to the smoother. */
export const DOMINANT_SHARE = 0.2;

/** A row is balanced if its other entries come to at most this multiple of its diagonal. */
export const BALANCED_SHARE = 1.5;

/** Gram-Schmidt takes a mode for dependent when less than this many roundings of it are left. */
export const DEPENDENT_ROUNDINGS = 300;

/** What the entries of a square matrix say about its rows. The coupling of rows i and j is |aᵢⱼ|/√|aᵢᵢ·aⱼⱼ|. */
export interface RowMeasures<Array extends WorkArray = WorkArray> {
  /** The sizes that `measureRows` was given, or else |aᵢᵢ|. */
  readonly sizes: Array;
  /** 1/√|aᵢᵢ|, negated if the row is not balanced. Zero if the diagonal is noise. */
  readonly scales: Array;
  /** The row's strongest coupling. Infinite if the row is left to the smoother, or its diagonal is noise. */
  readonly strongest: Array;
  /**
   * 1/(aᵢᵢ·max(2, 1 + Σⱼ tᵢⱼ)), where tᵢⱼ is |aᵢⱼ/aᵢᵢ| between balanced rows, and else their coupling. For a symmetric A,
   * no eigenvalue of diag(weights)·A then exceeds 1. Where the diagonal is noise it is zero, but infinite if the row
   * has other entries and no sizes were given.
   */
  readonly weights: Array;
}

/** For each node, its aggregate or −1. Any further members are on the host, and stay valid with a copy of `of`. */
export interface Aggregates<Array extends WorkArray = WorkArray> {
  readonly count: number;
  readonly of: Array;
}

/** The vectors that A nearly annihilates, with the `count` values of each row together. */
export interface Modes<Array extends WorkArray = WorkArray> {
  readonly count: number;
  /** The rows of a node. */
  readonly blockSize: number;
  /** Without them, mode c is 1 in row c of each node. */
  readonly values?: Array;
}

/** B = T·coarse, where the columns of T are orthonormal or zero, and each lies within an aggregate. */
export interface Tentative<Matrix extends WorkMatrix = WorkMatrix, Array extends WorkArray = WorkArray> {
  readonly T: Matrix;
  readonly coarse: Modes<Array>;
  /** Σᵢ Tᵢⱼ²·sizesᵢ: what the rounding errors of coarse row j are proportional to. */
  readonly sizes: Array;
}

export interface Smoothing<Array extends WorkArray = WorkArray> {
  readonly weights: Array;
  readonly omega: number;
  /** A row that keeps more entries than this becomes a row of I. */
  readonly longest: number;
  /** Entries that are not links move to the diagonal, in such a way that A·mode stays as it is. */
  readonly filter?: { readonly links: Array; readonly mode?: Array };
}

/** A level whose smoother and transfers are yet to be made. */
export interface PendingLevel {
  readonly A: WorkMatrix;
  readonly modes: Modes;
  readonly sizes?: WorkArray;
}

/** A level's transfers, and the level that they lead to. */
export interface Coarsening {
  readonly P: WorkMatrix;
  readonly R: WorkMatrix;
  readonly next: PendingLevel;
}

/**
 * How a primitive works on one process's part of a square matrix. Its own rows are followed by an empty one for each
 * ghost, which is a row of another process that those have entries for.
 */
export interface Ghosts {
  /** The rows of this process, the number of its first, and the rows of all. */
  readonly own: number;
  readonly first: number;
  readonly total: number;
  /** Sets each ghost's element to what its owner holds, or to what `convert` makes of that. */
  share(array: WorkArray, convert?: (value: number, ghost: number) => number): Promise<void>;
  /** Whether it holds in any process. */
  any(condition: boolean): Promise<boolean>;
}

/** A level and its sizes as `editing` takes them. All processes but one have no rows of it. */
export interface Collected {
  readonly A: WorkMatrix;
  readonly sizes: WorkArray;
  /** The identities that take a vector to that process and back, unless it had all the rows before. */
  readonly moves?: readonly [there: WorkMatrix, back: WorkMatrix];
}

export type Editing = SparseEditing<WorkMatrix, WorkArray>;

export interface SparseOperations {
  /** The entries of a matrix of any format. */
  fromResident(A: Resident): Promise<WorkMatrix>;
  fromHost(values: Values): WorkArray;

  /** A diagonal entry of at most `noise` times its row's size is noise. */
  measureRows(A: WorkMatrix, noise: number, sizes?: WorkArray, ghosts?: Ghosts): Promise<RowMeasures>;
  /** The matrix of nodes, whose entries are the sums of the couplings in each block. */
  amalgamate(A: WorkMatrix, measures: RowMeasures, blockSize: number): Promise<WorkMatrix>;
  /** For each entry, its column if its coupling is at least `share` of the strongest of both rows; else its row. */
  strongLinks(A: WorkMatrix, measures: RowMeasures, share: number): Promise<WorkArray>;
  /**
   * Roots are the linked nodes that, taken by falling priority, lie more than two links from all roots before.
   * Their linked neighbours join them. Any other node joins the one of these to which it is coupled most, or stays alone.
   * A ghost gets an aggregate of its own, which stands for the one that it is in.
   */
  aggregate(A: WorkMatrix, measures: RowMeasures, links: WorkArray, ghosts?: Ghosts): Promise<Aggregates>;
  /**
   * Whether any linked node has no coupling within its aggregate above `share` of its strongest. Where A is symmetric, none
   * has in the aggregates that were made from these links.
   */
  hasStrays(
    A: WorkMatrix,
    measures: RowMeasures,
    links: WorkArray,
    aggregates: Aggregates,
    share: number,
  ): Promise<boolean>;
  tentative(aggregates: Aggregates, modes: Modes, sizes: WorkArray): Promise<Tentative>;
  /** I − ω·diag(weights)·A. It shares the pattern of A. */
  smoother(A: WorkMatrix, smoothing: Smoothing): Promise<WorkMatrix>;

  /** A·B, unless it has too many entries. Zeros of A are skipped. A result that is only a right factor may be unsorted. */
  multiply(A: WorkMatrix, B: WorkMatrix, limit: number, use?: 'right factor'): Promise<WorkMatrix | undefined>;
  transpose(A: WorkMatrix): Promise<WorkMatrix>;
  /**
   * The full inverse of a small matrix, by elimination without exchanges. A pivot is vᵀAv for a vector v. If it is at
   * most noise·Σ vᵢ²·sizesᵢ, its row and column become zero, so a semidefinite A gets a semidefinite result.
   */
  invert(A: WorkMatrix, noise: number, sizes: WorkArray): Promise<WorkMatrix>;

  /** Where processes share A: the same step, with the next level on fewer of them if it is small. */
  concentrate?(step: Coarsening): Promise<Coarsening>;
  /** Where processes share A: a copy of it on one of them. */
  collect?(A: WorkMatrix, sizes: WorkArray): Promise<Collected>;
  editing(): Promise<Editing>;

  /** Turns a matrix into one for products only, which the caller owns. `forPanels` leaves it in plain CSR. */
  toResident(A: WorkMatrix, forPanels?: boolean): Promise<Resident>;
  /** Copies an array to a block of the device that no work has used yet, and indices back. */
  copyToDevice(array: WorkArray, into: Block): void;
  copyFromDevice(indices: Block, length: number): Promise<WorkArray>;

  /** Frees now what `dispose` would. */
  free(...unused: (WorkMatrix | WorkArray | undefined)[]): void;
  dispose(): void;
}

/** The width of the numbers that priorities permute. Nodes that are 2³¹ apart have the same priority. */
export function priorityBits(nodes: number): number {
  return Math.max(1, 32 - Math.clz32(Math.min(2 ** 31, Math.max(1, nodes)) - 1));
}
