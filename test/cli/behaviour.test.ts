import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, watch, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describe, expect, test, vi } from 'vitest';
import { createProgram } from '../../dist/cli/program.js';
import { scratchFolders } from '../support/scratch.js';
import { MAIN, sparsolve, start } from './helpers.js';

const newFolder = scratchFolders();
const COMMANDS = createProgram().commands.map((command) => command.name());

describe('help', () => {
  test('the overview lists exactly the commands that there are, however it is asked for', () => {
    const { status, stdout } = sparsolve('--help');
    const listed = [...stdout.split('Options:')[0].matchAll(/^ {2}(\w+)/gm)].map(([, name]) => name);
    expect([status, listed.toSorted()]).toEqual([0, COMMANDS.toSorted()]);
    expect(sparsolve('help').stdout).toBe(stdout);
    expect(sparsolve([])).toEqual({ status: 2, stdout: '', stderr: stdout });
  });

  test.each(COMMANDS.filter((name) => name !== 'bench'))('%s has --json, and examples that it accepts', (name) => {
    const { status, stdout } = sparsolve(`${name} --help`);
    expect([status, stdout.includes('--json')]).toEqual([0, true]);
    for (const example of stdout.split('Examples:\n')[1].trim().split('\n')) {
      const [program, action] = [createProgram(), vi.fn()];
      program.commands.find((command) => command.name() === name).action(action);
      program.parse(example.trim().split(' ').slice(1), { from: 'user' });
      expect(action, example).toHaveBeenCalledOnce();
    }
  });
});

test.each([
  ['slove laplacian2d:4', /did you mean solve/i],
  ['solve laplacian2d:4 --rtl 1', /did you mean --rtol/i],
  ['solve laplacain2d:4', /did you mean laplacian2d/i],
  ['solve laplacian2d', /laplacian2d:N/],
  ['solve', /matrix/],
  ['solve missing.mtx', /missing.mtx: .*no such file/],
  ['solve bad.mtx --out old.txt', /bad.mtx: line 3: "x" is not a number/],
  ['solve dense:2x3 --method gmres', /square|lsqr/],
  ['solve laplacian2d:4 --method qmr', /auto, cg, .*lsqr/],
  ['solve laplacian2d:4 --method cg --preconditioner ilu0', /ilu0/],
  ['solve laplacian2d:4 --method cg --restart 5', /--restart is a setting of gmres/],
  ['solve laplacian2d:4 --restart 0', /--restart.*from 1 up/],
  ['solve laplacian2d:4 --degree 2', /--degree needs --preconditioner chebyshev/],
  ['solve laplacian2d:4 --preconditioner ilu0 --max-fill 3', /--max-fill needs --preconditioner lu/],
  ['solve laplacian2d:4 --rhs old.txt', /old.txt holds 2 values, but the matrix needs 16/],
  ['solve laplacian2d:4 --rtol 1e-8x', /--rtol.*number/],
  ['solve laplacian2d:4 --max-iterations -1', /--max-iterations/],
  ['solve laplacian2d:4 --backend gpu', /auto, cuda/],
  ['solve laplacian2d:4 --backend webgpu --dtype c64 --out old.txt', /webgpu/i],
  ['multiply dense:2x2 --backend webgpu --alpha 0,1', /not in c64; choose another --backend/],
  ['relax --backend webgpu --dtype f64', /f32 only, not in f64/],
  ['info laplacian2d:64 --max-bytes 1k', /but --max-bytes is 1024/],
  ['solve laplacian2d:4 --out nowhere/x.npy', /nowhere.x.npy: cannot write/],
  ['solve laplacian2d:4 --plot old.txt', /must end in .svg/],
  ['solve old.txt --out ./old.txt', /would replace an input/],
  ['multiply laplacian2d:4 --beta 2', /needs --y/],
  ['multiply laplacian2d:4 --block-size 3', /does not divide/],
  ['multiply laplacian2d:4 --alpha 0,1 --dtype f32', /use c64/],
  ['relax --rows 100000', /--max-bytes/],
  ['relax --x old.txt --rows 5', /old.txt is 2 x 1, but the grid is 5 x 1/],
  ['convert bad.mtx old.txt', /line 3/],
  ['convert laplacian2d:4 A.xls', /must end in one of/],
  ['convert laplacian2d:64 old.txt --max-bytes 1M', /old.txt: .*--max-bytes.*1 MiB/],
  ['info bad.mtx --max-bytes 10', /--max-bytes/],
])('"%s" exits with 2 and one line, and changes no file', (line, pattern) => {
  const folder = newFolder();
  writeFileSync(join(folder, 'old.txt'), '1\n2\n');
  writeFileSync(join(folder, 'bad.mtx'), '%%MatrixMarket matrix array real general\n1 1\nx\n');
  const { status, stdout, stderr } = sparsolve(line, folder);
  expect([status, stdout]).toEqual([2, '']);
  expect(stderr).toMatch(/^sparsolve: .*\n$/);
  expect(stderr).toMatch(pattern);
  expect([readdirSync(folder).length, readFileSync(join(folder, 'old.txt'), 'utf8')]).toEqual([2, '1\n2\n']);
});

