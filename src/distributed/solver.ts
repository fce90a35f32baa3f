/** The solver of one process, on a rank's rows, with every call made by all ranks together. */

import { SolverCall } from '../api/call.js';
import { InputCopies } from '../api/inputs.js';
import {
  OPTIONS,
  type SolveOptions,
  type SolveResult,
  type SolverOptions,
  type StopOptions,
  type Watchers,
} from '../api/options.js';
import { checkSettings, checkStops, mergeStops } from '../api/settings.js';
import { devicesAround } from '../api/shared.js';
import { Solver } from '../api/solver.js';
import { AttemptLoop } from '../auto/attempts.js';
import type { SolverSettings } from '../auto/settings.js';
import type { Device } from '../device/device.js';
import { checkOptions, checkWatchers, required, show } from '../matrix/arguments.js';
import type { DType, Values } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { patternOf } from '../matrix/pattern.js';
import type { VectorInput } from '../matrix/types.js';
import { PRECONDITIONERS } from '../preconditioners/table.js';
import { METHODS } from '../solvers/table.js';
import { MatrixCopies } from '../system/copies.js';
import type { Shape } from '../system/shape.js';
import { connectionsOf } from './communicator.js';
import { openRankDevice } from './device.js';
import { DistributedMatrix } from './matrix.js';
import type { Team } from './team.js';

/** The options of one solve. x0 and `out` hold this rank's rows. */
export interface RankSolveOptions extends Omit<SolveOptions<Values>, NotOffered> {
  readonly x0?: VectorInput;
}

/** How a solver of a split matrix is set up. */
export interface RankSolverOptions extends Omit<SolverOptions, NotOffered | 'method' | 'preconditioner'> {
  readonly method?: Exclude<SolverOptions['method'], 'lsqr' | 'direct' | 'cholesky' | 'ldl' | 'lu'>;
  readonly preconditioner?: Exclude<SolverOptions['preconditioner'], 'schur' | { readonly type: 'schur' }>;
}

type NotOffered = 'ordering' | 'fixed' | 'fixedValues' | 'nullSpace' | 'damp' | 'transpose';

function checkOffered(options: object): void {
  const names: NotOffered[] = ['ordering', 'fixed', 'fixedValues', 'nullSpace', 'damp', 'transpose'];
  const name = names.find((one) => (options as Record<string, unknown>)[one] != null);
  if (name) throw new SparsolveError('not-implemented', `${name} is not offered for a split matrix`);
}

/** Throws unless a world has made A, and all ranks have passed it. */
export async function checkDistributed(team: Team, A: DistributedMatrix): Promise<DistributedMatrix> {
  if (!(required('A', A) instanceof DistributedMatrix)) {
    throw new SparsolveError(
      'invalid-value',
      `A must come from the world's csr, gallery or readMatrix, not ${show(A)}`,
    );
  }
  await team.checkSameObject('matrix', A.identity);
  return A;
}

function shapeOf({ rows, cols, dtype, nnz }: DistributedMatrix): Shape {
  return { rows, cols, dtype, nnz, hasAdjoint: true };
}

async function agreedSettings(team: Team, A: DistributedMatrix, options: SolverOptions): Promise<SolverSettings> {
  checkOffered(options);
  const settings = checkSettings(shapeOf(A), options, A.end - A.start);
  const { method, preconditioner, restart } = settings;
  if (method && !METHODS[method].runsOnRanks) {
    throw new SparsolveError('not-implemented', `${method} does not run on a split matrix`);
  }
  if (preconditioner && PRECONDITIONERS[preconditioner.type].isForSaddles) {
    throw new SparsolveError('not-implemented', `${preconditioner.type} does not run on a split matrix`);
  }
  const numbers = Object.entries(preconditioner?.settings ?? {}).flatMap(([name, value]) =>
    Array.isArray(value) ? [[`the length of ${name}`, value.length]] : typeof value === 'number' ? [[name, value]] : [],
  );
  await team.checkSame({
    method: method ?? 'auto',
    preconditioner: preconditioner?.type ?? 'auto',
    ...Object.fromEntries(numbers),
    restart,
    expectedSolves: settings.expectedSolves,
  });
  return settings;
}

function fingerprint({ starts, parts: { block, coupling, boundary, ghosts } }: DistributedMatrix): string {
  const outline = { ...coupling, rowPtr: boundary, colIdx: new Int32Array(ghosts) };
  return [starts, ...[block, coupling, outline].map(patternOf)].join();
}

/** A split matrix, set up for solving with many times. All ranks call its methods together, but for `dispose`. */
export class DistributedSolver implements Disposable {
  readonly dtype: DType;
  /** Of the whole matrix. */
  readonly rows: number;
  readonly #team: Team;
  readonly #device: Device;
  readonly #settings: SolverSettings;
  readonly #defaults: StopOptions;
  readonly #pattern: string;
  readonly #identity: number;
  #solver: Solver | undefined;
  #isBusy = false;
  #isDisposed = false;

