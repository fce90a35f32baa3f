import { InputCopies } from '../api/inputs.js';
import type { SolveResult } from '../api/options.js';
import { OPTIONS, UNLISTED } from '../api/options.js';
import { GALLERY_OPTIONS, type GalleryOptions, gallerySlab } from '../gallery/index.js';
import { OPTIONS as FILE_OPTIONS } from '../io/calls.js';
import type { Destination, ReadOptions, Source, Vectors, WriteOptions } from '../io/index.js';
import { checkOptions, checkWatchers, size } from '../matrix/arguments.js';
import type { CsrInput } from '../matrix/construct.js';
import type { DType } from '../matrix/dtype.js';
import { type Keep, type RowRange, shareOf } from '../matrix/rows.js';
import type { Numbers, VectorInput, VectorList } from '../matrix/types.js';
import { assemble } from './assemble.js';
import { readRows, readVectorRows, writeVectorRows } from './files.js';
import { ownRows, total } from './input.js';
import type { LibraryName } from './library.js';
import type { DistributedMatrix } from './matrix.js';
import { checkDistributed, DistributedSolver, type RankSolveOptions, type RankSolverOptions } from './solver.js';
import type { Team } from './team.js';

/** How rows are shared out. */
export interface SplitOptions {
  /**
   * Each rank's rows start at a multiple of this. By default 3 for `elasticity3d` and 4 for `stokes3d`; else, from a
   * thousand rows a rank, the first of 6, 3 and 2 that divides the rows; else 1.
   */
  readonly blockSize?: number;
}

/** From this many rows a rank, shares are rounded so that `auto` can find nodes of two or three unknowns. */
const MANY_ROWS = 1000;

function likelyNodes(rows: number, ranks: number): number {
  return rows < MANY_ROWS * ranks ? 1 : ([6, 3, 2].find((size) => rows % size === 0) ?? 1);
}

/**
 * The ranks of a job. All of them call each method that returns a promise, in the same order, and one call at a time.
 * A call that fails on one rank fails on all.
 */
export class World {
  /** From 0. */
  readonly rank: number;
  /** The number of ranks. */
  readonly size: number;
  /** The rank among those on this machine. */
  readonly localRank: number;
  readonly library: LibraryName;
  /** @internal */
  readonly team: Team;

  /** @internal */
  constructor(team: Team) {
    this.rank = team.wire.rank;
    this.size = team.wire.size;
    this.localRank = team.wire.localRank;
    this.library = team.wire.library;
    this.team = team;
  }

  /** This rank's share of that many rows, as `gallery` and `readMatrix` choose it. */
  share(rows: number, options: SplitOptions = {}): RowRange {
    return this.#keep(checkOptions(options, ['blockSize'], 'share'))(total('rows', rows));
  }

  /** Each rank gives any number of rows, which follow those of the rank before. `cols` and `colIdx` are global. */
  csr(rows: CsrInput): Promise<DistributedMatrix> {
    return this.team.callWith(
      'csr',
      () => ownRows(rows),
      (own) => assemble(this.team, own),
    );
  }

  /** Each rank generates its share of a gallery matrix. `maxBytes` bounds that share. */
  gallery(name: string, options: GalleryOptions & SplitOptions = {}): Promise<DistributedMatrix> {
    return this.#call('gallery', options, [...GALLERY_OPTIONS, 'blockSize'], async (copied) => {
      const { seed, selfLoops, blockSize } = copied;
      await this.team.checkSame({ name, seed, selfLoops, blockSize });
      const { A, start } = gallerySlab(name, copied, this.#keep(copied));
      return assemble(this.team, { ...A, origin: start });
    });
  }

  /** Each rank reads through the file, and keeps its share, of any `rhs` too. `maxBytes` bounds that share. */
  readMatrix(
    source: Source,
    options: ReadOptions & SplitOptions = {},
  ): Promise<DistributedMatrix & { readonly rhs?: Vectors }> {
    return this.#call('readMatrix', options, [...FILE_OPTIONS.read, 'blockSize'], async (copied) => {
      const keep = this.#keep(copied);
      await this.team.checkSame({ blockSize: copied.blockSize });
      return readRows(this.team, source, copied, keep);
    });
  }

  /** Reads one or more columns, of which each rank keeps the rows that it has of A. */
  readVector(source: Source, A: DistributedMatrix, options: ReadOptions = {}): Promise<Vectors> {
    return this.#call('readVector', options, FILE_OPTIONS.read, async (copied) =>
      readVectorRows(source, await checkDistributed(this.team, A), copied),
    );
  }

  /** Rank 0 writes the rows of all ranks, a piece at a time, to its destination. */
  writeVector(
    destination: Destination,
    x: Numbers | VectorList,
    options: WriteOptions & { readonly dtype?: DType } = {},
  ): Promise<void> {
    const vectors = new InputCopies().of(x);
    return this.#call('writeVector', options, FILE_OPTIONS.writeVector, (copied) =>
      writeVectorRows(this.team, destination, vectors, checkWatchers(copied)),
    );
  }

  /** Sets A up once, for many solves. */
  createSolver(A: DistributedMatrix, options: RankSolverOptions = {}): Promise<DistributedSolver> {
    return this.#call('createSolver', options, OPTIONS.createSolver, (copied) =>
      DistributedSolver.create(this.team, A, copied),
    );
  }

  /** Solves Ax = b, where b and x hold this rank's rows. */
  solve(
    A: DistributedMatrix,
    b: VectorInput,
    options: RankSolverOptions & RankSolveOptions = {},
  ): Promise<SolveResult> {
    const rhs = new InputCopies().of(b);
    return this.#call('world.solve', options, OPTIONS.solve, async (copied) => {
      using solver = await DistributedSolver.create(this.team, A, copied);
      return await solver.solveInCall(rhs, { x0: copied.x0, out: copied.out });
    });
  }

  /** A small value from each rank, in their order. It travels as JSON. */
  gather<T>(value: T): Promise<T[]> {
    return this.team.callWith(
      'gather',
      () => JSON.parse(JSON.stringify([value])) as [T],
      ([copy]) => this.team.gather(copy),
    );
  }

  /** A call of all ranks, with its options as they are now. */
  #call<O extends object, T>(
    name: string,
    options: O,
    known: readonly string[],
    work: (options: O) => Promise<T>,
  ): Promise<T> {
    return this.team.callWith(name, () => new InputCopies().options(options, known, name, UNLISTED), work);
  }

  #keep({ blockSize }: SplitOptions): Keep {
    const given = blockSize === undefined ? undefined : size('blockSize', blockSize, 1);
    return (rows, unit) =>
      shareOf(
        rows,
        this.rank,
        this.size,
        given ?? (unit !== undefined && unit > 1 ? unit : likelyNodes(rows, this.size)),
      );
  }
}
