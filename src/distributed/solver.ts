/** The solver of one process, on a rank's rows, with every call made by all ranks together. */

import type { Choice } from '../api/auto.js';
import { Ladder } from '../api/ladder.js';
import type { SolveOptions, SolveResult, SolverOptions, StopOptions } from '../api/options.js';
import { checkWishes, type Wishes } from '../api/problem.js';
import { checkStops, Solver } from '../api/solver.js';
import type { Device } from '../device/device.js';
import { checkOptions, required, show } from '../matrix/arguments.js';
import type { DType, Values } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { patternOf } from '../matrix/pattern.js';
import type { Numbers } from '../matrix/types.js';
import { alsoChecking, UNWATCHED } from '../runtime/context.js';
import { openRankDevice } from './device.js';
import { DistributedMatrix } from './matrix.js';
import { SplitMatrix } from './subject.js';
import type { Team } from './team.js';

/** The options of one solve. x0 and `out` hold this rank's rows. */
export interface RankSolveOptions extends SolveOptions<Values> {
  readonly x0?: Numbers;
}

/** Its vectors hold one rank's rows. */
class RankSolver extends Solver {
  override readonly rows: number;
  override readonly cols: number;
  readonly ladder: Ladder;

  constructor(ladder: Ladder, defaults: StopOptions) {
    super(ladder, defaults);
    this.rows = ladder.subject.unknowns;
    this.cols = this.rows;
    this.ladder = ladder;
  }
}

/** Throws unless a world has made A. */
export function checkDistributed(A: DistributedMatrix): DistributedMatrix {
  if (required('A', A) instanceof DistributedMatrix) return A;
  throw new SparsolveError('invalid-value', `A must come from the world's csr, gallery or readMatrix, not ${show(A)}`);
}

async function agreedWishes(team: Team, A: DistributedMatrix, options: SolverOptions): Promise<Wishes> {
  const wishes = checkWishes(A.parts.block, checkOptions(options));
  const { method = 'auto', recipe, restart } = wishes;
  if (method === 'lsqr') throw new SparsolveError('not-implemented', 'lsqr does not run on a split matrix');
  const degree = recipe?.type === 'chebyshev' ? recipe.degree : undefined;
  await team.checkSame({
    A: [A.dtype, A.rows, A.nnz],
    method,
    preconditioner: recipe?.type ?? 'auto',
    degree,
    restart,
  });
  return { ...wishes, onChip: false };
}

/**
 * Without least squares to fall back on, the last choice gets all the iterations that it needs. Multigrid on blocks is
 * no reason to leave Jacobi early, so Jacobi gets the patience that it has where it stands in for multigrid.
 */
function forRanks(choices: readonly Choice[], ranks: number): Choice[] {
  const kept = choices.filter(({ method }) => method !== 'lsqr');
  return kept.map((choice, k) => {
    const next = kept.at(k + 1);
    if (!next) return { ...choice, patience: Infinity };
    return ranks > 1 && next.instead ? { ...choice, patience: next.instead.patience } : choice;
  });
}

function fingerprint({ starts, parts: { block, coupling, boundary, ghosts } }: DistributedMatrix): string {
  const outline = { ...coupling, rowPtr: boundary, colIdx: new Int32Array(ghosts) };
  return [starts, ...[block, coupling, outline].map(patternOf)].join();
}

/** A split matrix, set up for solving with many times. All ranks call its methods together, but for `dispose`. */
export class DistributedSolver implements Disposable {
  readonly dtype: DType;
  /** Of the whole matrix. */
  readonly rows: number;
  readonly #team: Team;
  readonly #device: Device;
  readonly #wishes: Wishes;
  readonly #defaults: StopOptions;
  readonly #pattern: string;
  #solver: RankSolver | undefined;
  #isBusy = false;
  #isDisposed = false;

