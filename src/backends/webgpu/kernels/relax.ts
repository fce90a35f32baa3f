/**
 * Weighted Jacobi on a column-major grid. A workgroup keeps a tile in its threads' registers for several sweeps, and
 * threads pass the edges of their patches through workgroup memory. Each sweep spoils one more cell at the tile's
 * rim, so tiles overlap. Bytes for each cell and pass: the two grids and the right-hand side, and the overlap.
 */
import type { Defect, Relax } from '../../../device/commands.js';
import type { Span } from '../../../device/storage.js';
import { roundUp } from '../../../matrix/bytes.js';
import { groupsFor, type Kernel, reads, writes } from '../kernel.js';
import type { Plan } from '../plan.js';
import { TUNING } from '../tuning.js';
import { unrolled } from './text.js';

const DEFECT = /* wgsl */ `
fn defectOf(x: vec4f, rhs: vec4f, above: vec4f, below: vec4f, left: vec4f, right: vec4f) -> vec4f {
  return rhs - fma(vec4f(-0.25), (above + below) + (left + right), x);
}`;

/** Four cells down from (i, j). Those outside the grid get the values of others, which no interior cell reads. */
function load(array: string, j: string, isPacked: boolean): string {
  const column = `min(${j}, args.cols - 1u) * args.ld`;
  if (isPacked) return `${array}[(${column} + min(i, args.rows - 1u)) / 4u]`;
  return `vec4f(${unrolled(4, (k) => `${array}[${column} + min(i + ${k}u, args.rows - 1u)]`, ', ')})`;
}

function store(isPacked: boolean): string {
  return /* wgsl */ `
fn keep(i: u32, j: u32, cells: vec4f) {
  if (j >= args.cols) { return; }
  let at = j * args.ld + i;
  ${isPacked ? 'if (i + 4u <= args.rows) { next[at / 4u] = cells; return; }' : ''}
  for (var k = 0u; k < min(4u, args.rows - i); k++) { ${isPacked ? 'next[at / 4u][k]' : 'next[at + k]'} = cells[k]; }
}`;
}

/** A thread's patch is four cells by `columns`. Coordinates before the grid wrap around, and so lie behind it. */
function passCode(isPacked: boolean): { helpers: string; body: string } {
  const { relaxLanes: lanes, relaxColumns: columns } = TUNING;
  const quads = columns / 4;
  const each = (text: (c: number) => string): string => unrolled(columns, text);
  const edge = (q: number, part: string): string => `vec4f(${unrolled(4, (k) => `x${4 * q + k}.${part}`, ', ')})`;
  const sweep = (c: number): string => `let new${c} = fma(vec4f(args.omega), defectOf(x${c}, rhs${c},
        vec4f(above${c >> 2}[${c % 4}], x${c}.xyz), vec4f(x${c}.yzw, below${c >> 2}[${c % 4}]),
        ${c > 0 ? `x${c - 1}` : 'left'}, ${c < columns - 1 ? `x${c + 1}` : 'right'}), x${c});`;
  const helpers = /* wgsl */ `${DEFECT}${store(isPacked)}
var<workgroup> lefts: array<vec4f, THREADS>;
var<workgroup> rights: array<vec4f, THREADS>;
var<workgroup> tops: array<array<vec4f, THREADS>, ${quads}>;
var<workgroup> bottoms: array<array<vec4f, THREADS>, ${quads}>;`;
  const body = /* wgsl */ `
  let down = 4u * (t % ${lanes}u);
  let across = ${columns}u * (t / ${lanes}u);
  for (var tile = group; tile < args.tiles; tile += groups) {
    let i = tile % args.strips * args.height + down - args.rimRows;
    let j = tile / args.strips * args.width + across - args.sweeps;
    ${each((c) => `var x${c} = ${load('last', `j + ${c}u`, isPacked)};`)}
    ${each((c) => `let rhs${c} = ${load('rhs', `j + ${c}u`, isPacked)};`)}
    let isInner = vec4u(i - 1u) + vec4u(0u, 1u, 2u, 3u) < vec4u(args.rows - 2u);
    for (var sweep = 0u; sweep < args.sweeps; sweep++) {
      lefts[t] = x0;
      rights[t] = x${columns - 1};
      ${unrolled(quads, (q) => `tops[${q}][t] = ${edge(q, 'x')};\nbottoms[${q}][t] = ${edge(q, 'w')};`)}
      workgroupBarrier();
      let left = rights[(t - ${lanes}u) % THREADS];
      let right = lefts[(t + ${lanes}u) % THREADS];
      ${unrolled(quads, (q) => `let above${q} = bottoms[${q}][(t - 1u) % THREADS];`)}
      ${unrolled(quads, (q) => `let below${q} = tops[${q}][(t + 1u) % THREADS];`)}
      workgroupBarrier();
      ${each(sweep)}
      ${each((c) => `x${c} = select(x${c}, new${c}, isInner & vec4(j + ${c}u - 1u < args.cols - 2u));`)}
    }
    if (down - args.rimRows < args.height && i < args.rows) {
      ${each((c) => `if (across + ${c}u - args.sweeps < args.width) { keep(i, j + ${c}u, x${c}); }`)}
    }
  }`;
  return { helpers, body };
}

