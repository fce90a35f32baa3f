/** Runs the tasks of tasks.js in a process of their own, on a host that the test sets up. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { gallery, solve } from '../../dist/index.js';
import { ROOT } from '../support/package.js';

interface Host {
  /** CommonJS that runs before the library is loaded, and may change Node's modules. */
  readonly before?: string;
  /** What stands before Node's arguments. */
  readonly command?: string[];
  readonly env?: NodeJS.ProcessEnv;
}

/** The value of an expression, in which the tasks are in scope, and what the process has complained of. */
export async function runProgram(expression: string, { before = '', command = [process.execPath], env }: Host = {}) {
  const script = `${before}; require('node:module').syncBuiltinESMExports();
    import('./test/platforms/tasks.js').then(async ({ JACOBI, solveKnown, useThreads }) =>
      console.log(JSON.stringify(await ${expression})));`;
  const options = { cwd: ROOT, env: { ...process.env, ...env } };
  const { stdout, stderr } = await promisify(execFile)(command[0], [...command.slice(1), '-e', script], options);
  return { output: JSON.parse(stdout), stderr };
}

/** The x of `useThreads`, whose bits depend on neither the host nor the threads. */
export async function xOfThreads(): Promise<number[]> {
  const A = gallery('diffusion2d:100');
  const { x } = await solve(A, Array(A.rows).fill(1), { method: 'cg', preconditioner: 'jacobi', backend: 'cpu' });
  return [...x];
}
