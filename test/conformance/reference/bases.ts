import type { Append, Basis, Coordinates, Orthogonalize } from '../../../dist/device/commands.js';
import type { Slot } from '../../../dist/device/storage.js';
import { bytesOf } from '../../../dist/matrix/dtype.js';
import {
  coefficientIn,
  isZero,
  Numbers,
  type Output,
  type Snapshot,
  Sums,
  slotAfter,
  slotIn,
  slotOutput,
  sumsLike,
  vectorIn,
} from './sums.js';
import { innerProduct, rounded, sumOfProducts, weightsIn } from './vectors.js';

const offsetOf = ({ stride, dtype }: Basis, j: number): number => j * stride * bytesOf(dtype);

export function append({ basis, index, alpha, x, scaled }: Append, before: Snapshot): Output[] {
  const [j] = slotIn(before, index);
  if (j < 0 || j >= basis.size) return [];
  const [factor, vector] = [coefficientIn(before, alpha, x.dtype), sumsLike(x)];
  if (!isZero(factor)) vector.addAll(factor, vectorIn(before, x));
  const output = { ...rounded(basis, vector), offset: offsetOf(basis, j) };
  if (!scaled) return [output];
  const [weighted, w] = [sumsLike(x), weightsIn(before, scaled.weight)];
  for (let i = 0; i < x.length; i++) weighted.add(i, w(i), 0, vector, i);
  return [output, rounded(scaled.out, weighted)];
}

/** into = Σ conj(aⱼ)·bⱼ over two runs of slots. */
function summarize(memory: Snapshot, a: Slot, b: Slot, count: number, into: Slot): Output {
  const sum = new Sums(1, true);
  for (let j = 0; j < count; j++) {
    const [re, im] = slotIn(memory, slotAfter(a, j));
    sum.add(0, re, -im, new Numbers(slotIn(memory, slotAfter(b, j)), true), 0);
  }
  return slotOutput(into, [sum.re(0), sum.im(0)], sum.error(0, Number.EPSILON));
}

export function orthogonalize(command: Orthogonalize, before: Snapshot, after: Snapshot): Output[] {
  const { basis, w, subtract, square, project, summary } = command;
  const [count] = slotIn(before, command.count);
  if (count === 0) return [];
  const vectors = Array.from({ length: count }, (_, j) => vectorIn(before, basis, offsetOf(basis, j)));
  const firstOf = ({ table, row }: Coordinates) => slotAfter(table, row ? slotIn(before, row)[0] * basis.size : 0);
  const outputs: Output[] = [];
  if (subtract) {
    const sums = sumsLike(w).addAll([1, 0], vectorIn(before, w));
    for (const [j, v] of vectors.entries()) {
      sums.addAll(coefficientIn(before, { sign: -1, numerator: slotAfter(firstOf(subtract), j) }, w.dtype), v);
    }
    outputs.push(rounded(w, sums));
    if (square) outputs.push(innerProduct(after, w, w, square));
  }
  if (project) {
    const first = firstOf(project);
    outputs.push(...vectors.map((v, j) => sumOfProducts(w, v, vectorIn(after, w), slotAfter(first, j))));
    if (summary) outputs.push(summarize(after, summary.against ?? first, first, count, summary.into));
  }
  return outputs;
}
