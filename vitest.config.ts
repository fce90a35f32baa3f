import { defineConfig } from 'vitest/config';
import { LATER_OPTIMIZATION } from './test/support/engine.js';
import { SlowestFirst } from './test/support/sequencer.js';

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
    // A busy machine can stall a test for longer than the default second.
    expect: { poll: { timeout: 60_000 } },
    server: { deps: { external: [/\/dist\//] } },
  },
});
