// Compiles one module of AssemblyScript. Results are kept in build/wasm, under a hash of all that went into them.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { gunzipSync } from 'node:zlib';

const SCRIPT = fileURLToPath(import.meta.url);
const CACHE = resolve(SCRIPT, '../../build/wasm');
const COMPILER = resolve(SCRIPT, '../../node_modules/assemblyscript/package.json');

/** Modules share memories, so each has a place of this size for its static data, below the heap of `runtime/abi.ts`. */
const STATIC_BYTES = 16_384;
export const LAST_PLACE = 15;

/** A marked loop, `for (let i: usize = 0; i < END; i += STEP) {…}`, which ends at the brace under its `for`. */
const UNROLLED = /^( *)\/\/ @unroll\s+for \(let (\w+): usize = 0; \2 < (\d+); \2 \+= (\d+)\) \{(.*?)^\1\}/gms;

function unroll(_loop, _indent, name, end, step, body) {
  return Array.from({ length: end / step }, (_, k) => `{ const ${name}: usize = ${k * step};${body}}`).join('');
}

/** Kernels keep to the syntax of TypeScript, which has no decorators on functions but has `import type` and `.js`. */
function readFile(name, directory) {
  const path = resolve(directory, name);
  if (!existsSync(path)) return null;
  return readFileSync(path, 'utf8')
    .replace(UNROLLED, unroll)
    .replaceAll('// @inline', '@inline')
    .replace(/^import [^;]+;/gm, (statement) => statement.replaceAll('type ', '').replace(".js'", "'"));
}

/** The text of a file and of all that it imports, by path. */
function sourcesOf(path, found = new Map()) {
  if (found.has(path)) return found;
  found.set(path, readFileSync(path, 'utf8'));
  for (const [, name] of found.get(path).matchAll(/(?:from|import) '(\.[^']*)'/g)) {
    const target = resolve(dirname(path), name.replace(/\.js$/, ''));
    sourcesOf(existsSync(`${target}.ts`) ? `${target}.ts` : `${target}/index.ts`, found);
  }
  return found;
}

async function translate(entry, flags) {
  const { default: asc } = await import('assemblyscript/asc');
  let output;
  const { error } = await asc.main([entry, ...flags.trim().split(/\s+/)], {
    stderr: process.stderr,
    readFile,
    writeFile: (_name, contents) => {
      output = contents;
    },
  });
  if (error) throw error;
  return output;
}

/** Carries the constant arguments of inlined functions into the offsets of loads, before locals are merged. */
const PROPAGATE = `ssa-nomerge precompute-propagate vacuum dce remove-unused-brs
  remove-unused-names merge-blocks simplify-locals-nostructure vacuum ssa-nomerge optimize-added-constants-propagate`;

const FEATURES = 'Atomics SIMD128 SignExt NontrappingFPToInt MutableGlobals BulkMemory BulkMemoryOpt RelaxedSIMD';

/** Inlines nothing more: an engine optimises a hot function for its next call, so loops must stay in small ones. */
function optimise(binaryen, module) {
  binaryen.setOptimizeLevel(2);
  binaryen.setShrinkLevel(0);
  binaryen.setOneCallerInlineMaxSize(0);
  // The size of an array's indexing operators, which are functions.
  binaryen.setAlwaysInlineMaxSize(8);
  module.runPasses(['remove-unused-brs', 'vacuum', 'simplify-locals', 'vacuum', 'inlining']);
  // Lets constants under 1024 that are added to an address become the offset of the load or store.
  binaryen.setLowMemoryUnused(true);
  module.runPasses(`${PROPAGATE} ${PROPAGATE}`.split(/\s+/));
  module.optimize();
}

async function compile(entry, { place, relaxed, inlining, onlyF64, names }) {
  // The warnings are about vectors that JavaScript never sees (112), and about 64-bit addresses (201).
  const flags = `--outFile kernels.wasm --runtime stub --noAssert --debug --uncheckedBehavior always --use abort=
    --disableWarning 112 --disableWarning 201 --enable simd,threads${relaxed ? ',relaxed-simd' : ''}
    --importMemory --noExportMemory --sharedMemory --initialMemory 4 --maximumMemory 65536
    --use ONLY_F64=${Number(onlyF64)} --memoryBase ${place * STATIC_BYTES} ${inlining === 'explicit' ? '' : '-O3'}`;
  const { default: binaryen } = await import('assemblyscript/binaryen');
  const module = binaryen.readBinary(await translate(entry, flags));
  module.setFeatures(FEATURES.split(' ').reduce((all, name) => all | binaryen.Features[name], 0));
  binaryen.setDebugInfo(names);
  if (inlining === 'explicit') optimise(binaryen, module);
  // Gzip looks back only 32 kB, and this puts the instances of a generic function side by side.
  module.runPasses(['reorder-functions-by-name', 'reorder-locals']);
  if (!module.validate()) throw new Error(`${entry} is not valid WebAssembly`);
  for (let k = 0; k < module.getNumDataSegments(); k++) {
    const { offset, data } = module.getDataSegmentInfo(module.getDataSegmentByIndex(k));
    if (place > LAST_PLACE || offset + data.byteLength > (place + 1) * STATIC_BYTES) {
      throw new Error(`The static data of ${entry} does not fit its place`);
    }
  }
  return module.emitBinary();
}

/** Zopfli writes gzip that is 5% shorter than zlib's best. More iterations gain a few bytes. */
async function pack(bytes) {
  const { gzipAsync } = await import('@gfx/zopfli');
  return gzipAsync(bytes, { numiterations: 3 });
}

async function packedModule(entry, options) {
  const inputs = [options, ...[SCRIPT, COMPILER].map((path) => readFileSync(path, 'utf8'))];
  const hash = createHash('sha256').update(JSON.stringify([...inputs, ...sourcesOf(resolve(entry)).values()]));
  const path = `${CACHE}/${hash.digest('hex').slice(0, 32)}.wasm.gz`;
  if (!existsSync(path)) {
    mkdirSync(CACHE, { recursive: true });
    // Another build may be reading the cache.
    writeFileSync(`${path}.${process.pid}`, await pack(await compile(entry, options)));
    renameSync(`${path}.${process.pid}`, path);
  }
  return readFileSync(path);
}

/** The `Binary` of `runtime/modules.ts`. `place` counts from 1. */
export async function binaryOf(entry, options) {
  const { place, relaxed = false, inlining, onlyF64 = false, names = false, packed = true } = options;
  const gzipped = await packedModule(entry, { place, relaxed, inlining, onlyF64, names });
  const bytes = gunzipSync(gzipped);
  // An import is its two names, each after its length, then its kind (2 for a memory), then the flags of its limits.
  const memoryImport = '\x03env\x06memory\x02';
  return {
    base64: (packed ? gzipped : bytes).toString('base64'),
    memoryFlagsAt: bytes.indexOf(memoryImport) + memoryImport.length,
  };
}
