/** The commands on a basis. Subtracting and projecting are a kernel each, and each reads the basis once. */
import type { Append, Basis, Coordinates, Orthogonalize } from '../../../device/commands.js';
import { type Block, SLOT_BYTES } from '../../../device/storage.js';
import { joined, type Kernel, type Operands, reads, writes } from '../kernel.js';
import type { Plan } from '../plan.js';
import { TUNING } from '../tuning.js';
import { PARTIALS } from './control.js';
import { DOUBLES } from './doubles.js';
import { pairwise, unrolled } from './text.js';
import { singleTotal } from './totals.js';
import { doubleSum, elementwise, forEachPack, groupsOver, liveSum, store, tallied, weighing } from './vectors.js';

/** The threads that add up the parts of a projection, and the most parts, which they load one after another. */
const TEAM = 16;
const PROJECTING_GROUPS = 512;

const shapeOf = ({ length, size, stride }: Basis): Operands => ({ integers: { length, size, stride: stride / 4 } });

/** The slots of coordinates are `table[firstSlot() + j]`, for j below `args.count`. */
function tableOf({ table, row }: Coordinates, { basis, count }: Orthogonalize, access: typeof reads): Operands {
  return {
    arrays: { table: access(table.block, 'vec4u') },
    integers: { count, tableAt: table.offset / SLOT_BYTES, row: row ?? 0, rowLength: basis.size },
    helpers: 'fn firstSlot() -> u32 { return args.tableAt + args.row * args.rowLength; }',
  };
}

export function appendKernel({ basis, index, alpha, x, scaled }: Append): Kernel {
  const weight = weighing(scaled?.weight, 'vec4f', 'i');
  const arrays = { basis: writes(basis, 'vec4f'), x: reads(x, 'vec4f'), out: writes(scaled?.out, 'vec4f') };
  const statements = /* wgsl */ `
    if (args.index >= args.size) { return; }
    let vector = addTerms(vec4f(), args.alpha, x[i]);
    ${scaled ? `let weighted = ${weight.value} * vector;\n${store('out', 'weighted')}` : ''}
    ${store('basis', 'vector', 'args.index * args.stride + i')}`;
  const operands = joined(shapeOf(basis), { arrays, integers: { index }, factors: { alpha } }, weight);
  return elementwise(basis.length, operands, statements);
}

/** Workgroups round the coordinates together, a thread each, as often as they need the next lot. */
function subtraction(command: Orthogonalize, coordinates: Coordinates, partials: Block): Kernel {
  const { basis, w, square } = command;
  const arrays = { basis: reads(basis, 'vec4f'), w: writes(w, 'vec4f') };
  const helpers = `${DOUBLES}var<workgroup> factors: array<f32, THREADS>;`;
  const statements = /* wgsl */ `
    var rest = w[i];
    for (var j = 0u; j < lot; j += 4u) {
      ${unrolled(4, (k) => `let v${k} = basis[(first + min(j + ${k}u, lot - 1u)) * args.stride + i];`)}
      ${unrolled(4, (k) => `rest = select(rest, fma(vec4f(factors[j + ${k}u]), v${k}, rest), j + ${k}u < lot);`)}
    }
    ${square ? `if (first + lot == args.count) { tally.x += ${liveSum('rest * rest')}; }` : ''}
    ${store('w', 'rest')}`;
  const body = /* wgsl */ `
  for (var first = 0u; first < args.count; first += THREADS) {
    let lot = min(THREADS, args.count - first);
    if (t < lot) { factors[t] = bitcast<f32>(narrow(negated(table[firstSlot() + first + t].xy))); }
    workgroupBarrier();
    ${forEachPack(statements)}
    workgroupBarrier();
  }`;
  const operands = joined(shapeOf(basis), tableOf(coordinates, command, reads), { arrays, helpers });
  return tallied({ ...operands, groups: groupsOver(w.length, true), body, touchesSlots: true }, partials, [square]);
}

/** Leaves a partial sum for each workgroup and each four vectors. */
function projection({ basis, w, count }: Orthogonalize, partials: Block): Kernel {
  const groups = Math.min(
    groupsOver(w.length, true),
    PROJECTING_GROUPS,
    Math.floor(PARTIALS / Math.ceil(basis.size / 4)),
  );
  const arrays = { basis: reads(basis, 'vec4f'), w: reads(w, 'vec4f'), partials: writes(partials, 'vec4f') };
  const term = (k: number): string => liveSum(`basis[min(j + ${k}u, args.count - 1u) * args.stride + i] * w[i]`);
  const body = /* wgsl */ `
  for (var j = 0u; j < args.count; j += 4u) {
    var tally = vec4f();
    ${forEachPack(`tally += vec4f(${unrolled(4, term, ', ')});`)}
    let sums = total(t, tally);
    if (t == 0u) { partials[j / 4u * groups + group] = sums; }
  }`;
  const helpers = singleTotal(TUNING.threads);
  return { ...joined(shapeOf(basis), { arrays, integers: { count }, helpers }), groups, body };
}

/** One workgroup adds up the `parts` of each projection, a team to four vectors, and makes the summary. */
function gathering(command: Orthogonalize, coordinates: Coordinates, parts: number, partials: Block): Kernel {
  const { against, into } = command.summary ?? {};
  const operands = joined(tableOf(coordinates, command, writes), {
    arrays: { against: reads(against?.block, 'vec4u') },
    integers: { parts, againstAt: against && against.offset / SLOT_BYTES },
    helpers: 'var<workgroup> ofLane: array<vec4f, THREADS>;',
  });
  const statements = /* wgsl */ `
  for (var first = 0u; first < args.count; first += 4u * THREADS / ${TEAM}u) {
    let quad = first / 4u + t / ${TEAM}u;
    var tally = vec4f();
    for (var k = t % ${TEAM}u; k < args.parts && 4u * quad < args.count; k += ${TEAM}u) {
      tally += bitcast<vec4f>(partials[quad * args.parts + k]);
    }
    ofLane[t] = tally;
    workgroupBarrier();
    let j = first + t;
    if (t < 4u * THREADS / ${TEAM}u && j < args.count) {
      let projected = widen(bitcast<u32>(${pairwise(TEAM, (k) => `ofLane[t / 4u * ${TEAM}u + ${k}u][t % 4u]`)}));
      table[firstSlot() + j] = vec4u(projected, ZERO);
      share = plus(share, times(${against ? 'against[args.againstAt + j].xy' : 'projected'}, projected));
    }
    workgroupBarrier();
  }
  storageBarrier();`;
  const sums = into && ({ kind: 'double', into: [into] } as const);
  return { ...doubleSum(operands, statements, partials), groups: 1, sums, touchesSlots: true };
}

export function planOrthogonalize(plan: Plan, command: Orthogonalize): void {
  const { subtract, project, count } = command;
  const add = (kernel: Kernel): number => plan.add({ ...kernel, unlessZero: count });
  if (subtract) add(subtraction(command, subtract, plan.partials));
  if (project) add(gathering(command, project, add(projection(command, plan.partials)), plan.partials));
}
