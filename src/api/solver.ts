import { AttemptLoop, type Ending } from '../auto/attempts.js';
import type { Attempt } from '../auto/report.js';
import { patternInTurns } from '../device/bands.js';
import { DeviceMatrix } from '../device/matrix.js';
import { owned, Resource } from '../device/resource.js';
import { checkHoldable } from '../device/traits.js';
import { DeviceVector } from '../device/vector.js';
import type { FactorFacts } from '../direct/report.js';
import { checkOptions, checkWatchers } from '../matrix/arguments.js';
import type { DType, Values } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { ResultValues, VectorInput, VectorList } from '../matrix/types.js';
import type { Hierarchy } from '../multigrid/facts.js';
import { allOf, blocking } from '../runtime/blocking.js';
import type { WorkContext } from '../runtime/context.js';
import { nextTurn } from '../runtime/event-loop.js';
import type { Vector } from '../solvers/outcome.js';
import { MatrixCopies } from '../system/copies.js';
import { isHostMatrix, type SystemMatrix, shapeOf } from '../system/shape.js';
import { SolverCall } from './call.js';
import { InputCopies } from './inputs.js';
import { checkRequests } from './many-requests.js';
import {
  OPTIONS,
  type SolveManyOptions,
  type SolveOptions,
  type SolveResult,
  type SolveSyncOptions,
  type StopOptions,
  type Watchers,
} from './options.js';
import { Recycler } from './recycler.js';
import { checkSuits, checkSystemMatrix, mergeStops } from './settings.js';
import { SolverCore } from './solver-core.js';

/** @internal A synchronous call cannot load code. This loads what other values of A, or a solve that fails, may need. */
export function loadForFrames(): Promise<unknown> {
  return allOf([
    import('../auto/advice.js'),
    import('../auto/transform.js'),
    import('../solvers/null-basis.js'),
    import('../solvers/transformed.js'),
    import('../system/derive.js'),
  ]);
}

/** @internal The fingerprint that `update` compares. A function has none. */
export async function patternOfSystem(A: SystemMatrix, context: WorkContext): Promise<string | undefined> {
  return A instanceof DeviceMatrix ? A.pattern : isHostMatrix(A) ? patternInTurns(A, context) : undefined;
}

/** No block of right-hand sides is larger. */
const MOST_AT_ONCE = 64;

/** A matrix, set up for solving with many times. Calls on one solver take turns. `V` is the type of the matrix's values. */
export class Solver<V extends Values = Values> extends SolverCore {
  readonly rows: number;
  readonly cols: number;
  readonly dtype: DType;
  #pattern: string | undefined;
  readonly #ofUpdates = new Recycler();
  readonly #ofSolves = new Recycler();

  /** @internal */
  constructor(loop: AttemptLoop, defaults: StopOptions, pattern?: string) {
    super(loop, defaults);
    const { A } = loop.problem;
    this.rows = A.rows;
    this.cols = A.cols;
    this.dtype = A.shape.dtype;
    this.#pattern = pattern;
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
    return this.inTurn(call, async () => this.factored('condition', await this.loop.prepare(call)).condition(call));
  }

  /**
   * Solves Ax = b. With `out`, or with b on the host, it allocates no device memory unless `auto` moves on, or
   * rounding limits it for the first time.
   */
  solve<B extends VectorInput>(b: B, options?: SolveOptions<Values>): Promise<SolveResult<ResultValues<V, B>>>;
  /** The same with b on the device, where x stays too. */
  solve(b: DeviceVector, options?: SolveOptions<DeviceVector>): Promise<SolveResult<DeviceVector>>;
  async solve(b: VectorInput | DeviceVector, options: SolveOptions = {}): Promise<SolveResult<Vector>> {
    return this.solveOne(b, checkOptions(options, OPTIONS['solver.solve'], 'solver.solve'));
  }

