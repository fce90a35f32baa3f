import { createRequire } from 'node:module';
import { afterEach, expect, test, vi } from 'vitest';
import { bindDriver } from '../../dist/backends/cuda/driver.js';
import { loadLibrary } from '../../dist/distributed/library.js';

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
  for (const name of ['SPARSOLVE_CUDA_LIBRARY', 'SPARSOLVE_MPI_LIBRARY', 'OMPI_COMM_WORLD_SIZE', 'PMI_SIZE']) {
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

test.each(['cuda', 'mpi'] as const)('a 32-bit process is refused %s before any library is loaded', async (what) => {
  const tried = pretend('win32', 4);
  expect(await failureOf(what)).toMatch(/64-bit/);
  expect(tried).toEqual([]);
});
