/** Adds up the ranks' parts of the sums that commands have left in slots, all that are due in one reduction. */
import type { Command, Coordinates, Orthogonalize } from '../device/commands.js';
import type { Guard } from '../device/contract.js';
import type { HostStep } from '../device/recording.js';
import { type Block, SLOT_BYTES, type Slot } from '../device/storage.js';
import type { Workspace } from '../device/workspace.js';
import { doubles, type Wire } from './wire.js';

/** A slot that holds a rank's part. With `count`, only while that slot is not zero. */
export interface Part {
  readonly slot: Slot;
  readonly kind: 'sum' | 'norm2' | 'normInf';
  readonly count?: Slot;
}

/** A rank's parts of the projections on a basis, which were sent to `scratch` in place of their `target`. */
export interface Projection {
  readonly scratch: Block;
  readonly target: Coordinates;
  readonly size: number;
  readonly count: Slot;
  /** Receives the sum of their squares, which has no parts. */
  readonly squares?: Slot;
}

/** Norms beyond this power of two, either way, are scaled by the next before they are squared (Blue, 1978). */
const SAFE = 2 ** 400;
const RESCALE = 2 ** 600;

/** The doubles that a part takes in a reduction: a complex number, or a small, a medium and a large square. */
const WIDTH = 3;

/** The parts that a command leaves, but for its projections. */
export function partsLeftBy(command: Command): Part[] {
  const sums = (slots: (Slot | undefined)[], count?: Slot): Part[] =>
    slots.flatMap((slot) => (slot ? [{ slot, kind: 'sum', count }] : []));
  switch (command.kind) {
    case 'combine':
      return sums([command.squares?.plain, command.squares?.weighted, command.dot?.into]);
    case 'dot':
      return sums([command.into]);
    case 'product':
      return sums([command.dot, command.square]);
    case 'orthogonalize':
      return sums([command.square, command.summary?.against && command.summary.into], command.count);
    case 'residual':
      return command.errors
        ? [command.errors.normwise, command.errors.componentwise].map((slot) => ({ slot, kind: 'normInf' }))
        : [];
    case 'reduce': {
      const { reduction, into: slot } = command;
      return [{ slot, kind: reduction === 'norm2' || reduction === 'normInf' ? reduction : 'sum' }];
    }
    default:
      return [];
  }
}

/** Takes scratch memory for a command's projections. */
export function projectionOf(command: Orthogonalize, target: Coordinates, workspace: Workspace): Projection {
  const { basis, count, summary } = command;
  const squares = summary?.against ? undefined : summary?.into;
  return { scratch: workspace.block(basis.size * SLOT_BYTES), target, size: basis.size, count, squares };
}

/** A step that ends the run if the guard has closed, which it has then done on all ranks. */
export class Summation implements HostStep {
  readonly kind = 'host';
  readonly waits = false;
  readonly #wire: Wire;
  readonly #workspace: Workspace;
  readonly #guard: Guard | undefined;
  readonly #parts: readonly Part[];
  readonly #projection: Projection | undefined;
  /** The workspace's scalars. */
  readonly #bank: Float64Array;
  readonly #row = new Float64Array(1);
  /** This rank's sums and then its projections, and the same of all ranks. */
  readonly #sums: readonly [own: Float64Array, all: Float64Array];
  readonly #largest: readonly [own: Float64Array, all: Float64Array];

  /** The slots of the parts, their counts and the guard are among the workspace's own. */
  constructor(wire: Wire, workspace: Workspace, guard: Guard | undefined, parts: Part[], projection?: Projection) {
    this.#wire = wire;
    this.#workspace = workspace;
    this.#guard = guard;
    this.#parts = parts;
    this.#projection = projection;
    this.#bank = new Float64Array(workspace.history.offset / 8);
    const length = WIDTH * parts.length + 2 * (projection?.size ?? 0);
    this.#sums = [doubles(length), doubles(length)];
    this.#largest = [doubles(parts.length), doubles(parts.length)];
  }

