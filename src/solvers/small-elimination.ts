/** Gaussian elimination on a small real matrix, held densely by rows, in plain JavaScript and in double precision. */
import type { Values } from '../matrix/dtype.js';
import type { CsrMatrix } from '../matrix/types.js';

/** Reduces [A | b] to [U | L⁻¹b], and solves. One object serves any number of systems, one after another. */
export class SmallElimination {
  /** Each row has its right-hand side, and then its entry of a bound on |L⁻¹|·1. */
  readonly #rows: Float64Array;
  #n = 0;

  constructor(mostRows: number) {
    this.#rows = new Float64Array(mostRows * (mostRows + 2));
  }

  /** Cholesky's, without its square roots, from the upper triangle. Returns false at a pivot that is not positive. */
  cholesky(A: CsrMatrix, b: Values): boolean {
    this.#load(A, b);
    const [a, n] = [this.#rows, this.#n];
    for (let k = 0, top = 0; k < n; k++, top += n + 2) {
      if (!(a[top + k] > 0)) return false;
      for (let i = k + 1; i < n; i++) this.#subtract(a[top + i] / a[top + k], k, i, i);
    }
    return true;
  }

  /** With partial pivoting. Returns false at a zero pivot. */
  lu(A: CsrMatrix, b: Values): boolean {
    this.#load(A, b);
    const [a, n, width] = [this.#rows, this.#n, this.#n + 2];
    for (let k = 0, top = 0; k < n; k++, top += width) {
      let best = top;
      for (let at = top + width; at < n * width; at += width) {
        if (Math.abs(a[at + k]) > Math.abs(a[best + k])) best = at;
      }
      if (a[best + k] === 0) return false;
      for (let j = k; j < width && best !== top; j++) {
        const kept = a[top + j];
        a[top + j] = a[best + j];
        a[best + j] = kept;
      }
      for (let i = k + 1; i < n; i++) this.#subtract(a[i * width + k] / a[top + k], k, i, k + 1);
    }
    return true;
  }

  /**
   * Substitutes back into x. Returns an upper bound on ‖A⁻¹‖∞, which comes from the same steps with the moduli of the
   * factors' entries, so that nothing cancels.
   */
  substitute(x: Values): number {
    const [a, n, width] = [this.#rows, this.#n, this.#n + 2];
    let most = 0;
    for (let i = n - 1, at = i * width; i >= 0; i--, at -= width) {
      for (let j = i + 1; j < n; j++) {
        a[at + n] -= a[at + j] * a[j * width + n];
        a[at + n + 1] += Math.abs(a[at + j]) * a[j * width + n + 1];
      }
      a[at + n] /= a[at + i];
      a[at + n + 1] /= Math.abs(a[at + i]);
      x[i] = a[at + n];
      most = Math.max(most, a[at + n + 1]);
    }
    return most;
  }

  #load({ rows: n, rowPtr, colIdx, values }: CsrMatrix, b: Values): void {
    const a = this.#rows.fill(0, 0, n * (n + 2));
    this.#n = n;
    for (let i = 0, at = 0; i < n; i++, at += n + 2) {
      for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) a[at + colIdx[k]] = values[k];
      a[at + n] = b[i];
      a[at + n + 1] = 1;
    }
  }

  /** Takes a multiple of row k from row i, from a column on. */
  #subtract(multiple: number, k: number, i: number, first: number): void {
    if (multiple === 0) return;
    const a = this.#rows;
    const n = this.#n;
    const from = k * (n + 2);
    const to = i * (n + 2);
    for (let j = first; j <= n; j++) a[to + j] -= multiple * a[from + j];
    a[to + n + 1] += Math.abs(multiple) * a[from + n + 1];
  }
}
