/** One system on more and more ranks of one thread. */
import { availableParallelism } from 'node:os';
import { figure, percent } from '#built/cli/bench/table.js';
import { median } from '#built/cli/report.js';
import { positiveCount } from '#built/cli/values.js';
import { addSharedOptions, type Options, Runs, type Sample } from '../mpi/runs.js';
import type { Standalone } from '../suite.js';

const FITTING = [1, 2, 4, 8, 16].filter((ranks) => ranks <= availableParallelism());

type ScalingOptions = Options & { readonly ranks: number[] };

async function run(options: ScalingOptions): Promise<void> {
  using runs = new Runs(options);
  const entries: (Sample & { ranks: number; medianMs: number })[] = [];
  for (const ranks of options.ranks) {
    const sample = await runs.ours({ ranks });
    entries.push({ ranks, ...sample, medianMs: median(sample.solveMs) });
  }

  const [first] = entries;
  const rows = entries.map(({ ranks, iterations, setupMs, medianMs, peakBytes = 0, sumMicroseconds }) => {
    const speedUp = first.medianMs / medianMs;
    const efficiency = percent((speedUp * first.ranks) / ranks);
    return [
      ranks,
      iterations,
      ...[setupMs, medianMs, speedUp].map(figure),
      efficiency,
      figure(peakBytes / 2 ** 20),
      figure(sumMicroseconds),
    ];
  });
  const heading = [
    'Ranks',
    'Iterations',
    'Set-up, ms',
    'Solve, ms',
    'Speed-up',
    'Efficiency',
    'Peak of a rank, MiB',
    'One sum, µs',
  ];
  runs.save('mpi-scaling', { entries }, [heading, ...rows]);
}

export const mpiScaling: Standalone<ScalingOptions> = {
  title: 'One system on more and more ranks',
  addOptions: (command) =>
    addSharedOptions(command).option(
      '--ranks <list>',
      'as in 1,2,4',
      (list) => list.split(',').map(positiveCount),
      FITTING,
    ),
  run,
};