/** Writes every cell of `next`, the boundary unchanged and the padding not at all. */
function pass({ rhs, rows, cols, ld, omega }: Relax, last: Span, next: Span, sweeps: number): Kernel {
  const { relaxThreads: threads, relaxLanes, relaxColumns } = TUNING;
  const rimRows = roundUp(sweeps, 4);
  const [height, width] = [4 * relaxLanes - 2 * rimRows, (relaxColumns * threads) / relaxLanes - 2 * sweeps];
  const strips = Math.ceil(rows / height);
  const tiles = strips * Math.ceil(cols / width);
  const type = ld % 4 === 0 ? 'vec4f' : 'f32';
  return {
    ...passCode(ld % 4 === 0),
    arrays: { last: reads(last, type), next: writes(next, type), rhs: reads(rhs, type) },
    integers: { rows, cols, ld, sweeps, rimRows, height, width, strips, tiles },
    factors: { omega },
    groups: groupsFor(tiles),
    threads,
  };
}

/**
 * Passes come in pairs, to the scratch grid and back. The simple kernel is the same code with one sweep in a pass,
 * since WGSL promises no two pieces of code the same rounding.
 */
export function planRelax(plan: Plan, command: Relax): void {
  const { x, scratch, sweeps } = command;
  const most = 2 * (command.kernel === 'simple' ? 1 : TUNING.relaxDepth);
  const thereAndBack = (count: number): void => {
    plan.add(pass(command, x, scratch, count - (count >> 1)));
    plan.add(pass(command, scratch, x, count >> 1));
  };
  if (sweeps >= most) plan.repeat(Math.floor(sweeps / most), () => thereAndBack(most));
  if (sweeps % most > 0) thereAndBack(sweeps % most);
}

/** A thread takes a cell. */
export function defectKernel({ x, rhs, rows, cols, ld, scratch }: Defect): Kernel {
  const cells = ['x[at]', 'rhs[at]', 'x[at - 1u]', 'x[at + 1u]', 'x[at - args.ld]', 'x[at + args.ld]'];
  return {
    arrays: { x: reads(x, 'f32'), rhs: reads(rhs, 'f32'), out: writes(scratch, 'f32') },
    integers: { rows, cols, ld, length: scratch.length },
    groups: groupsFor(scratch.length / TUNING.threads),
    helpers: DEFECT,
    body: /* wgsl */ `
  for (var at = group * THREADS + t; at < args.length; at += groups * THREADS) {
    var defect = 0.0;
    if (at % args.ld - 1u < args.rows - 2u && at / args.ld - 1u < args.cols - 2u) {
      defect = defectOf(${cells.map((cell) => `vec4f(${cell})`).join(', ')}).x;
    }
    out[at] = defect;
  }`,
  };
}
