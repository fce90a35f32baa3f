/** LDLᴴ of A − σM for one shift after another, over one analysis and in one memory, on the device if that suits. */
import type { Connection } from '../device/resource.js';
import type { BackendTraits } from '../device/traits.js';
import { completeAnalysis, countFactors, rescale } from '../direct/analysis/index.js';
import type { Analysis, CountedAnalysis } from '../direct/analysis/types.js';
import type { Factorization } from '../direct/factorization.js';
import { checkFits, loadFactorizer } from '../direct/index.js';
import { DeviceFactorization } from '../direct/on-device.js';
import type { Inertia } from '../direct/report.js';
import { partsOf, zeros } from '../matrix/dtype.js';
import type { CsrMatrix } from '../matrix/types.js';
import { loadOrdering } from '../ordering/index.js';
import { sweepSlender } from '../ordering/slender.js';
import type { WorkContext } from '../runtime/context.js';
import { inTurns } from '../runtime/event-loop.js';
import { isTooSerial } from '../solvers/device-factoring.js';
import { diagonalScales } from './shifted.js';
import type { BlockMap, Space } from './space.js';

export interface FactorSettings {
  readonly device: Connection;
  readonly host: BackendTraits;
  readonly space: Space;
  readonly threads?: number;
  readonly context: WorkContext;
  /** Is given the size of the first factors, and throws if they are not wanted at that price. */
  readonly admit?: (counts: CountedAnalysis) => void;
}

export class ShiftedFactors implements Disposable {
  readonly #settings: FactorSettings;
  #analysis: Analysis | undefined;
  /** The analysis has paired weak pivots by a matching. */
  #isMatched = false;
  #onDevice: DeviceFactorization | undefined;
  #onHost: Factorization | undefined;
  #usesDevice = false;
  #buffer = zeros('f64', 0);

  constructor(settings: FactorSettings) {
    this.#settings = settings;
  }

  get entries(): number {
    return this.#analysis?.storedEntries ?? 0;
  }

  /** Factors K in place of any earlier factors. Pivots that are zero to rounding are left out of a solve. */
  async factor(K: CsrMatrix): Promise<Inertia> {
    const { device, context, threads } = this.#settings;
    const analysis = await this.#analyse(K);
    const inertia = this.#onDevice && (await this.#factorOnDevice(this.#onDevice, K, analysis, device));
    this.#usesDevice = inertia !== undefined;
    if (inertia) return inertia;
    this.#onHost ??= await inTurns((await loadFactorizer(K.dtype, analysis.flops))(K, analysis, { threads }), context);
    await inTurns(this.#onHost.factor(K, analysis.scaling), context);
    return this.#onHost.inertia;
  }

  readonly solve: BlockMap = async (B) => {
    const { space } = this.#settings;
    if (B.length === 0) return [];
    if (this.#onDevice && this.#usesDevice) {
      const xs = space.vectors(B.length);
      space.submit([{ kind: 'substitute', factors: this.#onDevice.factors, bs: B, xs }]);
      return xs;
    }
    const length = B[0].length * partsOf(space.dtype);
    if (this.#buffer.length < B.length * length) this.#buffer = zeros(space.dtype, B.length * B[0].length);
    const columns = B.map((_, j) => this.#buffer.subarray(j * length, (j + 1) * length));
    for (const [j, b] of B.entries()) await space.read(b, columns[j]);
    await space.inTurns((this.#onHost as Factorization).solve(this.#buffer, this.#buffer, { columns: B.length }));
    return space.upload(columns);
  };

  [Symbol.dispose](): void {
    this.#onDevice?.dispose();
    this.#onHost?.dispose();
    this.#onDevice = this.#onHost = undefined;
  }

  /** Nothing if the device has had to replace a pivot, or its factors fail their test. */
  async #factorOnDevice(
    factors: DeviceFactorization,
    K: CsrMatrix,
    { scaling }: Analysis,
    { backend }: Connection,
  ): Promise<Inertia | undefined> {
    const { context } = this.#settings;
    const resident = await backend.upload(K, { context, fewProducts: true });
    try {
      if (await factors.factor(resident, scaling, context)) return undefined;
    } finally {
      resident.dispose();
    }
    return factors.inertia;
  }

  /**
   * A shift near an end of the spectrum leaves a strong diagonal. Cholesky's analysis then serves, which needs no matching,
   * and the factorization still delays any pivot that turns out weak.
   */
  async #analyse(K: CsrMatrix): Promise<Analysis> {
    const { device, host, context, threads, admit } = this.#settings;
    const [module, earlier] = [await loadOrdering(), this.#analysis];
    const scaling = this.#isMatched ? undefined : await inTurns(diagonalScales(K), context);
    if (earlier && scaling) return { ...earlier, scaling };
    const kept = earlier && this.#isMatched && (await inTurns(rescale(module, K, earlier), context));
    if (kept) return kept;

    this[Symbol.dispose]();
    const hasFactorizations = device.backend.factorizations !== undefined;
    // A GPU needs a shallow tree.
    const improveDissection = hasFactorizations ? undefined : sweepSlender;
    const options = {
      kind: scaling ? 'cholesky' : 'ldl',
      threads,
      favoursDissection: true,
      improveDissection,
    } as const;
    const counts = await inTurns(countFactors(module, K, options), context);
    const suitsDevice = hasFactorizations && !isTooSerial(counts, host);
    if (!suitsDevice) checkFits(counts);
    if (!earlier) admit?.(counts);
    const completed = await inTurns(completeAnalysis(module, K, counts, threads), context);
    this.#analysis = scaling ? { ...completed, kind: 'ldl', scaling } : completed;
    this.#isMatched = !scaling;
    if (suitsDevice)
      this.#onDevice = await DeviceFactorization.prepare(device.backend, this.#analysis, { dtype: K.dtype }, context);
    return this.#analysis;
  }
}
