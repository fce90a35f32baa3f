// Compiles the CPU's kernels and those of multigrid's set-up, and embeds each module in a binary.js of dist/.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import asc from 'assemblyscript/asc';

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
