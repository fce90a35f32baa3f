import { checkOptions, oneOf, size } from '../matrix/arguments.js';
import { type DType, isComplex } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { entriesOf } from '../matrix/pattern.js';
import { recycledCopy } from '../matrix/recycling.js';
import { STEP_ELEMENTS } from '../matrix/steps.js';
import { transposing } from '../matrix/transpose.js';
import type { CsrMatrix, Matrix } from '../matrix/types.js';
import { retryAfterCollecting } from '../runtime/collector.js';
import type { WorkContext } from '../runtime/context.js';
import { inTurns } from '../runtime/event-loop.js';
import { patternInTurns } from './bands.js';
import type { Product, Transposition } from './commands.js';
import { type Connection, owned, Resource } from './resource.js';
import { coefficientOf, type Factor } from './scalar.js';
import { type BlockRows, DeviceSelection, SELECT_OPTIONS, type SelectOptions, selects } from './selection.js';
import type { Resident } from './storage.js';
import { checkHoldable } from './traits.js';
import { type DeviceVector, distinct, spanOf } from './vector.js';

/** The options of a device matrix's `apply`. */
export interface ApplyOptions extends SelectOptions {
  /** Default 1. Zero reads neither A nor x. */
  readonly alpha?: Factor;
  /** Default 0, which never reads y. */
  readonly beta?: Factor;
  /** Multiplies by Aᵀ or Aᴴ. The first such product with a sparse matrix builds and keeps its transpose. */
  readonly transpose?: Transposition;
  /** x and y hold this many vectors each, one after another. Default 1. */
  readonly columns?: number;
  /** From this matrix's `select`, in place of `mask`, `rowStart` and `rowEnd`. */
  readonly selection?: DeviceSelection;
}

const APPLY_OPTIONS = ['alpha', 'beta', 'transpose', 'columns', 'selection', ...SELECT_OPTIONS];

/** @internal */
export function transpositionOf(given: unknown): Transposition | undefined {
  return given == null ? undefined : oneOf('transpose', given, ['transpose', 'conjugate']);
}

/** @internal What is known of a CSR matrix that a device has made itself. */
export type CsrOutline = Pick<CsrMatrix, 'format' | 'dtype' | 'rows' | 'cols'> & { readonly nnz: number };

/** A matrix on the device, in the layout that is fastest to multiply. */
export class DeviceMatrix extends Resource {
  readonly format: Matrix['format'];
  readonly dtype: DType;
  readonly rows: number;
  readonly cols: number;
  /** The number of stored entries. */
  readonly nnz: number;
  /** @internal */
  readonly resident: Resident;
  /** @internal The fingerprint that a solver's `update` compares. */
  readonly pattern: string | undefined;
  /** @internal */
  readonly blockSize: number | undefined;
  readonly #blockRows: BlockRows | undefined;
  /** By whether they are conjugated: those that were built ahead, and `resident` for those that the back end holds. */
  readonly #transposes: Map<boolean, Resident>;

  /** @internal Takes a checked matrix. One that no solver will update is spared the pass that a fingerprint takes. */
  static async upload(
    connection: Connection,
    A: Matrix,
    mayUpdate = false,
    context?: WorkContext,
    fewProducts = false,
  ): Promise<DeviceMatrix> {
    checkHoldable(connection.traits, A);
    const pattern = mayUpdate && (await patternInTurns(A, context));
    return new DeviceMatrix(
      connection,
      A,
      await retryAfterCollecting(() => connection.backend.upload(A, { context, fewProducts })),
      pattern,
    );
  }

