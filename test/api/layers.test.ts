import { readdirSync, readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const SOURCE = fileURLToPath(new URL('../../src', import.meta.url));

/** From the top down. Folders on one line may not import each other. */
const LAYERS = [
  ['cli'],
  ['distributed'],
  ['index.ts'],
  ['api'],
  ['auto'],
  ['solvers'],
  ['preconditioners'],
  ['multigrid'],
  ['direct'],
  ['ordering'],
  ['system'],
  ['backends/cpu', 'backends/cuda', 'backends/webgpu'],
  ['device'],
  ['runtime'],
  ['io', 'gallery'],
  ['matrix'],
];

const folderOf = (file: string) => LAYERS.flat().find((folder) => file === folder || file.startsWith(`${folder}/`));
const depthOf = (file: string) => LAYERS.findIndex((layer) => layer.includes(folderOf(file) as string));

const FILES = (readdirSync(SOURCE, { recursive: true }) as string[])
  .map((file) => file.replaceAll('\\', '/'))
  .filter((file) => file.endsWith('.ts'));

/** Every import, static or dynamic, that leaves its folder. */
const CROSSINGS = FILES.flatMap((from) => {
  const found = readFileSync(join(SOURCE, from), 'utf8').matchAll(/(?:from|import)\s*\(?\s*'(\.[^']*)'/g);
  const targets = [...found].map(([, path]) => posix.join(posix.dirname(from), path).replace(/\.js$/, '.ts'));
  return targets.filter((to) => folderOf(to) !== folderOf(from)).map((to) => ({ from, to }));
});

test('every source file belongs to a layer', () => {
  expect(FILES.filter((file) => !folderOf(file))).toEqual([]);
});

test('imports point only down the list of layers', () => {
  expect(CROSSINGS).toContainEqual({ from: 'api/devices.ts', to: 'backends/cpu/index.ts' });
  expect(CROSSINGS.filter(({ from, to }) => depthOf(to) <= depthOf(from))).toEqual([]);
});

test('solvers and preconditioners name no back end', () => {
  const isMethod = (file: string) => /^(solvers|preconditioners)\//.test(file);
  expect(CROSSINGS.filter(({ from, to }) => isMethod(from) && to.startsWith('backends/'))).toEqual([]);
});
