/** Hosts that give fewer threads than they have cores. */
import { describe, expect, test } from 'vitest';
import { runProgram, xOfThreads } from './programs.js';

const withCores = (cores: number) => `require('node:os').availableParallelism = () => ${cores};`;

/** A host on which the first worker is made by `first`, and the others as usual. */
const withFirstWorker = (first: string) => `${withCores(3)}
  const threads = require('node:worker_threads'), { Worker } = threads;
  let made = 0;
  threads.Worker = function (...given) { return made++ > 0 ? new Worker(...given) : (() => { ${first} })(); };`;

const LARGE_SOLVES = `[await solveKnown('diffusion2d:150', { preconditioner: 'amg' }), await solveKnown('diffusion3d:20', { method: 'cholesky' })]`;

function expectRight(results): void {
  for (const { status, error } of results) expect([status, error < 1e-4]).toEqual(['converged', true]);
}

describe('a worker that cannot start leaves its work to the others', () => {
  test.each([
    ['the system refuses the thread', `throw new Error('EAGAIN');`],
    ['its code does not load', `return new Worker('/no/such/worker.js');`],
    [
      'it cannot be sent a memory',
      `return Object.assign(new Worker(...given), { postMessage() { throw new Error('not cloned'); } });`,
    ],
  ])('if %s', async (_, first) => {
    const { output, stderr } = await runProgram(`[await useThreads(3), ${LARGE_SOLVES}]`, {
      before: withFirstWorker(first),
    });
    const [{ x, chunks }, results] = output;
    expect(stderr).toBe('');
    expect(chunks.map(Math.sign)).toEqual([1, 0, 1]);
    expect(x).toEqual(await xOfThreads());
    expectRight(results);
  });

  test("under Node's permission model, which allows neither workers nor native code", async () => {
    const flag = process.allowedNodeEnvironmentFlags.has('--permission') ? '--permission' : '--experimental-permission';
    const command = [process.execPath, flag, '--allow-fs-read=*'];
    const { output } = await runProgram(`[await useThreads(4, 1), ${LARGE_SOLVES}]`, { command, before: withCores(4) });
    expect(output[0].chunks).toHaveLength(1);
    expectRight(output[1]);
  });
});

/** A host of 64 cores with these files under /proc and /sys, and no others. */
const withFiles = (files: Record<string, string>) => `${withCores(64)}
  const fs = require('node:fs'), { readFileSync } = fs, files = ${JSON.stringify(files)};
  fs.readFileSync = (path, ...rest) => files[path] ?? readFileSync(/^.(proc|sys)/.test(path) ? '/no/such/file' : path, ...rest);`;

const OWN = '/proc/self/cgroup';
const V1 = '/sys/fs/cgroup/cpu,cpuacct';

test.each([
  ['a container', 2, { [OWN]: '0::/\n', '/sys/fs/cgroup/cpu.max': '200000 100000\n' }],
  ['half a core', 1, { [OWN]: '0::/\n', '/sys/fs/cgroup/cpu.max': '50000 100000\n' }],
  [
    'a job inside a slice that has the quota',
    3,
    {
      [OWN]: '0::/slice/job\n',
      '/sys/fs/cgroup/slice/job/cpu.max': 'max 100000\n',
      '/sys/fs/cgroup/slice/cpu.max': '350000 100000\n',
    },
  ],
  [
    "a container of version 1, which knows its group by the host's path",
    4,
    {
      [OWN]: '5:cpuset:/docker/a\n4:cpu,cpuacct:/docker/a\n0::/\n',
      [`${V1}/cpu.cfs_quota_us`]: '200000\n',
      [`${V1}/cpu.cfs_period_us`]: '50000\n',
    },
  ],
  [
    'no quota',
    16,
    { [OWN]: '4:cpu,cpuacct:/\n', [`${V1}/cpu.cfs_quota_us`]: '-1\n', [`${V1}/cpu.cfs_period_us`]: '100000\n' },
  ],
  ['no control groups', 16, {}],
])('on 64 cores, the CPU quota of %s gives %i threads', async (_, threads, files) => {
  const expression = `(await (await import('sparsolve')).openDevice('cpu')).description`;
  const { output } = await runProgram(expression, { before: withFiles(files) });
  expect(output).toMatch(new RegExp(`, ${threads} threads?$`));
});
