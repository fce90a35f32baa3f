/** What the page calls the library's methods, preconditioners and back ends. */
import { PRECONDITIONER_NAMES } from '#built/preconditioners/table.js';
import { METHOD_NAMES } from '#built/solvers/table.js';
import { counted } from '../common/numbers.js';
import type { Backend, Pair } from './job.js';

/** A name that has no title comes last, and stands for itself. */
function titled<Name extends string>(
  names: readonly Name[],
  titles: Partial<Record<Name | 'auto', string>>,
): Readonly<Record<Name | 'auto', string>> {
  const untitled = names.filter((name) => !(name in titles)).map((name) => [name, name]);
  return Object.fromEntries([...Object.entries(titles), ...untitled]);
}

/** In the order of the menu. */
export const METHOD_TITLES = titled(METHOD_NAMES, {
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
});

/** In the order of the menu, and of a comparison. */
export const PRECONDITIONER_TITLES = titled(PRECONDITIONER_NAMES, {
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
});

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
