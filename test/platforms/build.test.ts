import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { canBuildOn } from '../../scripts/check-node.js';
import { outputOf, ROOT } from '../support/package.js';
import { scratchFolders } from '../support/scratch.js';

const newFolder = scratchFolders();

test('the versions of Node that may build are those that Rolldown and Vite declare', () => {
  const { packages } = JSON.parse(readFileSync(join(ROOT, 'package-lock.json'), 'utf8'));
  for (const name of ['rolldown', 'vite'])
    expect(packages[`node_modules/${name}`].engines.node).toBe('^20.19.0 || >=22.12.0');
  const versions = ['18.20.0', '20.5.0', '20.18.3', '20.19.0', '21.7.3', '22.11.0', '22.12.0', '23.0.0', '24.0.0'];
  expect(versions.filter(canBuildOn)).toEqual(['20.19.0', '22.12.0', '23.0.0', '24.0.0']);
});

test.each(['ready.js', 'build.js'])('on Node 20.18, %s says what it needs before it installs or builds', (script) => {
  const clone = newFolder();
  for (const name of ['scripts', 'package.json']) cpSync(join(ROOT, name), join(clone, name), { recursive: true });
  const pretence = `data:text/javascript,Object.defineProperty(process.versions, 'node', { value: '20.18.3' })`;
  const { status, stderr } = spawnSync(process.execPath, ['--import', pretence, `scripts/${script}`], {
    cwd: clone,
    encoding: 'utf8',
  });
  expect([status, stderr]).toEqual([1, expect.stringMatching(/needs Node 20\.19 .* 22\.12 .* this is 20\.18\.3/)]);
  expect(readdirSync(clone).sort()).toEqual(['package.json', 'scripts']);
});

test('ready.js builds again only after a source or the build has changed', async () => {
  const clone = newFolder();
  const at = (name: string) => join(clone, name);
  cpSync(join(ROOT, 'scripts'), at('scripts'), { recursive: true });
  for (const name of ['node_modules/typescript', 'src', 'dist']) mkdirSync(at(name), { recursive: true });
  const build = 'echo built > dist/index.js && echo once >> log';
  writeFileSync(at('package.json'), JSON.stringify({ type: 'module', scripts: { build } }));
  const counts = [];
  for (const change of [
    () => {},
    () => {},
    () => writeFileSync(at('src/a.ts'), ''),
    () => rmSync(at('dist/index.js')),
  ]) {
    change();
    await outputOf(['node', 'scripts/ready.js'], clone);
    counts.push(readFileSync(at('log'), 'utf8').match(/once/g).length);
  }
  expect(counts).toEqual([1, 1, 2, 3]);
});
