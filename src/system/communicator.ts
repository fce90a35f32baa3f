import type { Backend } from '../device/contract.js';
import type { SparseOperations } from '../device/sparse.js';
import type { Resident } from '../device/storage.js';
import type { Workspace } from '../device/workspace.js';
import type { DType } from '../matrix/dtype.js';
import type { CsrMatrix } from '../matrix/types.js';

/** How a process that holds some rows of A works with those that hold the rest. All of them make each call. */
export interface Communicator {
  /** The number of processes. */
  readonly size: number;
  /** Where this process's rows start in A. */
  readonly firstRow: number;
  /** The index in A of an own row or a ghost. */
  indexOf(local: number): number;
  /** A small value from each process, in their order. */
  gather<T>(value: T): Promise<T[]>;
  /** Runs work that fails in all processes or in none. */
  together<T>(work: () => Promise<T>): Promise<T>;
  /** Takes a number for each own row and each ghost, and sets the ghosts' to what their owners hold. */
  share(numbers: Float64Array): Promise<void>;
  /** A workspace whose sums, and whose products with a matrix from `join`, go over all processes. */
  workspace(backend: Backend, dtype: DType, length: number): Workspace;
  /** All of A for commands to name, from this process's block, on the device and on the host. It takes `store` over. */
  join(resident: Resident, block: CsrMatrix, border: CsrMatrix, store: Workspace): Promise<Resident>;
  /** The primitives for a matrix from `join` whose nodes have that many rows. They last as long as `local`. */
  sparseOperations(local: SparseOperations, blockSize: number, workspace: Workspace): Promise<SparseOperations>;
}

/** The value of each process. */
export async function gather<T>(communicator: Communicator | undefined, value: T): Promise<T[]> {
  return communicator ? communicator.gather(value) : [value];
}
