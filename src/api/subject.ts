/** The matrix or the function that a solver works with, on one device, and what can be found out about it. */

import { fromDeviceOperator, fromHostOperator, fromMatrix, type Linear } from '../device/linear.js';
import { DeviceMatrix } from '../device/matrix.js';
import { DeviceOperator, type HostOperator } from '../device/operator.js';
import { type Connection, owned } from '../device/resource.js';
import { Workspace } from '../device/workspace.js';
import { randomValues } from '../gallery/random.js';
import { epsilonOf, unitScale } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Multigrid } from '../multigrid/index.js';
import type { Factors } from '../preconditioners/factor/index.js';
import { type Jacobi, jacobi } from '../preconditioners/jacobi.js';
import { alsoChecking, UNWATCHED, type WorkContext } from '../runtime/context.js';
import { notFinite } from '../solvers/driver.js';
import type { SystemMatrix } from './options.js';
import { isHostMatrix } from './problem.js';

/** Two inner products that should agree may differ by this many roundings of their typical size. */
const ROUNDINGS = 300;

/** A probe's random values repeat after this many, a prime, so that a huge one is quick to make. */
const PROBE_PERIOD = 100_003;

export function asLinear(
  name: string,
  operator: HostOperator | DeviceOperator,
  connection: Connection,
  workspace: Workspace,
): Linear {
  if (!(operator instanceof DeviceOperator)) return fromHostOperator(operator, workspace);
  return fromDeviceOperator(owned(name, operator, connection, DeviceOperator, 'a device operator'), workspace);
}

/** A matrix that several processes share, which has a kind of subject of its own. */
export interface Shared {
  loadSubject(): Promise<Subject>;
}

/** A block of A, and the memory for work on it. */
export interface DiagonalBlock {
  readonly subject: Subject;
  readonly workspace: Workspace;
  /** Where it starts in A. */
  readonly firstRow: number;
}

/** The preconditioners that a set-up keeps, so that `update` can reuse their symbolic work. */
export interface Built {
  readonly factors: Factors | undefined;
  readonly multigrid: Multigrid | undefined;
}

export class Subject {
  readonly connection: Connection;
  readonly A: Exclude<SystemMatrix, { rowPtr: Int32Array } | { ld: number }>;
  readonly #isOwned: boolean;
  #disposed = false;
  /** The largest modulus of an entry. */
  largest = 0;
  /** Where the seeds of its probes start. */
  protected readonly seed: number = 1;

  /** Takes a checked A, uploads it if it is a host matrix, and refuses entries that are not finite. */
  static async load(
    connection: Connection,
    given: SystemMatrix,
    mayUpdate = false,
    context?: WorkContext,
  ): Promise<Subject> {
    if (given instanceof DeviceMatrix && 'loadSubject' in given) return (given as Shared).loadSubject();
    const A = isHostMatrix(given) ? await DeviceMatrix.upload(connection, given, mayUpdate, context) : given;
    const subject = new Subject(connection, A, A !== given);
    try {
      if (A instanceof DeviceMatrix) await subject.#measure(owned('A', A, connection, DeviceMatrix, 'a device matrix'));
      return subject;
    } catch (error) {
      subject.dispose();
      throw error;
    }
  }

  protected constructor(connection: Connection, A: Subject['A'], isOwned: boolean) {
    this.connection = connection;
    this.A = A;
    this.#isOwned = isOwned;
  }

  get matrix(): DeviceMatrix | undefined {
    return this.A instanceof DeviceMatrix ? this.A : undefined;
  }

  /** How many values of x this process holds. */
  get unknowns(): number {
    return this.A.cols;
  }

  /** Whether A is a distributed matrix, even of one process. */
  get isShared(): boolean {
    return 'loadSubject' in this.A;
  }

  /** Whether this process holds all of A, so that a preconditioner can see all of it. */
  get isWhole(): boolean {
    return true;
  }

  /** A power of two by which A has entries near 1. As M⁻¹ it changes no iterate, and keeps squares in range. */
  get unit(): number {
    return unitScale(this.largest, this.A.dtype);
  }

