/** Direct solvers on the GPU beside cuDSS: from host arrays to x, for new values, and for a further solve. */
import { type Contender, compare, runnerOf, Skip } from '#built/cli/bench/compare.js';
import { figure } from '#built/cli/bench/table.js';
import {
  type CsrMatrix,
  createSolver,
  type Device,
  gallery,
  type SolveResult,
  type Solver,
  type SolverOptions,
  solve,
} from '#built/index.js';
import { atOnce } from '#built/matrix/steps.js';
import { surveyRows } from '#built/system/survey.js';
import { hasSymmetry } from '#built/system/symmetry.js';
import { loadLibrary, NativePeer } from '../peers/native.js';
import { timed } from '../report/results.js';
import type { Benchmark, Comparison } from '../suite.js';
import { assembled, FINITE_ELEMENTS } from '../systems/collections.js';
import { refinedSolution } from '../systems/refined.js';
import {
  gallerySystem,
  type KnownSystem,
  type Solutions,
  type SolveFacts,
  type SystemSource,
  systemCase,
  withKnownSolution,
} from '../systems/system.js';
import { failInaccurate } from './direct.js';

type Side = Contender<KnownSystem, Solutions>;

/** The sides of the gallery's grids at scale 4, and their dimensions. */
const GRIDS = [
  ['mesh2d', 300, 2],
  ['mesh2d', 1000, 2],
  ['diffusion3d', 50, 3],
  ['diffusion3d', 100, 3],
  ['elasticity3d', 40, 3],
  ['convection2d', 1000, 2],
] as const;

/** The real systems, which cuDSS is given too. */
export const CUDSS_SYSTEMS = GRIDS.length + Object.values(FINITE_ELEMENTS).filter((dtype) => dtype === 'f64').length;

const DIRECT = { method: 'direct' } as const;

/** A case takes no further round of samples after this long. */
const BUDGET_MS = 1500;

function answerOf({ solved, status, attempts, iterations }: SolveResult): SolveFacts {
  if (!solved) throw new Error(`not solved: it ended as ${status}`);
  const names = attempts.map((a) =>
    [a.method, a.preconditioner, a.backend].filter((n) => n !== 'none' && n !== 'cuda'),
  );
  return { method: names.map((parts) => parts.join('+')).join(', '), iterations };
}

function fromHost(name: string, options: SolverOptions): Side {
  const prepare: Side['prepare'] = ({ A, b }) =>
    runnerOf(async () => {
      let result: SolveResult;
      return {
        warm: async () => {},
        async run(times) {
          for (let k = 0; k < times; k++) result = await solve(A, b, options);
        },
        answer: async () => result,
        facts: () => answerOf(result),
      };
    });
  return { name, prepare };
}

/** Both have A, b and x on the device. */
function withFactors(device: Device, solver: Solver, work: 'update' | 'solve'): Side {
  const prepare: Side['prepare'] = ({ A, b }) =>
    runnerOf(async (keep) => {
      const [given, out] = [keep(device.vector(b, A.dtype)), keep(device.vector(A.rows, A.dtype))];
      const values = work === 'update' && keep(await device.matrix(A));
      let facts: SolveFacts;
      return {
        async run(times) {
          for (let k = 0; k < times; k++) await (values ? solver.update(values) : solver.solve(given, { out }));
        },
        async answer() {
          const result = await solver.solve(b);
          facts = { ...answerOf(result), factorEntries: solver.factors?.nnz };
          return result;
        },
        facts: () => facts,
      };
    });
  return { name: `sparsolve+${work}`, prepare };
}

/** The three share one peer, since its analysis is long. The first is sampled first, and leaves factors to the others. */
function cudss(device: Device, kind: string): Side[] {
  let peer: NativePeer | undefined;
  const side = (name: string, work: (peer: NativePeer, system: KnownSystem) => void): Side => ({
    name,
    prepare: (system) =>
      runnerOf(async (keep) => {
        const { A, b } = system;
        if (A.dtype !== 'f64') throw new Skip('it is given only the real systems');
        const library = await loadLibrary('cudss.cu', device.description);
        peer ??= keep(new NativePeer(library, kind, { ...A, input: b }));
        const own = peer;
        return {
          warm: async () => {},
          async run(times) {
            for (let k = 0; k < times; k++) work(own, system);
          },
          async answer() {
            own.run(1);
            return { x: own.read(b).values };
          },
        };
      }),
  });
  return [
    side('cuDSS', (own, { b }) => {
      own.reset();
      own.run(1);
      own.read(b);
    }),
    side('cuDSS+update', (own) => own.refactor()),
    side('cuDSS+solve', (own) => own.run(1)),
  ];
}

