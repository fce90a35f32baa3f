/** Two ranks beside PETSc's two and our two threads, and their memory beside one process's. */
import { fileURLToPath } from 'node:url';
import { figure, percent } from '#built/cli/bench/table.js';
import { median } from '#built/cli/report.js';
import { positiveCount } from '#built/cli/values.js';
import { buildPetsc } from '../mpi/petsc.js';
import { addSharedOptions, type Options, Runs, type Sample } from '../mpi/runs.js';
import type { Standalone } from '../suite.js';

type PeerOptions = Options & { readonly rounds: number };

async function run(options: PeerOptions): Promise<void> {
  using runs = new Runs(options);
  const petsc = buildPetsc(runs);
  const contenders: Record<string, () => Sample | Promise<Sample>> = {
    '2 ranks': () => runs.ours({ ranks: 2 }),
    ...(petsc && { 'PETSc, 2 ranks': (): Sample => petsc.run(2) }),
    '2 threads': () => runs.ours({ threads: 2 }),
    '1 thread': () => runs.ours({ threads: 1 }),
  };

  const samples = new Map<string, Sample[]>(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round < options.rounds; round++) {
    for (const [name, taken] of samples) taken.push(await contenders[name]());
  }

  // A bare Node process, so what MPI itself takes counts against the rank.
  const IDLE = fileURLToPath(new URL('../children/peak.js', import.meta.url));
  const idleBytes = runs.json<{ bytes: number }>([process.execPath, IDLE]).bytes;

  const entries = [...samples].map(([contender, taken]) => {
    const { iterations, setupMs, peakBytes } = taken[0];
    const solveMs = taken.flatMap((sample) => sample.solveMs);
    return {
      contender,
      iterations,
      solveMs: median(solveMs),
      allSolveMs: solveMs,
      setupMs: setupMs && median(taken.map((sample) => sample.setupMs ?? 0)),
      bytesBeyondIdle: peakBytes && Math.max(...taken.map((sample) => sample.peakBytes ?? 0)) - idleBytes,
    };
  });
  const named = Object.fromEntries(entries.map((entry) => [entry.contender, entry]));
  const ranks = named['2 ranks'];
  const ratios = {
    speedUpOverPetsc: petsc && named['PETSc, 2 ranks'].solveMs / ranks.solveMs,
    timeOverThreads: ranks.solveMs / named['2 threads'].solveMs,
    memoryOverOneProcess: (ranks.bytesBeyondIdle ?? 0) / (named['1 thread'].bytesBeyondIdle ?? 0),
  };

  const rows = entries.map(({ contender, iterations, setupMs, solveMs, bytesBeyondIdle: bytes }) => [
    contender,
    iterations,
    ...[setupMs, solveMs, bytes && bytes / 2 ** 20].map(figure),
  ]);
  runs.save(
    'mpi-peers',
    { petsc: petsc?.description, idleBytes, entries, ...ratios },
    [['Contender', 'Iterations', 'Set-up, ms', 'Solve, ms', 'Peak of a process beyond an idle one, MiB'], ...rows],
    [
      [
        petsc
          ? `- Two ranks are ${figure(ratios.speedUpOverPetsc)} times as fast as those of ${petsc.description} (target: at least 1).`
          : '- PETSc was skipped: pkg-config knows none for this MPI library.',
        `- They take ${percent(ratios.timeOverThreads)} of the time of two threads (target: at most 115%).`,
        `- A rank's peak is ${percent(ratios.memoryOverOneProcess)} of one process's (target: at most 65%).`,
      ].join('\n'),
    ],
  );
}

export const mpiPeers: Standalone<PeerOptions> = {
  title: "Two ranks beside PETSc's two, and beside two threads",
  addOptions: (command) =>
    addSharedOptions(command).option('--rounds <n>', 'how often the contenders take turns', positiveCount, 3),
  run,
};