  /**
   * As `solve`, but it returns the result itself. It needs a solver on the CPU, and keeps to the choice that is set up,
   * with which it gives the same bits.
   */
  solveSync<B extends VectorInput>(b: B, options?: SolveSyncOptions): SolveResult<ResultValues<V, B>>;
  solveSync(b: VectorInput, options: SolveSyncOptions = {}): SolveResult<Vector> {
    checkOptions(options, OPTIONS['solver.solveSync'], 'solver.solveSync');
    const call = this.#blockingCall('solveSync');
    // The arrays of a set-up last longer than those of a solve.
    if (!this.loop.prepared) blocking(() => this.inTurn(call, () => this.loop.prepare(call)));
    return this.#ofSolves.run(() => blocking(() => this.solveOne(b, options, call)));
  }

  /** One result for each right-hand side. A direct method solves for them as one block. */
  solveMany<B extends VectorList>(
    bs: B,
    options?: SolveManyOptions<Values>,
  ): Promise<SolveResult<ResultValues<V, B extends readonly (infer One)[] ? One : B>>[]>;
  /** The same with the right-hand sides on the device. */
  solveMany(
    bs: readonly DeviceVector[],
    options?: SolveManyOptions<DeviceVector>,
  ): Promise<SolveResult<DeviceVector>[]>;
  async solveMany(
    bs: VectorList | readonly DeviceVector[],
    options: SolveManyOptions = {},
  ): Promise<SolveResult<Vector>[]> {
    const stops = mergeStops(checkOptions(options, OPTIONS['solver.solveMany'], 'solver.solveMany'), this.defaults);
    const call = new SolverCall(stops, this);
    const controls = this.controls(stops, call);
    const requests = checkRequests(this, bs, options);
    using copies = new InputCopies();
    const inputs = requests.map(({ input }) => copies.of(input));
    return await this.inTurn(call, async () => {
      const { loop } = this;
      const results: SolveResult<Vector>[] = [];
      try {
        while (results.length < inputs.length) {
          const first = results.length;
          const prepared = await loop.prepare(call);
          if (inputs[first].transpose) this.factored('transpose', prepared);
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
            results.push(await this.result(ending, requests[results.length], since));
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
    const call = new SolverCall({ signal, onProgress: onProgress ?? this.defaults.onProgress }, this);
    return this.#replace(matrix, call);
  }

  /**
   * As `update`, for a matrix of the same pattern, but it returns only when it is done. It needs a solver on the CPU, and
   * keeps to the choice that is set up.
   */
  updateSync(matrix: SystemMatrix): void {
    const call = this.#blockingCall('updateSync');
    this.#ofUpdates.run(() => blocking(() => this.#replace(matrix, call)));
  }

  #blockingCall(name: string): SolverCall {
    const { traits } = this.use('the solver');
    if (!traits.isHost) {
      const advice = `create it with backend: '${this.loop.devices.host.traits.name}'`;
      throw new SparsolveError(
        'not-implemented',
        `${name} needs a solver on the CPU, but this one is on ${traits.name}: ${advice}`,
      );
    }
    if (this.turns.isIdle) return new SolverCall({}, this, true);
    throw new SparsolveError(
      'invalid-value',
      `${name} cannot wait its turn, and another call on this solver has not ended`,
    );
  }

  #replace(matrix: SystemMatrix, call: SolverCall): Promise<void> {
    return this.takeTurn(call, async () => {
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
      if (call.keepsChoice && pattern !== this.#pattern) {
        throw new SparsolveError('invalid-value', 'updateSync needs the same pattern, but A has another; use update');
      }
      const earlier = pattern === this.#pattern ? old : undefined;
      this.current.loop = await AttemptLoop.create(new MatrixCopies(A), old.devices, old.settings, call, earlier);
      this.#pattern = pattern;
      call.commit();
      this.loop.problem.A.releaseHostArrays();
      old.dispose();
    });
  }
}
