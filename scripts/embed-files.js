// Writes what the library would otherwise read by its path as modules of dist/, which a user's bundler takes along.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { minifySync, transformSync } from 'rolldown/utils';

/** Modules that other threads load as text. Each imports no other of ours. */
const SCRIPTS = ['runtime/worker', 'direct/blas/calls'];

const CUDA = 'backends/cuda';

function write(path, text) {
  mkdirSync(dirname(`dist/${path}`), { recursive: true });
  writeFileSync(`dist/${path}`, `${text}\n`);
}

function embedScript(name) {
  const { code } = transformSync(`${name}.ts`, readFileSync(`src/${name}.ts`, 'utf8'));
  write(`${name}-source.js`, `export const SOURCE = ${JSON.stringify(minifySync(`${name}.js`, code).code)};`);
}

/** CommonJS, because only `require` is lazy, synchronous and followed by bundlers. */
function embedPtx() {
  rmSync(`dist/${CUDA}/ptx`, { recursive: true, force: true });
  const files = readdirSync(`src/${CUDA}/ptx`).filter((file) => file.endsWith('.ptx.gz'));
  const rows = files.sort().map((file) => {
    const name = file.replace('.ptx.gz', '');
    write(`${CUDA}/ptx/${name}.cjs`, `module.exports = '${readFileSync(`src/${CUDA}/ptx/${file}`, 'base64')}';`);
    return `  '${name}': () => require('./ptx/${name}.cjs'),\n`;
  });
  write(`${CUDA}/ptx.cjs`, `exports.PTX = {\n${rows.join('')}};`);
}

export function embedFiles() {
  for (const name of SCRIPTS) embedScript(name);
  embedPtx();
}
