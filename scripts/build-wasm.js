// node scripts/build-wasm.js [NAME...]: compiles the WebAssembly modules, or those named, each into a binary.js of dist/.
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { minifySync, transformWithOxc } from 'vite';
import { binaryOf } from './compile-wasm.js';

/**
 * A module is `src/FOLDER/kernels/index.ts` and what that imports.
 * - `inlining: 'explicit'` inlines only the functions that are marked `// @inline`.
 * - `relaxed: true` adds a binary-relaxed.js, in which `ASC_FEATURE_RELAXED_SIMD` holds.
 * - `packed: false` leaves it uncompressed, so that it can load without a wait.
 */
const MODULES = {
  heap: { folder: 'runtime', packed: false },
  multigrid: { folder: 'multigrid/host' },
  ordering: { folder: 'ordering' },
  cpu: { folder: 'backends/cpu', inlining: 'explicit' },
  direct: { folder: 'direct', inlining: 'explicit', relaxed: true },
};

function write(folder, file, name, value) {
  mkdirSync(`dist/${folder}`, { recursive: true });
  writeFileSync(`dist/${folder}/${file}`, `export const ${name} = ${JSON.stringify(value)};\n`);
}

const named = process.argv.slice(2);
const unknown = named.find((name) => !(name in MODULES));
if (unknown) throw new Error(`There is no module ${unknown}, only ${Object.keys(MODULES).join(', ')}`);

for (const [index, [name, { folder, relaxed, ...options }]] of Object.entries(MODULES).entries()) {
  if (named.length > 0 && !named.includes(name)) continue;
  const [entry, place] = [`src/${folder}/kernels/index.ts`, index + 1];
  write(folder, 'binary.js', 'BINARY', await binaryOf(entry, { ...options, place }));
  if (relaxed) write(folder, 'binary-relaxed.js', 'BINARY', await binaryOf(entry, { ...options, place, relaxed }));
}

const { code } = await transformWithOxc(readFileSync('src/runtime/worker.ts', 'utf8'), 'worker.ts');
write('runtime', 'worker-source.js', 'WORKER_SOURCE', minifySync('worker.js', code, { mangle: false }).code);
