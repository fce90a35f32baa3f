// Writes what the library would otherwise read by its path into modules, which a user's bundler takes along.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { minifySync, transformSync } from 'rolldown/utils';

const CUDA = 'backends/cuda';

function write(path, text) {
  mkdirSync(dirname(`dist/${path}`), { recursive: true });
  writeFileSync(`dist/${path}`, `${text}\n`);
}

/** A plugin that supplies NAME-source.js, which exports the text of a script. Each importer has a copy in its own chunk. */
export const inlineScripts = {
  name: 'inline-scripts',
  transform(source, file) {
    const found = /^import \{ SOURCE \} from '(.+)-source\.js';/m.exec(source);
    if (!found) return null;
    const script = resolve(dirname(file), `${found[1]}.ts`);
    const { code } = transformSync(script, readFileSync(script, 'utf8'));
    return source.replace(found[0], () => `const SOURCE = ${JSON.stringify(minifySync('script.js', code).code)};`);
  },
};

/** CommonJS, because only `require` is lazy, synchronous and followed by bundlers. */
export function embedPtx() {
  rmSync(`dist/${CUDA}/ptx`, { recursive: true, force: true });
  const files = readdirSync(`src/${CUDA}/ptx`).filter((file) => file.endsWith('.ptx.gz'));
  const rows = files.sort().map((file) => {
    const name = file.replace('.ptx.gz', '');
    write(`${CUDA}/ptx/${name}.cjs`, `module.exports = '${readFileSync(`src/${CUDA}/ptx/${file}`, 'base64')}';`);
    return `  '${name}': () => require('./ptx/${name}.cjs'),\n`;
  });
  write(`${CUDA}/ptx.cjs`, `exports.PTX = {\n${rows.join('')}};`);
}
