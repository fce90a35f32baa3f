// Tells `npm pack` what to leave out of dist/: all that only the benchmarks, the examples and the tests use.
import { execSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { relative, sep } from 'node:path';

const entries = Object.values(JSON.parse(readFileSync('package.json', 'utf8')).exports).flatMap(
  ({ types }) => types ?? [],
);
const reached = execSync(`tsc --ignoreConfig --listFilesOnly --module nodenext ${entries.join(' ')}`, {
  encoding: 'utf8',
})
  .trim()
  .split(/\r?\n/)
  .map((path) => relative('dist', path).replaceAll(sep, '/'))
  .filter((path) => !path.startsWith('..'));

const { unpublished } = JSON.parse(readFileSync('dist/chunks/manifest.json', 'utf8'));
const rules = [
  ...['bench', 'examples', ...unpublished].map((path) => `/${path}`),
  'manifest.json',
  '*.d.ts',
  ...reached.map((path) => `!/${path}`),
];
writeFileSync('dist/.npmignore', `${rules.join('\n')}\n`);
