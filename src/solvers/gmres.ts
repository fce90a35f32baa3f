/**
 * Restarted GMRES (Saad and Schultz, 1986), preconditioned from the right, for any square A. It is flexible (Saad,
 * 1993): unless M is diagonal, each M⁻¹v is kept, so M may change from call to call. A cycle is one round of the driver.
 *
 * Gram-Schmidt is classical and done twice. The pass that subtracts the first projection also takes the second, and
 * the second is subtracted only when it is large enough to matter, so an iteration mostly reads the basis twice.
 *
 * The device needs no rotations: if uᴴH = 0 and u₀ = 1, the residual's norm is β/‖u‖, and each column of H gives the
 * next entry of u. The host solves for x once, at the end of a cycle.
 */

import type { Basis } from '../device/commands.js';
import { Stop } from '../device/contract.js';
import { precondition } from '../device/linear.js';
import type { HostStep, Step } from '../device/recording.js';
import {
  add,
  conjugate,
  divide,
  increment,
  multiply,
  ratio,
  scalars,
  set,
  sqrt,
  subtract,
} from '../device/scalar-ops.js';
import { SLOT_BYTES, type Slot } from '../device/storage.js';
import type { Workspace } from '../device/workspace.js';
import { epsilonOf } from '../matrix/dtype.js';
import { recycled } from '../matrix/recycling.js';
import type { WorkContext } from '../runtime/context.js';
import { solveHessenberg } from './hessenberg.js';
import { endIteration, type Iteration, type System, stopAtMost, stopUnlessFinite } from './method.js';

/** A second projection below ε to this power, relative to what is left of the vector, is not subtracted. */
const NEGLIGIBLE_POWER = 2 / 3;

/** Where, in a copy of its block, the real part of the slot that lies `index` after this one is. */
const positionOf = (slot: Slot, index = 0): number => slot.offset / 8 + 2 * index;

/** What a cycle leaves for the host, in one block. Row k of a table, and entry k of a list, belong to iteration k. */
class CycleLog {
  readonly first: Slot;
  readonly second: Slot;
  /** How many entries of the second projection were subtracted: all or none. */
  readonly subtracted: Slot;
  /** The entry below the diagonal. */
  readonly below: Slot;
  /** β, and the number of iterations. */
  readonly beta: Slot;
  readonly count: Slot;
  /** Receives −y. */
  readonly solution: Slot;
  readonly #workspace: Workspace;
  readonly #size: number;
  readonly #room: Float64Array;
  readonly #mirror: Float64Array;
  /** The columns of H, kept from cycle to cycle, since making them takes longer than filling them. */
  readonly #columns: Float64Array[];

