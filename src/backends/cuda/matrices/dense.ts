/** A dense matrix on the GPU, for kernels/dense.cu: its rows or columns as lines, padded to whole packs. */

import type { Product } from '../../../device/commands.js';
import { lanesFor } from '../../../device/lanes.js';
import type { Block, Span } from '../../../device/storage.js';
import { roundUp } from '../../../matrix/bytes.js';
import { stridesOf } from '../../../matrix/convert.js';
import { bytesOf, type DType, zeros } from '../../../matrix/dtype.js';
import type { DenseMatrix, Order } from '../../../matrix/types.js';
import type { WorkContext } from '../../../runtime/context.js';
import { Arguments } from '../arguments.js';
import { THREADS, WARP } from '../context.js';
import { type Plan, persistentGrid } from '../plan.js';
import { packOf } from '../vectors.js';
import { type Allocations, CudaMatrix, type Entries, planSeparateDot, writeProduct } from './base.js';

/** As in dense.cu. */
const BATCH = 4;

/** Sums are split until each multiprocessor has this many blocks. More splits were up to 2% slower. */
const BLOCKS_PER_MULTIPROCESSOR = 4;

/** But a block reads at least this much: four batches for each thread. */
const LEAST_BLOCK_BYTES = 4 * BATCH * 16 * THREADS;

/** And a split has at least this many terms, so that writing and reading its sums adds under 1% to the bytes. */
const LEAST_TERMS = 256;

/** Across lines, a tile is at least this many packs wide. */
const NARROWEST = WARP;

/** Along lines, a team grows past a warp while each lane has about this many packs. */
const STEPS_OF_WIDE_TEAM = 8;

/** One launch: `outputs` sums of `terms` terms each. */
interface Stage {
  readonly name: 'alongLines' | 'acrossLines';
  readonly values: Block;
  readonly ld: number;
  readonly terms: number;
  readonly lanes: number;
  readonly tiles: number;
  readonly splitLength: number;
  readonly splits: number;
  /** Where the splits leave their sums, as lines of the next stage. */
  readonly partials?: Block;
}

function padded(length: number, dtype: DType): number {
  return roundUp(length, packOf(dtype));
}

export async function uploadDense(allocations: Allocations, A: DenseMatrix, context?: WorkContext): Promise<CudaDense> {
  const { dtype } = A;
  const [lines, width] = A.order === 'row' ? [A.rows, A.cols] : [A.cols, A.rows];
  const ld = padded(width, dtype);
  const given = await allocations.upload(A.values, context);
  const values = (block: Block): Span => ({ block, dtype, length: lines * ld });
  if (A.ld === width && ld === width) return new CudaDense(allocations, A, values(given), ld);
  const { stream } = allocations;
  const packed = allocations.allocate(lines * ld * bytesOf(dtype));
  const kernel = stream.context.kernel('dense', dtype, 'repack');
  const args = new Arguments().pointers(packed, given).ints(lines, width, ld, A.ld).bytes();
  stream.launch({ kernel, blocks: persistentGrid(kernel, (lines * ld) / THREADS), args });
  allocations.release(given);
  return new CudaDense(allocations, A, values(packed), ld);
}

class CudaDense extends CudaMatrix {
  readonly layout = 'dense';
  readonly entries: Entries;
  readonly #order: Order;
  readonly #ld: number;
  readonly #stages: Record<'plain' | 'transposed', Stage[]>;

  constructor(allocations: Allocations, A: DenseMatrix, values: Span, ld: number) {
    super(allocations, A, values);
    this.#order = A.order;
    this.#ld = ld;
    this.entries = { strides: stridesOf(A.order, ld) };
    const [plain, transposed] =
      A.order === 'row' ? (['alongLines', 'acrossLines'] as const) : (['acrossLines', 'alongLines'] as const);
    this.#stages = {
      plain: this.#stagesFor(plain, values.block, ld, A.rows, A.cols),
      transposed: this.#stagesFor(transposed, values.block, ld, A.cols, A.rows),
    };
  }

  #stagesFor(name: Stage['name'], values: Block, ld: number, outputs: number, terms: number): Stage[] {
    const { dtype } = this;
    const pack = packOf(dtype);
    const blocks = BLOCKS_PER_MULTIPROCESSOR * this.allocations.stream.context.attributes.multiprocessors;
    // Along lines, a lane gets two packs or more. Across them, tiles are narrowed before sums are split.
    const widest = Math.max(
      NARROWEST,
      lanesFor(outputs / pack / blocks, THREADS),
      THREADS / lanesFor(terms / BATCH, THREADS),
    );
    const lanes =
      name === 'alongLines'
        ? Math.max(lanesFor(terms / pack / 2), lanesFor(terms / pack / STEPS_OF_WIDE_TEAM, THREADS))
        : lanesFor(outputs / pack, widest);
    const tileOutputs = name === 'alongLines' ? (THREADS / lanes) * BATCH : lanes * pack;
    const tiles = Math.ceil(outputs / tileOutputs);
    // A split is a whole number of the steps that a block takes.
    const step = name === 'alongLines' ? lanes * pack : (THREADS / lanes) * BATCH;
    const shortest = Math.max(LEAST_TERMS, LEAST_BLOCK_BYTES / bytesOf(dtype) / tileOutputs);
    const wanted = Math.max(1, Math.floor(blocks / Math.max(1, tiles)));
    const splitLength = roundUp(Math.max(terms / wanted, shortest), step);
    const splits = Math.max(1, Math.ceil(terms / splitLength));
    const stage = { name, values, ld, terms, lanes, tiles, splitLength, splits };
    if (splits === 1) return [stage];
    const partials = this.workspace.zeroed(splits * padded(outputs, dtype) * bytesOf(dtype));
    return [
      { ...stage, partials },
      ...this.#stagesFor('acrossLines', partials, padded(outputs, dtype), outputs, splits),
    ];
  }

  async download(context?: WorkContext): Promise<DenseMatrix> {
    const { dtype, rows, cols } = this;
    const values = zeros(dtype, this.values.length);
    await this.allocations.stream.download(this.values.block.address, values, context);
    return { format: 'dense', dtype, rows, cols, order: this.#order, ld: this.#ld, values };
  }

  planProduct(plan: Plan, command: Product): void {
    for (let column = 0; column < (command.columns ?? 1); column++) this.#planStages(plan, command, column);
    planSeparateDot(plan, command);
  }

  #planStages(plan: Plan, command: Product, column: number): void {
    const outputs = command.transpose ? this.cols : this.rows;
    for (const [index, stage] of this.#stages[command.transpose ? 'transposed' : 'plain'].entries()) {
      const isFirst = index === 0;
      const args = new Arguments().pointers(stage.values).ints(stage.ld, stage.terms, !isFirst);
      args.ints(isFirst && command.transpose === 'conjugate', stage.lanes, stage.tiles, stage.splitLength);
      args.pointers(stage.partials).ints(padded(outputs, this.dtype));
      const kernel = plan.kernel('dense', this.dtype, stage.name);
      plan.add(kernel, stage.tiles * stage.splits, writeProduct(args, plan, command, column, 1));
    }
  }
}
