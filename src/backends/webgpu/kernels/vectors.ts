/** Elementwise commands and sums. A thread takes a pack of four values at a time, and each byte moves once. */
import type {
  Advance,
  Coefficient,
  Combine,
  Copy,
  Dot,
  Fill,
  Multiply,
  Reduce,
  Weight,
} from '../../../device/commands.js';
import type { Block, Slot, Span } from '../../../device/storage.js';
import { groupsFor, joined, type Kernel, type Operands, reads, writes } from '../kernel.js';
import { TUNING } from '../tuning.js';
import { DOUBLES } from './doubles.js';
import { DOUBLE_TOTAL, singleTotal } from './totals.js';

export type VectorCommand = Fill | Copy | Combine | Advance | Multiply | Dot | Reduce;

/** Declares which places of pack `i` lie within the vector. */
export const LIVE = 'let live = vec4u(4u * i) + vec4u(0u, 1u, 2u, 3u) < vec4u(args.length);';

/** The last pack of a vector may be partial: its other places are neither written nor summed. */
export function store(array: string, values: string, at = 'i'): string {
  return `if (live.w) { ${array}[${at}] = ${values}; }
    else { for (var k = 0u; k < args.length % 4u; k++) { ${array}[${at}][k] = ${values}[k]; } }`;
}

/** The sum of the live places of a pack. */
export const liveSum = (values: string): string => `sum4(select(vec4f(), ${values}, live))`;

/** A loop in which the thread visits each of its packs `i`. */
export const forEachPack = (statements: string): string => /* wgsl */ `
  for (var i = group * THREADS + t; 4u * i < args.length; i += groups * THREADS) {
    ${LIVE}
    ${statements}
  }`;

/** The workgroups for a vector. */
export const groupsOver = (length: number, isSumming: boolean): number =>
  groupsFor(length / (4 * TUNING.threads), isSumming);

/** Makes a kernel end by adding up the `tally` of its threads, component by component, if any sum is wanted. */
export function tallied(kernel: Kernel, partials: Block, into: readonly (Slot | undefined)[]): Kernel {
  if (!into.some(Boolean)) return kernel;
  const helpers = `var<private> tally: vec4f;${singleTotal(TUNING.threads)}`;
  return {
    ...kernel,
    ...joined(kernel, { arrays: { partials: writes(partials, 'vec4f') }, helpers }),
    sums: { kind: 'single', into },
    body: `${kernel.body}
  let sums = total(t, tally);
  if (t == 0u) { partials[group] = sums; }`,
  };
}

/** A kernel of statements for each pack. */
export function elementwise(length: number, operands: Operands, statements: string, isSumming = false): Kernel {
  const groups = groupsOver(length, isSumming);
  return { ...joined(operands, { integers: { length } }), groups, body: forEachPack(statements) };
}

/** The operands of a weight, and its value at an index of an array of this type. */
export function weighing(weight: Weight | undefined, type: string, at: string): Operands & { value: string } {
  if (typeof weight === 'object') return { arrays: { weights: reads(weight, type) }, value: `weights[${at}]` };
  return { factors: { weight }, value: `${type}(args.weight)` };
}

const packs = (vector: Span | undefined): ReturnType<typeof reads> => reads(vector, 'vec4f');

function combine(command: Combine, partials: Block): Kernel {
  const { out, third, squares, dot } = command;
  const all: [string, Coefficient | undefined, Span | undefined][] = [
    ['x', command.alpha, command.x],
    ['y', command.beta, command.y],
    ['z', third?.gamma, third?.z],
  ];
  const terms = all.filter(([, factor]) => factor);
  const weight = weighing(squares?.weighted && (squares.weight ?? 1), 'vec4f', 'i');
  const operands = joined(
    { arrays: { out: writes(out, 'vec4f'), partner: packs(dot?.with) } },
    ...terms.map(([name, factor, vector]) => ({ arrays: { [name]: packs(vector) }, factors: { [name]: factor } })),
    weight,
  );
  const statements = /* wgsl */ `
    var sum = vec4f();
    ${terms.map(([name]) => `sum = addTerms(sum, args.${name}, ${name}[i]);`).join('\n')}
    ${squares ? `tally.x += ${liveSum('sum * sum')};` : ''}
    ${squares?.weighted ? `tally.y += ${liveSum(`(${weight.value} * sum) * sum`)};` : ''}
    ${dot ? `tally.z += ${liveSum('partner[i] * sum')};` : ''}
    ${store('out', 'sum')}`;
  const kernel = elementwise(out.length, operands, statements, Boolean(squares ?? dot));
  return tallied(kernel, partials, [squares?.plain, squares?.weighted, dot?.into]);
}

