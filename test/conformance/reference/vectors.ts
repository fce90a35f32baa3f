import type {
  Advance,
  Coefficient,
  Combine,
  Copy,
  Fill,
  Multiply,
  Reduce,
  Weight,
} from '../../../dist/device/commands.js';
import type { Slot, Span } from '../../../dist/device/storage.js';
import { epsilonOf, isComplex } from '../../../dist/matrix/dtype.js';
import {
  coefficientIn,
  isZero,
  Numbers,
  type Output,
  type Snapshot,
  Sums,
  slotOutput,
  sumsLike,
  vectorIn,
  vectorOutput,
} from './sums.js';

/** How much rounding in the vectors' own precision the short runs of an inner product may add, in epsilons. */
const SHORT_RUN_ROUNDINGS = 8;
const ONE = new Numbers([1], false);

export const rounded = (span: Span, sums: Sums): Output =>
  vectorOutput(span, sums, (i) => sums.error(i, epsilonOf(span.dtype)));

export function weightsIn(memory: Snapshot, weight: Weight): (i: number) => number {
  if (typeof weight === 'number') return () => weight;
  const weights = vectorIn(memory, weight);
  return (i) => weights.re(i);
}

/** Σ wᵢ conj(uᵢ) vᵢ, for vectors of the given type and length. */
export function sumOfProducts(like: Span, u: Numbers, v: Numbers, into: Slot, w = (_: number) => 1): Output {
  const sum = new Sums(1, isComplex(like.dtype));
  for (let i = 0; i < like.length; i++) sum.add(0, w(i) * u.re(i), -w(i) * u.im(i), v, i);
  const bound = SHORT_RUN_ROUNDINGS * epsilonOf(like.dtype) * sum.size[0] + sum.error(0, Number.EPSILON);
  return slotOutput(into, [sum.re(0), sum.im(0)], bound);
}

export function innerProduct(memory: Snapshot, x: Span, y: Span, into: Slot, weight: Weight = 1): Output {
  return sumOfProducts(x, vectorIn(memory, x), vectorIn(memory, y), into, weightsIn(memory, weight));
}

export function fill({ out, value }: Fill, before: Snapshot): Output[] {
  const [re, im] = coefficientIn(before, value, out.dtype);
  const sums = sumsLike(out);
  for (let i = 0; i < out.length; i++) sums.add(i, re, im, ONE, 0);
  const isQuotient = typeof value === 'object' && 'denominator' in value;
  return [isQuotient ? rounded(out, sums) : vectorOutput(out, sums, () => 0)];
}

export function copy({ out, x }: Copy, before: Snapshot): Output[] {
  return [vectorOutput(out, vectorIn(before, x), () => 0)];
}

export function combine(command: Combine, before: Snapshot, after: Snapshot): Output[] {
  const { out, third, squares, dot } = command;
  const sums = sumsLike(out);
  const addTerm = (coefficient: Coefficient, vector: Span) => {
    const value = coefficientIn(before, coefficient, out.dtype);
    if (!isZero(value)) sums.addAll(value, vectorIn(before, vector));
  };
  addTerm(command.alpha, command.x);
  addTerm(command.beta, command.y);
  if (third) addTerm(third.gamma, third.z);
  const outputs = [rounded(out, sums)];
  if (squares) outputs.push(innerProduct(after, out, out, squares.plain));
  if (squares?.weighted) outputs.push(innerProduct(after, out, out, squares.weighted, squares.weight));
  if (dot) outputs.push(innerProduct(after, dot.with, out, dot.into));
  return outputs;
}

export function advance({ x, alpha, p, beta, z, weight }: Advance, before: Snapshot): Output[] {
  const [direction, residual, w] = [vectorIn(before, p), vectorIn(before, z), weightsIn(before, weight)];
  const newX = sumsLike(x).addAll([1, 0], vectorIn(before, x));
  newX.addAll(coefficientIn(before, alpha, x.dtype), direction);
  const newP = sumsLike(p).addAll(coefficientIn(before, beta, x.dtype), direction);
  for (let i = 0; i < p.length; i++) newP.add(i, w(i), 0, residual, i);
  return [rounded(x, newX), rounded(p, newP)];
}

export function multiply({ out, x, y }: Multiply, before: Snapshot): Output[] {
  const [u, v, sums] = [vectorIn(before, x), vectorIn(before, y), sumsLike(out)];
  for (let i = 0; i < out.length; i++) sums.add(i, u.re(i), u.im(i), v, i);
  return [rounded(out, sums)];
}

function norm(reduction: Reduce['reduction'], x: Numbers, length: number): number {
  const moduli = new Float64Array(length);
  let [largest, sum, squares] = [0, 0, 0];
  for (let i = 0; i < length; i++) {
    moduli[i] = x.complex ? Math.hypot(x.re(i), x.im(i)) : Math.abs(x.re(i));
    largest = Math.max(largest, moduli[i]);
    sum += moduli[i];
  }
  if (reduction === 'norm1') return sum;
  if (reduction === 'normInf' || largest === 0) return largest;
  for (let i = 0; i < length; i++) squares += (moduli[i] / largest) ** 2;
  return largest * Math.sqrt(squares);
}

export function reduce({ reduction, x, into }: Reduce, before: Snapshot): Output[] {
  const values = vectorIn(before, x);
  if (reduction === 'sum') {
    const sum = new Sums(1, values.complex);
    for (let i = 0; i < x.length; i++) sum.add(0, 1, 0, values, i);
    return [slotOutput(into, [sum.re(0), sum.im(0)], sum.error(0, Number.EPSILON))];
  }
  const value = norm(reduction, values, x.length);
  const roundings = reduction === 'normInf' ? 4 : 4 + Math.sqrt(x.length);
  return [slotOutput(into, [value, 0], roundings * Number.EPSILON * value)];
}
