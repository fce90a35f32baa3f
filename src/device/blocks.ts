/**
 * Dense products with blocks of vectors, for eigensolvers. A block is a list of vectors of one type and length, which
 * lie anywhere. Small matrices are on the host, by columns, in double precision, and complex if the vectors are.
 */
import { roundUp } from '../matrix/bytes.js';
import { bytesOf, type DType } from '../matrix/dtype.js';
import type { Weight } from './commands.js';
import type { Resident, Span } from './storage.js';

/** No list and no vector may be empty. Calls follow the commands that were submitted before them, and must not overlap. */
export interface BlockOperations {
  /** XᴴY. Short runs are summed in the vectors' precision, and the runs in double. */
  innerProducts(X: readonly Span[], Y: readonly Span[]): Promise<Float64Array>;
  /** Y = XC, with C rounded to the type. No vector is in both blocks. */
  combine(Y: readonly Span[], X: readonly Span[], C: Float64Array): Promise<void>;
  /** x = `randomValues(dtype, length, seed, first)`, bit for bit, on a device that would otherwise wait for the host. */
  random?(x: Span, seed: number, first: number): void;
  /** to = from, for host arrays of one length, on another thread: where the host would otherwise only wait for the device. */
  copyInBackground?(to: Uint8Array, from: Uint8Array): Promise<void>;
  readonly panels?: PanelOperations;
}

/** The most vectors of a panel. */
export const PANEL_VECTORS = 16;

/** The values in a row of a panel of `count` vectors, which are a whole number of 16 bytes. */
export function panelWidth(dtype: DType, count: number): number {
  return roundUp(count, 16 / bytesOf(dtype));
}

/** y = plus + weight∘(αAx + β·from), for panels. Whatever is absent is left out. y is not x or `plus`, but may be `from`. */
export interface PanelProduct {
  readonly rows: number;
  readonly matrix?: Resident;
  readonly alpha: number;
  readonly x?: Span;
  readonly beta: number;
  readonly from?: Span;
  /** One for each row, and not a panel. */
  readonly weight: Weight;
  readonly plus?: Span;
  readonly y: Span;
}

/**
 * A panel holds a few real vectors by rows, padded with zeros to `panelWidth`. A product with it reads the matrix once,
 * and finds all that an entry multiplies in one place. Its span may be longer than it needs.
 */
export interface PanelOperations {
  /** For a matrix that was not uploaded as `productsOnly`. Those that multigrid makes for panels need not ask. */
  canMultiply(matrix: Resident): boolean;
  gather(panel: Span, X: readonly Span[]): Promise<void>;
  scatter(Y: readonly Span[], panel: Span): Promise<void>;
  /** For panels of `count` vectors. */
  multiply(product: PanelProduct, count: number): Promise<void>;
}
