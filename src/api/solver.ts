import { patternInTurns } from '../device/bands.js';
import type { Backend, Span } from '../device/contract.js';
import { DeviceMatrix } from '../device/matrix.js';
import { Resource } from '../device/resource.js';
import { allocateSpan, DeviceVector, outputArray, spanOf } from '../device/vector.js';
import { unlessAborted } from '../matrix/abort.js';
import { asVector, checkWatchers, finite, required, show, size } from '../matrix/arguments.js';
import { type DType, isSingle, type Values, zeros } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Numbers } from '../matrix/types.js';
import type { Hierarchy } from '../multigrid/index.js';
import { alsoChecking, UNWATCHED } from '../runtime/context.js';
import { nextTurn } from '../runtime/event-loop.js';
import type { Solved } from '../solvers/driver.js';
import type { Controls } from '../solvers/outcome.js';
import { adviceFor } from './advice.js';
import { Ladder } from './ladder.js';
import type { Attempt, SolveOptions, SolveResult, StopOptions, SystemMatrix } from './options.js';
import { checkSystemMatrix, checkWishes, isHostMatrix } from './problem.js';
import type { Setup } from './setup.js';
import { isTooMuch } from './shared.js';

type Vector = Values | DeviceVector;

/** How an attempt ended. `saved` holds its x once the solver has moved on to another. */
interface Ending {
  readonly setup: Setup;
  readonly solved: Solved;
  /** Where `solved.x` is. */
  readonly holder: Backend;
  readonly saved?: Values;
}

/** @internal The checked stop options, each taken from the first of the sources that has it. */
export function checkStops(
  A: Pick<SystemMatrix, 'rows' | 'dtype'>,
  given: StopOptions,
  defaults: StopOptions = {},
): Omit<Controls, 'context'> {
  const onProgress = checkWatchers(given).onProgress ?? defaults.onProgress;
  const limit = Math.min(Math.max(10 * A.rows, 1000), 100_000);
  return {
    rtol: finite('rtol', given.rtol ?? defaults.rtol ?? (isSingle(A.dtype) ? 1e-5 : 1e-8), 0),
    atol: finite('atol', given.atol ?? defaults.atol ?? 0, 0),
    maxIterations: size('maxIterations', given.maxIterations ?? defaults.maxIterations ?? limit),
    stopOnUpdatedResidual: given.stopOnUpdatedResidual ?? defaults.stopOnUpdatedResidual ?? false,
    onProgress,
  };
}

/** A matrix, set up for solving with many times. Calls on one solver take turns. */
export class Solver extends Resource {
  readonly rows: number;
  readonly cols: number;
  readonly dtype: DType;
  readonly #current: { ladder: Ladder };
  readonly #defaults: StopOptions;
  #queue: Promise<unknown> = Promise.resolve();
  /** Settles when the last solve has stopped, which may be a batch later than an abort rejected it. */
  #stopped: Promise<unknown> | undefined;

  /** @internal */
  constructor(ladder: Ladder, defaults: StopOptions) {
    const current = { ladder };
    super(ladder.place.connection, { inParts: () => current.ladder.dispose() });
    this.rows = ladder.subject.A.rows;
    this.cols = ladder.subject.A.cols;
    this.dtype = ladder.subject.A.dtype;
    this.#current = current;
    const { rtol, atol, maxIterations, signal, onProgress, stopOnUpdatedResidual } = defaults;
    this.#defaults = { rtol, atol, maxIterations, signal, onProgress, stopOnUpdatedResidual };
  }

  /** What the next solve starts with. `auto` stays with the choice that last converged. */
  get method(): Attempt['method'] {
    const { choices, start } = this.#current.ladder;
    return choices[start].method;
  }

  /** The preconditioner that goes with `method`. */
  get preconditioner(): Attempt['preconditioner'] {
    const { choices, start } = this.#current.ladder;
    return choices[start].recipe.type;
  }

