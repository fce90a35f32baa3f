import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { describeOnly } from '../support/backends.js';
import { CSR_LAYOUTS } from './matrices.js';

describeOnly('cuda', 'the script for compute-sanitizer', () => {
  test('reaches every layout, every method and both paths of CG, and finds that the GPU and the CPU agree', async () => {
    const script = fileURLToPath(new URL('sanitize.js', import.meta.url));
    // The other suites run each of these kernels in all four types.
    const { stdout } = await promisify(execFile)(process.execPath, [script, 'f32', 'c128']);
    expect(stdout).toMatch(/^[1-9]\d+ results agree/);
    expect(stdout).toContain(`Layouts: ${[...CSR_LAYOUTS.cuda, 'bsr', 'dense'].sort().join(', ')}\n`);
    expect(stdout).toContain('Paths: on-chip, streaming');
    expect(stdout).toContain('Methods: bicgstab, cg, cholesky, gmres, ldl, lsqr, lu, minres');
  });
});
