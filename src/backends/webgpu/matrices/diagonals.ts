/**
 * A matrix whose entries lie on a few diagonals, as a stencil's do. Offsets are arguments, and so is the value of a
 * constant diagonal. Bytes for each row: x, y, a mask of one or four, and a value for each diagonal that varies and
 * does not mirror another.
 */

import type { Block, Span } from '../../../device/storage.js';
import { roundUp } from '../../../matrix/bytes.js';
import type { Steps } from '../../../matrix/steps.js';
import type { CsrMatrix } from '../../../matrix/types.js';
import { joined, type Operands, reads } from '../kernel.js';
import { walkByRows } from '../kernels/entries.js';
import type { Summing } from '../kernels/product.js';
import { unrolled } from '../kernels/text.js';
import { TUNING } from '../tuning.js';
import { type Form, inRuns, rowwiseForm, type Storage } from './form.js';

/** A mask has a bit for each. */
const MOST_DIAGONALS = 32;

/** With fewer entries than this share of their places, the diagonals would move more bytes than the entries do. */
const LEAST_FILL = 0.5;

interface Diagonal {
  /** Column less row. */
  readonly offset: number;
  /** By row. Zero where there is no entry. */
  readonly values: Float32Array;
  constant?: number;
  /** Row i has its value at `start` + i among the stored ones, or a constant diagonal at `start`. */
  start: number;
}

/** The offsets in ascending order, unless there are too many. */
function* findOffsets({ rows, rowPtr, colIdx }: CsrMatrix): Steps<number[] | undefined> {
  const most = Math.min(MOST_DIAGONALS, colIdx.length / (LEAST_FILL * rows));
  const offsets: number[] = [];
  const fits = yield* inRuns(rows, (first, end) => {
    for (let i = first; i < end; i++) {
      for (let k = rowPtr[i], d = 0; k < rowPtr[i + 1]; k++, d++) {
        const offset = colIdx[k] - i;
        while (d < offsets.length && offsets[d] < offset) d++;
        if (d < offsets.length && offsets[d] === offset) continue;
        if (offsets.length + 1 > most) return false;
        offsets.splice(d, 0, offset);
      }
    }
    return true;
  });
  return fits && offsets.length > 0 ? offsets : undefined;
}

/** Puts every entry on its diagonal, and its bit in the mask of its row. */
function* spread(A: CsrMatrix, offsets: number[], masks: Uint8Array | Uint32Array): Steps<Diagonal[]> {
  const { rows, rowPtr, colIdx, values } = A;
  const arrays = offsets.map(() => new Float32Array(rows));
  const samples = new Float32Array(offsets.length);
  let [seen, varying] = [0, 0];
  yield* inRuns(rows, (first, end) => {
    for (let i = first; i < end; i++) {
      let mask = 0;
      for (let k = rowPtr[i], d = 0; k < rowPtr[i + 1]; k++, d++) {
        while (offsets[d] !== colIdx[k] - i) d++;
        arrays[d][i] = values[k];
        mask |= 1 << d;
        if (values[k] === samples[d]) continue;
        if (seen & (1 << d)) varying |= 1 << d;
        else samples[d] = values[k];
      }
      masks[i] = mask;
      seen |= mask;
    }
  });
  const constantOf = (d: number): number | undefined => (varying & (1 << d) ? undefined : samples[d]);
  return offsets.map((offset, d) => ({ offset, values: arrays[d], constant: constantOf(d), start: 0 }));
}

/** Whether a diagonal below the main one repeats the one opposite, so that reading it mostly hits the cache. */
function* mirrors({ offset, values }: Diagonal, opposite: Diagonal): Steps<boolean> {
  const [own, other] = [values.subarray(-offset), opposite.values];
  return yield* inRuns(own.length, (first, end) => {
    for (let i = first; i < end; i++) if (own[i] !== other[i]) return false;
    return true;
  });
}

/** Decides which diagonals are stored and where, and returns the arrays in that order. */
function* arrange(diagonals: Diagonal[], rows: number): Steps<Float32Array[]> {
  const stored: Float32Array[] = [];
  const stride = roundUp(rows, 32);
  const varying = diagonals.filter(({ constant }) => constant === undefined).reverse();
  for (const diagonal of varying) {
    const opposite = varying.find(({ offset }) => offset > 0 && offset === -diagonal.offset);
    if (opposite && (yield* mirrors(diagonal, opposite))) diagonal.start = opposite.start + diagonal.offset;
    else {
      diagonal.start = (stored.length / 2) * stride;
      stored.push(diagonal.values, new Float32Array(stride - rows));
    }
  }
  const constants = diagonals.filter(({ constant }) => constant !== undefined);
  for (const [k, diagonal] of constants.entries()) diagonal.start = (stored.length / 2) * stride + k;
  return [...stored, Float32Array.from(constants, ({ constant }) => constant as number)];
}

/** Every load is made, from a clamped place, and the mask decides which count. */
function sumCode(diagonals: readonly Diagonal[]): string {
  const each = (text: (d: number) => string): string => unrolled(diagonals.length, text);
  const valueAt = (d: number): string =>
    diagonals[d].constant === undefined ? `values[min(row + args.start${d}, args.lastValue)]` : `args.constant${d}`;
  return /* wgsl */ `
fn sumOf(row: u32) -> f32 {
  let mask = maskOf(row);
  ${each((d) => `let x${d} = xOf(min(row + args.offset${d}, args.lastColumn));`)}
  ${each((d) => `let value${d} = ${valueAt(d)};`)}
  var sum = 0.0;
  ${each((d) => `sum = select(sum, fma(value${d}, x${d}, sum), (mask & ${2 ** d}u) != 0u);`)}
  return sum;
}`;
}

