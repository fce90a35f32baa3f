import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { describeBackends } from '../support/backends.js';

const bench = (words) =>
  spawnSync(process.execPath, ['dist/cli/main.js', 'bench', ...words.split(' ')], { encoding: 'utf8' });

function resultsOf(words) {
  const { status, stdout, stderr } = bench(`${words} --repeat 1 --json`);
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  const { results, copyGbPerSecond } = JSON.parse(stdout);
  for (const { status: each, ms, gbPerSecond, copyShare } of results) {
    expect([each, ms > 0]).toEqual(['timed', true]);
    if (copyGbPerSecond) expect(copyShare).toBe(gbPerSecond / copyGbPerSecond);
  }
  return results;
}

const contendersOf = (results) => results.map(({ contender }) => contender);

describeBackends('sparsolve bench', (backend) => {
  test('cg shows the iterations and both residuals, and holds no more memory than allowed', () => {
    const results = resultsOf(`cg laplacian2d:32 --backend ${backend}`);
    expect(contendersOf(results)).toEqual(backend === 'cuda' ? ['cuda', 'cuda+copy'] : ['cpu']);
    expect(results[0]).toMatchObject({ rows: 1024, nnz: 4992, dtype: 'f64', allocations: 0 });
    expect(Math.abs(results[0].iterations - 101)).toBeLessThan(5);
    expect(Math.max(results[0].updatedResidual, results[0].trueResidual)).toBeLessThan(1e-8);
    expect(results[0].memoryShare).toBeLessThan(1);
  });

  test('gemv takes both orders', () => {
    const results = resultsOf(`gemv --rows 33 --cols 70 --dtype f32 --alpha 2 --beta -1 --backend ${backend}`);
    expect(contendersOf(results)).toEqual(['sparsolve', 'sparsolve']);
    expect(results[0].gflops * results[0].ms * 1e6).toBeCloseTo(2 * 33 * 70 + 33);
  });
});

test('spmv takes a complex matrix', () => {
  const [result] = resultsOf('spmv powerlaw:300 --dtype c64 --beta 0.5 --backend cpu --threads 2');
  expect(result).toMatchObject({ case: 'powerlaw:300', dtype: 'c64', rows: 300, layout: expect.any(String) });
});

test('bsr pads a matrix to whole blocks, and counts only those in the mask', () => {
  const [result] = resultsOf('bsr dense:7x7 --block-size 2 --direction column --mask-fraction 0.5 --backend cpu');
  expect(result).toMatchObject({ case: 'dense:7x7 2x2 column 50%', rows: 8, nnz: 64 });
  expect(result.gflops * result.ms * 1e6).toBeCloseTo(2 * 32);
});

test('relax prints a line for each kernel and type', () => {
  const { status, stdout } = bench('relax --rows 20 --cols 9 --sweeps 5 --repeat 1 --backend cpu');
  expect(status).toBe(0);
  expect(stdout).toMatch(/ms +GFLOP\/s +GB\/s +of copy/);
  expect(stdout.match(/^20x9 5 sweeps +f(32|64) +(sparsolve|simple) .*%/gm)).toHaveLength(4);
});

test('a solve that fails gets its reason in place of a time, and exit code 1', () => {
  const { status, stdout } = bench('cg grid2d:4:loops --backend cpu');
  expect(stdout).toMatch(/grid2d:4:loops +f64 +cpu +failed: .*positive definite/);
  expect(status).toBe(1);
});

test.each([
  ['cg dense:2x3', 'square'],
  ['spmv mesh3d:8', 'did you mean mesh2d'],
  ['bsr --mask-fraction 2', 'from 0 to 1'],
  ['gemv --rows 1000000', 'limit'],
  ['relax --dtype c64', 'f32, f64'],
  ['relax --sweeps 1.5', 'whole number'],
])('bench %s is refused in one line', (words, cause) => {
  const { status, stdout, stderr } = bench(`${words} --backend cpu`);
  expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
  expect(stderr.trim().split('\n')).toEqual([expect.stringContaining(cause)]);
});
