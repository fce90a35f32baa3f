/** What a back end can do, and at what cost. All of it is known before the back end is loaded. */
import { bytesOf, type DType, isComplex } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { entriesOf } from '../matrix/pattern.js';
import type { Matrix } from '../matrix/types.js';

/** Where work runs. Later releases may add back ends. */
export type BackendName = 'cuda' | 'webgpu' | 'cpu';

/** @internal Milliseconds: a fixed part, and a part for each million items. */
export type Cost = readonly [fixed: number, perMillion: number];

/** @internal */
export function msOf([fixed, perMillion]: Cost, items: number): number {
  return fixed + (perMillion * items) / 1e6;
}

/** @internal In f64, fitted to the benchmark of `auto`. The CPU's are for one thread, since bits may not depend on threads. */
export interface Costs {
  /** By entries. */
  readonly product: Cost;
  /** The same for a real stencil on a grid, if that has a faster layout. */
  readonly stencilProduct?: Cost;
  /** By rows: the rest of an iteration of CG with Jacobi. */
  readonly vectors: Cost;
  /** By rows: a vector's way to or from the host. */
  readonly transfer: Cost;
  /** By entries: a whole iteration of CG with Jacobi, where the solve stays on the chip. */
  readonly onChip?: { readonly mostEntries: number; readonly iteration: Cost };
  /** By entries. */
  readonly multigrid: { readonly setup: Cost; readonly cycle: Cost };
  /** By multiplications: a dense product with blocks of vectors. */
  readonly blocks: Cost;
  /** Present if it has direct methods. */
  readonly factors?: {
    /** By the entries of A. */
    readonly analysis: Cost;
    /** By the entries of the factors: all of a factorization but its arithmetic, and a solve. */
    readonly storage: Cost;
    readonly solve: Cost;
    readonly flopsPerMs: number;
    readonly mostBytes: number;
  };
}

/** @internal */
export interface BackendTraits {
  readonly name: BackendName;
  /** The types that it computes in. */
  readonly dtypes: readonly DType[];
  /** Its memory is the host's, so a step on the host costs no transfer. */
  readonly isHost: boolean;
  /** MPI ranks can work on it. */
  readonly runsOnRanks: boolean;
  /** The most that a device holds. Infinite where that is not known. */
  readonly memoryBytes: number;
  /** A matrix whose values take this many bytes is refused before any time is spent on it. */
  readonly tooManyBytes: number;
  /** The back ends that advice names for a type that this one lacks, and for a matrix that is too large. */
  readonly alternatives?: { readonly forType: string; readonly forSize?: string };
  readonly costs: Costs;
}

/** @internal Whether it can compute a true residual. If not, the CPU checks its solves. */
export function hasDoubles({ dtypes }: BackendTraits): boolean {
  return dtypes.includes('f64');
}

/** @internal Refuses a type that the back end would have to round. `what` is in the plural. */
export function checkComputable({ name, dtypes, alternatives }: BackendTraits, what: string, dtype: DType): DType {
  if (dtypes.includes(dtype)) return dtype;
  const rounded = isComplex(dtype) ? '' : `give dtype '${dtypes[0]}', or `;
  const refined = isComplex(dtype) ? '' : `; only a linear system from host arrays can be ${dtype}`;
  const cause = `${name} computes in ${dtypes.join(', ')}, and has no ${dtype} ${what}`;
  throw new SparsolveError('not-implemented', `${cause}: ${rounded}use ${alternatives?.forType}${refined}`);
}

/** @internal Refuses a matrix that is too large for the back end. */
export function checkHoldable({ name, tooManyBytes, alternatives }: BackendTraits, A: Matrix): void {
  const bytes = entriesOf(A) * bytesOf(A.dtype);
  if (bytes < tooManyBytes) return;
  const [size, limit] = [(bytes / 2 ** 30).toFixed(1), tooManyBytes / 2 ** 30];
  const cause = `A has ${size} GiB of values, which is too large for ${name}, whose limit is below ${limit} GiB`;
  throw new SparsolveError('too-large', alternatives?.forSize ? `${cause}: use ${alternatives.forSize}` : cause);
}
