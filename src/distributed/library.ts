/** The system's MPI library, through koffi. Open MPI's handles are addresses of its variables, and MPICH's are numbers. */
import { isMainThread } from 'node:worker_threads';
import { SparsolveError } from '../matrix/errors.js';
import { type Koffi, loadKoffi, type NativeLibrary, openLibrary } from '../runtime/native.js';
import { inOrderOfSearch } from './launcher.js';

/** MPICH stands for all that share its binary interface, such as Intel MPI, MVAPICH and Microsoft MPI. */
export type LibraryName = 'Open MPI' | 'MPICH';

type Handle = number;
type Memory = ArrayBufferView;
type Spread = [from: Memory, count: number, type: Handle, to: Memory, count: number, type: Handle];
type Transfer = [data: Memory, count: number, type: Handle, rank: number, tag: number, comm: Handle, request: Memory];

/** None reports a failure, because MPI's default handler of errors ends the job. */
interface Calls {
  MPI_Initialized(flag: Memory): void;
  MPI_Init_thread(argc: null, argv: null, required: number, provided: Memory): void;
  MPI_Finalize(): void;
  MPI_Abort(comm: Handle, code: number): void;
  MPI_Comm_rank(comm: Handle, rank: Memory): void;
  MPI_Comm_size(comm: Handle, size: Memory): void;
  MPI_Comm_split_type(comm: Handle, type: number, key: number, info: Handle, made: Memory): void;
  MPI_Comm_free(comm: Memory): void;
  MPI_Iallreduce(
    from: Memory,
    to: Memory,
    count: number,
    type: Handle,
    op: Handle,
    comm: Handle,
    request: Memory,
  ): void;
  MPI_Iallgather(...call: [...Spread, comm: Handle, request: Memory]): void;
  MPI_Ialltoall(...call: [...Spread, comm: Handle, request: Memory]): void;
  MPI_Isend(...call: Transfer): void;
  MPI_Irecv(...call: Transfer): void;
  MPI_Testall(count: number, requests: Memory, flag: Memory, statuses: number): void;
}

const SPREAD = 'void *, int, HANDLE, void *, int, HANDLE, HANDLE, void *';
const TRANSFER = 'void *, int, HANDLE, int, int, HANDLE, void *';

const PARAMETERS: Record<keyof Calls, string> = {
  MPI_Initialized: 'void *',
  MPI_Init_thread: 'void *, void *, int, void *',
  MPI_Finalize: '',
  MPI_Abort: 'HANDLE, int',
  MPI_Comm_rank: 'HANDLE, void *',
  MPI_Comm_size: 'HANDLE, void *',
  MPI_Comm_split_type: 'HANDLE, int, int, HANDLE, void *',
  MPI_Comm_free: 'void *',
  MPI_Iallreduce: 'void *, void *, int, HANDLE, HANDLE, HANDLE, void *',
  MPI_Iallgather: SPREAD,
  MPI_Ialltoall: SPREAD,
  MPI_Isend: TRANSFER,
  MPI_Irecv: TRANSFER,
  MPI_Testall: 'int, void *, void *, uintptr_t',
};

/** What a library's mpi.h defines, without the prefix MPI_. A name stands for the address of that variable. */
export const HEADERS = {
  'Open MPI': {
    HANDLE_BYTES: 8,
    COMM_WORLD: 'ompi_mpi_comm_world',
    INFO_NULL: 'ompi_mpi_info_null',
    BYTE: 'ompi_mpi_byte',
    DOUBLE: 'ompi_mpi_double',
    SUM: 'ompi_mpi_op_sum',
    MAX: 'ompi_mpi_op_max',
    STATUSES_IGNORE: 0,
    COMM_TYPE_SHARED: 0,
    THREAD_FUNNELED: 1,
  },
  MPICH: {
    HANDLE_BYTES: 4,
    COMM_WORLD: 0x44000000,
    INFO_NULL: 0x1c000000,
    BYTE: 0x4c00010d,
    DOUBLE: 0x4c00080b,
    SUM: 0x58000003,
    MAX: 0x58000001,
    STATUSES_IGNORE: 1,
    COMM_TYPE_SHARED: 1,
    THREAD_FUNNELED: 1,
  },
};

/** A loaded library. */
export interface Library extends Calls, Readonly<Record<keyof typeof HEADERS.MPICH, number>> {
  readonly name: LibraryName;
  /** Offers this thread's core to another. */
  yieldCore(): void;
}

const SHARED_OBJECTS = { 'Open MPI': ['libmpi.so.40'], MPICH: ['libmpich.so.12', 'libmpi.so.12'] };

