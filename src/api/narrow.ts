/** Single-precision copies of double-precision matrices and functions, scaled into range by a power of two. */

import type { HostOperator } from '../device/operator.js';
import { randomValues } from '../gallery/random.js';
import { unitScale, type Values } from '../matrix/dtype.js';
import { rangesOf } from '../matrix/steps.js';
import type { Matrix } from '../matrix/types.js';
import type { WorkContext } from '../runtime/context.js';
import { eachInTurns } from '../runtime/event-loop.js';
import type { Recipe } from './problem.js';

/** The least size of a scaled entry. Smaller ones are raised to it, so that none on the diagonal becomes zero. */
const SMALLEST = 2 ** -100;

/** How a copy relates to its original. */
export interface Likeness {
  /** The copy is this multiple of the original. */
  readonly scale: number;
  /** No entry was rounded. */
  readonly isExact: boolean;
  /** No entry was too small beside the largest. */
  readonly fits: boolean;
}

/** A stand-in for A or M, in f32. */
interface Narrowed<T> extends Likeness {
  readonly copy: T;
}

/** `scale` brings the largest entry near 1. The copy shares A's indices. */
export async function narrowMatrix(A: Matrix, scale: number, context: WorkContext): Promise<Narrowed<Matrix>> {
  const values = new Float32Array(A.values.length);
  let [isExact, fits] = [true, true];
  await eachInTurns(rangesOf(values.length), context, ([from, to]) => {
    for (let k = from; k < to; k++) {
      const value = A.values[k] * scale;
      values[k] = value;
      if (Math.abs(value) < SMALLEST && A.values[k] !== 0) {
        values[k] = Math.sign(A.values[k]) * SMALLEST;
        fits = false;
      }
      if (values[k] !== value) isExact = false;
    }
  });
  return { copy: { ...A, dtype: 'f32', values }, scale, isExact, fits };
}

/** The user's function still gets doubles. One product with a seeded vector shows its scale. */
export async function narrowOperator(operator: HostOperator): Promise<Narrowed<HostOperator>> {
  const { rows, cols } = operator;
  const [wide, tall] = [new Float64Array(cols), new Float64Array(rows)];
  await operator.apply(randomValues('f64', cols, 1), tall);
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

/** The f32 form of a preconditioner that holds a user's function or vectors. Others serve either type. */
export async function narrowRecipe(recipe: Recipe | undefined): Promise<Recipe | undefined> {
  if (recipe?.type === 'operator') {
    return { ...recipe, operator: (await narrowOperator(recipe.operator as HostOperator)).copy };
  }
  if (recipe?.type !== 'amg' || !recipe.modes) return undefined;
  return { ...recipe, modes: { ...recipe.modes, values: new Float32Array(recipe.modes.values) } };
}
