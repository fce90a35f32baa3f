import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { longestAbort } from '../../dist/bench/children/aborts.js';
import { DirectPeers } from '../../dist/bench/peers/direct.js';
import { targetTable } from '../../dist/bench/report/targets.js';
import { checkExpectation } from '../../dist/bench/suites/auto-cases.js';
import { failInaccurate } from '../../dist/bench/suites/direct.js';
import { FINITE_ELEMENTS, finiteElementSystems } from '../../dist/bench/systems/collections.js';
import { gallerySystem, multiples, systemCase, WHOLE_SOLVE } from '../../dist/bench/systems/system.js';
import { compare } from '../../dist/cli/bench/compare.js';
import { solve } from '../../dist/index.js';
import { scratchFolders } from '../support/scratch.js';
import { describeWith } from '../support/tools.js';

const SCALE = 0.01;
const newFolder = scratchFolders();
const timed = (contender, facts) => ({ contender, status: 'timed', ...facts });

const probe = spawnSync(process.env.SPARSOLVE_PYTHON ?? 'python3', ['-c', 'import skfem, sksparse.umfpack']);
const noPeers =
  probe.status === 0 ? undefined : 'SPARSOLVE_PYTHON does not name a Python with scikit-fem and scikit-sparse 0.5';

/** The measurements of a run in which every contender has a time. */
function measure(...words: string[]) {
  const out = join(newFolder(), 'results.json');
  const line = ['dist/bench/main.js', ...words, '--scale', String(SCALE), '--repeat', '1', '--out', out];
  const { status, stdout } = spawnSync(process.execPath, line, { encoding: 'utf8' });
  expect(status, stdout).toBe(0);
  const measurements = JSON.parse(readFileSync(out, 'utf8'));
  expect(measurements.flatMap(({ entries }) => entries).filter((entry) => entry.status !== 'timed')).toEqual([]);
  return measurements;
}

describeWith('beside SuiteSparse and MUMPS', noPeers, () => {
  test('the peers solve definite, indefinite, complex and unsymmetric systems, one after another', async () => {
    const peers = new DirectPeers();
    onTestFinished(() => peers[Symbol.dispose]());
    const block = peers.contender('SuiteSparse', { afresh: false, count: 3 }, '+3');
    const contenders = [peers.contender('SuiteSparse', WHOLE_SOLVE), peers.contender('MUMPS', WHOLE_SOLVE), block];
    const methods = { plate: 'CHOLMOD', stokes2d: 'UMFPACK', helmholtz2d: 'UMFPACK', supg2d: 'UMFPACK' };
    for (const [name, method] of Object.entries(methods)) {
      const source = finiteElementSystems(SCALE).find((system) => system.name === name);
      const { entries } = await compare(systemCase(source), contenders, { repeat: 1 });
      expect(entries).toMatchObject([{ status: 'timed', method }, { status: 'timed' }, { status: 'timed' }]);
      for (const { error } of entries) expect(error).toBeLessThan(1e-10);
    }
  });

  test('the suites of direct solvers record what their targets need', () => {
    const suites = ['direct', 'direct-again', 'direct-memory', 'direct-aborts', 'auto-systems'];
    const measurements = measure(...suites, '--backend', 'cpu', '--case', 'anisotropic2d');
    expect(measurements.map(({ suite, entries }) => [suite, entries.length])).toEqual(
      [5, 4, 1, 2, 3].map((contenders, k) => [suites[k], contenders]),
    );
    const [, ...rows] = targetTable(measurements);
    expect(rows.length).toBeGreaterThan(10);
    for (const [work, , measured] of rows) expect(Number.parseFloat(measured), work).toBeGreaterThanOrEqual(0);
  });
});

test('auto is set beside a named choice that gives the right x', () => {
  const [{ entries }] = measure('auto-gallery', '--backend', 'cpu', '--case', 'convection2d:32');
  expect(entries.map(({ contender }) => contender)).toEqual(['sparsolve', 'named']);
  for (const { error } of entries) expect(error).toBeLessThan(1e-4);
});

describe('a time counts only with the right x:', () => {
  test('each right-hand side of a block is checked', async () => {
    const { problem, check } = await systemCase(gallerySystem('laplacian2d:4')).build();
    const x = multiples(problem.x, 3);
    expect(check({ x })).toEqual({ error: 0 });
    for (const wrong of [x.with(-1, 0), x.with(20, Number.NaN), x.subarray(0, 0)]) {
      expect(() => check({ x: wrong })).toThrow('wrong result');
    }
  });

  test.each([
    ['direct', 1e-9, 1e-15, 'timed'],
    ['direct', 2e-9, 1e-15, 'failed'],
    ['direct', 2e-9, 1e-10, 'timed'],
    ['auto', 2e-9, 1e-15, 'timed'],
    ['auto', 2e-4, 1e-6, 'failed'],
  ])("under %s, an error of %d beside SuiteSparse's %d is %s", (mode, ours, theirs, status) => {
    const entries = [timed('sparsolve-2t', { error: ours }), timed('SuiteSparse', { error: theirs })];
    expect(failInaccurate({ entries }, mode).entries).toMatchObject([{ status }, { status: 'timed' }]);
  });

  test('a hard system is held to its outcome, its errors and its iterations', async () => {
    const system = await gallerySystem('laplacian2d:6').load();
    const after = (maxIterations) => solve(system.A, system.b, { method: 'cg', preconditioner: 'none', maxIterations });
    const [right, early] = [await after(100), await after(8)];
    const checking = (result, more) => () =>
      checkExpectation(system, { outcome: 'solved', error: 1e-6, ...more }, result);
    expect(checking(right, { componentwise: 1e-6, iterationsAtMost: 100 })).not.toThrow();
    expect(checking(right, { iterationsAtMost: 8 })).toThrow('iterations');
    expect(checking(early, { error: 1 })).toThrow('max-iterations');
    expect(checking(early, { outcome: 'honest' })).toThrow('error in x');
    expect(checking(early, { outcome: 'honest', error: 1, componentwise: 1e-6 })).toThrow('one entry');
  });
});

test('one case in which we fail misses the target, however fast the others are', () => {
  const verdict = (first) => {
    const all = Object.keys(FINITE_ELEMENTS).map((name, k) => ({
      backend: 'cpu',
      suite: 'direct',
      case: name,
      entries: [k === 0 ? first : timed('sparsolve', { ms: 1 }), timed('SuiteSparse', { ms: 9 })],
    }));
    return targetTable(all)[1].slice(2);
  };
  expect(verdict(timed('sparsolve', { ms: 1 }))).toEqual(['9.00', '≥ 1', 'met']);
  expect(verdict({ contender: 'sparsolve', status: 'failed' })).toEqual(['9.00', '≥ 1', 'MISSED: 1 failed']);
});

test('the wait for an abort counts both a blocked event loop and work that does not look', async () => {
  const blocking = async () => void Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 40);
  const lingering = (signal) =>
    new Promise((resolve, reject) => {
      const end = setTimeout(resolve, 100);
      signal.onabort = () => {
        clearTimeout(end);
        setTimeout(reject, 40, signal.reason);
      };
    });
  for (const work of [blocking, lingering]) expect(await longestAbort(work)).toBeGreaterThan(35);
});