  /** The levels of the multigrid preconditioner, while one is set up. */
  get hierarchy(): Hierarchy | undefined {
    return this.#current.ladder.hierarchy;
  }

  /** Solves Ax = b. With `out`, or with b on the host, it allocates no device memory unless `auto` moves on. */
  solve(b: Numbers, options?: SolveOptions<Values>): Promise<SolveResult>;
  /** The same with b on the device, where x stays too. */
  solve(b: DeviceVector, options?: SolveOptions<DeviceVector>): Promise<SolveResult<DeviceVector>>;
  solve(b: Numbers | DeviceVector, options: SolveOptions = {}): Promise<SolveResult<Vector>> {
    return this.#inTurn(options, () => this.#solve(b, options));
  }

  /** One result for each right-hand side. */
  solveMany(bs: readonly Numbers[], options?: StopOptions): Promise<SolveResult[]>;
  /** The same with the right-hand sides on the device. */
  solveMany(bs: readonly DeviceVector[], options?: StopOptions): Promise<SolveResult<DeviceVector>[]>;
  solveMany(bs: readonly (Numbers | DeviceVector)[], options: StopOptions = {}): Promise<SolveResult<Vector>[]> {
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
      const context = alsoChecking(UNWATCHED, () => this.use('the solver'));
      context.check();
      // The new set-up reads the old one.
      using _ = this.pin();
      const A = await checkSystemMatrix(matrix, context);
      const old = this.#current.ladder;
      if (A.dtype !== this.dtype) throw new SparsolveError('invalid-value', `A is ${A.dtype}, but was ${this.dtype}`);
      if (A.rows !== this.rows || A.cols !== this.cols) {
        throw new SparsolveError(
          'invalid-size',
          `A has ${A.rows} rows and ${A.cols} columns, but had ${this.rows} and ${this.cols}`,
        );
      }
      const pattern =
        A instanceof DeviceMatrix ? A.pattern : isHostMatrix(A) ? await patternInTurns(A, context) : undefined;
      if (pattern !== old.subject.matrix?.pattern) {
        throw new SparsolveError('invalid-value', 'A has another pattern than before; create a new solver for it');
      }
      checkWishes(A, { method: old.wishes.method });
      this.#current.ladder = await Ladder.build(old.place, A, old.wishes, context, old);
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
    const signal = checkWatchers(options).signal ?? this.#defaults.signal;
    return this.#current.ladder.subject.isShared ? work : unlessAborted(work, signal);
  }

