/**
 * (A − σM)⁻¹ by factors. By Sylvester's law, their negative pivots count the eigenvalues below σ, apart from a constant
 * that the null space of M adds. Those counts place the shift, and prove that no eigenvalue was missed.
 */
import { ROUNDINGS } from '../device/survey.js';
import type { Inertia } from '../direct/report.js';
import { epsilonOf, unitScale, type Values, zeros } from '../matrix/dtype.js';
import { inTurns } from '../runtime/event-loop.js';
import { type Bounds, boundsOf } from './bounds.js';
import type { Measure } from './convergence.js';
import { type FactorSettings, ShiftedFactors } from './factors.js';
import type { Counter, Enclosure, Inverse } from './inverse.js';
import type { Pencil } from './pencil.js';
import { type Eigenproblem, rankOf, type Side } from './problem.js';
import { type Entries, entriesOf, shifted } from './shifted.js';
import type { BlockMap } from './space.js';

/** A wider block has cheaper solves, but needs more of them. A GPU's solve takes hardly longer for sixteen than for one. */
const WIDTHS = { host: [4, 8], gpu: [8, 16], mostPairsOfNarrow: 64 } as const;
/** With factors that have so many entries a row, eight vectors were 10% faster than four on the CPU for 50 pairs. */
const LONG_ROWS = { entries: 100, mostPairsOfNarrow: 24 };

/** A shift that still gives a singular matrix moves this many times further. */
const RETREAT = 1000;
/** Beyond this many times the largest row, there is no finite eigenvalue that could be computed. */
const INFINITE = 1e8;
/**
 * A count stays at least this far from an eigenvalue, so that a GPU's pivots are safe. It is a share of the value, or of the
 * way to the first shift if that is less: a distant shift must not widen what the count overlooks.
 */
const LEAST_MARGIN = 1e-8;

export class FactoredInverse implements Inverse, Counter, Disposable {
  shift = Number.NaN;
  side: Side;
  enclosure: Enclosure | undefined;
  readonly unit: number;
  readonly solve: BlockMap;
  width = 0;
  readonly counter = this;
  readonly #problem: Eigenproblem;
  readonly #entries: Entries;
  /** Those of one shifted matrix after another. */
  readonly #values: Values;
  readonly #bounds: Bounds;
  readonly #factors: ShiftedFactors;
  readonly #settings: FactorSettings;
  /** The first shift, and its negative pivots. If `side` is not 0, no eigenvalue lies on its other side. */
  #initial = { shift: 0, negative: 0 };
  /** The first shift, or the last that has approached the wanted values, and the eigenvalues that it has passed. */
  #working = { shift: 0, passed: 0 };
  /** The dimension of the null space that A and M share, in which no shift helps. */
  #nullity = 0;
  /** How far a shift keeps from a value that may be an eigenvalue, as a share of that or of the smallest row. */
  #clearance: number;

  static async place(pencil: Pencil, settings: FactorSettings): Promise<FactoredInverse> {
    const entries = await entriesOf(pencil, settings.context);
    const inverse = new FactoredInverse(
      pencil.problem,
      entries,
      await inTurns(boundsOf(entries), settings.context),
      settings,
    );
    try {
      await inverse.#place();
      inverse.#chooseWidth();
      return inverse;
    } catch (error) {
      inverse[Symbol.dispose]();
      throw error;
    }
  }

  private constructor(problem: Eigenproblem, entries: Entries, bounds: Bounds, settings: FactorSettings) {
    this.#problem = problem;
    this.#entries = entries;
    this.#values = zeros(entries.A.dtype, entries.A.colIdx.length);
    this.#bounds = bounds;
    this.#settings = settings;
    this.#factors = new ShiftedFactors(settings);
    this.#clearance = epsilonOf(problem.dtype) ** (2 / 3);
    this.side = problem.side;
    this.unit = unitScale(bounds.least, 'f64');
    this.solve = this.#factors.solve;
  }

  get leastRow(): number {
    return this.#bounds.least;
  }

