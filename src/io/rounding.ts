/** Changes of type. Single precision may lose some small values, but not all that an array has. */
import { copyValues } from '../matrix/arguments.js';
import { type DType, isSingle, madeComplex, partsOf, type Values } from '../matrix/dtype.js';
import { allLost } from '../matrix/errors.js';

/** Watches the values of one matrix or vector as a reader rounds them. */
export class Rounding {
  readonly dtype: DType;
  /** No later value can change the outcome, so a reader need not show any more. */
  isSettled: boolean;
  #lost: number | undefined;

  constructor(dtype: DType) {
    this.dtype = dtype;
    this.isSettled = !isSingle(dtype);
  }

  /** Returns the value. */
  see(value: number): number {
    if (this.isSettled || value === 0) return value;
    if (Math.fround(value) === 0) this.#lost ??= value;
    else this.isSettled = true;
    return value;
  }

  /** Throws if there were nonzero values and none is left. */
  check(): void {
    if (!this.isSettled && this.#lost !== undefined) throw allLost(`a value is ${this.#lost}`, this.dtype);
  }
}

/** The same values in another type, which is complex if theirs is. */
export function cast<T extends { dtype: DType; values: Values }>(name: string, data: T, dtype: DType): T {
  if (data.dtype === dtype) return data;
  const copy = copyValues(name, data.values, dtype);
  if (partsOf(data.dtype) === partsOf(dtype)) return { ...data, dtype, values: copy };
  return { ...data, dtype, values: madeComplex(copy, dtype) };
}
