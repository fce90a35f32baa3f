/** The forms that A may take, and what can be said of it without reading an entry. */
import { DeviceMatrix } from '../device/matrix.js';
import { DeviceOperator, type HostOperator } from '../device/operator.js';
import { Resource } from '../device/resource.js';
import type { DType } from '../matrix/dtype.js';
import { entriesOf } from '../matrix/pattern.js';
import type { Matrix } from '../matrix/types.js';

/** Anything that can stand for A. One that is on a device is solved there. */
export type SystemMatrix = Matrix | DeviceMatrix | HostOperator | DeviceOperator;

/** @internal Of the whole matrix, also where ranks share it. */
export interface Shape {
  readonly rows: number;
  readonly cols: number;
  readonly dtype: DType;
  /** The stored entries. A function has none. */
  readonly nnz: number | undefined;
  /** Of a BSR matrix. */
  readonly blockSize?: number;
  /** Whether products with Aᴴ can be had. */
  readonly hasAdjoint: boolean;
}

/** @internal */
export function isHostMatrix(A: SystemMatrix): A is Matrix {
  return !(A instanceof Resource) && !(typeof A === 'object' && 'apply' in A);
}

/** @internal */
export function shapeOf(A: SystemMatrix): Shape {
  const { rows, cols, dtype } = A;
  if (A instanceof DeviceMatrix) return { rows, cols, dtype, nnz: A.nnz, blockSize: A.blockSize, hasAdjoint: true };
  if (isHostMatrix(A)) {
    const blockSize = A.format === 'bsr' ? A.blockSize : undefined;
    return { rows, cols, dtype, nnz: entriesOf(A), blockSize, hasAdjoint: true };
  }
  const hasAdjoint = Boolean((A instanceof DeviceOperator ? A.map : A).applyAdjoint);
  return { rows, cols, dtype, nnz: undefined, hasAdjoint };
}
