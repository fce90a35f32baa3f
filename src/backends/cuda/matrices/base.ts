/** What all matrices on the GPU share: the memory that they own, and the start of their kernels' arguments. */

import { type InverseDiagonal, type Product, type Residual, UNDERFLOW } from '../../../device/commands.js';
import type { Guard } from '../../../device/contract.js';
import { lanesFor } from '../../../device/lanes.js';
import type { Block, Resident, Span } from '../../../device/storage.js';
import { DWARFED, LEAST, MOST_OFF_DIAGONAL, type RowSizes, SUMMED, type Survey } from '../../../device/survey.js';
import { bytesOf, type DType, isSingle } from '../../../matrix/dtype.js';
import type { Matrix } from '../../../matrix/types.js';
import type { WorkContext } from '../../../runtime/context.js';
import { Arguments } from '../arguments.js';
import type { KernelGroup } from '../compiler.js';
import { LONG_ROW, THREADS, WARP } from '../context.js';
import { type Plan, persistentGrid } from '../plan.js';
import type { Stream } from '../stream.js';
import { planVector } from '../vectors.js';

/** Blocks that are released together. */
export class Allocations {
  readonly stream: Stream;
  readonly #blocks = new Set<Block>();

  constructor(stream: Stream) {
    this.stream = stream;
  }

