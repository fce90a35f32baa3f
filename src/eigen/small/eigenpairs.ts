/**
 * All eigenpairs of a small Hermitian matrix: Householder's reduction to a real tridiagonal matrix, and then the QR
 * algorithm with Wilkinson's shift (Golub and Van Loan, Matrix Computations, section 8.3).
 */
import { type Complex, unitScale } from '../../matrix/dtype.js';
import { eachOf, type Steps } from '../../matrix/steps.js';
import { addCombination, addMultiple, dot, range, SmallMatrix } from './matrix.js';

export interface Eigenpairs {
  /** Ascending. */
  readonly values: number[];
  readonly vectors: SmallMatrix;
}

/** Of a matrix whose largest entry is near 1. Squares of larger numbers do not underflow. */
const NEGLIGIBLE = 1e-100;

/** The rest of H, after column k, becomes (I − uuᴴ)·H·(I − uuᴴ), where u is that column below the diagonal. */
function reflect(H: SmallMatrix, k: number, p: Float64Array): void {
  const { parts, rows: size, values } = H;
  p.fill(0);
  for (let j = k + 1; j < size; j++) {
    const [re, im] = dot(parts, values, j * size + j + 1, values, k * size + j + 1, size - j - 1);
    addMultiple(parts, p, j, H.re(j, k), H.im(j, k), values, j * size + j, size - j);
    p[parts * j] += re;
    if (parts === 2) p[2 * j + 1] += im;
  }
  const [twice] = dot(parts, values, k * size + k + 1, p, k + 1, size - k - 1);
  addMultiple(parts, p, k + 1, -twice / 2, 0, values, k * size + k + 1, size - k - 1);
  for (let j = k + 1; j < size; j++) {
    addMultiple(
      parts,
      values,
      j * size + j,
      -p[parts * j],
      parts === 2 ? p[2 * j + 1] : 0,
      values,
      k * size + j,
      size - j,
    );
    addMultiple(parts, values, j * size + j, -H.re(j, k), H.im(j, k), p, j, size - j);
    if (parts === 2) values[2 * (j * size + j) + 1] = 0;
  }
}

/** Z becomes Z·(I − uuᴴ), for the same u. */
function reflectRows(Z: SmallMatrix, H: SmallMatrix, k: number, image: Float64Array): void {
  const { parts, rows, values } = Z;
  addCombination(image.fill(0), 0, Z, H, k, k + 1);
  for (let j = k + 1; j < Z.cols; j++) addMultiple(parts, values, j * rows, -H.re(j, k), H.im(j, k), image, 0, rows);
}

/** H = Q·D·T·DᴴQᴴ, where Q is the reflections, and D the phases that make T real. */
interface Tridiagonal {
  readonly diagonal: Float64Array;
  readonly subdiagonal: Float64Array;
  readonly phases: Complex[];
}

/** Leaves the reflections in H. Column k holds one if `subdiagonal[k]` is not zero. */
function* tridiagonalize(H: SmallMatrix): Steps<Tridiagonal> {
  const { parts, rows: size, values } = H;
  const [subdiagonal, p, phases] = [new Float64Array(size), new Float64Array(parts * size), [[1, 0]] as Complex[]];
  for (let k = 0; k + 1 < size; k++) {
    const [start, [lastRe, lastIm]] = [k * size + k + 1, phases[k]];
    const norm = Math.sqrt(dot(parts, values, start, values, start, size - k - 1)[0]);
    const first = Math.hypot(H.re(k + 1, k), H.im(k + 1, k));
    const [re, im] = first > NEGLIGIBLE ** 2 ? [H.re(k + 1, k) / first, H.im(k + 1, k) / first] : [1, 0];
    phases.push([im * lastIm - re * lastRe, -im * lastRe - re * lastIm]);
    if (!(norm > NEGLIGIBLE)) continue;
    values[parts * start] += re * norm;
    if (parts === 2) values[2 * start + 1] += im * norm;
    const length = Math.sqrt(norm * (norm + first));
    for (let at = parts * start; at < parts * (k + 1) * size; at++) values[at] /= length;
    subdiagonal[k] = norm;
    yield reflect(H, k, p);
  }
  return { diagonal: Float64Array.from(subdiagonal, (_, k) => H.re(k, k)), subdiagonal, phases };
}

