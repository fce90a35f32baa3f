/** A solver's matrix on each device where it is needed, and which of them works on a choice. */

import { DeviceMatrix } from '../device/matrix.js';
import { DeviceOperator, type HostOperator } from '../device/operator.js';
import type { Connection } from '../device/resource.js';
import { allocateSpan, DeviceVector } from '../device/vector.js';
import { checkHoldable } from '../device/webgpu.js';
import type { Values } from '../matrix/dtype.js';
import type { WorkContext } from '../runtime/context.js';
import type { Choice } from './auto.js';
import { type Likeness, narrowMatrix, narrowOperator, narrowRecipe } from './narrow.js';
import type { SystemMatrix } from './options.js';
import { isHostMatrix, type Recipe, type Wishes } from './problem.js';
import { isFactored } from './setup.js';
import { Subject } from './subject.js';

/** Where a solver works. */
export interface Place {
  readonly connection: Connection;
  /** Present if work may move to the CPU: choices with factors do, which saves each iteration two transfers. */
  readonly cpu?: () => Promise<Connection>;
  /** Present if the device has no double precision, so that the CPU must compute the true residuals. */
  readonly judge?: () => Promise<Connection>;
  /** The solver was made for a benchmark's equal work, so the judge gets a matrix only if a solve asks for it. */
  readonly delaysJudge?: boolean;
}

/** A, and a preconditioner that holds a user's data, in f32, on a device that corrects an f64 solution. */
interface Narrowed extends Likeness {
  readonly subject: Subject;
  readonly recipe: Recipe | undefined;
}

/** A device's function, called with host arrays. */
function onHost({ connection, map, rows, cols, dtype }: DeviceOperator): HostOperator {
  const vector = (length: number): DeviceVector =>
    new DeviceVector(connection, allocateSpan(connection.backend, dtype, length));
  const through =
    (key: 'apply' | 'applyAdjoint') =>
    async (x: Values, y: Values): Promise<void> => {
      using input = vector(x.length);
      using output = vector(y.length);
      input.write(x);
      await map[key]?.(input, output);
      await output.read(y);
    };
  return { rows, cols, dtype, apply: through('apply'), applyAdjoint: through('applyAdjoint') };
}

export class Copies {
  /** A as it was given. It is on the CPU if the device cannot hold its type. */
  readonly subject: Subject;
  hasLeftGpu = false;
  readonly #place: Place;
  #onCpu: Subject | undefined;
  #narrowed: Narrowed | undefined;
  #isDisposed = false;

  /** Takes a checked A. `earlier` are the copies of a matrix that this one replaces. */
  static async load(
    place: Place,
    A: SystemMatrix,
    wishes: Wishes,
    context: WorkContext,
    earlier?: Copies,
  ): Promise<Copies> {
    if (isHostMatrix(A)) checkHoldable(place.connection.backend, A);
    const isMixed = place.judge && A.dtype === 'f64';
    const subject = await Subject.load(isMixed ? await place.judge() : place.connection, A, wishes.mayUpdate, context);
    const copies = new Copies(subject, place);
    try {
      if (isMixed) copies.#onCpu = subject;
      if (earlier?.hasLeftGpu) copies.leaveGpu();
      else if (isMixed) await copies.#narrow(A, wishes.recipe, context);
      else if (place.judge && !place.delaysJudge) await copies.onCpu(context, A);
      return copies;
    } catch (error) {
      copies.dispose();
      throw error;
    }
  }

  private constructor(subject: Subject, place: Place) {
    this.subject = subject;
    this.#place = place;
  }

  /** The copy that iterations run on, unless a choice moves to the CPU. */
  get working(): Subject {
    return this.#narrowed?.subject ?? this.subject;
  }

  /** How the matrix on the device relates to A, if it is a rounded copy. */
  get likeness(): Likeness | undefined {
    return this.#narrowed;
  }

  /** Whether `auto` may still give up a device that has only single precision. */
  get mayLeaveGpu(): boolean {
    return Boolean(this.#place.cpu && this.#place.judge) && !this.hasLeftGpu;
  }

  /** From now on the CPU does all the work. Nothing may still be set up on the device. */
  leaveGpu(): void {
    this.hasLeftGpu = true;
    this.#narrowed?.subject.dispose();
    this.#narrowed = undefined;
  }

  /** The copy that a choice is set up with, and the choice in that copy's type. */
  async assign(choice: Choice, context: WorkContext): Promise<[Subject, Choice]> {
    const { recipe } = choice;
    if (this.hasLeftGpu || (this.#place.cpu && this.subject.matrix && isFactored(recipe))) {
      return [await this.onCpu(context), choice];
    }
    return [this.working, { ...choice, recipe: this.#narrowed?.recipe ?? recipe }];
  }

  /** `A` spares a download, while the caller's own arrays may still be read. */
  async onCpu(context: WorkContext, A: SystemMatrix = this.subject.A): Promise<Subject> {
    if (this.#onCpu) return this.#onCpu;
    const connection = await (this.#place.judge ?? (this.#place.cpu as () => Promise<Connection>))();
    this.subject.checkAlive();
    using _ = this.subject.matrix?.pin();
    const host =
      A instanceof DeviceMatrix ? await A.resident.download(context) : A instanceof DeviceOperator ? onHost(A) : A;
    this.#onCpu = await Subject.load(connection, host, false, context);
    if (this.#isDisposed) this.#onCpu.dispose();
    return this.#onCpu;
  }

  /** A is on the host, since a device without double precision holds nothing in it. */
  async #narrow(A: SystemMatrix, given: Recipe | undefined, context: WorkContext): Promise<void> {
    const { copy, ...likeness } = isHostMatrix(A)
      ? await narrowMatrix(A, this.subject.unit, context)
      : await narrowOperator(A as HostOperator);
    if (!likeness.fits && this.mayLeaveGpu) return this.leaveGpu();
    const recipe = await narrowRecipe(given);
    this.#narrowed = {
      ...likeness,
      recipe,
      subject: await Subject.load(this.#place.connection, copy, false, context),
    };
  }

  dispose(): void {
    this.#isDisposed = true;
    this.#narrowed?.subject.dispose();
    this.#onCpu?.dispose();
    this.subject.dispose();
  }
}
