/** Finds the properties of a matrix, on its device if that can, and otherwise on the host. */

import type { Connection } from '../device/resource.js';
import { emptySizes, mergeSurveys, type RowSizes, type Survey } from '../device/survey.js';
import { hasDoubles } from '../device/traits.js';
import { bytesOf, firstNotFinite, isComplex, partsOf } from '../matrix/dtype.js';
import { notFinite } from '../matrix/errors.js';
import { entriesOf } from '../matrix/pattern.js';
import { placeIn } from '../matrix/rows.js';
import type { WorkContext } from '../runtime/context.js';
import { inTurns } from '../runtime/event-loop.js';
import { gather } from '../system/communicator.js';
import type { MatrixCopies } from '../system/copies.js';
import type { LinearSystem } from '../system/linear-system.js';
import { type LocalRows, piecesOfRows } from '../system/rows.js';
import { isHostMatrix } from '../system/shape.js';
import { surveyRows } from '../system/survey.js';
import { hasSymmetry } from '../system/symmetry.js';

/** Values of fewer bytes than this fit in the CPU's memory with their indices. */
const SURE_TO_FIT = 2 ** 30;

/** From this many bytes on, the passes of a CPU device, which use its threads, repay loading them. */
const WORTH_THREADS = 2 ** 21;

/** Answers questions about the entries of a matrix. Each is worked out once, when it is first asked. */
export class MatrixReader {
  readonly A: MatrixCopies;
  readonly #context: WorkContext;
  /** A on a device that can answer by itself. */
  readonly #system: LinearSystem | undefined;
  #rows: LocalRows | undefined;
  #survey: Survey | undefined;
  #sizes: RowSizes | undefined;
  #isHermitian: boolean | undefined;

  /** A matrix that `device` cannot hold is refused before time is spent on it. */
  static async on(A: MatrixCopies, device: Connection, context: WorkContext): Promise<MatrixReader> {
    const { source, communicator } = A;
    const isOwn = device.traits.isHost && isHostMatrix(source) && !communicator;
    const isRealCsr = isOwn && source.format === 'csr' && !isComplex(source.dtype);
    if (isOwn && entriesOf(source) * bytesOf(source.dtype) < (isRealCsr ? WORTH_THREADS : SURE_TO_FIT)) {
      return new MatrixReader(A, context);
    }
    // On the host the best layout depends on the method.
    const system = hasDoubles(device.traits) ? await A[isOwn ? 'forReading' : 'on'](device, context) : undefined;
    return new MatrixReader(A, context, system?.matrix.resident.survey && !A.communicator ? system : undefined);
  }

  constructor(A: MatrixCopies, context: WorkContext, system?: LinearSystem) {
    this.A = A;
    this.#context = context;
    this.#system = system;
  }

  /** Whether its answers come from a pass on the host, beside which one more costs little. */
  get isOnHost(): boolean {
    return !this.#system || this.#system.connection.traits.isHost;
  }

  async rows(): Promise<LocalRows> {
    this.#rows ??= await this.A.localRows(this.#context);
    return this.#rows;
  }

  /** Refuses entries that are not finite. The pass also keeps the rows' sizes if they are `expected` to be asked for. */
  async survey(expected = false): Promise<Survey> {
    if (this.#survey) return this.#survey;
    const sizes = expected && this.#system && this.isOnHost ? emptySizes(this.A.rows) : undefined;
    const found = await this.#onDevice((resident) => resident.survey?.(this.#context, sizes));
    if (found) this.#sizes ??= sizes;
    const own = found ?? (await this.#surveyOnHost(expected));
    if (!Number.isFinite(own.largest)) throw await this.#notFinite();
    this.#survey = mergeSurveys(await gather(this.A.communicator, own));
    return this.#survey;
  }

  /** Under MPI the arrays have room for the ghosts. */
  async sizes(): Promise<RowSizes> {
    this.#sizes ??= await this.#onDevice((resident) => resident.sizes?.(this.#context));
    if (!this.#sizes) await this.#surveyOnHost(true);
    return this.#sizes as RowSizes;
  }

  async isHermitian(): Promise<boolean> {
    this.#isHermitian ??=
      (await this.#onDevice((resident) => resident.isHermitian?.(this.#context, this.#sizes))) ??
      (await this.#isHermitianOnHost());
    return this.#isHermitian;
  }

  async #onDevice<T>(
    ask: (resident: LinearSystem['matrix']['resident']) => Promise<T> | undefined,
  ): Promise<T | undefined> {
    if (!this.#system) return undefined;
    this.#system.checkAlive();
    using _ = this.#system.pin();
    return await ask(this.#system.matrix.resident);
  }

  async #surveyOnHost(keepsSizes: boolean): Promise<Survey> {
    const rows = await this.rows();
    if (keepsSizes) this.#sizes = emptySizes((rows.border ?? rows.block).rows);
    return inTurns(surveyRows(rows, this.#sizes), this.#context);
  }

  async #isHermitianOnHost(): Promise<boolean> {
    const [{ communicator }, { rows: sizes }] = [this.A, await this.sizes()];
    await communicator?.share(sizes);
    let isHermitian = true;
    for (const piece of piecesOfRows(await this.rows()))
      isHermitian &&= await inTurns(hasSymmetry(piece, 'hermitian', sizes), this.#context);
    return (await gather(communicator, isHermitian)).every(Boolean);
  }

  async #notFinite(): Promise<Error> {
    const [{ communicator }, rows] = [this.A, await this.rows()];
    const indexOf = (local: number): number => communicator?.indexOf(local) ?? local;
    for (const { rowPtr, colIdx, values, dtype } of piecesOfRows(rows)) {
      const k = firstNotFinite(values, partsOf(dtype));
      if (k >= 0) return notFinite('A', indexOf(placeIn(rowPtr, k)), indexOf(colIdx[k]));
    }
    return notFinite('A');
  }
}
