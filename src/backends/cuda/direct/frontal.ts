/** A multifrontal factorization on the GPU. kernels/fronts.cuh describes its memory. */

import type {
  EntryLists,
  FactorReport,
  FrontalFactors,
  FrontalOptions,
  FrontalStructure,
  Scales,
} from '../../../device/factors.js';
import { lanesFor } from '../../../device/lanes.js';
import type { Block, Resident } from '../../../device/storage.js';
import { bytesOf } from '../../../matrix/dtype.js';
import { SparsolveError } from '../../../matrix/errors.js';
import { atOnce } from '../../../matrix/steps.js';
import type { WorkContext } from '../../../runtime/context.js';
import { inTurns, nextTurn } from '../../../runtime/event-loop.js';
import { Arguments } from '../arguments.js';
import { THREADS, WARP } from '../context.js';
import type { Allocations } from '../matrices/base.js';
import type { CudaCsr } from '../matrices/csr.js';
import { factorLevels } from './levels.js';
import { keepPivots } from './pivots.js';
import { addRowSweep } from './rows.js';
import { type Schedule, scheduleOf, Word } from './schedule.js';
import { type Singletons, singletonsOf } from './singletons.js';
import { type AddSweep, CudaFactors, type Numbering } from './substitution.js';

/** As in fronts.cuh. */
const PIVOTING = { cholesky: 0, ldl: 1, lu: 2 };
const REPORT_WORDS = 6;

type Uploads = Record<'fronts' | 'tiles' | 'pivotTiles' | 'squares' | 'rows' | 'inParent' | 'storage', Block> & {
  /** `ptr`, `source` and `index`, for each side. */
  readonly lists: readonly Block[];
  readonly orders: readonly [rows: Block, columns: Block];
};

class Frontal extends CudaFactors implements FrontalFactors {
  protected readonly numberings: readonly [Numbering, Numbering];
  readonly #structure: FrontalStructure;
  readonly #options: FrontalOptions;
  readonly #schedule: Pick<Schedule, 'levels' | 'fronts'>;
  readonly #blocks: Uploads &
    Record<'choices' | 'inverses' | 'pivots' | 'firstSource' | 'nextSource' | 'owners' | 'report', Block>;
  /** B's entries in the order of A's, from the first factorization on. */
  #scaled: Block | undefined;
  /** For plain and for transposed solves. */
  readonly #singletons: (Singletons | undefined)[] = [];

