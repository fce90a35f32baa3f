/**
 * The device's side of a solve, which is a series of rounds. In each, the method solves A·d = r for a correction,
 * where r is the true residual of x, scaled by a power of two so that no sum of squares overflows or underflows.
 * Then x + d, the candidate, has its own residual computed afresh. For a transformed system, the method's A, r and d
 * are the reduced and equilibrated ones.
 */

import type { Command, Scalars } from '../device/commands.js';
import { type LoopState, Stop, type WholeLoop } from '../device/contract.js';
import type { Linear } from '../device/linear.js';
import type { Recording, Step } from '../device/recording.js';
import { divide, max, multiply, ratio, scalars, set } from '../device/scalar-ops.js';
import type { Slot, Span } from '../device/storage.js';
import { ROUNDINGS } from '../device/survey.js';
import { HISTORY_CAPACITY, type Workspace } from '../device/workspace.js';
import { epsilonOf, maxExponentOf, unitScale } from '../matrix/dtype.js';
import type { Communicator } from '../system/communicator.js';
import type { LinearSystem } from '../system/linear-system.js';
import { type Measurement, type Measuring, measuringErrors, type RoundState } from './measuring.js';
import { type Iteration, type System, stopTests } from './method.js';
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
  'normwise',
  'componentwise',
] as const;

/** `bNorm`, `tolerance` and `rNorm` are in units of `scale`, which brings b's largest entry near 1. */
type SlotName = (typeof SLOT_NAMES)[number];

/** A method, which brings its own matrix and preconditioner. */
export type Method = (system: Omit<System, 'A' | 'M'>) => Iteration;

export class Rounds {
  readonly workspace: Workspace;
  /** The given matrix. */
  readonly A: Linear;
  readonly communicator: Communicator | undefined;
  readonly state: RoundState;
  /** Present for a transformed system. */
  readonly measurement: Measurement | undefined;
  readonly b: Span;
  /** The solution that the round corrects. */
  readonly x: Span;
  /** Holds the best solution while an erratic method goes on from a worse one. For any other, it is x. */
  readonly spare: Span;
  /** The correction while a round runs, and the candidate after it. */
  readonly candidate: Span;
  readonly iteration: Iteration;
  /** Measures b, and sets up a first round from x = 0. A transformed system's is to `verify` what is known of x. */
  readonly prepare: Recording;
  /** Measures b, and leaves what is in `candidate` for `verifyGuess`. */
  readonly prepareForGuess: Recording;
  readonly start: Recording;
  readonly step: Recording;
  readonly finish: Recording | undefined;
  /** Once the loop has stopped: forms the candidate, and measures it and its true residual. */
  readonly verify: Recording;
  readonly verifyGuess: Recording;
  readonly #slots: Record<SlotName, Slot>;
  readonly #loop: LoopState;
  /** No round aims lower than this share of its first residual, where squares would begin to underflow. */
  readonly #floor: number;
  readonly #made = new Map<string, unknown>();
  /** What the slots hold. */
  #settings: Pick<Controls, 'rtol' | 'atol' | 'maxIterations'> | undefined;

