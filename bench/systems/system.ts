/** A system whose solution is known, and the check of an answer against it. */
import type { Case, Facts } from '#built/cli/bench/compare.js';
import { referenceProduct } from '#built/cli/bench/reference.js';
import { randomValues } from '#built/gallery/random.js';
import { type CsrMatrix, type DType, gallery, type Values } from '#built/index.js';

export interface KnownSystem {
  readonly A: CsrMatrix;
  readonly b: Values;
  readonly x: Values;
}

/** A system that is generated or read when a case needs it. */
export interface SystemSource {
  readonly name: string;
  readonly dtype: DType;
  load(): Promise<KnownSystem>;
}

/** What a contender does in one run. */
export interface Task {
  /** It analyses and factors anew, and so goes from host arrays to x. Otherwise it has its factors already. */
  readonly afresh: boolean;
  /** The number of right-hand sides, which it takes at once. */
  readonly count: number;
}

export const WHOLE_SOLVE: Task = { afresh: true, count: 1 };

export interface SolveFacts extends Facts {
  /** max|x − x*| / max|x*|, of the worst right-hand side. */
  readonly error?: number;
  /** What ran. */
  readonly method?: string;
  readonly ordering?: string;
  /** The entries of L, or of L and U. */
  readonly factorEntries?: number;
}

/** The solutions for `multiples(b, count)`, one after another. */
export interface Solutions {
  readonly x: Values;
}

/** No contender is timed beyond this error. A suite holds ours to a closer bound, which rests on the peer's error. */
const GROSS_ERROR = 1e-2;

/** b, 2b, 4b and so on, one after another. Powers of two leave the solutions exactly known. */
export function multiples(b: Values, count: number): Float64Array {
  const all = new Float64Array(count * b.length);
  for (let k = 0; k < count; k++) {
    const factor = 2 ** k;
    for (let i = 0; i < b.length; i++) all[k * b.length + i] = factor * b[i];
  }
  return all;
}

/** max|x − x*| / max|x*|. It is NaN if x holds one, or is too short. */
export function errorOf(x: Values, exact: Values): number {
  let [difference, size] = [0, 0];
  for (let i = 0; i < exact.length; i++) {
    difference = Math.max(difference, Math.abs(x[i] - exact[i]));
    size = Math.max(size, Math.abs(exact[i]));
  }
  return difference / size;
}

export function wrongResult(error: number, bound: number): string {
  return `wrong result: the error in x is ${error.toExponential(1)}, above ${bound.toExponential(1)}`;
}

function checkSolutions(exact: Values, { x }: Solutions): SolveFacts {
  let error = 0;
  for (let k = 0; k === 0 || k * exact.length < x.length; k++) {
    const expected = exact.map((value) => 2 ** k * value);
    error = Math.max(error, errorOf(x.subarray(k * exact.length), expected));
  }
  if (error <= GROSS_ERROR) return { error };
  throw new Error(wrongResult(error, GROSS_ERROR));
}

export function sizeOf({ rows, cols, colIdx }: CsrMatrix): { rows: number; cols: number; nnz: number } {
  return { rows, cols, nnz: colIdx.length };
}

export function systemCase({ name, dtype, load }: SystemSource): Case<KnownSystem, Solutions> {
  return {
    name,
    dtype,
    async build() {
      const problem = await load();
      return { problem, size: sizeOf(problem.A), check: (answer) => checkSolutions(problem.x, answer) };
    },
  };
}

/** A real matrix with b = Ax, for a seeded x that is uniform between 1 and 2. */
export function withKnownSolution(A: CsrMatrix): KnownSystem {
  const x = randomValues('f64', A.cols, 1).map((value) => 1.5 + value / 2);
  return { A, b: referenceProduct(A, x).sums, x };
}

export function gallerySystem(name: string): SystemSource {
  return { name, dtype: 'f64', load: async () => withKnownSolution(gallery(name)) };
}
