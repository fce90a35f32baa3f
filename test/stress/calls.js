// Small calls that between them take every kind of set-up. Child processes load this too.
import { createHash } from 'node:crypto';
import {
  add,
  createSolver,
  eigs,
  fromBlocks,
  fromDiagonal,
  gallery,
  identity,
  multiplySync,
  scale,
  solve,
  toCsr,
} from '../../dist/index.js';

const wave = (length, seed = 0) => Array.from({ length }, (_, i) => Math.sin(i * i + seed));
const rowSums = (A) => multiplySync(A, new Float64Array(A.cols).fill(1));

const GRID = gallery('diffusion2d:11');
const { rows } = GRID;
/** Of the same shape, with another pattern. */
const MESH = gallery('mesh2d:11');
const LINKS = gallery('grid2d:7');
const FLOATING = add(fromDiagonal(rowSums(LINKS)), scale(LINKS, -1));
const TALL = fromBlocks([[LINKS], [identity(LINKS.rows)]]);
const UNITS = wave(rows).map((value) => 10 ** Math.round(8 * value));
const MASS = add(MESH, scale(identity(rows), 20));
/** Multigrid cannot coarsen with so many modes, and factors its level. */
const MODES = Array.from({ length: 16 }, (_, c) =>
  Float64Array.from({ length: rows }, (_, i) => Math.cos((c * i) / rows)),
);

const solving = (A, options) => ({ A, run: (a, given) => solve(a, wave(A.rows), { ...options, ...given }) });
const finding = (A, options) => ({ A, run: (a, given) => eigs(a, { k: 2, rtol: 1e-3, ...options, ...given }) });

/** Whatever matrix an interrupted run has left in the solver, the next gives the same result. */
async function updateAndSolve(solver, watchers) {
  for (const A of [GRID, MESH]) await solver.update(toCsr(A, { dtype: solver.dtype }), watchers);
  return solver.solve(wave(rows), watchers);
}

/** `run` gets A and the options, or a solver made with `solver` and the watchers. */
const BY_FACTORS = {
  'cholesky by nested dissection': solving(gallery('diffusion3d:7'), {
    method: 'cholesky',
    ordering: 'nested-dissection',
  }),
  ldl: solving(gallery('stokes3d:2'), { method: 'ldl' }),
  'lu, transposed': solving(gallery('convection2d:8'), { method: 'lu', transpose: 'transpose' }),
  condition: { A: GRID, solver: { method: 'direct' }, run: (solver, watchers) => solver.condition(watchers) },
  'solveMany with factors': {
    A: GRID,
    solver: { method: 'direct' },
    run: (solver, watchers) => solver.solveMany([wave(rows), wave(rows, 1), wave(rows, 2)], watchers),
  },
  'a new pattern for factors': { A: GRID, solver: { method: 'direct' }, run: updateAndSolve },
  equilibration: solving(scale(GRID, { rows: UNITS, cols: UNITS }), { method: 'direct' }),
  nullSpace: solving(FLOATING, { nullSpace: 'constant', method: 'direct' }),
  'least squares by factors': solving(TALL, { method: 'direct' }),
  'eigs by Lanczos': finding(GRID, { M: MASS, fixed: [3], method: 'lanczos' }),
};

const BY_ITERATIONS = {
  'a new pattern for multigrid': { A: GRID, solver: { preconditioner: 'amg', rtol: 0.01 }, run: updateAndSolve },
  auto: solving(GRID, {}),
  "auto's later attempts": solving(add(LINKS, scale(identity(LINKS.rows), 1.1)), {
    preconditioner: 'jacobi',
    rtol: 0.1,
  }),
  fixed: solving(GRID, { fixed: [0, 7], fixedValues: [1, 2] }),
  'a singular system with no solution': solving(FLOATING, {}),
  'damped least squares': solving(TALL, { method: 'lsqr', damp: 9, rtol: 1e-3 }),
  schur: solving(gallery('stokes3d:4'), { method: 'minres', preconditioner: 'schur', maxIterations: 2 }),
  'a factored last level': solving(GRID, { method: 'cg', preconditioner: { type: 'amg', nearNullSpace: MODES } }),
};

function byLobpcg(dtype) {
  const options = { M: toCsr(MASS, { dtype }), method: 'lobpcg', preconditioner: 'amg', maxIterations: 2 };
  return { 'eigs by LOBPCG': finding(toCsr(GRID, { dtype }), options) };
}

/** WebGPU has no factors. It solves from host arrays in f64, and finds eigenpairs only in f32. */
export function callsOn(backend) {
  if (backend === 'webgpu') return { ...BY_ITERATIONS, ...byLobpcg('f32') };
  const inside = finding(gallery('diffusion2d:4'), { k: 1, which: { near: 1 }, preconditioner: 'jacobi' });
  return { ...BY_FACTORS, ...BY_ITERATIONS, ...byLobpcg('f64'), 'eigs by inner solves': inside };
}

const threaded = (name, options) => ({ ...solving(gallery(name), { ...options, threads: 2 }), threads: 2 });

/** Large enough for workers to take part. */
export const THREADED_CALLS = {
  'multigrid on threads': threaded('mesh2d:100', { method: 'cg', preconditioner: 'amg', maxIterations: 1 }),
  'factors on threads': threaded('diffusion3d:14', { method: 'cholesky', ordering: 'nested-dissection' }),
};

/** All that a result says but for its times, with a hash for each array. */
export function summaryOf(result) {
  const plain = (key, value) =>
    key.endsWith('Ms') ? undefined : ArrayBuffer.isView(value) ? createHash('sha1').update(value).digest('hex') : value;
  return JSON.stringify(result, plain);
}

/** Sets a call up, to be run many times. Its matrix is on `device`, if there is one. */
export async function prepare({ A, solver: settings, run }, backend, device) {
  const matrix = await device?.matrix(backend === 'webgpu' ? toCsr(A, { dtype: 'f32' }) : A);
  const solver = settings && (await createSolver(matrix ?? A, { ...settings, backend }));
  const dispose = () => {
    solver?.dispose();
    matrix?.dispose();
  };
  return {
    matrix,
    solver,
    run: (watchers = {}) => (solver ? run(solver, watchers) : run(matrix ?? A, { ...watchers, backend })),
    dispose,
    [Symbol.dispose]: dispose,
  };
}
