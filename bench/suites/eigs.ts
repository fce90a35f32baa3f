/** The smallest eigenpairs: beside SciPy with CHOLMOD's factors on one core, and beside CuPy on a GPU. */
import {
  type Contender,
  compare,
  type Entry,
  type Facts,
  type Outcome,
  type Runner,
  runnerOf,
  Skip,
  type Workload,
} from '#built/cli/bench/compare.js';
import { referenceProduct } from '#built/cli/bench/reference.js';
import { type CsrMatrix, type Device, type EigsResult, eigs, gallery } from '#built/index.js';
import { Python, requirePackage } from '../peers/python.js';
import { timed } from '../report/results.js';
import { openBlasOfPeers } from '../solver-process.js';
import { type Benchmark, type Comparison, onGpu, type RunContext } from '../suite.js';
import { assembled, massMatrix } from '../systems/collections.js';
import { sizeOf } from '../systems/system.js';

export const CPU_PENCILS = ['mesh2d:500', 'diffusion3d:40', 'poisson3d_p2', 'beam3d'];
export const CPU_COUNTS = [10, 50];
const GPU_PENCIL = 'diffusion3d:100';
const WARM_PENCIL = 'diffusion3d:20';

const RTOL = 1e-8;
/** The peers have tests of their own, so their residuals may exceed our tolerance by this factor. */
const PEER_ALLOWANCE = 1000;
/** A sum of eigenvalues that is larger than another contender's by this share has missed one. */
const MISSED = 1e-7;
/** The Lanczos vectors of `eigsh`, whose default of 42 is slower, and the time after which `lobpcg` is given up. */
const CUPY = { vectors: [64, 128], lobpcgSeconds: 8 };
export const CUPY_PEERS = [...CUPY.vectors.map((count) => `CuPy-eigsh-${count}`), 'CuPy-lobpcg'];

interface Problem {
  readonly A: CsrMatrix;
  readonly M?: CsrMatrix;
  readonly k: number;
}

/** The vectors lie one after another. */
interface Pairs {
  readonly values: Float64Array;
  readonly vectors: Float64Array;
}

interface EigenFacts extends Facts {
  /** The largest residual over its tolerance. */
  readonly excess?: number;
  readonly sum?: number;
  readonly method?: string;
}

function dot(x: Float64Array, y: Float64Array = x): number {
  let sum = 0;
  for (let i = 0; i < x.length; i++) sum += x[i] * y[i];
  return sum;
}

export function checkPairs({ A, M }: Problem, { values, vectors }: Pairs): EigenFacts {
  const V = Array.from(values, (_, j) => vectors.subarray(j * A.rows, (j + 1) * A.rows));
  let excess = 0;
  for (const [j, v] of V.entries()) {
    const [{ sums: residual, sizes: terms }, image] = [referenceProduct(A, v), M ? referenceProduct(M, v).sums : v];
    for (let i = 0; i < A.rows; i++) residual[i] -= values[j] * image[i];
    const tolerance = RTOL * Math.abs(values[j]) * Math.sqrt(dot(image)) + 100 * Number.EPSILON * Math.sqrt(dot(terms));
    excess = Math.max(excess, Math.sqrt(dot(residual)) / tolerance);
    const isOrthonormal = V.slice(0, j + 1).every((u, i) => Math.abs(dot(u, image) - Number(i === j)) <= RTOL);
    if (!isOrthonormal) throw new Error(`wrong result: vector ${j} is not orthonormal to those before it`);
  }
  return { excess, sum: values.reduce((sum, value) => sum + value) };
}

