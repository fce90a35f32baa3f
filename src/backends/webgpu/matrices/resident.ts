/** A matrix on the device. A sparse one keeps a copy on the host, from which its transpose is built when needed. */

import type { Product } from '../../../device/commands.js';
import type { UploadOptions } from '../../../device/contract.js';
import type { Resident, Span } from '../../../device/storage.js';
import { SparsolveError } from '../../../matrix/errors.js';
import { atOnce, rangesOf, type Steps } from '../../../matrix/steps.js';
import { transpose } from '../../../matrix/transpose.js';
import type { BsrMatrix, CsrMatrix, DenseMatrix, Matrix } from '../../../matrix/types.js';
import type { WorkContext } from '../../../runtime/context.js';
import { inTurns } from '../../../runtime/event-loop.js';
import { productKernel } from '../kernels/product.js';
import type { Plan } from '../plan.js';
import { bufferOf } from '../pool.js';
import { bsrForm } from './bsr.js';
import { denseForms, storedLd } from './dense.js';
import { diagonalsForm } from './diagonals.js';
import type { Form, Storage } from './form.js';
import { slicesForm } from './slices.js';
import { tilesForm } from './tiles.js';

let matrices = 0;

interface Parts {
  readonly form: Form;
  transposed(): Form;
  download(context?: WorkContext): Promise<Matrix>;
}

function* sparseForm(A: CsrMatrix | BsrMatrix, storage: Storage): Steps<Form> {
  if (A.format === 'bsr') return yield* bsrForm(A, storage);
  return (yield* diagonalsForm(A, storage)) ?? (yield* slicesForm(A, storage)) ?? (yield* tilesForm(A, storage));
}

function* copyOf<M extends CsrMatrix | BsrMatrix>(A: M): Steps<M> {
  const [rowPtr, colIdx] = [new Int32Array(A.rowPtr.length), new Int32Array(A.colIdx.length)];
  const copy = { ...A, rowPtr, colIdx, values: new Float32Array(A.values.length) };
  for (const name of ['rowPtr', 'colIdx', 'values'] as const) {
    for (const [from, to] of rangesOf(A[name].length)) yield copy[name].set(A[name].subarray(from, to), from);
  }
  return copy;
}

function* sparseParts(given: CsrMatrix | BsrMatrix, storage: Storage): Steps<Parts> {
  const A = yield* copyOf(given);
  let flipped: Form | undefined;
  return {
    form: yield* sparseForm(A, storage),
    download: (context) => inTurns(copyOf(A), context),
    transposed(): Form {
      if (flipped) return flipped;
      const built = atOnce(sparseForm(transpose(A), storage));
      atOnce(storage.fill());
      flipped = built;
      return flipped;
    },
  };
}

/** Without the copy on the host. */
function* leanParts(A: CsrMatrix | BsrMatrix, storage: Storage): Steps<Parts> {
  const refuse = (): never => {
    throw new SparsolveError('invalid-value', 'the matrix was uploaded for untransposed products only');
  };
  return { form: yield* sparseForm(A, storage), transposed: refuse, download: async () => refuse() };
}

function* denseParts(A: DenseMatrix, storage: Storage): Steps<Parts> {
  const { values: _, ...shape } = A;
  const [form, flipped] = yield* denseForms(A, storage);
  return {
    form,
    transposed: () => flipped,
    async download(): Promise<Matrix> {
      const values = new Float32Array(form.values.length);
      await storage.queue.read(bufferOf(form.values.block), 0, values);
      return { ...shape, ld: storedLd(shape), values };
    },
  };
}

export class GpuMatrix implements Resident {
  /** No other matrix ever has the same, though it may get the same memory. */
  readonly id = matrices++;
  readonly dtype = 'f32';
  readonly rows: number;
  readonly cols: number;
  readonly form: Form;
  readonly values: Span;
  readonly layout: string;
  readonly #parts: Parts;
  readonly #storage: Storage;

  static async upload(A: Matrix, storage: Storage, { productsOnly, context }: UploadOptions): Promise<GpuMatrix> {
    try {
      const building =
        A.format === 'dense' ? denseParts(A, storage) : (productsOnly ? leanParts : sparseParts)(A, storage);
      const parts = await inTurns(building, context);
      await storage.queue.settle();
      await inTurns(storage.fill(), context);
      return new GpuMatrix(A, parts, storage);
    } catch (error) {
      storage.dispose();
      throw error;
    }
  }

  private constructor({ rows, cols }: Matrix, parts: Parts, storage: Storage) {
    this.rows = rows;
    this.cols = cols;
    this.form = parts.form;
    this.values = parts.form.values;
    this.layout = parts.form.name;
    this.#parts = parts;
    this.#storage = storage;
  }

  get bytes(): number {
    return this.#storage.size('bytes');
  }

  get workspaceBytes(): number {
    return this.#storage.size('workspaceBytes');
  }

  download(context?: WorkContext): Promise<Matrix> {
    return this.#parts.download(context);
  }

  planProduct(plan: Plan, command: Product): void {
    const form = command.transpose ? this.#parts.transposed() : this.form;
    const [height, width] = command.transpose ? [this.cols, this.rows] : [this.rows, this.cols];
    for (let column = 0; column < (command.columns ?? 1); column++) {
      const summing = form.summing(plan, command, column * width);
      plan.add(productKernel(summing, command, column * width, column * height, plan.partials));
    }
  }

  dispose(): void {
    this.#storage.dispose();
  }
}