/** The cosines and sines of the rotations of neighbouring columns, from `first` on. */
interface Sweep {
  readonly first: number;
  readonly rotations: number[];
}

/** Z becomes Z·G, where G is the product of the rotations, or Z·Gᵀ if `direction` is −1. */
function rotate({ parts, rows, values }: SmallMatrix, { first, rotations }: Sweep, direction: number): void {
  const [length, count] = [parts * rows, rotations.length / 2];
  const [start, step] = [(direction > 0 ? first : first + count) * length, direction * length];
  // Each rotation hands one of its columns on to the next, so that stays in registers: three rows of it at a time.
  for (let top = 0; top < length; top += 3) {
    const second = Math.min(1, length - 1 - top);
    const third = Math.min(2, length - 1 - top);
    let at = start + top;
    let u = values[at];
    let v = values[at + second];
    let w = values[at + third];
    for (let turn = 0, k = direction > 0 ? 0 : 2 * count - 2; turn < count; turn++, k += 2 * direction) {
      const cosine = rotations[k];
      const sine = rotations[k + 1];
      const next = at + step;
      const x = values[next];
      const y = values[next + second];
      const z = values[next + third];
      values[at] = cosine * u + sine * x;
      values[at + second] = cosine * v + sine * y;
      values[at + third] = cosine * w + sine * z;
      u = cosine * x - sine * u;
      v = cosine * y - sine * v;
      w = cosine * z - sine * w;
      at = next;
    }
    values[at] = u;
    values[at + second] = v;
    values[at + third] = w;
  }
}

/** One implicit QR step on the rows from `first` to `last`, which chases a bulge down the diagonal. */
function chase(diagonal: Float64Array, subdiagonal: Float64Array, first: number, last: number): Sweep {
  const rotations: number[] = [];
  const [half, corner] = [(diagonal[last - 1] - diagonal[last]) / 2, subdiagonal[last - 1]];
  const shift = diagonal[last] - corner ** 2 / (half + (half < 0 ? -1 : 1) * Math.hypot(half, corner));
  let x = diagonal[first] - shift;
  let bulge = subdiagonal[first];
  for (let k = first; k < last; k++) {
    const radius = Math.sqrt(x * x + bulge * bulge);
    const cosine = radius > 0 ? x / radius : 1;
    const sine = radius > 0 ? bulge / radius : 0;
    if (k > first) subdiagonal[k - 1] = radius;
    const mixed = sine * (diagonal[k + 1] - diagonal[k]) + 2 * cosine * subdiagonal[k];
    diagonal[k] += sine * mixed;
    diagonal[k + 1] -= sine * mixed;
    x = subdiagonal[k] = cosine * mixed - subdiagonal[k];
    if (k + 1 < last) {
      bulge = sine * subdiagonal[k + 1];
      subdiagonal[k + 1] *= cosine;
    }
    rotations.push(cosine, sine);
  }
  return { first, rotations };
}

/** The eigenvalues, and the steps that led to them. Vectors take most of the time, so only those asked for are formed. */
interface Decomposition {
  /** Ascending. */
  readonly values: number[];
  /** The rows of all vectors from `top` on. */
  lastRows(top: number): Steps<SmallMatrix>;
  vectors(listed: readonly number[]): Steps<SmallMatrix>;
}