  static #releasing(resident: Resident, transposes: Map<boolean, Resident>): () => void {
    return () => {
      for (const held of new Set([resident, ...transposes.values()])) held.dispose();
    };
  }

  /** @internal */
  constructor(connection: Connection, A: Matrix | CsrOutline, resident: Resident, pattern: string | false) {
    const transposes = new Map<boolean, Resident>();
    super(connection, DeviceMatrix.#releasing(resident, transposes));
    this.#transposes = transposes;
    this.format = A.format;
    this.dtype = A.dtype;
    this.rows = A.rows;
    this.cols = A.cols;
    this.nnz = 'values' in A ? entriesOf(A) : A.nnz;
    this.resident = resident;
    this.pattern = pattern || undefined;
    this.blockSize = A.format === 'bsr' ? A.blockSize : undefined;
    this.#blockRows = A.format === 'bsr' ? { rowPtr: recycledCopy(A.rowPtr), indexBase: A.indexBase } : undefined;
  }

  /** The layout that the back end chose from the arrays. Later releases may add layouts. */
  get layout(): string {
    return this.resident.layout;
  }

  /** The device memory that the matrix takes, in all the forms that are kept of it. */
  get bytes(): number {
    return this.#total('bytes');
  }

  /** The device memory that its products take for partial results. */
  get workspaceBytes(): number {
    return this.#total('workspaceBytes');
  }

  #total(kind: 'bytes' | 'workspaceBytes'): number {
    return [...new Set([this.resident, ...this.#transposes.values()])].reduce((sum, held) => sum + held[kind], 0);
  }

  /** @internal Builds a large transpose while the event loop runs. The first product that needed it would block. */
  async prepareTranspose(transpose: Transposition, context?: WorkContext): Promise<void> {
    const conjugate = this.#conjugates(transpose);
    if (this.format === 'dense' || this.nnz <= STEP_ELEMENTS || this.#transposes.has(conjugate)) return;
    using _ = this.pin();
    const A = this.resident.peek?.() ?? (await this.resident.download(context));
    const transposed = await inTurns(transposing(A, conjugate), context);
    const built = await this.connection.backend.upload(transposed, { context });
    if (this.#transposes.has(conjugate)) built.dispose();
    else this.#transposes.set(conjugate, built);
  }

  /** @internal How a product names the matrix, or a transpose of it. */
  operand(transpose: Transposition | undefined): Pick<Product, 'matrix' | 'transpose'> {
    const matrix = (transpose && this.#transposes.get(this.#conjugates(transpose))) || this.resident;
    return { matrix, transpose: matrix === this.resident ? transpose : undefined };
  }

  #conjugates(transpose: Transposition): boolean {
    return transpose === 'conjugate' && isComplex(this.dtype);
  }

  /** Enqueues y = α·A·x + βy. */
  apply(x: DeviceVector, y: DeviceVector, options: ApplyOptions = {}): void {
    const backend = this.use('the matrix');
    const { connection, dtype } = this;
    const transpose = transpositionOf(checkOptions(options, APPLY_OPTIONS, 'apply').transpose);
    const columns = size('columns', options.columns ?? 1);
    const [rows, cols] = transpose ? [this.cols, this.rows] : [this.rows, this.cols];
    const product: Product = {
      kind: 'product',
      ...this.operand(transpose),
      x: spanOf('x', x, connection, dtype, cols * columns),
      y: spanOf('y', y, connection, dtype, rows * columns),
      alpha: coefficientOf('alpha', options.alpha ?? 1, connection, dtype),
      beta: coefficientOf('beta', options.beta ?? 0, connection, dtype),
      columns,
    };
    distinct('y', product.y, 'x', product.x);
    if (!options.selection && !selects(options)) {
      if (product.y.length > 0) backend.submit([product]);
      if (product.transpose) this.#transposes.set(this.#conjugates(product.transpose), this.resident);
      return;
    }
    if (transpose) throw new SparsolveError('not-implemented', 'a product with a mask or ranges cannot be transposed');
    using passing = options.selection ? undefined : this.#select(options);
    const { selection } = passing ?? this.#kept(options);
    if (product.y.length > 0) backend.submit([{ ...product, selection }]);
  }

  /** Checks a BSR product's mask and ranges, and keeps them on the device for `apply`'s `selection`. */
  select(options: SelectOptions): DeviceSelection {
    return this.#select(checkOptions(options ?? {}, SELECT_OPTIONS, 'select'));
  }

  #select(options: SelectOptions): DeviceSelection {
    this.use('the matrix');
    if (!this.#blockRows) {
      throw new SparsolveError('invalid-value', `mask, rowStart and rowEnd need a BSR matrix, not ${this.format}`);
    }
    return new DeviceSelection(this.connection, this.#blockRows, options);
  }

  #kept(options: ApplyOptions): DeviceSelection {
    if (selects(options)) {
      throw new SparsolveError('invalid-value', 'give either selection, or mask, rowStart and rowEnd, not both');
    }
    const kept = owned('selection', options.selection, this.connection, DeviceSelection, 'the result of select()');
    if (kept.blockRows === this.#blockRows) return kept;
    throw new SparsolveError('invalid-value', 'selection was made for another matrix');
  }
}
