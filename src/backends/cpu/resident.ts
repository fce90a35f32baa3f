/** A matrix in a device's memory, with its transpose once a product has needed that. */

import type { Backend } from '../../device/contract.js';
import type { Block, Resident, Span } from '../../device/storage.js';
import { bytesOf, type DType, isComplex, zeros } from '../../matrix/dtype.js';
import { atOnce, type Steps } from '../../matrix/steps.js';
import { transpose } from '../../matrix/transpose.js';
import type { BsrMatrix, CsrMatrix, Matrix } from '../../matrix/types.js';
import type { WorkContext } from '../../runtime/context.js';
import { inTurns } from '../../runtime/event-loop.js';
import { Form, Format } from './abi.js';
import { CHUNK_ENTRIES, chunksFor } from './chunks.js';
import {
  type Description,
  describeDense,
  gainsByRounding,
  moveAllBlocks,
  type Placed,
  placeBsr,
  placeCsr,
  placeDense,
  type Slicer,
  type Use,
} from './forms.js';
import { loadSlicer } from './layout/slices.js';
import type { RowPasses } from './layout/survey.js';
import type { DeviceMemory } from './memory.js';
import { Placer } from './placer.js';

/** The matrix or its transpose, as a command names it. */
export interface Operand {
  readonly address: number;
  readonly description: Description;
  readonly chunks: number;
}

interface MatrixBackend extends Pick<Backend, 'upload'> {
  inTurns<T>(steps: Steps<T>, context?: WorkContext): Promise<T>;
}

function chunksOf(rows: number, entries: number): number {
  return chunksFor(rows + entries, CHUNK_ENTRIES);
}

function place(placer: Placer, A: Matrix, use: Use): Steps<Placed> {
  if (A.format === 'csr') return placeCsr(placer, A, chunksOf(A.rows, A.colIdx.length), use);
  return A.format === 'bsr' ? placeBsr(placer, A) : placeDense(placer, A);
}

export class CpuMatrix implements Resident {
  readonly dtype: DType;
  readonly rows: number;
  readonly cols: number;
  readonly values: Span;
  layout: string;
  /** How many values a product reads. */
  readonly entries: number;
  /** What its pieces take beside the CSR arrays. */
  slicedBytes: number;
  /** Only a real CSR matrix has these. */
  readonly survey?: Resident['survey'];
  readonly sizes?: Resident['sizes'];
  readonly isHermitian?: Resident['isHermitian'];
  private readonly backend: MatrixBackend;
  private readonly memory: DeviceMemory;
  private slicer: Slicer | undefined;
  private readonly placer: Placer;
  /** The matrix, and then perhaps its transpose. */
  private readonly operands: Operand[] = [];
  /** Commands run one at a time, so all products share it. */
  private workspace: Block | undefined;

  private constructor(
    backend: MatrixBackend,
    placer: Placer,
    dtype: DType,
    { description, layout, values, entries, slicedBytes = 0 }: Placed,
    slicer: Slicer | undefined,
  ) {
    this.backend = backend;
    this.memory = placer.memory;
    this.slicer = slicer;
    this.slicedBytes = slicedBytes;
    this.placer = placer;
    this.dtype = dtype;
    this.rows = description.Rows;
    this.cols = description.Cols;
    this.values = { block: values, dtype, length: values.bytes / bytesOf(dtype) };
    this.layout = layout;
    this.entries = entries ?? this.values.length;
    this.addOperand(description);
    if (!this.isRealCsr) return;
    this.survey = (context, sizes) => this.overRows((passes) => passes.survey(sizes), context);
    this.sizes = (context) => this.overRows((passes) => passes.sizes(), context);
    this.isHermitian = async (context, sizes) =>
      this.rows === this.cols && this.overRows((passes) => passes.isSymmetric(sizes), context);
  }

  /** If this fails, it leaves nothing allocated. */
  static *upload(backend: MatrixBackend, memory: DeviceMemory, A: Matrix, use: Use): Steps<CpuMatrix> {
    const placer = new Placer(memory);
    try {
      return new CpuMatrix(backend, placer, A.dtype, yield* place(placer, A, use), use.slicer);
    } catch (error) {
      placer.releaseFrom(0);
      throw error;
    }
  }

  get bytes(): number {
    return this.placer.blocks.reduce((total, block) => total + block.bytes, 0);
  }

  get workspaceBytes(): number {
    return this.workspace?.bytes ?? 0;
  }

  /** Makes ready for passes over `columns` vectors. */
  operand(transposed: boolean, columns: number): Operand {
    if (transposed && this.operands.length === 1) this.addTranspose();
    const operand = this.operands[transposed ? 1 : 0];
    this.reserve(operand.description, columns);
    return operand;
  }

  download(context?: WorkContext): Promise<Matrix> {
    return inTurns(this.copyToHost(), context);
  }

  /** Memory that is not shared loses its views when it grows. */
  peek(): Matrix | undefined {
    const { description } = this.operands[0];
    const isShared = !(this.memory.words.buffer instanceof ArrayBuffer);
    return isShared && description.Format === Format.Csr ? this.csrView() : undefined;
  }

  async expectProducts(context: WorkContext): Promise<void> {
    if (!this.isRealCsr || this.slicer) return;
    const [slicer, { placer }] = [await loadSlicer(), this];
    const given = this.peek() ?? (await this.download(context));
    const kept = placer.blocks.length;
    try {
      const use = { slicer, arrays: this.arrays };
      const { description, layout, slicedBytes = 0 } = await this.backend.inTurns(place(placer, given, use), context);
      this.addOperand(description);
      this.operands[0] = this.operands.pop() as Operand;
      [this.slicer, this.layout, this.slicedBytes] = [slicer, layout, slicedBytes];
    } catch (error) {
      placer.releaseFrom(kept);
      throw error;
    }
  }