/** It reads the lower triangle. */
export function* decompose(given: SmallMatrix): Steps<Decomposition> {
  const { parts, rows: size } = given;
  const unit = unitScale(given.largestPart(), 'f64');
  const H = given.scaled(() => unit);
  for (let k = 0; parts === 2 && k < size; k++) H.values[2 * k * (size + 1) + 1] = 0;
  const { diagonal, subdiagonal, phases } = yield* tridiagonalize(H);
  const [reflections, sweeps] = [range(0, size).filter((k) => subdiagonal[k] > 0), [] as Sweep[]];
  const isSplit = (k: number): boolean =>
    !(
      Math.abs(subdiagonal[k]) >
      (Number.EPSILON / 2) * (Math.abs(diagonal[k]) + Math.abs(diagonal[k + 1]) + Number.EPSILON)
    );
  for (let last = size - 1; last > 0; ) {
    let first = last;
    while (first > 0 && !isSplit(first - 1)) first--;
    if (first > 0) subdiagonal[first - 1] = 0;
    if (first === last) last--;
    else yield void sweeps.push(chase(diagonal, subdiagonal, first, last));
  }
  const order = range(0, size).sort((i, j) => diagonal[i] - diagonal[j]);

  const image = new Float64Array(parts * size);
  const unitRows = (listed: readonly number[]): SmallMatrix => {
    const Z = new SmallMatrix(parts, listed.length, size);
    for (const [i, j] of listed.entries()) Z.values[parts * (i + j * Z.rows)] = 1;
    return Z;
  };
  /** Z·D, or Z·Dᴴ if `sign` is −1. */
  const timesPhases = ({ rows, values }: SmallMatrix, sign: number): SmallMatrix => {
    const Z = new SmallMatrix(parts, rows, size);
    for (let j = 0; j < size; j++)
      addMultiple(parts, Z.values, j * rows, phases[j][0], sign * phases[j][1], values, j * rows, rows);
    return Z;
  };
  return {
    values: order.map((k) => diagonal[k] / unit),
    *lastRows(top): Steps<SmallMatrix> {
      const reflected = unitRows(range(top, size));
      yield* eachOf(reflections, (k) => reflectRows(reflected, H, k, image));
      const Z = timesPhases(reflected, 1);
      yield* eachOf(sweeps, (sweep) => rotate(Z, sweep, 1));
      return Z.columns(order);
    },
    *vectors(listed): Steps<SmallMatrix> {
      const rotated = unitRows(listed.map((k) => order[k]));
      yield* eachOf(sweeps.toReversed(), (sweep) => rotate(rotated, sweep, -1));
      const Z = timesPhases(rotated, -1);
      yield* eachOf(reflections.toReversed(), (k) => reflectRows(Z, H, k, image));
      return Z.adjoint();
    },
  };
}

export function* eigenpairs(H: SmallMatrix): Steps<Eigenpairs> {
  const { values, vectors } = yield* decompose(H);
  return { values, vectors: yield* vectors(range(0, H.rows)) };
}

/**
 * A step of refinement (Ogita and Aishima, 2018). Rounding leaves every pair a residual of ε‖H‖, and this brings it
 * down to ε‖|H||z|‖, which is far less for the first eigenvalues of a graded matrix. H holds both triangles.
 */
export function* refined(H: SmallMatrix, { values, vectors }: Eigenpairs): Steps<Eigenpairs> {
  const residuals = (yield* H.times(vectors)).add(
    vectors.scaled((_, j) => values[j]),
    -1,
  );
  const errors = yield* vectors.adjoint().times(residuals);
  // The square of a correction is lost in orthogonality, so close values stay as they are.
  const least = Math.sqrt(Number.EPSILON) * Math.max(-values[0], values[values.length - 1]);
  const lower = errors.scaled((i, j) => (values[i] - values[j] > least ? 1 / (values[j] - values[i]) : 0));
  const corrections = lower.add(lower.adjoint(), -1);
  return {
    values: values.map((value, j) => value + errors.re(j, j)),
    vectors: (yield* vectors.times(corrections)).add(vectors),
  };
}
