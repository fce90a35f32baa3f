/** Starts ranks on this machine alone, under either library. The benchmarks and the tests share it. */
import { spawnSync } from 'node:child_process';

/** The two binary interfaces of MPI. */
export type LibraryName = 'Open MPI' | 'MPICH';

/** Debian gives each launcher a name of its own. Any other system has one `mpirun`. */
const LAUNCHERS = {
  'Open MPI': { names: ['mpirun.openmpi', 'mpirun'], version: /Open MPI|OpenRTE/ },
  MPICH: { names: ['mpirun.mpich', 'mpirun'], version: /HYDRA/ },
};

/** Allows root, as in a container, and keeps all traffic to shared memory and the loopback interface. */
export const LOCAL_ENVIRONMENT = {
  OMPI_ALLOW_RUN_AS_ROOT: '1',
  OMPI_ALLOW_RUN_AS_ROOT_CONFIRM: '1',
  OMPI_MCA_pml: 'ob1',
  OMPI_MCA_btl: 'self,vader',
  // Containers often forbid reading another process's memory.
  OMPI_MCA_btl_vader_single_copy_mechanism: 'none',
  OMPI_MCA_oob_tcp_if_include: 'lo',
  UCX_TLS: 'self,sm',
};

/** The library whose jobs a command starts. */
export function libraryOf(launcher: string): LibraryName | undefined {
  const version = spawnSync(launcher, ['--version'], { encoding: 'utf8' }).stdout ?? '';
  return (Object.keys(LAUNCHERS) as LibraryName[]).find((library) => LAUNCHERS[library].version.test(version));
}

/** The command that starts a library's jobs, if it is installed. */
export function findLauncher(library: LibraryName): string | undefined {
  return LAUNCHERS[library].names.find((name) => libraryOf(name) === library);
}

/** The launcher's arguments, up to the program. Ranks may outnumber cores, and are bound to none. */
export function launchArguments(library: LibraryName, ranks: number): string[] {
  const own = library === 'Open MPI' ? ['--oversubscribe', '--bind-to', 'none'] : ['-hosts', '127.0.0.1'];
  return [...own, '-n', String(ranks)];
}
