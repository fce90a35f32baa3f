import { AttemptLoop, type Ending, type SolveControls } from '../auto/attempts.js';
import type { Attempt } from '../auto/report.js';
import { patternInTurns } from '../device/bands.js';
import { DeviceMatrix } from '../device/matrix.js';
import { owned, Resource } from '../device/resource.js';
import { checkHoldable } from '../device/traits.js';
import { allocateSpan, DeviceVector } from '../device/vector.js';
import type { FactorFacts } from '../direct/report.js';
import { checkOptions, checkWatchers } from '../matrix/arguments.js';
import type { DType, Values } from '../matrix/dtype.js';
import { isShortage, SparsolveError } from '../matrix/errors.js';
import type { Numbers } from '../matrix/types.js';
import type { Hierarchy } from '../multigrid/facts.js';
import type { WorkContext } from '../runtime/context.js';
import { nextTurn } from '../runtime/event-loop.js';
import type { Vector } from '../solvers/outcome.js';
import { type Factored, type PreparedSolver, readVector } from '../solvers/prepared.js';
import { MatrixCopies } from '../system/copies.js';
import { isHostMatrix, type SystemMatrix, shapeOf } from '../system/shape.js';
import { SolverCall } from './call.js';
import { InputCopies } from './inputs.js';
import {
  OPTIONS,
  type SolveManyOptions,
  type SolveOptions,
  type SolveResult,
  type StopOptions,
  type Watchers,
} from './options.js';
import { checkRequest, checkRequests, type Request } from './requests.js';
import { resultOf } from './result.js';
import { checkStops, checkSuits, checkSystemMatrix, mergeStops } from './settings.js';
import { Turns } from './turns.js';

/** @internal The fingerprint that `update` compares. A function has none. */
export async function patternOfSystem(A: SystemMatrix, context: WorkContext): Promise<string | undefined> {
  return A instanceof DeviceMatrix ? A.pattern : isHostMatrix(A) ? patternInTurns(A, context) : undefined;
}

/** No block of right-hand sides is larger. */
const MOST_AT_ONCE = 64;

/** A matrix, set up for solving with many times. Calls on one solver take turns. */
export class Solver extends Resource {
  readonly rows: number;
  readonly cols: number;
  readonly dtype: DType;
  readonly #current: { loop: AttemptLoop };
  readonly #defaults: StopOptions;
  #pattern: string | undefined;
  readonly #turns = new Turns();

  /** @internal Under MPI, its vectors hold one rank's rows. */
  constructor(loop: AttemptLoop, defaults: StopOptions, pattern?: string) {
    const current = { loop };
    super(loop.devices.main, { inParts: () => current.loop.dispose() });
    const { A } = loop.problem;
    this.rows = A.rows;
    this.cols = A.cols;
    this.dtype = A.shape.dtype;
    this.#current = current;
    this.#defaults = defaults;
    this.#pattern = pattern;
  }

  /** @internal */
  get loop(): AttemptLoop {
    return this.#current.loop;
  }

  /** What the next solve starts with. `auto` stays with the choice that last converged. */
  get method(): Attempt['method'] {
    return this.loop.choice.method;
  }

  /** The preconditioner that goes with `method`. */
  get preconditioner(): Attempt['preconditioner'] {
    return this.loop.choice.preconditioner;
  }

  /** The levels of the multigrid preconditioner, while one is set up. */
  get hierarchy(): Hierarchy | undefined {
    return this.loop.prepared?.facts.hierarchy;
  }

  /** The size of a direct method's factors, and what they show of A. */
  get factors(): FactorFacts | undefined {
    return this.loop.prepared?.factored?.facts;
  }

  /** An estimate of ‖A‖₁·‖A⁻¹‖₁ from the factors of a direct method. It is seldom low by more than a factor of 3. */
  async condition(options: Watchers = {}): Promise<number> {
    const call = new SolverCall(
      checkWatchers(checkOptions(options, OPTIONS['solver.condition'], 'solver.condition')),
      this,
    );
    return this.#inTurn(call, async () => this.#factored('condition', await this.loop.prepare(call)).condition(call));
  }

