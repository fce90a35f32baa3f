/** The survey, row sizes and symmetry of a real CSR matrix: the calls of `kernels/survey.ts`. A is a view of the device's arrays. */
import { rowRangesOf } from '../../../device/bands.js';
import {
  emptySizes,
  LEAST,
  mergeSurveys,
  ROUNDINGS,
  type RowSizes,
  SUMMED,
  type Survey,
} from '../../../device/survey.js';
import { epsilonOf } from '../../../matrix/dtype.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../../../matrix/steps.js';
import type { CsrMatrix } from '../../../matrix/types.js';
import { Arena, type WasmArray } from '../../../runtime/arena.js';
import { runTasks } from '../../../runtime/jobs.js';
import type { WasmModule } from '../../../runtime/modules.js';
import { type DeviceMemory, PURPOSE } from '../memory.js';
import { type Kernels, loadKernels, sourceOf } from './module.js';

const FIELDS = [...SUMMED, ...LEAST, 'largest'] as const;

type Sizes = readonly WasmArray<Float64Array>[];

export class RowPasses implements Disposable {
  readonly #module: WasmModule<Kernels>;
  readonly #arena: Arena;
  readonly #threads: number;
  readonly #rows: number;
  readonly #ranges: number;
  /** The first arguments of a task. */
  readonly #shared: number[];

  /** `view` gives A anew, since any allocation may invalidate it. */
  static async over(memory: DeviceMemory, view: () => CsrMatrix): Promise<RowPasses> {
    return new RowPasses(await loadKernels(), memory, view());
  }

  private constructor(module: WasmModule<Kernels>, { lease, threads }: DeviceMemory, A: CsrMatrix) {
    // The host's own pass sums over the same ranges.
    const starts = [0, ...Array.from(rowRangesOf(A.rowPtr, 1), ([, end]) => end)];
    const addresses = { rowPtr: A.rowPtr.byteOffset, colIdx: A.colIdx.byteOffset, values: A.values.byteOffset };
    this.#module = module;
    this.#arena = new Arena(PURPOSE, lease);
    this.#threads = threads;
    this.#rows = A.rows;
    this.#ranges = starts.length - 1;
    const array = this.#arena.ints(starts.length);
    array.view().set(starts);
    const source = sourceOf(this.#arena.kernels(module), A, addresses);
    this.#shared = [source, array.address, this.#ranges, ROUNDINGS * epsilonOf(A.dtype)];
  }

  /** It fills `sizes` on the way. */
  *survey(sizes?: RowSizes): Steps<Survey> {
    const measured = sizes ? this.#newSizes() : [];
    const survey = yield* this.#survey(measured);
    if (!sizes) return survey;
    yield* inRanges(this.#rows, STEP_ELEMENTS, (from, to) => {
      for (const [k, copy] of [sizes.rows, sizes.diagonals].entries())
        copy.set(measured[k].view().subarray(from, to), from);
    });
    return survey;
  }

  *sizes(): Steps<RowSizes> {
    const sizes = emptySizes(this.#rows);
    yield* this.survey(sizes);
    return sizes;
  }

  *isSymmetric(known?: RowSizes): Steps<boolean> {
    const sizes = known ? [yield* this.#arena.copyOf(known.rows)] : this.#newSizes();
    if (!known) yield* this.#survey(sizes);
    return yield* this.#run(0, sizes);
  }

  [Symbol.dispose](): void {
    this.#arena.dispose();
  }

  #newSizes(): Sizes {
    return [this.#arena.reals(this.#rows), this.#arena.reals(this.#rows)];
  }

  *#survey(sizes: Sizes): Steps<Survey> {
    const fields = this.#arena.reals(FIELDS.length * this.#ranges);
    yield* this.#run(fields.address, sizes);
    const found = fields.view();
    const ofRange = (_: unknown, range: number): Survey =>
      Object.fromEntries(FIELDS.map((name, k) => [name, found[range * FIELDS.length + k]])) as Record<
        keyof Survey,
        number
      >;
    return mergeSurveys(Array.from({ length: this.#ranges }, ofRange));
  }

  #run(fields: number, [rows, diagonals]: Sizes): Steps<boolean> {
    const task = this.#arena
      .kernels(this.#module)
      .passTask(...this.#shared, fields, rows?.address ?? 0, diagonals?.address ?? 0);
    return runTasks(this.#arena, this.#module, task, { threads: this.#threads, isLong: this.#ranges > 1 });
  }
}
