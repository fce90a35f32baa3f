/** BiCGSTAB and GMRES with Jacobi. Every contender does the same iterations, too few to converge. */
import { type CgAnswer, type CgProblem, cgCase, residentSolver, WARM_ITERATIONS } from '#built/cli/bench/cg.js';
import { type Case, type Contender, type Facts, runnerOf, Skip } from '#built/cli/bench/compare.js';
import { gallerySources, type Source } from '#built/cli/bench/inputs.js';
import { figure } from '#built/cli/bench/table.js';
import { type CsrMatrix, diagonal, type Values } from '#built/index.js';
import { cgPeer } from '../peers/contenders.js';
import { Python, type PythonPackage, requirePackage } from '../peers/python.js';
import { timed } from '../report/results.js';
import { type Benchmark, benchmarkOf, type Comparison, type RunContext } from '../suite.js';
import { iterationCells } from './cg.js';

type Method = 'bicgstab' | 'gmres';

const RESTART = 30;

/** The side of each grid, and its iterations: whole cycles of GMRES. BiCGSTAB needs about 1,400 at N = 256. */
const GRIDS = {
  cuda: [
    [256, 10 * RESTART],
    [2048, 5 * RESTART],
  ],
  cpu: [[512, 5 * RESTART]],
} as const;

/** Both methods reach about 0.01, but the residual of BiCGSTAB leaps now and then, where rounding has it so. */
const MOST_RESIDUAL = { bicgstab: 0.9, gmres: 0.05 };

/** GMRES is steady, so its contenders agree to this share, even though SciPy preconditions on the left. */
const GMRES_AGREEMENT = 0.1;

export function krylovCase(source: Source, method: Method, iterations: number): Case<CgProblem, CgAnswer> {
  return {
    name: `${source.name} ${method}`,
    dtype: source.dtype,
    async build() {
      const workload = await cgCase(source, iterations).build();
      let first: number | undefined;
      const check = (answer: CgAnswer): Facts => {
        if (answer.iterations !== iterations) throw new Error(`did ${answer.iterations} of ${iterations} iterations`);
        const facts = workload.check(answer);
        const { trueResidual = Number.NaN } = facts;
        const found = `wrong result: the true residual is ${trueResidual.toExponential(1)}`;
        if (!(trueResidual <= MOST_RESIDUAL[method])) throw new Error(`${found}, above ${MOST_RESIDUAL[method]}`);
        first ??= trueResidual;
        if (method === 'gmres' && Math.abs(trueResidual / first - 1) > GMRES_AGREEMENT) {
          throw new Error(`${found}, but that of the first contender is ${first.toExponential(1)}`);
        }
        return facts;
      };
      return { ...workload, check };
    },
  };
}

/** SciPy's or CuPy's solvers. One process serves all cases, since starting CuPy takes longer than timing it. */
export class PythonSolvers implements Disposable {
  #python: Python | undefined;
  /** The system that the process holds. */
  #loaded: { readonly A: CsrMatrix; readonly b: Values } | undefined;

  constructor(private readonly library: PythonPackage) {}

  peer(method: Method): Contender<CgProblem, CgAnswer> {
    const prepare: Contender<CgProblem, CgAnswer>['prepare'] = ({ A, b, rtol, maxIterations }) =>
      runnerOf(async () => {
        const [present] = await this.#call('has', { method });
        if (!present) throw new Skip(`this ${this.library} has no ${method}`);
        await this.#load(A, b);
        let done = 0;
        const run = async (iterations: number, times: number): Promise<void> => {
          [done] = await this.#call('run', { method, iterations, restart: RESTART, rtol, times });
        };
        return {
          warm: () => run(WARM_ITERATIONS, 1),
          run: (times) => run(maxIterations, times),
          answer: async () => ({ x: await this.#call('read', {}, [], A.rows), iterations: done }),
        };
      });
    return { name: this.library, prepare };
  }

  [Symbol.dispose](): void {
    this.#python?.[Symbol.dispose]();
  }

  async #load(A: CsrMatrix, b: Values): Promise<void> {
    const loaded = this.#loaded;
    if (loaded?.A === A && loaded.b.every((value, k) => value === b[k])) return;
    const { rows, rowPtr, colIdx, values } = A;
    await this.#call('load', { rows, entries: colIdx.length }, [rowPtr, colIdx, values, diagonal(A), b]);
    this.#loaded = { A, b };
  }

  /** Calls a function of peers/krylov.py that returns `length` numbers. */
  async #call(name: string, parameters: object, arrays: ArrayBufferView[] = [], length = 1): Promise<Float64Array> {
    if (!this.#python || this.#python.hasEnded) {
      await requirePackage(this.library);
      this.#python = new Python('krylov.py', this.library);
      this.#loaded = undefined;
    }
    return this.#python.call(name, parameters, arrays, length);
  }
}

function benchmarks({ device, keep }: RunContext): Benchmark[] {
  const onGpu = device.backend === 'cuda';
  const python = keep(new PythonSolvers(onGpu ? 'CuPy' : 'SciPy'));
  return GRIDS[onGpu ? 'cuda' : 'cpu'].flatMap(([side, iterations]) =>
    (['bicgstab', 'gmres'] as const).map((method): Benchmark => {
      const [source] = gallerySources([`convection2d:${side}`], ['f64']);
      const testCase = krylovCase(source, method, iterations);
      const restart = method === 'gmres' ? RESTART : undefined;
      const contenders = [
        residentSolver('sparsolve', device, { method, preconditioner: 'jacobi', restart }),
        python.peer(method),
        // CuPy 14.0 has no BiCGSTAB.
        ...(onGpu && method === 'bicgstab' ? [cgPeer('library', ['cuda-bicgstab.cu', 'library'])] : []),
      ];
      return benchmarkOf(testCase, contenders);
    }),
  );
}

export const krylov: Comparison = {
  title: 'BiCGSTAB and GMRES(30) with Jacobi, for a fixed number of iterations',
  libraries: { cuda: ['cuda-bicgstab.cu'], cpu: [] },
  benchmarks,
  cells(measurement) {
    const ours = timed(measurement, 'sparsolve');
    return { ...iterationCells(measurement), 'An iteration': figure(ours?.iterations && ours.ms / ours.iterations) };
  },
};