  /** @internal Part of a call of the team. */
  static async create(team: Team, given: DistributedMatrix, options: SolverOptions): Promise<DistributedSolver> {
    const began = performance.now();
    const A = await checkDistributed(team, given);
    const settings = await agreedSettings(team, A, options);
    const stops = mergeStops(options);
    checkStops(A, stops);
    const solver = new DistributedSolver(team, await openRankDevice(team, options, A.nnz), A, settings, stops);
    try {
      await team.together(() => solver.#setUp(A, began, stops));
      return solver;
    } catch (error) {
      solver.dispose();
      throw error;
    }
  }

  private constructor(
    team: Team,
    device: Device,
    A: DistributedMatrix,
    settings: SolverSettings,
    defaults: StopOptions,
  ) {
    this.dtype = A.dtype;
    this.rows = A.rows;
    this.#team = team;
    this.#identity = team.callNumber;
    this.#device = device;
    this.#settings = settings;
    this.#defaults = defaults;
    this.#pattern = fingerprint(A);
  }

  /** What the next solve starts with. */
  get method(): SolveResult['method'] {
    return this.#live().method;
  }

  /** The preconditioner that goes with `method`. */
  get preconditioner(): SolveResult['preconditioner'] {
    return this.#live().preconditioner;
  }

  /** The levels of the ranks' multigrid preconditioners, summed, while they are set up. */
  get hierarchy(): SolveResult['hierarchy'] {
    return this.#live().hierarchy;
  }

  /** Solves Ax = b. b and x hold this rank's rows, and all else in the result but its times is the same on all ranks. */
  solve(b: VectorInput, options: RankSolveOptions = {}): Promise<SolveResult> {
    using copies = new InputCopies();
    return this.#team.callWith(
      'solve',
      () => [copies.ofPassing(b), copies.options(options, OPTIONS['solver.solve'], 'solver.solve')] as const,
      async (inputs) => {
        const result = await this.solveInCall(...inputs);
        copies.recycle();
        return result;
      },
    );
  }

  /** Replaces A by a matrix of the same pattern, type and split. If that fails, the old A stays. */
  update(given: DistributedMatrix, options: Watchers = {}): Promise<void> {
    const read = (): Watchers => ({
      ...checkWatchers(checkOptions(options, OPTIONS['solver.update'], 'solver.update')),
    });
    return this.#team.callWith('update', read, ({ signal, onProgress = this.#defaults.onProgress }) =>
      this.#using(async () => {
        const A = await checkDistributed(this.#team, given);
        if (A.dtype !== this.dtype) throw new SparsolveError('invalid-value', `A is ${A.dtype}, but was ${this.dtype}`);
        if (fingerprint(A) !== this.#pattern) {
          throw new SparsolveError('invalid-value', 'A has another pattern than before; create a new solver for it');
        }
        await this.#setUp(A, performance.now(), { signal, onProgress });
      }),
    );
  }

  /** @internal */
  solveInCall(b: VectorInput, options: RankSolveOptions): Promise<SolveResult> {
    return this.#using(async (solver) => {
      checkOffered(options);
      const stops = checkStops(this, mergeStops(options, this.#defaults));
      await this.#team.checkSame({ ...stops, x0: options.x0 == null ? undefined : 'given' });
      return solver.solve(b, options);
    });
  }

  /** Frees its memory, once any call that is under way has ended. */
  dispose(): void {
    this.#isDisposed = true;
    if (this.#isBusy) return;
    if (this.#device.connection.traits.isHost) this.#solver?.dispose();
    else this.#device.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #live(): Solver {
    if (this.#isDisposed || !this.#solver) throw new SparsolveError('disposed', 'the solver has been disposed');
    return this.#solver;
  }

  /** Other ranks count on this one until the work has ended, so its memory stays for that long. */
  async #using<T>(work: (solver: Solver) => Promise<T>): Promise<T> {
    const solver = this.#live();
    this.#isBusy = true;
    try {
      await this.#team.checkSameObject('solver', this.#identity);
      return await work(solver);
    } finally {
      this.#isBusy = false;
      if (this.#isDisposed) this.dispose();
    }
  }

  async #setUp(A: DistributedMatrix, began: number, watchers: Watchers): Promise<void> {
    const old = this.#solver;
    const copies = new MatrixCopies(A.parts.block, shapeOf(A), await connectionsOf(this.#team, A));
    const devices = devicesAround(this.#device.connection, false, undefined);
    const call = new SolverCall(watchers);
    const loop = await AttemptLoop.create(copies, devices, this.#settings, call, old?.loop);
    copies.releaseHostArrays();
    const solver = new Solver(loop, this.#defaults);
    await call
      .listenerSettled()
      .then(() => this.#team.vote('set-up'))
      .catch((error: unknown) => {
        solver.dispose();
        throw error;
      });
    loop.setupMs = performance.now() - began;
    this.#solver = solver;
    old?.dispose();
  }
}
