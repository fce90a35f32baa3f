/** Messages among the ranks. Every call starts an operation, and `finish` waits for all that have been started. */
import { setTimeout as sleep } from 'node:timers/promises';
import { SparsolveError } from '../matrix/errors.js';
import { nextTurn, TIME_SLICE_MS } from '../runtime/event-loop.js';
import { intFrom } from '../runtime/native.js';
import { type Library, type LibraryName, launchedRanks } from './library.js';

/** A wait polls flat out for this long. Then it offers its core to others, which ranks that share one depend on. */
const SPIN_MS = 0.02;
/** A rank that has waited this long is waiting for another's set-up, and naps between polls. */
const EAGER_MS = 200;

const TAG = 0;

/** Data for a rank, or room for data from it. */
export interface Message {
  readonly rank: number;
  readonly data: ArrayBufferView;
}

/** Zeros that MPI may keep the address of. A small typed array without a buffer of its own moves with the heap. */
export function doubles(count: number): Float64Array {
  return new Float64Array(new ArrayBuffer(8 * count));
}

/** MPI ends a process that initializes it twice. */
function initialize(mpi: Library): void {
  if (intFrom(mpi.MPI_Initialized)) {
    throw new SparsolveError('unavailable', 'MPI has been initialized by other code, but sparsolve/mpi must do that');
  }
  intFrom((provided) => mpi.MPI_Init_thread(null, null, mpi.THREAD_FUNNELED, provided));
}

function localRankIn(mpi: Library): number {
  const machine = new BigUint64Array(1);
  mpi.MPI_Comm_split_type(mpi.COMM_WORLD, mpi.COMM_TYPE_SHARED, 0, mpi.INFO_NULL, machine);
  const rank = intFrom((out) => mpi.MPI_Comm_rank(Number(machine[0]), out));
  mpi.MPI_Comm_free(machine);
  return rank;
}

/** Either one collective operation is under way, or two reductions, or one exchange. */
export class Wire {
  readonly library: LibraryName;
  readonly rank: number;
  readonly size: number;
  readonly localRank: number;
  readonly #mpi: Library;
  /** Room for a message to and from every rank. Each view starts at its own request. */
  readonly #requests: Uint8Array[];
  readonly #flag = new Int32Array(new ArrayBuffer(4));
  /** What each unfinished operation reads and writes, which must not be collected meanwhile. */
  readonly #inFlight: unknown[] = [];

  /** Initializes MPI, which a process can do once. */
  constructor(mpi: Library) {
    initialize(mpi);
    this.#mpi = mpi;
    this.library = mpi.name;
    this.rank = intFrom((out) => mpi.MPI_Comm_rank(mpi.COMM_WORLD, out));
    this.size = intFrom((out) => mpi.MPI_Comm_size(mpi.COMM_WORLD, out));
    if (this.size < launchedRanks()) {
      mpi.MPI_Finalize();
      const cause = `${launchedRanks()} processes were launched, but ${mpi.name} sees ${this.size}`;
      throw new SparsolveError('unavailable', `${cause}; set SPARSOLVE_MPI_LIBRARY to the launcher's own library`);
    }
    this.localRank = localRankIn(mpi);
    const requests = new ArrayBuffer(2 * this.size * mpi.HANDLE_BYTES);
    this.#requests = Array.from({ length: 2 * this.size }, (_, k) => new Uint8Array(requests, k * mpi.HANDLE_BYTES));
  }

  #request(memory: unknown): Uint8Array {
    return this.#requests[this.#inFlight.push(memory) - 1];
  }

  /** Every rank receives the same bits. */
  reduce(operation: 'SUM' | 'MAX', from: Float64Array, to: Float64Array): void {
    const mpi = this.#mpi;
    mpi.MPI_Iallreduce(from, to, from.length, mpi.DOUBLE, mpi[operation], mpi.COMM_WORLD, this.#request([from, to]));
  }

  /** `to` receives a part from each rank: all of its `from` (Iallgather), or this rank's share of it (Ialltoall). */
  spread(call: 'MPI_Iallgather' | 'MPI_Ialltoall', from: ArrayBufferView, to: ArrayBufferView): void {
    const [mpi, bytes] = [this.#mpi, to.byteLength / this.size];
    mpi[call](from, bytes, mpi.BYTE, to, bytes, mpi.BYTE, mpi.COMM_WORLD, this.#request([from, to]));
  }

  /** At most one message to each rank and one from it, of less than 2 GiB. */
  exchange(sends: readonly Message[], receives: readonly Message[]): void {
    const mpi = this.#mpi;
    for (const { rank, data } of receives) {
      mpi.MPI_Irecv(data, data.byteLength, mpi.BYTE, rank, TAG, mpi.COMM_WORLD, this.#request(data));
    }
    for (const { rank, data } of sends) {
      mpi.MPI_Isend(data, data.byteLength, mpi.BYTE, rank, TAG, mpi.COMM_WORLD, this.#request(data));
    }
  }

  /** Whether all operations have ended within that time. It blocks. */
  finishWithin(ms: number): boolean {
    const mpi = this.#mpi;
    for (const began = performance.now(); ; ) {
      mpi.MPI_Testall(this.#inFlight.length, this.#requests[0], this.#flag, mpi.STATUSES_IGNORE);
      if (this.#flag[0] !== 0) break;
      const waited = performance.now() - began;
      if (waited > ms) return false;
      if (waited > SPIN_MS) mpi.yieldCore();
    }
    this.#inFlight.length = 0;
    return true;
  }

  async finish(): Promise<void> {
    for (let waited = 0; !this.finishWithin(waited < EAGER_MS ? TIME_SLICE_MS : SPIN_MS); waited += TIME_SLICE_MS) {
      await (waited < EAGER_MS ? nextTurn() : sleep(1));
    }
  }

  finalize(): void {
    this.#mpi.MPI_Finalize();
  }

  /** Ends all ranks. */
  abort(code: number): void {
    this.#mpi.MPI_Abort(this.#mpi.COMM_WORLD, code);
  }
}
