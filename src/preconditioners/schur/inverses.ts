/** Approximate inverses of host matrices, on the solver's device. */

import { type Preconditioner, precondition } from '../../device/linear.js';
import type { Step } from '../../device/recording.js';
import type { Resident } from '../../device/storage.js';
import { Workspace } from '../../device/workspace.js';
import { randomValues } from '../../gallery/random.js';
import { identity } from '../../matrix/diagonal.js';
import { arrayTypeOf, type Values } from '../../matrix/dtype.js';
import { recycledAs, recycledZeros } from '../../matrix/recycling.js';
import type { CsrMatrix } from '../../matrix/types.js';
import { type Multigrid, multigrid } from '../../multigrid/index.js';
import type { MultigridSettings } from '../../multigrid/settings.js';
import { reciprocalsOf } from '../../system/transformation.js';
import type { BuildRequest } from '../contract.js';

/** A cycle diverges if so many of them leave a random error larger than it was. */
const TRIAL_CYCLES = 8;

/** A multigrid cycle, with the workspace that holds it. */
export interface Cycled extends Multigrid {
  readonly A: Resident;
  readonly workspace: Workspace;
}

/** The hierarchies of one set-up, by names of its choice. */
export type Hierarchies = Map<string, Multigrid>;

export class Inverses {
  readonly hierarchies: Hierarchies = new Map();
  readonly #request: BuildRequest;
  readonly #earlier: Hierarchies | undefined;

  /** Those that were made `earlier` lend their aggregates. */
  constructor(request: BuildRequest, earlier?: Hierarchies) {
    this.#request = request;
    this.#earlier = earlier;
  }

  /** In the type of the workspace, which owns the result. */
  async upload(A: CsrMatrix, productsOnly = true, workspace = this.#request.workspace): Promise<Resident> {
    const { backend, dtype } = workspace;
    const rounded = A.dtype === dtype ? A : { ...A, dtype, values: recycledAs<Values>(arrayTypeOf(dtype), A.values) };
    return workspace.adopt(await backend.upload(rounded, { productsOnly, context: this.#request.context }));
  }

  async cycle(name: string, matrix: CsrMatrix, coarsening?: MultigridSettings['coarsening']): Promise<Cycled> {
    const { workspace: owner, threads, context } = this.#request;
    const workspace = owner.adopt(new Workspace(owner.backend, owner.dtype, matrix.rows));
    const A = await this.upload(matrix, false, workspace);
    const built = await multigrid(
      A,
      { blockSize: 1, threads, coarsening },
      workspace,
      context,
      this.#earlier?.get(name),
    );
    if ('singularRow' in built) {
      // Its diagonal has cancelled, or has left the range of the type. The iteration shows whether the rest is enough.
      workspace.dispose();
      return this.cycle(`${name}, replaced`, identity(matrix.rows), 'none');
    }
    this.hierarchies.set(name, built);
    return { ...built, A, workspace };
  }

  /** A diagonal matrix needs no cycle. */
  async of(name: string, A: CsrMatrix): Promise<Preconditioner> {
    const isDiagonal = A.colIdx.length === A.rows && A.colIdx.every((j, i) => j === i && A.rowPtr[i] === i);
    if (!isDiagonal) return (await this.cycle(name, A)).M;
    return { weight: this.#request.workspace.diagonal(reciprocalsOf(A.values as Float64Array)) };
  }

  /** One cycle on a host vector. */
  async apply({ M, workspace: { backend, dtype, length } }: Cycled, load: Float64Array): Promise<Values> {
    return this.#inScratch(length, async (scratch) => {
      const [z, result] = [scratch.vector(), recycledZeros(dtype, length)];
      await scratch.record(precondition(M, scratch.diagonal(load), z)).run(1, this.#request.context);
      await backend.read(z.block, 0, result);
      return result;
    });
  }

  async diverges({ M, A }: Cycled): Promise<boolean> {
    return this.#inScratch(A.rows, async (scratch) => {
      const [error, [r, z]] = [scratch.vectorOf(randomValues(A.dtype, A.rows, 1)), scratch.vectors(2)];
      const { before, after } = scratch.slots('before', 'after');
      scratch.backend.submit([{ kind: 'dot', x: error, y: error, into: before }]);
      const steps: Step[] = [
        { kind: 'product', matrix: A, x: error, y: r, alpha: 1, beta: 0 },
        ...precondition(M, r, z),
        { kind: 'combine', out: error, alpha: 1, x: error, beta: -1, y: z, squares: { plain: after } },
      ];
      await scratch.record(steps).run(TRIAL_CYCLES, this.#request.context);
      await scratch.read();
      return !(scratch.value(after) < scratch.value(before));
    });
  }

  /** If the work fails, the solver's workspace frees the scratch. */
  async #inScratch<T>(length: number, work: (scratch: Workspace) => Promise<T>): Promise<T> {
    const { workspace, context } = this.#request;
    const scratch = workspace.adopt(new Workspace(workspace.backend, workspace.dtype, length));
    const result = await work(scratch);
    context.check();
    scratch.dispose();
    return result;
  }
}
