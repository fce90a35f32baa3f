// Small solves that between them take every method and preconditioner. Child processes and threads load this too.
import { createHash } from 'node:crypto';
import { gallery, solve } from '../../dist/index.js';

const PAIRS = [
  ['cg', 'jacobi'],
  ['cg', 'ic0'],
  ['cg', 'amg'],
  ['gmres', 'lu'],
  ['bicgstab', 'ilu0'],
  ['minres', 'block-jacobi'],
  ['cg', 'chebyshev'],
  ['lsqr', 'none'],
  ['direct', 'none'],
];

/**
 * The options of each kind of solve. A software adapter takes seconds to compile one, so it gets the first two, and
 * multigrid too where SPARSOLVE_TEST_BACKENDS names it.
 */
export function kindsOn(backend) {
  const { SPARSOLVE_TEST_GPU, SPARSOLVE_TEST_BACKENDS } = process.env;
  const pairs = backend === 'webgpu' ? PAIRS.filter(([method]) => method !== 'direct') : PAIRS;
  const count = backend !== 'webgpu' || SPARSOLVE_TEST_GPU === '1' ? pairs.length : SPARSOLVE_TEST_BACKENDS ? 3 : 2;
  return pairs.slice(0, count).map(([method, preconditioner]) => ({ method, preconditioner, backend }));
}

/** A definite system of side² rows, in the device's most precise type. */
export function systemOn(backend, side = 12, seed = 0) {
  const dtype = backend === 'webgpu' ? 'f32' : 'f64';
  const A = gallery(`diffusion2d:${side}`, { dtype });
  return { A, b: A.values.slice(0, A.rows).map((_, i) => Math.sin(i * i + seed)) };
}

/** Job k, as a function that solves it and returns a hash of all that the result says. */
export function job(backend, k, side) {
  const kinds = kindsOn(backend);
  const { A, b } = systemOn(backend, side + (k % 2), k);
  return async () => {
    const options = { ...kinds[k % kinds.length], maxIterations: backend === 'cpu' ? 20 : 4 };
    const { x, history, status, residual } = await solve(A, b, options);
    return createHash('sha1').update(x).update(history).update(`${status} ${residual}`).digest('hex');
  };
}
