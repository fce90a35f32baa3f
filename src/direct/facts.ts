/** The size of the factors, and the determinant and the inertia, which are those of D. */

import type { Pivots } from '../device/factors.js';
import { bytesOf, type Complex, isComplex, partsOf, type Values } from '../matrix/dtype.js';
import { recycled } from '../matrix/recycling.js';
import type { Analysis, Scaling } from './analysis/types.js';
import type { Determinant, FactorFacts } from './report.js';
import { FRONT_ORDER, FRONT_PIVOTS, FRONT_WORDS, type Tree } from './tree.js';

/** A product of many factors, each of which may be near the ends of the range of doubles. */
class LongProduct {
  #real = 1;
  #imaginary = 0;
  #logarithm = 0;

  multiply(real: number, imaginary: number): void {
    const previous = this.#real;
    this.#real = previous * real - this.#imaginary * imaginary;
    this.#imaginary = previous * imaginary + this.#imaginary * real;
    const size = Math.abs(this.#real) + Math.abs(this.#imaginary);
    if (size > 1e50 || size < 1e-50) this.normalize();
  }

  /** By a positive number. */
  divide(divisor: number): void {
    if (divisor > 1e50 || divisor < 1e-50) this.#logarithm -= Math.log(divisor);
    else this.multiply(1 / divisor, 0);
  }

  /** Returns the logarithm of the modulus, and the unit that remains. */
  normalize(): [number, Complex] {
    const modulus = Math.hypot(this.#real, this.#imaginary);
    this.#logarithm += Math.log(modulus);
    this.#real = this.#real / modulus || 0;
    this.#imaginary = this.#imaginary / modulus || 0;
    return [this.#logarithm, [this.#real, this.#imaginary]];
  }
}

/** The sign of the permutation that takes each pivot's row of A to its column. */
function permutationSign({ n, rowOrder, columnOrder }: Analysis, partner: Int32Array): number {
  const columnOf = recycled(Int32Array, n);
  for (let k = 0; k < n; k++) columnOf[rowOrder[k]] = columnOrder[partner[k]];
  const seen = recycled(Uint8Array, n);
  let sign = 1;
  for (let start = 0; start < n; start++) {
    if (seen[start]) continue;
    for (let i = columnOf[start]; i !== start; i = columnOf[i]) {
      seen[i] = 1;
      sign = -sign;
    }
  }
  return sign;
}

export function determinantOf(
  { analysis, dtype, isHermitian }: Pick<Tree, 'analysis' | 'dtype' | 'isHermitian'>,
  { diagonal, offDiagonal, partner, rowScale, columnScale }: Pivots & Scaling,
): Determinant {
  const { n, kind } = analysis;
  const parts = partsOf(dtype);
  const re = (values: Values, k: number): number => values[k * parts];
  const im = (values: Values, k: number): number => (parts === 1 ? 0 : values[2 * k + 1]);
  const productOf = (values: Values, k: number, l: number): Complex => [
    re(values, k) * re(values, l) - im(values, k) * im(values, l),
    re(values, k) * im(values, l) + im(values, k) * re(values, l),
  ];
  const product = new LongProduct();
  const inertia = { positive: 0, negative: 0, zero: 0 };
  const count = (value: number): void => {
    if (value > 0) inertia.positive++;
    else if (value < 0) inertia.negative++;
    else inertia.zero++;
  };
  for (let k = 0; k < n; k++) {
    product.divide(rowScale[k]);
    product.divide(columnScale[k]);
    if (kind !== 'ldl' || partner[k] === k) {
      product.multiply(re(diagonal, k), im(diagonal, k));
      count(re(diagonal, k));
    } else if (k < partner[k]) {
      const [along, across] = [productOf(diagonal, k, partner[k]), productOf(offDiagonal, k, partner[k])];
      product.multiply(along[0] - across[0], along[1] - across[1]);
      count(along[0] < across[0] ? 1 : re(diagonal, k));
      count(along[0] < across[0] ? -1 : re(diagonal, k));
    }
  }
  if (kind === 'lu') product.multiply(permutationSign(analysis, partner), 0);
  const [logDeterminant, unit] = product.normalize();
  const determinantSign = isComplex(dtype) ? unit : unit[0];
  return { logDeterminant, determinantSign, ...(isHermitian && { inertia }) };
}

/** The operations of a front are in proportion to `cubes`. The entries are those of one side. */
function sizeOfFront(order: number, pivots: number): [cubes: number, entries: number] {
  return [pivots * (3 * order * (order - pivots) + pivots * pivots), pivots * (order - (pivots - 1) / 2)];
}

export function factsOf(tree: Tree, scaling: Scaling): FactorFacts {
  const { kind, fronts, entries, flops, bytes, ordering } = tree.analysis;
  const records = tree.fronts.view();
  let [plannedCubes, cubes, extra] = [0, 0, 0];
  for (let f = 0; f < fronts.count; f++) {
    const pivots = fronts.pivotPtr[f + 1] - fronts.pivotPtr[f];
    const planned = sizeOfFront(pivots + fronts.rowPtr[f + 1] - fronts.rowPtr[f], pivots);
    const actual = sizeOfFront(records[f * FRONT_WORDS + FRONT_ORDER], records[f * FRONT_WORDS + FRONT_PIVOTS]);
    plannedCubes += planned[0];
    cubes += actual[0];
    extra += (actual[1] - planned[1]) * (kind === 'lu' ? 2 : 1);
  }
  const [diagonal, offDiagonal, partner] = [tree.diagonal.view(), tree.offDiagonal.view(), tree.partner.view()];
  return {
    nnz: entries + extra,
    flops: cubes === plannedCubes ? flops : Math.round((flops * cubes) / plannedCubes),
    bytes: bytes + extra * bytesOf(tree.dtype),
    ordering,
    ...determinantOf(tree, { ...scaling, diagonal, offDiagonal, partner }),
  };
}
