import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { cgPeer, productPeer, relaxPeer, slicedEllPeer } from '../../dist/bench/peers/contenders.js';
import { scipyBsr } from '../../dist/bench/peers/scipy-bsr.js';
import { targetTable } from '../../dist/bench/report/targets.js';
import { assemblyCase, scipyAlgebra, squareCase } from '../../dist/bench/suites/algebra.js';
import { clothCase, eigenFrame, ourFrame } from '../../dist/bench/suites/frames.js';
import { krylovCase, PythonSolvers } from '../../dist/bench/suites/krylov.js';
import { cgCase } from '../../dist/cli/bench/cg.js';
import { compare } from '../../dist/cli/bench/compare.js';
import { gallerySources } from '../../dist/cli/bench/inputs.js';
import { bsrCase, gemvCase, spmvCase } from '../../dist/cli/bench/product-cases.js';
import { relaxCase } from '../../dist/cli/bench/relax.js';
import { describeWith, missingVariable } from '../support/tools.js';

const DTYPES = ['f32', 'f64'];
const PLAIN = { alpha: 1, beta: 0 };
const source = (name, dtype) => gallerySources([name], [dtype])[0];
const entryOf = async (testCase, peer) => (await compare(testCase, [peer], { repeat: 1 })).entries[0];
const expectRight = async (testCase, peer) => expect(await entryOf(testCase, peer)).toMatchObject({ status: 'timed' });
const bench = (parameters, env) =>
  spawnSync(process.execPath, ['dist/bench/main.js', '--backend', 'cpu', ...parameters], {
    encoding: 'utf8',
    env: { ...process.env, ...env },
  });

