/** How the time of a call from host arrays grows when its matrix has ten times the rows. */
import { type Contender, compare, type Facts, type Outcome, runnerOf } from '#built/cli/bench/compare.js';
import { figure } from '#built/cli/bench/table.js';
import { type CsrMatrix, createSolver, type Device, eigs, gallery, solve } from '#built/index.js';
import { timed } from '../report/results.js';
import { type Benchmark, type Comparison, onGpu } from '../suite.js';
import { errorOf, type KnownSystem, sizeOf, withKnownSolution, wrongResult } from '../systems/system.js';
import { checkPairs } from './eigs.js';

interface GrowthFacts extends Facts {
  readonly rows?: number;
  readonly method?: string;
  /** Of a direct method's factors. */
  readonly flops?: number;
}

/** Checks the answer of a call, which is not timed. */
type Check = () => GrowthFacts;

type Where = { readonly backend: Device['backend']; readonly threads?: number };

const FACTOR = 10;
const PAIRS = 10;
const MOST_ERROR = { direct: 1e-9, auto: 1e-4 };

/** A case takes no further round of samples after this long. */
const BUDGET_MS = { cpu: 1500, gpu: 300 };

function checkError(x: KnownSystem['x'], exact: KnownSystem['x'], bound: number): void {
  const error = errorOf(x, exact);
  if (!(error <= bound)) throw new Error(wrongResult(error, bound));
}

function direct(method: 'cholesky' | 'ldl' | 'lu') {
  return async ({ A, b, x }: KnownSystem, where: Where): Promise<Check> => {
    using solver = await createSolver(A, { method, ...where });
    const [result, flops] = [await solver.solve(b), solver.factors?.flops];
    return () => {
      checkError(result.x, x, MOST_ERROR.direct);
      return { method, flops };
    };
  };
}

const CALLS = {
  cholesky: direct('cholesky'),
  ldl: direct('ldl'),
  lu: direct('lu'),
  async auto({ A, b, x }: KnownSystem, where: Where): Promise<Check> {
    const result = await solve(A, b, where);
    return () => {
      checkError(result.x, x, MOST_ERROR.auto);
      const names = result.attempts.map((one) => `${one.method}+${one.preconditioner}`.replace('+none', ''));
      return { method: names.join(', '), iterations: result.iterations };
    };
  },
  async eigs({ A }: { A: CsrMatrix }, where: Where): Promise<Check> {
    const { values, vectors, method, iterations } = await eigs(A, { k: PAIRS, ...where });
    return () => {
      const { excess = Infinity } = checkPairs({ A, k: PAIRS }, { values, vectors: vectors.values as Float64Array });
      if (!(excess <= 1)) throw new Error(`wrong result: residuals of ${excess.toPrecision(2)} tolerances`);
      return { method, iterations };
    };
  },
};

/** The calls, a family of the gallery, and the side of its larger grid at scale 1. */
type Row = readonly [calls: (keyof typeof CALLS)[], family: string, side: number];

const ON_CPU: Row[] = [
  [['cholesky', 'ldl', 'eigs'], 'mesh2d', 500],
  [['auto'], 'mesh2d', 1000],
  [['lu', 'auto'], 'convection2d', 500],
  [['cholesky', 'lu', 'eigs'], 'diffusion3d', 43],
  [['auto'], 'diffusion3d', 100],
];

const ON_GPU: Row[] = [
  [['cholesky', 'auto', 'eigs'], 'mesh2d', 1000],
  [['lu', 'auto'], 'convection2d', 1000],
  [['cholesky', 'auto', 'eigs'], 'diffusion3d', 100],
];

/** A call on a smaller system loads the kernels, and lets the engine optimise the host's code. */
function contenderOf(
  name: string,
  call: () => Promise<Check>,
  warm: () => Promise<unknown>,
): Contender<undefined, Check> {
  const prepare: Contender<undefined, Check>['prepare'] = () =>
    runnerOf(async () => {
      let check: Check;
      return {
        warm: async () => void (await warm()),
        async run(times) {
          for (let k = 0; k < times; k++) check = await call();
        },
        answer: async () => check,
      };
    });
  return { name, prepare };
}

function benchmarksOf([calls, family, side]: Row, where: Where, scale: number, budgetMs: number): Benchmark[] {
  const sides = [scale / FACTOR, scale].map((share) =>
    Math.round(side * share ** (family.endsWith('3d') ? 1 / 3 : 1 / 2)),
  );
  let shared: KnownSystem[] | undefined;
  return calls.map((kind) => {
    const name = `${kind} ${family}:${sides.join(' to ')}`;
    const run: Benchmark['run'] = ({ repeat }) => {
      const systems = shared ?? sides.map((one) => withKnownSolution(gallery(`${family}:${one}`)));
      shared = kind === calls.at(-1) ? undefined : systems;
      const [small, large] = systems.map((system) => async (): Promise<Check> => {
        const check = await CALLS[kind](system, where);
        return () => ({ ...check(), rows: system.A.rows });
      });
      const workload = { problem: undefined, size: sizeOf(systems[1].A), check: (check: Check) => check() };
      // Where the method is chosen, the larger system may need other kernels, which a GPU takes long to load.
      const isWarmedWhole = where.backend !== 'cpu' && (kind === 'auto' || kind === 'eigs');
      const contenders = [
        contenderOf('sparsolve-tenth', small, small),
        contenderOf('sparsolve', large, isWarmedWhole ? large : async () => {}),
      ];
      return compare({ name, dtype: 'f64', build: async () => workload }, contenders, { repeat, budgetMs });
    };
    return { name, dtype: 'f64', run };
  });
}

function cellsOf(outcome: Outcome): ReturnType<Comparison['cells']> {
  const [small, large] = ['sparsolve-tenth', 'sparsolve'].map((name) => timed<GrowthFacts>(outcome, name));
  if (!small || !large) return {};
  const growthOf = (field: 'rows' | 'flops' | 'ms'): string | undefined =>
    small[field] && large[field] ? `${figure(large[field] / small[field])}×` : undefined;
  return {
    Method: [...new Set([small.method, large.method])].join(' to '),
    Iterations: small.iterations === undefined ? undefined : `${small.iterations} to ${large.iterations}`,
    Rows: growthOf('rows'),
    Flops: growthOf('flops'),
    Time: growthOf('ms'),
  };
}

export const growth: Comparison = {
  title: 'Growth at ten times the rows, from host arrays',
  libraries: { cpu: [], cuda: [] },
  benchmarks(context) {
    const { backend } = context.device;
    return onGpu(context)
      ? ON_GPU.flatMap((row) => benchmarksOf(row, { backend }, context.scale, BUDGET_MS.gpu))
      : ON_CPU.flatMap((row) => benchmarksOf(row, { backend, threads: 1 }, context.scale, BUDGET_MS.cpu));
  },
  cells: cellsOf,
};
