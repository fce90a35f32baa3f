import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { targetTable } from '../../dist/bench/report/targets.js';
import { krylovCase } from '../../dist/bench/suites/krylov.js';
import { checkResult } from '../../dist/bench/systems/one-call.js';
import { residentSolver } from '../../dist/cli/bench/cg.js';
import { compare } from '../../dist/cli/bench/compare.js';
import { gallerySources } from '../../dist/cli/bench/inputs.js';
import { gallery, openDevice, solve } from '../../dist/index.js';
import { writeMatrix } from '../../dist/io/index.js';
import { scratchFolders } from '../support/scratch.js';

const newFolder = scratchFolders();
const timed = (contender, facts) => ({ contender, status: 'timed', ...facts });

describe('the krylov suite', () => {
  const [source] = gallerySources(['convection2d:40'], ['f64']);

  test.each(['bicgstab', 'gmres'])('has our %s do exactly the iterations asked for', async (method) => {
    const device = await openDevice('cpu', { threads: 1 });
    onTestFinished(() => device.dispose());
    const ours = residentSolver('sparsolve', device, { method, preconditioner: 'jacobi' });
    const { entries } = await compare(krylovCase(source, method, 90), [ours], { repeat: 1 });
    expect(entries).toMatchObject([{ status: 'timed', iterations: 90 }]);
  });

  test('refuses too few iterations, an x that solves nothing, and a GMRES that disagrees with the first', async () => {
    const { problem, check } = await krylovCase(source, 'gmres', 150).build();
    const after = async (maxIterations) => {
      const { x } = await solve(problem.A, problem.b, { method: 'gmres', preconditioner: 'jacobi', maxIterations });
      return { x, iterations: 150 };
    };
    const [right, further] = [await after(150), await after(300)];
    expect(() => check({ ...right, iterations: 120 })).toThrow('did 120 of 150');
    expect(() => check({ ...right, x: right.x.map(() => 0) })).toThrow('wrong result');
    expect(check(right).iterations).toBe(150);
    expect(() => check(further)).toThrow('first contender');
  });

  test('is judged against the library loop only where CuPy lacks the method', () => {
    const measured = (cupy) => {
      const entries = [timed('sparsolve', { ms: 1 }), cupy, timed('library', { ms: 4 })];
      return targetTable([{ backend: 'cuda', suite: 'krylov', case: 'convection2d:256 bicgstab', entries }])[1][2];
    };
    expect(measured(timed('CuPy', { ms: 9 }))).toBe('9.00');
    expect(measured({ contender: 'CuPy', status: 'skipped' })).toBe('4.00');
    expect(measured({ contender: 'CuPy', status: 'failed' })).toBe('');
  });
});

describe('the auto suite', () => {
  test('solves each listed matrix, and compares the methods for which SciPy has a count', async () => {
    const folder = newFolder();
    await writeMatrix(join(folder, 'flow.mtx.gz'), gallery('convection2d:8'));
    await writeMatrix(join(folder, 'wide.mtx'), gallery('dense:2x3', { dtype: 'c128' }));
    const solvers = { gmres30Jacobi: null, bicgstabJacobi: { iterations: 10, trueRelRes: 5e-9 } };
    const expected = {
      'flow.mtx.gz': { kind: 'nonsymmetric', field: 'real', solvers },
      'wide.mtx': { kind: 'rectangular', field: 'complex' },
    };
    writeFileSync(join(folder, 'expected.json'), JSON.stringify(expected));
    const out = join(folder, 'results.json');
    const { status, stdout } = spawnSync(
      process.execPath,
      ['dist/bench/main.js', 'auto', '--backend', 'cpu', '--repeat', '1', '--out', out],
      { encoding: 'utf8', env: { ...process.env, SPARSOLVE_MATRICES: folder } },
    );
    expect(status).toBe(0);
    const results = JSON.parse(readFileSync(out, 'utf8'));
    expect(results).toMatchObject([
      { case: 'flow', entries: [{ ending: 'converged' }] },
      { case: 'wide', dtype: 'c128', entries: [{ ending: 'converged' }] },
      { case: 'flow bicgstab', entries: [{ ending: 'converged', scipyIterations: 10 }] },
    ]);
    const ratio = (results[2].entries[0].iterations / 10).toPrecision(3);
    expect(stdout).toMatch(new RegExp(`Real matrices, BiCGSTAB .* ${ratio} .* 1 of 14 cases`));
  });

  test('refuses a result that claims more than its x gives', async () => {
    const system = { A: gallery('laplacian2d:8'), b: new Float64Array(64).fill(1) };
    const result = await solve(system.A, system.b, { method: 'cg', preconditioner: 'jacobi', maxIterations: 3 });
    expect(checkResult(system, result)).toMatchObject({ ending: 'max-iterations', iterations: 3 });
    expect(() => checkResult(system, { ...result, converged: true })).toThrow('wrong result');
    expect(() => checkResult(system, { ...result, residual: result.residual / 2 })).toThrow('wrong result');
  });

  test("holds the mean of iterations below SciPy's times 1.3, and a failure misses it", () => {
    const verdict = (last) => {
      const all = [...Array(9).fill({ iterations: 100 }), last].map((facts, k) => ({
        backend: 'cpu',
        suite: 'auto',
        case: `matrix${k} minres`,
        entries: [timed('sparsolve', { ending: 'converged', scipyIterations: 100, ...facts })],
      }));
      return targetTable(all)[1].slice(3);
    };
    expect(verdict({ iterations: 1300 })).toEqual(['≤ 1.3', 'met']);
    expect(verdict({ iterations: 1400 })).toEqual(['≤ 1.3', 'MISSED']);
    expect(verdict({ iterations: 5, ending: 'breakdown' })).toEqual(['≤ 1.3', 'MISSED']);
  });
});
