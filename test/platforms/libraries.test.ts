import { execFileSync } from 'node:child_process';
import { cpSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { bindDriver } from '../../dist/backends/cuda/driver.js';
import { loadLibrary } from '../../dist/distributed/library.js';
import { ROOT } from '../support/package.js';
import { scratchFolders } from '../support/scratch.js';

const newFolder = scratchFolders();
const koffi = createRequire(import.meta.url)('koffi');
const PLATFORM = process.platform;

/** A platform on which no library loads. Returns the files that are tried. */
function pretend(platform: string, pointerBytes = 8): string[] {
  const tried: string[] = [];
  const load = (file: string) => {
    tried.push(file);
    throw new Error('not found');
  };
  Object.defineProperty(process, 'platform', { value: platform });
  for (const name of ['SPARSOLVE_CUDA_LIBRARY', 'SPARSOLVE_MPI_LIBRARY', 'OMPI_COMM_WORLD_SIZE', 'PMI_SIZE', 'PATH']) {
    vi.stubEnv(name, '');
  }
  vi.spyOn(koffi, 'load').mockImplementation(load);
  vi.spyOn(koffi, 'sizeof').mockReturnValue(pointerBytes);
  return tried;
}

async function failureOf(what: 'cuda' | 'mpi') {
  const { code, message } = await (what === 'cuda' ? bindDriver() : loadLibrary()).catch((error) => error);
  expect(code).toBe('unavailable');
  return message;
}

afterEach(() => {
  Object.defineProperty(process, 'platform', { value: PLATFORM });
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

test.each([
  ['linux', 'cuda', /^libcuda.so.1$/, /not found/],
  ['win32', 'cuda', /^nvcuda.dll$/, /not found/],
  ['darwin', 'cuda', /libcuda/, /none for macOS/],
  ['linux', 'mpi', /^libmpi.so.40,libmpich.so.12,libmpi.so.12$/, /apt-get install/],
  ['win32', 'mpi', /^impi.dll,msmpi.dll$/, /install Microsoft MPI/],
  ['darwin', 'mpi', /^libmpi.40.dylib,.*,libmpi.12.dylib,/, /install Open MPI/],
] as const)('on %s, %s looks for %s', async (platform, what, files, advice) => {
  const tried = pretend(platform);
  expect(await failureOf(what)).toMatch(advice);
  expect(tried.join()).toMatch(files);
});

test("under Slurm's PMI, Open MPI is tried after MPICH", async () => {
  const tried = pretend('linux');
  vi.stubEnv('PMI_SIZE', '2');
  await failureOf('mpi');
  expect(tried).toEqual(['libmpich.so.12', 'libmpi.so.12', 'libmpi.so.40']);
});

/** An installation in a folder of its own, as conda's and Spack's are. Its launcher is a shell. */
function installation(launcher: string, library: string) {
  const prefix = realpathSync(newFolder());
  const [program, file] = [join(prefix, 'bin', launcher), join(prefix, library)];
  cpSync(realpathSync('/bin/sh'), program);
  cpSync(program, file);
  return { program, file };
}

/** The files that a rank tries, when it is started by this launcher through a script. */
function triedUnder(launcher: string, env: object): string[] {
  const script = `const tried = [];
    require('koffi').load = (file) => { tried.push(file); throw new Error('not found'); };
    import('./dist/distributed/library.js').then((it) => it.loadLibrary()).catch(() => console.log(tried.join()));`;
  const args = ['-c', `/bin/sh -c '"$0" -e "$1"; true' "$0" "$1"; true`, process.execPath, script];
  return execFileSync(launcher, args, { cwd: ROOT, env: { ...env }, encoding: 'utf8' })
    .trim()
    .split(',');
}

describe.runIf(PLATFORM === 'linux')('MPI from conda or Spack', () => {
  test.each([
    ['orterun', 'lib/libmpi.so.40', 'OMPI_COMM_WORLD_SIZE', 'libmpi.so.40'],
    ['hydra_pmi_proxy', 'lib64/libmpi.so.12', 'PMI_SIZE', 'libmpich.so.12'],
  ])("under %s, its own %s comes before the system's, and one on the PATH after", (launcher, library, size, system) => {
    const [own, other] = [installation(launcher, library), installation('mpiexec', library)];
    const tried = triedUnder(own.program, { [size]: '2', PATH: dirname(other.program) });
    expect([tried[0], tried[1], tried.at(-1)]).toEqual([own.file, system, other.file]);
  });

  test('Open MPI 5 names its folder, since its launcher may be installed apart', () => {
    const [launcher, { file }] = [installation('prte', 'lib/libprrte.so'), installation('mpirun', 'lib/libmpi.so.40')];
    const env = { OMPI_COMM_WORLD_SIZE: '2', OMPI_LIBDIR_LOC: dirname(file) };
    expect(triedUnder(launcher.program, env)).toEqual([file, 'libmpi.so.40']);
  });
});

test.each(['cuda', 'mpi'] as const)('a 32-bit process is refused %s before any library is loaded', async (what) => {
  const tried = pretend('win32', 4);
  expect(await failureOf(what)).toMatch(/64-bit/);
  expect(tried).toEqual([]);
});
