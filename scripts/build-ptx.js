// Compiles the CUDA kernels to the gzipped PTX that is committed. Needs nvcc, and rebuilds only what is stale.
import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { gzipSync } from 'fflate';

const KERNELS = fileURLToPath(new URL('../src/backends/cuda/kernels', import.meta.url));
export const PTX = fileURLToPath(new URL('../src/backends/cuda/ptx', import.meta.url));

// The newest version that every CUDA 12 driver loads.
const PTX_VERSION = '8.0';
// Kernels write fma where they want it, so that their rounding is the same under every compiler.
const FLAGS = ['-std=c++17', '--fmad=false'];
const OLDEST_TARGET = '75';
const COMPILERS_AT_ONCE = 2;

const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

/**
 * Every module of a folder of kernels: FAMILY.cu for each of the scalar types that modules.json gives it. FAMILY-sm80 is
 * the same source for the tensor cores of that compute capability.
 */
export function listModules(kernels = KERNELS) {
  return Object.entries(readJson(join(kernels, 'modules.json'))).flatMap(([family, dtypes]) => {
    const [file, target = OLDEST_TARGET] = family.split(/-sm(?=\d+$)/);
    return dtypes.map((dtype) => ({
      name: `${family}.${dtype}`,
      source: join(kernels, `${file}.cu`),
      target,
      defines: [`-DSCALAR=${dtype}`, ...(target === OLDEST_TARGET ? [] : ['-DTENSOR_CORES'])],
    }));
  });
}

/** A hash of settings, a source file, and all that it includes, however indirectly, from its own or these folders. */
export function hashSources(source, folders, settings) {
  const hash = createHash('sha256').update(JSON.stringify(settings));
  const files = new Set([source]);
  for (const file of files) {
    const text = readFileSync(file, 'utf8').replaceAll('\r\n', '\n');
    hash.update(`\0${basename(file)}\0${text}`);
    for (const [, opening, name] of text.matchAll(/^\s*#\s*include\s*(["<])([^">]+)/gm)) {
      const searched = opening === '"' ? [dirname(file), ...folders] : folders;
      const found = searched.map((folder) => join(folder, name)).find(existsSync);
      if (found) files.add(found);
    }
  }
  return hash.digest('hex');
}

/** Awaits `work(item)` for every item, at most `limit` at a time. A failure is thrown once the rest have ended. */
export async function inParallel(items, limit, work) {
  const waiting = [...items];
  const failures = [];
  const drain = async () => {
    while (waiting.length > 0) await work(waiting.shift()).catch((error) => failures.push(error));
  };
  await Promise.all(Array.from({ length: limit }, drain));
  if (failures.length > 0) throw failures[0];
}

const fileOf = (module) => `${module.name}.ptx.gz`;
const flagsOf = (module) => [...FLAGS, `-arch=compute_${module.target}`, '-ptx', ...module.defines];
const hashOf = (module) => hashSources(module.source, [dirname(module.source)], [PTX_VERSION, flagsOf(module)]);

function readManifest(ptx) {
  const path = join(ptx, 'manifest.json');
  return existsSync(path) ? readJson(path) : {};
}

/** The modules whose PTX is missing, or was made from other sources or flags. */
export function staleModules(kernels = KERNELS, ptx = PTX) {
  const manifest = readManifest(ptx);
  const isFresh = (module) => manifest[module.name] === hashOf(module) && existsSync(join(ptx, fileOf(module)));
  return listModules(kernels).filter((module) => !isFresh(module));
}

async function compile(module) {
  const output = join(PTX, `${module.name}.ptx`);
  const { stderr } = await promisify(execFile)('nvcc', [
    ...flagsOf(module),
    '-I',
    KERNELS,
    module.source,
    '-o',
    output,
  ]);
  process.stderr.write(stderr);
  const text = readFileSync(output, 'utf8')
    .replace(/^\.version .*$/m, `.version ${PTX_VERSION}`)
    // Only a hint about which bytes of a load are used, which PTX 8.3 introduced.
    .replaceAll(/^\s*\.pragma "used_bytes_mask .*\n/gm, '');
  rmSync(output);
  // fflate gives the same bytes on every machine, which the system's zlib does not.
  const zipped = gzipSync(Buffer.from(`// module ${module.name}\n${text}`), { level: 9, mtime: 0 });
  writeFileSync(join(PTX, fileOf(module)), zipped);
}

async function build() {
  mkdirSync(PTX, { recursive: true });
  const modules = listModules();
  const hashes = readManifest(PTX);
  for (const file of readdirSync(PTX)) {
    if (file.endsWith('.ptx.gz') && !modules.map(fileOf).includes(file)) rmSync(join(PTX, file));
  }
  try {
    await inParallel(staleModules(), COMPILERS_AT_ONCE, async (module) => {
      const hash = hashOf(module);
      await compile(module);
      hashes[module.name] = hash;
      console.error(`built ${module.name}`);
    });
  } finally {
    const manifest = Object.fromEntries(modules.map(({ name }) => [name, hashes[name]]));
    writeFileSync(join(PTX, 'manifest.json'), `${JSON.stringify(manifest, null, 2)}\n`);
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  await build().catch((error) => {
    console.error(error.code === 'ENOENT' && error.path === 'nvcc' ? 'nvcc is not on the PATH' : error.message);
    process.exitCode = 1;
  });
}
