import { defineConfig } from 'vitest/config';
import { SlowestFirst } from './test/support/sequencer.js';

/** A test runs most code briefly, so optimizing it later saves an eighth of the time. Newer engines lack this flag. */
const LATER_OPTIMIZATION = process.version.startsWith('v20.') ? ['--interrupt-budget=2000000'] : [];

// Tests run the built package, because its workers and kernels are files that the build writes.
export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/setup.ts',
    // The stand-in driver aborts its process at a fault, and each test file needs a driver of its own.
    pool: 'forks',
    // The default leaves one core idle, which is half of a small machine.
    maxWorkers: '100%',
    execArgv: LATER_OPTIMIZATION,
    sequence: { sequencer: SlowestFirst },
    testTimeout: 120_000,
    hookTimeout: 300_000,
    server: { deps: { external: [/\/dist\//] } },
  },
});