/** Takes the time away from a contender whose residuals are too large, or that has missed an eigenvalue. */
function failWrong(outcome: Outcome): Outcome {
  const factsOf = ({ contender }: Entry): EigenFacts => timed<EigenFacts>(outcome, contender) ?? {};
  const allowanceOf = ({ contender }: Entry): number => (contender.startsWith('sparsolve') ? 1 : PEER_ALLOWANCE);
  const least = Math.min(...outcome.entries.map((entry) => factsOf(entry).sum ?? Infinity));
  const entries = outcome.entries.map((entry): Entry => {
    const { excess = 0, sum = least } = factsOf(entry);
    if (entry.status !== 'timed' || (excess <= allowanceOf(entry) && sum <= least * (1 + MISSED))) return entry;
    const reason = `wrong result: residuals of ${excess.toPrecision(2)} tolerances, and a sum of ${sum} beside ${least}`;
    return { contender: entry.contender, status: 'failed', reason };
  });
  return { ...outcome, entries };
}

function usingBlas(name: string): Disposable {
  const before = process.env.SPARSOLVE_BLAS ?? '';
  process.env.SPARSOLVE_BLAS = name;
  return { [Symbol.dispose]: () => Object.assign(process.env, { SPARSOLVE_BLAS: before }) };
}

/** On the CPU it starts from host arrays, and on a GPU from a matrix that is there. Its vectors come to the host. */
function ours(device: Device, withBlas = false): Contender<Problem, Pairs> {
  const prepare: Contender<Problem, Pairs>['prepare'] = ({ A, M, k }) =>
    runnerOf(async (keep) => {
      const isCpu = device.backend === 'cpu';
      const [matrix, where] = isCpu ? [A, { backend: 'cpu', threads: 1 } as const] : [keep(await device.matrix(A)), {}];
      const blas = withBlas ? await openBlasOfPeers() : 'none';
      let result: EigsResult;
      const run = async (count: number): Promise<void> => {
        using _ = usingBlas(blas);
        for (let time = 0; time < count; time++) result = await eigs(matrix, { k, M, ...where });
      };
      const warmOnSmall = async (): Promise<void> => {
        using _ = usingBlas(blas);
        for (const preconditioner of ['auto', 'amg'] as const)
          await eigs(gallery(WARM_PENCIL), { k: 10, preconditioner, ...where });
      };
      return {
        warm: isCpu ? warmOnSmall : () => run(1),
        run,
        answer: async () => {
          if (!result.converged) throw new Error(`not solved: ${result.advice}`);
          return { values: result.values, vectors: result.vectors.values as Float64Array };
        },
        facts: (): EigenFacts => ({ method: result.method, iterations: result.iterations }),
      };
    });
  return { name: withBlas ? 'sparsolve-blas' : 'sparsolve', prepare };
}

function loadInto(python: Python, name: string, { rows, rowPtr, colIdx, values }: CsrMatrix): Promise<unknown> {
  return python.call('load', { name, rows, entries: colIdx.length }, [rowPtr, colIdx, values]);
}

/** One method of eigs.py with its arguments, in a process that holds the problem. `warmUp` changes them for a short run. */
function peerRunner(
  python: Python,
  { A, k }: Problem,
  settings: { name: string; method: string },
  warmUp: object,
): Runner<Pairs> {
  const run = async (more: object): Promise<boolean> =>
    (await python.call('run', { k, ...settings, ...more }))[0] === 1;
  return {
    warm: async () => void (await run(warmUp)),
    run: async (times) => {
      if (!(await run({ times }))) throw new Skip(`still running after ${CUPY.lobpcgSeconds} s`);
    },
    answer: async () => {
      const numbers = await python.call('read', { name: settings.name }, [], k * (1 + A.rows));
      return { values: numbers.subarray(0, k), vectors: numbers.subarray(k) };
    },
    [Symbol.dispose](): void {},
  };
}

