/**
 * The order of the fronts on the GPU, their tiles, and their places in memory: the records of kernels/fronts.cuh.
 *
 * A level is the fronts at one distance from their roots, so all children of a level are in the one before it, and only
 * two levels' update matrices exist at a time. They lie at opposite ends of one region. Within a level, fronts with more
 * tiles of pivots come first, so those that take part in a step are always its first ones.
 */
import type { FrontalStructure } from '../../../device/factors.js';
import { inRanges, type Steps } from '../../../matrix/steps.js';
import { sortByKey } from './sort.js';

/** As in fronts.cuh and update.cu. */
export const TILE = 32;
export const SQUARE = 64;

/** The 32-bit words of a `Front`. */
export enum Word {
  L = 0,
  W = 2,
  Update = 4,
  Pivots = 6,
  Order,
  Position,
  FirstRow,
  FirstTile,
  PivotTiles,
  FirstChild,
  NextSibling,
  Count,
}

/** The squares of an update matrix are listed in bands of so many columns, whose panels then stay in the cache. */
const BAND = 8;
const FRONTS_PER_STEP = 2 ** 13;

export interface Level {
  readonly firstFront: number;
  readonly fronts: number;
  readonly firstSquare: number;
  squares: number;
  /** The rows of all its fronts. */
  rows: number;
  /** The values of its update matrices, and of the panels that are not kept. */
  updates: number;
  scratch: number;
}

export interface Schedule {
  /** From the leaves to the roots. */
  readonly levels: readonly Level[];
  /** One more record holds the counts of all tiles, as its first, and of all tiles of pivots. */
  readonly fronts: Int32Array;
  readonly tiles: Int32Array;
  /** The tiles of pivots, from the last to the first. */
  readonly pivotTiles: Int32Array;
  readonly squares: Int32Array;
  /** The values of the factors and the work space. */
  readonly storage: number;
}

/** The end of the tile of pivots that starts at a position. It parts no pair. */
function tileEnd({ pairs }: FrontalStructure, start: number, end: number): number {
  return start + TILE >= end ? end : start + TILE - (pairs ? pairs[start + TILE - 1] : 0);
}

const triangle = (rows: number): number => (rows * (rows + 1)) / 2;

interface Measures {
  readonly depths: Int32Array;
  readonly pivotTiles: Int32Array;
  readonly totals: { depth: number; mostPivotTiles: number; pivotTiles: number; tiles: number; squares: number };
}

function* measure(structure: FrontalStructure): Steps<Measures> {
  const { count, parent, pivotPtr, rowPtr } = structure.fronts;
  const [depths, pivotTiles] = [new Int32Array(count), new Int32Array(count)];
  const totals = { depth: -1, mostPivotTiles: 0, pivotTiles: 0, tiles: 0, squares: 0 };
  yield* inRanges(count, FRONTS_PER_STEP, (from, to) => {
    for (let f = count - 1 - from; f >= count - to; f--) {
      const rows = rowPtr[f + 1] - rowPtr[f];
      depths[f] = parent[f] < 0 ? 0 : depths[parent[f]] + 1;
      for (let k = pivotPtr[f]; k < pivotPtr[f + 1]; k = tileEnd(structure, k, pivotPtr[f + 1])) pivotTiles[f]++;
      totals.depth = Math.max(totals.depth, depths[f]);
      totals.mostPivotTiles = Math.max(totals.mostPivotTiles, pivotTiles[f]);
      totals.pivotTiles += pivotTiles[f];
      totals.tiles += pivotTiles[f] + Math.ceil(rows / TILE);
      totals.squares += triangle(Math.ceil(rows / SQUARE));
    }
  });
  return { depths, pivotTiles, totals };
}

/** Fills the lists, one front after another. */
class Lists {
  readonly fronts: Int32Array;
  readonly tiles: Int32Array;
  readonly pivotTiles: Int32Array;
  readonly squares: Int32Array;
  squareCount = 0;
  /** The values of the panels that are kept. */
  kept = 0;
  readonly #structure: FrontalStructure;
  #tileCount = 0;
  #pivotTilesLeft: number;

  constructor(structure: FrontalStructure, { totals }: Measures) {
    this.#structure = structure;
    this.fronts = new Int32Array((structure.fronts.count + 1) * Word.Count);
    this.fronts[structure.fronts.count * Word.Count + Word.FirstTile] = totals.tiles;
    this.fronts[structure.fronts.count * Word.Count + Word.PivotTiles] = totals.pivotTiles;
    this.tiles = new Int32Array(4 * totals.tiles);
    this.pivotTiles = new Int32Array(totals.pivotTiles);
    this.squares = new Int32Array(2 * totals.squares);
    this.#pivotTilesLeft = totals.pivotTiles;
  }

