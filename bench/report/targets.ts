/** The speeds that the project holds itself to, and how measurements compare with them. */

import { STANDARD_SYSTEMS } from '#built/cli/bench/cg.js';
import type { Timed } from '#built/cli/bench/compare.js';
import { LARGE_LAPLACIANS, LARGE_VARIABLE } from '../suites/cg.js';
import { GPU_TIMES, type MultigridFacts, SIZES } from '../suites/multigrid.js';
import { speedUp } from '../suites/multigrid-threads.js';
import type { RealMatrixFacts } from '../suites/real-matrices.js';
import { AUTO_TARGETS, DIRECT_TARGETS, SECONDS } from './direct-targets.js';
import { EIGS_TARGETS } from './eigs-targets.js';
import { FLOW_TARGETS } from './flow-targets.js';
import { type Measurement, timed } from './results.js';
import { SMALL_TARGETS } from './small-targets.js';
import { against, type Cases, cases, type Measure, type Target, verdictOn } from './verdicts.js';

const f64 = (m: Measurement): boolean => m.dtype === 'f64';
const f32 = (m: Measurement): boolean => m.dtype === 'f32';
const laplacian = (m: Measurement): boolean => m.case.startsWith('laplacian');
const named =
  (names: string[]) =>
  (m: Measurement): boolean =>
    f64(m) && names.includes(m.case);

const SMALL: Cases = ['CUDA CG, standard cases in f64', STANDARD_SYSTEMS.length, cases('cuda', ['cg-small'], f64)];
const CPU_SMALL: Cases[2] = cases('cpu', ['cg-small'], (m) => f64(m) && m.rows >= 4096);
const GPU_SOLVES: Cases = ['CUDA CG, standard and large', 23, cases('cuda', ['cg-small', 'cg-large'])];
const CPU_SOLVES: Cases = ['CPU CG', 13, cases('cpu', ['cg-small', 'cg-varied'], f64)];
const OTHER_CSR: Cases = ['CUDA CSR, other matrices', 12, cases('cuda', ['spmv'], (m) => !laplacian(m))];
const BSR: Cases = ['CUDA BSR', 24, cases('cuda', ['bsr'], f64)];
const LIBRARY = against(['library']);
const CUSPARSE = against(['ALG1', 'ALG2', 'SELL']);
const EIGEN = against(['Eigen']);
const MEMORY: Measure = ['memory over 2 CSR + 8 vectors', (m) => timed(m, 'sparsolve')?.memoryShare];
const ALLOCATIONS: Measure = ['allocations in later solves', (m) => timed(m, 'sparsolve')?.allocations];

const krylov = (backend: string, side: number): Cases => [
  `${backend.toUpperCase()} BiCGSTAB, GMRES, N = ${side}`,
  2,
  cases(backend, ['krylov'], (m) => m.case.startsWith(`convection2d:${side} `)),
];

/** The library loop stands in only for a CuPy that lacks the method. */
const CUPY: Measure = [
  'speed over CuPy, or else library',
  (m) => against([m.entries.some((e) => e.contender === 'CuPy' && e.status === 'skipped') ? 'library' : 'CuPy'])[1](m),
];

/** A figure from the facts of our solve. */
function ofOurs(
  words: string,
  of: (ours: Timed & MultigridFacts & RealMatrixFacts, measurement: Measurement) => number,
): Measure {
  return [
    words,
    (m) => {
      const ours = timed(m, 'sparsolve');
      return ours && of(ours, m);
    },
  ];
}

function withNoOptions(words: string, count: number, kinds: string[]): Cases {
  const only = (m: Measurement): boolean =>
    !m.case.includes(' ') && kinds.includes(timed<RealMatrixFacts>(m, 'sparsolve')?.kind ?? '');
  return [`No options, ${words}`, count, cases('cpu', ['auto'], only)];
}

function withMethod(method: string, count: number): Cases {
  return [
    `Real matrices, ${method}`,
    count,
    cases('cpu', ['auto'], (m) => m.case.endsWith(` ${method.toLowerCase()}`)),
  ];
}

const SQUARE = withNoOptions('square', 21, ['spd', 'symmetric-indefinite', 'nonsymmetric', 'complex']);
const SINGULAR_GRAPH: Cases = ['No options, ca-CondMat', 1, cases('cpu', ['auto'], (m) => m.case === 'ca-CondMat')];
const UNSOLVED = ofOurs('unsolved', ({ ending }) => Number(ending !== 'converged' && ending !== 'least-squares'));