/** We take out the rows that fix an unknown, and may find symmetric what is not so as cuDSS gets it. */
function isSymmetric(A: CsrMatrix): boolean {
  const rows = new Float64Array(A.rows);
  atOnce(surveyRows({ block: A }, { rows }));
  return atOnce(hasSymmetry(A, 'symmetric', rows));
}

/** Loads the kernels of both sides, and lets the engine optimise ours. */
async function warmUp(device: Device, side: number): Promise<void> {
  const library = await loadLibrary('cudss.cu', device.description).catch(() => undefined);
  const { A, b } = withKnownSolution(gallery(`mesh2d:${side}`));
  for (const method of ['cholesky', 'ldl', 'lu'] as const) {
    await solve(A, b, { method, backend: 'cuda' });
    using peer = library && new NativePeer(library, method, { ...A, input: b });
    peer?.reset();
    peer?.run(1);
  }
  await solve(A, b);
}

type Source = Omit<SystemSource, 'load'> & { load(): Promise<Omit<KnownSystem, 'x'> & Partial<KnownSystem>> };

function benchmarkOf(device: Device, source: Source, warm: () => Promise<void>): Benchmark {
  const { name, dtype } = source;
  const run: Benchmark['run'] = async ({ repeat, sampleMs }) => {
    await warm();
    const { A, b, x } = await source.load();
    using resident = await device.matrix(A);
    using solver = await createSolver(resident, DIRECT);
    // The first solve after an update may estimate the condition number, which a further one does not.
    using updated = await createSolver(resident, DIRECT);
    const system = { A, b, x: x ?? (await refinedSolution(A, b, async (r) => (await solver.solve(r)).x)) };
    const [whole, update, again] = cudss(device, isSymmetric(A) ? solver.method : 'lu');
    const contenders = [
      ...[fromHost('sparsolve', { ...DIRECT, backend: 'cuda' }), whole, fromHost('sparsolve-auto', {})],
      ...[withFactors(device, updated, 'update'), update, withFactors(device, solver, 'solve'), again],
    ];
    const timing = { repeat, sampleMs, budgetMs: BUDGET_MS };
    const outcome = await compare(systemCase({ name, dtype, load: async () => system }), contenders, timing);
    return failInaccurate(outcome, (contender) => (contender === 'sparsolve-auto' ? 'auto' : 'direct'), 'cuDSS');
  };
  return { name, dtype, run };
}

export const directCuda: Comparison = {
  title: 'Direct solvers on the GPU: from host arrays to x, the same with no options, new values, and a further solve',
  libraries: { cuda: ['cudss.cu'] },
  benchmarks({ device, scale }) {
    const sideAt = (side: number, dimensions: number): number => Math.ceil(side * (scale / 4) ** (1 / dimensions));
    const sources: Source[] = [
      ...GRIDS.map(([family, side, dimensions]) => gallerySystem(`${family}:${sideAt(side, dimensions)}`)),
      ...Object.entries(FINITE_ELEMENTS).map(([name, dtype]) => ({ name, dtype, load: () => assembled(name, scale) })),
    ];
    let warmed: Promise<void> | undefined;
    const warm = (): Promise<void> => {
      warmed ??= warmUp(device, sideAt(300, 2));
      return warmed;
    };
    return sources.map((source) => benchmarkOf(device, source, warm));
  },
  cells(measurement) {
    const factsOf = (contender: string): SolveFacts => timed<SolveFacts>(measurement, contender) ?? {};
    const { factorEntries } = factsOf('sparsolve+solve');
    return {
      Method: factsOf('sparsolve').method,
      'Entries, millions': figure(factorEntries && factorEntries / 1e6),
      Refinements: factsOf('sparsolve').iterations?.toString(),
      Error: factsOf('sparsolve').error?.toExponential(0),
      "Peer's error": factsOf('cuDSS').error?.toExponential(0),
      'No options': factsOf('sparsolve-auto').method,
    };
  },
};
