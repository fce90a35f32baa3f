/** Compiles the libraries of peers on demand. They are kept in build/, by a hash of all that goes into them. */
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync } from 'node:fs';
import { cpus } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Skip } from '#built/cli/bench/compare.js';

export type LibraryName =
  | 'cuda-bicgstab.cu'
  | 'cuda-cg.cu'
  | 'cuda-products.cu'
  | 'cuda-relax.cu'
  | 'cuda-textbook.cu'
  | 'cudss.cu'
  | 'eigen.cpp'
  | 'eigen-frame.cpp'
  | 'loop.cpp'
  | 'mumps.cpp';

export const SOURCES = fileURLToPath(new URL('../../../bench/peers/', import.meta.url));
const CACHE = fileURLToPath(new URL('../../../build/peers/', import.meta.url));

/** A header of one of these being absent is a missing package, not a fault of the peer. */
const MISSING_HEADER = /(Eigen\/\w+|cusparse\.h|cublas_v2\.h|cudss\.h|dmumps_c\.h)(: No such file|' file not found)/;

async function execute(program: string, parameters: string[]): Promise<string> {
  try {
    const { stdout, stderr } = await promisify(execFile)(program, parameters, { maxBuffer: 2 ** 26 });
    return stdout + stderr;
  } catch (error) {
    const { code, stderr = '' } = error as NodeJS.ErrnoException & { stderr?: string };
    if (code === 'ENOENT') throw new Skip(`${program} is not installed`);
    const header = MISSING_HEADER.exec(stderr)?.[1];
    if (header) throw new Skip(`${program} cannot find ${header}`);
    throw new Error(`${program} failed: ${stderr.trim().slice(0, 600)}`);
  }
}

function foldersIn(variable: string): string[] {
  return (process.env[variable] ?? '').split(delimiter).filter(Boolean);
}

/** Python's packages of NVIDIA's libraries lack the unversioned name that -l looks for, so any version will do. */
function linkTo(name: string, folders: string[]): string[] {
  for (const folder of folders.filter((path) => existsSync(path))) {
    const [file] = readdirSync(folder)
      .filter((entry) => entry.startsWith(`lib${name}.so`))
      .sort();
    if (file) return [`-L${folder}`, `-l:${file}`, '-Xlinker', `-rpath=${folder}`];
  }
  return [`-l${name}`];
}

/** The libraries of the CUDA peers that do not use cuSPARSE and cuBLAS. */
const LINKED: Partial<Record<LibraryName, string[]>> = {
  'cuda-relax.cu': [],
  'cuda-textbook.cu': [],
  'cudss.cu': ['cudss'],
};

async function cudaFlags(name: LibraryName): Promise<string[]> {
  // A dry run tells where the toolkit's libraries are, which the loader may not know.
  const plan = await execute('nvcc', ['--dryrun', '-shared', join(SOURCES, name)]);
  const toolkit = [...plan.matchAll(/"-L([^"]+)"/g)].map((match) => match[1]).filter((path) => !path.endsWith('stubs'));
  const folders = [...foldersIn('SPARSOLVE_CUDA_LIBS'), ...toolkit];
  return [
    ...['-arch=native', '-Xcompiler', '-fPIC,-fvisibility=hidden'],
    ...foldersIn('SPARSOLVE_CUDA_INCLUDE').flatMap((folder) => ['-isystem', folder]),
    ...(LINKED[name] ?? ['cusparse', 'cublas']).flatMap((library) => linkTo(library, folders)),
  ];
}

function hostFlags(): string[] {
  const eigen = process.env.SPARSOLVE_EIGEN_INCLUDE ?? '/usr/include/eigen3';
  return ['-march=native', '-fPIC', '-fvisibility=hidden', '-isystem', eigen];
}

/** Returns the path of the shared library. `device` describes the GPU, for which native code is generated. */
export async function compile(name: LibraryName, device = '', ownFlags: string[] = []): Promise<string> {
  const [compiler, flags] = name.endsWith('.cu') ? ['nvcc', await cudaFlags(name)] : ['c++', hostFlags()];
  const parameters = ['-std=c++17', '-O3', '-DNDEBUG', '-shared', join(SOURCES, name), ...flags, ...ownFlags];
  const sources = readdirSync(SOURCES).filter((file) => file === name || /\.(h|cuh)$/.test(file));
  const texts = sources.map((file) => readFileSync(join(SOURCES, file), 'utf8'));
  const inputs = JSON.stringify([await execute(compiler, ['--version']), parameters, texts, device, cpus()[0]?.model]);
  const library = join(CACHE, `${name}.${createHash('sha256').update(inputs).digest('hex').slice(0, 16)}.so`);
  if (!existsSync(library)) {
    mkdirSync(CACHE, { recursive: true });
    const partial = `${library}.${process.pid}`;
    await execute(compiler, [...parameters, '-o', partial]);
    renameSync(partial, library);
  }
  return library;
}
