// node scripts/build-wasm.js [--names] [NAME...]: compiles the WebAssembly modules, or those named, each into a
// binary.js of dist/. `--names` keeps the names of functions, for a profiler, which adds some 2 kB to a module.
import { mkdirSync, writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { binaryOf } from './compile-wasm.js';

/**
 * A module is `src/FOLDER/kernels/index.ts` and what that imports.
 * - `inlining: 'explicit'` inlines only the functions that are marked `// @inline`.
 * - `relaxed: true` adds a binary-relaxed.js, in which `ASC_FEATURE_RELAXED_SIMD` holds.
 * - `onlyF64: true` makes `ONLY_F64` hold, and the files begin with binary-f64.
 * - `packed: false` leaves it uncompressed, so that it can load without a wait.
 */
const MODULES = {
  heap: { folder: 'runtime', packed: false },
  multigrid: { folder: 'multigrid/host', inlining: 'explicit' },
  ordering: { folder: 'ordering' },
  cpu: { folder: 'backends/cpu', inlining: 'explicit' },
  'cpu-layout': { folder: 'backends/cpu/layout', inlining: 'explicit' },
  direct: { folder: 'direct', inlining: 'explicit', relaxed: true },
  'direct-f64': { folder: 'direct', inlining: 'explicit', relaxed: true, onlyF64: true },
  blocks: { folder: 'backends/cpu/blocks', inlining: 'explicit', relaxed: true },
  indices: { folder: 'device/indices' },
};

function write(folder, file, binary) {
  mkdirSync(`dist/${folder}`, { recursive: true });
  writeFileSync(`dist/${folder}/${file}`, `export const BINARY = ${JSON.stringify(binary)};\n`);
}

const { values, positionals: named } = parseArgs({ options: { names: { type: 'boolean' } }, allowPositionals: true });
const unknown = named.find((name) => !(name in MODULES));
if (unknown) throw new Error(`There is no module ${unknown}, only ${Object.keys(MODULES).join(', ')}`);

for (const [index, [name, { folder, relaxed, ...options }]] of Object.entries(MODULES).entries()) {
  if (named.length > 0 && !named.includes(name)) continue;
  const [entry, stem] = [`src/${folder}/kernels/index.ts`, options.onlyF64 ? 'binary-f64' : 'binary'];
  const settings = { ...options, ...values, place: index + 1 };
  write(folder, `${stem}.js`, await binaryOf(entry, settings));
  if (relaxed) write(folder, `${stem}-relaxed.js`, await binaryOf(entry, { ...settings, relaxed }));
}