/** On nos7, rounding keeps every method from 1e-8. */
const RESIDUAL = ofOurs(
  'true residual over 1e-8 (nos7: 1e-7)',
  ({ trueResidual = Infinity }, m) => trueResidual / (m.case === 'nos7' ? 1e-7 : 1e-8),
);
const ITERATIONS = ofOurs("iterations over SciPy's", ({ ending, iterations = Infinity, scipyIterations = 0 }) =>
  ending === 'converged' ? iterations / scipyIterations : Infinity,
);

function multigrid(backend: string, ...names: string[]): Cases {
  return [
    `${backend.toUpperCase()} multigrid, ${names.join(', ')}`,
    names.length,
    cases(backend, ['amg'], named(names)),
  ];
}

const EVERY_SIZE: Cases = ['CUDA multigrid, Laplacians of every size', SIZES.length, cases('cuda', ['amg-sizes'])];
const SPEED_UP: Measure = ['speed over one thread', (m) => speedUp(m, '')];
const HIERARCHY = ofOurs('hierarchy over CSR bytes', ({ hierarchyShare = Infinity }) => hierarchyShare);
const DEFINITE: Cases = [
  'Real matrices but nos7, multigrid',
  7,
  cases('cpu', ['auto'], (m) => m.case.endsWith(' amg') && !m.case.startsWith('nos7')),
];
const OVER_PYAMG = ofOurs(
  "iterations over 3 × PyAMG's + 5",
  ({ ending, iterations = Infinity, scipyIterations = 0 }) =>
    ending === 'converged' ? iterations / (3 * scipyIterations + 5) : Infinity,
);

function onHost(start: string, count: number, more = ''): Cases {
  return [
    `From host arrays, ${start}${more}`,
    count,
    cases('cpu', ['algebra', 'frames'], (m) => m.case.startsWith(start)),
  ];
}

