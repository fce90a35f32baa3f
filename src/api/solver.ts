import { AttemptLoop, type Ending, type SolveControls, xOnHost } from '../auto/attempts.js';
import type { Attempt } from '../auto/report.js';
import { patternInTurns } from '../device/bands.js';
import type { Span } from '../device/contract.js';
import { DeviceMatrix } from '../device/matrix.js';
import { Resource } from '../device/resource.js';
import { allocateSpan, DeviceVector, outputArray, spanOf } from '../device/vector.js';
import { asVector, checkOptions, checkWatchers, required, show } from '../matrix/arguments.js';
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
import { InputCopies } from './inputs.js';
import { OPTIONS, type SolveOptions, type SolveResult, type StopOptions, type Watchers } from './options.js';
import { resultOf } from './result.js';
import { checkStops, checkSuits, checkSystemMatrix, mergeStops } from './settings.js';
import { Turns } from './turns.js';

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
    return this.loop.facts?.hierarchy;
  }

  /** Solves Ax = b. With `out`, or with b on the host, it allocates no device memory unless `auto` moves on. */
  solve(b: Numbers, options?: SolveOptions<Values>): Promise<SolveResult>;
  /** The same with b on the device, where x stays too. */
  solve(b: DeviceVector, options?: SolveOptions<DeviceVector>): Promise<SolveResult<DeviceVector>>;
  async solve(b: Numbers | DeviceVector, options: SolveOptions = {}): Promise<SolveResult<Vector>> {
    const stops = mergeStops(checkOptions(options, OPTIONS['solver.solve'], 'solver.solve'), this.#defaults);
    const call = new SolverCall(stops, this);
    const controls = this.#controls(stops, call);
    const rhs = this.#input('b', b, this.rows);
    const guess = options.x0 == null ? undefined : this.#input('x0', options.x0, this.cols);
    const out = this.#output(options.out, rhs);
    using copies = new InputCopies();
    const [readB, readX0] =
      this.#turns.isIdle && this.loop.readsAtOnce(rhs, guess) ? [rhs, guess] : [copies.of(rhs), copies.of(guess)];
    return await this.#inTurn(call, () => this.#solve(readB, readX0, out, controls, true));
  }

  /** One result for each right-hand side. */
  solveMany(bs: readonly Numbers[], options?: StopOptions): Promise<SolveResult[]>;
  /** The same with the right-hand sides on the device. */
  solveMany(bs: readonly DeviceVector[], options?: StopOptions): Promise<SolveResult<DeviceVector>[]>;
  async solveMany(bs: readonly (Numbers | DeviceVector)[], options: StopOptions = {}): Promise<SolveResult<Vector>[]> {
    const stops = mergeStops(checkOptions(options, OPTIONS['solver.solveMany'], 'solver.solveMany'), this.#defaults);
    const call = new SolverCall(stops, this);
    const controls = this.#controls(stops, call);
    if (!Array.isArray(required('the list of right-hand sides', bs))) {
      throw new SparsolveError('invalid-value', `solveMany takes an array of right-hand sides, not ${show(bs)}`);
    }
    using copies = new InputCopies();
    const checked = copies.of(bs.map((given, k) => this.#input(`b[${k}]`, given, this.rows)));
    return await this.#inTurn(call, async () => {
      const results: SolveResult<Vector>[] = [];
      try {
        for (const b of checked) {
          results.push(await this.#solve(b, undefined, undefined, controls, b === checked.at(-1)));
          if (results.length < checked.length) await nextTurn();
        }
        return results;
      } catch (error) {
        for (const { x } of results) if (x instanceof DeviceVector) x.dispose();
        throw error;
      }
    });
  }

  /** Replaces A by a matrix of the same pattern and type, keeping the symbolic work. If that fails, the old A stays. */
  async update(matrix: SystemMatrix, options: Watchers = {}): Promise<void> {
    const { signal, onProgress } = checkWatchers(checkOptions(options, OPTIONS['solver.update'], 'solver.update'));
    const call = new SolverCall({ signal, onProgress: onProgress ?? this.#defaults.onProgress }, this);
    return this.#inTurn(call, async () => {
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
      call.commit();
      this.loop.problem.A.releaseHostArrays();
      old.dispose();
    });
  }

  /** A process that shares A may not leave a call early, since the others count on it until all have agreed to stop. */
  #inTurn<T>(call: SolverCall, work: () => Promise<T>): Promise<T> {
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

  #output(out: Vector | undefined, b: Vector): Vector | undefined {
    if (out && b instanceof DeviceVector) this.#span('out', out, this.cols);
    else if (out) outputArray('out', out as Values, this.dtype, this.cols);
    return out ?? undefined;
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
    const { x } = ending.solution;
    const saved = ending.holder === this.connection.backend ? ending.saved : await xOnHost(ending);
    const backend = this.use('the solver');
    const vector = out ?? new DeviceVector(this.connection, allocateSpan(backend, this.dtype, this.cols));
    if (saved) vector.write(saved);
    else backend.submit([{ kind: 'copy', out: this.#span('out', vector, this.cols), x }]);
    return vector;
  }

  /** After the call's `isLast` solve, an abort comes too late. */
  async #solve(
    b: Vector,
    x0: Vector | undefined,
    out: Vector | undefined,
    controls: SolveControls & { readonly context: SolverCall },
    isLast: boolean,
  ): Promise<SolveResult<Vector>> {
    const { loop } = this;
    const [began, setupBefore] = [performance.now(), loop.setupMs];
    const ending = await loop.solve(b, x0, controls);
    controls.context.check();
    if (isLast) controls.context.commit();
    const x = await (b instanceof DeviceVector
      ? this.#toDevice(ending, out as DeviceVector)
      : xOnHost(ending, out as Values));
    return resultOf(loop, ending, x, performance.now() - began - (loop.setupMs - setupBefore));
  }
}
