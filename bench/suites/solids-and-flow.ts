/** Multigrid on a beam and on saddle points: how the iterations grow with the size, and a million unknowns with no options. */
import { type Contender, compare, runnerOf } from '#built/cli/bench/compare.js';
import { figure } from '#built/cli/bench/table.js';
import { type SolveResult, type SolverOptions, solve } from '#built/index.js';
import { petscFieldsplit, type StandIn } from '../peers/petsc-fieldsplit.js';
import { type Measurement, timed } from '../report/results.js';
import { type Benchmark, benchmarkOf, type Cells, type Comparison } from '../suite.js';
import { coordinatesOf, finiteElementSystem } from '../systems/collections.js';
import { gallerySystem, type KnownSystem, type Solutions, type SolveFacts, systemCase } from '../systems/system.js';
import { ONE_THREAD } from './direct.js';

export interface FlowFacts extends SolveFacts {
  readonly setupMs?: number;
  /** Of the first call, which nothing has warmed up. */
  readonly firstMs?: number;
  /** The iterations over those at a quarter of the size. */
  readonly growth?: number;
}

/** The finite-element systems, with what the peer is told of each that it takes. */
export const GROWING: Record<string, StandIn | undefined> = {
  beam3d: undefined,
  stokes2d: 'diagonal',
  darcy2d: 'multigrid',
};

const [LOOSE, DEFAULT] = [1e-6, 1e-8];

export const MILLION = 'stokes3d:63';

function checked(result: SolveResult): SolveResult {
  const { solved, status, attempts } = result;
  if (!solved || attempts.length > 1)
    throw new Error(`not solved at once: ${status} after ${attempts.length} attempts`);
  return result;
}

/** From host arrays to x. `before` gives the iterations at a quarter of the size. */
function ours(
  name: string,
  optionsOf: () => Promise<SolverOptions>,
  before?: () => Promise<number>,
): Contender<KnownSystem, Solutions> {
  const prepare: Contender<KnownSystem, Solutions>['prepare'] = ({ A, b }) =>
    runnerOf(async () => {
      const [options, fewer] = [await optionsOf(), await before?.()];
      let result: SolveResult;
      let firstMs: number | undefined;
      return {
        async run(times) {
          for (let k = 0; k < times; k++) {
            const began = performance.now();
            result = checked(await solve(A, b, options));
            firstMs ??= performance.now() - began;
          }
        },
        answer: async () => result,
        facts(): FlowFacts {
          const { method, preconditioner, iterations, setupMs } = result;
          return {
            method: `${method}+${preconditioner}`,
            iterations,
            setupMs,
            firstMs,
            growth: fewer && iterations / fewer,
          };
        },
      };
    });
  return { name, prepare };
}

async function namedFor(name: string, scale: number): Promise<SolverOptions> {
  if (GROWING[name]) return { ...ONE_THREAD, rtol: LOOSE, preconditioner: 'schur' };
  const coordinates = await coordinatesOf(name, scale);
  return { ...ONE_THREAD, rtol: LOOSE, preconditioner: { type: 'amg', coordinates, dimensions: 3 } };
}

function growing(name: string, scale: number, times: 1 | 4): Benchmark {
  const before = async (): Promise<number> => {
    const { A, b } = await finiteElementSystem(name, scale);
    return checked(await solve(A, b, await namedFor(name, scale))).iterations;
  };
  const standIn = GROWING[name];
  const load = (): Promise<KnownSystem> => finiteElementSystem(name, times * scale);
  const source = { name: times > 1 ? `${times}×${name}` : name, dtype: 'f64', load } as const;
  const contenders = [
    ours('sparsolve', () => namedFor(name, times * scale), times > 1 ? before : undefined),
    ...(standIn ? [petscFieldsplit(standIn, LOOSE)] : []),
  ];
  return { ...source, run: (timing) => compare(systemCase(source), contenders, { ...timing, budgetMs: 3000 }) };
}

function cells(measurement: Measurement): Cells {
  const [facts, peer] = ['sparsolve', 'PETSc'].map((name) => timed<FlowFacts>(measurement, name));
  return {
    Rows: measurement.rows.toString(),
    Method: facts?.method,
    Iterations: facts?.iterations?.toString(),
    Growth: figure(facts?.growth),
    Error: facts?.error?.toExponential(0),
    "Peer's error": peer?.error?.toExponential(0),
    'Set-up': figure(facts?.setupMs),
  };
}

export const solidsAndFlow: Comparison = {
  title: 'A beam with its coordinates, and saddle points with schur, to 1e-6',
  libraries: { cpu: [] },
  benchmarks: ({ scale }) => Object.keys(GROWING).flatMap((name) => [growing(name, scale, 1), growing(name, scale, 4)]),
  cells,
};

export const stokes: Comparison = {
  title: 'Stokes flow in 3D, with no options',
  libraries: { cuda: [], cpu: [] },
  benchmarks({ device: { backend } }) {
    const contenders =
      backend === 'cpu'
        ? [ours('sparsolve', async () => ONE_THREAD), petscFieldsplit('diagonal', DEFAULT, 1)]
        : [ours('sparsolve', async () => ({ backend }))];
    return ['stokes3d:32', MILLION].map((name) => benchmarkOf(systemCase(gallerySystem(name)), contenders));
  },
  cells: (measurement) => ({
    ...cells(measurement),
    'First call': figure(timed<FlowFacts>(measurement, 'sparsolve')?.firstMs),
  }),
};