  #input(name: string, given: Numbers | DeviceVector, length: number): Vector {
    if (!(given instanceof DeviceVector)) return asVector(name, given, this.dtype, length);
    this.#span(name, given, length);
    return given;
  }

  #span(name: string, vector: unknown, length: number): Span {
    return spanOf(name, vector, this.connection, this.dtype, length);
  }

  async #attempt(setup: Setup, b: Vector, x0: Vector | undefined, controls: Controls): Promise<Ending> {
    const driver = await this.#current.ladder.driverFor(setup, controls);
    const holder = driver.rounds.workspace.backend;
    const context = alsoChecking(controls.context, setup.checkAlive);
    const near = async (vector: Vector): Promise<Vector> =>
      vector instanceof DeviceVector && holder !== this.connection.backend ? vector.read() : vector;
    const [rhs, guess] = [await near(b), x0 && (await near(x0))];
    const load = (name: string, vector: Vector, into: Span): void => {
      if (!(vector instanceof DeviceVector)) holder.write(into.block, 0, vector);
      else holder.submit([{ kind: 'copy', out: into, x: this.#span(name, vector, into.length) }]);
    };
    context.check();
    load('b', rhs, driver.rounds.b);
    const solved = await driver.solve({ ...controls, context }, guess && ((into) => load('x0', guess, into)));
    return { setup, solved, holder };
  }

  /** Makes attempts until one succeeds or none is left, and returns the best. `limit` is the caller's own, if any. */
  async #climb(
    b: Vector,
    x0: Vector | undefined,
    controls: Controls,
    limit: number | undefined,
    attempts: Attempt[],
  ): Promise<Ending> {
    const { ladder } = this.#current;
    let best: Ending | undefined;
    for (let index = ladder.start; ; ) {
      const setup = await ladder.setUp(index, controls.context);
      const maxIterations = Math.min(controls.maxIterations, ladder.choices[index].patience);
      const ending = await this.#attempt(setup, b, x0, { ...controls, maxIterations });
      const { status, iterations, residual } = ending.solved;
      const { method, preconditioner, backend } = setup.report;
      attempts.push({ method, preconditioner, backend, status, iterations, residual });
      if (status === 'converged') ladder.start = index;
      if (status === 'converged' || status === 'least-squares') return ending;
      index = iterations === limit ? -1 : ladder.next(index, setup, ending.solved);
      if (best && best.solved.residual < residual) {
        if (index < 0) return best;
      } else if (index < 0) return ending;
      else best = { ...ending, saved: await this.#toHost(ending) };
    }
  }

  async #toHost({ holder, solved, saved }: Ending, out?: Values): Promise<Values> {
    const values = out ?? zeros(this.dtype, this.cols);
    if (saved) values.set(saved);
    else await holder.read(solved.x.block, 0, values);
    return values;
  }

  async #toDevice(ending: Ending, out?: DeviceVector): Promise<DeviceVector> {
    const { solved, holder } = ending;
    const saved = holder === this.connection.backend ? ending.saved : await this.#toHost(ending);
    const backend = this.use('the solver');
    const vector = out ?? new DeviceVector(this.connection, allocateSpan(backend, this.dtype, this.cols));
    if (saved) vector.write(saved);
    else backend.submit([{ kind: 'copy', out: this.#span('out', vector, this.cols), x: solved.x }]);
    return vector;
  }

  async #solve(given: Numbers | DeviceVector, options: SolveOptions): Promise<SolveResult<Vector>> {
    const { ladder } = this.#current;
    const [began, setupBefore] = [performance.now(), ladder.setupMs];
    const signal = checkWatchers(options).signal ?? this.#defaults.signal;
    const controls: Controls = Object.assign(checkStops(ladder.subject.A, options, this.#defaults), {
      context: alsoChecking(UNWATCHED, () => {
        signal?.throwIfAborted();
        this.use('the solver');
      }),
    });
    controls.context.check();
    const b = this.#input('b', given, this.rows);
    const x0 = options.x0 == null ? undefined : this.#input('x0', options.x0, this.cols);
    const { out } = options;
    if (out && b instanceof DeviceVector) this.#span('out', out, this.cols);
    else if (out) outputArray('out', out as Values, this.dtype, this.cols);

    const attempts: Attempt[] = [];
    const climb = this.#climb(b, x0, controls, options.maxIterations ?? this.#defaults.maxIterations, attempts);
    this.#stopped = climb.then(
      () => {},
      // On WebGPU, a shortage can cost a set-up the contents of its vectors.
      (error) => isTooMuch(error) && !ladder.subject.isShared && ladder.release(),
    );
    const ending = await this.#abortable(climb, options);
    const x =
      b instanceof DeviceVector
        ? await this.#toDevice(ending, out as DeviceVector)
        : await this.#toHost(ending, out as Values);
    const { status, residual, iterations, history, isLimitedByRounding = false } = ending.solved;
    // V8 is slow to add to a copy that a spread has made: here that took about 8 µs a solve.
    const outcome = { status, x, residual, iterations, history, converged: status === 'converged' };
    const result = Object.assign(outcome, ending.setup.report, { attempts });
    const advice = result.converged ? {} : { advice: adviceFor(result, attempts, this.dtype, isLimitedByRounding) };
    const { setupMs } = ladder;
    return Object.assign(result, advice, { setupMs, solveMs: performance.now() - began - (setupMs - setupBefore) });
  }
}