  /** Front f of the analysis becomes number `record`. */
  add(f: number, record: number, level: Level): void {
    const { fronts } = this;
    const { pivotPtr, rowPtr } = this.#structure.fronts;
    const at = record * Word.Count;
    const position = pivotPtr[f];
    const pivots = pivotPtr[f + 1] - position;
    const order = pivots + rowPtr[f + 1] - rowPtr[f];
    const firstTile = this.#tileCount;
    for (let start = 0, index = 0; start < order; index++) {
      const isPivot = start < pivots;
      const end = isPivot ? tileEnd(this.#structure, position + start, position + pivots) - position : start + TILE;
      if (isPivot) this.pivotTiles[--this.#pivotTilesLeft] = this.#tileCount;
      if (isPivot) fronts[at + Word.PivotTiles]++;
      this.#addTile(record, index, start, Math.min(end, order) - start);
      start = end;
    }
    fronts[at + Word.Pivots] = pivots;
    fronts[at + Word.Order] = order;
    fronts[at + Word.Position] = position;
    fronts[at + Word.FirstRow] = rowPtr[f];
    fronts[at + Word.FirstTile] = firstTile;
    this.#addSquares(record, Math.ceil((order - pivots) / SQUARE));
    const isGeneral = this.#structure.kind === 'lu';
    level.rows += order;
    level.squares = this.squareCount - level.firstSquare;
    level.updates += (isGeneral ? 2 : 1) * triangle(order - pivots);
    level.scratch += isGeneral ? 0 : order * pivots;
    this.kept += (isGeneral ? 2 : 1) * order * pivots;
  }

  #addTile(record: number, index: number, start: number, size: number): void {
    const at = 4 * this.#tileCount++;
    this.tiles[at] = record;
    this.tiles[at + 1] = index;
    this.tiles[at + 2] = start;
    this.tiles[at + 3] = size;
  }

  #addSquares(record: number, side: number): void {
    for (let band = 0; band < side; band += BAND) {
      for (let row = band; row < side; row++) {
        for (let column = band; column <= row && column < band + BAND; column++) {
          this.squares[2 * this.squareCount] = record;
          this.squares[2 * this.squareCount++ + 1] = row | (column << 16);
        }
      }
    }
  }
}

function setOffset(fronts: Int32Array, at: number, offset: number): void {
  fronts[at] = offset;
  fronts[at + 1] = offset / 2 ** 32;
}

/** Gives the panels and the update matrices their places. Returns the values of all. */
function* place({ fronts, kept }: Lists, levels: readonly Level[], isGeneral: boolean): Steps<number> {
  const needs = (level: Level, k: number): number => level.updates + level.scratch + (k ? levels[k - 1].updates : 0);
  const end = kept + levels.reduce((most, level, k) => Math.max(most, needs(level, k)), 0);
  let panel = 0;
  for (const [k, level] of levels.entries()) {
    let update = k % 2 ? end - level.updates : kept;
    let scratch = k % 2 ? update - level.scratch : kept + level.updates;
    yield* inRanges(level.fronts, FRONTS_PER_STEP, (from, to) => {
      for (let at = (level.firstFront + from) * Word.Count; from++ < to; at += Word.Count) {
        const values = fronts[at + Word.Order] * fronts[at + Word.Pivots];
        setOffset(fronts, at + Word.L, panel);
        setOffset(fronts, at + Word.W, isGeneral ? panel + values : scratch);
        setOffset(fronts, at + Word.Update, update);
        panel += isGeneral ? 2 * values : values;
        scratch += values;
        update += (isGeneral ? 2 : 1) * triangle(fronts[at + Word.Order] - fronts[at + Word.Pivots]);
      }
    });
  }
  return end;
}

export function* scheduleOf(structure: FrontalStructure): Steps<Schedule> {
  const { count, parent } = structure.fronts;
  const measures = yield* measure(structure);
  const { depth, mostPivotTiles } = measures.totals;
  const bySize = yield* sortByKey(
    measures.pivotTiles.map((tiles) => mostPivotTiles - tiles),
    mostPivotTiles + 1,
  );
  const { items, ptr } = yield* sortByKey(
    measures.depths.map((own) => depth - own),
    depth + 1,
    bySize.items,
  );
  const lists = new Lists(structure, measures);
  const { fronts, tiles, pivotTiles, squares } = lists;
  const levels: Level[] = [];
  const firstChild = new Int32Array(count).fill(-1);
  for (let k = 0; k <= depth; k++) {
    const sums = { squares: 0, rows: 0, updates: 0, scratch: 0 };
    const level = { firstFront: ptr[k], fronts: ptr[k + 1] - ptr[k], firstSquare: lists.squareCount, ...sums };
    levels.push(level);
    yield* inRanges(level.fronts, FRONTS_PER_STEP, (from, to) => {
      for (let record = ptr[k] + from; record < ptr[k] + to; record++) {
        const f = items[record];
        lists.add(f, record, level);
        fronts[record * Word.Count + Word.FirstChild] = firstChild[f];
        if (parent[f] < 0) continue;
        fronts[record * Word.Count + Word.NextSibling] = firstChild[parent[f]];
        firstChild[parent[f]] = record;
      }
    });
  }
  return { levels, fronts, tiles, pivotTiles, squares, storage: yield* place(lists, levels, structure.kind === 'lu') };
}
