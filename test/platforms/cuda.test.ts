import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { launch, obstacleTo } from '../mpi/jobs.js';
import { LIBRARY } from '../stand-in/build.js';
import { describeStandIn } from '../support/backends.js';
import { scratchFolders } from '../support/scratch.js';
import { describeWith } from '../support/tools.js';
import { runProgram } from './programs.js';

const newFolder = scratchFolders();
const ENTRY = new URL('../../dist/index.js', import.meta.url);
const MAIN = new URL('../../dist/cli/main.js', import.meta.url).pathname;

/** Just over a million entries, and quick to solve. */
const WORTH_A_GPU = 'laplacian3d:53';
const NEARLY_FULL = { ...process.env, SPARSOLVE_STAND_IN_MEMORY: String(2 ** 22) };

/** The environment of a process whose driver is the stand-in, but for a call that gives `status` unless a C condition holds. */
function failing(call: string, status: number, unless = 'false') {
  const path = join(newFolder(), 'libfailing.so');
  const input = `#include <dlfcn.h>
    #include <string.h>
    extern "C" int ${call}(void* a, void* b) {
      const auto real = (int (*)(void*, void*))dlsym(dlopen("${LIBRARY}", RTLD_NOW), "${call}");
      return ${unless} ? real(a, b) : ${status};
    }`;
  execFileSync('g++', ['-shared', '-fPIC', '-o', path, '-Wl,--no-as-needed', LIBRARY, '-x', 'c++', '-'], { input });
  return { ...process.env, SPARSOLVE_CUDA_LIBRARY: path };
}

/** The error of a product on `cuda`, and the back end that `auto` takes afterwards. */
function outcomeWith(call: string, status: number) {
  const script = `import { gallery, multiply, openDevice } from '${ENTRY}';
    const { code, message } = await multiply(gallery('dense:1x1'), [1], { backend: 'cuda' }).catch((error) => error);
    console.log(JSON.stringify({ code, message, auto: (await openDevice()).backend }));`;
  const options = { env: failing(call, status), encoding: 'utf8' } as const;
  const { stdout, stderr } = spawnSync(process.execPath, ['--input-type=module', '-e', script], options);
  expect(stdout, stderr).not.toBe('');
  return JSON.parse(stdout);
}

describeStandIn("the driver's results", () => {
  test.each([
    ['a GPU that others have filled', 'cuDevicePrimaryCtxRetain', 2, 'unavailable', 'cpu', false],
    ['a GPU that another process has reserved', 'cuDevicePrimaryCtxRetain', 46, 'unavailable', 'cpu', false],
    ['an earlier fault, met on opening', 'cuStreamCreate', 700, 'unavailable', 'cpu', true],
    ['an earlier fault, met on loading a kernel', 'cuLibraryLoadData', 700, 'unavailable', 'cpu', true],
    ['a driver without its compiler', 'cuLibraryLoadData', 221, 'unavailable', 'cpu', false],
    ['a driver whose compiler is disabled', 'cuLibraryLoadData', 223, 'unavailable', 'cpu', false],
    ['a GPU with room for a context only', 'cuMemAlloc_v2', 2, 'unavailable', 'cpu', false],
    ['a launch that is refused', 'cuLaunchKernel', 701, 'too-large', 'cuda', false],
    ["a display's watchdog", 'cuEventQuery', 702, 'device-lost', 'cuda', true],
  ])('%s: %s gives %i, which is %s, and auto takes %s', (_cause, call, status, code, auto, isSticky) => {
    const outcome = outcomeWith(call, status);
    expect(outcome).toEqual({
      code,
      auto,
      message: expect.stringContaining(call === 'cuMemAlloc_v2' ? 'no room' : call),
    });
    expect(outcome.message.includes('only a new process')).toBe(isSticky);
  });

  test('sparsolve devices lists a full GPU as unavailable, and goes on to the others', () => {
    const env = { ...process.env, SPARSOLVE_STAND_IN_MEMORY: '1000' };
    const devices = JSON.parse(execFileSync(process.execPath, [MAIN, 'devices', '--json'], { env, encoding: 'utf8' }));
    expect(devices[0]).toMatchObject({
      backend: 'cuda',
      available: false,
      description: expect.stringMatching(/no room/),
    });
    expect(devices.at(-1)).toMatchObject({ backend: 'cpu', available: true });
  });

  test.each([
    ['is nearly full', () => NEARLY_FULL, /cuda device was given up: CUDA has no room/],
    [
      'has only some kernels in its cache, and no compiler',
      () => failing('cuLibraryLoadData', 221, 'strstr((char*)b, "deliver")'),
      /given up.*cuLibraryLoadData/,
    ],
  ])('a default solve takes the CPU, and says why, if the GPU %s', async (_, env, reason) => {
    const { stderr, output } = await runProgram(`solveKnown('${WORTH_A_GPU}')`, { env: env() });
    expect(stderr).toBe('');
    expect(output).toMatchObject({ backend: 'cpu', status: 'converged', reason: expect.stringMatching(reason) });
    expect(output.error).toBeLessThan(1e-5);
  });

  test.each(['info laplacian2d:300', 'multiply laplacian2d:300 --x ones', 'relax --rows 800 --sweeps 1'])(
    'sparsolve %s takes the CPU if the GPU is nearly full',
    (line) => {
      const printed = execFileSync(process.execPath, [MAIN, ...line.split(' '), '--json'], {
        env: NEARLY_FULL,
        encoding: 'utf8',
      });
      expect(JSON.parse(printed).backend).toBe('cpu');
    },
  );

  test('a GPU that is named and nearly full is an error', async () => {
    const script = `solveKnown('${WORTH_A_GPU}', { backend: 'cuda' })`;
    expect((await runProgram(script, { env: NEARLY_FULL })).output).toMatchObject({ code: 'out-of-memory' });
  });

  test('CUDA works in a program that has used koffi before, whose other threads then have small stacks', async () => {
    const before = `require('koffi').load('libm.so.6');`;
    const script = `solveKnown('diffusion2d:8', { backend: 'cuda', ...JACOBI })`;
    const { output } = await runProgram(script, { before });
    expect(output).toMatchObject({ backend: 'cuda', status: 'converged' });
    expect(output.error).toBeLessThan(1e-5);
  });

  test('CUDA works where native memory cannot be viewed, as in Electron', async () => {
    const before = `require('koffi').view = () => { throw new Error('External buffers are not allowed'); };`;
    const script = `solveKnown('diffusion2d:8', { backend: 'cuda', ...JACOBI })`;
    const { output } = await runProgram(script, { before });
    expect(output).toMatchObject({ backend: 'cuda', status: 'converged' });
    expect(output.error).toBeLessThan(1e-5);
  });

  describeWith('under MPI', obstacleTo('MPICH'), () => {
    test.each([
      ['cannot be opened', () => failing('cuDevicePrimaryCtxRetain', 46)],
      ['is nearly full', () => NEARLY_FULL],
    ])('auto takes the CPU if a GPU is there but %s', async (_, env) => {
      const line = 'solve laplacian3d:67 --mpi --preconditioner jacobi --rtol 0.1 --json'.split(' ');
      const { stdout, stderr } = await launch('MPICH', 2, [MAIN, ...line], { env: env() });
      expect(stderr).toBe('');
      expect(JSON.parse(stdout)).toMatchObject({ backend: 'cpu', converged: true, ranks: 2 });
    });
  });
});
