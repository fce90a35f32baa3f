import type { InverseDiagonal, Product, Residual, Selection, Weight } from '../../../dist/device/commands.js';
import type { Span } from '../../../dist/device/storage.js';
import { epsilonOf, isComplex, madeComplex } from '../../../dist/matrix/dtype.js';
import type { BsrMatrix, Matrix } from '../../../dist/matrix/types.js';
import {
  coefficientIn,
  isZero,
  Numbers,
  type Output,
  quotient,
  type Snapshot,
  Sums,
  slotIn,
  slotOutput,
  sumsLike,
  vectorIn,
  vectorOutput,
} from './sums.js';
import { innerProduct, rounded, weightsIn } from './vectors.js';

/** Receives an entry's row, its column, and its position among the values. */
type Visitor = (row: number, column: number, position: number) => void;

interface Ranges {
  readonly start: ArrayLike<number>;
  readonly end: ArrayLike<number>;
}

function visitBlocks(A: BsrMatrix, visit: Visitor, ranges?: Ranges): void {
  const { blockSize: d, indexBase: base } = A;
  for (let i = 0; i < A.blockRows; i++) {
    const [first, end] = ranges ? [ranges.start[i], ranges.end[i]] : [A.rowPtr[i] - base, A.rowPtr[i + 1] - base];
    for (let j = first; j < end; j++) {
      for (let r = 0; r < d; r++) {
        for (let c = 0; c < d; c++) {
          visit(i * d + r, (A.colIdx[j] - base) * d + c, j * d * d + (A.direction === 'row' ? r * d + c : r + c * d));
        }
      }
    }
  }
}

export function visitEntries(A: Matrix, visit: Visitor, ranges?: Ranges): void {
  if (A.format === 'bsr') visitBlocks(A, visit, ranges);
  for (let i = 0; i < A.rows; i++) {
    if (A.format === 'csr') {
      for (let k = A.rowPtr[i]; k < A.rowPtr[i + 1]; k++) visit(i, A.colIdx[k], k);
    } else if (A.format === 'dense') {
      for (let j = 0; j < A.cols; j++) visit(i, j, A.order === 'row' ? i * A.ld + j : i + j * A.ld);
    }
  }
}

/** op(A)·x for each column of x. */
export function times(A: Matrix, x: Numbers, options: Pick<Product, 'transpose' | 'columns'> = {}, ranges?: Ranges) {
  const { transpose, columns = 1 } = options;
  const [height, width] = transpose ? [A.cols, A.rows] : [A.rows, A.cols];
  const entries = new Numbers(A.values, isComplex(A.dtype));
  const sign = transpose === 'conjugate' ? -1 : 1;
  const sums = new Sums(height * columns, entries.complex);
  for (let column = 0; column < columns; column++) {
    const visit: Visitor = (i, j, k) => {
      const to = column * height + (transpose ? j : i);
      sums.add(to, entries.re(k), sign * entries.im(k), x, column * width + (transpose ? i : j));
    };
    visitEntries(A, visit, ranges);
  }
  return sums;
}

function maskIn(memory: Snapshot, A: Matrix, mask: Selection['mask']): (i: number) => boolean {
  if (!mask || A.format !== 'bsr') return () => true;
  const blockRows = new Set(new Int32Array(memory.bytes(mask.rows), 0, mask.count));
  return (i) => blockRows.has(Math.floor((i % A.rows) / A.blockSize));
}

/** x + w∘defect */
function smoothed(memory: Snapshot, x: Span, weight: Weight, defect: Sums): Sums {
  const [sums, w] = [sumsLike(x).addAll([1, 0], vectorIn(memory, x)), weightsIn(memory, weight)];
  for (let i = 0; i < x.length; i++) sums.add(i, w(i), 0, defect, i);
  return sums;
}

export function product(command: Product, before: Snapshot, after: Snapshot): Output[] {
  const { x, y, selection: { mask, ranges } = {}, dot, dotWith = x, square } = command;
  const A = before.matrix(command.matrix);
  const [alpha, beta] = [command.alpha, command.beta].map((value) => coefficientIn(before, value, y.dtype));
  const [start, end] = [ranges?.start, ranges?.end].map((block) => block && new Int32Array(before.bytes(block)));
  let sums = sumsLike(y);
  if (!isZero(alpha)) sums.addAll(alpha, times(A, vectorIn(before, x), command, start && end && { start, end }));
  if (!isZero(beta)) sums.addAll(beta, vectorIn(before, command.from ?? y));
  if (command.smoothing !== undefined) sums = smoothed(before, x, command.smoothing, sums);
  const [computed, { bound }] = [maskIn(before, A, mask), rounded(y, sums)];
  const outputs = [vectorOutput(y, sums, (i) => (computed(i) ? bound(i) : undefined))];
  if (dot) outputs.push(innerProduct(after, dotWith, y, dot));
  if (square) outputs.push(innerProduct(after, y, y, square));
  return outputs;
}

