// Installs the dependencies if a fresh clone lacks them, and builds unless that would change nothing.
import { execSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { checkNode } from './check-node.js';

const SOURCES = ['src', 'bench', 'examples', 'scripts', 'package.json', 'package-lock.json', 'tsconfig.json'];
/** The hashes of what the last build read and wrote. */
const STAMP = 'build/built.hash';

const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] });

function filesAt(path) {
  if (!existsSync(path)) return [];
  if (!statSync(path).isDirectory()) return [path];
  return readdirSync(path).flatMap((name) => filesAt(join(path, name)));
}

function hashOf(paths) {
  const hash = createHash('sha1');
  for (const file of paths.flatMap(filesAt)) hash.update(`\0${file}\0`).update(readFileSync(file));
  return hash.digest('hex');
}

function buildIfStale() {
  const sources = hashOf(SOURCES);
  const stamp = () => `${sources} ${hashOf(['dist'])}`;
  if (existsSync(STAMP) && readFileSync(STAMP, 'utf8') === stamp()) return;
  run('npm run --silent build');
  mkdirSync('build', { recursive: true });
  writeFileSync(STAMP, stamp());
}

if (!existsSync('node_modules')) {
  checkNode();
  run('npm ci --ignore-scripts --include=dev');
}
// A host that was given a finished build and no compiler runs that build.
if (existsSync('node_modules/typescript') || !existsSync('dist')) buildIfStale();
