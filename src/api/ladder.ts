/** A solver's choices for one matrix, and the one that is set up at the moment. */

import type { Hierarchy } from '../multigrid/index.js';
import { alsoChecking, type WorkContext } from '../runtime/context.js';
import type { Driver, Solved } from '../solvers/driver.js';
import type { Controls } from '../solvers/outcome.js';
import { type Choice, choicesFor, nextChoice } from './auto.js';
import { Copies, type Place } from './copies.js';
import type { SystemMatrix } from './options.js';
import type { Wishes } from './problem.js';
import type { Refinement } from './refinement.js';
import { type Setup, setUp } from './setup.js';
import { isTooMuch } from './shared.js';
import type { Subject } from './subject.js';

function isSame(a: Choice, b: Choice): boolean {
  const fill = ({ recipe }: Choice): number => (recipe.type === 'lu' ? recipe.maxFill : 0);
  return a.method === b.method && a.recipe.type === b.recipe.type && fill(a) === fill(b);
}

export class Ladder {
  readonly copies: Copies;
  readonly subject: Subject;
  readonly place: Place;
  readonly wishes: Wishes;
  choices: readonly Choice[] = [];
  /** Where the next solve starts: at the choice that last converged. */
  start = 0;
  /** All the time that has gone into set-up. */
  setupMs = 0;
  /** The next set-up gives up the GPU. Until then, the x of the last attempt can still be read. */
  #wantsCpu = false;
  #refinement: Refinement | undefined;
  #current: { readonly index: number; readonly setup: Setup } | undefined;

  /** Takes a checked A. With `earlier`, a ladder for the same pattern, it keeps that one's choice and symbolic work. */
  static async build(
    place: Place,
    A: SystemMatrix,
    wishes: Wishes,
    context: WorkContext,
    earlier?: Ladder,
  ): Promise<Ladder> {
    const began = performance.now();
    const ladder = new Ladder(await Copies.load(place, A, wishes, context, earlier?.copies), place, wishes);
    try {
      context.check();
      ladder.choices = await choicesFor(ladder.copies.working, wishes);
      const kept = earlier ? ladder.choices.findIndex((choice) => isSame(choice, earlier.choices[earlier.start])) : -1;
      const isReady = kept >= 0 && earlier && earlier.#current?.index === earlier.start;
      ladder.start = Math.max(0, kept);
      ladder.setupMs = performance.now() - began;
      await ladder.setUp(ladder.start, context, isReady ? earlier.#current?.setup : undefined);
      return ladder;
    } catch (error) {
      ladder.dispose();
      throw error;
    }
  }

  private constructor(copies: Copies, place: Place, wishes: Wishes) {
    this.copies = copies;
    this.subject = copies.subject;
    this.place = place;
    this.wishes = wishes;
  }

  /** The choice at `index`, ready to run. Only one is kept at a time. */
  async setUp(index: number, context: WorkContext, earlier?: Setup): Promise<Setup> {
    if (this.#current?.index === index && !this.#wantsCpu) return this.#current.setup;
    const began = performance.now();
    this.release();
    if (this.#wantsCpu) this.copies.leaveGpu();
    this.#wantsCpu = false;
    const [subject, choice] = await this.copies.assign(this.choices[index], context);
    const watched = alsoChecking(context, this.subject.checkAlive);
    try {
      const reusable = earlier?.subject.connection === subject.connection ? earlier : undefined;
      this.#current = { index, setup: await setUp(subject, choice, this.wishes, watched, reusable) };
    } catch (error) {
      if (!isTooMuch(error)) throw error;
      if (choice.instead) this.choices = this.choices.with(index, choice.instead);
      else if (this.copies.mayLeaveGpu && subject.connection === this.place.connection) this.#wantsCpu = true;
      else throw error;
    }
    this.setupMs += performance.now() - began;
    return this.#current?.setup ?? this.setUp(index, context);
  }

  /** The levels of the choice that is set up, if that is multigrid. */
  get hierarchy(): Hierarchy | undefined {
    return this.#current?.setup.multigrid?.hierarchy;
  }

  /** What runs a solve with the choice that is set up: its own driver, or one on the CPU that judges its results. */
  async driverFor(setup: Setup, { stopOnUpdatedResidual, context }: Controls): Promise<Driver | Refinement> {
    const { likeness } = this.copies;
    const isJudged = this.place.judge && setup.subject.connection === this.place.connection;
    if (!isJudged || (stopOnUpdatedResidual && !likeness)) return setup.driver;
    if (this.#refinement) return this.#refinement;
    const began = performance.now();
    const [{ Refinement }, host] = await Promise.all([import('./refinement.js'), this.copies.onCpu(context)]);
    if (setup.report.method === 'lsqr') await host.matrix?.prepareTranspose('conjugate', context);
    setup.checkAlive();
    this.#refinement = new Refinement(host, setup, likeness);
    this.setupMs += performance.now() - began;
    return this.#refinement;
  }

  /**
   * The index of the choice to try after the one at `index` has failed, or −1. Where single precision may be the
   * cause of the failure, `auto` tries the same choice again, on the CPU.
   */
  next(index: number, setup: Setup, solved: Solved): number {
    const next = nextChoice(this.choices, index, solved, setup.factors);
    const isMixed = setup.subject.A.dtype !== this.subject.A.dtype;
    if (!isMixed || (next >= 0 && !solved.isLimitedByRounding)) return next;
    if (!this.copies.mayLeaveGpu) return -1;
    this.#wantsCpu = true;
    return index;
  }

  /** Frees the choice that is set up. The next solve sets one up afresh. */
  release(): void {
    this.#refinement?.dispose();
    this.#refinement = undefined;
    if (this.#current?.setup.subject.connection.isOpen) this.#current.setup.workspace.dispose();
    this.#current = undefined;
  }

  dispose(): void {
    this.release();
    this.copies.dispose();
  }
}
