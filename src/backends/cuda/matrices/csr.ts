/** A CSR matrix on the GPU: the arrays as they were given, and the layout that is fastest to multiply. */
import type { Product } from '../../../device/commands.js';
import type { UploadOptions } from '../../../device/contract.js';
import type { CsrMatrix } from '../../../matrix/types.js';
import type { Plan } from '../plan.js';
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
}

export class CudaCsr extends SparseMatrix<CsrMatrix> {
  readonly layout: string;
  readonly entries: Entries;
  readonly longestRow: number;
  readonly forCg: Layout['forCg'];
  readonly #layout: Layout;

  constructor(
    allocations: Allocations,
    A: Shape<CsrMatrix>,
    arrays: SparseArrays,
    { productsOnly, longestRow }: Hints = {},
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
      jaggedLayout(source, facts(), productsOnly) ??
      mergeLayout(source, this.workspace);
    this.layout = this.#layout.name;
    this.forCg = this.#layout.forCg;
    this.entries = arrays;
  }

  protected create(allocations: Allocations, A: Shape<CsrMatrix>, arrays: SparseArrays): CudaCsr {
    return new CudaCsr(allocations, A, arrays);
  }

  protected planUntransposed(plan: Plan, command: Product): void {
    this.#layout.planProduct(plan, command);
  }
}
