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
  ['eigen'],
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

const textOf = (file: string) => readFileSync(join(SOURCE, file), 'utf8');

/** What each file imports: statically, dynamically, or for its types alone. Kernels leave out the extension. */
const IMPORTS = new Map(
  FILES.map((from) => {
    const found = textOf(from).matchAll(/(?:from|import)\s*\(?\s*'(\.[^']*)'/g);
    return [from, [...found].map(([, path]) => posix.join(posix.dirname(from), path).replace(/(\.js)?$/, '.ts'))];
  }),
);

/** The imports that leave their folder. */
const CROSSINGS = [...IMPORTS].flatMap(([from, targets]) =>
  targets.filter((to) => folderOf(to) !== folderOf(from)).map((to) => ({ from, to })),
);

/** Where back ends are listed and opened, and the benchmark that sets one beside another. */
const MAY_NAME_BACK_ENDS = /^(backends\/|api\/devices\.ts|device\/traits\.ts|cli\/bench\/)/;

/** One circle for each import that leads back to a file on the path of a depth-first search. */
function circlesIn(imports: Map<string, string[]>): string[][] {
  const [circles, done] = [[] as string[][], new Set<string>()];
  const visit = (file: string, path: string[]): void => {
    if (path.includes(file)) circles.push(path.slice(path.indexOf(file)));
    else if (!done.has(file)) {
      for (const target of imports.get(file) ?? []) visit(target, [...path, file]);
      done.add(file);
    }
  };
  for (const file of imports.keys()) visit(file, []);
  return circles;
}

test('every source file belongs to a layer', () => {
  expect(FILES.filter((file) => !folderOf(file))).toEqual([]);
});

test('imports point only down the list of layers', () => {
  expect(CROSSINGS).toContainEqual({ from: 'api/devices.ts', to: 'backends/cpu/index.ts' });
  expect(CROSSINGS.filter(({ from, to }) => depthOf(to) <= depthOf(from))).toEqual([]);
});

test('imports form no circle, not even those of types', () => {
  expect(circlesIn(IMPORTS)).toEqual([]);
  // The contract imports the commands, and they import the storage, each for types alone.
  const planted = new Map([...IMPORTS, ['device/storage.ts', ['device/contract.ts']]]);
  expect(circlesIn(planted)).not.toEqual([]);
});

test('a back end is imported or named only where devices are chosen', () => {
  const namesOne = (file: string) =>
    /['"`](cpu|cuda|webgpu)['"`]/.test(textOf(file).replace(/\/\*[\s\S]*?\*\/|\/\/.*/g, '')) ||
    IMPORTS.get(file)?.some((target) => target.startsWith('backends/'));
  const naming = FILES.filter(namesOne);
  expect(naming).toContain('api/devices.ts');
  expect(naming.filter((file) => !MAY_NAME_BACK_ENDS.test(file))).toEqual([]);
});