  async approach(value: number, distance: number, known: readonly number[]): Promise<boolean> {
    const { side, shift: before } = this;
    for (let gap = Math.max(distance, this.#offsetAt(value)); 2 * gap < Math.abs(value - before); gap *= 4) {
      const { negative, zero } = await this.#factor(value - side * gap);
      const passed = this.#passedBy(this.shift, known);
      if (zero > this.#nullity || side * (negative - this.#initial.negative) !== passed) continue;
      this.#working = { shift: this.shift, passed };
      return true;
    }
    if (this.shift !== before) await this.#factor(before);
    return false;
  }

  async enclose(shift: number, least: number, most: number): Promise<boolean> {
    const before = this.shift;
    const { negative, zero } = await this.#factor(shift);
    const count = this.side * (negative - this.#initial.negative);
    const isOfUse = zero <= this.#nullity && count >= least && count <= most;
    if (isOfUse) this.enclosure = { count, length: Math.abs(shift - this.#initial.shift) };
    else await this.#factor(before);
    return isOfUse;
  }

  async countMissing(measures: readonly Measure[], caution: number): Promise<number> {
    const { side, near } = this.#problem;
    const rounding = caution * 10 * ROUNDINGS * Number.EPSILON;
    const pairs = measures.map(({ value, residual, image, terms }) => {
      const least = LEAST_MARGIN * Math.min(Math.abs(value) + this.#offsetAt(0), Math.abs(value - this.#initial.shift));
      return { value, rank: rankOf(this.#problem, value), margin: least + (2 * residual + rounding * terms) / image };
    });
    if (
      this.enclosure?.count === pairs.length &&
      pairs.every(({ value, margin }) => Math.abs(value - this.shift) > margin)
    ) {
      return pairs.filter(({ value }) => this.side * (value - this.shift) > 0).length;
    }
    // The limit is just short of the worst pair, so its copies do not count, and clear of all the others.
    let limit = Math.max(...pairs.map(({ rank }) => rank));
    for (const { rank, margin } of pairs.toSorted((a, b) => b.rank + b.margin - a.rank - a.margin)) {
      if (rank + margin >= limit) limit = Math.min(limit, rank - margin);
    }
    const [low, high] = side === 0 ? [near - limit, near + limit] : side > 0 ? [-Infinity, limit] : [-limit, Infinity];
    const count = low < high ? (await this.#countBelow(high)) - (await this.#countBelow(low)) : 0;
    return Math.min(pairs.length, count - pairs.filter(({ rank }) => rank < limit).length);
  }

  retreat(): Promise<void> {
    this.#clearance *= RETREAT;
    return this.#place();
  }

  async restore(known: readonly number[]): Promise<void> {
    const isKnown = this.#passedBy(this.#working.shift, known) === this.#working.passed;
    const { shift } = isKnown ? this.#working : this.#initial;
    if (this.shift !== shift) await this.#factor(shift);
  }

  [Symbol.dispose](): void {
    this.#factors[Symbol.dispose]();
  }

  #passedBy(shift: number, values: readonly number[]): number {
    return values.filter((value) => this.side * value < this.side * shift).length;
  }

  #chooseWidth(): void {
    const [{ k, rows }, { isHost }] = [this.#problem, this.#settings.device.traits];
    const { mostPairsOfNarrow } = isHost && this.#factors.entries > LONG_ROWS.entries * rows ? LONG_ROWS : WIDTHS;
    this.width = WIDTHS[isHost ? 'host' : 'gpu'][Number(k > mostPairsOfNarrow)];
  }

  async #countBelow(value: number): Promise<number> {
    const isOutside = this.side !== 0 && this.side * (value - this.#initial.shift) <= 0;
    return (isOutside ? this.#initial : await this.#factor(value)).negative;
  }

  async #factor(shift: number): Promise<Inertia> {
    this.shift = shift;
    this.enclosure = undefined;
    const inertia = await this.#factors.factor(
      await inTurns(shifted(this.#entries, shift, this.unit, this.#values), this.#settings.context),
    );
    return { ...inertia, positive: inertia.positive - (this.#problem.rows - this.#problem.free) };
  }

  #offsetAt(value: number): number {
    return this.#clearance * Math.max(Math.abs(value), this.#bounds.least);
  }

  /** Factors just beside a value, which may be an eigenvalue: below it if `side` is 1, and above it if that is −1. */
  async #factorBeside(value: number, side: number): Promise<Inertia> {
    const first = this.#offsetAt(value);
    let inertia = await this.#factor(value - side * first);
    for (let offset = RETREAT * first; inertia.zero > this.#nullity; offset *= RETREAT) {
      const isHopeless = offset > Math.min(RETREAT ** 3 * first, this.#bounds.most + Math.abs(value));
      if (isHopeless) this.#nullity = inertia.zero;
      inertia = await this.#factor(value - side * (isHopeless ? first : offset));
      if (isHopeless) break;
    }
    return inertia;
  }

  async #place(): Promise<void> {
    this.side = this.#problem.side;
    const { negative } = await (this.side === 0 ? this.#placeNear() : this.#placeOutside());
    this.#initial = { shift: this.shift, negative };
    this.#working = { shift: this.shift, passed: 0 };
  }

  async #placeNear(): Promise<Inertia> {
    const { near } = this.#problem;
    const inertia = await this.#factorBeside(near, near > this.#bounds.highestDiagonal ? -1 : 1);
    if (inertia.negative === 0) this.side = 1;
    else if (inertia.positive === 0) this.side = -1;
    return inertia;
  }

  /** Tries 0, where a semidefinite A ends, then Gershgorin's bound, and then goes on in growing steps. */
  async #placeOutside(): Promise<Inertia> {
    const [{ side }, { M, mayLackMass }, bounds] = [this, this.#problem, this.#bounds];
    const [bound, diagonal] =
      side > 0 ? [bounds.lowest, bounds.lowestDiagonal] : [-bounds.highest, -bounds.highestDiagonal];
    const beyond = ({ negative, positive }: Inertia): number => (side > 0 ? negative : positive);
    const isBound = !mayLackMass && !M?.survey?.offDiagonal;
    let end = diagonal < 0 || (isBound && bound > 0) ? bound : 0;
    let inertia = await this.#factorBeside(side * end, side);
    let infinite = 0;
    if (beyond(inertia) > 0 && mayLackMass) {
      const { shift } = this;
      infinite = beyond(await this.#factor(-side * INFINITE * bounds.most));
      inertia = await this.#factor(shift);
    }
    while (beyond(inertia) > infinite && -end < INFINITE * bounds.most) {
      end = bound < end ? bound : end - 3 * Math.max(-end, bounds.least);
      inertia = await this.#factorBeside(side * end, side);
    }
    return inertia;
  }
}
