/** Runs code on the ranks of a job on this machine. */
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { deserialize, serialize } from 'node:v8';
import { afterAll, beforeAll, expect } from 'vitest';
import { findLauncher, type LibraryName, LOCAL_ENVIRONMENT, launchArguments } from '../../dist/bench/mpi/launch.js';
import { LATER_OPTIMIZATION } from '../support/engine.js';
import { describeWith } from '../support/tools.js';

export const LIBRARIES: LibraryName[] = ['Open MPI', 'MPICH'];
const LAUNCHERS = Object.fromEntries(LIBRARIES.map((library) => [library, findLauncher(library)]));

const RANK = fileURLToPath(new URL('./rank.js', import.meta.url));

const NODE = [process.execPath, ...LATER_OPTIMIZATION];

export function obstacleTo(library: LibraryName): string | undefined {
  return LAUNCHERS[library] ? undefined : `${library} is not installed`;
}

export function describeLibraries(title: string, body: (library: LibraryName) => void): void {
  for (const library of LIBRARIES) describeWith(`${title} under ${library}`, obstacleTo(library), () => body(library));
}

/** Runs Node with these arguments on each rank. A job that hangs is killed, and has no exit code. */
export function launch(library: LibraryName, ranks: number, args: string[], { cwd = '.', env = {} } = {}) {
  const line = [...launchArguments(library, ranks), ...NODE, ...args];
  const options = { cwd, env: { ...process.env, ...LOCAL_ENVIRONMENT, ...env }, timeout: 90_000 };
  return new Promise<{ code: number | null; stdout: string; stderr: string }>((resolve) => {
    const child = execFile(LAUNCHERS[library], line, options, (_error, stdout, stderr) =>
      resolve({ code: child.killed ? null : child.exitCode, stdout, stderr }),
    );
  });
}

/**
 * A job that lasts as long as the enclosing suite. A task travels as its source, so it may use its arguments only, and
 * these must be small. At the end the job must exit by itself, with nothing to complain of.
 */
export function jobForSuite(library: LibraryName, ranks: number) {
  let child: ReturnType<typeof spawn>;
  let lines: AsyncIterator<string>;
  let stderr = '';
  beforeAll(() => {
    const line = [...launchArguments(library, ranks), ...NODE, RANK];
    child = spawn(LAUNCHERS[library], line, { env: { ...process.env, ...LOCAL_ENVIRONMENT } });
    child.stderr.on('data', (text) => (stderr += text));
    lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  });
  afterAll(async () => {
    const timer = setTimeout(() => child.kill(), 20_000);
    if (child.exitCode === null) await Promise.all([once(child, 'close'), child.stdin.end('\n')]);
    clearTimeout(timer);
    expect(child.exitCode, stderr).toBe(0);
  });

  async function outcomes(task, input?) {
    child.stdin.write(`${serialize({ source: String(task), input }).toString('base64')}\n`);
    for (;;) {
      const { value, done } = await lines.next();
      if (done) throw new Error(`the job has ended: ${stderr}`);
      const [word, ...all] = value.split(' ');
      if (word === 'outcomes') return all.map((text) => deserialize(Buffer.from(text, 'base64')));
    }
  }

  return {
    /** What the task returns on each rank. */
    async run(task, input?) {
      const all = await outcomes(task, input);
      expect(all.flatMap(({ error }) => error ?? [])).toEqual([]);
      return all.map(({ value }) => value);
    },
    /** What it throws on each rank. */
    errors: async (task, input?) => (await outcomes(task, input)).map(({ error }) => error),
  };
}

export type Job = ReturnType<typeof jobForSuite>;

/** Joins the ranks' results, which must agree in all but x and their times. */
export function joined(results) {
  const shared = results.map(({ x: _x, setupMs: _setup, solveMs: _solve, ...rest }) => rest);
  for (const one of shared) expect(one).toEqual(shared[0]);
  return { ...results[0], x: results[0].x.constructor.from(results.flatMap(({ x }) => [...x])) };
}

/** Solves with rank k holding the rows from `starts[k]` on. */
export async function solveSplit(job: Job, A, b, starts: number[], options = {}) {
  const task = async ({ world, rowsOf, partOf }, { A, b, starts, options }) => {
    const split = await world.csr(rowsOf(A, starts));
    return world.solve(split, partOf(b, split), { ...options, x0: options.x0 && partOf(options.x0, split) });
  };
  return joined(await job.run(task, { A, b, starts, options }));
}

/** Solves a gallery matrix with b = 1. */
export async function solveGallery(job: Job, name: string, options = {}) {
  const task = async ({ world }, { name, options }) => {
    const A = await world.gallery(name);
    return world.solve(A, new Float64Array(A.end - A.start).fill(1), options);
  };
  return joined(await job.run(task, { name, options }));
}
