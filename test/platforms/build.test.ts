import { spawnSync } from 'node:child_process';
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { canBuildOn } from '../../scripts/check-node.js';
import { scratchFolders } from '../io/helpers.js';
import { ROOT } from '../support/package.js';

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