  /** Throws if it, its device, or anything of the caller's that it refers to has been disposed. */
  readonly checkAlive = (): void => {
    if (this.#disposed) throw new SparsolveError('disposed', 'the solver has been disposed');
    if (!this.connection.isOpen) throw new SparsolveError('disposed', 'the device has been disposed');
    if (this.A instanceof DeviceMatrix || this.A instanceof DeviceOperator) this.A.use('A');
  };

  linear(workspace: Workspace): Linear {
    const { A } = this;
    return A instanceof DeviceMatrix
      ? fromMatrix(A.resident, A.operand('conjugate'))
      : asLinear('A', A, this.connection, workspace);
  }

  workspace(): Workspace {
    this.checkAlive();
    return new Workspace(this.connection.backend, this.A.dtype, this.A.rows);
  }

  /** For a matrix. */
  jacobi(workspace: Workspace, absolute = false): Promise<Jacobi> {
    return jacobi((this.A as DeviceMatrix).resident, workspace, absolute);
  }

  /** The diagonal block of A that this process holds, which here is all of it, for work that is this process's alone. */
  block(workspace: Workspace): DiagonalBlock {
    return { subject: this, workspace, firstRow: 0 };
  }

  /** Runs a set-up, which fails in all processes that share A or in none. */
  together<T>(work: () => Promise<T>): Promise<T> {
    return work();
  }

  /** What preconditioners of the diagonal blocks amount to for A. */
  async ofWhole(built: Built): Promise<Built> {
    return built;
  }

  async #briefly<T>(work: (workspace: Workspace) => Promise<T>): Promise<T> {
    const workspace = this.workspace();
    using _ = this.matrix?.pin();
    try {
      return await work(workspace);
    } finally {
      if (this.connection.isOpen) workspace.dispose();
    }
  }

  #measure({ resident }: DeviceMatrix): Promise<void> {
    return this.#briefly(async (workspace) => {
      const { largest } = workspace.slots('largest');
      workspace.backend.submit([{ kind: 'reduce', reduction: 'normInf', x: resident.values, into: largest }]);
      await workspace.read();
      this.largest = workspace.value(largest);
      if (!Number.isFinite(this.largest)) throw notFinite('A');
    });
  }

  /** For a square A. That of a function is unknown. */
  async diagonal(): Promise<'positive' | 'negative' | 'full' | 'gaps' | 'unknown'> {
    if (!this.matrix) return 'unknown';
    const found = await this.#briefly((workspace) => this.jacobi(workspace));
    return 'singularRow' in found ? 'gaps' : found.isPositive ? 'positive' : found.isNegative ? 'negative' : 'full';
  }

  /** The size of the mean, and the mean square, of the row sums over the diagonal, which must be full. */
  excess({ resident: matrix, rows }: DeviceMatrix): Promise<{ mean: number; meanSquare: number }> {
    return this.#briefly(async (workspace) => {
      const [u, sums] = workspace.vectors(2);
      const { total, norm } = workspace.slots('total', 'norm');
      const measure = workspace.record([
        { kind: 'fill', out: u, value: 1 },
        ...this.linear(workspace).apply(u, sums),
        { kind: 'inverseDiagonal', matrix, out: u },
        { kind: 'multiply', out: sums, x: u, y: sums },
        { kind: 'reduce', reduction: 'sum', x: sums, into: total },
        { kind: 'reduce', reduction: 'norm2', x: sums, into: norm },
      ]);
      await measure.run(1, alsoChecking(UNWATCHED, this.checkAlive));
      await workspace.read();
      return { mean: Math.abs(workspace.value(total)) / rows, meanSquare: workspace.value(norm) ** 2 / rows };
    });
  }

  /**
   * Whether uᴴ(Av) = (Au)ᴴv for two seeded random vectors. That costs two products, and works for a function too.
   * A matrix that is wrongly taken for Hermitian costs `auto` one failed attempt.
   */
  isHermitian(): Promise<boolean> {
    return this.#briefly(async (workspace) => {
      const { backend, dtype, length } = workspace;
      const [u, v, product] = workspace.vectors(3);
      for (const [k, { block }] of [u, v].entries()) {
        const values = randomValues(dtype, Math.min(length, PROBE_PERIOD), this.seed + k);
        const total = (values.length * length) / Math.min(length, PROBE_PERIOD);
        for (let at = 0; at < total; at += values.length) {
          backend.write(block, at * values.BYTES_PER_ELEMENT, values.subarray(0, total - at));
        }
      }
      const { left, right, size } = workspace.slots('left', 'right', 'size');
      const A = this.linear(workspace);
      const probe = workspace.record([
        ...A.apply(u, product, { alpha: this.unit }),
        { kind: 'dot', x: product, y: v, into: left },
        ...A.apply(v, product, { alpha: this.unit }),
        { kind: 'dot', x: u, y: product, into: right },
        { kind: 'reduce', reduction: 'norm2', x: product, into: size },
      ]);
      await probe.run(1, alsoChecking(UNWATCHED, this.checkAlive));
      await workspace.read();
      return (
        Math.abs(workspace.value(left) - workspace.value(right)) <= ROUNDINGS * epsilonOf(dtype) * workspace.value(size)
      );
    });
  }

  dispose(): void {
    this.#disposed = true;
    if (this.#isOwned) this.matrix?.dispose();
  }
}
