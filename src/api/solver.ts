import { adviceFor } from '../auto/advice.js';
import { AttemptLoop, type Ending, xOnHost } from '../auto/attempts.js';
import type { Attempt } from '../auto/report.js';
import { patternInTurns } from '../device/bands.js';
import type { Span } from '../device/contract.js';
import { DeviceMatrix } from '../device/matrix.js';
import { Resource } from '../device/resource.js';
import { allocateSpan, DeviceVector, outputArray, spanOf } from '../device/vector.js';
import { unlessAborted } from '../matrix/abort.js';
import { asVector, checkOptions, required, show } from '../matrix/arguments.js';
import type { DType, Values } from '../matrix/dtype.js';
import { isShortage, SparsolveError } from '../matrix/errors.js';
import type { Numbers } from '../matrix/types.js';
import type { Hierarchy } from '../multigrid/index.js';
import type { WorkContext } from '../runtime/context.js';
import { nextTurn } from '../runtime/event-loop.js';
import type { Vector } from '../solvers/prepared.js';
import { MatrixCopies } from '../system/copies.js';
import { isHostMatrix, type SystemMatrix, shapeOf } from '../system/shape.js';
import { SolverCall } from './call.js';
import { OPTIONS, type SolveOptions, type SolveResult, type StopOptions } from './options.js';
import { checkStops, checkSuits, checkSystemMatrix, mergeStops } from './settings.js';

/** @internal The fingerprint that `update` compares. A function has none. */
export async function patternOfSystem(A: SystemMatrix, context: WorkContext): Promise<string | undefined> {
  return A instanceof DeviceMatrix ? A.pattern : isHostMatrix(A) ? patternInTurns(A, context) : undefined;
}

