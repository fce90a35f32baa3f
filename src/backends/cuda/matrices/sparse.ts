/** What CSR and BSR share: three arrays, and transposes that are built when a product first needs them. */

import type { Product } from '../../../device/commands.js';
import type { Block, Span } from '../../../device/storage.js';
import { zeroBased } from '../../../matrix/compress.js';
import { isComplex, partsOf, zeros } from '../../../matrix/dtype.js';
import { transpose } from '../../../matrix/transpose.js';
import type { BsrMatrix, CsrMatrix } from '../../../matrix/types.js';
import type { WorkContext } from '../../../runtime/context.js';
import type { Plan } from '../plan.js';
import { Allocations, CudaMatrix } from './base.js';

export type Sparse = CsrMatrix | BsrMatrix;

/** A host matrix less its arrays. */
export type Shape<M extends Sparse> = Omit<M, 'rowPtr' | 'colIdx' | 'values'>;

/** Counted from 0. */
export interface SparseArrays {
  readonly rowPtr: Block;
  readonly colIdx: Block;
  readonly values: Span;
}

export function shapeOf<M extends Sparse>({ rowPtr: _p, colIdx: _c, values: _v, ...shape }: M): Shape<M> {
  return shape;
}

function hostArrays(A: Sparse): ArrayBufferView[] {
  const base = A.format === 'bsr' ? A.indexBase : 0;
  return [zeroBased(A.rowPtr, base), zeroBased(A.colIdx, base), A.values];
}

function named({ dtype, values }: Sparse, [rowPtr, colIdx, block]: Block[]): SparseArrays {
  return { rowPtr, colIdx, values: { block, dtype, length: values.length / partsOf(dtype) } };
}

export async function uploadArrays(allocations: Allocations, A: Sparse, context?: WorkContext): Promise<SparseArrays> {
  const arrays = hostArrays(A);
  const blocks = arrays.map(({ byteLength }) => allocations.allocate(byteLength));
  await allocations.stream.upload(
    arrays.map((array, k) => [blocks[k].address, array]),
    context,
  );
  return named(A, blocks);
}

export abstract class SparseMatrix<M extends Sparse> extends CudaMatrix {
  readonly arrays: SparseArrays;
  /** Describes the arrays as they are on the device. */
  protected readonly shape: Shape<M>;
  readonly #transposes = new Map<boolean, SparseMatrix<M>>();

  constructor(allocations: Allocations, shape: Shape<M>, arrays: SparseArrays) {
    super(allocations, shape, arrays.values);
    this.arrays = arrays;
    this.shape = shape;
  }

  override get bytes(): number {
    return [...this.#transposes.values()].reduce((sum, matrix) => sum + matrix.bytes, super.bytes);
  }

  override get workspaceBytes(): number {
    return [...this.#transposes.values()].reduce((sum, matrix) => sum + matrix.workspaceBytes, super.workspaceBytes);
  }

  protected abstract create(allocations: Allocations, A: Shape<M>, arrays: SparseArrays): SparseMatrix<M>;

  protected abstract planUntransposed(plan: Plan, command: Product): void;

  planProduct(plan: Plan, command: Product): void {
    const conjugate = command.transpose === 'conjugate' && isComplex(this.dtype);
    const matrix = command.transpose ? this.#transposed(conjugate) : this;
    matrix.planUntransposed(plan, { ...command, matrix, transpose: undefined });
  }

  /** A host matrix of this shape, and the copies that would fill it. */
  #blank(): { matrix: M; copies: [Block, ArrayBufferView][] } {
    const { blockSize = 1 } = this.entries;
    const [rowPtr, colIdx] = [
      new Int32Array(this.rows / blockSize + 1),
      new Int32Array(this.values.length / blockSize ** 2),
    ];
    const values = zeros(this.dtype, this.values.length);
    const copies: [Block, ArrayBufferView][] = [
      [this.arrays.rowPtr, rowPtr],
      [this.arrays.colIdx, colIdx],
      [this.values.block, values],
    ];
    return { matrix: { ...this.shape, rowPtr, colIdx, values } as M, copies };
  }

  async download(context?: WorkContext): Promise<M> {
    const { matrix, copies } = this.#blank();
    for (const [block, array] of copies) await this.allocations.stream.download(block.address, array, context);
    return matrix;
  }

  /** A product with the stored transpose needs no atomics, and is as fast as any other. The host builds it, once. */
  #transposed(conjugate: boolean): SparseMatrix<M> {
    const known = this.#transposes.get(conjugate);
    if (known) return known;
    const { stream } = this.allocations;
    const { matrix: downloaded, copies } = this.#blank();
    for (const [block, array] of copies) stream.readNow(block.address, array);
    const A = transpose(downloaded, { conjugate });
    const allocations = new Allocations(stream);
    try {
      const blocks = hostArrays(A).map((array) => allocations.write(array));
      const matrix = this.create(allocations, shapeOf(A), named(A, blocks));
      this.#transposes.set(conjugate, matrix);
      return matrix;
    } catch (error) {
      allocations.dispose();
      throw error;
    }
  }

  override dispose(): void {
    super.dispose();
    for (const matrix of this.#transposes.values()) matrix.dispose();
  }
}