  constructor(workspace: Workspace, size: number) {
    const slots = 2 * size * size + 3 * size + 2;
    const block = workspace.block(slots * SLOT_BYTES);
    let used = 0;
    const take = (count: number): Slot => {
      used += count;
      return { block, offset: (used - count) * SLOT_BYTES };
    };
    [this.first, this.second] = [take(size * size), take(size * size)];
    [this.subtracted, this.below, this.solution] = [take(size), take(size), take(size)];
    [this.beta, this.count] = [take(1), take(1)];
    this.#workspace = workspace;
    this.#size = size;
    this.#room = recycled(Float64Array, 2 * size + 2);
    this.#mirror = recycled(Float64Array, 2 * slots);
    const all = recycled(Float64Array, size * (size + 3));
    this.#columns = Array.from({ length: size }, (_, k) => all.subarray(k * (k + 3), (k + 1) * (k + 4)));
    workspace.backend.write(block, 0, this.#mirror);
  }

  #column(k: number): Float64Array {
    const mirror = this.#mirror;
    const first = positionOf(this.first, k * this.#size);
    const second = positionOf(this.second, k * this.#size);
    const twice = mirror[positionOf(this.subtracted, k)] > 0;
    const column = this.#columns[k];
    for (let part = 0; part < 2 * k + 2; part++)
      column[part] = mirror[first + part] + (twice ? mirror[second + part] : 0);
    column[2 * k + 2] = mirror[positionOf(this.below, k)];
    column[2 * k + 3] = 0;
    return column;
  }

  /** Writes −scale·y to `solution`. */
  solve(scale: number): HostStep {
    const { backend, dtype } = this.#workspace;
    const run = async (context: WorkContext): Promise<void> => {
      await backend.read(this.first.block, 0, this.#mirror);
      context.check();
      const columns = Array.from({ length: this.#mirror[positionOf(this.count)] }, (_, k) => this.#column(k));
      const y = solveHessenberg(columns, -scale * this.#mirror[positionOf(this.beta)], epsilonOf(dtype), this.#room);
      backend.write(this.solution.block, this.solution.offset, y);
    };
    return { kind: 'host', waits: false, run };
  }
}

/** `restart` is at most the number of rows. */
export function gmres({ A, M, x, r, loop, workspace }: System, restart: number): Iteration {
  const size = Math.max(1, restart);
  const log = new CycleLog(workspace, size);
  const { beta, count: done } = log;
  const u: Slot = { block: workspace.block((size + 1) * SLOT_BYTES), offset: 0 };
  const { minusTiny, count, limit, uh, uu, entry, term } = workspace.slots(
    'minusTiny',
    'count',
    'limit',
    'uh',
    'uu',
    'entry',
    'term',
  );
  const { one, ww, length, hh, noise, again, norm } = workspace.slots(
    'one',
    'ww',
    'length',
    'hh',
    'noise',
    'again',
    'norm',
  );

  // A diagonal M is applied as a vector joins the basis. Any other needs that vector apart, and a basis of its own.
  const isDiagonal = 'weight' in M;
  const weight = isDiagonal ? M.weight : 1;
  const basis = workspace.basis(size);
  const directions: Basis = isDiagonal ? basis : workspace.basis(size);
  const [w, z] = [r, workspace.vector()];
  const v = isDiagonal ? z : workspace.vector();
  const extend: Step = {
    kind: 'append',
    basis,
    index: done,
    alpha: ratio(one, length),
    x: w,
    scaled: { out: v, weight },
  };
  const preconditioning: Step[] = isDiagonal
    ? []
    : [...precondition(M, v, z), { kind: 'append', basis: directions, index: done, alpha: 1, x: z }];
  const [first, second] = [log.first, log.second].map((table) => ({ table, row: done }));

  return {
    cycle: size,
    start: [
      { kind: 'dot', x: r, y: r, into: ww },
      scalars(
        [sqrt(length, ww), sqrt(beta, ww), set(done, 0), set(count, 1), set(limit, size)],
        [
          set(one, 1),
          set(minusTiny, -1e-100),
          set(u, 1),
          set(uu, 1),
          set(noise, epsilonOf(x.dtype) ** (2 * NEGLIGIBLE_POWER)),
        ],
      ),
      extend,
    ],
    step: [
      ...preconditioning,
      ...A.apply(z, w),
      { kind: 'orthogonalize', basis, count, w, project: first, summary: { into: uh, against: u } },
      { kind: 'orthogonalize', basis, count, w, subtract: first, square: ww, project: second, summary: { into: hh } },
      scalars(
        stopUnlessFinite(loop, ww, Stop.breakdown),
        [set(again, 0), multiply(term, noise, ww), { op: 'stopAtMost', into: again, a: term, b: hh, code: 1 }],
        [multiply(again, again, count), { op: 'store', into: log.subtracted, a: again, b: done }],
      ),
      { kind: 'orthogonalize', basis, count: again, w, subtract: second, square: ww },
      scalars(
        [sqrt(length, ww), { op: 'store', into: log.below, a: length, b: done }],
        // With nothing left of w the basis holds the solution, and the norm comes out as good as zero.
        subtract(term, minusTiny, length),
        [divide(entry, uh, term), conjugate(term, entry), { op: 'store', into: u, a: term, b: count }],
        [multiply(term, term, entry), add(uu, uu, term), sqrt(norm, uu), divide(norm, beta, norm)],
        [increment(done, done), increment(count, count)],
        endIteration(loop, norm),
        stopAtMost(loop, limit, done, Stop.restart),
      ),
      extend,
    ],
    finish: [
      log.solve(typeof weight === 'number' ? weight : 1),
      { kind: 'orthogonalize', basis: directions, count: done, w: x, subtract: { table: log.solution } },
      scalars(set(done, 0)), // The next round may stop before its start has run.
      ...(typeof weight === 'number' ? [] : [{ kind: 'multiply', out: x, x: weight, y: x } as const]),
    ],
  };
}