function scratchFile() {
  const folder = mkdtempSync(join(tmpdir(), 'sparsolve-bench-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return join(folder, 'results.json');
}

const noCompiler = spawnSync('c++', ['--version']).error && 'there is no C++ compiler';
const eigenFolder = process.env.SPARSOLVE_EIGEN_INCLUDE ?? '/usr/include/eigen3';
const noEigen = noCompiler ?? (existsSync(eigenFolder) ? undefined : 'Eigen is not installed');

describeWith('the Eigen peer', noEigen, () => {
  test.each(DTYPES)('multiplies sparse and dense matrices in %s', async (dtype) => {
    const peer = productPeer('Eigen', ['eigen.cpp', 'product']);
    await expectRight(spmvCase(source('powerlaw:200', dtype), PLAIN), peer);
    for (const order of ['row', 'column'])
      await expectRight(gemvCase({ dtype, rows: 37, cols: 11, order }, PLAIN), peer);
  });

  test('solves a frame of cloth from its triplets, by CG in no more iterations than ours', async () => {
    const contenders = [ourFrame('ours', 'cg'), eigenFrame('CG', 'cg'), eigenFrame('LLT', 'cholesky')];
    const { entries } = await compare(clothCase(8, 60), contenders, { repeat: 1 });
    expect(entries.map(({ status }) => status)).toEqual(['timed', 'timed', 'timed']);
    expect(entries[1].iterations).toBeLessThanOrEqual(entries[0].iterations);
  });

  test('solves in single precision', () =>
    expectRight(cgCase(source('mesh2d:20', 'f32')), cgPeer('Eigen', ['eigen.cpp', 'cg'])));

  test('takes as many iterations as we do, and a later run adds to the results of an earlier one', () => {
    const out = scratchFile();
    expect(bench(['cg-small', '--case', 'laplacian2d:32', '--repeat', '1', '--out', out]).status).toBe(0);
    const { status, stdout } = bench([
      'cg-small',
      '--case',
      'laplacian3d:16',
      '--repeat',
      '1',
      '--from',
      out,
      '--out',
      out,
    ]);
    expect(status).toBe(0);
    expect(stdout).toMatch(/CPU CG from 4,096 rows, 1 thread .* 1 of 8 cases/);
    const measurements = JSON.parse(readFileSync(out, 'utf8'));
    expect(measurements.map((measurement) => measurement.case)).toEqual(['laplacian2d:32', 'laplacian3d:16']);
    for (const { entries } of measurements) {
      expect(entries.map(({ iterations }) => iterations)).toEqual(new Array(4).fill(entries[0].iterations));
      expect(Math.max(...entries.map(({ trueResidual }) => trueResidual))).toBeLessThan(1e-8);
    }
    expect(readFileSync(out.replace('.json', '.md'), 'utf8')).toContain('| laplacian2d:32 | f64 |');
  });
});

describeWith('the plain relaxation loop', noCompiler, () => {
  test.each(DTYPES)('is right in %s', (dtype) =>
    expectRight(relaxCase({ dtype, rows: 33, cols: 20, sweeps: 7 }), relaxPeer('C loop', 'loop.cpp')),
  );
});

describeWith('the SciPy peer', missingVariable('SPARSOLVE_PYTHON', 'a Python with SciPy'), () => {
  test.each([
    ['f32', 'row'],
    ['f64', 'column'],
  ])('multiplies %s blocks stored by %s', (dtype, direction) =>
    expectRight(bsrCase(source('powerlaw:9000', dtype), { blockSize: 3, direction, maskFraction: 1 }, PLAIN), scipyBsr),
  );

  test('squares a matrix, and sums triplets', async () => {
    await expectRight(squareCase('convection2d:9'), scipyAlgebra);
    await expectRight(assemblyCase('mesh2d:9'), scipyAlgebra);
  });

  test('does the iterations asked for, on one system after another, and one that converges first fails', async () => {
    const solvers = new PythonSolvers('SciPy');
    onTestFinished(() => solvers[Symbol.dispose]());
    const entry = (side, method, iterations) =>
      entryOf(krylovCase(source(`convection2d:${side}`, 'f64'), method, iterations), solvers.peer(method));
    expect(await entry(40, 'bicgstab', 90)).toMatchObject({ status: 'timed', iterations: 90 });
    expect(await entry(40, 'gmres', 150)).toMatchObject({ status: 'timed', iterations: 150 });
    expect(await entry(4, 'bicgstab', 90)).toMatchObject({
      status: 'failed',
      reason: expect.stringContaining('of 90'),
    });
    expect(await entry(4, 'idrs', 90)).toMatchObject({ status: 'skipped', reason: 'this SciPy has no idrs' });
  });
});

test('a peer without its compiler, and a case without its file, are skipped with the reason', () => {
  const cases = ['--case', 'laplacian2d:32', '--case', 'bcsstk18', '--repeat', '1', '--out', scratchFile()];
  const { status, stdout } = bench(['cg-small', 'cg-varied', ...cases], { PATH: '', SPARSOLVE_MATRICES: '' });
  expect(stdout).toContain('Eigen: c++ is not installed');
  expect(stdout).toContain('bcsstk18 f64 skipped: SPARSOLVE_MATRICES');
  expect(status).toBe(0);
});

test('sliced ELL is skipped where its padding would be enormous', async () => {
  const entry = await entryOf(spmvCase(source('wheel:1000', 'f64'), PLAIN), slicedEllPeer('SELL'));
  expect(entry).toMatchObject({ status: 'skipped', reason: expect.stringContaining('padding') });
});

test('a target is judged against the best peer, and only when all its cases have a figure', () => {
  const timed = (contender, ms) => ({ contender, status: 'timed', ms });
  const measurement = (name, dtype, sell) => ({
    backend: 'cuda',
    suite: 'spmv',
    case: name,
    dtype,
    entries: [timed('sparsolve', 1), timed('ALG1', 5), timed('ALG2', 6), sell],
  });
  const verdict = (last) => {
    const others = [
      ['laplacian2d:4096', 'f32'],
      ['laplacian2d:4096', 'f64'],
      ['laplacian3d:256', 'f32'],
    ];
    const all = [
      ...others.map(([name, dtype]) => measurement(name, dtype, timed('SELL', 4))),
      measurement('laplacian3d:256', 'f64', last),
    ];
    return targetTable(all)[1].slice(2);
  };
  expect(verdict(timed('SELL', 3.5))).toEqual(['3.50', '≥ 3', 'met']);
  expect(verdict(timed('SELL', 2.9))).toEqual(['2.90', '≥ 3', 'MISSED']);
  expect(verdict({ contender: 'SELL', status: 'failed' })).toEqual(['4.00', '≥ 3', '3 of 4 cases']);
});