const TARGETS: readonly Target[] = [
  [SMALL, LIBRARY, ['geometric mean', 25]],
  [SMALL, LIBRARY, ['least', 8]],
  [SMALL, against(['graphed']), ['geometric mean', 10]],
  [SMALL, against(['library+copy'], 'sparsolve+copy'), ['geometric mean', 6]],
  [
    ["A process that solves on CUDA, with the driver's cache empty", 2, cases('cuda', ['first-runs'])],
    ofOurs('seconds', ({ ms }) => ms / 1000),
    ['most', 1.5],
  ],
  [['CUDA CG, large Laplacians', 2, cases('cuda', ['cg-large'], named(LARGE_LAPLACIANS))], LIBRARY, ['least', 3]],
  [
    ['CUDA CG, large variable', 3, cases('cuda', ['cg-large'], named(LARGE_VARIABLE))],
    LIBRARY,
    ['geometric mean', 1.5],
  ],
  [GPU_SOLVES, against(['library+copy'], 'sparsolve+copy'), ['least', 1]],
  [GPU_SOLVES, MEMORY, ['most', 1]],
  [GPU_SOLVES, ALLOCATIONS, ['most', 0]],
  [multigrid('cuda', 'laplacian2d:2048', 'diffusion2d:2048'), LIBRARY, ['least', 10]],
  [multigrid('cuda', 'diffusion3d:256'), LIBRARY, ['least', 3]],
  [multigrid('cuda', 'mesh2d:2048'), LIBRARY, ['least', 5]],
  [
    ['CUDA multigrid, a further solve', 1, multigrid('cuda', 'laplacian2d:2048')[2]],
    against(['library'], 'sparsolve-again'),
    ['least', 80],
  ],
  ...Object.entries(GPU_TIMES).map(
    ([name, most]): Target => [
      [`CUDA multigrid, ${name}`, 1, cases('cuda', ['amg-times'], named([name]))],
      ofOurs('ms with set-up', ({ ms }) => ms),
      ['most', most],
    ],
  ),
  [EVERY_SIZE, ofOurs('iterations', ({ iterations = Infinity }) => iterations), ['most', 25]],
  [EVERY_SIZE, ofOurs('operator complexity', ({ operatorComplexity = Infinity }) => operatorComplexity), ['most', 2]],
  [['CUDA multigrid, all', 4 + SIZES.length, cases('cuda', ['amg', 'amg-sizes'])], HIERARCHY, ['most', 2.5]],
  [krylov('cuda', 256), CUPY, ['least', 5]],
  [krylov('cuda', 2048), CUPY, ['least', 1.3]],
  [['CUDA CSR, Laplacians', 4, cases('cuda', ['spmv'], laplacian)], CUSPARSE, ['least', 3]],
  [OTHER_CSR, CUSPARSE, ['geometric mean', 1.15]],
  [OTHER_CSR, CUSPARSE, ['least', 0.95]],
  [BSR, against(['bsrxmv']), ['geometric mean', 1.3]],
  [BSR, against(['bsrxmv']), ['least', 1]],
  [['CUDA dense', 16, cases('cuda', ['gemv'])], against(['cuBLAS']), ['least', 0.97]],
  [['CUDA relaxation, f32', 1, cases('cuda', ['relax'], f32)], against(['thread-a-cell']), ['least', 4.5]],
  [['CUDA relaxation, f64', 1, cases('cuda', ['relax'], f64)], against(['thread-a-cell']), ['least', 3]],
  [['CPU CG from 4,096 rows, 1 thread', 8, CPU_SMALL], EIGEN, ['geometric mean', 2.3]],
  [['CPU CG from 4,096 rows, 2 threads', 8, CPU_SMALL], against(['Eigen'], 'sparsolve-2t'), ['geometric mean', 4]],
  [['CPU CG, diffusion2d:512', 1, cases('cpu', ['cg-varied'], named(['diffusion2d:512']))], EIGEN, ['least', 1.7]],
  [
    ['CPU CG, mesh2d, bcsstk18', 2, cases('cpu', ['cg-varied'], named(['mesh2d:512', 'bcsstk18']))],
    EIGEN,
    ['least', 1],
  ],
  [CPU_SOLVES, MEMORY, ['most', 1]],
  [CPU_SOLVES, ALLOCATIONS, ['most', 0]],
  [['CPU multigrid, 1 thread', 3, cases('cpu', ['amg'])], against(['BoomerAMG', 'GAMG']), ['least', 1.8]],
  [["CPU multigrid's set-up, 2 threads", 3, cases('cpu', ['amg-2-threads'])], SPEED_UP, ['least', 1.5]],
  [["CPU multigrid's set-up, 16 threads", 3, cases('cpu', ['amg-16-threads'])], SPEED_UP, ['least', 6]],
  [['CPU multigrid, all', 10, cases('cpu', ['amg', 'amg-sizes'])], HIERARCHY, ['most', 2.5]],
  [DEFINITE, OVER_PYAMG, ['most', 1]],
  [krylov('cpu', 512), against(['SciPy']), ['least', 1.5]],
  [SQUARE, RESIDUAL, ['most', 1]],
  [SQUARE, SECONDS, ['most', 2]],
  [SINGULAR_GRAPH, SECONDS, ['most', 2]],
  [SINGULAR_GRAPH, UNSOLVED, ['most', 0]],
  [withNoOptions('rectangular', 3, ['rectangular']), UNSOLVED, ['most', 0]],
  [withMethod('MINRES', 10), ITERATIONS, ['geometric mean', 1.3, '≤']],
  [withMethod('GMRES', 13), ITERATIONS, ['geometric mean', 1.3, '≤']],
  [withMethod('BiCGSTAB', 14), ITERATIONS, ['most', 2.5]],
  [['CPU CSR', 16, cases('cpu', ['spmv'])], EIGEN, ['least', 1]],
  [['CPU BSR', 12, cases('cpu', ['bsr'], f64)], against(['SciPy']), ['least', 1.5]],
  [['CPU dense', 16, cases('cpu', ['gemv'])], EIGEN, ['least', 0.8]],
  [['CPU relaxation', 2, cases('cpu', ['relax'])], against(['C loop']), ['least', 1.5]],
  [onHost('matmul mesh2d:1000', 1), against(['SciPy']), ['least', 0.7]],
  [onHost('assemble', 2), against(['SciPy']), ['least', 5]],
  [onHost('assemble', 2, ' with out'), against(['SciPy'], 'sparsolve-out'), ['least', 5]],
  [onHost('multiply mesh2d:1000', 1), against(['JS loop']), ['least', 0.67]],
  [onHost('cloth:100, 60 steps', 1), against(['Eigen-CG']), ['least', 1.5]],
  [onHost('cloth:100, 60 steps', 1, ' by CG'), against(['Eigen-CG'], 'sparsolve-cg'), ['least', 1.5]],
];

/** A header, and a row for each target that has a measured case. */
export function targetTable(measurements: readonly Measurement[]): string[][] {
  const rows = [
    ...TARGETS,
    ...DIRECT_TARGETS,
    ...AUTO_TARGETS,
    ...EIGS_TARGETS,
    ...FLOW_TARGETS,
    ...SMALL_TARGETS,
  ].flatMap((target) => verdictOn(target, measurements));
  return [['Work', 'Figure', 'Measured', 'Target', 'Verdict'], ...rows];
}
