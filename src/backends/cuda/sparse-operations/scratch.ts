/** What the sparse primitives share: their matrices and arrays, the memory for them, launches, and the prefix sum. */

import { lanesFor } from '../../../device/lanes.js';
import type { WorkArray, WorkMatrix } from '../../../device/sparse.js';
import type { Block } from '../../../device/storage.js';
import { roundUp } from '../../../matrix/bytes.js';
import { bytesOf, type DType, isComplex } from '../../../matrix/dtype.js';
import { SparsolveError } from '../../../matrix/errors.js';
import { MAX_INDEX } from '../../../matrix/types.js';
import type { WorkContext } from '../../../runtime/context.js';
import { Arguments } from '../arguments.js';
import { LONG_ROW, THREADS } from '../context.js';
import { Allocations } from '../matrices/base.js';
import type { Stream } from '../stream.js';

export interface DeviceArray extends WorkArray {
  readonly block: Block;
  readonly isIndices?: boolean;
}

export interface DeviceCsr extends WorkMatrix {
  readonly longestRow: number;
  readonly rowPtr: Block;
  /** Without them, entry k is in column k. */
  readonly colIdx?: Block;
  /** Without them, the entries are ones. */
  readonly values?: Block;
  /** The arrays that are its own to free. By default, all. */
  readonly owned?: readonly Block[];
}

/** A lane takes about this many entries of an average row. */
const ENTRIES_PER_LANE = 8;

/** As in long-rows.cuh. */
const WIDE_THREADS = 1024;

/** Rows are shared among more lanes until there are about this many. */
const BUSY_LANES = 2 ** 16;

/** As in scan.cu: the counts that a block takes at a time. And the most blocks, each of which sums the others' totals. */
const SCAN_TILE = 4 * THREADS;
const SCAN_BLOCKS = 1024;

function teamSizeOf({ rows, entries }: DeviceCsr): number {
  const mean = entries / Math.max(1, rows);
  const forLatency = Math.min(mean / 2, BUSY_LANES / rows);
  return lanesFor(Math.max(mean / ENTRIES_PER_LANE, forLatency));
}

/** The `Rows` struct of teams.cuh. */
export function withRows(args: Arguments, A: DeviceCsr | undefined, lanes: number, longest = 0): Arguments {
  return args.pointers(A?.rowPtr, A?.colIdx, A?.values).ints(A?.rows ?? 0, lanes + longest * 2 ** 32);
}

export function tooMany(entries = 'more'): SparsolveError {
  return new SparsolveError('too-large', `multigrid needs a matrix of ${entries} entries; the limit is ${MAX_INDEX}`);
}

export class ScratchPool {
  readonly allocations: Allocations;
  readonly dtype: DType;
  readonly #context: WorkContext;

  constructor(stream: Stream, dtype: DType, context: WorkContext) {
    this.allocations = new Allocations(stream);
    this.dtype = dtype;
    this.#context = context;
  }

  numbers(length: number): DeviceArray {
    return { length, block: this.allocations.allocate(length * bytesOf(this.dtype)) };
  }

  indices(length: number): DeviceArray {
    return { length, block: this.allocations.allocate(4 * length), isIndices: true };
  }

  free(...unused: (DeviceCsr | DeviceArray | Block | undefined)[]): void {
    for (const thing of unused) {
      if (!thing) continue;
      if ('address' in thing) this.allocations.release(thing);
      else if ('block' in thing) this.allocations.release(thing.block);
      else this.free(...(thing.owned ?? [thing.rowPtr, thing.colIdx, thing.values]));
    }
  }

  /** Launches `name`, which is `family.kernel`, with at least that many threads. */
  launch(name: string, threads: number, args: Arguments, blockSize = THREADS): void {
    const { stream } = this.allocations;
    const [family, entry] = name.split('.');
    // A scan reads only counts, so it has no modules for complex types.
    const dtype = family === 'scan' && isComplex(this.dtype) ? 'f64' : this.dtype;
    const kernel = stream.context.kernel(family, dtype, entry, blockSize);
    const blocks = Math.ceil(threads / blockSize);
    if (threads > 0) stream.launch({ kernel, blocks, threads: blockSize, args: args.bytes() });
  }

  /**
   * Launches a kernel whose arguments start with the rows of A, and go on as `rest` writes them.
   * Unless it is given the `lanes` of its teams, it must be one that has a `RowTeam`.
   */
  overRows(name: string, A: DeviceCsr, rest: (args: Arguments) => Arguments, lanes?: number): void {
    const longest = lanes === undefined && A.longestRow > LONG_ROW ? LONG_ROW : 0;
    const argumentsFor = (size: number): Arguments => rest(withRows(new Arguments(), A, size, longest));
    const size = lanes ?? teamSizeOf(A);
    this.launch(name, A.rows * size, argumentsFor(size));
    if (longest === 0) return;
    this.launch(name, Math.ceil(A.entries / longest) * WIDE_THREADS, argumentsFor(WIDE_THREADS), WIDE_THREADS);
  }

  async read<A extends ArrayBufferView>(block: Block, into: A): Promise<A> {
    await this.allocations.stream.read(block.address, into);
    this.#context.check();
    return into;
  }

  /** Sums `length` counts into one more pointers, which are garbage if the sum passes the range of an index. */
  async scan(counts: Block, length: number, pointers = counts): Promise<{ sum: number; largest: number }> {
    const span = roundUp(Math.max(1, Math.ceil(length / SCAN_BLOCKS)), SCAN_TILE);
    const blocks = Math.max(1, Math.ceil(length / span));
    const [ofBlocks, result] = [16 * SCAN_BLOCKS, 16].map((bytes) => this.allocations.allocate(bytes));
    const args = new Arguments().pointers(counts, pointers).ints(length, span).pointers(ofBlocks, result);
    this.launch('scan.sumSpans', blocks * THREADS, args);
    this.launch('scan.scanSpans', blocks * THREADS, args);
    const [sum, largest] = await this.read(result, new BigUint64Array(2));
    this.free(ofBlocks, result);
    return { sum: Number(sum), largest: Number(largest) };
  }

  /** A matrix with these pointers, and room for its entries. */
  allocateMatrix(shape: Omit<DeviceCsr, 'colIdx' | 'values'>, hasValues = true): DeviceCsr {
    if (shape.entries > MAX_INDEX) throw tooMany(String(shape.entries));
    const colIdx = this.indices(shape.entries).block;
    return { ...shape, colIdx, values: hasValues ? this.numbers(shape.entries).block : undefined };
  }
}
