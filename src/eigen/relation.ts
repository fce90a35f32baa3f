/** The basis of the block Lanczos method, with the projection of the operator on it. */
import type { Span } from '../device/storage.js';
import { epsilonOf } from '../matrix/dtype.js';
import type { Steps } from '../matrix/steps.js';
import type { Inverse } from './inverse.js';
import { LossOfOrthogonality } from './loss.js';
import { orthonormalize } from './orthonormalize.js';
import type { Pencil } from './pencil.js';
import { indicesByRank, type Pairs } from './problem.js';
import { decompose } from './small/eigenpairs.js';
import { range, SmallMatrix, stacked } from './small/matrix.js';
import { type NewShift, withNewShift } from './small/new-shift.js';
import type { Vectors } from './space.js';

export interface RelationSettings {
  readonly pencil: Pencil;
  readonly inverse: Inverse;
  /** The basis keeps orthogonal to these. */
  readonly locked: Pairs;
  readonly width: number;
  /** The residual that a pair may keep, relative to its θ. */
  goalOf(value: number): number;
}

/** The Ritz pairs, the most wanted first. */
export interface Ritz {
  readonly thetas: number[];
  readonly values: number[];
  /** Relative to θ. */
  readonly residuals: number[];
  /** Of some of them, in the basis. */
  coordinates(listed: readonly number[]): Steps<SmallMatrix>;
  /** Their residuals are Q times this. */
  readonly couplings: SmallMatrix;
}

/** The relation (A − σM)⁻¹M·V = V·H + Q·[0 B], where V and Q are orthonormal. H has only its lower triangle. */
export class Relation {
  V: Span[] = [];
  Q: Span[] = [];
  H: SmallMatrix;
  B: SmallMatrix;
  readonly #run: RelationSettings;
  readonly #keepOnly: (...kept: Vectors[]) => void;
  #loss: LossOfOrthogonality;
  #isExhausted = false;

  constructor(run: RelationSettings) {
    this.#run = run;
    this.#loss = this.#newLoss();
    this.#keepOnly = run.pencil.space.vectorScope();
    this.H = this.B = new SmallMatrix(run.pencil.space.parts, 0, 0);
  }

  /**
   * Widens Q with the images of the guesses, and then of random vectors. An image has no part in the null space of M, and
   * is as small as it should be in the rows of a penalty.
   */
  async fill(guesses: Vectors = []): Promise<void> {
    const { pencil, inverse, locked, width } = this.#run;
    const { space, timesM } = pencil;
    for (let given = guesses; this.Q.length < width && !this.#isExhausted; given = []) {
      const basis = [...locked.vectors, ...this.V, ...this.Q];
      let X = [...given, ...(await space.random(width - this.Q.length - given.length))];
      if (basis.length > 0) X = (await orthonormalize(space, timesM, basis, X)).Q;
      const { Q } = await orthonormalize(space, timesM, basis, await inverse.solve(await timesM(X)));
      this.#isExhausted = Q.length === 0 && given.length === 0;
      this.Q.push(...Q);
      this.#keepOnly(this.V, this.Q);
    }
    this.B = this.B.enlarged(this.Q.length);
  }

  async extend(): Promise<void> {
    const { V, Q, B } = this;
    const { W, diagonal } = await this.#apply(Q);
    const size = V.length + Q.length;
    this.H = this.H.enlarged(size, size).add(B, 1, V.length, V.length - B.cols);
    this.H.add(diagonal, 0.5, V.length, V.length).add(diagonal.adjoint(), 0.5, V.length, V.length);
    await this.#append(W, stacked(B.adjoint(), diagonal));
    await this.fill();
  }

