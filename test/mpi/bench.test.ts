import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, expect, test } from 'vitest';
import { describeWith } from '../support/tools.js';
import { obstacleTo } from './jobs.js';

describeWith('the MPI benchmarks', obstacleTo('Open MPI'), () => {
  const folder = mkdtempSync(join(tmpdir(), 'sparsolve-mpi-'));
  afterAll(() => rmSync(folder, { recursive: true }));

  function run(name: string, ...options: string[]) {
    const script = fileURLToPath(new URL('../../dist/bench/main.js', import.meta.url));
    const matrix = name === 'mpi-amg' ? '--matrices' : '--matrix';
    const small = [matrix, 'diffusion3d:10', '--budget-ms', '0', '--out', join(folder, `${name}.json`)];
    const markdown = execFileSync(process.execPath, [script, name, ...small, ...options], { encoding: 'utf8' });
    return { ...JSON.parse(readFileSync(join(folder, `${name}.json`), 'utf8')).data, markdown };
  }

  test('all contenders do the same work, and each has a line', () => {
    const { entries, markdown, petsc } = run('mpi-peers', '--rounds', '1');
    expect(entries).toHaveLength(petsc ? 4 : 3);
    for (const { contender, iterations } of entries) {
      expect(iterations).toBe(entries[0].iterations);
      expect(markdown).toContain(`| ${contender} | ${iterations} |`);
    }
  });

  test('multigrid is set beside the iterations of one rank', () => {
    const { entries, markdown } = run('mpi-amg', '--ranks', '1,2', '--peer-ranks', '0');
    expect(entries).toMatchObject([{ ranks: 1 }, { ranks: 2, iterations: entries[0].iterations }]);
    expect(markdown).toContain(`at most ${entries[0].iterations} iterations on several ranks`);
  });

  test('scaling has a line for each number of ranks', () => {
    const { entries, markdown } = run('mpi-scaling', '--ranks', '1,2');
    expect(entries.map(({ ranks }) => ranks)).toEqual([1, 2]);
    expect(markdown).toMatch(/^\| 1 \| .* \| 1\.00 \| 100% \|.*\n\| 2 \|/m);
  });
});
