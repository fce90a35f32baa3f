/** Direct solvers beside SuiteSparse and MUMPS, and `auto` beside the same. */
import { type Contender, compare, type Entry, type Outcome } from '#built/cli/bench/compare.js';
import { figure } from '#built/cli/bench/table.js';
import { DirectPeers } from '../peers/direct.js';
import { type Measurement, timed } from '../report/results.js';
import { SolverProcess } from '../solver-process.js';
import type { Benchmark, Cells, Comparison } from '../suite.js';
import { bothSets } from '../systems/collections.js';
import { SHAPES } from '../systems/shapes.js';
import {
  type KnownSystem,
  type Solutions,
  type SolveFacts,
  type SystemSource,
  systemCase,
  type Task,
  WHOLE_SOLVE,
  wrongResult,
} from '../systems/system.js';

export const ONE_THREAD = { backend: 'cpu', threads: 1 } as const;
export const DIRECT = { ...ONE_THREAD, method: 'direct' } as const;

/** Our error in x may be this large, or else 100 times that of SuiteSparse. */
const ERRORS = { direct: 1e-9, auto: 1e-4 };

/** A case takes no further round of samples after this long, so that a suite lasts under three minutes. */
const BUDGET_MS = 3500;

const FURTHER_SOLVE: Task = { afresh: false, count: 1 };
const BLOCK: Task = { afresh: false, count: 16 };

type Mode = keyof typeof ERRORS;

/** The most that our error may be, if the peer has told its own. */
export function errorBound(outcome: Outcome, mode: Mode, peer = 'SuiteSparse'): number | undefined {
  const peerError = timed<SolveFacts>(outcome, peer)?.error;
  return peerError === undefined ? undefined : Math.max(ERRORS[mode], 100 * peerError);
}

/** Takes the time away from each of our results that is further off than it may be. */
export function failInaccurate(outcome: Outcome, mode: Mode | ((contender: string) => Mode), peer?: string): Outcome {
  const entries = outcome.entries.map((entry): Entry => {
    const { contender } = entry;
    const bound = errorBound(outcome, typeof mode === 'string' ? mode : mode(contender), peer) ?? Infinity;
    const error = timed<SolveFacts>(outcome, contender)?.error ?? 0;
    if (!contender.startsWith('sparsolve') || error <= bound) return entry;
    return { contender, status: 'failed', reason: wrongResult(error, bound) };
  });
  return { ...outcome, entries };
}

function benchmarksOf(
  sources: SystemSource[],
  contenders: Contender<KnownSystem, Solutions>[],
  mode: keyof typeof ERRORS,
): Benchmark[] {
  return sources.map((source) => ({
    ...source,
    async run({ repeat, sampleMs }) {
      const timing = { repeat, sampleMs, budgetMs: BUDGET_MS };
      return failInaccurate(await compare(systemCase(source), contenders, timing), mode);
    },
  }));
}

function solveCells(measurement: Measurement): Cells {
  const [ours, peer] = ['sparsolve', 'SuiteSparse'].map((name) => timed<SolveFacts>(measurement, name));
  return {
    Rows: measurement.rows.toString(),
    Method: ours?.method,
    Iterations: ours?.iterations?.toString(),
    Error: ours?.error?.toExponential(0),
    Peer: peer?.method,
    "Peer's error": peer?.error?.toExponential(0),
  };
}

/** The entries of our L over those of CHOLMOD's. */
export function fillRatio(measurement: Measurement): number | undefined {
  const [ours, peer] = ['sparsolve', 'SuiteSparse'].map((name) => timed<SolveFacts>(measurement, name)?.factorEntries);
  return ours && peer && ours / peer;
}

const ON_CPU = { libraries: { cpu: [] }, cells: solveCells };

export const direct: Comparison = {
  ...ON_CPU,
  title: 'Direct solvers, from host arrays to x',
  benchmarks({ scale, keep }) {
    const setups = {
      sparsolve: { options: DIRECT },
      'sparsolve-blas': { options: DIRECT, withBlas: true },
      'sparsolve-2t': { options: { ...DIRECT, threads: 2 } },
    };
    const ours = Object.entries(setups).map(([name, setup]) =>
      keep(new SolverProcess(setup)).contender(name, WHOLE_SOLVE),
    );
    const peers = keep(new DirectPeers());
    const contenders = [...ours, peers.contender('SuiteSparse', WHOLE_SOLVE), peers.contender('MUMPS', WHOLE_SOLVE)];
    return benchmarksOf(bothSets(scale), contenders, 'direct');
  },
};

export const directAgain: Comparison = {
  ...ON_CPU,
  title: 'Direct solvers with their factors at hand: a further solve, and 16 at once',
  benchmarks({ scale, keep }) {
    const [ours, peers] = [keep(new SolverProcess({ options: DIRECT })), keep(new DirectPeers())];
    const contenders = [
      ours.contender('sparsolve', FURTHER_SOLVE),
      peers.contender('SuiteSparse', FURTHER_SOLVE),
      ours.contender('sparsolve+16', BLOCK),
      peers.contender('SuiteSparse', BLOCK, '+16'),
    ];
    return benchmarksOf(bothSets(scale), contenders, 'direct');
  },
  cells(measurement) {
    const { ordering, factorEntries, iterations } = timed<SolveFacts>(measurement, 'sparsolve') ?? {};
    return {
      Ordering: ordering,
      'Entries, millions': figure(factorEntries && factorEntries / 1e6),
      "Over CHOLMOD's": figure(fillRatio(measurement)),
      Refinements: iterations?.toString(),
    };
  },
};

export const directShapes: Comparison = {
  ...ON_CPU,
  title: 'Direct solvers on matrices of odd shapes',
  benchmarks({ keep }) {
    const ours = keep(new SolverProcess({ options: DIRECT })).contender('sparsolve', WHOLE_SOLVE);
    return benchmarksOf(SHAPES, [ours, keep(new DirectPeers()).contender('SuiteSparse', WHOLE_SOLVE)], 'direct');
  },
};

export const autoSystems: Comparison = {
  ...ON_CPU,
  title: 'No options, on one thread, beside direct solvers',
  benchmarks({ scale, keep }) {
    const ours = keep(new SolverProcess({ options: ONE_THREAD })).contender('sparsolve', WHOLE_SOLVE);
    const peers = keep(new DirectPeers());
    const contenders = [ours, peers.contender('SuiteSparse', WHOLE_SOLVE), peers.contender('MUMPS', WHOLE_SOLVE)];
    return benchmarksOf(bothSets(scale), contenders, 'auto');
  },
};
