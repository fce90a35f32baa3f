/** A split matrix as solvers see it. Whatever it says about A, it says on all ranks, so that `auto` chooses alike. */
import { type Built, type DiagonalBlock, type Shared, Subject } from '../api/subject.js';
import { multiplyElementwise } from '../device/linear.js';
import { DeviceMatrix } from '../device/matrix.js';
import type { Connection } from '../device/resource.js';
import type { Workspace } from '../device/workspace.js';
import { isComplex } from '../matrix/dtype.js';
import type { Hierarchy } from '../multigrid/index.js';
import type { Jacobi } from '../preconditioners/jacobi.js';
import { notFinite } from '../solvers/driver.js';
import { planHalo } from './halo.js';
import type { DistributedMatrix } from './matrix.js';
import { SplitResident } from './product.js';
import type { Team } from './team.js';
import { JointWorkspace } from './workspace.js';

/** What one rank has found on its part of the diagonal. */
interface Diagonal {
  readonly singularRow?: number;
  readonly isPositive?: boolean;
  readonly isNegative?: boolean;
  /** The inverse, if it is the same in all rows. */
  readonly constant?: number;
}

/** The blocks' hierarchies, summed level by level. */
function stacked(hierarchies: readonly Hierarchy[]): Hierarchy {
  const levels: { rows: number; nnz: number }[] = [];
  for (const [depth, { rows, nnz }] of hierarchies.flatMap((one) => [...one.levels.entries()])) {
    levels[depth] = { rows: rows + (levels[depth]?.rows ?? 0), nnz: nnz + (levels[depth]?.nnz ?? 0) };
  }
  const entries = levels.reduce((sum, { nnz }) => sum + nnz, 0);
  const bytes = hierarchies.reduce((sum, one) => sum + one.bytes, 0);
  return { levels, operatorComplexity: entries / levels[0].nnz, bytes };
}

class SplitSubject extends Subject {
  protected override readonly seed: number;
  readonly #team: Team;
  readonly #block: Subject;
  readonly #start: number;

  constructor(team: Team, A: SplitMatrix, block: Subject, start: number) {
    super(A.connection, A, true);
    // With the same probes on all ranks, the asymmetries of two blocks could cancel.
    this.seed = 1 + 2 * team.wire.rank;
    this.#team = team;
    this.#block = block;
    this.#start = start;
  }

  override get unknowns(): number {
    return this.#block.unknowns;
  }

  override workspace(): Workspace {
    this.checkAlive();
    return new JointWorkspace(this.#team, this.connection.backend, this.A.dtype, this.unknowns);
  }

  /** Solvers fold a constant weight into their coefficients, so M takes the same form on all ranks. */
  override async jacobi(joint: Workspace, absolute = false): Promise<Jacobi> {
    const { subject, workspace, firstRow } = this.block(joint);
    const own = await subject.jacobi(workspace, absolute);
    const M = 'M' in own ? own.M : { weight: 1 };
    const constant = 'weight' in M && typeof M.weight === 'number' ? M.weight : undefined;
    const all = await this.#fromHolders<Diagonal>(
      'M' in own
        ? { isPositive: own.isPositive, isNegative: own.isNegative, constant }
        : { singularRow: firstRow + own.singularRow },
    );
    const singularRow = all.find((one) => one.singularRow !== undefined)?.singularRow;
    if (singularRow !== undefined) return { singularRow };
    const signs = { isPositive: all.every((one) => one.isPositive), isNegative: all.every((one) => one.isNegative) };
    const shared = all.length > 0 ? all[0].constant : 1;
    if (shared !== undefined && all.every((one) => one.constant === shared)) return { M: { weight: shared }, ...signs };
    if (!('weight' in M)) return { M, ...signs };

    const weight = typeof M.weight === 'number' ? workspace.vector() : M.weight;
    if (constant !== undefined) workspace.backend.submit([{ kind: 'fill', out: weight, value: constant }]);
    if (signs.isPositive || !isComplex(this.A.dtype)) return { M: { weight }, ...signs };
    return { M: { apply: (r, z, sums) => multiplyElementwise(weight, r, z, sums?.dot) }, ...signs };
  }

  override get isWhole(): boolean {
    return this.#team.wire.size === 1;
  }

  override block(joint: Workspace): DiagonalBlock {
    return { subject: this.#block, workspace: joint.adopt(this.#block.workspace()), firstRow: this.#start };
  }

  override together<T>(work: () => Promise<T>): Promise<T> {
    return this.#team.together(work);
  }

  override async ofWhole({ factors, multigrid }: Built): Promise<Built> {
    if (this.isWhole) return { factors, multigrid };
    // Factors of the blocks are never exact ones of A.
    if (!multigrid) return { factors: factors && { ...factors, truncated: true }, multigrid };
    const { M, hierarchy } = multigrid;
    const all = await this.#fromHolders({ hierarchy, isOfNegated: 'apply' in M && M.isOfNegated });
    const isOfNegated = all.every((one) => one.isOfNegated);
    const whole = all.length > 0 ? stacked(all.map((one) => one.hierarchy)) : hierarchy;
    return { factors, multigrid: { ...multigrid, M: { ...M, isOfNegated }, hierarchy: whole } };
  }

  /** The value of each rank that has rows. */
  async #fromHolders<T>(value: T): Promise<T[]> {
    return (await this.#team.gather(this.unknowns > 0 ? [value] : [])).flat(1) as T[];
  }

  override dispose(): void {
    super.dispose();
    this.#block.dispose();
  }
}

/** It has the shape of the whole matrix. */
export class SplitMatrix extends DeviceMatrix implements Shared {
  override readonly rows: number;
  override readonly cols: number;
  override readonly nnz: number;
  readonly #subject: SplitSubject;

  /** Uploads a rank's rows, plans its halo, and refuses entries that are not finite. */
  static async load(team: Team, connection: Connection, A: DistributedMatrix): Promise<SplitMatrix> {
    const halo = await planHalo(team, A);
    const block = await Subject.load(connection, A.parts.block);
    const store = block.workspace();
    try {
      const far = A.parts.coupling.values;
      let { largest } = block;
      for (let k = 0; k < far.length; k++) largest = Math.max(largest, Math.abs(far[k]));
      if (!Number.isFinite(largest)) throw notFinite('A');
      const resident = await SplitResident.upload(team.wire, halo, A.parts, (block.A as DeviceMatrix).resident, store);
      const all = await team.gather(largest);
      const matrix = new SplitMatrix(team, A, resident, block);
      matrix.#subject.largest = all.reduce((most, one) => Math.max(most, one));
      return matrix;
    } catch (error) {
      store.dispose();
      block.dispose();
      throw error;
    }
  }

  private constructor(team: Team, A: DistributedMatrix, resident: SplitResident, block: Subject) {
    super(block.connection, A.parts.block, resident, false);
    this.rows = A.rows;
    this.cols = A.cols;
    this.nnz = A.nnz;
    this.#subject = new SplitSubject(team, this, block, A.start);
  }

  async loadSubject(): Promise<Subject> {
    return this.#subject;
  }
}
