import type { Values } from '../matrix/dtype.js';
import type { Matrix } from '../matrix/types.js';
import type { SystemMatrix } from '../system/shape.js';
import type { EigsOptions, EigsResult } from './eigs-options.js';
import { InputCopies } from './inputs.js';

const OPTIONS = [
  'k',
  'which',
  'M',
  'fixed',
  'rtol',
  'maxIterations',
  'x0',
  'preconditioner',
  'backend',
  'threads',
  'signal',
  'onProgress',
] satisfies (keyof EigsOptions)[];

/** Finds k eigenpairs of Av = λMv for a Hermitian A. The arrays of A and M must stay as they are until the promise settles. */
export function eigs<V extends Values>(A: Matrix<V>, options: EigsOptions): Promise<EigsResult<V>>;
/** The same for a function, or for a matrix on a device. */
export function eigs(A: SystemMatrix, options: EigsOptions): Promise<EigsResult>;
export async function eigs(A: SystemMatrix, options = {} as EigsOptions): Promise<EigsResult> {
  using copies = new InputCopies();
  const M = options?.M;
  const copied = copies.options(M ? { ...options, M: undefined } : options, OPTIONS, 'eigs', ['method']);
  return await (await import('./eigs-call.js')).callEigs(A, { ...copied, M });
}
