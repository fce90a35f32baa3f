/** A frame of examples/cloth.ts, from its triplets and its right-hand side to the new velocities, beside Eigen. */
import { type Case, type Contender, type Facts, runnerOf } from '#built/cli/bench/compare.js';
import { Cloth } from '#built/examples/cloth/springs.js';
import { assembler, createSolver, fromTriplets, multiplySync, solve } from '#built/index.js';
import type { Triplets } from '#built/matrix/compress.js';
import { loadLibrary, NativePeer } from '../peers/native.js';
import { timed } from '../report/results.js';
import { benchmarkOf, type Comparison } from '../suite.js';
import { tripletsOf } from './algebra.js';

interface Frame {
  readonly triplets: Triplets;
  readonly b: Float64Array;
  readonly guess: Float64Array;
  readonly fixed: number[];
}

interface Answer {
  readonly x: Float64Array;
  readonly iterations: number;
}

const RTOL = 1e-4;

const CHOICES = {
  example: { method: 'cholesky' },
  cg: { method: 'cg', preconditioner: 'jacobi' },
} as const;

/** The frame that is timed comes after so many, when the cloth has begun to swing. */
const EARLIER_FRAMES = 10;

/** The most that velocities may differ from those of a direct solve, beside the largest. */
const MOST_ERROR = 0.01;

function frameOf(cloth: Cloth): Frame {
  return { triplets: tripletsOf(cloth), b: cloth.rhs, guess: cloth.velocities, fixed: cloth.pinned };
}

export function clothCase(side: number, stepsASecond: number): Case<Frame, Answer> {
  return {
    name: `cloth:${side}, ${stepsASecond} steps a second`,
    dtype: 'f64',
    async build() {
      const cloth = new Cloth(side, 1 / stepsASecond);
      const fixed = cloth.pinned;
      const { assemble } = assembler(cloth.pattern);
      for (let frame = 0; frame < EARLIER_FRAMES; frame++) {
        cloth.linearize();
        await solve(assemble(cloth.values), cloth.rhs, {
          ...CHOICES.example,
          backend: 'cpu',
          fixed,
          x0: cloth.velocities,
          out: cloth.velocities,
        });
        cloth.advance();
      }
      const problem = frameOf(cloth);
      const A = fromTriplets(problem.triplets);
      const { x: exact } = await solve(A, problem.b, { backend: 'cpu', method: 'cholesky', fixed });
      const normOf = (vector: Float64Array): number =>
        Math.sqrt(vector.reduce((sum, part, i) => sum + (fixed.includes(i) ? 0 : part ** 2), 0));
      const largest = exact.reduce((most, part) => Math.max(most, Math.abs(part)), 0);
      const check = ({ x, iterations }: Answer): Facts => {
        const trueResidual = normOf(multiplySync(A, x, { alpha: -1, beta: 1, y: problem.b })) / normOf(problem.b);
        const error = exact.reduce((most, part, i) => Math.max(most, Math.abs(x[i] - part)), 0) / largest;
        if (trueResidual <= 1.01 * RTOL && error <= MOST_ERROR) return { iterations, trueResidual };
        throw new Error(`wrong result: the residual is ${trueResidual}, and the error ${error}`);
      };
      return { problem, size: { rows: A.rows, cols: A.cols, nnz: A.colIdx.length }, check };
    },
  };
}

export function ourFrame(name: string, choice: keyof typeof CHOICES, threads = 1): Contender<Frame, Answer> {
  const prepare: Contender<Frame, Answer>['prepare'] = ({ triplets: { values, ...positions }, b, guess, fixed }) =>
    runnerOf(async (keep) => {
      const { assemble } = assembler(positions);
      const [A, x] = [assemble(values), new Float64Array(b.length)];
      const solver = keep(await createSolver(A, { ...CHOICES[choice], backend: 'cpu', rtol: RTOL, threads, fixed }));
      let iterations = 0;
      return {
        async run(times) {
          for (let frame = 0; frame < times; frame++) {
            solver.updateSync(assemble(values, { out: A }));
            ({ iterations } = solver.solveSync(b, { x0: guess, out: x }));
          }
        },
        answer: async () => ({ x, iterations }),
      };
    });
  return { name, prepare };
}

export const eigenFrame = (name: string, peerName: 'cg' | 'cholesky'): Contender<Frame, Answer> => ({
  name,
  prepare: ({ triplets: { rows, cols, rowIdx, colIdx, values }, b, guess, fixed }) =>
    runnerOf(async (keep) => {
      const matrix = { rows, cols, rowPtr: rowIdx, colIdx, values, blockSize: values.length };
      const problem = { ...matrix, mask: Int32Array.from(fixed), input: b, output: guess, rtol: RTOL };
      const peer = keep(new NativePeer(await loadLibrary('eigen-frame.cpp'), peerName, problem));
      return {
        run: async (times) => peer.run(times),
        async answer() {
          const { values: x, iterations } = peer.read(b);
          return { x: x as Float64Array, iterations };
        },
      };
    }),
});

const CONTENDERS = [
  ourFrame('sparsolve', 'example'),
  ourFrame('sparsolve-2t', 'example', 2),
  ourFrame('sparsolve-cg', 'cg'),
  eigenFrame('Eigen-CG', 'cg'),
  eigenFrame('Eigen-LLT', 'cholesky'),
];

export const frames: Comparison = {
  title: 'A frame of cloth with 10,000 nodes, from its triplets',
  libraries: { cpu: ['eigen-frame.cpp'] },
  // The example takes 60 steps a second. Shorter ones need few iterations, so the rest of a frame counts for more.
  benchmarks: () => [60, 1000].map((rate) => benchmarkOf(clothCase(100, rate), CONTENDERS)),
  cells: (measurement) => ({ 'Iterations of CG': timed(measurement, 'sparsolve-cg')?.iterations?.toString() }),
};
