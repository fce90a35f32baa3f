/** The vectors with which a direct method refines: one `Rounds` for each right-hand side of a block. */
import type { Transposition } from '../device/commands.js';
import type { Connection } from '../device/resource.js';
import type { Workspace } from '../device/workspace.js';
import { isComplex } from '../matrix/dtype.js';
import { transposing } from '../matrix/transpose.js';
import type { CsrMatrix } from '../matrix/types.js';
import { alsoChecking, type WorkContext } from '../runtime/context.js';
import { inTurns } from '../runtime/event-loop.js';
import { MatrixCopies } from '../system/copies.js';
import type { LinearSystem } from '../system/linear-system.js';
import type { Problem } from '../system/problem.js';
import { surveyRows } from '../system/survey.js';
import type { Basis, Transformation } from '../system/transformation.js';
import type { Measuring } from './measuring.js';
import { measuringFor } from './measuring-for.js';
import { Rounds } from './rounds.js';

export class Lanes {
  readonly #system: LinearSystem;
  /** Holds the first lane, and what all share. */
  readonly #workspace: Workspace;
  readonly #all: Rounds[] = [];
  #measuring: Measuring | undefined;

  /** Factors take the reduced matrix in its own units. */
  static async create(
    A: MatrixCopies,
    transformation: Transformation | undefined,
    device: Connection,
    context: WorkContext,
  ): Promise<Lanes> {
    const lanes = new Lanes(await A.on(device, context, { fewProducts: true }));
    try {
      const unscaled = transformation && { ...transformation, scalesIterations: false };
      lanes.#measuring = await measuringFor(unscaled, lanes.#workspace, alsoChecking(context, lanes.checkAlive));
      lanes.take(1);
      return lanes;
    } catch (error) {
      lanes.dispose();
      throw error;
    }
  }

  /** For Aᵀ or Aᴴ. Its fixing rows are A's columns, which are met once the other unknowns are known. */
  static async transposed(
    { A, transformation }: Problem,
    transpose: Transposition,
    device: Connection,
    context: WorkContext,
  ): Promise<Lanes> {
    const isConjugated = transpose === 'conjugate' && isComplex(A.shape.dtype);
    const block = (await inTurns(transposing((await A.localRows(context)).block, isConjugated), context)) as CsrMatrix;
    const { elimination, scales, nullSpace } = transformation ?? {};
    const rowSizes = transformation && new Float64Array(block.rows);
    if (rowSizes) await inTurns(surveyRows({ block }, { rows: rowSizes }), context);
    const inverses = elimination?.inverses?.map((part, k) => (isConjugated && k % 2 ? -part : part));
    const conjugate = (M: CsrMatrix): CsrMatrix => ({
      ...M,
      values: M.values.map((part, k) => (k % 2 ? -part : part)),
    });
    const turned = (basis: Basis): Basis => (isComplex(A.shape.dtype) && !isConjugated ? basis.map(conjugate) : basis);
    const flipped = transformation && {
      rowSizes,
      elimination: elimination && { ...elimination, inverses, isInexact: true },
      scales: scales && { rows: scales.columns, columns: scales.rows },
      nullSpace: nullSpace && { ...nullSpace, left: turned(nullSpace.right), right: turned(nullSpace.left) },
    };
    const copies = new MatrixCopies(block);
    try {
      const lanes = await Lanes.create(copies, flipped, device, context);
      copies.releaseHostArrays();
      lanes.#workspace.adopt(copies);
      return lanes;
    } catch (error) {
      copies.dispose();
      throw error;
    }
  }

  private constructor(system: LinearSystem) {
    this.#system = system;
    this.#workspace = system.workspace();
  }

  get connection(): Connection {
    return this.#system.connection;
  }

  get checkAlive(): () => void {
    return this.#system.checkAlive;
  }

  /** The first `count`. Those that are made stay for the next block. */
  take(count: number): Rounds[] {
    const [system, all] = [this.#system, this.#all];
    while (all.length < count) {
      const workspace = all.length === 0 ? this.#workspace : this.#workspace.adopt(system.workspace());
      all.push(new Rounds(workspace, system, () => ({ start: [], step: [] }), this.#measuring));
    }
    return all.slice(0, count);
  }

  dispose(): void {
    this.#workspace.dispose();
  }
}
