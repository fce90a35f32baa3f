// Builds the stand-in driver, and every kernel module for it, into build/stand-in. Only what changed is compiled.
// Run as a program, it prints the library's path, which is the value for SPARSOLVE_CUDA_LIBRARY.
import { execFile, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { hashSources, inParallel, listModules } from '../../scripts/build-ptx.js';

const INCLUDE = fileURLToPath(new URL('include', import.meta.url));
const DRIVER = fileURLToPath(new URL('driver', import.meta.url));
const OUTPUT = fileURLToPath(new URL('../../build/stand-in', import.meta.url));
export const LIBRARY = join(OUTPUT, 'libcuda-stand-in.so');

// A shadow stack would forbid the switch between fibers.
const COMMON_FLAGS = ['-std=c++17', '-shared', '-fPIC', '-g1', '-fcf-protection=none'];
const DRIVER_FLAGS = ['-O2', '-Wall', '-Wextra', '-fno-semantic-interposition', '-pthread'];
const MODULE_FLAGS = [
  '-O1',
  '-ffp-contract=off',
  '-fno-strict-aliasing',
  '-fno-math-errno',
  '-fno-plt',
  '-fvisibility=hidden',
  '-fsanitize=alignment,bounds',
  '-fsanitize-undefined-trap-on-error',
];

/** Why the stand-in cannot be built on this machine, if it cannot. */
export function obstacle() {
  if (process.platform !== 'linux' || process.arch !== 'x64') return 'the stand-in driver needs Linux on x86-64';
  return spawnSync('g++', ['--version']).status === 0 ? undefined : 'the stand-in driver needs g++';
}

async function compile({ output, sources, folders, flags, libraries = [] }) {
  const options = [...COMMON_FLAGS, ...flags];
  const hash = sources.map((source) => hashSources(source, folders, options)).join('\n');
  const stamp = `${output}.hash`;
  if (existsSync(output) && existsSync(stamp) && readFileSync(stamp, 'utf8') === hash) return;
  // Another process may be loading the old file, or building the same one.
  const partial = `${output}.${process.pid}`;
  const includes = folders.map((folder) => `-I${folder}`);
  mkdirSync(OUTPUT, { recursive: true });
  const command = [...options, ...includes, ...sources, ...libraries, '-o', partial];
  const { stderr } = await promisify(execFile)('g++', command, { maxBuffer: Infinity });
  process.stderr.write(stderr);
  renameSync(partial, output);
  writeFileSync(stamp, hash);
}

/** Builds the driver and these modules, and returns the driver's path. */
export async function buildStandIn(modules = listModules()) {
  const driver = {
    output: LIBRARY,
    sources: readdirSync(DRIVER).flatMap((file) => (file.endsWith('.cpp') ? [join(DRIVER, file)] : [])),
    folders: [INCLUDE],
    flags: DRIVER_FLAGS,
    libraries: ['-ldl'],
  };
  const kernels = modules.map(({ name, source, defines }) => ({
    output: join(OUTPUT, `${name}.so`),
    sources: [source],
    folders: [INCLUDE, dirname(source)],
    flags: [...MODULE_FLAGS, ...defines, '-x', 'c++'],
  }));
  await inParallel([driver, ...kernels], availableParallelism(), compile);
  return LIBRARY;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  await buildStandIn().then(console.log, (error) => {
    console.error(obstacle() ?? error.message);
    process.exitCode = 1;
  });
}