/** Where the names differ from Linux's. macOS does not look in Homebrew's folder by itself. */
const FILES: Partial<Record<NodeJS.Platform, Record<LibraryName, string[]>>> = {
  darwin: {
    'Open MPI': ['libmpi.40.dylib', '/opt/homebrew/lib/libmpi.40.dylib'],
    MPICH: ['libmpi.12.dylib', '/opt/homebrew/lib/libmpi.12.dylib'],
  },
  win32: { 'Open MPI': [], MPICH: ['impi.dll', 'msmpi.dll'] },
};

/** The same on Linux and macOS. */
const RTLD_LAZY = 1;

const PACKAGES: Record<LibraryName, string> = { 'Open MPI': 'openmpi-bin libopenmpi-dev', MPICH: 'mpich libmpich-dev' };

/** The libraries that can talk to the launcher of this process, the likeliest first. Slurm's PMI serves both. */
function candidates({ OMPI_COMM_WORLD_SIZE, PMI_SIZE }: NodeJS.ProcessEnv): LibraryName[] {
  if (OMPI_COMM_WORLD_SIZE) return ['Open MPI'];
  return PMI_SIZE ? ['MPICH', 'Open MPI'] : ['Open MPI', 'MPICH'];
}

function whatToInstall(names: readonly LibraryName[]): string {
  if (process.platform === 'win32') return 'Microsoft MPI or Intel MPI';
  return names.map((name) => `${name} (on Debian: apt-get install ${PACKAGES[name]})`).join(' or ');
}

/** How many processes the launcher says that it has started. */
export function launchedRanks(): number {
  const { OMPI_COMM_WORLD_SIZE, PMI_SIZE, SLURM_STEP_NUM_TASKS } = process.env;
  return Number(OMPI_COMM_WORLD_SIZE ?? PMI_SIZE ?? SLURM_STEP_NUM_TASKS ?? 1);
}

function nameOf(library: NativeLibrary): LibraryName {
  try {
    library.symbol(HEADERS['Open MPI'].COMM_WORLD);
    return 'Open MPI';
  } catch {
    return 'MPICH';
  }
}

function bind(koffi: Koffi, file: string): Library {
  // Open MPI's plug-ins look for its symbols among the global ones.
  const library = openLibrary(koffi, file, { global: true });
  const name = nameOf(library);
  const handle = HEADERS[name].HANDLE_BYTES === 8 ? 'uint64' : 'int';
  const calls = Object.entries(PARAMETERS).map(([call, parameters]) => [
    call,
    library.func(`int ${call}(${parameters.replaceAll('HANDLE', handle)})`),
  ]);
  const constants = Object.entries(HEADERS[name]).map(([key, value]) => [
    key,
    typeof value === 'string' ? Number(koffi.address(library.symbol(value))) : value,
  ]);
  // MPI's library links to the C library, but on Windows a search for a symbol does not go on to such others.
  const isWindows = process.platform === 'win32';
  const yieldCore = isWindows
    ? openLibrary(koffi, 'kernel32.dll').func('int SwitchToThread()')
    : library.func('int sched_yield()');
  // koffi closes its handle as Node winds down, when Open MPI may have diverted munmap into itself. This one stays open.
  if (!isWindows) library.func('void *dlopen(const char *, int)')(file, RTLD_LAZY);
  return { name, yieldCore, ...Object.fromEntries([...calls, ...constants]) };
}

/** Loads the library that SPARSOLVE_MPI_LIBRARY names, or else the one that matches the launcher. */
export async function loadLibrary(): Promise<Library> {
  // Only the main thread sees the process exit or fail, and only it can set the environment of C code.
  if (!isMainThread) throw new SparsolveError('unavailable', 'sparsolve/mpi runs on the main thread, not in a worker');
  // UCX tries out its memory hooks by growing the C heap and shrinking it again. Where V8 has mapped its code right
  // behind the heap, only the shrinking succeeds, and cuts off memory that is in use.
  process.env.UCX_MEM_EVENTS ??= 'no';
  const koffi = loadKoffi('sparsolve/mpi');
  const names = candidates(process.env);
  const given = process.env.SPARSOLVE_MPI_LIBRARY;
  const failures: string[] = [];
  const files = names.flatMap((name) => (FILES[process.platform] ?? SHARED_OBJECTS)[name]);
  for (const file of given ? [given] : inOrderOfSearch(files)) {
    try {
      return bind(koffi, file);
    } catch (error) {
      failures.push((error as Error).message);
    }
  }
  const advice = `install ${whatToInstall(names)}, load your cluster's MPI module, or set SPARSOLVE_MPI_LIBRARY to its file`;
  throw new SparsolveError('unavailable', `no MPI library could be loaded; ${advice}. ${failures.join('. ')}`);
}