test('a fault in input that never ends does not wait for the rest', async () => {
  const { child, ended } = start('info -');
  child.stdin.write(`%%MatrixMarket matrix array real general\n9999 1\n${'1\n'.repeat(4000)}x\n`);
  expect(await ended).toBe(2);
});

test('a reader that closes the pipe early causes no error', async () => {
  const { child, ended } = start('solve laplacian2d:4');
  child.stdout.destroy();
  expect(await ended).toBe(0);
});

test('progress shows on a terminal and is erased, and a pipe gets none', () => {
  // A clock that leaps makes any work long.
  const run = (isTTY) => {
    const preload = join(newFolder(), 'terminal.mjs');
    writeFileSync(preload, `process.stderr.isTTY = ${isTTY}; let now = 0; performance.now = () => (now += 200);`);
    const args = [
      '--import',
      pathToFileURL(preload).href,
      MAIN,
      'solve',
      '-',
      '--method',
      'cg',
      '--max-iterations',
      '1',
    ];
    const input = readFileSync(new URL('../fixtures/files/symmetric.mtx', import.meta.url));
    return spawnSync(process.execPath, args, { input, encoding: 'utf8', env: { ...process.env, TERM: 'xterm' } });
  };
  const { stderr, stdout } = run(true);
  expect(stderr).toMatch(/reading[\s\S]*iteration 1, residual/);
  expect([stderr.endsWith('\r\x1b[K'), stdout.includes('\r')]).toEqual([true, false]);
  expect(run(false).stderr).toBe('');
});

describe.skipIf(process.platform === 'win32')('an interrupt', () => {
  test.each(['SIGINT', 'SIGTERM'])('by %s during a write leaves the old file and no draft', async (signal) => {
    const folder = newFolder();
    writeFileSync(join(folder, 'A.mtx.gz'), 'precious');
    const { child, ended } = start('convert diffusion2d:1000 A.mtx.gz', folder);
    const watcher = watch(folder, (event) => {
      if (event !== 'change') return;
      watcher.close();
      child.kill(signal);
    });
    expect(await ended).toBe(signal);
    expect([readdirSync(folder), readFileSync(join(folder, 'A.mtx.gz'), 'utf8')]).toEqual([['A.mtx.gz'], 'precious']);
  });

  test('ends a run that would take hours, and writes nothing', async () => {
    const folder = newFolder();
    const { child, ended } = start('relax --sweeps 2000000000 --backend cpu --out field.npy', folder);
    setTimeout(() => child.kill('SIGINT'), 1000);
    expect([await ended, readdirSync(folder)]).toEqual(['SIGINT', []]);
  });
});
