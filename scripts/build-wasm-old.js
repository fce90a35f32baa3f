// Compiles the CPU's kernels and those of multigrid's set-up, and embeds each module in a binary.js of dist/.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import asc from 'assemblyscript/asc';
import binaryen from 'assemblyscript/binaryen';

/** A marked loop, `for (let i: usize = 0; i < END; i += STEP) {…}`, which ends at the brace under its `for`. */
const UNROLLED = /^( *)\/\/ @unroll\s+for \(let (\w+): usize = 0; \2 < (\d+); \2 \+= (\d+)\) \{(.*?)^\1\}/gms;

function unroll(_loop, _indent, name, end, step, body) {
  return Array.from({ length: end / step }, (_, k) => `{ const ${name}: usize = ${k * step};${body}}`).join('');
}

/** Kernels keep to the syntax of TypeScript, which has no decorators on functions but has `import type`. */
function readFile(name, directory) {
  const path = resolve(directory, name);
  if (!existsSync(path)) return null;
  return readFileSync(path, 'utf8')
    .replace(UNROLLED, unroll)
    .replaceAll('// @inline', '@inline')
    .replace(/^import [^;]+;/gm, (statement) => statement.replaceAll('type ', ''));
}

async function compile(entry, ownFlags) {
  // The warnings are about vectors that JavaScript never sees (112), and about 64-bit addresses (201).
  const flags = `--outFile kernels.wasm --runtime stub --noAssert --debug --enable simd
    --disableWarning 112 --disableWarning 201 --initialMemory 1 --maximumMemory 65536 ${ownFlags}`;
  let output;
  const { error } = await asc.main([entry, ...flags.split(/\s+/)], {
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

/** Inlines nothing more: an engine optimises a hot function for its next call, so loops must stay in small ones. */
function optimise(bytes) {
  const module = binaryen.readBinary(bytes);
  const features = ['Atomics', 'SIMD128', 'SignExt', 'NontrappingFPToInt', 'MutableGlobals'];
  module.setFeatures(features.reduce((all, name) => all | binaryen.Features[name], 0));
  binaryen.setOptimizeLevel(2);
  binaryen.setShrinkLevel(0);
  binaryen.setOneCallerInlineMaxSize(0);
  // Lets constants under 1024 that are added to an address become the offset of the load or store.
  binaryen.setLowMemoryUnused(true);
  // Keeps the names of functions, for profilers.
  binaryen.setDebugInfo(true);
  module.runPasses(`${PROPAGATE} ${PROPAGATE}`.split(/\s+/));
  module.optimize();
  if (!module.validate()) throw new Error('The optimised kernels are not valid WebAssembly');
  return Buffer.from(module.emitBinary());
}

function embed(folder, bytes, positions = {}) {
  const constants = {
    ...positions,
    LENGTH: bytes.length,
    GZIP_BASE64: gzipSync(bytes, { level: 9 }).toString('base64'),
  };
  const lines = Object.entries(constants).map(([name, value]) => `export const ${name} = ${JSON.stringify(value)};\n`);
  mkdirSync(`dist/${folder}`, { recursive: true });
  writeFileSync(`dist/${folder}/binary.js`, lines.join(''));
}

const MULTIGRID = 'multigrid/host';
embed(MULTIGRID, await compile(`src/${MULTIGRID}/kernels/index.ts`, '-O3 --uncheckedBehavior always --use abort='));

const SHARING = '--enable threads --importMemory --noExportMemory --sharedMemory';
const binary = optimise(await compile('src/backends/cpu/kernels/schedule.ts', SHARING));
// An import is its two names, each after its length, then its kind (2 for a memory), then the flags of its limits.
const memoryImport = '\x03env\x06memory\x02';
// i64.const -1, then memory.atomic.wait32 with its alignment: the one place where a thread sleeps.
const sleep = Buffer.from([0x42, 0x7f, 0xfe, 0x01, 0x02]);
const sleepAt = binary.indexOf(sleep);
if (sleepAt < 0 || sleepAt !== binary.lastIndexOf(sleep))
  throw new Error('The kernels must sleep in exactly one place');
embed('backends/cpu', binary, {
  MEMORY_FLAGS_AT: binary.indexOf(memoryImport) + memoryImport.length,
  WAIT_AT: sleepAt + 2,
});
