/** What the layouts of a CSR matrix are chosen from and built with. */
import type { Product } from '../../../device/commands.js';
import { Arguments } from '../arguments.js';
import type { KernelGroup } from '../compiler.js';
import { THREADS, WARP } from '../context.js';
import { type Plan, persistentGrid } from '../plan.js';
import type { Allocations } from './base.js';
import type { SparseArrays } from './sparse.js';

/** As in product.cuh. */
export const MAX_DIAGONALS = 32;

/** As in survey.cu. */
export const LONGEST_SCANNED = 512;
const TABLE_SIZE = 2 * MAX_DIAGONALS;

/** A CSR matrix whose arrays are on the device. */
export interface Source extends SparseArrays {
  readonly allocations: Allocations;
  readonly rows: number;
  readonly cols: number;
}

export interface Layout {
  readonly name: string;
  /** Those of a product with one vector. */
  readonly kernels?: KernelGroup;
  /** Present if cg-vectors.cu has a kernel for it. `args` is the struct that describes the layout. */
  readonly forCg?: { readonly kernel: string; readonly args: Uint8Array; readonly reach: number };
  planProduct(plan: Plan, command: Product): void;
}

/** The `Csr` struct of product.cuh. */
export function csrArguments({ rowPtr, colIdx, values, rows }: SparseArrays & { readonly rows: number }): Arguments {
  return new Arguments().pointers(rowPtr, colIdx, values).ints(rows);
}

/** Enqueues a kernel of survey.cu that has `items` threads' worth of work. */
export function launchSurvey(source: Source, name: string, args: Arguments, items = source.rows): void {
  const { stream } = source.allocations;
  const kernel = stream.context.kernel('survey', source.values.dtype, name);
  stream.launch({ kernel, blocks: persistentGrid(kernel, items / THREADS), args: args.bytes() });
}

export interface Survey {
  readonly longestRow: number;
  /** The largest distance of an entry from the main diagonal, if no row is too long to scan. */
  readonly reach: number;
  /** The steps that lanes would take, idle ones included, if each warp multiplied 32 rows. */
  readonly laneSlots: number;
  /** Entries whose offset from the main diagonal does not fit 16 bits. */
  readonly farEntries: number;
  /** The diagonals that hold entries, ascending, each with one of its entries. Absent if there are too many. */
  readonly diagonals?: readonly { readonly offset: number; readonly entry: number }[];
}

export function survey(source: Source): Survey {
  const { allocations } = source;
  // The `Survey` struct: two 64-bit counts, the longest row, the reach, and the table of offsets.
  const words = new Uint32Array(4 + 2 + 2 * TABLE_SIZE + 1);
  const block = allocations.zeroed(words.byteLength);
  launchSurvey(source, 'surveyRows', csrArguments(source).pointers(block));
  allocations.stream.readNow(block.address, words);
  allocations.release(block);

  const longestRow = words[4];
  const diagonals = [...words.subarray(6, 6 + TABLE_SIZE)]
    .flatMap((key, place) => (key === 0 ? [] : [{ offset: key - 2 ** 31, entry: words[6 + TABLE_SIZE + place] }]))
    .sort((a, b) => a.offset - b.offset);
  const areFew = words.at(-1) === 0 && diagonals.length <= MAX_DIAGONALS && longestRow <= WARP;
  return {
    longestRow,
    reach: words[5],
    laneSlots: words[0] + words[1] * 2 ** 32,
    farEntries: words[2] + words[3] * 2 ** 32,
    diagonals: areFew ? diagonals : undefined,
  };
}
