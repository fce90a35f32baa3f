/** What the coefficients of CG show of the condition number of M⁻¹A (Meurant and Tichý, 2019). */

import type { ScalarOp } from '../device/commands.js';
import type { Block, Slot } from '../device/storage.js';
import type { Workspace } from '../device/workspace.js';
import { recycled } from '../matrix/recycling.js';

/** The last iterations of a round are the ones that have met the small eigenvalues. */
const KEPT = 256;

/** A smaller coefficient has lost digits. They come so small where the entries of A are near the end of the range. */
const SMALLEST_NORMAL = 2 ** -1022;

export class Coefficients {
  readonly #workspace: Workspace;
  readonly #block: Block;
  readonly #mirror = recycled(Float64Array, 2 * KEPT);

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
    this.#block = workspace.block(this.#mirror.byteLength);
  }

  /** Keeps ρ = rᴴM⁻¹r and pᴴAp of an iteration. */
  log(iteration: Slot, rz: Slot, pq: Slot): ScalarOp[] {
    const block = this.#block;
    return [rz, pq].map((a, k) => ({
      op: 'log',
      into: { block, offset: 8 * KEPT * k },
      a,
      b: iteration,
      capacity: KEPT,
    }));
  }

  read(): Promise<void> {
    return this.#workspace.backend.read(this.#block, 0, this.#mirror);
  }

  /**
   * A lower bound, after `read`, from the first `count` iterations. With α = ρ / pᴴAp, no 1/α exceeds the largest
   * eigenvalue, and no Rayleigh quotient of a direction p is under the least. That quotient is 1/(αν), with ν = ρₖ·Σ 1/ρⱼ.
   */
  condition(count: number): number {
    let [nu, before, largest, inverseOfLeast] = [0, 1, 0, 0];
    for (let k = Math.max(0, count - KEPT); k < count; k++) {
      const [rho, pq] = [this.#mirror[k % KEPT], this.#mirror[KEPT + (k % KEPT)]];
      if (!(Math.min(Math.abs(rho), Math.abs(pq)) >= SMALLEST_NORMAL)) break;
      const alpha = Math.abs(rho / pq);
      nu = nu === 0 ? 1 : 1 + nu * (rho / before);
      before = rho;
      largest = Math.max(largest, 1 / alpha);
      inverseOfLeast = Math.max(inverseOfLeast, alpha * nu);
    }
    return largest * inverseOfLeast;
  }
}
