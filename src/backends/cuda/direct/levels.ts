/** The launches that factor the fronts, level by level. */

import { lanesFor } from '../../../device/lanes.js';
import type { Block } from '../../../device/storage.js';
import { type DType, isComplex, isSingle } from '../../../matrix/dtype.js';
import type { WorkContext } from '../../../runtime/context.js';
import type { Arguments } from '../arguments.js';
import { type Context, WARP } from '../context.js';
import type { Stream } from '../stream.js';
import { type Level, type Schedule, SQUARE, TILE, Word } from './schedule.js';

/** The threads of `factorDiagonal`, and of the kernels of update.cu. */
const FOUR_WARPS = 4 * WARP;

/** A lane of `assemble` gets about this many rows of a column. */
const ROWS_PER_LANE = 16;

/** Work is counted in products of two values. A launch takes as long as this many for each multiprocessor. */
const LAUNCH_WORK = 2 ** 21;
/** A batch has this many for each multiprocessor, which takes some 15 ms where doubles run at half the rate of singles. */
const BATCH_WORK = 2 ** 30;

/** The arguments of a launch, after the tree and the number of its first block. */
type Rest = (args: Arguments) => Arguments;

interface Launch {
  readonly kernel: readonly [family: string, name: string, threads: number];
  readonly blocks: number;
  readonly rest: Rest;
  /** The work of a block, at most. */
  readonly work?: number;
}

interface Factoring {
  readonly stream: Stream;
  readonly dtype: DType;
  readonly sides: number;
  readonly schedule: Pick<Schedule, 'levels' | 'fronts'>;
  readonly squares: Block;
  /** Starts the arguments. */
  tree(): Arguments;
  /** End those of `assemble`, and those of the kernels of eliminate.cu. */
  readonly entries: Rest;
  readonly results: Rest;
}

/** The module whose products run on the tensor cores, if there are any for this type. */
export function updateFamily({ attributes: { major } }: Context, dtype: DType): string {
  if (major < 8 || isSingle(dtype)) return 'update';
  return major === 8 ? 'update-sm80' : 'update-sm90';
}

/**
 * After each tile of pivots, the last w tiles update the next w, where w is the largest power of two that divides the
 * tiles done. That is the recursive algorithm, so most of the work is in deep products.
 */
function* launchesOf(factoring: Factoring, level: Level): Generator<Launch> {
  const { stream, dtype, sides, schedule, squares, entries, results } = factoring;
  const word = (front: number, field: Word): number => schedule.fronts[(level.firstFront + front) * Word.Count + field];
  const firstTile = word(0, Word.FirstTile);
  const tilesOf = (fronts: number): number => sides * (word(fronts, Word.FirstTile) - firstTile);
  const update = updateFamily(stream.context, dtype);
  const lanes = lanesFor(level.rows / level.fronts / ROWS_PER_LANE);
  yield {
    kernel: ['assemble', 'assemble', TILE * Math.max(4, lanes)],
    blocks: tilesOf(level.fronts),
    rest: (args) => entries(args.ints(firstTile)),
  };
  for (let step = 0, active = level.fronts; active > 0; step++) {
    const stepFrom =
      (first: number): Rest =>
      (args) =>
        results(args.ints(first, step));
    yield { kernel: ['eliminate', 'factorDiagonal', FOUR_WARPS], blocks: active, rest: stepFrom(level.firstFront) };
    yield { kernel: ['eliminate', 'solvePanel', WARP], blocks: tilesOf(active), rest: stepFrom(firstTile) };
    const done = step + 1;
    while (active > 0 && word(active - 1, Word.PivotTiles) <= done) active--;
    const width = done & -done;
    const across = Math.ceil((Math.min(width, word(0, Word.PivotTiles) - done) * TILE) / SQUARE);
    yield {
      kernel: [update, 'updatePanel', FOUR_WARPS],
      blocks: tilesOf(active) * across,
      rest: (args) => args.ints(firstTile, done, width, across),
      work: (width * TILE * SQUARE ** 2) / 2,
    };
  }
  yield {
    kernel: [update, 'updateRest', FOUR_WARPS],
    blocks: sides * level.squares,
    rest: (args) => args.ints(squares.address + 8 * level.firstSquare),
    work: word(0, Word.Pivots) * SQUARE ** 2,
  };
}

/** Keeps two batches in the queue at most, so that little work is left to run after an abort. */
export async function factorLevels(factoring: Factoring, context: WorkContext): Promise<void> {
  const { stream, dtype, schedule, tree } = factoring;
  const { multiprocessors, singlesPerDouble } = stream.context.attributes;
  const slowness = (isComplex(dtype) ? 4 : 1) * (isSingle(dtype) ? 1 : singlesPerDouble / 2);
  let [batch, earlier] = [0, Promise.resolve()];
  for (const [done, level] of schedule.levels.entries()) {
    for (const { kernel: named, blocks, rest, work = 0 } of launchesOf(factoring, level)) {
      const [family, name, threads] = named;
      const kernel = stream.context.kernel(family, dtype, name, threads);
      const blockWork = (slowness * work) / multiprocessors;
      const most = Math.max(1, Math.floor(BATCH_WORK / blockWork / kernel.residentBlocks)) * kernel.residentBlocks;
      for (let first = 0; first < blocks; first += most) {
        const part = Math.min(most, blocks - first);
        stream.launch({ kernel, threads, blocks: part, args: rest(tree().ints(first)).bytes() });
        batch += Math.max(LAUNCH_WORK, part * blockWork);
        if (batch < BATCH_WORK) continue;
        await context.wait(earlier);
        context.check();
        context.report(done / schedule.levels.length);
        [batch, earlier] = [0, stream.finish()];
        // A failure is met by the next wait, and does not matter after an abort.
        earlier.catch(() => {});
      }
    }
  }
}