  async run(): Promise<boolean> {
    const { backend, history } = this.#workspace;
    const [wire, guard, projection] = [this.#wire, this.#guard, this.#projection];
    const reading = backend.read(history.block, 0, this.#bank);
    await (projection ? Promise.all([reading, ...this.#readProjection(projection)]) : reading);
    if (guard && (this.#value(guard.slot) === 0) !== (guard.runWhile === 'zero')) return true;

    const projected = projection ? this.#value(projection.count) : 0;
    // A rank without rows runs no kernels, so its parts stay zero.
    const hasRows = this.#workspace.length > 0;
    let [anySum, anyLargest] = [projected > 0, false];
    this.#sums[0].fill(0, WIDTH * this.#parts.length + 2 * projected);
    for (const [k, part] of this.#parts.entries()) {
      if (!this.#isDue(part)) continue;
      if (hasRows) this.#pack(part, k);
      if (part.kind === 'normInf') anyLargest = true;
      else anySum = true;
    }
    if (!anySum && !anyLargest) return false;
    if (anySum) wire.reduce('SUM', ...this.#sums);
    if (anyLargest) wire.reduce('MAX', ...this.#largest);
    await wire.finish();

    for (const [k, part] of this.#parts.entries()) if (this.#isDue(part)) this.#unpack(part, k);
    if (projection && projected > 0) this.#writeProjection(projection, projected);
    backend.write(history.block, 0, this.#bank);
    return false;
  }

  #value(slot: Slot): number {
    return this.#bank[slot.offset / 8];
  }

  #isDue({ count }: Part): boolean {
    return !count || this.#value(count) !== 0;
  }

  #pack({ slot, kind }: Part, k: number): void {
    const [value, [own], at] = [this.#value(slot), this.#sums, WIDTH * k];
    if (kind === 'sum') {
      own[at] = value;
      own[at + 1] = this.#bank[slot.offset / 8 + 1];
    } else if (kind === 'norm2') {
      const range = value < 1 / SAFE ? 0 : value > SAFE ? 2 : 1;
      own.fill(0, at, at + WIDTH)[at + range] = (value * [RESCALE, 1, 1 / RESCALE][range]) ** 2;
    } else {
      // MPI does not say what the larger of NaN and a number is.
      this.#largest[0][k] = Number.isNaN(value) ? Infinity : value;
    }
  }

  #unpack({ slot, kind }: Part, k: number): void {
    const [[, all], at] = [this.#sums, WIDTH * k];
    if (kind === 'sum') this.#set(slot, all[at], all[at + 1]);
    else if (kind === 'normInf') this.#set(slot, this.#largest[1][k]);
    else
      this.#set(
        slot,
        Math.hypot(Math.sqrt(all[at]) / RESCALE, Math.sqrt(all[at + 1]), Math.sqrt(all[at + 2]) * RESCALE),
      );
  }

  #set({ offset }: Slot, real: number, imaginary = 0): void {
    this.#bank[offset / 8] = real;
    this.#bank[offset / 8 + 1] = imaginary;
  }

  #readProjection({ scratch, target: { row } }: Projection): Promise<void>[] {
    const { backend, length } = this.#workspace;
    const reads = length > 0 ? [backend.read(scratch, 0, this.#sums[0].subarray(WIDTH * this.#parts.length))] : [];
    return row ? [...reads, backend.read(row.block, row.offset, this.#row)] : reads;
  }

  #writeProjection({ target: { table }, size, squares }: Projection, count: number): void {
    const first = WIDTH * this.#parts.length;
    const coordinates = this.#sums[1].subarray(first, first + 2 * count);
    this.#workspace.backend.write(table.block, table.offset + this.#row[0] * size * SLOT_BYTES, coordinates);
    if (squares)
      this.#set(
        squares,
        coordinates.reduce((sum, part) => sum + part * part, 0),
      );
  }
}
