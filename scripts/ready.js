// Installs the dependencies if a fresh clone lacks them, and builds.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { checkNode } from './check-node.js';

const run = (command) => execSync(command, { stdio: ['ignore', 2, 2] });

if (!existsSync('node_modules')) {
  checkNode();
  run('npm ci --ignore-scripts --include=dev');
}
// A host that was given a finished build and no compiler runs that build.
if (existsSync('node_modules/typescript') || !existsSync('dist')) run('npm run --silent build');
