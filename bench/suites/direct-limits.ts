/** The memory that a direct solve takes, and how long its abort does. */
import { type Contender, compare, type Facts, runnerOf } from '#built/cli/bench/compare.js';
import { figure } from '#built/cli/bench/table.js';
import { timed } from '../report/results.js';
import { SolverProcess } from '../solver-process.js';
import type { Comparison } from '../suite.js';
import { finiteElementSystems } from '../systems/collections.js';
import { SHAPES } from '../systems/shapes.js';
import {
  gallerySystem,
  type KnownSystem,
  type Solutions,
  type SolveFacts,
  systemCase,
  WHOLE_SOLVE,
} from '../systems/system.js';
import { DIRECT } from './direct.js';

export interface MemoryFacts extends SolveFacts {
  readonly peakBytes?: number;
  readonly factorBytes?: number;
  /** The peak over 1.6 times the factors plus three times the CSR arrays. */
  readonly peakShare?: number;
}

export interface AbortFacts extends Facts {
  readonly abortMs?: number;
}

/** Their factors take a good part of a WebAssembly memory. */
export const LARGEST = ['mesh2d:1000', 'diffusion3d:60'];

/** Between them they reach both orderings, the matching and all three factorizations. */
const ABORTED = ['anisotropic2d', 'beam3d', 'poisson3d_p1', 'stokes2d', 'oseen2d', 'chain'];

/** Grids of this side load the code, and leave next to no memory behind. */
const TINY_SIDE = 10;

const inFreshProcess: Contender<KnownSystem, Solutions> = {
  name: 'sparsolve',
  prepare: (system) =>
    runnerOf(async (keep) => {
      const child = keep(new SolverProcess({ options: DIRECT, warmSide: TINY_SIDE }));
      await child.load(system);
      const { rowPtr, colIdx, values } = system.A;
      const csrBytes = rowPtr.byteLength + colIdx.byteLength + values.byteLength;
      let first: Solutions & { peakBytes: number; factorBytes: number };
      return {
        warm: async () => {},
        async run(times) {
          for (let k = 0; k < times; k++) {
            const result = await child.call('solveOnce');
            first ??= result;
          }
        },
        answer: async () => first,
        facts(): MemoryFacts {
          const { peakBytes, factorBytes } = first;
          return { peakBytes, factorBytes, peakShare: peakBytes / (1.6 * factorBytes + 3 * csrBytes) };
        },
      };
    }),
};

export const directMemory: Comparison = {
  title: 'The memory of a direct solve, the first of its process',
  libraries: { cpu: [] },
  benchmarks: ({ scale }) =>
    [...finiteElementSystems(scale), ...LARGEST.map(gallerySystem)].map((source) => ({
      ...source,
      run: () => compare(systemCase(source), [inFreshProcess], { repeat: 1 }),
    })),
  cells(measurement) {
    const { error, factorBytes, peakBytes, peakShare } = timed<MemoryFacts>(measurement, 'sparsolve') ?? {};
    return {
      Error: error?.toExponential(0),
      'Factors, MB': figure(factorBytes && factorBytes / 1e6),
      'Peak, MB': figure(peakBytes && peakBytes / 1e6),
      'Over its bound': figure(peakShare),
    };
  },
};

/** Its time and its x are those of a solve that follows the aborted ones. */
function aborting(name: string, child: SolverProcess): Contender<KnownSystem, Solutions> {
  return {
    name,
    async prepare(system) {
      const runner = await child.contender(name, WHOLE_SOLVE).prepare(system);
      const abortMs = await child.call('longestAbort');
      return { ...runner, facts: (): AbortFacts => ({ ...runner.facts?.(), abortMs }) };
    },
  };
}

export const directAborts: Comparison = {
  title: 'The longest wait for the abort of a direct solve',
  libraries: { cpu: [] },
  benchmarks({ scale, keep }) {
    const contenders = [
      aborting('sparsolve', keep(new SolverProcess({ options: DIRECT }))),
      aborting('sparsolve-2t', keep(new SolverProcess({ options: { ...DIRECT, threads: 2 } }))),
    ];
    const sources = [...finiteElementSystems(scale), ...SHAPES].filter(({ name }) => ABORTED.includes(name));
    return sources.map((source) => ({ ...source, run: () => compare(systemCase(source), contenders, { repeat: 1 }) }));
  },
  cells: (measurement) => ({
    Method: timed<SolveFacts>(measurement, 'sparsolve')?.method,
    'Wait on one thread': figure(timed<AbortFacts>(measurement, 'sparsolve')?.abortMs),
    'Wait on two': figure(timed<AbortFacts>(measurement, 'sparsolve-2t')?.abortMs),
  }),
};
