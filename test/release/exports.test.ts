/** Whatever is exported is supported for good, so it changes only on purpose: `npx vitest run test/release/exports -u`. */
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { MANIFEST, ROOT } from '../support/package.js';
import { Module, withReferences } from './declarations.js';

const VALUES = {
  '.': `SparsolveError add assembler bsr createSolver csc csr dense diagonal eigs fromBlocks fromDiagonal fromTriplets gallery
    identity matmul multiply multiplySync openDevice relax rigidBodyModes scale solve submatrix toBsr toComplex toCsr transpose`,
  './io': 'readMatrix readVector writeMatrix writeVector',
  './mpi': 'openWorld',
};

const ENTRIES = Object.entries(MANIFEST.exports)
  .filter(([, { types }]) => types)
  .map(([path, { types }]) => ({
    path,
    module: Module.at(join(ROOT, types)),
  }));
const EXPORTS = ENTRIES.flatMap(({ module }) => module.exported.map((name) => module.find(name)));

test.each(ENTRIES.map(({ path }) => path))('the entry point %s exports these values and no others', async (path) => {
  const found = await import(join(ROOT, MANIFEST.exports[path].default));
  expect(Object.keys(found).sort()).toEqual(VALUES[path].split(/\s+/));
});

test('the declarations show the exports, members and options that interface.txt lists', async () => {
  const lists = ENTRIES.map(
    ({ path, module }) => `${join('sparsolve', path)}:\n  ${module.exported.toSorted().join('\n  ')}`,
  );
  const declarations = withReferences(EXPORTS)
    .sort((first, second) => first.name.localeCompare(second.name, 'en'))
    .map(({ module, nodes }) => nodes.map(({ declaration }) => module.codeOf(declaration)).join('\n'));
  await expect(`${[...lists, ...declarations].join('\n\n')}\n`).toMatchFileSnapshot('interface.txt');
});

test('every export has a doc comment, on each of its overloads', () => {
  const bare = EXPORTS.filter(({ module, nodes }) => !nodes.every(({ statement }) => module.isDocumented(statement)));
  expect(EXPORTS.map(({ name }) => name)).toEqual(expect.arrayContaining(['solve', 'readMatrix', 'World']));
  expect(bare.map(({ name }) => name)).toEqual([]);
});

test('every method and getter that a user can reach has a doc comment', () => {
  const methods = withReferences(EXPORTS).flatMap(({ name, module, nodes }) =>
    (nodes[0].declaration.body?.body ?? [])
      .filter(({ kind, computed }) => (kind === 'method' || kind === 'get') && !computed)
      .map((member) => ({ name: `${name}.${member.key.name}`, isDocumented: module.isDocumented(member) })),
  );
  expect(methods.map(({ name }) => name)).toContain('Solver.update');
  expect(methods.filter(({ isDocumented }) => !isDocumented)).toEqual([]);
});
