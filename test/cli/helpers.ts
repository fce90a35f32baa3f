import { spawn, spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

/** Runs a command line in a folder. A string is split at its spaces. */
export function sparsolve(line, cwd?, input?) {
  const args = Array.isArray(line) ? line : line.split(' ');
  const { status, stdout, stderr } = spawnSync(process.execPath, [MAIN, ...args], { cwd, input, encoding: 'utf8' });
  return { status, stdout, stderr };
}

/** The JSON of a command that must succeed in silence. */
export function json(line, cwd?, input?) {
  const { status, stdout, stderr } = sparsolve(`${line} --json`, cwd, input);
  if (status !== 0 || stderr !== '') throw new Error(`exit code ${status}: ${stderr}`);
  return JSON.parse(stdout);
}

/** Starts a command. `ended` resolves to the signal that ended it, or else its exit code. */
export function start(line, cwd?) {
  const child = spawn(process.execPath, [MAIN, ...line.split(' ')], { cwd });
  return { child, ended: new Promise((resolve) => child.on('close', (code, signal) => resolve(signal ?? code))) };
}

/** Writes the texts into the folder, by name, and returns it. */
export function folderOf(folder, texts) {
  for (const [name, text] of Object.entries(texts)) writeFileSync(join(folder, name), text);
  return folder;
}
