/** The vectors of an eigensolver on one device, and what it does with blocks of them. */
import type { BlockOperations, PanelOperations } from '../device/blocks.js';
import type { Command } from '../device/commands.js';
import type { Backend } from '../device/contract.js';
import type { Step } from '../device/recording.js';
import { SLOT_BYTES, type Slot, type Span } from '../device/storage.js';
import type { Workspace } from '../device/workspace.js';
import { randomValues } from '../gallery/random.js';
import { type DType, partsOf, type Values, zeros } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Steps } from '../matrix/steps.js';
import type { WorkContext } from '../runtime/context.js';
import { takingTurns } from '../runtime/event-loop.js';
import { type Parts, range, SmallMatrix } from './small/matrix.js';

export type Vectors = readonly Span[];

/** Makes a new vector from each of a block. */
export type BlockMap = (X: Vectors) => Promise<Span[]>;

/** Random vectors are windows on one sequence, which is quicker to make than all of them. A prime, so that no grid is in step. */
const WINDOW_STEP = 1009;

function checkFinite(values: Float64Array): Float64Array {
  if (values.every(Number.isFinite)) return values;
  const cause = 'a product with A, M or the preconditioner holds a value that is not finite (NaN or Infinity)';
  throw new SparsolveError('invalid-value', cause);
}

export class Space {
  readonly workspace: Workspace;
  readonly backend: Backend;
  readonly dtype: DType;
  readonly parts: Parts;
  readonly context: WorkContext;
  /** Runs work on the host. */
  readonly inTurns: <T>(steps: Steps<T>) => Promise<T>;
  readonly panels: PanelOperations | undefined;
  readonly copyInBackground: BlockOperations['copyInBackground'];
  readonly #blocks: BlockOperations;
  readonly #mask: Span | undefined;
  /** Each with the number of those that were made before it. */
  readonly #live = new Map<Span, number>();
  #made = 0;
  #seed = 0;

  /** `mask` is zero for the unknowns that are held. */
  static async open(workspace: Workspace, mask: Float64Array | undefined, given: WorkContext): Promise<Space> {
    // The iterations report their own progress.
    const context: WorkContext = {
      check: () => given.check(),
      wait: (pending) => given.wait(pending),
      report(): void {},
    };
    const blocks =
      (await workspace.backend.blockOperations?.(context)) ??
      (await import('./basis-blocks.js')).blocksByBasis(workspace);
    context.check();
    return new Space(workspace, blocks, mask, context);
  }

  private constructor(
    workspace: Workspace,
    blocks: BlockOperations,
    mask: Float64Array | undefined,
    context: WorkContext,
  ) {
    this.workspace = workspace;
    this.backend = workspace.backend;
    this.dtype = workspace.dtype;
    this.parts = partsOf(workspace.dtype);
    this.context = context;
    this.inTurns = takingTurns(context);
    this.panels = blocks.panels;
    this.copyInBackground = blocks.copyInBackground;
    this.#blocks = blocks;
    this.#mask = mask && workspace.diagonal(mask);
  }

  /** Their contents are undefined. */
  vectors(count: number): Span[] {
    const vectors = this.workspace.vectors(count);
    for (const vector of vectors) this.#live.set(vector, this.#made++);
    return vectors;
  }

  /** Returns a function that frees the vectors which have been made since this call, but for those that it is given. */
  vectorScope(): (...kept: Vectors[]) => void {
    const first = this.#made;
    return (...kept) => {
      const isKept = new Set(kept.flat());
      for (const [vector, number] of this.#live) {
        if (number < first || isKept.has(vector)) continue;
        this.#live.delete(vector);
        this.workspace.release(vector);
      }
    };
  }

  submit(commands: readonly Command[]): void {
    this.context.check();
    this.backend.submit(commands);
  }

  /** Sets the held unknowns to zero. */
  masked(X: Span[]): Span[] {
    const mask = this.#mask;
    if (mask) this.submit(X.map((x) => ({ kind: 'multiply', out: x, x, y: mask })));
    return X;
  }

