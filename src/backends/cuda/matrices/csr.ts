/** A CSR matrix on the GPU: the arrays as they were given, and the layout that is fastest to multiply. */
import type { Product } from '../../../device/commands.js';
import type { UploadOptions } from '../../../device/contract.js';
import type { EntryPasses } from '../../../device/entry-passes.js';
import type { Resident } from '../../../device/storage.js';
import type { CsrMatrix } from '../../../matrix/types.js';
import type { Plan } from '../plan.js';
import type { DeviceCsr, ScratchPool } from '../sparse-operations/scratch.js';
import type { Allocations, Entries } from './base.js';
import { diagonalsLayout } from './diagonals.js';
import { jaggedLayout } from './jagged.js';
import { mergeLayout } from './merge.js';
import { smallLayout } from './small.js';
import { type Shape, type SparseArrays, SparseMatrix } from './sparse.js';
import { type Layout, type Survey, survey } from './survey.js';

interface Hints extends UploadOptions {
  /** If it is known, a small matrix needs no survey. */
  readonly longestRow?: number;
  /** Products with panels read the CSR arrays, so no layout replaces those. */
  readonly forPanels?: boolean;
}

export class CudaCsr extends SparseMatrix<CsrMatrix> {
  readonly layout: string;
  readonly entries: Entries;
  readonly longestRow: number;
  readonly forCg: Layout['forCg'];
  readonly #layout: Layout;

  /** Takes the arrays of A over from the scratch memory. */
  static adopt({ dtype, allocations: shared }: ScratchPool, A: DeviceCsr, hints?: Hints): CudaCsr {
    const { rows, cols, rowPtr, colIdx, values } = A as Required<DeviceCsr>;
    const allocations = shared.transfer(rowPtr, colIdx, values);
    const arrays = { rowPtr, colIdx, values: { block: values, dtype, length: A.entries } };
    try {
      return new CudaCsr(allocations, { format: 'csr', dtype, rows, cols }, arrays, hints);
    } catch (error) {
      allocations.dispose();
      throw error;
    }
  }

  constructor(
    allocations: Allocations,
    A: Shape<CsrMatrix>,
    arrays: SparseArrays,
    { productsOnly, forPanels, longestRow }: Hints = {},
  ) {
    super(allocations, A, arrays);
    const source = { ...arrays, allocations, rows: A.rows, cols: A.cols };
    const csrBytes = allocations.bytes;
    let surveyed: Survey | undefined;
    const facts = (): Survey => {
      surveyed ??= survey(source);
      return surveyed;
    };
    this.longestRow = longestRow ?? facts().longestRow;
    this.#layout =
      (productsOnly ? smallLayout(this, source, this.longestRow) : diagonalsLayout(source, facts(), csrBytes)) ??
      (forPanels ? undefined : jaggedLayout(source, facts(), productsOnly)) ??
      mergeLayout(source, this.workspace);
    this.layout = this.#layout.name;
    this.kernels = this.#layout.kernels ? [this.#layout.kernels] : [];
    this.forCg = this.#layout.forCg;
    this.entries = { ...arrays, longestRow: this.longestRow };
  }

  /** Its arrays, as the sparse primitives take them. They stay its own. */
  lend(): DeviceCsr {
    const { rows, cols, longestRow, arrays } = this;
    return { ...arrays, rows, cols, longestRow, entries: arrays.values.length, values: arrays.values.block, owned: [] };
  }

  async passes(): Promise<EntryPasses<Resident>> {
    const { CudaPasses } = await import('./passes.js');
    return new CudaPasses(this.allocations.stream, this.dtype, this.lend(), CudaCsr.adopt);
  }

  protected create(allocations: Allocations, A: Shape<CsrMatrix>, arrays: SparseArrays): CudaCsr {
    return new CudaCsr(allocations, A, arrays);
  }

  protected planUntransposed(plan: Plan, command: Product): void {
    this.#layout.planProduct(plan, command);
  }
}
