/** A matrix or a function on one device, as methods and preconditioners take it. */
import { toCsrInTurns } from '../device/bands.js';
import { fromDeviceOperator, fromHostOperator, fromMatrix, type Linear } from '../device/linear.js';
import { DeviceMatrix } from '../device/matrix.js';
import { DeviceOperator, type HostOperator } from '../device/operator.js';
import { type Connection, owned } from '../device/resource.js';
import type { Resident } from '../device/storage.js';
import { Workspace } from '../device/workspace.js';
import { SparsolveError } from '../matrix/errors.js';
import type { CsrMatrix } from '../matrix/types.js';
import type { WorkContext } from '../runtime/context.js';
import type { Communicator } from './communicator.js';
import { isHostMatrix, type SystemMatrix } from './shape.js';

export function asLinear(
  name: string,
  operator: HostOperator | DeviceOperator,
  connection: Connection,
  workspace: Workspace,
): Linear {
  if (!(operator instanceof DeviceOperator)) return fromHostOperator(operator, workspace);
  return fromDeviceOperator(owned(name, operator, connection, DeviceOperator, 'a device operator'), workspace);
}

/** What a process adds to its block of a matrix that ranks share. */
export interface Share {
  readonly communicator: Communicator;
  readonly border: CsrMatrix;
}

export class LinearSystem {
  readonly connection: Connection;
  /** Where ranks share A, this is the process's block on the diagonal. */
  readonly local: DeviceMatrix | HostOperator | DeviceOperator;
  readonly communicator: Communicator | undefined;
  readonly #ownsMatrix: boolean;
  #joined: Resident | undefined;
  #isDisposed = false;

  /** Takes a checked A, and uploads it if it is a host matrix. */
  static async load(
    connection: Connection,
    A: SystemMatrix,
    context: WorkContext,
    share?: Share,
    fewProducts = false,
  ): Promise<LinearSystem> {
    if (A instanceof DeviceMatrix) owned('A', A, connection, DeviceMatrix, 'a device matrix');
    const local = isHostMatrix(A) ? await DeviceMatrix.upload(connection, A, false, context, fewProducts) : A;
    const system = new LinearSystem(connection, local, local !== A, share?.communicator);
    if (!share) return system;
    let store: Workspace | undefined;
    try {
      store = system.#localWorkspace();
      system.#joined = await share.communicator.join(system.matrix.resident, A as CsrMatrix, share.border, store);
      return system;
    } catch (error) {
      store?.dispose();
      system.dispose();
      throw error;
    }
  }

  private constructor(
    connection: Connection,
    local: LinearSystem['local'],
    owns: boolean,
    communicator?: Communicator,
  ) {
    this.connection = connection;
    this.local = local;
    this.#ownsMatrix = owns;
    this.communicator = communicator;
  }

  get hasEntries(): boolean {
    return this.local instanceof DeviceMatrix;
  }

  /** `local`, for callers who know that it has entries. */
  get matrix(): DeviceMatrix {
    return this.local as DeviceMatrix;
  }

  /** Throws if it, its device, or anything of the caller's that it refers to has been disposed. */
  readonly checkAlive = (): void => {
    if (this.#isDisposed) throw new SparsolveError('disposed', 'the solver has been disposed');
    if (!this.connection.isOpen) throw new SparsolveError('disposed', 'the device has been disposed');
    if (this.local instanceof DeviceMatrix || this.local instanceof DeviceOperator) this.local.use('A');
  };

  /** Keeps the matrix for work that enqueues kernels on it between its checks. */
  pin(): Disposable | undefined {
    return this.hasEntries ? this.matrix.pin() : undefined;
  }

  /** Products with all of A, in a workspace from `workspace`. */
  linear(workspace: Workspace): Linear {
    const { local } = this;
    if (!(local instanceof DeviceMatrix)) return asLinear('A', local, this.connection, workspace);
    return this.#joined ? fromMatrix(this.#joined) : fromMatrix(local.resident, local.operand('conjugate'));
  }

  /** `matrix` on the host, to be read during the call. */
  async download(context: WorkContext): Promise<CsrMatrix> {
    const { resident } = this.matrix;
    return toCsrInTurns(resident.peek?.() ?? (await resident.download(context)), context);
  }

  workspace(): Workspace {
    this.checkAlive();
    const { dtype, rows } = this.local;
    return this.communicator?.workspace(this.connection.backend, dtype, rows) ?? this.#localWorkspace();
  }

  #localWorkspace(): Workspace {
    return new Workspace(this.connection.backend, this.local.dtype, this.local.rows);
  }

  dispose(): void {
    this.#isDisposed = true;
    this.#joined?.dispose();
    if (this.#ownsMatrix) this.matrix.dispose();
  }
}