  /** @internal Part of a call of the team. */
  static async create(team: Team, given: DistributedMatrix, options: SolverOptions): Promise<DistributedSolver> {
    const began = performance.now();
    const A = checkDistributed(given);
    const wishes = await agreedWishes(team, A, options);
    checkStops(A, options);
    const solver = new DistributedSolver(team, await openRankDevice(team, options, A.nnz), A, wishes, options);
    try {
      await team.together(() => solver.#setUp(A, began));
      return solver;
    } catch (error) {
      solver.dispose();
      throw error;
    }
  }

  private constructor(team: Team, device: Device, A: DistributedMatrix, wishes: Wishes, defaults: StopOptions) {
    this.dtype = A.dtype;
    this.rows = A.rows;
    this.#team = team;
    this.#device = device;
    this.#wishes = wishes;
    this.#defaults = { ...defaults };
    this.#pattern = fingerprint(A);
  }

  /** What the next solve starts with. */
  get method(): SolveResult['method'] {
    return this.#live().method;
  }

  /** The preconditioner that goes with `method`. */
  get preconditioner(): SolveResult['preconditioner'] {
    return this.#live().preconditioner;
  }

  /** The levels of the ranks' multigrid preconditioners, summed, while they are set up. */
  get hierarchy(): SolveResult['hierarchy'] {
    return this.#live().hierarchy;
  }

  /** Solves Ax = b. b and x hold this rank's rows, and all else in the result but its times is the same on all ranks. */
  solve(b: Numbers, options: RankSolveOptions = {}): Promise<SolveResult> {
    return this.#team.call('solve', () => this.solveInCall(b, options));
  }

  /** Replaces A by a matrix of the same pattern, type and split. If that fails, the old A stays. */
  update(given: DistributedMatrix): Promise<void> {
    return this.#team.call('update', () =>
      this.#using(async () => {
        const A = checkDistributed(given);
        if (A.dtype !== this.dtype) throw new SparsolveError('invalid-value', `A is ${A.dtype}, but was ${this.dtype}`);
        if (fingerprint(A) !== this.#pattern) {
          throw new SparsolveError('invalid-value', 'A has another pattern than before; create a new solver for it');
        }
        await this.#setUp(A, performance.now());
      }),
    );
  }

  /** @internal */
  solveInCall(b: Numbers, options: RankSolveOptions): Promise<SolveResult> {
    return this.#using(async (solver) => {
      const { onProgress, ...stops } = checkStops(this, options, this.#defaults);
      await this.#team.checkSame({ ...stops, x0: options.x0 == null ? undefined : 'given' });
      return solver.solve(b, options);
    });
  }

  /** Frees the device, once any call that is under way has ended. */
  dispose(): void {
    this.#isDisposed = true;
    if (!this.#isBusy) this.#device.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  #live(): RankSolver {
    if (this.#isDisposed || !this.#solver) throw new SparsolveError('disposed', 'the solver has been disposed');
    return this.#solver;
  }

  /** Other ranks count on this one until the work has ended, so its memory stays for that long. */
  async #using<T>(work: (solver: RankSolver) => Promise<T>): Promise<T> {
    const solver = this.#live();
    this.#isBusy = true;
    try {
      return await work(solver);
    } finally {
      this.#isBusy = false;
      if (this.#isDisposed) this.dispose();
    }
  }

  async #setUp(A: DistributedMatrix, began: number): Promise<void> {
    const [{ connection }, old, { signal }] = [this.#device, this.#solver, this.#defaults];
    const matrix = await SplitMatrix.load(this.#team, connection, A);
    checkWishes(matrix, { restart: this.#wishes.restart });
    const context = alsoChecking(UNWATCHED, () => (old ? undefined : signal?.throwIfAborted()));
    const ladder = await Ladder.build({ connection }, matrix, this.#wishes, context, old?.ladder);
    const solver = new RankSolver(ladder, this.#defaults);
    await this.#team.vote('set-up').catch((error: unknown) => {
      solver.dispose();
      throw error;
    });
    ladder.choices = forRanks(ladder.choices, this.#team.wire.size);
    ladder.setupMs = performance.now() - began;
    this.#solver = solver;
    old?.dispose();
  }
}