  async upload(arrays: readonly Values[]): Promise<Span[]> {
    const X = this.vectors(arrays.length);
    for (const [j, values] of arrays.entries()) {
      this.backend.write(X[j].block, 0, values);
      await this.turnIfDue();
    }
    return this.masked(X);
  }

  async read(x: Span, into = zeros(this.dtype, x.length)): Promise<Values> {
    await this.backend.read(x.block, 0, into);
    this.context.check();
    return into;
  }

  /** Uniform between −1 and 1. Each call gives others, and each run the same. */
  async random(count: number): Promise<Span[]> {
    if (count === 0) return [];
    const [{ length }, { parts }, seed] = [this.workspace, this, ++this.#seed];
    const step = Math.min(length, WINDOW_STEP);
    if (this.#blocks.random) {
      const X = this.vectors(count);
      for (const [j, x] of X.entries()) this.#blocks.random(x, seed, j * step);
      return this.masked(X);
    }
    const values = randomValues(this.dtype, length + count * step, seed);
    return this.upload(range(0, count).map((j) => values.subarray(parts * j * step, parts * (j * step + length))));
  }

  /** XᴴY. */
  async innerProducts(X: Vectors, Y: Vectors): Promise<SmallMatrix> {
    if (X.length === 0 || Y.length === 0) return new SmallMatrix(this.parts, X.length, Y.length);
    const values = await this.#blocks.innerProducts(X, Y);
    this.context.check();
    return new SmallMatrix(this.parts, X.length, Y.length, checkFinite(values));
  }

  /** XC. */
  async combine(X: Vectors, C: SmallMatrix): Promise<Span[]> {
    const Y = this.vectors(C.cols);
    if (Y.length > 0) await this.#blocks.combine(Y, X, C.values);
    this.context.check();
    return Y;
  }

  /** The real parts of the slots that `commandsFor` fills, so many for each item. */
  async sums<T>(
    items: readonly T[],
    each: number,
    commandsFor: (item: T, slots: Slot[]) => Command[],
  ): Promise<number[][]> {
    const found = new Float64Array(2 * each * items.length);
    const block = this.backend.allocate(found.byteLength);
    try {
      const slotsOf = (j: number): Slot[] =>
        range(j * each, (j + 1) * each).map((k) => ({ block, offset: k * SLOT_BYTES }));
      for (const [j, item] of items.entries()) this.submit(commandsFor(item, slotsOf(j)));
      await this.backend.read(block, 0, found);
    } finally {
      this.backend.release(block);
    }
    this.context.check();
    checkFinite(found);
    return items.map((_, j) => range(j * each, (j + 1) * each).map((k) => found[2 * k]));
  }

  async norms(X: Vectors): Promise<number[]> {
    return (await this.sums(X, 1, (x, [into]) => [{ kind: 'reduce', reduction: 'norm2', x, into }])).flat();
  }

  /** Multiplies each vector by its factor, in place. */
  scaled(X: Span[], factors: readonly number[]): Span[] {
    this.submit(X.map((x, j) => ({ kind: 'combine', out: x, alpha: factors[j], x, beta: 0, y: x })));
    return X;
  }

  /** Scales them to length 1, so that their squares are in range whatever the units. */
  async normalized(X: Span[]): Promise<Span[]> {
    const factors = (await this.norms(X)).map((norm) => norm && 1 / norm);
    return this.scaled(X, factors);
  }

  /** Records the steps once, between two vectors of their own. The results are masked. */
  mapOf(stepsFor: (x: Span, y: Span) => Step[]): BlockMap {
    const [input, output] = this.workspace.vectors(2);
    const recording = this.workspace.record(stepsFor(input, output));
    return async (X) => {
      const Y = this.vectors(X.length);
      for (const [j, x] of X.entries()) {
        this.submit([{ kind: 'copy', out: input, x }]);
        await recording.run(1, this.context);
        this.submit([{ kind: 'copy', out: Y[j], x: output }]);
        await this.turnIfDue();
      }
      return this.masked(Y);
    };
  }

  /** Gives the event loop a turn if one is due. */
  turnIfDue(): Promise<void> {
    return this.inTurns(pause());
  }
}

function* pause(): Steps {
  yield;
}