  /** Constant diagonals take no bytes that rounding could save. */
  async rounded(context: WorkContext): Promise<Resident | undefined> {
    const { description } = this.operands[0];
    if (description.Format !== Format.Csr || this.slicedBytes < 4 * this.entries) return undefined;
    if (this.layout === 'column-sorted' || !gainsByRounding(this.csrView())) return undefined;
    const A = this.peek() ?? (await this.download(context));
    return this.backend.upload(A, { productsOnly: true, mayRound: true, context });
  }

  dispose(): void {
    this.placer.releaseFrom(0);
    if (this.workspace) this.memory.release(this.workspace);
    this.workspace = undefined;
  }

  private get isRealCsr(): boolean {
    const { description } = this.operands[0];
    return description.Format === Format.Csr && Boolean(description.RowPtr) && !isComplex(this.dtype);
  }

  private get arrays(): Use['arrays'] {
    const { RowPtr = 0, ColIdx = 0 } = this.operands[0].description;
    const [rowPtr, colIdx] = [
      { address: RowPtr, bytes: 4 * (this.rows + 1) },
      { address: ColIdx, bytes: 4 * this.values.length },
    ];
    return { rowPtr, colIdx, values: this.values.block };
  }

  private async overRows<T>(steps: (passes: RowPasses) => Steps<T>, context?: WorkContext): Promise<T> {
    using passes = await (await import('./layout/survey.js')).RowPasses.over(this.memory, () => this.csrView());
    return await this.backend.inTurns(steps(passes), context);
  }

  private addOperand(description: Description): void {
    const { address } = this.placer.allocate(4 * Form.Words);
    this.reserve(description, 1);
    const { words } = this.memory;
    words.fill(0, address / 4, address / 4 + Form.Words);
    for (const name of Object.keys(description) as (keyof Description)[])
      words[address / 4 + Form[name]] = description[name] ?? 0;
    words[address / 4 + Form.Workspace] = this.workspace?.address ?? 0;
    this.operands.push({ address, description, chunks: chunksOf(description.Rows, this.entries) });
  }

  private reserve({ Partials = 0 }: Description, columns: number): void {
    const bytes = Partials * columns * bytesOf(this.dtype);
    if (bytes <= this.workspaceBytes) return;
    const old = this.workspace;
    const larger = this.memory.allocate(bytes);
    // A paused product has partial sums in the old one.
    if (old) this.memory.bytesAt(larger.address, old.bytes).set(this.memory.bytesAt(old.address, old.bytes));
    for (const { address } of this.operands) this.memory.words[address / 4 + Form.Workspace] = larger.address;
    this.workspace = larger;
    if (old) this.memory.release(old);
  }

  private addTranspose(): void {
    const kept = this.placer.blocks.length;
    try {
      this.addOperand(this.placeTranspose());
    } catch (error) {
      this.placer.releaseFrom(kept);
      throw error;
    }
  }

  private placeTranspose(): Description {
    const { description } = this.operands[0];
    if (description.Format === Format.RowMajor || description.Format === Format.ColumnMajor) {
      const order = description.Format === Format.RowMajor ? 'column' : 'row';
      return describeDense(this.dtype, this.cols, this.rows, order, description.Values);
    }
    const A = description.Format === Format.Csr ? this.csrView() : atOnce(this.copyToHost());
    return atOnce(place(this.placer, transpose(A), { slicer: this.slicer })).description;
  }

  /** A host matrix over the device's own arrays, valid until the next allocation. */
  private csrView(): CsrMatrix {
    const { dtype, rows, cols } = this;
    const { RowPtr, ColIdx } = this.operands[0].description;
    const { buffer } = this.memory.words;
    const [rowPtr, colIdx] = [
      new Int32Array(buffer, RowPtr, rows + 1),
      new Int32Array(buffer, ColIdx, this.values.length),
    ];
    return { format: 'csr', dtype, rows, cols, rowPtr, colIdx, values: this.placer.valuesIn(this.values.block, dtype) };
  }

  private *copyToHost(): Steps<Matrix> {
    const { dtype, rows, cols, placer } = this;
    const { Format: format, RowPtr = 0, ColIdx = 0, BlockSize: blockSize = 1 } = this.operands[0].description;
    const { block, length } = this.values;
    const common = { dtype, rows, cols, values: zeros(dtype, length) };
    if (format !== Format.Bsr) yield* placer.copyFrom(block.address, common.values);
    if (format === Format.RowMajor) return { format: 'dense', ...common, order: 'row', ld: cols };
    if (format === Format.ColumnMajor) return { format: 'dense', ...common, order: 'column', ld: rows };
    const rowPtr = yield* placer.copyFrom(RowPtr, new Int32Array(rows / blockSize + 1));
    const colIdx = yield* placer.copyFrom(ColIdx, new Int32Array(length / blockSize ** 2));
    if (format === Format.Csr) return { format: 'csr', ...common, rowPtr, colIdx };
    const shape = { blockRows: rows / blockSize, blockCols: cols / blockSize, blockSize };
    const A: BsrMatrix = { format: 'bsr', ...common, ...shape, rowPtr, colIdx, direction: 'column', indexBase: 0 };
    yield* moveAllBlocks(placer, A, block, true);
    return A;
  }
}