  /** What `extendAtNewShift` needs if the shift is to move by this much, unless that would be onto an eigenvalue. */
  planNewShift(distance: number): Steps<NewShift | undefined> {
    const { H, B } = this;
    const lower = H.scaled((i, j) => (i > j ? 1 : i === j ? 0.5 : 0));
    const whole = lower.add(lower.adjoint()).enlarged(H.rows + B.rows);
    return withNewShift(whole.add(B, 1, H.rows, H.cols - B.cols), distance * this.#run.inverse.unit);
  }

  /** The first step after the shift has moved. The basis stays as it is, so H and B become full. */
  async extendAtNewShift({ known, images, unknown }: NewShift): Promise<void> {
    const { space } = this.#run.pencil;
    const times = (X: SmallMatrix, Y: SmallMatrix): Promise<SmallMatrix> => space.inTurns(X.times(Y));
    const { W, diagonal } = await this.#apply(await space.combine([...this.V, ...this.Q], unknown));
    const inBasis = (await times(known, await times(images.adjoint(), unknown))).add(await times(unknown, diagonal));
    const half = (await times(images, known.adjoint())).add(await times(inBasis, unknown.adjoint())).scaled(() => 0.5);
    this.H = half.add(half.adjoint());
    this.#loss = this.#newLoss();
    await this.#append(W, inBasis);
    this.B = await times(this.B, unknown.adjoint());
    this.#loss.forget();
    await this.fill();
  }

  #newLoss(): LossOfOrthogonality {
    return new LossOfOrthogonality(epsilonOf(this.#run.pencil.space.dtype), this.#run.goalOf(Infinity));
  }

  /** The operator's product W with a block X, and XᴴMW. */
  async #apply(X: Vectors): Promise<{ W: Span[]; diagonal: SmallMatrix }> {
    const { pencil, inverse } = this.#run;
    const images = await pencil.timesM(X);
    const W = await inverse.solve(images);
    return { W, diagonal: await pencil.space.innerProducts(images, W) };
  }

  /**
   * Moves Q into V, and makes the next Q of W, whose coordinates in the last vectors of V are `known`. Taking those out
   * leaves only rounding in the span of V, so that one pass over the whole basis is enough.
   */
  async #append(W: Span[], known: SmallMatrix): Promise<void> {
    const { space } = this.#run.pencil;
    this.V = [...this.V, ...this.Q];
    const coefficients = stacked(
      known.scaled(() => -1),
      SmallMatrix.identity(space.parts, W.length),
    );
    const rest = await space.combine([...this.V.slice(this.V.length - known.rows), ...W], coefficients);
    this.#keepOnly(this.V, rest);
    await this.#normalize(
      rest,
      W.map((_, j) => known.columnNorm(j)),
    );
    this.#keepOnly(this.V, this.Q);
  }

  /** Makes Q and B of what the recurrence has left. `removed` are the norms of what it has taken out. */
  async #normalize(W: Span[], removed: number[]): Promise<void> {
    const [{ pencil, locked }, loss] = [this.#run, this.#loss];
    const { space, timesM } = pencil;
    const basis = [...locked.vectors, ...this.V];
    let isWhole = loss.mayGrowTooLarge(removed);
    let { Q, R, overlap } = await orthonormalize(space, timesM, isWhole ? basis : locked.vectors, W, removed);
    if (!isWhole && (await space.inTurns(loss.hasGrownTooLarge(R)))) {
      isWhole = true;
      ({ Q, R, overlap } = await orthonormalize(space, timesM, basis, W, removed));
    }

    await space.inTurns(loss.advance(R, isWhole ? overlap : undefined));
    [this.Q, this.B] = [Q, R];
  }

  *ritz(): Steps<Ritz> {
    const [{ pencil, inverse }, { H, B }] = [this.#run, this];
    const { shift, unit, side, enclosure } = inverse;
    const found = yield* decompose(H);
    // A value where the inertia has shown that there is none is rounding, or belongs to an infinite eigenvalue.
    const behind = enclosure ? 2 * enclosure.length : 0;
    const values = found.values
      .map((theta) => 1 / theta / unit)
      .map((offset) => (side * offset < -behind ? side * Infinity : shift + offset));
    const order = indicesByRank({ side, near: pencil.problem.near }, values);
    const thetas = order.map((i) => found.values[i]);
    const coordinates: Ritz['coordinates'] = (listed) => found.vectors(listed.map((i) => order[i]));
    const couplings = yield* B.times((yield* found.lastRows(H.rows - B.cols)).columns(order));
    const residuals = thetas.map((theta, i) => couplings.columnNorm(i) / Math.abs(theta));
    return { thetas, values: order.map((i) => values[i]), residuals, coordinates, couplings };
  }

  async restart({ thetas, coordinates, couplings }: Ritz, count: number): Promise<void> {
    const { space } = this.#run.pencil;
    this.V = await space.combine(this.V, await space.inTurns(coordinates(range(0, count))));
    this.H = SmallMatrix.diagonal(space.parts, thetas.slice(0, count));
    this.B = couplings.columns(range(0, count));
    this.#loss.forget();
    this.#keepOnly(this.V, this.Q);
  }

  /** The relation gives a step of inverse iteration for nothing, after which a residual in A is as small as that in θ. */
  async pairs({ thetas, values, coordinates, couplings }: Ritz, listed: number[]): Promise<Pairs> {
    const purifying = couplings.columns(listed).scaled((_, j) => 1 / thetas[listed[j]]);
    const { space } = this.#run.pencil;
    const C = stacked(await space.inTurns(coordinates(listed)), purifying);
    const vectors = await space.combine([...this.V, ...this.Q], C);
    return { values: listed.map((i) => values[i]), vectors };
  }
}