  /**
   * Solves Ax = b. With `out`, or with b on the host, it allocates no device memory unless `auto` moves on, or
   * rounding limits it for the first time.
   */
  solve(b: Numbers, options?: SolveOptions<Values>): Promise<SolveResult>;
  /** The same with b on the device, where x stays too. */
  solve(b: DeviceVector, options?: SolveOptions<DeviceVector>): Promise<SolveResult<DeviceVector>>;
  async solve(b: Numbers | DeviceVector, options: SolveOptions = {}): Promise<SolveResult<Vector>> {
    const stops = mergeStops(checkOptions(options, OPTIONS['solver.solve'], 'solver.solve'), this.#defaults);
    const call = new SolverCall(stops, this);
    const controls = this.#controls(stops, call);
    const request = checkRequest(this, { ...options, b }, '');
    using copies = new InputCopies();
    const input = this.#turns.isIdle && this.loop.prepared ? request.input : copies.of(request.input);
    return await this.#inTurn(call, async () => {
      const began = performance.now();
      const setupBefore = this.loop.setupMs;
      if (input.transpose) this.#factored('transpose', this.loop.prepared ?? (await this.loop.prepare(call)));
      const ending = await this.loop.solve(input, controls);
      call.check();
      call.commit();
      return this.#result(ending, request, began + this.loop.setupMs - setupBefore);
    });
  }

  /** One result for each right-hand side. A direct method solves for them as one block. */
  solveMany(bs: readonly Numbers[], options?: SolveManyOptions<Values>): Promise<SolveResult[]>;
  /** The same with the right-hand sides on the device. */
  solveMany(
    bs: readonly DeviceVector[],
    options?: SolveManyOptions<DeviceVector>,
  ): Promise<SolveResult<DeviceVector>[]>;
  async solveMany(
    bs: readonly (Numbers | DeviceVector)[],
    options: SolveManyOptions = {},
  ): Promise<SolveResult<Vector>[]> {
    const stops = mergeStops(checkOptions(options, OPTIONS['solver.solveMany'], 'solver.solveMany'), this.#defaults);
    const call = new SolverCall(stops, this);
    const controls = this.#controls(stops, call);
    const requests = checkRequests(this, bs, options);
    using copies = new InputCopies();
    const inputs = requests.map(({ input }) => copies.of(input));
    return await this.#inTurn(call, async () => {
      const { loop } = this;
      const results: SolveResult<Vector>[] = [];
      try {
        while (results.length < inputs.length) {
          const first = results.length;
          const prepared = await loop.prepare(call);
          if (inputs[first].transpose) this.#factored('transpose', prepared);
          const began = performance.now();
          const endings = await loop.solveBlock(inputs.slice(first, first + MOST_AT_ONCE), controls);
          const blockMs = (performance.now() - began) / endings.length;
          // Further attempts overwrite the vectors of the block, so the rest of it is solved for again.
          const solved = endings.slice(
            0,
            endings.includes(undefined) ? endings.indexOf(undefined) : undefined,
          ) as Ending[];
          const setupBefore = loop.setupMs;
          for (const ending of solved.length > 0 ? solved : [await loop.solve(inputs[first], controls)]) {
            call.check();
            const since = solved.length > 0 ? performance.now() - blockMs : began + loop.setupMs - setupBefore;
            results.push(await this.#result(ending, requests[results.length], since));
          }
          if (results.length < inputs.length) await nextTurn();
        }
        return results;
      } catch (error) {
        for (const [k, { x }] of results.entries()) if (x instanceof DeviceVector && !requests[k].out) x.dispose();
        throw error;
      }
    });
  }

  /** Replaces A by a matrix of the same shape and type. The same pattern keeps the symbolic work. If it fails, the old A stays. */
  async update(matrix: SystemMatrix, options: Watchers = {}): Promise<void> {
    const { signal, onProgress } = checkWatchers(checkOptions(options, OPTIONS['solver.update'], 'solver.update'));
    const call = new SolverCall({ signal, onProgress: onProgress ?? this.#defaults.onProgress }, this);
    return this.#takeTurn(call, async () => {
      // The new set-up reads the old one.
      using _ = this.pin();
      const A = await checkSystemMatrix(matrix, call);
      using _matrix = call.reading(A);
      const old = this.loop;
      if (A.dtype !== this.dtype) throw new SparsolveError('invalid-value', `A is ${A.dtype}, but was ${this.dtype}`);
      if (A.rows !== this.rows || A.cols !== this.cols) {
        throw new SparsolveError(
          'invalid-size',
          `A has ${A.rows} rows and ${A.cols} columns, but had ${this.rows} and ${this.cols}`,
        );
      }
      if (A instanceof Resource) owned('A', A, this.connection, Resource, 'a matrix');
      if (isHostMatrix(A)) checkHoldable(this.connection.traits, A);
      checkSuits(shapeOf(A), old.settings);
      const pattern = await patternOfSystem(A, call);
      const earlier = pattern === this.#pattern ? old : undefined;
      this.#current.loop = await AttemptLoop.create(new MatrixCopies(A), old.devices, old.settings, call, earlier);
      this.#pattern = pattern;
      call.commit();
      this.loop.problem.A.releaseHostArrays();
      old.dispose();
    });
  }

  /** For work with the present A. */
  #inTurn<T>(call: SolverCall, work: () => Promise<T>): Promise<T> {
    return this.#takeTurn(call, async () => {
      using _ = call.reading(this.loop.problem.A.source);
      call.check();
      return await work();
    });
  }

  /** A process that shares A may not leave a call early, since the others count on it until all have agreed to stop. */
  #takeTurn<T>(call: SolverCall, work: () => Promise<T>): Promise<T> {
    const working = this.#turns.take(async () => {
      try {
        call.check();
        return await work();
      } catch (error) {
        // A function that never settled may yet write to its vectors. On WebGPU, a shortage can cost them their contents.
        if ((call.hasAbandonedWait || isShortage(error)) && !this.loop.problem.A.communicator) this.loop.release();
        throw error;
      }
    });
    return call.outcome(working, !this.loop.problem.A.communicator);
  }

  #controls(stops: StopOptions, context: SolverCall): SolveControls & { readonly context: SolverCall } {
    const checked = checkStops(this.loop.problem.A.shape, stops);
    context.check();
    return Object.assign(checked, { context, onIteration: context.onIteration, limit: stops.maxIterations });
  }

  #factored(what: string, { factored }: PreparedSolver): Factored {
    if (factored) return factored;
    const cause = this.loop.settings.leastSquares
      ? 'this is a least-squares problem'
      : `this solver runs ${this.method}; give it method 'direct'`;
    throw new SparsolveError('not-implemented', `${what} needs the factors of a square A, but ${cause}`);
  }

  /** `began` is when the solve would have begun if no set-up had come between. */
  async #result(ending: Ending, { isOnDevice, out }: Request, began: number): Promise<SolveResult<Vector>> {
    const x = await (isOnDevice
      ? this.#toDevice(ending, out as DeviceVector)
      : readVector(ending.solution.x, ending.holder, out as Values));
    return resultOf(this.loop, ending, x, performance.now() - began);
  }

  async #toDevice({ solution: { x }, holder }: Ending, out?: DeviceVector): Promise<DeviceVector> {
    const source = 'block' in x && holder === this.connection.backend ? x : await readVector(x, holder);
    const backend = this.use('the solver');
    const vector = out ?? new DeviceVector(this.connection, allocateSpan(backend, this.dtype, this.cols));
    if ('block' in source) vector.use('out').submit([{ kind: 'copy', out: vector.span, x: source }]);
    else vector.write(source);
    return vector;
  }
}
