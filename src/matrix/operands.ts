/** What the operations of the host algebra share: the type of a result, its arrays, and errors about shapes. */

import { type DType, isComplex, isSingle } from './dtype.js';
import { SparsolveError } from './errors.js';
import { recycled, recycledZeros } from './recycling.js';
import { type CsrMatrix, MAX_INDEX, type Vectors } from './types.js';

/** A matrix, with the name that messages give it. */
export type Operand<M = CsrMatrix> = readonly [name: string, matrix: M];

export function pairOf(A: CsrMatrix, B: CsrMatrix): [Operand, Operand] {
  return [
    ['A', A],
    ['B', B],
  ];
}

/** The operands must have one precision. The result is complex if one of them is, or if there is a complex factor. */
export function resultType(operands: readonly Operand<Vectors>[], hasComplexFactor = false): DType {
  const [[firstName, { dtype: first }]] = operands;
  for (const [name, { dtype }] of operands) {
    if (isSingle(dtype) === isSingle(first)) continue;
    const advice = 'convert one with toCsr(matrix, { dtype })';
    throw new SparsolveError('invalid-value', `${firstName} is ${first}, but ${name} is ${dtype}: ${advice}`);
  }
  if (!hasComplexFactor && !operands.some(([, { dtype }]) => isComplex(dtype))) return first;
  return isSingle(first) ? 'c64' : 'c128';
}

/** The error for two shapes that break a `rule`. */
export function misfit([firstName, A]: Operand, [secondName, B]: Operand, rule: string): SparsolveError {
  const shapes = `${firstName} is ${A.rows} by ${A.cols}, but ${secondName} is ${B.rows} by ${B.cols}`;
  return new SparsolveError('invalid-size', `${shapes}: ${rule}`);
}

/** The arrays of a result, filled with zeros. One that is past the limits is refused first. */
export function allocateCsr(dtype: DType, rows: number, cols: number, entries: number): CsrMatrix {
  if (Math.max(rows, cols, entries) > MAX_INDEX) {
    const result = `${rows} by ${cols} with at least ${entries} entries`;
    throw new SparsolveError('too-large', `the result would be ${result}; the limit of each is ${MAX_INDEX}`);
  }
  try {
    const values = recycledZeros(dtype, entries);
    return {
      format: 'csr',
      dtype,
      rows,
      cols,
      rowPtr: recycled(Int32Array, rows + 1),
      colIdx: recycled(Int32Array, entries),
      values,
    };
  } catch (cause) {
    throw new SparsolveError('out-of-memory', `there is no memory for a result with ${entries} entries`, { cause });
  }
}
