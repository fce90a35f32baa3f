import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { describeOnly } from '../support/backends.js';

const bench = (...words: string[]) =>
  spawnSync(process.execPath, ['dist/bench/main.js', 'webgpu', ...words], { encoding: 'utf8' });

describeOnly('webgpu', 'the benchmark of WebGPU', () => {
  describeOnly('cuda', 'beside CUDA', () => {
    test('checks and times both back ends in every case, with the tuning that it was given', () => {
      const folder = mkdtempSync(join(tmpdir(), 'sparsolve-'));
      onTestFinished(() => rmSync(folder, { recursive: true }));
      const out = join(folder, 'webgpu.json');
      const { status, stdout } = bench('--tiny', '--repeat', '1', '--tune', '{"threads":64}', '--out', out);
      expect(status, stdout).toBe(0);
      const { tuning, results } = JSON.parse(readFileSync(out, 'utf8'));
      expect(tuning.threads).toBe(64);
      expect(Object.keys(results)).toEqual(['csr', 'bsr', 'dense', 'relax', 'cg-small', 'cg-large']);
      const both = ['webgpu', 'cuda'].map((contender) => ({ contender, status: 'timed' }));
      for (const { entries } of Object.values(results).flat()) expect(entries.slice(0, 2)).toMatchObject(both);
      expect(stdout).toMatch(/^WebGPU Dense product +speed over cuda, least +[\d.e-]+ +≥ 0.75 +(met|MISSED)/m);
    });
  });

  test('refuses a constant that does not exist', () => {
    expect(bench('--tune', '{"warps":2}')).toMatchObject({ status: 1, stderr: expect.stringContaining('no warps') });
  });
});
