/**
 * Factors on a device that has `factorizations`. It delays no pivots and looks for no null pivots, so factors whose
 * pivots were doubtful are tested. Those that fail are to be made on the host.
 */
import type { Command } from '../device/commands.js';
import type { Backend } from '../device/contract.js';
import type { Factorizations, FactorReport, FrontalFactors } from '../device/factors.js';
import type { Resident } from '../device/storage.js';
import { Workspace } from '../device/workspace.js';
import { randomValues } from '../gallery/random.js';
import { type DType, partsOf, type Values } from '../matrix/dtype.js';
import type { Steps } from '../matrix/steps.js';
import type { WorkContext } from '../runtime/context.js';
import type { Analysis } from './analysis/types.js';
import type { Factors, Indefinite, KeptFacts, SubstitutionOptions } from './factorization.js';
import { determinantOf, inertiaOf } from './facts.js';
import type { Inertia } from './report.js';
import { smallPivotOf } from './small-pivot.js';
import { type FactorizationOptions, hasHermitianFactors } from './tree.js';

/** The host's pivots keep their multipliers under this. */
const SAFE_MULTIPLIER = 100;

/** Each step of refinement must divide the error by this. With a singular A it stays about as it is. */
const CONTRACTION = 32;

/** A scaling suits new values while the largest entry of every row is within this factor of 1. */
const SCALE_DRIFT = 2 ** 8;

/** `unscaled` means that the scaling does not suit the values, and `unreliable` that refinement would not converge. */
export type DeviceFailure = Indefinite | 'unscaled' | 'unreliable';

export class DeviceFactorization implements Factors {
  readonly factors: FrontalFactors;
  readonly nullPivots = { rows: new Int32Array(), columns: new Int32Array() };
  readonly #backend: Backend;
  readonly #of: { readonly analysis: Analysis; readonly dtype: DType; readonly isHermitian: boolean };
  #scaling: Analysis['scaling'];
  #report!: FactorReport;
  #isReliable = false;

  /** Takes the memory, or throws `out-of-memory`. It factors nothing yet. */
  static async prepare(
    backend: Backend,
    analysis: Analysis,
    { dtype, complexSymmetric }: FactorizationOptions & { readonly dtype: DType },
    context: WorkContext,
  ): Promise<DeviceFactorization> {
    const isHermitian = hasHermitianFactors(analysis.kind, dtype, complexSymmetric);
    const factorizations = (await backend.factorizations?.()) as Factorizations;
    const options = { dtype, isHermitian, roundingLimit: smallPivotOf(dtype, analysis.n) };
    return new DeviceFactorization(backend, await factorizations.frontal(analysis, options, context), {
      analysis,
      dtype,
      isHermitian,
    });
  }

  private constructor(
    backend: Backend,
    factors: FrontalFactors,
    of: { analysis: Analysis; dtype: DType; isHermitian: boolean },
  ) {
    this.#backend = backend;
    this.factors = factors;
    this.#of = of;
  }

  /** A is in CSR. `isStale` says that the scaling was made for other values. */
  async factor(
    A: Resident,
    scaling: Analysis['scaling'],
    context: WorkContext,
    isStale = false,
  ): Promise<DeviceFailure | undefined> {
    if (scaling && scaling !== this.#scaling) this.factors.setScales(scaling);
    this.#scaling = scaling;
    this.#report = await this.factors.factor(A, context);
    const { indefiniteRow, perturbed, smallestPivot, largestMultiplier, rowSizes } = this.#report;
    if (indefiniteRow !== undefined) return { indefiniteRow };
    if (isStale && scaling && !(rowSizes[0] * SCALE_DRIFT >= 1 && rowSizes[1] <= SCALE_DRIFT)) return 'unscaled';
    const isSafe =
      perturbed === 0 && smallestPivot > smallPivotOf(A.dtype, A.rows) && largestMultiplier <= SAFE_MULTIPLIER;
    this.#isReliable = isSafe || (await this.#contracts(A, context));
    return this.#isReliable ? undefined : 'unreliable';
  }

  get smallestPivot(): number {
    return this.#isReliable ? Math.min(1, this.#report.smallestPivot) : 0;
  }

  /** Of a Hermitian A, if no pivot was replaced. */
  get inertia(): Inertia | undefined {
    if (this.#report.perturbed > 0) return undefined;
    const pivots = this.factors.keepPivots();
    try {
      return inertiaOf(this.#of, pivots.read());
    } finally {
      pivots.dispose();
    }
  }

  keepFacts(): KeptFacts {
    const { entries: nnz, flops, ordering } = this.#of.analysis;
    const [{ perturbed }, pivots] = [this.#report, this.factors.keepPivots()];
    const sizes = {
      nnz,
      flops,
      bytes: this.factors.bytes,
      ordering,
      ...(perturbed > 0 && { perturbedPivots: perturbed }),
    };
    const of = { ...this.#of, isHermitian: this.#of.isHermitian && perturbed === 0 };
    return { read: () => ({ ...sizes, ...determinantOf(of, pivots.read()) }), dispose: pivots.dispose };
  }

  /** For vectors on the host, as an estimate of the condition number has. */
  *solve(b: Values, x: Values, { columns = 1, transpose }: SubstitutionOptions = {}): Steps {
    const length = this.#of.analysis.n * partsOf(this.#of.dtype);
    for (let start = 0; start < columns * length; start += length) {
      const vector = new Float64Array(b.subarray(start, start + length));
      this.factors.solveNow(vector, transpose);
      yield x.set(vector, start);
    }
  }

  dispose(): void {
    this.factors.dispose();
  }

  /**
   * Whether e ← e − M⁻¹Ae, which is what refinement does to an error, shrinks e twice over. It starts from the solution
   * for a random vector, in which the directions that A nearly annihilates stand out.
   */
  async #contracts(A: Resident, context: WorkContext): Promise<boolean> {
    const { factors } = this;
    const workspace = new Workspace(this.#backend, A.dtype, A.rows);
    try {
      const [e, v] = workspace.vectors(2);
      const norms = Object.values(workspace.slots('first', 'second', 'third'));
      const step: Command[] = [
        { kind: 'product', matrix: A, x: e, y: v, alpha: 1, beta: 0 },
        { kind: 'substitute', factors, bs: [v], xs: [v] },
        { kind: 'combine', out: e, alpha: 1, x: e, beta: -1, y: v },
      ];
      this.#backend.write(e.block, 0, randomValues(A.dtype, A.rows, 1));
      for (const [k, into] of norms.entries()) {
        this.#backend.submit(k === 0 ? [{ kind: 'substitute', factors, bs: [e], xs: [e] }] : step);
        this.#backend.submit([{ kind: 'reduce', reduction: 'normInf', x: e, into }]);
      }
      await context.wait(workspace.read());
      context.check();
      const [first, second, third] = norms.map((slot) => workspace.value(slot));
      return first > 0 && second * CONTRACTION <= first && third * CONTRACTION <= second;
    } finally {
      workspace.dispose();
    }
  }
}
