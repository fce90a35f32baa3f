/**
 * The device's side of a solve, which is a series of rounds. In each, the method solves A·d = r for a correction,
 * where r is the true residual of x, scaled by a power of two so that no sum of squares overflows or underflows.
 * Then x + d, the candidate, has its own residual computed afresh.
 */
import type { Scalars } from '../device/commands.js';
import { type LoopState, type Program, type Slot, type Span, Stop } from '../device/contract.js';
import type { Linear, Preconditioner } from '../device/linear.js';
import type { Recording, Step } from '../device/recording.js';
import { divide, max, multiply, ratio, scalars, set } from '../device/scalar-ops.js';
import { HISTORY_CAPACITY, type Workspace } from '../device/workspace.js';
import { epsilonOf, maxExponentOf, unitScale } from '../matrix/dtype.js';
import { type Iteration, type Method, stopTests } from './method.js';
import type { Controls } from './outcome.js';

const SLOT_NAMES = [
  'stop',
  'iterations',
  'maxIterations',
  'target',
  'rtol',
  'atol',
  'one',
  'floor',
  'bLargest',
  'scale',
  'unscale',
  'bNorm',
  'tolerance',
  'rNorm',
  'xLargest',
] as const;

/** `bNorm`, `tolerance` and `rNorm` are in units of `scale`, which brings b's largest entry near 1. */
export type SlotName = (typeof SLOT_NAMES)[number];

export class Rounds {
  readonly workspace: Workspace;
  readonly b: Span;
  /** The solution that the round corrects. */
  readonly x: Span;
  /** Holds the best solution while an erratic method goes on from a worse one. For any other, it is x. */
  readonly spare: Span;
  /** The correction while a round runs, and the candidate after it. */
  readonly candidate: Span;
  readonly iteration: Iteration;
  /** Measures b, and sets up a first round from x = 0. */
  readonly prepare: Recording;
  /** Measures b, and makes `verify` take what is in `candidate` as it is. */
  readonly prepareForGuess: Recording;
  readonly start: Recording;
  readonly step: Recording;
  readonly finish: Recording | undefined;
  /** Once the loop has stopped: forms the candidate, and measures it and its true residual. */
  readonly verify: Recording;
  readonly #r: Span;
  readonly #slots: Record<SlotName, Slot>;
  readonly #loop: LoopState;
  /** No round aims lower than this share of its first residual, where squares would begin to underflow. */
  readonly #floor: number;
  #settings = '';

  constructor(workspace: Workspace, A: Linear, M: Preconditioner, cols: number, method: Method) {
    this.workspace = workspace;
    this.b = workspace.vector();
    this.x = workspace.vector(cols);
    this.candidate = workspace.vector(cols);
    this.#r = workspace.vector();
    this.#slots = workspace.slots(...SLOT_NAMES);
    this.#floor = epsilonOf(workspace.dtype) ** 2;
    const { stop, iterations, maxIterations, target, rtol } = this.#slots;
    const { history } = workspace;
    this.#loop = { stop, iterations, maxIterations, target, history, historyCapacity: HISTORY_CAPACITY };
    this.iteration = method({ A, M, x: this.candidate, r: this.#r, loop: this.#loop, rtol, workspace });

    this.spare = this.iteration.isErratic ? workspace.vector(cols) : this.x;
    const running = { slot: stop, runWhile: 'zero' } as const;
    this.prepare = workspace.record([{ kind: 'fill', out: this.candidate, value: 0 }, ...this.#prepareSteps()]);
    this.prepareForGuess = workspace.record([
      ...this.#prepareSteps(),
      this.#setting({ stop: Stop.converged, unscale: 1 }),
    ]);
    this.start = workspace.record(this.iteration.start, { guard: running });
    this.step = workspace.record(this.iteration.step, { guard: running, loop: true });
    const stopped = { slot: stop, runWhile: 'nonzero' } as const;
    this.finish = this.iteration.finish && workspace.record(this.iteration.finish, { guard: stopped });
    this.verify = workspace.record(this.#verifySteps(A), { guard: stopped });
  }

  #prepareSteps(): Step[] {
    const { b } = this;
    const { stop, iterations, target, rtol, atol, one, floor, bLargest, scale, unscale, bNorm, tolerance } =
      this.#slots;
    return [
      { kind: 'reduce', reduction: 'normInf', x: b, into: bLargest },
      scalars(
        { op: 'unitScale', into: scale, a: bLargest, limit: maxExponentOf(b.dtype) },
        divide(unscale, one, scale),
        set(stop, 0),
        set(iterations, 0),
      ),
      { kind: 'fill', out: this.x, value: 0 },
      { kind: 'combine', out: this.#r, alpha: ratio(scale), x: b, beta: 0, y: b },
      { kind: 'reduce', reduction: 'norm2', x: this.#r, into: bNorm },
      scalars(
        multiply(tolerance, rtol, bNorm),
        multiply(target, atol, scale),
        max(tolerance, tolerance, target),
        multiply(target, floor, bNorm),
        max(target, target, tolerance),
        stopTests(this.#loop, bNorm),
      ),
    ];
  }

  #verifySteps(A: Linear): Step[] {
    const { candidate } = this;
    const { scale, unscale, xLargest, rNorm } = this.#slots;
    return [
      { kind: 'combine', out: candidate, alpha: ratio(unscale), x: candidate, beta: 1, y: this.x },
      { kind: 'reduce', reduction: 'normInf', x: candidate, into: xLargest },
      ...A.residual(candidate, this.b, scale, this.#r),
      { kind: 'reduce', reduction: 'norm2', x: this.#r, into: rNorm },
      ...(this.iteration.leastSquares?.verify ?? []),
    ];
  }

  /** A scalar, as of the workspace's last `read`. */
  value(name: SlotName): number {
    return this.workspace.value(this.#slots[name]);
  }

  configure({ rtol, atol, maxIterations }: Controls): void {
    const settings = [rtol, atol, maxIterations].join();
    if (settings === this.#settings) return;
    this.workspace.backend.submit([this.#setting({ rtol, atol, maxIterations, one: 1, floor: this.#floor })]);
    this.#settings = settings;
  }

  saveX(): void {
    this.workspace.backend.submit([{ kind: 'copy', out: this.spare, x: this.x }]);
  }

  /**
   * Accepts the candidate, and sets up a round that starts from its residual and aims at `target`.
   * Returns the further scale that the round works in.
   */
  restart(target: number): number {
    const [r, norm] = [this.#r, this.value('rNorm')];
    const scale = unitScale(norm, r.dtype);
    const unscale = 1 / this.value('scale') / scale;
    this.workspace.backend.submit([
      { kind: 'copy', out: this.x, x: this.candidate },
      { kind: 'fill', out: this.candidate, value: 0 },
      { kind: 'combine', out: r, alpha: scale, x: r, beta: 0, y: r },
      this.#setting({ stop: 0, unscale, target: scale * Math.max(target, this.#floor * norm) }),
    ]);
    return scale;
  }

  /** The back end's kernel for whole solves, if it has one for this system. */
  async wholeKernel(): Promise<Program | undefined> {
    const program = await this.iteration.whole?.();
    return program && this.workspace.adopt(program);
  }

  #setting(values: Partial<Record<SlotName, number>>): Scalars {
    return scalars(Object.entries(values).map(([name, value]) => set(this.#slots[name as SlotName], value)));
  }
}
