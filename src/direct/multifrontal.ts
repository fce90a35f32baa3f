/** A factorization on the host's threads. */
import type { Values } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../matrix/steps.js';
import type { CsrMatrix } from '../matrix/types.js';
import type { Arena } from '../runtime/arena.js';
import { runTasks } from '../runtime/jobs.js';
import type { Analysis, Scaling } from './analysis/types.js';
import { BLOCK_COLUMNS, Block } from './block.js';
import { loadEntries, scaleByDiagonal } from './entries.js';
import type { Factorization, Indefinite, NullPivots, NullSource, SubstitutionOptions } from './factorization.js';
import { factsOf, inertiaOf, pivotsOf } from './facts.js';
import { settleSmallPivots } from './null-pivots.js';
import type { FactorFacts, Inertia } from './report.js';
import type { Tree } from './tree.js';

interface FactorState {
  readonly scaling: Scaling;
  /** The positions of the null pivots' rows. */
  readonly nulls: number[];
  readonly nullPivots: NullPivots;
  readonly smallest: number;
  facts?: FactorFacts;
}

/** What the progress of all fronts adds up to. */
function totalProgress({ fronts: { count, pivotPtr, rowPtr } }: Analysis): number {
  let total = 0;
  for (let f = 0; f < count; f++) {
    const rest = rowPtr[f + 1] - rowPtr[f];
    const order = rest + pivotPtr[f + 1] - pivotPtr[f];
    total += order * order * order - rest * rest * rest;
  }
  return total;
}

export class Multifrontal implements Factorization {
  readonly #tree: Tree;
  /** Holds the fronts' factors. */
  #storage: Arena | undefined;
  #factors: FactorState | undefined;

  constructor(tree: Tree) {
    this.#tree = tree;
  }

  *factor(A: CsrMatrix, given: Scaling | undefined): Steps<Indefinite | undefined> {
    this.#release();
    try {
      return yield* this.#eliminate(A, given);
    } finally {
      if (!this.#factors) this.#release();
    }
  }

  get facts(): FactorFacts {
    const factors = this.#checkFactors();
    factors.facts ??= factsOf(this.#tree, factors.scaling);
    return factors.facts;
  }

  get inertia(): Inertia {
    this.#checkFactors();
    return inertiaOf(this.#tree, pivotsOf(this.#tree));
  }

  get nullPivots(): NullPivots {
    return this.#checkFactors().nullPivots;
  }

  get smallestPivot(): number {
    return this.#checkFactors().smallest;
  }

  *solve(b: Values, x: Values, { columns = 1, transpose }: SubstitutionOptions = {}): Steps {
    this.#checkFactors();
    for (let first = 0; first < columns; first += BLOCK_COLUMNS) {
      using block = new Block(this.#tree, Math.min(BLOCK_COLUMNS, columns - first), transpose);
      yield* block.load(b, first);
      yield* block.substitute();
      yield* block.store(x, first);
    }
  }

  get nullSource(): NullSource {
    return { tree: this.#tree, pivots: this.#checkFactors().nulls };
  }

  dispose(): void {
    this.#release();
    this.#tree.arena.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #checkFactors(): FactorState {
    if (this.#factors) return this.#factors;
    throw new SparsolveError('disposed', 'there are no factors: they were disposed, or the last factorization failed');
  }

  #release(): void {
    this.#storage?.dispose();
    this.#storage = undefined;
    this.#factors = undefined;
  }

  *#eliminate(A: CsrMatrix, given: Scaling | undefined): Steps<Indefinite | undefined> {
    const tree = this.#tree;
    const { analysis, arena, module, kernels, address, rootGroup, threads } = tree;
    const { kind, rowOrder, columnOrder } = analysis;
    const scaling = given ?? (yield* scaleByDiagonal(A));
    if ('indefiniteRow' in scaling) return scaling;
    yield* loadEntries(tree, A, scaling);

    const storage = arena.scope();
    this.#storage = storage;
    const task = kernels.newFactorTask(address, rootGroup);
    if (!(yield* runTasks(storage, module, task, { threads, total: totalProgress(analysis) }))) {
      return { indefiniteRow: rowOrder[kernels.failureOf(address)] };
    }
    const { nulls, negative, smallest } = yield* settleSmallPivots(tree, A, scaling);
    if (kind === 'cholesky' && negative !== undefined) return { indefiniteRow: rowOrder[negative] };
    const [rows, columns] = [new Int32Array(nulls.length), new Int32Array(nulls.length)];
    yield* inRanges(nulls.length, STEP_ELEMENTS, (from, to) => {
      const partner = tree.partner.view();
      for (let k = from; k < to; k++) {
        rows[k] = rowOrder[nulls[k]];
        columns[k] = columnOrder[partner[nulls[k]]];
      }
    });
    this.#factors = { scaling, nulls, smallest, nullPivots: { rows, columns } };
    return undefined;
  }
}
