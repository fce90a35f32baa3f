// What programs do on the hosts that the tests stand in for. Each task returns plain data, which the test judges.
import { gallery, multiply, openDevice, solve } from 'sparsolve';

export const JACOBI = { method: 'cg', preconditioner: 'jacobi' };

/** Solves for a known x. Returns the result with its largest error, or else the failure. */
export async function solveKnown(name, options) {
  try {
    const A = gallery(name);
    const known = Float64Array.from({ length: A.rows }, (_, i) => Math.cos(i));
    const { x, status, backend, method, preconditioner, reason } = await solve(A, await multiply(A, known), options);
    const error = x.reduce((most, value, i) => Math.max(most, Math.abs(value - known[i])), 0);
    return { status, backend, method, preconditioner, reason, error };
  } catch ({ code, message }) {
    return { code, message };
  }
}

/** Solves on a device until its last thread has done some of the work, or for that many solves. */
export async function useThreads(threads, mostSolves = 300) {
  const device = await openDevice('cpu', { threads });
  const a = await device.matrix(gallery('diffusion2d:100'));
  for (let solves = 1; ; solves++) {
    const { x } = await solve(a, Array(a.rows).fill(1), JACOBI);
    const chunks = device.connection.backend.chunksByThread();
    if (chunks.at(-1) === 0 && solves < mostSolves) continue;
    device.dispose();
    return { x: [...x], chunks };
  }
}
