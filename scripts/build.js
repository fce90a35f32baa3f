// Compiles the TypeScript and the WebAssembly kernels into dist/.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, rmSync } from 'node:fs';
import { checkNode } from './check-node.js';

/** Runs commands one after another, up to the first that fails. */
async function run(...commands) {
  for (const command of commands) {
    const [status] = await once(spawn(command, { shell: true, stdio: 'inherit' }), 'exit');
    if (status === 0) continue;
    process.exitCode = 1;
    return;
  }
}

checkNode();
rmSync('dist', { recursive: true, force: true });
await Promise.all([
  run('node scripts/build-wasm.js'),
  run(
    'tsc --emitDeclarationOnly',
    'node scripts/build-bundle.js',
    'tsc -p examples',
    'tsc -p bench',
    'node scripts/build-ignore.js',
  ),
]);
if (!process.exitCode) chmodSync('dist/cli/main.js', 0o755);
