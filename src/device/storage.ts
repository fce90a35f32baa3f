/** What lies in a device's memory. Commands name these, and a back end makes them. */
import type { DType } from '../matrix/dtype.js';
import type { Matrix } from '../matrix/types.js';
import type { WorkContext } from '../runtime/context.js';
import type { EntryPasses } from './entry-passes.js';
import type { RowSizes, Survey } from './survey.js';

/** Memory from a back end's pool, aligned to 16 bytes at least. Only that back end can interpret the address. */
export interface Block {
  readonly address: number;
  readonly bytes: number;
}

/** A vector that starts at the beginning of a block. Its length counts values, so a complex one counts once. */
export interface Span {
  readonly block: Block;
  readonly dtype: DType;
  readonly length: number;
}

/** A scalar on the device: two doubles, real and imaginary part, at a byte offset that 16 divides. */
export interface Slot {
  readonly block: Block;
  readonly offset: number;
}

export const SLOT_BYTES = 16;

/** A matrix on the device. */
export interface Resident {
  readonly dtype: DType;
  readonly rows: number;
  readonly cols: number;
  /** The stored values, in any order, so that a reduction can tell whether they are finite. Padding is zero. */
  readonly values: Span;
  /** The name of the layout that products use. */
  readonly layout: string;
  /** The device memory that holds the matrix in all its forms, a transpose included once one has been needed. */
  readonly bytes: number;
  /** The device memory that products with it use for partial results. */
  readonly workspaceBytes: number;
  /** A new host matrix with the same entries, in any format. */
  download(context?: WorkContext): Promise<Matrix>;
  /** The same without a copy, if the device's own arrays can be read until the matrix is disposed. */
  peek?(): Matrix | undefined;
  /** Gives a matrix that was uploaded for `fewProducts` the layout that it would have had otherwise. */
  expectProducts?(context: WorkContext): Promise<void>;
  /** A second copy as `mayRound` makes one, which the caller owns, if products with that would be faster. */
  rounded?(context: WorkContext): Promise<Resident | undefined>;
  /** A device that has these three spares the host a pass over the entries, and a download. A host's fills `sizes`. */
  survey?(context?: WorkContext, sizes?: RowSizes): Promise<Survey>;
  sizes?(context: WorkContext): Promise<RowSizes>;
  /** For a square matrix: the test of `system/symmetry.ts`. Sizes that are known may spare it a pass. */
  isHermitian?(context?: WorkContext, sizes?: RowSizes): Promise<boolean>;
  /** For a square CSR matrix. */
  passes?(): Promise<EntryPasses<Resident>>;
  dispose(): void;
}
