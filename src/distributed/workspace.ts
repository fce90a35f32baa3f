/**
 * A workspace whose vectors are split among the ranks, and whose scalars are the same on all. It rewrites the steps
 * that it records, so that a solver runs on it as it is: a sum goes over the ranks when it is first needed, together
 * with all others that are pending, and a product with the split matrix exchanges its halo.
 */

import type { Command } from '../device/commands.js';
import type { Backend, Guard, RecordOptions } from '../device/contract.js';
import { type HostStep, isOpen, Recording, type Step } from '../device/recording.js';
import { addressOf } from '../device/scalar-code.js';
import type { Slot } from '../device/storage.js';
import { Workspace } from '../device/workspace.js';
import type { DType } from '../matrix/dtype.js';
import { UNWATCHED, type WorkContext } from '../runtime/context.js';
import { JointResident } from './product.js';
import { type Part, type Projection, partsLeftBy, projectionOf, Summation } from './sums.js';
import type { Team } from './team.js';

/** The slots that a command's coefficients come from. */
function coefficientSlots(command: Command): (Slot | undefined)[] {
  const operands = [...Object.values(command), command.kind === 'combine' && command.third?.gamma];
  const slots = operands.flatMap((operand) => (operand?.numerator ? [operand.numerator, operand.denominator] : []));
  return command.kind === 'residual' ? [command.scale, command.errors?.xLargest] : slots;
}

/** What a host step of this rank has thrown. The run goes on without such steps, since other ranks wait for its sums. */
interface StepFailure {
  thrown?: { readonly error: unknown };
}

/** Other ranks may have no such step, so a closed guard skips it and does not end the run. A sum ends that, on all ranks. */
function deferringFailure(
  { waits, run }: HostStep,
  backend: Backend,
  guard: Guard | undefined,
  failure: StepFailure,
): HostStep {
  return {
    kind: 'host',
    waits: false,
    async run(context): Promise<void> {
      if (waits && !(await isOpen(backend, guard, context))) return;
      try {
        if (!failure.thrown) await run(context);
      } catch (error) {
        failure.thrown = { error };
      }
    },
  };
}

class JointRecording extends Recording {
  readonly #team: Team;
  readonly #topic: string;
  readonly #failure: StepFailure;

  constructor(
    backend: Backend,
    steps: Step[],
    options: RecordOptions,
    team: Team,
    topic: string,
    failure: StepFailure,
  ) {
    super(backend, steps, options);
    this.#team = team;
    this.#topic = topic;
    this.#failure = failure;
  }

  /** Each rank's clock sizes its batch, and all run the shortest. Once they have begun, none may drop out. */
  override async run(times: number, context: WorkContext): Promise<void> {
    context.check();
    const agreed = await this.#team.vote(this.#topic, times);
    await super
      .run(agreed, { ...UNWATCHED, wait: (pending) => context.wait(pending) })
      .catch((error: unknown) => this.#team.abort(error));
    const { thrown } = this.#failure;
    this.#failure.thrown = undefined;
    if (thrown) throw thrown.error;
  }
}

/** Its `length` is this rank's rows. All ranks record the same sums and split products, in the same order. */
export class JointWorkspace extends Workspace {
  readonly #team: Team;
  #recordings = 0;

  constructor(team: Team, backend: Backend, dtype: DType, length: number) {
    super(backend, dtype, length);
    this.#team = team;
  }

  override record(steps: readonly Step[], options: RecordOptions = {}): Recording {
    const failure: StepFailure = {};
    const joint = this.#rewrite(steps, options.guard, failure);
    const topic = `recording ${this.#recordings++}`;
    return this.adopt(new JointRecording(this.backend, joint, options, this.#team, topic, failure));
  }

  #rewrite(steps: readonly Step[], guard: Guard | undefined, failure: StepFailure): Step[] {
    const joint: Step[] = [];
    const pending = new Map<number, Part>();
    let projection: Projection | undefined;
    const settle = (): void => {
      if (pending.size === 0 && !projection) return;
      joint.push(new Summation(this.#team.wire, this, guard, [...pending.values()], projection));
      pending.clear();
      projection = undefined;
    };
    for (const step of steps) {
      if (step.kind === 'host') {
        joint.push(deferringFailure(step, this.backend, guard, failure));
        continue;
      }
      // All stop tests are among the scalars, so a guard never closes over a pending sum.
      const needsSums = step.kind === 'scalars' || step.kind === 'orthogonalize' || step.kind === 'append';
      if (needsSums || coefficientSlots(step).some((slot) => pending.has(addressOf(slot)))) settle();
      for (const part of partsLeftBy(step)) pending.set(addressOf(part.slot), part);
      if (step.kind === 'orthogonalize' && step.project) projection = projectionOf(step, step.project, this);
      if (step.kind === 'scalars' || this.length > 0) joint.push(...this.#localSteps(step, projection));
    }
    settle();
    return joint;
  }

  #localSteps(command: Command, projection: Projection | undefined): Step[] {
    if (command.kind === 'orthogonalize' && projection) {
      return [{ ...command, project: { table: { block: projection.scratch, offset: 0 } } }];
    }
    return 'matrix' in command && command.matrix instanceof JointResident ? command.matrix.stepsOf(command) : [command];
  }
}
