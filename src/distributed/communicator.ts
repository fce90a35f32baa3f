/** What the solvers need of MPI, for one split matrix. */
import type { SparseOperations } from '../device/sparse.js';
import type { Resident } from '../device/storage.js';
import type { Workspace } from '../device/workspace.js';
import { partsOf } from '../matrix/dtype.js';
import type { CsrMatrix } from '../matrix/types.js';
import type { Communicator } from '../system/communicator.js';
import type { Share } from '../system/linear-system.js';
import { borderOf } from './border.js';
import { planHalo } from './halo.js';
import type { Coupled, DistributedMatrix } from './matrix.js';
import { SplitResident } from './product.js';
import type { Team } from './team.js';
import { JointWorkspace } from './workspace.js';

/** JSON has no Infinity. */
const INFINITE = 'Infinity';

async function gatherNumbers<T>(team: Team, value: T): Promise<T[]> {
  const texts = await team.gather(JSON.stringify([value], (_, part) => (part === Infinity ? INFINITE : part)));
  return texts.map((text) => JSON.parse(text, (_, part) => (part === INFINITE ? Infinity : part))[0]);
}

/** Made apart from `connectionsOf`, so that it keeps the matrix's coupling alive, and not its block. */
function communicatorOf(
  team: Team,
  starts: readonly number[],
  { boundary, ghosts, coupling }: Coupled,
  borderGhosts: Float64Array,
): Communicator {
  const { wire } = team;
  const own = starts[wire.rank + 1] - starts[wire.rank];
  return {
    size: wire.size,
    firstRow: starts[wire.rank],
    indexOf: (local) => (local < own ? starts[wire.rank] + local : borderGhosts[local - own]),
    gather: (value) => gatherNumbers(team, value),
    together: (work) => team.together(work),
    workspace: (backend, dtype, length) => new JointWorkspace(team, backend, dtype, length),
    async share(numbers): Promise<void> {
      const { wanted, outgoing, incoming } = await planHalo(team, starts, borderGhosts, 'f64');
      for (let k = 0; k < wanted.length; k++) outgoing.values[k] = numbers[wanted[k]];
      await team.exchange(outgoing.messages, incoming.messages);
      numbers.set(incoming.values, numbers.length - borderGhosts.length);
    },
    async join(resident: Resident, block: CsrMatrix, border: CsrMatrix, store: Workspace): Promise<Resident> {
      const values = border.values.subarray(0, coupling.colIdx.length * partsOf(border.dtype));
      const coupled = { boundary, ghosts, coupling: { ...coupling, values } };
      const halo = await planHalo(team, starts, ghosts, block.dtype);
      return SplitResident.upload(wire, halo, coupled, resident, store, block);
    },
    async sparseOperations(local, blockSize, workspace): Promise<SparseOperations> {
      const { SplitOperations } = await import('./multigrid/operations.js');
      return new SplitOperations({ team, local, editing: await local.editing() }, { starts, blockSize }, workspace);
    },
  };
}

/** What the rank adds to its block of A. */
export async function connectionsOf(team: Team, A: DistributedMatrix): Promise<Share> {
  const { border, ghosts } = await borderOf(team, A);
  const { block: _, ...coupled } = A.parts;
  return { border, communicator: communicatorOf(team, A.starts, coupled, ghosts) };
}
