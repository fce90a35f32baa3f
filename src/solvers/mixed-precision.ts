/**
 * Iterative refinement (Wilkinson, 1963), for a device that has only single precision. The CPU holds x, computes its
 * residual in double precision and alone decides whether it passes; the device solves A·d = r for each correction.
 * So this is the usual series of rounds, on the CPU, with a method whose one step is a whole solve on the device.
 */

import { type Backend, Stop } from '../device/contract.js';
import type { HostOperator } from '../device/operator.js';
import { Recording, type Step } from '../device/recording.js';
import { increment, scalars, set } from '../device/scalar-ops.js';
import type { Slot, Span } from '../device/storage.js';
import type { Workspace } from '../device/workspace.js';
import { unitScale, type Values, zeros } from '../matrix/dtype.js';
import { MAX_INDEX, type Matrix } from '../matrix/types.js';
import { alsoChecking, UNWATCHED } from '../runtime/context.js';
import { nextTurn } from '../runtime/event-loop.js';
import { LinearSystem } from '../system/linear-system.js';
import { unitOf, type WorkingMatrix } from '../system/problem.js';
import { isHostMatrix } from '../system/shape.js';
import { matrixToSingle, operatorToSingle, type SinglePrecisionCopy } from '../system/single-precision.js';
import { KrylovSolver } from './krylov.js';
import type { Measuring } from './measuring.js';
import { measuringFor } from './measuring-for.js';
import type { Iteration, System } from './method.js';
import type { Controls, SolveInput } from './outcome.js';
import type { Preparation, PreparedSolver, Solution, SolverFacts } from './prepared.js';
import { type Method, Rounds } from './rounds.js';

/** A correction for a double-precision x aims no lower than this share of its residual: f32 holds little more. */
const DEEPEST = 1e-5;

/** Nor does it aim at a smaller ‖Aᴴr‖ / (‖A‖·‖r‖): near ε of f32, LSQR would fit the rounding of a singular A. */
const LEAST_ANGLE = 1e-6;

/** A correction that failed in the end is still used if it leaves less than this share of its residual. */
const USEFUL = 0.5;

/** Rounding A to f32 can turn the sign of pᵀAp if that is below this share of pᵀp, for entries near 1. */
const FLAT = 1e-5;

/** Without restarts, exact arithmetic needs one iteration a row. If this many have not been enough, rounding is why. */
const STAGNATION_ITERATIONS = { perRow: 10, least: 1000 };

/** How a correction failed, in the terms of the caller's system. */
type Failure = Pick<Solution, 'status' | 'isLimitedByRounding'>;

const ROUNDING: Failure = { status: 'stagnated', isLimitedByRounding: true };

/** One solve. */
interface Run {
  readonly controls: Controls;
  /** The updated residuals of all corrections so far. */
  readonly history: number[];
  corrections: number;
  failure?: Failure;
}

/** The matrix on the device, and how it relates to A. */
type DeviceCopy = SinglePrecisionCopy<LinearSystem>;

/** What is on the CPU. */
interface HostSide {
  readonly given: LinearSystem;
  /** What the device has a copy of, and the power of two that brings its entries near 1. */
  readonly working: LinearSystem;
  readonly unit: number;
  readonly workspace: Workspace;
  readonly measuring: Measuring | undefined;
  readonly largest: number;
  /** Whether the caller has asked for least squares. */
  readonly isFit: boolean;
}

class MixedPrecisionSolver implements PreparedSolver {
  readonly facts: SolverFacts;
  readonly holder: Backend;
  readonly symbolic: unknown;
  readonly isTruncated: boolean | undefined;
  readonly #host: KrylovSolver;
  readonly #workspace: Workspace;
  readonly #device: KrylovSolver;
  readonly #copy: DeviceCopy;
  readonly #unit: number;
  /** Whether x has more precision than the device. If not, the rounds are only checked here. */
  readonly #isMixed: boolean;
  /**
   * Once rounded, an ill-conditioned A is singular. So a best fit that no one asked for does not show that no x exists,
   * unless it comes from a null space that was found in A as it was given.
   */
  readonly #doubtsFits: boolean;
  /** Vectors on their way to or from the device, in its type and in the CPU's. */
  readonly #single: Float32Array;
  readonly #staged: Values;
  readonly #probes: Record<'curvature' | 'square', Slot>;
  #run!: Run;

