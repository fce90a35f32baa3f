/**
 * A symmetric V-cycle. Each level makes two steps of weighted Jacobi before its coarse correction, and the same two in
 * reverse after it. Together they are the Chebyshev smoother of the fourth kind of degree two (Lottes, 2023).
 */
import type { Product, Weight } from '../device/commands.js';
import type { Step } from '../device/recording.js';
import type { Slot, Span } from '../device/storage.js';
import type { Workspace } from '../device/workspace.js';
import type { Level } from './hierarchy.js';

/** The reciprocals of the polynomial's roots, for eigenvalues up to 1. It stays below 1 in size up to 1.25. */
const OMEGAS = [2, 1].map((k) => 1 / Math.sin((k * Math.PI) / 5) ** 2);

/** Coarse matrices have eigenvalues up to about 0.7, but only 1 is certain. So this is the least that is safe. */
const COARSE_RANGE = 0.82;

/** Aggregation undershoots. A larger correction keeps the cycle definite, and saved a fifth of the steps on grids. */
const CORRECTION = 1.15;

/** What a level's weights are multiplied by, once, so that its first step is weights∘b. */
export function weightFactor(depth: number): number {
  return OMEGAS[0] / (depth === 0 ? 1 : COARSE_RANGE);
}

/** The cycle inverts sign·A, and `weight` is for that matrix. */
export interface FinestSmoothing {
  readonly weight: Weight;
  readonly sign: 1 | -1;
}

export class Cycle {
  readonly #levels: readonly Level[];
  readonly #finestWeight: Weight;
  readonly #sign: number;
  readonly #scratch: Span[];
  /** The right-hand side and the solution of each level but the finest. */
  readonly #vectors: Span[][];
  /** The same for factors, where those lie in another process than the rows. */
  readonly #moved: Span[];

  /** All weights have their `weightFactor`. */
  constructor(
    levels: readonly Level[],
    { weight, sign }: FinestSmoothing,
    workspace: Pick<Workspace, 'vector' | 'vectors'>,
  ) {
    this.#levels = levels;
    this.#finestWeight = weight;
    this.#sign = sign;
    this.#scratch = levels.map(({ A }) => workspace.vector(A.rows));
    this.#vectors = levels.slice(1).map(({ A }) => workspace.vectors(2, A.rows));
    const there = levels.at(-1)?.factors?.moves?.[0];
    this.#moved = there ? workspace.vectors(2, there.rows) : [];
  }

  /** The device memory of its vectors, the weights included. */
  get bytes(): number {
    const weights = [this.#finestWeight, ...this.#levels.slice(1).map((level) => level.weights)];
    const vectors = [...weights, ...this.#scratch, ...this.#vectors.flat(), ...this.#moved];
    return vectors.reduce((sum: number, vector) => sum + (typeof vector === 'number' ? 0 : vector.block.bytes), 0);
  }

  /** x = M⁻¹b from level `depth` down, and dot = b·x. */
  commands(b: Span, x: Span, dot?: Slot, depth = 0): Step[] {
    const { A, weights, transfer, inverse, factors } = this.#levels[depth];
    const [sign, weight, t] =
      depth === 0 ? [this.#sign, this.#finestWeight, this.#scratch[0]] : [1, weights, this.#scratch[depth]];
    const sums = dot && { dot, dotWith: b };
    if (inverse) return [{ kind: 'product', matrix: inverse, x: b, y: x, alpha: sign, beta: 0, ...sums }];
    if (factors?.moves) {
      const [[there, back], [wholeB, wholeX]] = [factors.moves, this.#moved];
      return [
        { kind: 'product', matrix: there, x: b, y: wholeB, alpha: 1, beta: 0 },
        ...factors.solve(wholeB, wholeX),
        { kind: 'product', matrix: back, x: wholeX, y: x, alpha: sign, beta: 0, ...sums },
      ];
    }
    if (factors) {
      const finish = { kind: 'combine', out: x, alpha: sign, x: t, beta: 0, y: t } as const;
      return [...factors.solve(b, t), { ...finish, dot: dot && { with: b, into: dot } }];
    }

    const step = (omega: number, from: Span, to: Span): Product => {
      return {
        kind: 'product',
        matrix: A,
        x: from,
        y: to,
        alpha: -sign * omega,
        beta: omega,
        from: b,
        smoothing: weight,
      };
    };
    const second = OMEGAS[1] / OMEGAS[0];
    const commands: Step[] = [
      typeof weight === 'number'
        ? { kind: 'combine', out: t, alpha: weight, x: b, beta: 0, y: b }
        : { kind: 'multiply', out: t, x: weight, y: b },
      step(second, t, x),
    ];
    if (transfer) {
      const [coarseB, coarseX] = this.#vectors[depth];
      commands.push(
        { kind: 'product', matrix: A, x, y: t, alpha: -1, beta: sign, from: b },
        { kind: 'product', matrix: transfer.R, x: t, y: coarseB, alpha: 1, beta: 0 },
        ...this.commands(coarseB, coarseX, undefined, depth + 1),
        { kind: 'product', matrix: transfer.P, x: coarseX, y: x, alpha: CORRECTION, beta: 1 },
      );
    }
    return [...commands, step(second, x, t), { ...step(1, t, x), ...sums }];
  }
}
