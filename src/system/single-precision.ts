/** Single-precision copies of double-precision matrices and functions, scaled into range by a power of two. */
import type { HostOperator } from '../device/operator.js';
import { randomValues } from '../gallery/random.js';
import { unitScale, type Values } from '../matrix/dtype.js';
import { rangesOf } from '../matrix/steps.js';
import type { Matrix } from '../matrix/types.js';
import type { WorkContext } from '../runtime/context.js';
import { eachInTurns } from '../runtime/event-loop.js';
import { SINGLE_RANGE } from './problem.js';

/** A stand-in for A or M, in f32. */
export interface SinglePrecisionCopy<T> {
  readonly copy: T;
  /** The copy is this multiple of the original. */
  readonly scale: number;
  /** No entry was rounded. */
  readonly isExact: boolean;
  /** No entry was too small beside the largest. Those that were are raised, so that none on the diagonal becomes zero. */
  readonly fits: boolean;
}

/** `scale` brings the largest entry near 1. The copy shares A's indices. */
export async function matrixToSingle(
  A: Matrix,
  scale: number,
  context: WorkContext,
): Promise<SinglePrecisionCopy<Matrix>> {
  const values = new Float32Array(A.values.length);
  let [isExact, fits] = [true, true];
  await eachInTurns(rangesOf(values.length), context, ([from, to]) => {
    for (let k = from; k < to; k++) {
      const value = A.values[k] * scale;
      values[k] = value;
      if (Math.abs(value) < SINGLE_RANGE && A.values[k] !== 0) {
        values[k] = Math.sign(A.values[k]) * SINGLE_RANGE;
        fits = false;
      }
      if (values[k] !== value) isExact = false;
    }
  });
  return { copy: { ...A, dtype: 'f32', values }, scale, isExact, fits };
}

/** The user's function still gets doubles. One product with a seeded vector shows its scale. */
export async function operatorToSingle(
  operator: HostOperator,
  context: WorkContext,
): Promise<SinglePrecisionCopy<HostOperator>> {
  const { rows, cols } = operator;
  const [wide, tall] = [new Float64Array(cols), new Float64Array(rows)];
  await context.wait(operator.apply(randomValues('f64', cols, 1), tall));
  const scale = unitScale(
    tall.reduce((largest: number, value: number) => Math.max(largest, Math.abs(value)), 0),
    'f64',
  );
  const through =
    (key: 'apply' | 'applyAdjoint', input: Values, output: Values) =>
    async (x: Values, y: Values): Promise<void> => {
      input.set(x);
      await operator[key]?.(input, output.fill(0));
      for (let k = 0; k < y.length; k++) y[k] = output[k] * scale;
    };
  const [apply, applyAdjoint] = [through('apply', wide, tall), through('applyAdjoint', tall, wide)];
  return { copy: { rows, cols, dtype: 'f32', apply, applyAdjoint }, scale, isExact: true, fits: true };
}