  constructor(
    allocations: Allocations,
    structure: FrontalStructure,
    options: FrontalOptions,
    { levels, fronts }: Schedule,
    uploads: Uploads,
  ) {
    const { kind, n } = structure;
    const { dtype, isHermitian } = options;
    const passed = structure.fronts.rowPtr[structure.fronts.count];
    const symmetry = isHermitian ? 'conjugate' : 'transpose';
    super(allocations, { dtype, n, passed, symmetry: kind === 'lu' ? undefined : symmetry });
    this.#structure = structure;
    this.#options = options;
    this.#schedule = { levels, fronts };
    this.#blocks = {
      ...uploads,
      choices: allocations.zeroed(8 * n),
      inverses: allocations.allocate(2 * n * bytesOf(dtype)),
      pivots: allocations.allocate(2 * n * bytesOf(dtype)),
      firstSource: allocations.zeroed(4 * (n + passed)),
      nextSource: allocations.allocate(4 * passed),
      owners: allocations.allocate(4 * passed),
      report: allocations.allocate(4 * REPORT_WORDS),
    };
    const rows = { order: uploads.orders[0], scale: allocations.allocate(8 * n) };
    this.numberings = [rows, kind === 'lu' ? { order: uploads.orders[1], scale: allocations.allocate(8 * n) } : rows];
    const { count } = structure.fronts;
    this.#launch('linkRows', count * WARP, this.#tree().ints(count).pointers(uploads.inParent, this.#blocks.owners));
  }

  #tree(args = new Arguments()): Arguments {
    const { fronts, tiles, storage, choices, inverses, firstSource, nextSource } = this.#blocks;
    const { n, kind } = this.#structure;
    args.pointers(fronts, tiles, storage, choices, inverses, firstSource, nextSource);
    return args.ints(n, PIVOTING[kind], this.shape.symmetry === 'conjugate');
  }

  #launch(name: string, threads: number, args: Arguments): void {
    const { stream } = this.allocations;
    const kernel = stream.context.kernel('assemble', this.shape.dtype, name);
    if (threads > 0) stream.launch({ kernel, blocks: Math.ceil(threads / THREADS), args: args.bytes() });
  }

  setScales({ rowScale, columnScale }: Scales): void {
    const [rows, columns] = this.numberings;
    this.allocations.stream.write(rows.scale.address, rowScale);
    if (columns !== rows) this.allocations.stream.write(columns.scale.address, columnScale);
  }

  #scale({ arrays: { rowPtr, colIdx, values } }: CudaCsr, scaled: Block): void {
    const { kind, n, fronts } = this.#structure;
    const { pivots, report } = this.#blocks;
    const lanes = lanesFor(values.length / Math.max(1, n) / 4);
    for (const name of kind === 'cholesky' ? ['scaleDiagonal', 'scaleEntries'] : ['scaleEntries']) {
      const args = new Arguments().pointers(rowPtr, colIdx, values).ints(n, lanes);
      this.#launch(name, n * lanes, args.pointers(...this.numberings.map(({ scale }) => scale), scaled, report));
    }
    const lists = this.#singletons[0]?.lists;
    const copy = (from: number, to: number): void =>
      lists &&
      this.#launch(
        'copySingletons',
        to - from,
        new Arguments().pointers(...lists, scaled, pivots, report).ints(from, to),
      );
    copy(0, fronts.pivotPtr[0]);
    copy(fronts.pivotPtr[fronts.count], n);
  }

  async factor(A: Resident, context: WorkContext): Promise<FactorReport> {
    const { allocations } = this;
    const { stream } = allocations;
    const { dtype, roundingLimit } = this.#options;
    const { lists, inParent, owners, pivots, report, squares } = this.#blocks;
    this.#scaled ??= allocations.allocate(A.values.length * bytesOf(dtype));
    const scaled = this.#scaled;
    this.#singletons[0] ??= await inTurns(singletonsOf(allocations, this.#structure, scaled, false), context);
    stream.clear(report);
    this.#scale(A as CudaCsr, scaled);
    await factorLevels(
      {
        ...{ stream, dtype, squares, schedule: this.#schedule, sides: this.shape.symmetry ? 1 : 2 },
        tree: () => this.#tree(),
        entries: (args) => args.pointers(...lists, scaled, inParent, owners),
        results: (args) => args.pointers(pivots, report).doubles(roundingLimit),
      },
      context,
    );
    const words = new Int32Array(REPORT_WORDS);
    await context.wait(stream.read(report.address, words));
    context.check();
    const [perturbed, indefinite, pivot, multiplier, least, most] = words;
    const inverted = (word: number): number => (word === 0 ? Infinity : floatOf(~word));
    return {
      indefiniteRow: indefinite === 0 ? undefined : this.#structure.rowOrder[~indefinite],
      perturbed,
      smallestPivot: inverted(pivot),
      largestMultiplier: floatOf(multiplier),
      rowSizes: [inverted(least), floatOf(most)],
    };
  }

  keepPivots(): ReturnType<FrontalFactors['keepPivots']> {
    const { pivots, choices } = this.#blocks;
    const [{ scale: rowScale }, { scale: columnScale }] = this.numberings;
    return keepPivots(this.allocations.stream, this.shape, [pivots, choices, rowScale, columnScale]);
  }

  protected planSweeps(add: AddSweep, isTransposed: boolean): void {
    const { rows, pivotTiles } = this.#blocks;
    const { fronts } = this.#schedule;
    if (isTransposed)
      this.#singletons[1] ??= atOnce(singletonsOf(this.allocations, this.#structure, this.#scaled as Block, true));
    const singletons = this.#singletons[isTransposed ? 1 : 0];
    const rest = (args: Arguments): Arguments => this.#tree(args).ints(isTransposed).pointers(rows, pivotTiles);
    for (const sweep of singletons?.before ?? []) addRowSweep(add, sweep);
    add('sweepForward', WARP, fronts[fronts.length - Word.Count + Word.FirstTile], rest);
    add('sweepBackward', WARP, fronts[fronts.length - Word.Count + Word.PivotTiles], rest);
    if (singletons) addRowSweep(add, singletons.after);
  }
}

function floatOf(bits: number): number {
  return new Float32Array(Int32Array.of(bits).buffer)[0];
}

/** The panels and the work space are one block, which is taken before all else. */
function allocateStorage(allocations: Allocations, bytes: number, entries: number): Block {
  try {
    return allocations.allocate(bytes);
  } catch (cause) {
    if (!(cause instanceof SparsolveError) || cause.code !== 'out-of-memory') throw cause;
    const need = `${(bytes / 2 ** 30).toFixed(1)} GiB (${bytes} bytes) for ${entries} entries`;
    const advice = "Try an iterative method with the preconditioner 'amg' or an incomplete 'lu'";
    throw new SparsolveError('out-of-memory', `the factors need ${need}, and the GPU has less free. ${advice}`, {
      cause,
    });
  }
}

export async function prepareFrontal(
  allocations: Allocations,
  structure: FrontalStructure,
  options: FrontalOptions,
  context: WorkContext,
): Promise<FrontalFactors> {
  const schedule = await inTurns(scheduleOf(structure), context);
  const storage = allocateStorage(allocations, schedule.storage * bytesOf(options.dtype), structure.entries);
  const upload = async (array: Int32Array): Promise<Block> => {
    await nextTurn();
    context.check();
    return allocations.upload(array, context);
  };
  const uploadLists = async ({ ptr, source, index }: EntryLists): Promise<Block[]> => [
    await upload(ptr),
    await upload(source),
    await upload(index),
  ];
  const { fronts, lower, rowOrder, columnOrder } = structure;
  const upper = await uploadLists(structure.upper);
  const order = await upload(rowOrder);
  return new Frontal(allocations, structure, options, schedule, {
    storage,
    fronts: await upload(schedule.fronts),
    tiles: await upload(schedule.tiles),
    pivotTiles: await upload(schedule.pivotTiles),
    squares: await upload(schedule.squares),
    rows: await upload(fronts.rows),
    inParent: await upload(fronts.inParent),
    lists: [...(lower ? await uploadLists(lower) : upper), ...upper],
    orders: [order, columnOrder === rowOrder ? order : await upload(columnOrder)],
  });
}