function constantsOf(diagonals: readonly Diagonal[]): Operands {
  return { factors: Object.fromEntries(diagonals.map(({ constant }, d) => [`constant${d}`, constant])) };
}

/** Four values of an array from each of some offsets to pack `i`. A pack that serves several is loaded once. */
function shifted(
  array: string,
  length: number,
  offsets: readonly number[],
): Operands & { loads: string; at(offset: number): string } {
  const packs = [...new Set(offsets.flatMap((offset) => [offset >> 2, (offset + 3) >> 2]))];
  const last = `${array}LastPack`;
  const place = (offset: number): string => `${array}${packs.indexOf(offset >> 2)}[${offset & 3}]`;
  return {
    integers: { [last]: (length - 1) >> 2, ...Object.fromEntries(packs.map((pack, k) => [`${array}Shift${k}`, pack])) },
    loads: unrolled(packs.length, (k) => `let ${array}${k} = ${array}[min(i + args.${array}Shift${k}, args.${last})];`),
    at: (offset) => `vec4f(${unrolled(4, (k) => place(offset + k), ', ')})`,
  };
}

/** A thread takes four rows, whose masks are one word, with a quarter of the loads that single rows need. */
function packedSumming({ rows, cols }: CsrMatrix, diagonals: readonly Diagonal[], values: Span, masks: Block): Summing {
  const x = shifted(
    'x',
    cols,
    diagonals.map(({ offset }) => offset),
  );
  const varying = diagonals.filter(({ constant }) => constant === undefined);
  const stored = shifted(
    'values',
    values.length,
    varying.map(({ start }) => start),
  );
  const terms = diagonals.map(({ offset, start, constant }, d) => {
    const factors = constant === undefined ? stored.at(start) : `vec4f(args.constant${d})`;
    return `sums = select(sums, fma(${factors}, ${x.at(offset)}, sums), (mask & (BYTES << vec4u(${d}u))) != vec4u());`;
  });
  const code = /* wgsl */ `
    let i = tile * THREADS + t;
    let mask = vec4u(masks[min(i, (args.length - 1u) / 4u)]);
    ${x.loads}
    ${stored.loads}
    var sums = vec4f();
    ${terms.join('\n')}
    if (4u * i < args.length) { finish(i, sums); }`;
  const arrays = { values: reads(values, 'vec4f'), masks: reads(masks, 'u32') };
  const helpers = 'const BYTES = vec4u(0x1u, 0x100u, 0x10000u, 0x1000000u);';
  const operands = joined({ arrays, integers: { length: rows }, helpers }, x, stored, constantsOf(diagonals));
  return { ...operands, code, tiles: Math.ceil(rows / (4 * TUNING.threads)), width: 4, isPacked: true };
}

export function* diagonalsForm(A: CsrMatrix, storage: Storage): Steps<Form | undefined> {
  const { rows, cols } = A;
  const offsets = yield* findOffsets(A);
  if (!offsets) return undefined;
  const isNarrow = offsets.length <= 8;
  const masks = isNarrow ? new Uint8Array(roundUp(rows, 4)) : new Uint32Array(rows);
  const diagonals = yield* spread(A, offsets, masks);
  const arrays = yield* arrange(diagonals, rows);
  const [block, ...starts] = storage.hold(arrays);
  const values = { block, dtype: 'f32', length: starts[arrays.length] } as const;
  const table = diagonals.flatMap(({ offset, start, constant }) => [offset, start, Number(constant === undefined)]);
  const [indices, , tableAt] = storage.hold([masks, Int32Array.from(table)]);

  const common = {
    arrays: { values: reads(values, 'f32'), indices: reads(indices, 'u32') },
    helpers: /* wgsl */ `
fn rowOf(task: u32) -> u32 { return task; }
fn maskOf(row: u32) -> u32 { return ${isNarrow ? '(indices[row / 4u] >> (8u * row)) & 0xffu' : 'indices[row]'}; }`,
  };
  const bounds = { integers: { lastColumn: cols - 1, lastValue: values.length - 1 }, helpers: sumCode(diagonals) };
  const each = diagonals.map(({ offset, start }, d) => ({
    integers: { [`offset${d}`]: offset, [`start${d}`]: start },
  }));
  const rowwise = { ...joined(common, bounds, constantsOf(diagonals), ...each), tasks: rows };
  const isConstant = arrays.length === 1;
  const packed = isNarrow ? packedSumming(A, diagonals, values, indices) : undefined;
  const walk = walkByRows(
    { ...common, integers: { tableAt }, tasks: rows },
    /* wgsl */ `
      for (var mask = maskOf(row); mask != 0u; mask &= mask - 1u) {
        let at = args.tableAt + 3u * firstTrailingBit(mask);
        visit(row, row + indices[at], values[indices[at + 1u] + row * indices[at + 2u]]);
      }`,
  );
  return rowwiseForm(isConstant ? 'constant-diagonals' : 'diagonals', values, walk, rowwise, packed);
}
