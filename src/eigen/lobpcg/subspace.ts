/** The vectors X and P of LOBPCG, and the projection of A on them. */
import type { Span } from '../../device/storage.js';
import { epsilonOf } from '../../matrix/dtype.js';
import { orthonormalize, safeShare, whiten } from '../orthonormalize.js';
import type { Pencil } from '../pencil.js';
import { range, SmallMatrix } from '../small/matrix.js';
import type { BlockMap, Vectors } from '../space.js';
import { stepFrom } from './step.js';

/**
 * A singular M gives no inner product, so M + A/c stands in for it. That leaves the vectors as they are, and turns each
 * eigenvalue λ into λ / (1 + λ/c).
 */
export class Subspace {
  X: Span[] = [];
  P: Span[] = [];
  #projection: SmallMatrix;
  readonly #pencil: Pencil;
  readonly #side: number;
  /** 1/c, or 0. */
  readonly #stiffening: number;

  constructor(pencil: Pencil, side: number, stiffening: number) {
    this.#pencil = pencil;
    this.#side = side;
    this.#stiffening = stiffening;
    this.#projection = new SmallMatrix(pencil.space.parts, 0, 0);
  }

  /** xᴴMx of each vector of X. */
  get masses(): number[] {
    return this.X.map((_, j) => 1 - this.#stiffening * this.#projection.re(j, j));
  }

  get values(): number[] {
    return this.masses.map((mass, j) => (this.#side * this.#projection.re(j, j)) / Math.max(mass, Number.EPSILON));
  }

  async #images(X: Vectors, products: Vectors): Promise<Span[]> {
    const { space, timesM } = this.#pencil;
    const images = await timesM(X);
    if (this.#stiffening > 0)
      space.submit(
        images.map((out, j) => ({ kind: 'combine', out, alpha: 1, x: out, beta: this.#stiffening, y: products[j] })),
      );
    return images;
  }

  readonly metric: BlockMap = async (X) => this.#images(X, this.#stiffening > 0 ? await this.#pencil.timesA(X) : []);

  /** Keeps `iterated` vectors and `more`. `isAfresh` recomputes the products among X and P. */
  async improve(given: Vectors, iterated: number, active: number[], isAfresh: boolean, more = 0): Promise<void> {
    const { problem, space, timesA } = this.#pencil;
    const [V, epsilon, keepOnly] = [[...this.X, ...this.P], epsilonOf(space.dtype), space.vectorScope()];
    for (let W = given; ; W = (await orthonormalize(space, this.metric, V, W)).Q) {
      const S = [...V, ...W];
      const fresh = isAfresh ? S : W;
      const products = await timesA(fresh);
      const sums = await space.innerProducts(S, [...products, ...(await this.#images(fresh, products))]);
      keepOnly(W);
      const whitening = await space.inTurns(whiten(sums.columns(range(fresh.length, 2 * fresh.length)), epsilon));
      if (W === given && whitening.shares[0] < safeShare(epsilon)) continue;

      const [known, ofA] = [S.length - fresh.length, sums.columns(range(0, fresh.length))];
      const projection = (isAfresh ? new SmallMatrix(space.parts, 0, 0) : this.#projection).enlarged(
        S.length,
        S.length,
      );
      projection.add(ofA, this.#side, 0, known).add(ofA.slice(0, known).adjoint(), this.#side, known, 0);
      const sizes = { old: Math.min(iterated, this.X.length), iterated, most: iterated + more, active };
      const step = await space.inTurns(stepFrom(projection, whitening, sizes, { epsilon, rtol: problem.rtol }));
      const next = await space.combine(S, step.coefficients);
      [this.X, this.P, this.#projection] = [next.slice(0, step.size), next.slice(step.size), step.projection];
      return;
    }
  }
}