/** A matrix, set up for solving with many times. Calls on one solver take turns. */
export class Solver extends Resource {
  readonly rows: number;
  readonly cols: number;
  readonly dtype: DType;
  readonly #current: { loop: AttemptLoop };
  readonly #defaults: StopOptions;
  readonly #pattern: string | undefined;
  #queue: Promise<unknown> = Promise.resolve();
  /** Settles when the last solve has stopped, which may be a batch later than an abort rejected it. */
  #stopped: Promise<unknown> | undefined;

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
    return this.loop.facts?.hierarchy;
  }

  /** Solves Ax = b. With `out`, or with b on the host, it allocates no device memory unless `auto` moves on. */
  solve(b: Numbers, options?: SolveOptions<Values>): Promise<SolveResult>;
  /** The same with b on the device, where x stays too. */
  solve(b: DeviceVector, options?: SolveOptions<DeviceVector>): Promise<SolveResult<DeviceVector>>;
  async solve(b: Numbers | DeviceVector, options: SolveOptions = {}): Promise<SolveResult<Vector>> {
    checkOptions(options, OPTIONS['solver.solve'], 'solver.solve');
    return this.#inTurn(options, () => this.#solve(b, options));
  }

  /** One result for each right-hand side. */
  solveMany(bs: readonly Numbers[], options?: StopOptions): Promise<SolveResult[]>;
  /** The same with the right-hand sides on the device. */
  solveMany(bs: readonly DeviceVector[], options?: StopOptions): Promise<SolveResult<DeviceVector>[]>;
  async solveMany(bs: readonly (Numbers | DeviceVector)[], options: StopOptions = {}): Promise<SolveResult<Vector>[]> {
    checkOptions(options, OPTIONS['solver.solveMany'], 'solver.solveMany');
    return this.#inTurn(options, async () => {
      if (!Array.isArray(required('the list of right-hand sides', bs))) {
        throw new SparsolveError('invalid-value', `solveMany takes an array of right-hand sides, not ${show(bs)}`);
      }
      const results: SolveResult<Vector>[] = [];
      try {
        for (const b of bs.map((given, k) => this.#input(`b[${k}]`, given, this.rows))) {
          results.push(await this.#solve(b, { ...options, out: undefined }));
          await nextTurn();
        }
        return results;
      } catch (error) {
        for (const { x } of results) if (x instanceof DeviceVector) x.dispose();
        throw error;
      }
    });
  }

  /** Replaces A by a matrix of the same pattern and type, keeping the symbolic work. If that fails, the old A stays. */
  update(matrix: SystemMatrix): Promise<void> {
    return this.#inTurn(undefined, async () => {
      const call = new SolverCall({}, this);
      call.check();
      // The new set-up reads the old one.
      using _ = this.pin();
      const A = await checkSystemMatrix(matrix, call);
      const old = this.loop;
      if (A.dtype !== this.dtype) throw new SparsolveError('invalid-value', `A is ${A.dtype}, but was ${this.dtype}`);
      if (A.rows !== this.rows || A.cols !== this.cols) {
        throw new SparsolveError(
          'invalid-size',
          `A has ${A.rows} rows and ${A.cols} columns, but had ${this.rows} and ${this.cols}`,
        );
      }
      if ((await patternOfSystem(A, call)) !== this.#pattern) {
        throw new SparsolveError('invalid-value', 'A has another pattern than before; create a new solver for it');
      }
      checkSuits(shapeOf(A), old.settings);
      this.#current.loop = await AttemptLoop.create(new MatrixCopies(A), old.devices, old.settings, call, old);
      this.loop.problem.A.releaseHostArrays();
      old.dispose();
    });
  }

  /** A call with `options` can be aborted while it waits. */
  async #inTurn<T>(options: StopOptions | undefined, call: () => Promise<T>): Promise<T> {
    const turn = this.#queue;
    const result = (options === undefined ? turn : this.#abortable(turn, options)).then(call);
    this.#queue = Promise.allSettled([turn, result]).then(() => this.#stopped);
    return result;
  }

  /** A process that shares A may not leave a wait, since the others count on it until they have all agreed to stop. */
  #abortable<T>(work: Promise<T>, options: StopOptions): Promise<T> {
    const { signal } = mergeStops(options, this.#defaults);
    return this.loop.problem.A.communicator ? work : unlessAborted(work, signal);
  }

  #input(name: string, given: Numbers | DeviceVector, length: number): Vector {
    if (!(given instanceof DeviceVector)) return asVector(name, given, this.dtype, length);
    this.#span(name, given, length);
    return given;
  }

  #span(name: string, vector: unknown, length: number): Span {
    return spanOf(name, vector, this.connection, this.dtype, length);
  }

  async #toDevice(ending: Ending, out?: DeviceVector): Promise<DeviceVector> {
    const { x, holder } = ending.solution;
    const saved = holder === this.connection.backend ? ending.saved : await xOnHost(ending);
    const backend = this.use('the solver');
    const vector = out ?? new DeviceVector(this.connection, allocateSpan(backend, this.dtype, this.cols));
    if (saved) vector.write(saved);
    else backend.submit([{ kind: 'copy', out: this.#span('out', vector, this.cols), x }]);
    return vector;
  }

  async #solve(given: Numbers | DeviceVector, options: SolveOptions): Promise<SolveResult<Vector>> {
    const { loop } = this;
    const [began, setupBefore] = [performance.now(), loop.setupMs];
    const stops = mergeStops(options, this.#defaults);
    const context = new SolverCall(stops, this);
    const controls = Object.assign(checkStops(loop.problem.A.shape, stops), {
      context,
      onIteration: context.onIteration,
    });
    context.check();
    const b = this.#input('b', given, this.rows);
    const x0 = options.x0 == null ? undefined : this.#input('x0', options.x0, this.cols);
    const { out } = options;
    if (out && b instanceof DeviceVector) this.#span('out', out, this.cols);
    else if (out) outputArray('out', out as Values, this.dtype, this.cols);

    const solving = loop.solve(b, x0, controls, stops.maxIterations);
    this.#stopped = solving.then(
      () => {},
      // On WebGPU, a shortage can cost a set-up the contents of its vectors.
      (error) => isShortage(error) && !loop.problem.A.communicator && loop.release(),
    );
    const ending = await this.#abortable(solving, options);
    const x =
      b instanceof DeviceVector
        ? await this.#toDevice(ending, out as DeviceVector)
        : await xOnHost(ending, (out ?? undefined) as Values);
    const { solution, facts, attempts } = ending;
    const { status, residual, iterations, history, isLimitedByRounding = false } = solution;
    // V8 is slow to add to a copy that a spread has made: here that took about 8 µs a solve.
    const outcome = { status, x, residual, iterations, history, converged: status === 'converged' };
    const result = Object.assign(outcome, facts, { attempts });
    const device = facts.backend === this.connection.traits.name ? this.connection.traits : loop.devices.host.traits;
    const advice = result.converged
      ? {}
      : { advice: adviceFor(result, attempts, device, this.dtype, isLimitedByRounding) };
    const { setupMs } = loop;
    return Object.assign(result, advice, { setupMs, solveMs: performance.now() - began - (setupMs - setupBefore) });
  }
}
