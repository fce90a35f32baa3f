/**
 * The one test of an eigenpair: ‖Av − λMv‖ ≤ rtol·|λ|·‖Mv‖ + 100ε·(‖|A||v|‖ + s·‖v‖), where s is the size of the smallest
 * row that is not empty. For a function, the bracket is ‖A‖·‖v‖.
 */
import type { Command } from '../device/commands.js';
import type { HostOperator } from '../device/operator.js';
import type { Span } from '../device/storage.js';
import { ROUNDINGS } from '../device/survey.js';
import { arrayTypeOf, epsilonOf, isSingle, type Values, zeros } from '../matrix/dtype.js';
import { type HostProduct, normOf, productOf } from '../system/products.js';
import type { Pencil } from './pencil.js';
import type { Eigenproblem, Operand, Pairs } from './problem.js';

/** The norms in the test of one pair. */
export interface Measure {
  readonly value: number;
  readonly residual: number;
  /** ‖Mv‖ */
  readonly image: number;
  /** The bracket. From a device it has only the diagonal of A in place of |A|, and so is too small. */
  readonly terms: number;
}

/** A pair that meets this share of its tolerance on the device passes, however its products were rounded. */
export const SURE_SHARE = 0.5;

const MEASURED_TOGETHER = 8;

/** With a `share` of the allowance for rounding. */
export function toleranceOf({ rtol, dtype }: Eigenproblem, { value, image, terms }: Measure, share = 1): number {
  return rtol * Math.abs(value) * image + share * ROUNDINGS * epsilonOf(dtype) * terms;
}

export function passes(problem: Eigenproblem, measure: Measure): boolean {
  return measure.residual <= toleranceOf(problem, measure);
}

export function smallestRowOf({ A: { survey } }: Eigenproblem): number {
  return survey && survey.largest > 0 ? survey.smallestRow : 0;
}

/** Also returns the residuals Av − λMv. */
export async function measureOnDevice(
  pencil: Pencil,
  { values, vectors }: Pairs,
): Promise<{ measures: Measure[]; R: Span[] }> {
  const { problem, space, sizes } = pencil;
  const keepOnly = space.vectorScope();
  const [R, images, [weighted]] = [await pencil.timesA(vectors), await pencil.timesM(vectors), space.vectors(1)];
  const found = await space.sums([...vectors.keys()], 4, (j, slots) => {
    const norm = (x: Span, k: number): Command => ({ kind: 'reduce', reduction: 'norm2', x, into: slots[k] });
    const again = (k: number): Command => ({ kind: 'scalars', ops: [{ op: 'copy', into: slots[k], a: slots[1] }] });
    return [
      { kind: 'combine', out: R[j], alpha: 1, x: R[j], beta: -values[j], y: images[j] },
      norm(R[j], 0),
      norm(vectors[j], 1),
      problem.M ? norm(images[j], 2) : again(2),
      ...(typeof sizes === 'number'
        ? [again(3)]
        : [{ kind: 'multiply', out: weighted, x: sizes, y: vectors[j] } as const, norm(weighted, 3)]),
    ];
  });
  keepOnly(R);
  const measures = found.map(([residual, length, image, diagonal], j) => {
    const terms = typeof sizes === 'number' ? sizes * length : diagonal + smallestRowOf(problem) * length;
    return { value: values[j], residual, image, terms };
  });
  return { measures, R };
}

async function productOnHost(
  { space }: Pencil,
  { copies, survey }: Operand,
  v: Values,
): Promise<Partial<HostProduct> & Pick<HostProduct, 'values'>> {
  const { context } = space;
  if (survey) return space.inTurns(productOf((await copies.localRows(context)).block, v));
  const image = zeros(copies.shape.dtype, copies.rows);
  await context.wait(((await copies.onHost(context)) as HostOperator).apply(v.slice(), image));
  return { values: Float64Array.from(image) };
}

/** The whole test, in double precision, of the vector as the caller will get it. */
async function measureOnHost(pencil: Pencil, value: number, vector: Span): Promise<Measure> {
  const { problem, space } = pencil;
  const v = new (arrayTypeOf(problem.dtype))(await space.read(vector));
  const { values: product, terms } = (await productOnHost(pencil, problem.A, v)) as HostProduct;
  const image = problem.M ? (await productOnHost(pencil, problem.M, v)).values : v;
  const normOfFree = (length: number, at: (k: number) => number): number =>
    normOf(length, (k) => Math.abs(at(k)) * (problem.mask?.[Math.floor((k * problem.rows) / length)] ?? 1));
  return {
    value,
    residual: normOfFree(v.length, (k) => product[k] - value * image[k]),
    image: normOfFree(v.length, (k) => image[k]),
    terms: normOfFree(terms.length, (i) => terms[i]) + smallestRowOf(problem) * normOfFree(v.length, (k) => v[k]),
  };
}

/** Whether it fails even with a bound on the bracket: ‖|A||v|‖ ≤ √nnz·max|aᵢⱼ|·‖v‖, and the device's is at least s·‖v‖. */
function failsSurely(problem: Eigenproblem, measure: Measure): boolean {
  const { survey, copies } = problem.A;
  const norm = Math.sqrt(copies.shape.nnz ?? Infinity) * (survey?.largest ?? Infinity);
  const terms = measure.terms * (1 + norm / smallestRowOf(problem));
  return SURE_SHARE * measure.residual > toleranceOf(problem, { ...measure, terms });
}

/** The measures that decide. Only a pair that the device leaves in doubt, or one in single precision, goes to the host. */
export async function verifyOnHost(pencil: Pencil, pairs: Pairs, onDevice: readonly Measure[]): Promise<Measure[]> {
  const { problem } = pencil;
  const measures = [...onDevice];
  for (const [j, measure] of problem.A.survey ? onDevice.entries() : []) {
    const isSure = !isSingle(problem.dtype) && measure.residual <= SURE_SHARE * toleranceOf(problem, measure);
    if (!isSure && !failsSurely(problem, measure))
      measures[j] = await measureOnHost(pencil, measure.value, pairs.vectors[j]);
  }
  return measures;
}

/** On the device, a few pairs at a time, which bounds the vectors that it needs. */
export async function measureAll(pencil: Pencil, { values, vectors }: Pairs): Promise<Measure[]> {
  const [measures, keepOnly] = [[] as Measure[], pencil.space.vectorScope()];
  for (let from = 0; from < values.length; from += MEASURED_TOGETHER) {
    const some = {
      values: values.slice(from, from + MEASURED_TOGETHER),
      vectors: vectors.slice(from, from + MEASURED_TOGETHER),
    };
    measures.push(...(await measureOnDevice(pencil, some)).measures);
    keepOnly();
  }
  return measures;
}

/** What a method returns: k pairs, and the measures that decide on them. */
export interface Found extends Pairs {
  readonly measures: Measure[];
  /** The status, unless all pairs pass and none can be missing. */
  readonly ending: 'max-iterations' | 'stagnated';
  /** The pairs pass, but better ones may have been missed. */
  readonly isIncomplete?: boolean;
}