  /** Takes the workspace and `device` over, and `copy` if that is rounded. */
  constructor(host: HostSide, device: KrylovSolver, copy: DeviceCopy) {
    const { given, working, unit, workspace, measuring, largest } = host;
    const { rows, cols, dtype } = given.local;
    this.facts = device.facts;
    this.symbolic = device.symbolic;
    this.isTruncated = device.isTruncated;
    this.#device = device;
    this.#copy = copy;
    this.#unit = unit;
    this.#isMixed = dtype !== 'f32';
    this.#doubtsFits = this.#isMixed && !host.isFit && device.rounds.iteration.leastSquares !== undefined;
    this.#single = new Float32Array(Math.max(rows, cols));
    this.#staged = this.#isMixed ? zeros(dtype, this.#single.length) : this.#single;
    this.#workspace = workspace;
    this.holder = workspace.backend;
    this.#probes = workspace.slots('curvature', 'square');
    const method: Method = (parts) => this.#method({ ...parts, A: working.linear(workspace), M: { weight: 1 } });
    const options = { stopOnUpdatedResidual: false, largest };
    this.#host = new KrylovSolver(
      given.connection,
      new Rounds(workspace, given, method, measuring),
      device.checkAlive,
      options,
    );
  }

  /** Iterations, history and progress are those of the device, run on through the rounds. */
  async solve(input: SolveInput, controls: Controls): Promise<Solution> {
    const run: Run = { controls, history: [], corrections: 0 };
    this.#run = run;
    const maxIterations = controls.maxIterations > 0 ? MAX_INDEX : 0;
    const solved = await this.#host.solve(input, {
      ...controls,
      maxIterations,
      budget: undefined,
      onIteration: undefined,
    });
    const history = [solved.history[0]].concat(run.history);
    if (solved.status === 'least-squares' && this.#doubtsFits) {
      return { ...solved, status: 'stagnated', history, iterations: run.history.length };
    }
    const isDone = solved.status === 'converged' || solved.status === 'least-squares';
    return {
      ...solved,
      ...(isDone || solved.isRightToRounding ? {} : run.failure),
      history,
      iterations: run.history.length,
    };
  }

  dispose(): void {
    this.#host.dispose();
    this.#device.dispose();
    if (this.#isMixed) this.#copy.copy.dispose();
  }

  #method(system: System): Iteration {
    const { A, x, r, loop, workspace } = system;
    const { iteration, workspace: there } = this.#device.rounds;
    const { norm, normal, size } = workspace.slots('norm', 'normal', 'size');
    const correct = async (): Promise<void> => {
      await workspace.read();
      const stop = await this.#correct(system, workspace.value(norm));
      this.#run.controls.context.check();
      const bound = iteration.leastSquares ? there.value(iteration.leastSquares.size) : 0;
      workspace.backend.submit([
        { kind: 'combine', out: x, alpha: this.#copy.scale, x, beta: 0, y: x },
        scalars(set(size, bound), set(loop.stop, stop), increment(loop.iterations, loop.iterations)),
      ]);
    };
    const gradient = (v: Span): Step[] => [
      ...A.apply(r, v, { adjoint: true, alpha: this.#multiple }),
      { kind: 'reduce', reduction: 'norm2', x: v, into: normal },
    ];
    return {
      start: [{ kind: 'reduce', reduction: 'norm2', x: r, into: norm }],
      step: [{ kind: 'host', waits: true, run: correct }],
      isErratic: this.#mayRise,
      lowersError: iteration.lowersError,
      direction: iteration.direction && x,
      leastSquares: iteration.leastSquares && { verify: gradient(workspace.vector(x.length)), normal, size },
    };
  }

  /** The rounding of a first correction may leave a residual larger than b, which the second removes with ease. */
  get #mayRise(): boolean {
    return this.#isMixed && !this.#device.rounds.iteration.leastSquares;
  }

  /** The multiple of A whose entries are near 1, which is the one that the device's method works with. */
  get #multiple(): number {
    return this.#isMixed ? this.#copy.scale : this.#unit;
  }

  /** Sets x to the device's solution, with its own matrix, for r, whose norm is given, and returns the code that ends the round. */
  async #correct({ A, x, r, loop, workspace }: System, norm: number): Promise<number> {
    const [run, device] = [this.#run, this.#device];
    const { controls, history } = run;
    const [before, { rounds }] = [history.length, this.#host];
    const share = (norm * (rounds.value('unscale') * rounds.value('scale'))) / rounds.workingReference;
    await this.#send(r, device.rounds.b);
    const solved = await device.solveLoaded({
      ...controls,
      // The target is `atol`. LSQR takes from `rtol` how small Aᴴr must become.
      rtol: Math.max(controls.rtol, this.#isMixed ? LEAST_ANGLE : 0),
      atol: Math.max(workspace.value(loop.target), this.#isMixed ? DEEPEST * norm : 0),
      maxIterations: controls.maxIterations - before,
      onIteration: (iteration, residual) => controls.onIteration?.(before + iteration, share * residual),
    });
    for (const residual of solved.history.slice(1)) history.push(share * residual);
    run.corrections++;

    const { status, isLimitedByRounding } = solved;
    const hasMetTarget = isLimitedByRounding || status === 'converged' || status === 'least-squares';
    const isFinal = status === 'max-iterations' || status === 'indefinite' || !this.#isMixed;
    if (!hasMetTarget && (isFinal || solved.residual > USEFUL)) run.failure = await this.#explain(solved, A, x, r);
    else if (solved.iterations === 0) run.failure = ROUNDING;
    // Whether the method's last iterate is a gain is for the CPU to say.
    await this.#receive(isLimitedByRounding ? device.rounds.candidate : (solved.x as Span), x);
    if (run.failure) return status === 'max-iterations' ? Stop.maxIterations : Stop.breakdown;
    return this.#mayRise && run.corrections === 1 ? Stop.restart : Stop.converged;
  }

  /** A failure that may come from rounding A or r says nothing about the caller's system. Overwrites p and q. */
  async #explain({ status, iterations }: Solution, A: System['A'], p: Span, q: Span): Promise<Failure> {
    const { isExact, fits } = this.#copy;
    if (!this.#isMixed) return { status };
    if (status === 'max-iterations') {
      const hasStagnated =
        !this.#device.rounds.iteration.cycle &&
        this.#run.history.length >= Math.max(STAGNATION_ITERATIONS.least, STAGNATION_ITERATIONS.perRow * q.length);
      return { status: hasStagnated ? 'stagnated' : status };
    }
    if (!fits) return ROUNDING;
    if (status === 'indefinite') return (await this.#isFlat(A, p, q)) ? ROUNDING : { status };
    const failedAtOnce = iterations === 0 && status !== 'diverged';
    return this.#run.corrections === 1 && (isExact || failedAtOnce) ? { status } : { status: 'stagnated' };
  }

  /** Whether, along the direction p at which CG stopped, A is positive after all, but too small for f32 to tell. */
  async #isFlat(A: System['A'], p: Span, q: Span): Promise<boolean> {
    const workspace = this.#workspace;
    const { direction } = this.#device.rounds.iteration;
    if (!direction) return false;
    await this.#receive(direction, p);
    const { curvature, square } = this.#probes;
    const probe = new Recording(workspace.backend, [
      ...A.apply(p, q, { alpha: this.#multiple, dot: curvature }),
      { kind: 'dot', x: p, y: p, into: square },
    ]);
    await probe
      .run(
        1,
        alsoChecking(UNWATCHED, () => this.#run.controls.context.check()),
      )
      .finally(() => probe.dispose());
    await workspace.read();
    return workspace.value(curvature) > 0 && workspace.value(curvature) < FLAT * workspace.value(square);
  }

  async #send(from: Span, to: Span): Promise<void> {
    const [staged, single] = [this.#staged.subarray(0, from.length), this.#single.subarray(0, from.length)];
    await this.#workspace.backend.read(from.block, 0, staged);
    this.#run.controls.context.check();
    if (this.#isMixed) single.set(staged);
    this.#device.rounds.workspace.backend.write(to.block, 0, single);
  }

  async #receive(from: Span, to: Span): Promise<void> {
    const [staged, single] = [this.#staged.subarray(0, from.length), this.#single.subarray(0, from.length)];
    this.#run.controls.context.check();
    await this.#device.rounds.workspace.backend.read(from.block, 0, single);
    this.#run.controls.context.check();
    if (this.#isMixed) staged.set(single);
    this.#workspace.backend.write(to.block, 0, staged);
  }
}

async function copyOnDevice(matrix: WorkingMatrix, { device, context }: Preparation): Promise<DeviceCopy> {
  const { copies } = matrix;
  if (copies.shape.dtype === 'f32')
    return { copy: await copies.on(device, context), scale: 1, isExact: true, fits: true };
  const given = await copies.onHost(context);
  const single: SinglePrecisionCopy<Matrix | HostOperator> = isHostMatrix(given)
    ? await matrixToSingle(given, unitOf(matrix), context)
    : await operatorToSingle(given, context);
  return { ...single, copy: await LinearSystem.load(device, single.copy, context) };
}

/** `prepareOn` sets the method up on the device, so that it ends with its own test. */
export async function prepareMixed(
  preparation: Preparation,
  matrix: WorkingMatrix,
  prepareOn: (system: LinearSystem, unit: number) => Promise<KrylovSolver>,
): Promise<PreparedSolver> {
  const { problem, context } = preparation;
  const cpu = await preparation.host.open();
  // A round makes a product or two there.
  const [given, working] = [await problem.A.forReading(cpu, context), await matrix.copies.forReading(cpu, context)];
  const copy = await copyOnDevice(matrix, preparation);
  let device: KrylovSolver | undefined;
  let workspace: Workspace | undefined;
  try {
    device = await prepareOn(copy.copy, unitScale(Math.fround(copy.scale * matrix.largest), 'f32'));
    if (device.rounds.iteration.leastSquares && working.hasEntries)
      await working.matrix.prepareTranspose('conjugate', context);
    // What follows takes tens of milliseconds for a million rows, as the end of the set-up may have done.
    await nextTurn();
    context.check();
    workspace = given.workspace();
    const measuring = await measuringFor(problem.transformation, workspace, context);
    device.checkAlive();
    const isFit = preparation.settings.leastSquares !== undefined;
    const host = { isFit, given, working, unit: unitOf(matrix), workspace, measuring, largest: problem.largest };
    return new MixedPrecisionSolver(host, device, copy);
  } catch (error) {
    workspace?.dispose();
    device?.dispose();
    if (given.local.dtype !== 'f32') copy.copy.dispose();
    throw error;
  }
}
