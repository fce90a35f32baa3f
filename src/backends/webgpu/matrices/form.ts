/** What a layout provides, and the memory that it is stored in. */
import type { Product } from '../../../device/commands.js';
import type { Block, Span } from '../../../device/storage.js';
import { rangesOf, type Steps } from '../../../matrix/steps.js';
import { piecesOf } from '../../../runtime/event-loop.js';
import { joined } from '../kernel.js';
import type { Walk } from '../kernels/entries.js';
import { byRows, type Rowwise, type Summing } from '../kernels/product.js';
import type { Plan } from '../plan.js';
import { bufferOf, type Pool } from '../pool.js';
import type { Queue } from '../queue.js';

/** A matrix in one layout on the device. */
export interface Form {
  readonly name: string;
  readonly values: Span;
  readonly walk: Walk;
  /** Present if a thread can sum a row from single values of x, which its kernel provides as `xOf(column)`. */
  readonly rowwise?: Rowwise;
  /** The last kernel of a product with the column of x that starts at `xAt`. Any before it are added to the plan. */
  summing(plan: Plan, command: Product, xAt: number): Summing;
}

/** The form of a layout in which a thread takes a row, or else a pack. It holds on to nothing that its builder used. */
export function rowwiseForm(name: string, values: Span, walk: Walk, rowwise: Rowwise, packed?: Summing): Form {
  const helpers = 'fn xOf(column: u32) -> f32 { return x[args.xAt + column]; }';
  const single = byRows({ ...joined(rowwise, { helpers }), tasks: rowwise.tasks });
  return { name, values, walk, rowwise, summing: (_, { columns = 1 }) => (columns === 1 && packed) || single };
}

/** The rows between two pauses. */
export const ROWS_PER_PAUSE = 2 ** 14;

const BYTES_PER_PAUSE = 2 ** 23;

/** Calls `work` for runs of rows, with pauses between them, until it returns false. Returns whether it never did. */
export function* inRuns(
  rows: number,
  work: (first: number, end: number) => unknown,
  length = ROWS_PER_PAUSE,
): Steps<boolean> {
  for (const [first, end] of rangesOf(rows, length)) {
    if (first > 0) yield;
    if (work(first, end) === false) return false;
  }
  return true;
}

/** The blocks of a matrix. Their contents wait for `fill`, so that a failed allocation spoils no work. */
export class Storage {
  readonly pool: Pool;
  readonly queue: Queue;
  readonly #sizes = new Map<Block, 'bytes' | 'workspaceBytes'>();
  readonly #unwritten: [Block, offset: number, ArrayBufferView][] = [];

  constructor(pool: Pool, queue: Queue) {
    this.pool = pool;
    this.queue = queue;
  }

  size(kind: 'bytes' | 'workspaceBytes'): number {
    return [...this.#sizes].reduce((sum, [block, its]) => sum + (its === kind ? block.bytes : 0), 0);
  }

  /** Room for so many partial results. */
  workspace(values: number): Block {
    const block = this.pool.allocate(4 * values);
    this.#sizes.set(block, 'workspaceBytes');
    return block;
  }

  /** One block with the arrays one after another, and the word at which each starts. */
  hold(arrays: readonly ArrayBufferView[], spareWords = 0): [block: Block, ...starts: number[]] {
    const starts = [0];
    for (const { byteLength } of arrays) starts.push(starts[starts.length - 1] + byteLength / 4);
    const block = this.pool.allocate(4 * (starts[arrays.length] + spareWords));
    this.#sizes.set(block, 'bytes');
    for (const [k, array] of arrays.entries()) this.#unwritten.push([block, 4 * starts[k], array]);
    return [block, ...starts];
  }

  holdValues(values: Float32Array, spareWords = 0): Span {
    return { block: this.hold([values], spareWords)[0], dtype: 'f32', length: values.length };
  }

  *fill(): Steps {
    for (const [block, offset, data] of this.#unwritten.splice(0)) {
      for (const [at, piece] of piecesOf(data, BYTES_PER_PAUSE))
        yield this.queue.write(bufferOf(block), offset + at, piece);
    }
  }

  dispose(): void {
    for (const block of this.#sizes.keys()) this.pool.release(block);
    this.#sizes.clear();
    this.#unwritten.length = 0;
  }
}
