/** What one solve needs of a solver. `solve` loads only this, and `createSolver` adds the rest. */
import type { AttemptLoop, Ending, SolveControls } from '../auto/attempts.js';
import { Resource } from '../device/resource.js';
import { allocateSpan, DeviceVector } from '../device/vector.js';
import type { Values } from '../matrix/dtype.js';
import { isShortage, SparsolveError } from '../matrix/errors.js';
import type { VectorInput } from '../matrix/types.js';
import type { Vector } from '../solvers/outcome.js';
import { type Factored, type PreparedSolver, readVector } from '../solvers/prepared.js';
import { SolverCall } from './call.js';
import { InputCopies } from './inputs.js';
import type { SolveOptions, SolveResult, StopOptions } from './options.js';
import { checkRequest, type Request } from './requests.js';
import { resultOf } from './result.js';
import { checkStops, mergeStops } from './settings.js';
import { Turns } from './turns.js';

export class SolverCore extends Resource {
  /** @internal */
  protected readonly current: { loop: AttemptLoop };
  /** @internal */
  protected readonly defaults: StopOptions;
  /** @internal */
  protected readonly turns = new Turns();

  /** @internal Under MPI, its vectors hold one rank's rows. */
  constructor(loop: AttemptLoop, defaults: StopOptions) {
    const current = { loop };
    super(loop.devices.main, { inParts: () => current.loop.dispose() });
    this.current = current;
    this.defaults = defaults;
  }

  /** @internal */
  get loop(): AttemptLoop {
    return this.current.loop;
  }

  /** @internal The caller has checked the names of the options. A `given` call has its own watchers. */
  async solveOne(
    b: VectorInput | DeviceVector,
    options: SolveOptions,
    given?: SolverCall,
  ): Promise<SolveResult<Vector>> {
    const stops = mergeStops(options, this.defaults);
    const call = given ?? new SolverCall(stops, this);
    const controls = this.controls(stops, call);
    const request = checkRequest(this, b, options, '');
    using copies = new InputCopies();
    const input = this.turns.isIdle && this.loop.prepared ? request.input : copies.of(request.input);
    return await this.inTurn(call, async () => {
      const began = performance.now();
      const setupBefore = this.loop.setupMs;
      if (input.transpose) this.factored('transpose', this.loop.prepared ?? (await this.loop.prepare(call)));
      const ending = await this.loop.solve(input, controls);
      call.check();
      call.commit();
      return this.result(ending, request, began + this.loop.setupMs - setupBefore);
    });
  }

  /** @internal For work with the present A. */
  protected inTurn<T>(call: SolverCall, work: () => Promise<T>): Promise<T> {
    return this.takeTurn(call, async () => {
      using _ = call.reading(this.loop.problem.A.source);
      call.check();
      return await work();
    });
  }

  /** @internal A process that shares A may not leave a call early: the others count on it until all agree to stop. */
  protected takeTurn<T>(call: SolverCall, work: () => Promise<T>): Promise<T> {
    const working = this.turns.take(async () => {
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

  /** @internal */
  protected controls(stops: StopOptions, context: SolverCall): SolveControls & { readonly context: SolverCall } {
    const checked = checkStops(this.loop.problem.A.shape, stops);
    context.check();
    return Object.assign(checked, { context, onIteration: context.onIteration, limit: stops.maxIterations });
  }

  /** @internal */
  protected factored(what: string, { factored }: PreparedSolver): Factored {
    if (factored) return factored;
    const cause = this.loop.settings.leastSquares
      ? 'this is a least-squares problem'
      : `this solver runs ${this.loop.choice.method}; give it method 'direct'`;
    throw new SparsolveError('not-implemented', `${what} needs the factors of a square A, but ${cause}`);
  }

  /** @internal `began` is when the solve would have begun if no set-up had come between. */
  protected async result(
    ending: Ending,
    { isOnDevice, out, deliver }: Request,
    began: number,
  ): Promise<SolveResult<Vector>> {
    const x = await (isOnDevice
      ? this.#toDevice(ending, out as DeviceVector)
      : readVector(ending.solution.x, ending.holder, out as Values));
    deliver?.();
    return resultOf(this.loop, ending, x, performance.now() - began);
  }

  async #toDevice({ solution: { x }, holder }: Ending, out?: DeviceVector): Promise<DeviceVector> {
    const source = 'block' in x && holder === this.connection.backend ? x : await readVector(x, holder);
    const [backend, { A }] = [this.use('the solver'), this.loop.problem];
    const vector = out ?? new DeviceVector(this.connection, allocateSpan(backend, A.shape.dtype, A.cols));
    if ('block' in source) vector.use('out').submit([{ kind: 'copy', out: vector.span, x: source }]);
    else vector.write(source);
    return vector;
  }
}