  constructor(workspace: Workspace, system: LinearSystem, method: Method, measuring?: Measuring) {
    const [A, { cols }] = [system.linear(workspace), system.local];
    this.communicator = system.communicator;
    this.workspace = workspace;
    this.A = A;
    this.b = workspace.vector();
    this.x = workspace.vector(cols);
    this.candidate = workspace.vector(cols);
    this.#slots = workspace.slots(...SLOT_NAMES);
    const { b, x, candidate } = this;
    this.state = { workspace, b, x, candidate, r: workspace.vector(), slots: this.#slots };
    this.measurement = measuring?.(A, this.state);
    this.#floor = epsilonOf(workspace.dtype) ** 2;
    const { stop, iterations, maxIterations, target, rtol } = this.#slots;
    const { history } = workspace;
    this.#loop = { stop, iterations, maxIterations, target, history, historyCapacity: HISTORY_CAPACITY };
    const isSplit = system.communicator !== undefined;
    this.iteration = method({ x: candidate, r: this.state.r, loop: this.#loop, rtol, workspace, isSplit });

    this.spare = this.iteration.isErratic ? workspace.vector(cols) : x;
    const running = { slot: stop, runWhile: 'zero' } as const;
    const preparing = this.#prepareSteps();
    this.prepare = workspace.record([{ kind: 'fill', out: candidate, value: 0 }, ...preparing]);
    this.prepareForGuess = workspace.record([...preparing, this.#setting({ stop: Stop.converged, unscale: 1 })]);
    this.start = workspace.record(this.iteration.start, { guard: running });
    this.step = workspace.record(this.iteration.step, { guard: running, loop: true });
    const stopped = { guard: { slot: stop, runWhile: 'nonzero' } } as const;
    this.finish = this.iteration.finish && workspace.record(this.iteration.finish, stopped);
    this.verify = workspace.record(this.#verifySteps(false), stopped);
    this.verifyGuess = this.measurement ? workspace.record(this.#verifySteps(true), stopped) : this.verify;
  }

  #prepareSteps(): Step[] {
    const { b, r } = this.state;
    if (this.measurement) {
      return [...this.measurement.begin(), this.#setting({ stop: Stop.converged, iterations: 0, unscale: 1 })];
    }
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
      { kind: 'combine', out: r, alpha: ratio(scale), x: b, beta: 0, y: b },
      { kind: 'reduce', reduction: 'norm2', x: r, into: bNorm },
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

  #verifySteps(isGuess: boolean): Step[] {
    const { measurement, state } = this;
    const { candidate, x, b, r } = state;
    const add: Command = {
      kind: 'combine',
      out: candidate,
      alpha: ratio(this.#slots.unscale),
      x: candidate,
      beta: 1,
      y: x,
    };
    const measure = (): Step[] => [
      ...measuringErrors(this.A, state, b),
      { kind: 'reduce', reduction: 'norm2', x: r, into: this.#slots.rNorm },
    ];
    return [
      ...(measurement ? [...measurement.complete(isGuess, add), ...measurement.measure()] : [add, ...measure()]),
      ...(this.iteration.leastSquares?.verify ?? []),
    ];
  }

  /** A scalar, as of the workspace's last `read`. */
  value(name: SlotName): number {
    return this.workspace.value(this.#slots[name]);
  }

  /** The norm of the residual that the method takes. */
  get workingNorm(): number {
    return this.workspace.value(this.measurement?.working.norm ?? this.#slots.rNorm);
  }

  /** The norm of the method's right-hand side. */
  get workingReference(): number {
    return this.workspace.value(this.measurement?.working.reference ?? this.#slots.bNorm);
  }

  /** Whether b is zero, or all that its projection has left is rounding. Then x is the solution. */
  get hasNothingToSolve(): boolean {
    const before = this.measurement?.projection?.normBefore;
    return (
      this.value('bNorm') <= (before ? ROUNDINGS * epsilonOf(this.workspace.dtype) * this.workspace.value(before) : 0)
    );
  }

  configure({ rtol, atol, maxIterations }: Omit<Controls, 'context'>): void {
    this.project(true);
    const known = this.#settings;
    if (known?.rtol === rtol && known.atol === atol && known.maxIterations === maxIterations) return;
    const constants = { one: 1, floor: this.#floor, ...(this.measurement && { scale: 1 }) };
    this.workspace.backend.submit([this.#setting({ rtol, atol, maxIterations, ...constants })]);
    this.#settings = { rtol, atol, maxIterations };
  }

  /** Whether b is projected, if there is a null space. */
  project(isOn: boolean): void {
    const slot = this.measurement?.projection?.isOn;
    if (slot) this.workspace.backend.submit([scalars(set(slot, Number(isOn)))]);
  }

  /** Lowers the limit on iterations for the rest of this solve. */
  limit(maxIterations: number): void {
    this.workspace.backend.submit([this.#setting({ maxIterations })]);
    this.#settings = undefined;
  }

  /** Ends a round whose correction the host has put into `candidate`. */
  endRound(): void {
    this.workspace.backend.submit([this.#setting({ stop: Stop.converged })]);
  }

  clearX(): void {
    this.workspace.backend.submit([{ kind: 'fill', out: this.x, value: 0 }]);
  }

  saveX(): void {
    this.workspace.backend.submit([{ kind: 'copy', out: this.spare, x: this.x }]);
  }

  /**
   * Accepts the candidate, and sets up a round that starts from its residual and aims at `target`.
   * Returns the further scale that the round works in.
   */
  restart(target: number): number {
    const [{ r }, norm] = [this.state, this.workingNorm];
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
  async wholeKernel(): Promise<WholeLoop | undefined> {
    const program = await this.iteration.whole?.();
    return program && this.workspace.adopt(program);
  }

  /** What few solves need, made when the first does. */
  once<T>(name: string, make: () => T): T {
    if (!this.#made.has(name)) this.#made.set(name, make());
    return this.#made.get(name) as T;
  }

  #setting(values: Partial<Record<SlotName, number>>): Scalars {
    return scalars((Object.keys(values) as SlotName[]).map((name) => set(this.#slots[name], values[name] as number)));
  }
}
