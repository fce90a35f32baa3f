/** A product of split matrices, such as a restriction and the move of its result onto fewer ranks. */
import type { Product } from '../device/commands.js';
import type { Step } from '../device/recording.js';
import type { Span } from '../device/storage.js';
import type { Workspace } from '../device/workspace.js';
import { JointResident, type SplitResident, times } from './product.js';

export class ChainedResident extends JointResident {
  readonly #factors: readonly SplitResident[];
  /** What each factor but the last gives. */
  readonly #between: readonly Span[];

  /** The first factor is applied first. It takes `store` over, which holds them. */
  constructor(factors: readonly SplitResident[], store: Workspace) {
    super(factors[0].block, store, factors[factors.length - 1].rows);
    this.#factors = factors;
    this.#between = factors.slice(0, -1).map(({ rows }) => store.vector(rows));
  }

  get bytes(): number {
    const parts = [...this.#factors, ...this.#between.map(({ block }) => block)];
    return parts.reduce((sum, { bytes }) => sum + bytes, 0);
  }

  stepsOf(command: Product): Step[] {
    const inputs = [command.x, ...this.#between];
    return this.#factors.flatMap((factor, k) =>
      factor.stepsOf(
        k < this.#between.length
          ? times(factor, inputs[k], this.#between[k])
          : { ...command, x: inputs[k], dotWith: command.dot && (command.dotWith ?? command.x) },
      ),
    );
  }
}