/** The excess over rounding and the backward errors. `r` is unscaled, with bounds on its errors. */
function measures({ matrix, x, b, scale, excess, errors }: Residual, r: Sums, before: Snapshot): Output[] {
  const A = before.matrix(matrix);
  const sizeIn = (numbers: Numbers, i: number) => Math.hypot(numbers.re(i), numbers.im(i));
  const [entries, xs, bs] = [new Numbers(A.values, isComplex(A.dtype)), vectorIn(before, x), vectorIn(before, b)];
  const [norms, terms] = [new Float64Array(A.rows), Float64Array.from({ length: A.rows }, (_, i) => sizeIn(bs, i))];
  visitEntries(A, (i, j, k) => {
    norms[i] += sizeIn(entries, k);
    terms[i] += sizeIn(entries, k) * sizeIn(xs, j);
  });
  const outputs: Output[] = [];
  if (excess) {
    const factor = Math.abs(slotIn(before, scale)[0]);
    const beyond = terms.map((size, i) => factor * Math.max(0, sizeIn(r, i) - 100 * epsilonOf(A.dtype) * size));
    const expected = new Numbers(isComplex(A.dtype) ? madeComplex(beyond, 'c128') : beyond, isComplex(A.dtype));
    outputs.push(vectorOutput(excess, expected, (i) => 1e-6 * beyond[i] + 2 * factor * r.error(i, Number.EPSILON)));
  }
  if (!errors) return outputs;
  const except = errors.except && vectorIn(before, errors.except);
  const bounds = [(i) => norms[i] * slotIn(before, errors.xLargest)[0] + sizeIn(bs, i), (i) => terms[i]];
  for (const [k, slot] of [errors.normwise, errors.componentwise].entries()) {
    let [largest, doubt] = [slotIn(before, slot)[0], 0];
    for (let i = 0; i < A.rows; i++) {
      if (except?.re(i) || terms[i] === 0) continue;
      largest = Math.max(largest, sizeIn(r, i) / bounds[k](i));
      doubt = Math.max(doubt, (2 * r.error(i, Number.EPSILON)) / bounds[k](i));
    }
    outputs.push(slotOutput(slot, [largest, 0], 1e-9 * largest + doubt));
  }
  return outputs;
}

export function residual(command: Residual, before: Snapshot): Output[] {
  const { matrix, x, b, scale, out } = command;
  const [factor] = slotIn(before, scale);
  const sums = sumsLike(out).addAll([factor, 0], vectorIn(before, b));
  sums.addAll([-factor, 0], times(before.matrix(matrix), vectorIn(before, x)));
  const unscaled = () =>
    sumsLike(out)
      .addAll([1, 0], vectorIn(before, b))
      .addAll([-1, 0], times(before.matrix(matrix), vectorIn(before, x)));
  const storing = (i: number) => epsilonOf(out.dtype) * Math.hypot(sums.re(i), sums.im(i));
  return [
    vectorOutput(out, sums, (i) => storing(i) + sums.error(i, Number.EPSILON)),
    ...(command.excess || command.errors ? measures(command, unscaled(), before) : []),
  ];
}

export function inverseDiagonal({ matrix, out, absolute }: InverseDiagonal, before: Snapshot): Output[] {
  const entries = new Numbers(before.matrix(matrix).values, isComplex(out.dtype));
  const [diagonal, inverse] = [sumsLike(out), sumsLike(out)];
  visitEntries(before.matrix(matrix), (i, j, k) => i === j && diagonal.add(i, 1, 0, entries, k));
  const one = new Numbers([1], false);
  for (let i = 0; i < out.length; i++) {
    const [re, im] = [diagonal.re(i), diagonal.im(i)];
    inverse.add(i, ...quotient([1, 0], absolute ? [Math.hypot(re, im), 0] : [re, im]), one, 0);
  }
  return [rounded(out, inverse)];
}
