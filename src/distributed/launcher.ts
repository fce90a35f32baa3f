/** Where the launcher of this job keeps its libraries. Those of conda and Spack are not on the loader's path. */
import { existsSync, readFileSync, readlinkSync, realpathSync } from 'node:fs';
import { basename, delimiter, dirname, join } from 'node:path';

/** What starts ranks on a machine, for Open MPI 4 and 5, and for MPICH and its relatives. */
const LAUNCHER = /^(mpirun|mpiexec|orterun|orted|prte|hydra_)/;

/** Beside `bin`. Intel MPI has the last. */
const LIBRARY_FOLDERS = ['lib', 'lib64', 'lib/release'];

/** The nearest launcher above this process. A script or `npx` may lie between. Only Linux tells. */
function launcherAbove(): string | undefined {
  try {
    for (let pid = process.ppid; pid > 0; ) {
      const program = readlinkSync(`/proc/${pid}/exe`);
      if (LAUNCHER.test(basename(program))) return program;
      pid = Number(/^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'latin1'))?.[1]);
    }
  } catch {
    // It belongs to another user, as Slurm's daemon does.
  }
  return undefined;
}

function launcherOnPath(): string | undefined {
  const paths = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  const found = paths.map((folder) => join(folder, 'mpiexec')).find(existsSync);
  return found && realpathSync(found);
}

function foldersBeside(program: string | undefined): string[] {
  return program ? LIBRARY_FOLDERS.map((folder) => join(dirname(program), '..', folder)) : [];
}

/**
 * The order in which to try libraries: those beside the launcher, those that the loader finds, and those beside the
 * `mpiexec` on the PATH. On macOS that stands for the launcher.
 */
export function inOrderOfSearch(files: readonly string[]): string[] {
  const within = (folders: string[]): string[] =>
    folders.flatMap((folder) => files.map((file) => join(folder, basename(file)))).filter(existsSync);
  // Open MPI 5's mpirun names its folder, and then becomes a program of PRRTE, which may be installed elsewhere.
  const { OMPI_LIBDIR_LOC: named } = process.env;
  const launcher = process.platform === 'darwin' ? launcherOnPath() : launcherAbove();
  const first = within([...(named ? [named] : []), ...foldersBeside(launcher)]);
  return [...new Set([...first, ...files, ...within(foldersBeside(launcherOnPath()))])];
}
