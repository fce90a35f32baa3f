/** The description of a kernel, and the WGSL around its body. */
import type { Coefficient } from '../../device/commands.js';
import type { Block, Slot, Span } from '../../device/storage.js';
import type { SUM_KINDS } from './kernels/control.js';
import { TERMS } from './kernels/text.js';
import { TUNING } from './tuning.js';

/** A block as an array in WGSL. */
export interface Binding {
  readonly block: Block;
  readonly type: string;
  readonly isWritten: boolean;
}

/** Arrays and arguments, by the names that the code uses. Those that are undefined are left out. */
export interface Operands {
  readonly arrays?: Record<string, Binding | undefined>;
  /** Each is a u32 in `args`. A negative number wraps around. */
  readonly integers?: Record<string, number | Slot | undefined>;
  /** Each is an f32 in `args`. */
  readonly factors?: Record<string, Coefficient | undefined>;
  /** Functions and variables outside `main`. */
  readonly helpers?: string;
}

/** The results of a kernel that leaves a partial sum for each workgroup. */
export interface Sums {
  readonly kind: Exclude<(typeof SUM_KINDS)[number], 'none'>;
  /** For each component. */
  readonly into: readonly (Slot | undefined)[];
  readonly wantsRoot?: boolean;
}

/** What one dispatch computes, and on what. */
export interface Kernel extends Operands {
  /** The statements of `main`. They know the thread `t`, its `group`, and the number of `groups`. */
  readonly body: string;
  /** The most that are useful. It also works with fewer. */
  readonly groups: number;
  readonly threads?: number;
  readonly sums?: Sums;
  /** It reads or writes slots itself. */
  readonly touchesSlots?: boolean;
  /** It does nothing if this is zero. */
  readonly unlessZero?: Slot;
}

function binding(isWritten: boolean): (memory: Block | Span | undefined, type: string) => Binding | undefined {
  return (memory, type) => memory && { block: 'block' in memory ? memory.block : memory, type, isWritten };
}

/** A binding that a kernel only reads. */
export const reads = binding(false);
/** A binding that a kernel may write. */
export const writes = binding(true);

/** The operands of several parts of a kernel. */
export function joined(...parts: readonly Operands[]): Operands {
  return {
    arrays: Object.assign({}, ...parts.map(({ arrays }) => arrays)),
    integers: Object.assign({}, ...parts.map(({ integers }) => integers)),
    factors: Object.assign({}, ...parts.map(({ factors }) => factors)),
    helpers: parts.map(({ helpers = '' }) => helpers).join('\n'),
  };
}

/** The workgroups for so many tiles, of which each then takes the same number, or one less. */
export function groupsFor(tiles: number, isSumming = false): number {
  const whole = Math.max(1, Math.ceil(tiles));
  return Math.ceil(whole / Math.ceil(whole / (isSumming ? TUNING.summingGroups : TUNING.groups)));
}

/** The entries that are defined. */
export function present<T>(record: Record<string, T | undefined> = {}): [string, T][] {
  return Object.entries(record).filter((entry): entry is [string, T] => entry[1] !== undefined);
}

/**
 * The whole shader, and the arrays that follow its arguments as bindings. WebGPU forbids a second binding of a buffer
 * that is written, so names for one block and type become one name.
 */
export function assemble(kernel: Kernel): { code: string; bindings: Binding[] } {
  const arrays = present(kernel.arrays).sort(([, a], [, b]) => Number(b.isWritten) - Number(a.isWritten));
  const distinct: [string, Binding][] = [];
  let text = `${kernel.helpers ?? ''}
@compute @workgroup_size(THREADS)
fn main(@builtin(local_invocation_index) t: u32, @builtin(workgroup_id) place: vec3u) {
  if (args.isClosed != 0u) { return; }
  let group = place.x;
  let groups = args.groups;
  ${kernel.body}
}`;
  for (const [name, array] of arrays) {
    const same = distinct.find(([, { block, type }]) => block.address === array.block.address && type === array.type);
    if (same) text = text.replace(new RegExp(`\\b${name}\\[`, 'g'), `${same[0]}[`);
    else distinct.push([name, array]);
  }
  const fields = [
    ...present(kernel.integers).map(([name]) => `${name}: u32`),
    ...present(kernel.factors).map(([name]) => `${name}: f32`),
  ];
  const declarations = distinct.map(
    ([name, { type, isWritten }], k) =>
      `@group(0) @binding(${k + 1}) var<storage, ${isWritten ? 'read_write' : 'read'}> ${name}: array<${type}>;`,
  );
  const code = `struct Arguments { isClosed: u32, groups: u32, ${fields.join(', ')} }
@group(0) @binding(0) var<uniform> args: Arguments;
${declarations.join('\n')}
const THREADS = ${kernel.threads ?? TUNING.threads}u;
const NONE = 0xffffffffu;${TERMS}${text}`;
  return { code, bindings: distinct.map(([, array]) => array) };
}
