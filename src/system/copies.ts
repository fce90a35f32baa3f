/** A, on the host and on each device where it is needed. Each copy is made when it is first asked for. */

import { toCsrInTurns } from '../device/bands.js';
import { DeviceMatrix } from '../device/matrix.js';
import { DeviceOperator, type HostOperator } from '../device/operator.js';
import { type Connection, Resource } from '../device/resource.js';
import { allocateSpan, DeviceVector } from '../device/vector.js';
import { partsOf, type Values } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { recycledCopy } from '../matrix/recycling.js';
import type { Matrix } from '../matrix/types.js';
import type { WorkContext } from '../runtime/context.js';
import type { Communicator } from './communicator.js';
import { LinearSystem, type Share } from './linear-system.js';
import type { LocalRows } from './rows.js';
import { isHostMatrix, type Shape, type SystemMatrix, shapeOf } from './shape.js';

/** A device's function, called with host arrays. */
function withHostArrays({ connection, map, rows, cols, dtype }: DeviceOperator): HostOperator {
  const vectorLike = ({ length }: Values): DeviceVector =>
    new DeviceVector(connection, allocateSpan(connection.backend, dtype, length / partsOf(dtype)));
  const through =
    (key: 'apply' | 'applyAdjoint') =>
    async (x: Values, y: Values): Promise<void> => {
      using input = vectorLike(x);
      using output = vectorLike(y);
      input.write(x);
      await map[key]?.(input, output);
      await output.read(y);
    };
  return { rows, cols, dtype, apply: through('apply'), applyAdjoint: through('applyAdjoint') };
}

function copyOf(A: Matrix): Matrix {
  const values = recycledCopy(A.values);
  if (A.format === 'dense') return { ...A, values };
  return { ...A, values, rowPtr: recycledCopy(A.rowPtr), colIdx: recycledCopy(A.colIdx) };
}

export class MatrixCopies {
  readonly shape: Shape;
  /** The rows and columns that this process holds. */
  readonly rows: number;
  readonly cols: number;
  readonly share: Share | undefined;
  #source: SystemMatrix;
  readonly #systems = new Map<Connection, LinearSystem>();
  /** A source that a device has made for this object alone, and its download. */
  #made: { readonly matrix: DeviceMatrix; download?: Matrix } | undefined;
  /** The devices whose copies have only been read so far. */
  readonly #undecided = new Set<Connection>();
  #isDisposed = false;

  /** Takes a checked A, or else this process's block of a matrix of that shape. It borrows the arrays of a host matrix. */
  constructor(A: SystemMatrix, shape = shapeOf(A), share?: Share) {
    this.shape = shape;
    this.rows = A.rows;
    this.cols = A.cols;
    this.share = share;
    this.#source = A;
  }

  /** Takes the matrix over. */
  static owning(matrix: DeviceMatrix): MatrixCopies {
    const copies = new MatrixCopies(matrix);
    copies.#made = { matrix };
    return copies;
  }

  /** The copies that are on devices by now. */
  get onDevices(): DeviceMatrix[] {
    const all = [this.#source, ...[...this.#systems.values()].map(({ local }) => local)];
    return all.filter((copy) => copy instanceof DeviceMatrix);
  }

  /** What further copies are made from. */
  get source(): SystemMatrix {
    return this.#source;
  }

  /** Whether its entries can be read on the host without a download. */
  get isOnHost(): boolean {
    const source = this.#nearest();
    return !(source instanceof Resource) || source.connection.traits.isHost;
  }

  get communicator(): Communicator | undefined {
    return this.share?.communicator;
  }

  /** As `on`, but it leaves the layout to the first call of that. */
  async forReading(connection: Connection, context: WorkContext): Promise<LinearSystem> {
    const known = this.#systems.get(connection);
    if (known) return known;
    const system = await this.on(connection, context, { fewProducts: true });
    this.#undecided.add(connection);
    return system;
  }

  /** The first call for a device decides the layout there. */
  async on(connection: Connection, context: WorkContext, { fewProducts = false } = {}): Promise<LinearSystem> {
    const known = this.#systems.get(connection);
    if (known && this.#undecided.has(connection)) {
      using _ = known.pin();
      if (!fewProducts) await known.matrix.resident.expectProducts?.(context);
      this.#undecided.delete(connection);
    }
    if (known) return known;
    const source = this.#source;
    const A = source instanceof Resource && source.connection === connection ? source : await this.onHost(context);
    const system = await LinearSystem.load(connection, A, context, this.share, fewProducts);
    this.#systems.set(connection, system);
    if (!this.#isDisposed) return system;
    system.dispose();
    throw new SparsolveError('disposed', 'the solver has been disposed');
  }

  /** Its arrays may be the caller's, or a device's own, so they are only to be read, and only during the call. */
  async onHost(context: WorkContext): Promise<Matrix | HostOperator> {
    const source = this.#nearest();
    if (source instanceof DeviceOperator) return withHostArrays(source);
    if (!(source instanceof DeviceMatrix)) return source;
    source.use('A');
    using _ = source.pin();
    const A = source.resident.peek?.() ?? this.#made?.download ?? (await source.resident.download(context));
    if (source === this.#made?.matrix) this.#made.download = A;
    return A;
  }

  /** As `onHost`, for an A that has entries. */
  async localRows(context: WorkContext): Promise<LocalRows> {
    return { block: await toCsrInTurns((await this.onHost(context)) as Matrix, context), border: this.share?.border };
  }

  /** Other entries, in the same place among the ranks. */
  withRows({ block, border }: LocalRows): MatrixCopies {
    const { communicator, shape } = this;
    if (communicator && border) return new MatrixCopies(block, shape, { communicator, border });
    return new MatrixCopies(block, { ...shape, nnz: block.colIdx.length });
  }

  /** A device matrix is downloaded only once. */
  #nearest(): SystemMatrix {
    const onHost = [...this.#systems.values()].find(({ connection }) => connection.traits.isHost);
    return this.#source instanceof DeviceMatrix && onHost ? onHost.matrix : this.#source;
  }

  /** Lets go of a host matrix's arrays. Further copies are made from one on a device, or else from one on the host. */
  releaseHostArrays(): void {
    const [source, [system]] = [this.#source, this.#systems.values()];
    if (!isHostMatrix(source)) return;
    this.#source = system?.matrix ?? copyOf(source);
  }

  dispose(): void {
    this.#isDisposed = true;
    for (const system of this.#systems.values()) system.dispose();
    this.#made?.matrix.dispose();
  }
}
