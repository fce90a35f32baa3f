/** An iterative method that is ready to solve, on one device. */
import type { Backend } from '../device/contract.js';
import type { Connection } from '../device/resource.js';
import type { Span } from '../device/storage.js';
import type { BuiltPreconditioner } from '../preconditioners/contract.js';
import { Driver, type DriverOptions } from './driver.js';
import { isNear, loadInto, loadVector, onHost } from './inputs.js';
import type { Controls, SolveInput } from './outcome.js';
import type { PreparedSolver, Solution, SolverFacts } from './prepared.js';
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
  readonly #driver: Driver;

  /** Takes the workspace of `rounds` over. */
  constructor(
    connection: Connection,
    rounds: Rounds,
    checkAlive: () => void,
    options: DriverOptions,
    { hierarchy, symbolic, isTruncated }: Omit<BuiltPreconditioner, 'M'> = {},
  ) {
    const path = options.whole?.isOnChip ? 'on-chip' : 'streaming';
    this.rounds = rounds;
    this.facts = { backend: connection.traits.name, path, ...(hierarchy && { hierarchy }) };
    this.holder = rounds.workspace.backend;
    this.symbolic = symbolic;
    this.isTruncated = isTruncated;
    this.checkAlive = checkAlive;
    this.#driver = new Driver(rounds, options);
  }

  async solve(given: SolveInput, controls: Controls): Promise<Solution> {
    const input = isNear(given, this.holder) ? given : await onHost(given);
    const { x0 } = input;
    controls.context.check();
    this.checkAlive();
    loadInto(this.rounds, input);
    return this.solveLoaded(controls, x0 && ((into) => loadVector('x0', x0, into, this.holder)));
  }

  /** Solves for the b in `rounds.b`. `loadGuess` puts the initial guess into the vector that it is given. */
  solveLoaded(controls: Controls, loadGuess?: (into: Span) => void): Promise<Solution> {
    return runRequests(this.#driver.solve(controls, loadGuess), controls.context, this.checkAlive);
  }

  dispose(): void {
    this.rounds.workspace.dispose();
  }
}
