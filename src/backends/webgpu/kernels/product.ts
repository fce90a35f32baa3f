/** What the products of all layouts share: the loop over tiles, and what becomes of a row's sum. */
import type { Product } from '../../../device/commands.js';
import type { Block } from '../../../device/storage.js';
import { groupsFor, joined, type Kernel, type Operands, reads, writes } from '../kernel.js';
import { TUNING } from '../tuning.js';
import { LIVE, liveSum, store, tallied, weighing } from './vectors.js';

/** Work that comes in tiles, of which a workgroup takes one at a time. */
export interface Tiling extends Operands {
  readonly tiles: number;
  /** The statements for thread `t` in a `tile`. */
  readonly code: string;
}

/** A layout's part of a product. It reads `x` from value `args.xAt` on, and calls `finish(row, sum)` for each row. */
export interface Summing extends Tiling {
  /** How many values an element of `x` has. Default 1. */
  readonly width?: number;
  /** It finishes pack `i` of `args.length` rows at once, from packs of x. For a product with one column. */
  readonly isPacked?: boolean;
}

/**
 * A layout in which a thread sums a whole row. Its helpers are `rowOf(task)` and `sumOf(task)`, both for any task
 * below `args.tasks`.
 */
export interface Rowwise extends Operands {
  readonly tasks: number;
}

/** The WGSL type of so many f32. */
export const packType = (width: number): string => (width > 1 ? `vec${width}f` : 'f32');

export function byRows(rowwise: Rowwise): Tiling {
  const { tasks } = rowwise;
  const code = /* wgsl */ `
    let task = tile * THREADS + t;
    if (task < args.tasks) { finish(rowOf(task), sumOf(task)); }`;
  return { ...joined(rowwise, { integers: { tasks } }), tiles: Math.ceil(tasks / TUNING.threads), code };
}

/** A kernel that goes through the tiles. */
export function tiled(tiling: Tiling, more: Operands, isSumming = false): Kernel {
  const { tiles, code } = tiling;
  const body = `for (var tile = group; tile < args.tiles; tile += groups) {${code}\n}`;
  return { ...joined(tiling, more, { integers: { tiles } }), groups: groupsFor(tiles, isSumming), body };
}

/** One column of a product, which starts at these values of x and y. */
export function productKernel(summing: Summing, command: Product, xAt: number, yAt: number, partials: Block): Kernel {
  const { x, y, alpha, beta, smoothing, dot, dotWith = x, square } = command;
  const { width = 1, isPacked = false } = summing;
  const type = isPacked ? 'vec4f' : 'f32';
  const [add, summed] = isPacked ? ['addTerms', liveSum] : ['addTerm', String];
  const weight = weighing(smoothing, type, 'i');
  const own = width > 1 && !isPacked ? `x[i / ${width}u][i % ${width}u]` : 'x[i]';
  const arrays = {
    x: reads(x, packType(width)),
    y: writes(y, type),
    base: beta === 0 ? undefined : reads(command.from ?? y, type),
    partner: dot && reads(dotWith, type),
  };
  const helpers = /* wgsl */ `
fn finish(i: u32, sum: ${type}) {
  ${isPacked ? LIVE : ''}
  var value = ${add}(${type}(), args.alpha, sum);
  ${arrays.base ? `value = ${add}(value, args.beta, base[args.yAt + i]);` : ''}
  ${smoothing === undefined ? '' : `value = fma(${weight.value}, value, ${own});`}
  ${dot ? `tally.x += ${summed('partner[i] * value')};` : ''}
  ${square ? `tally.y += ${summed('value * value')};` : ''}
  ${isPacked ? store('y', 'value') : 'y[args.yAt + i] = value;'}
}`;
  const operands = joined({ arrays, integers: { xAt, yAt }, factors: { alpha, beta }, helpers }, weight);
  return tallied(tiled(summing, operands, Boolean(dot ?? square)), partials, [dot, square]);
}
