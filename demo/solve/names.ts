/** What the page calls the library's methods, preconditioners and back ends. */
import type { MethodName, PreconditionerName } from 'sparsolve';
import { counted } from '../common/numbers.js';
import type { Backend, Pair } from './job.js';

/** In the order of the menu. */
export const METHOD_TITLES: Readonly<Record<MethodName | 'auto', string>> = {
  auto: 'Automatic',
  cg: 'CG',
  minres: 'MINRES',
  bicgstab: 'BiCGSTAB',
  gmres: 'GMRES',
  lsqr: 'LSQR',
  direct: 'Direct',
  cholesky: 'Cholesky',
  ldl: 'LDLᵀ',
  lu: 'LU',
};

/** In the order of the menu, and of a comparison. */
export const PRECONDITIONER_TITLES: Readonly<Record<PreconditionerName | 'auto', string>> = {
  auto: 'Automatic',
  none: 'None',
  jacobi: 'Jacobi',
  'block-jacobi': 'Block Jacobi',
  chebyshev: 'Chebyshev',
  ic0: 'Incomplete Cholesky',
  ilu0: 'Incomplete LU',
  amg: 'Multigrid',
  lu: 'Sparse LU',
  schur: 'Schur complement',
};

/** Such as "CG + Multigrid". Of a pair that is partly automatic, it names the rest. */
export function titleOf({ method, preconditioner }: Pair): string {
  if (preconditioner === 'none' && method === 'auto') return 'No preconditioner';
  if (preconditioner === 'none' || preconditioner === 'auto') return METHOD_TITLES[method];
  const title = PRECONDITIONER_TITLES[preconditioner];
  return method === 'auto' ? title : `${METHOD_TITLES[method]} + ${title}`;
}

/** "WebGPU", or the CPU with its number of threads. */
export function backendName({ backend, threads = 1 }: Backend): string {
  return backend === 'webgpu' ? 'WebGPU' : `CPU, ${counted(threads, 'thread')}`;
}