function advance({ x, alpha, p, beta, z, weight }: Advance): Kernel {
  const w = weighing(weight, 'vec4f', 'i');
  const arrays = { x: writes(x, 'vec4f'), p: writes(p, 'vec4f'), z: packs(z) };
  const statements = /* wgsl */ `
    let moved = fma(vec4f(args.alpha), p[i], x[i]);
    let turned = fma(vec4f(args.beta), p[i], ${w.value} * z[i]);
    ${store('x', 'moved')}
    ${store('p', 'turned')}`;
  return elementwise(x.length, joined({ arrays, factors: { alpha, beta } }, w), statements);
}

/** A kernel whose statements leave each thread's `share` of a sum, or of a maximum, in double precision. */
export function doubleSum(
  operands: Operands,
  statements: string,
  partials: Block,
  wantsLargest = false,
): Operands & { body: string } {
  return {
    ...joined({ arrays: { partials: writes(partials, 'vec4u') }, helpers: DOUBLES + DOUBLE_TOTAL }, operands),
    body: /* wgsl */ `
  var share = ZERO;
  ${statements}
  let result = doubleTotal(t, share, ${wantsLargest});
  if (t == 0u) { partials[group] = vec4u(result, ZERO); }`,
  };
}

/** No square of an f32 leaves the range of a double, so nothing is scaled. */
function reduce({ reduction, x, into }: Reduce, partials: Block): Kernel {
  const isLargest = reduction === 'normInf';
  const term = { sum: 'value', norm1: 'magnitude(value)', norm2: 'times(value, value)', normInf: 'magnitude(value)' };
  const statements = forEachPack(/* wgsl */ `
    let bits = select(vec4u(), x[i], live);
    for (var k = 0; k < 4; k++) {
      let value = widen(bits[k]);
      share = merged(share, ${term[reduction]}, ${isLargest});
    }`);
  const operands = { arrays: { x: reads(x, 'vec4u') }, integers: { length: x.length } };
  return {
    ...doubleSum(operands, statements, partials, isLargest),
    // A workgroup's own total costs as much as 32 terms of a thread.
    groups: groupsOver(x.length / 8, true),
    sums: { kind: isLargest ? 'largest' : 'double', into: [into], wantsRoot: reduction === 'norm2' },
  };
}

export function vectorKernel(command: VectorCommand, partials: Block): Kernel {
  switch (command.kind) {
    case 'fill': {
      const operands = { arrays: { out: writes(command.out, 'vec4f') }, factors: { value: command.value } };
      return elementwise(command.out.length, operands, store('out', 'vec4f(args.value)'));
    }
    case 'copy': {
      const arrays = { out: writes(command.out, 'vec4u'), x: reads(command.x, 'vec4u') };
      return elementwise(command.out.length, { arrays }, store('out', 'x[i]'));
    }
    case 'multiply': {
      const arrays = { out: writes(command.out, 'vec4f'), x: packs(command.x), y: packs(command.y) };
      return elementwise(command.out.length, { arrays }, `let product = x[i] * y[i];\n${store('out', 'product')}`);
    }
    case 'dot': {
      const arrays = { x: packs(command.x), y: packs(command.y) };
      const kernel = elementwise(command.x.length, { arrays }, `tally.x += ${liveSum('x[i] * y[i]')};`, true);
      return tallied(kernel, partials, [command.into]);
    }
    case 'combine':
      return combine(command, partials);
    case 'advance':
      return advance(command);
    case 'reduce':
      return reduce(command, partials);
  }
}