  get bytes(): number {
    return [...this.#blocks].reduce((sum, block) => sum + block.bytes, 0);
  }

  allocate(bytes: number): Block {
    const block = this.stream.pool.allocate(bytes);
    this.#blocks.add(block);
    return block;
  }

  zeroed(bytes: number): Block {
    const block = this.allocate(bytes);
    this.stream.clear(block);
    return block;
  }

  /** A copy of a host array, made at once. */
  write(data: ArrayBufferView): Block {
    const block = this.allocate(data.byteLength);
    this.stream.write(block.address, data);
    return block;
  }

  /** A copy of a host array, made while the event loop runs. */
  async upload(data: ArrayBufferView, context?: WorkContext): Promise<Block> {
    const block = this.allocate(data.byteLength);
    await this.stream.upload([[block.address, data]], context);
    return block;
  }

  release(block: Block): void {
    if (this.#blocks.delete(block)) this.stream.pool.release(block);
  }

  /** Moves blocks to a new owner. */
  transfer(...blocks: Block[]): Allocations {
    const other = new Allocations(this.stream);
    for (const block of blocks) if (this.#blocks.delete(block)) other.#blocks.add(block);
    return other;
  }

  dispose(): void {
    for (const block of this.#blocks) this.release(block);
  }

  [Symbol.dispose](): void {
    this.dispose();
  }
}

/** How kernels/entries.cu finds the entries of a row. Without pointers, the matrix is dense. */
export interface Entries {
  readonly rowPtr?: Block;
  readonly colIdx?: Block;
  readonly blockSize?: number;
  readonly strides?: readonly [row: number, column: number];
  /** Of a CSR matrix. */
  readonly longestRow?: number;
}

/** The `Product` struct of product.cuh, for `columns` of the command's vectors from `firstColumn` on. */
export function writeProduct(
  args: Arguments,
  plan: Plan,
  command: Omit<Product, 'kind' | 'matrix'> & { readonly matrix: Pick<Resident, 'rows' | 'cols' | 'dtype'> },
  firstColumn: number,
  columns: number,
): Arguments {
  const { matrix, transpose, x, y, from, smoothing } = command;
  const [rows, cols] = transpose ? [matrix.cols, matrix.rows] : [matrix.rows, matrix.cols];
  const skipped = firstColumn * bytesOf(matrix.dtype);
  args.guard(plan.guard).coefficient(command.alpha).coefficient(command.beta);
  args.ints(x.block.address + skipped * cols, y.block.address + skipped * rows, rows, cols, columns);
  return args
    .pointers(from)
    .ints(smoothing !== undefined)
    .weight(smoothing ?? 1);
}

/** The `Product` and `Fusion` structs, for a kernel that takes all columns and does the sums itself. */
export function writeFusedProduct(args: Arguments, plan: Plan, command: Product): Arguments {
  writeProduct(args, plan, command, 0, command.columns ?? 1);
  const { x, y, dot, dotWith = x, square } = command;
  return plan.ending(args.ints(plan.nextDirection()).pointers(dot ? dotWith : square && y, dot, square));
}

/** For a kernel that does not. */
export function planSeparateDot(plan: Plan, { x, y, dot, dotWith = x, square }: Product): void {
  if (dot) planVector(plan, { kind: 'dot', x: dotWith, y, into: dot }, !square);
  if (square) planVector(plan, { kind: 'combine', out: y, alpha: 1, x: y, beta: 0, y, squares: { plain: square } });
}

export abstract class CudaMatrix implements Resident {
  readonly dtype: DType;
  readonly rows: number;
  readonly cols: number;
  readonly values: Span;
  abstract readonly layout: string;
  protected readonly allocations: Allocations;
  protected readonly workspace: Allocations;
  abstract readonly entries: Entries;
  /** Those of its product that are worth compiling ahead. */
  kernels: readonly KernelGroup[] = [];

  constructor(allocations: Allocations, shape: Pick<Resident, 'rows' | 'cols'>, values: Span) {
    this.allocations = allocations;
    this.workspace = new Allocations(allocations.stream);
    this.dtype = values.dtype;
    this.rows = shape.rows;
    this.cols = shape.cols;
    this.values = values;
  }

  get bytes(): number {
    return this.allocations.bytes;
  }

  get workspaceBytes(): number {
    return this.workspace.bytes;
  }

  abstract download(context?: WorkContext): Promise<Matrix>;

  abstract planProduct(plan: Plan, command: Product): void;

  /** For each launch of a pass over the rows: what starts its arguments with the `Entries` struct, and its blocks. */
  #walks(guard?: Guard): [start: () => Arguments, blocks: number][] {
    const { rowPtr, colIdx, blockSize = 1, strides = [0, 0], longestRow = 0 } = this.entries;
    const isSkewed = this.layout === 'merge-path';
    const lanes = isSkewed ? WARP : lanesFor(this.values.length / Math.max(1, this.rows) / 4);
    const longest = longestRow > LONG_ROW ? LONG_ROW : 0;
    const teams = [[lanes, (this.rows * lanes) / THREADS]];
    if (longest) teams.push([THREADS, this.values.length / longest]);
    const start = (size: number): Arguments =>
      new Arguments()
        .guard(guard)
        .pointers(rowPtr, colIdx, this.values)
        .ints(this.rows, this.cols, blockSize, ...strides, size, longest);
    return teams.map(([size, blocks]) => [() => start(size), Math.ceil(blocks)]);
  }

  planEntries(plan: Plan, command: Residual | InverseDiagonal): void {
    for (const [start, blocks] of this.#walks(plan.guard)) {
      const args = start().pointers(command.out);
      if (command.kind === 'residual') {
        const { x, b, scale, excess, errors } = command;
        args.pointers(x, b, scale, excess, errors?.xLargest, errors?.normwise, errors?.componentwise, errors?.except);
        args.doubles(UNDERFLOW[isSingle(this.dtype) ? 'single' : 'double']);
      } else args.ints(command.absolute ?? false);
      plan.add(plan.kernel('entries', this.dtype, command.kind), blocks, args);
    }
  }

  async survey(): Promise<Survey> {
    const { stream } = this.allocations;
    const kernel = stream.context.kernel('entries', this.dtype, 'survey');
    const walks = this.#walks();
    const blocks = persistentGrid(kernel, Math.max(...walks.map(([, tiles]) => tiles)));
    const fields = [...SUMMED, ...LEAST, 'largest'] as const;
    const parts = new Float64Array(walks.length * blocks * fields.length);
    using scratch = new Allocations(stream);
    const block = scratch.allocate(parts.byteLength);
    for (const [k, [start, tiles]] of walks.entries()) {
      const args = start().ints(block.address + (k * parts.byteLength) / walks.length);
      stream.launch({ kernel, blocks, args: args.doubles(DWARFED, MOST_OFF_DIAGONAL).ints(tiles).bytes() });
    }
    await stream.read(block.address, parts);
    const whole = {} as Survey;
    for (const [at, field] of fields.entries()) {
      const isSum = at < SUMMED.length;
      let folded = parts[at];
      for (let k = at + fields.length; k < parts.length; k += fields.length) {
        folded = isSum ? folded + parts[k] : Math.max(folded, parts[k]);
      }
      // The least of something comes as the largest of its negative.
      whole[field] = isSum || field === 'largest' ? folded : -folded;
    }
    return whole;
  }

  /** Enqueues a kernel of entries.cu, with the operands that follow its `Entries`. */
  #launch(name: string, write: (args: Arguments) => Arguments): void {
    const { stream } = this.allocations;
    const kernel = stream.context.kernel('entries', this.dtype, name);
    for (const [start, blocks] of this.#walks()) {
      stream.launch({ kernel, blocks: Math.max(1, blocks), args: write(start()).bytes() });
    }
  }

  async sizes(context: WorkContext): Promise<RowSizes> {
    const { stream } = this.allocations;
    const [rows, diagonals] = [new Float64Array(this.rows), new Float64Array(this.rows)];
    using scratch = new Allocations(stream);
    const blocks = [scratch.allocate(rows.byteLength), scratch.allocate(rows.byteLength)];
    this.#launch('sizes', (args) => args.pointers(...blocks));
    for (const [k, sizes] of [rows, diagonals].entries()) await stream.download(blocks[k].address, sizes, context);
    return { rows, diagonals };
  }

  async isHermitian(): Promise<boolean> {
    const { stream } = this.allocations;
    const differs = new Uint32Array(1);
    using scratch = new Allocations(stream);
    const [rowSizes, flag] = [scratch.allocate(8 * this.rows), scratch.zeroed(differs.byteLength)];
    this.#launch('sizes', (args) => args.pointers(rowSizes, undefined));
    this.#launch('compareMirrors', (args) => args.pointers(rowSizes, flag).ints(this.entries.blockSize === undefined));
    await stream.read(flag.address, differs);
    return differs[0] === 0;
  }

  dispose(): void {
    this.allocations.dispose();
    this.workspace.dispose();
  }
}
