/** The size of the factors, and the determinant and the inertia, which are those of D. */

import type { Pivots } from '../device/factors.js';
import { bytesOf, type Complex, isComplex, partsOf, type Values } from '../matrix/dtype.js';
import { recycled } from '../matrix/recycling.js';
import type { Analysis, Scaling } from './analysis/types.js';
import type { Determinant, FactorFacts, Inertia } from './report.js';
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

function productOf(values: Values, k: number, l: number, parts: number): Complex {
  if (parts === 1) return [values[k] * values[l], 0];
  const [a, b, c, d] = [values[2 * k], values[2 * k + 1], values[2 * l], values[2 * l + 1]];
  return [a * c - b * d, a * d + b * c];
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

/** Of a Hermitian matrix. A 2 × 2 pivot with a negative determinant has one eigenvalue of each sign. */
export function inertiaOf(
  { analysis: { n, kind }, dtype }: Pick<Tree, 'analysis' | 'dtype'>,
  { diagonal, offDiagonal, partner }: Pivots,
): Inertia {
  const parts = partsOf(dtype);
  let [positive, negative] = [0, 0];
  for (let k = 0; k < n; k++) {
    const other = kind === 'ldl' ? partner[k] : k;
    const first = Math.min(k, other);
    const isIndefinitePair =
      other !== k && productOf(diagonal, k, other, parts)[0] < productOf(offDiagonal, k, other, parts)[0];
    const sign = isIndefinitePair ? other - k : diagonal[first * parts];
    positive += Number(sign > 0);
    negative += Number(sign < 0);
  }
  return { positive, negative, zero: n - positive - negative };
}

export function determinantOf(
  { analysis, dtype, isHermitian }: Pick<Tree, 'analysis' | 'dtype' | 'isHermitian'>,
  { diagonal, offDiagonal, partner, rowScale, columnScale }: Pivots & Scaling,
): Determinant {
  const { n, kind } = analysis;
  const parts = partsOf(dtype);
  const product = new LongProduct();
  for (let k = 0; k < n; k++) {
    product.divide(rowScale[k]);
    product.divide(columnScale[k]);
    if (kind !== 'ldl' || partner[k] === k) {
      product.multiply(diagonal[k * parts], parts === 1 ? 0 : diagonal[2 * k + 1]);
    } else if (k < partner[k]) {
      const [along, across] = [productOf(diagonal, k, partner[k], parts), productOf(offDiagonal, k, partner[k], parts)];
      product.multiply(along[0] - across[0], along[1] - across[1]);
    }
  }
  if (kind === 'lu') product.multiply(permutationSign(analysis, partner), 0);
  const [logDeterminant, unit] = product.normalize();
  const determinantSign = isComplex(dtype) ? unit : unit[0];
  const inertia = isHermitian && { inertia: inertiaOf({ analysis, dtype }, { diagonal, offDiagonal, partner }) };
  return { logDeterminant, determinantSign, ...inertia };
}

/** The operations of a front are in proportion to `cubes`. The entries are those of one side. */
function sizeOfFront(order: number, pivots: number): [cubes: number, entries: number] {
  return [pivots * (3 * order * (order - pivots) + pivots * pivots), pivots * (order - (pivots - 1) / 2)];
}

export function pivotsOf({ diagonal, offDiagonal, partner }: Tree): Pivots {
  return { diagonal: diagonal.view(), offDiagonal: offDiagonal.view(), partner: partner.view() };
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
  return {
    nnz: entries + extra,
    flops: cubes === plannedCubes ? flops : Math.round((flops * cubes) / plannedCubes),
    bytes: bytes + extra * bytesOf(tree.dtype),
    ordering,
    ...determinantOf(tree, { ...scaling, ...pivotsOf(tree) }),
  };
}
