/** An iterative method that is ready to solve, on one device. */
import type { Backend, Program, Span } from '../device/contract.js';
import type { Connection } from '../device/resource.js';
import type { DeviceVector } from '../device/vector.js';
import type { BuiltPreconditioner } from '../preconditioners/contract.js';
import { alsoChecking, UNWATCHED } from '../runtime/context.js';
import { Driver } from './driver.js';
import type { Controls } from './outcome.js';
import {
  isNear,
  loadVector,
  type MethodSettings,
  type PreparedSolver,
  type Solution,
  type SolverFacts,
  type Vector,
} from './prepared.js';
import type { Rounds } from './rounds.js';
import { runRequests } from './runner.js';

export class KrylovSolver implements PreparedSolver {
  readonly rounds: Rounds;
  readonly facts: SolverFacts;
  readonly holder: Backend;
  readonly symbolic: unknown;
  readonly isTruncated: boolean | undefined;
  /** Throws if anything that it works with has been disposed. */
  readonly checkAlive: () => void;
  readonly #connection: Connection;
  readonly #driver: Driver;

  /** Takes the workspace of `rounds` over. `whole`, if given, runs in place of the recorded step. */
  constructor(
    connection: Connection,
    rounds: Rounds,
    checkAlive: () => void,
    { stopOnUpdatedResidual }: Pick<MethodSettings, 'stopOnUpdatedResidual'>,
    { hierarchy, symbolic, isTruncated }: Omit<BuiltPreconditioner, 'M'> = {},
    whole?: Program,
  ) {
    this.rounds = rounds;
    this.holder = rounds.workspace.backend;
    this.facts = {
      backend: connection.traits.name,
      path: whole ? 'on-chip' : 'streaming',
      ...(hierarchy && { hierarchy }),
    };
    this.symbolic = symbolic;
    this.isTruncated = isTruncated;
    this.checkAlive = checkAlive;
    this.#connection = connection;
    this.#driver = new Driver(rounds, stopOnUpdatedResidual, whole);
  }

  async solve(b: Vector, x0: Vector | undefined, controls: Controls): Promise<Solution> {
    const backend = this.holder;
    const rhs = isNear(b, backend) ? b : await (b as DeviceVector).read();
    const guess = isNear(x0, backend) ? x0 : await (x0 as DeviceVector).read();
    controls.context.check();
    this.checkAlive();
    loadVector('b', rhs, this.rounds.b, backend);
    return this.solveLoaded(controls, guess && ((into) => loadVector('x0', guess, into, backend)));
  }

  /** Solves for the b in `rounds.b`. `loadGuess` puts the initial guess into the vector that it is given. */
  solveLoaded(controls: Controls, loadGuess?: (into: Span) => void): Promise<Solution> {
    // What a solve does between its batches is no set-up.
    const context = { ...alsoChecking(controls.context, this.checkAlive), report: UNWATCHED.report };
    return runRequests(this.#driver.solve(controls, loadGuess), context);
  }

  dispose(): void {
    if (this.#connection.isOpen) this.rounds.workspace.dispose();
  }
}
