import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { withOnly } from '../../dist/backends/cuda/compiler.js';
import { hashSources, listModules, PTX, staleModules } from '../../scripts/build-ptx.js';
import { ROOT } from '../support/package.js';
import { describeWith, missingVariable } from '../support/tools.js';

/** What the assembler has made, under the hash of its version, its flags and the module. */
const ASSEMBLED = join(ROOT, 'build/ptxas');

const folder = mkdtempSync(join(tmpdir(), 'sparsolve-ptx-'));
afterAll(() => rmSync(folder, { recursive: true }));

const modules: { name: string; target: string }[] = listModules();
const textOf = (name: string) => gunzipSync(readFileSync(join(PTX, `${name}.ptx.gz`))).toString();

test('the committed PTX was built from the present kernels (npm run build:ptx rebuilds it)', () => {
  expect(staleModules().map(({ name }) => name)).toEqual([]);
});

test('every module names itself, and declares PTX 8.0 for its compute capability', () => {
  for (const { name, target } of modules) {
    expect(textOf(name)).toMatch(new RegExp(`^// module ${name}\n[^]*\n.version 8.0\n.target sm_${target}\n`));
  }
});

test('the hash of a module follows its flags and the files that it includes, however indirectly, and no others', () => {
  const write = (file: string, text: string) => writeFileSync(join(folder, file), text);
  const hash = (flag = '-DA') => hashSources(join(folder, 'main.cu'), [folder], [flag]);
  write('main.cu', '#include <near.cuh>\n#include <stdint.h>\n');
  write('near.cuh', '#include "far.cuh"\n');
  write('far.cuh', 'int a;');
  const before = hash();
  write('other.cuh', 'int b;');
  expect(hash()).toBe(before);
  expect(hash('-DB')).not.toBe(before);
  write('far.cuh', 'int c;');
  expect(hash()).not.toBe(before);
});

test.each(modules)('each kernel of $name can be had alone, with all that it shares', ({ name }) => {
  const text = textOf(name);
  const declarations = (ptx: string) => ptx.match(/^\.(?!maxntid|minnctapersm|visible \.entry).*/gm);
  for (const [, kernel] of text.matchAll(/\.entry (\w+)/g)) {
    const alone = withOnly([kernel], text);
    expect(alone.match(/\.entry \w+/g)).toEqual([`.entry ${kernel}`]);
    expect(declarations(alone)).toEqual(declarations(text));
  }
});

describeWith('the assembler of CUDA 12.0', missingVariable('SPARSOLVE_PTXAS', 'ptxas 12.0'), () => {
  const ptxas = (...args: string[]) => promisify(execFile)(process.env.SPARSOLVE_PTXAS as string, args);

  let version: string;
  beforeAll(async () => {
    version = (await ptxas('--version')).stdout;
    mkdirSync(ASSEMBLED, { recursive: true });
  });

  test('is the one that SPARSOLVE_PTXAS names', () => {
    expect(version).toContain('release 12.0');
  });

  test.each(modules)('assembles $name', async ({ name, target }) => {
    const [source, flags] = [join(folder, `${name}.ptx`), [`--gpu-name=sm_${target}`, '--opt-level=1']];
    writeFileSync(source, textOf(name));
    const binary = join(ASSEMBLED, `${name}.${hashSources(source, [], [version, ...flags])}.cubin`);
    if (!existsSync(binary)) {
      await ptxas(...flags, source, '--output-file', `${binary}.partial`);
      renameSync(`${binary}.partial`, binary);
    }
    expect(readFileSync(binary).subarray(1, 4).toString()).toBe('ELF');
  });
});
