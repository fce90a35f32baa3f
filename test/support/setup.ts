/** Runs once before all tests. Their processes, and any that they start, inherit the environment. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildStandIn } from '../stand-in/build.js';
import { obstacleOf, REAL_GPU, SOFTWARE_VULKAN, STAND_IN } from './targets.js';

export async function setup(): Promise<void> {
  // For what several files need, and the first of them makes.
  process.env.SPARSOLVE_TEST_SCRATCH = mkdtempSync(join(tmpdir(), 'sparsolve-tests-'));
  // Extra certificates make Node 20 take four times as long to start. Only npm's installs need them.
  process.env.SPARSOLVE_TEST_CERTIFICATES = process.env.NODE_EXTRA_CA_CERTS ?? '';
  delete process.env.NODE_EXTRA_CA_CERTS;
  // Without it, as in a container, opening Vulkan complains on the standard error of commands that must be silent.
  process.env.XDG_RUNTIME_DIR ??= tmpdir();
  if (REAL_GPU) delete process.env.SPARSOLVE_CUDA_LIBRARY;
  else process.env.VK_ICD_FILENAMES = SOFTWARE_VULKAN;
  // The reporter counts skipped tests, but does not show their titles.
  for (const variable of ['SPARSOLVE_MATRICES', 'SPARSOLVE_LARGE_MATRICES']) {
    if (!process.env[variable]) console.warn(`Some tests on real matrices are skipped: ${variable} is not set.`);
  }
  if (!STAND_IN) return;
  const obstacle = obstacleOf('cuda');
  if (obstacle) console.warn(`The CUDA back end is not tested: ${obstacle}.`);
  else process.env.SPARSOLVE_CUDA_LIBRARY = await buildStandIn();
}

export function teardown(): void {
  rmSync(process.env.SPARSOLVE_TEST_SCRATCH, { recursive: true });
}
