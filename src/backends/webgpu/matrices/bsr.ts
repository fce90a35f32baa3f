/**
 * Square blocks of any size, a thread to a row. A block is stored as packs of up to four columns, each pack row after
 * row, so neighbouring threads read neighbouring bytes. Bytes: the blocks that are visited and their indices, x, and
 * the masked part of y.
 */

import type { Selection } from '../../../device/commands.js';
import { zeroBased } from '../../../matrix/compress.js';
import { stridesOf } from '../../../matrix/convert.js';
import type { Steps } from '../../../matrix/steps.js';
import type { BsrMatrix } from '../../../matrix/types.js';
import { joined, type Operands, reads } from '../kernel.js';
import { walkByRows } from '../kernels/entries.js';
import { byRows, packType, type Rowwise, type Summing } from '../kernels/product.js';
import { pairwise, unrolled } from '../kernels/text.js';
import { TUNING } from '../tuning.js';
import { type Form, inRuns, type Storage } from './form.js';

function* packed({ blockSize: size, direction, values }: BsrMatrix, width: number): Steps<Float32Array> {
  if (direction === 'row' ? width === size : width === 1) return values as Float32Array;
  const [rowStride, columnStride] = stridesOf(direction, size);
  const result = new Float32Array(values.length);
  // Where each value of a stored block lies in a given one.
  const origins = Int32Array.from({ length: size * size }, (_, at) => {
    const [row, pack] = [Math.floor(at / width) % size, Math.floor(at / (width * size))];
    return row * rowStride + (pack * width + (at % width)) * columnStride;
  });
  yield* inRuns(values.length / size, (first, end) => {
    for (let line = first; line < end; line++) {
      const within = (line % size) * size;
      const block = line * size - within;
      for (let k = within; k < within + size; k++) result[block + k] = values[block + origins[k]];
    }
  });
  return result;
}

/** `packsOf` gives the first pack of a task's block row, and the one after its last. */
function selecting({ mask, ranges }: Selection): Operands {
  const range = ranges ? 'starts[i], ends[i]' : 'indices[args.pointersAt + i], indices[args.pointersAt + i + 1u]';
  return {
    arrays: { mask: reads(mask?.rows, 'u32'), starts: reads(ranges?.start, 'u32'), ends: reads(ranges?.end, 'u32') },
    helpers: /* wgsl */ `
fn blockRowOf(task: u32) -> u32 { return ${mask ? 'mask[task / SIZE]' : 'task / SIZE'}; }
fn rowOf(task: u32) -> u32 { return blockRowOf(task) * SIZE + task % SIZE; }

fn packsOf(task: u32) -> vec2u {
  let i = blockRowOf(task);
  return vec2u(${range}) * PACKS;
}`,
  };
}

function sumCode(width: number): string {
  const each = (text: (k: number) => string): string => unrolled(TUNING.blockBatch, text);
  return /* wgsl */ `
fn sumOf(task: u32) -> f32 {
  let packs = packsOf(task);
  var sums = ${packType(width)}();
  for (var pack = packs.x; pack < packs.y; pack += ${TUNING.blockBatch}u) {
    ${each((k) => `let at${k} = min(pack + ${k}u, packs.y - 1u);`)}
    ${each((k) => `let column${k} = columnOf(at${k});\nlet values${k} = values[at${k} * SIZE + task % SIZE];`)}
    ${each((k) => `let x${k} = x[args.xAt / WIDTH + column${k}];`)}
    ${each((k) => `sums = select(sums, fma(values${k}, x${k}, sums), pack + ${k}u < packs.y);`)}
  }
  return ${width > 1 ? pairwise(width, (k) => `sums[${k}]`) : 'sums'};
}`;
}

const WALK = /* wgsl */ `
      let packs = packsOf(task);
      for (var k = packs.x * WIDTH; k < packs.y * WIDTH; k++) {
        let value = values[(k / WIDTH * SIZE + task % SIZE) * WIDTH + k % WIDTH];
        visit(row, columnOf(k / WIDTH) * WIDTH + k % WIDTH, value);
      }`;

export function* bsrForm(A: BsrMatrix, storage: Storage): Steps<Form> {
  const { rows, blockSize: size, indexBase } = A;
  const width = [4, 2].find((count) => size % count === 0) ?? 1;
  const values = storage.holdValues(yield* packed(A, width));
  const [indices, , pointersAt] = storage.hold([A.colIdx, A.rowPtr].map((array) => zeroBased(array, indexBase)));
  const helpers = /* wgsl */ `
const SIZE = ${size}u;
const WIDTH = ${width}u;
const PACKS = SIZE / WIDTH;
fn columnOf(pack: u32) -> u32 { return indices[pack / PACKS] * PACKS + pack % PACKS; }`;
  const reading = (type: string, selection: Selection, more = ''): Rowwise => {
    const arrays = { values: reads(values, type), indices: reads(indices, 'u32') };
    const tasks = selection.mask ? selection.mask.count * size : rows;
    return { ...joined({ arrays, integers: { pointersAt }, helpers: helpers + more }, selecting(selection)), tasks };
  };
  const sums = sumCode(width);
  return {
    name: 'bsr',
    values,
    walk: walkByRows(reading('f32', {}), WALK),
    summing: (_, { selection = {} }): Summing => ({ ...byRows(reading(packType(width), selection, sums)), width }),
  };
}