function scipy({ keep }: RunContext): Contender<Problem, Pairs> {
  const settings = { name: 'SciPy', method: 'shift_invert', tolerance: RTOL };
  let python: Python | undefined;
  const prepare: Contender<Problem, Pairs>['prepare'] = async (problem) => {
    await requirePackage('scikit-sparse 0.5');
    if (!python || python.hasEnded) {
      python = keep(new Python('eigs.py', 'SciPy'));
      await loadInto(python, 'A', gallery(WARM_PENCIL));
      await python.call('run', { ...settings, k: 10, times: 1 });
    }
    await loadInto(python, 'A', problem.A);
    if (problem.M) await loadInto(python, 'M', problem.M);
    return peerRunner(python, problem, settings, { times: 0 });
  };
  return { name: settings.name, prepare };
}

/** Its tolerances are absolute: on the 2-norm of all residuals for `eigsh`, and on each for `lobpcg`. */
function cupy({ device, keep }: RunContext): Contender<Problem, Pairs>[] {
  let started: Promise<[Python, Float64Array]> | undefined;
  const start = async ({ A, k }: Problem): Promise<[Python, Float64Array]> => {
    await requirePackage('CuPy');
    const python = keep(new Python('eigs.py', 'CuPy'));
    const [{ values }] = await Promise.all([eigs(A, { k, backend: device.backend }), loadInto(python, 'A', A)]);
    return [python, values];
  };
  return CUPY_PEERS.map((name, at) => ({
    name,
    async prepare(problem) {
      started ??= start(problem);
      const [[python, values], ncv] = [await started, CUPY.vectors.at(at)];
      const settings = ncv
        ? { name, method: 'eigsh', ncv, tolerance: RTOL * Math.hypot(...values) }
        : { name, method: 'lobpcg', seconds: CUPY.lobpcgSeconds, tolerance: RTOL * Math.max(...values) };
      // It compiles its kernels in the first steps.
      return peerRunner(python, problem, settings, { times: 1, limit: ncv ? 2 * ncv : 5 });
    },
  }));
}

/** The gallery's pencils shrink with the scale as the finite elements do. */
async function load(name: string, scale: number): Promise<Omit<Problem, 'k'>> {
  const [family, side] = name.split(':');
  if (!side) return { A: (await assembled(name, scale)).A, M: await massMatrix(name, scale) };
  return { A: gallery(`${family}:${Math.round(Number(side) * scale ** (family.endsWith('3d') ? 1 / 3 : 1 / 2))}`) };
}

function benchmarkFor(pencil: string, k: number, context: RunContext, peers: Contender<Problem, Pairs>[]): Benchmark {
  const name = `${pencil} k=${k}`;
  const build = async (): Promise<Workload<Problem, Pairs>> => {
    const problem = { ...(await load(pencil, context.scale)), k };
    return { problem, size: sizeOf(problem.A), check: (pairs) => checkPairs(problem, pairs) };
  };
  const contenders = [ours(context.device), ...peers];
  return {
    name,
    dtype: 'f64',
    run: async (timing) => failWrong(await compare({ name, dtype: 'f64', build }, contenders, timing)),
  };
}

export const eigenpairs: Comparison = {
  title: 'The smallest eigenpairs',
  libraries: { cpu: [], cuda: [] },
  benchmarks(context) {
    if (onGpu(context)) return [benchmarkFor(GPU_PENCIL, 10, context, cupy(context))];
    const peers = [ours(context.device, true), scipy(context)];
    return CPU_PENCILS.flatMap((pencil) => CPU_COUNTS.map((k) => benchmarkFor(pencil, k, context, peers)));
  },
  cells(measurement) {
    const { method, iterations, excess } = timed<EigenFacts>(measurement, 'sparsolve') ?? {};
    const peers = measurement.entries
      .filter(({ contender }) => !contender.startsWith('sparsolve'))
      .flatMap(({ contender }) => timed<EigenFacts>(measurement, contender)?.excess ?? []);
    return {
      Rows: measurement.rows.toString(),
      Method: method,
      Steps: iterations?.toString(),
      'Residual over tolerance': excess?.toPrecision(2),
      "Peers'": peers.map((one) => one.toPrecision(2)).join(', '),
    };
  },
};
