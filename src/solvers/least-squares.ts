/**
 * Least squares that LSQR alone would get wrong, or cannot take: rows or columns that differ widely in size, damping,
 * held unknowns, and factors. The host keeps x and tests it. A solver of another matrix gives its corrections: LSQR with
 * scaled columns, or a direct method on the augmented system.
 */

import type { Backend } from '../device/contract.js';
import { ROUNDINGS } from '../device/survey.js';
import { randomValues } from '../gallery/random.js';
import { arrayTypeOf, epsilonOf, firstNotFinite, partsOf, type Values } from '../matrix/dtype.js';
import { recycled, recycledAs, recycledCopy, recycledMap, recycledZeros } from '../matrix/recycling.js';
import { transposing } from '../matrix/transpose.js';
import type { CsrMatrix } from '../matrix/types.js';
import type { WorkContext } from '../runtime/context.js';
import { inTurns } from '../runtime/event-loop.js';
import { MatrixCopies } from '../system/copies.js';
import { holding, reduce } from '../system/elimination.js';
import { scaledBy } from '../system/equilibrate.js';
import { augmented, augmentingSize, type Fit, scalesOfFit, spreadOf } from '../system/fit.js';
import { Problem } from '../system/problem.js';
import { largestOf, normOf, productOf, sizesIn } from '../system/products.js';
import { surveyRows } from '../system/survey.js';
import { ALIKE } from '../system/transformation.js';
import { type FitVerdict, verifyFit } from '../system/verify-fit.js';
import { checkFinite, onHost } from './inputs.js';
import type { Controls, SolveInput, Status } from './outcome.js';
import {
  type Preparation,
  type Prepare,
  type PreparedSolver,
  readVector,
  type Solution,
  type SolverFacts,
} from './prepared.js';

/** LSQR aims this far below what the test needs, since it measures by norms. */
const MARGIN = 0.1;

/** A random x must come back this well for A to count as having full rank, within so many iterations. */
const RANK_TEST = { error: 1e-3, iterations: 5000 };

/** A solver with a problem of its own. */
class InnerSolver {
  readonly solver: PreparedSolver;
  readonly #problem: Problem;

  static async create(A: CsrMatrix, isHermitian: boolean, prepare: Prepare, outer: Preparation): Promise<InnerSolver> {
    const survey = await inTurns(surveyRows({ block: A }), outer.context);
    const problem = new Problem(new MatrixCopies(A), { survey, isHermitian });
    const settings = {
      ...outer.settings,
      leastSquares: undefined,
      seeksNullSpace: true,
      stopOnUpdatedResidual: !isHermitian,
    };
    try {
      const solver = await prepare({ ...outer, problem, settings });
      problem.A.releaseHostArrays();
      return new InnerSolver(solver, problem);
    } catch (error) {
      problem.dispose();
      throw error;
    }
  }

  private constructor(solver: PreparedSolver, problem: Problem) {
    this.solver = solver;
    this.#problem = problem;
  }

  /** For a right-hand side that starts with `first`, at `offset`, and is zero elsewhere but for `last`. */
  async solve(
    first: ArrayLike<number>,
    offset: number,
    controls: Controls,
    last: ArrayLike<number> = [],
  ): Promise<[Solution, Values]> {
    const { dtype, rows, cols } = this.#problem.A.shape;
    const b = recycledZeros(dtype, rows);
    b.set(first, offset);
    b.set(last, b.length - last.length);
    const solution = await this.solver.solve({ b }, controls);
    return [solution, await readVector(solution.x, this.solver.holder, recycledZeros(dtype, cols))];
  }

  [Symbol.dispose](): void {
    this.solver.dispose();
    this.#problem.dispose();
  }
}

/** What a way of solving has reached. */
interface Fitted {
  readonly x: Values;
  readonly verdict: FitVerdict;
  readonly history: readonly number[];
  /** What to report if the verdict has no status. */
  readonly failure: Status;
}

type Fitting = (b: Values, x0: Values | undefined, controls: Controls) => Promise<Fitted>;

/** With more rows than columns, [[αI, A], [Aᴴ, −damp²/α·I]] gives r/α and x. With fewer, the same of Aᴴ gives x first. */
function byFactors(fit: Fit, alpha: number, inner: InnerSolver): Fitting {
  const { rows, cols, dtype } = fit.A;
  const [m, n] = [rows * partsOf(dtype), cols * partsOf(dtype)];
  return async (b, _, controls) => {
    const [{ history, failedRow }, z] = await inner.solve(b, rows >= cols ? 0 : n, controls);
    const [x, own] =
      rows >= cols
        ? [z.subarray(m), recycledMap(recycledAs(Float64Array, z.subarray(0, m)), (part) => alpha * part)]
        : [z.subarray(0, n), undefined];
    const verdict = await inTurns(verifyFit(fit, b, x, own, controls), controls.context);
    return { x, verdict, history, failure: failedRow === undefined ? 'stagnated' : 'breakdown' };
  };
}

/** r is updated, and not recomputed: the rounding of a heavy row's residual would swamp Aᴴr. */
function byCorrections(fit: Fit, columns: Float64Array | undefined, inner: InnerSolver): Fitting {
  const { A, damp } = fit;
  const parts = partsOf(A.dtype);
  return async (b, x0, controls) => {
    const { context, rtol, maxIterations } = controls;
    const verify = (x: Values, own?: Float64Array): Promise<FitVerdict> =>
      inTurns(verifyFit(fit, b, x, own, controls), context);
    let x = x0 ?? recycledZeros(A.dtype, A.cols);
    const sum = recycledAs(Float64Array, x);
    let verdict = await verify(x);
    const [own, history] = [verdict.r, [verdict.residual]];
    let [goal, failure]: [number, Status] = [(MARGIN * rtol) / spreadOf(fit.weights), 'max-iterations'];
    for (let isFirst = true; !verdict.status && history.length <= maxIterations; isFirst = false) {
      const [before, share] = [history.length - 1, history[history.length - 1]];
      const onIteration: Controls['onIteration'] = (k, residual) =>
        controls.onIteration?.(before + k, share * residual);
      const aim = { rtol: Math.max(goal, epsilonOf(A.dtype)), atol: 0, maxIterations: maxIterations - before };
      const [step, scaled] = await inner.solve(
        own,
        0,
        { ...controls, ...aim, onIteration },
        damp ? recycledMap(sum, (part) => -damp * part) : [],
      );
      for (const residual of step.history.slice(1)) history.push(share * residual);
      const d = recycledMap(sum, (_, k) => scaled[k] * (columns?.[Math.floor(k / parts)] ?? 1));
      const { values } = await inTurns(productOf(A, d), context);
      for (let k = 0; k < own.length; k++) own[k] -= values[k];
      for (let k = 0; k < sum.length; k++) sum[k] += d[k];
      const candidate = recycledAs<Values>(arrayTypeOf(A.dtype), sum);
      const next = await verify(candidate, own);
      failure = step.status === 'max-iterations' ? step.status : 'stagnated';
      const hasGained = next.shortfall < verdict.shortfall / 2 || next.residual < verdict.residual / 2;
      if (firstNotFinite(candidate, parts) >= 0 || !(isFirst || hasGained || next.status)) break;
      // LSQR's test of the residual is relative to where it starts, but that of a fit is not.
      const needed = ((step.status === 'least-squares' ? goal : 1) * MARGIN) / next.shortfall;
      [x, verdict, goal] = [candidate, next, Math.min(goal, needed)];
      if (step.status === 'max-iterations' || step.iterations === 0) break;
    }
    return { x, verdict, history, failure };
  };
}

class LeastSquaresSolver implements PreparedSolver {
  readonly facts: SolverFacts;
  readonly holder: Backend;
  readonly symbolic: unknown;
  readonly #problem: Problem;
  readonly #fit: Fit;
  readonly #inner: InnerSolver;
  readonly #fitting: Fitting;

  constructor(problem: Problem, fit: Fit, inner: InnerSolver, fitting: Fitting) {
    this.facts = inner.solver.facts;
    this.holder = inner.solver.holder;
    this.symbolic = inner.solver.symbolic;
    this.#problem = problem;
    this.#fit = fit;
    this.#inner = inner;
    this.#fitting = fitting;
  }

  async solve(given: SolveInput, controls: Controls): Promise<Solution> {
    const { b, x0, fixedValues } = await onHost(given);
    const { dtype, cols } = this.#problem.A.shape;
    const [parts, held] = [partsOf(dtype), this.#problem.transformation?.elimination?.held ?? []];
    for (const [name, vector] of Object.entries({ b, x0 })) checkFinite(name, vector, dtype);
    const known = recycledZeros(dtype, cols);
    for (const [k, i] of held.entries()) known.set(fixedValues?.subarray(parts * k, parts * (k + 1)) ?? [], parts * i);
    const reduced = await this.#reduced(b, known, controls.context);
    const rhs = await this.#projected(reduced, controls.context);
    for (const i of held) x0?.fill(0, parts * i, parts * (i + 1));
    const guess = x0 && rhs.some((part) => part !== 0) ? await this.#projected(x0, controls.context) : undefined;
    const fitted = await this.#fitting(rhs, guess, controls);
    const { x, history, failure } = fitted;
    const isOfWholeB = this.#problem.transformation?.nullSpace?.isFound;
    const verdict = isOfWholeB ? await this.#verdictUnprojected(fitted, reduced, controls) : fitted.verdict;
    const { status = failure, residual, backwardError } = verdict;
    const progress = { iterations: history.length - 1, history };
    const measures = { residual, backwardError, merit: residual, componentwise: Number.NaN };
    return { status, x: recycledMap(x, (part, k) => part + known[k]), b, ...progress, ...measures };
  }

  /** A null space that the caller has not named excuses no part of b: what solves the projection is only a best fit. */
  async #verdictUnprojected({ x, verdict }: Fitted, b: Values, controls: Controls): Promise<FitVerdict> {
    const whole = await inTurns(verifyFit(this.#fit, b, x, undefined, controls), controls.context);
    return { ...whole, status: whole.status ?? (verdict.status && 'least-squares') };
  }

  /** b less the terms of the held unknowns. */
  async #reduced(b: Values, known: Values, context: WorkContext): Promise<Values> {
    const { A, transformation } = this.#problem;
    const [held, parts] = [transformation?.elimination?.held, partsOf(A.shape.dtype)];
    if (!held) return b;
    const { values } = await inTurns(productOf((await A.localRows(context)).block, known), context);
    const rhs = recycledMap(b, (part, k) => part - values[k]);
    for (const i of held) rhs.fill(0, parts * i, parts * (i + 1));
    return rhs;
  }

  /** A vector less its part in the null space. Zero, if only rounding is left. */
  async #projected(vector: Values, context: WorkContext): Promise<Values> {
    // Only a basis that factors have given has a second matrix.
    const [basis] = this.#problem.transformation?.nullSpace?.left ?? [];
    if (!basis) return vector;
    const rest = recycledCopy(vector);
    // The second pass removes what the rounding of the first has left.
    for (let pass = 0; pass < 2; pass++) {
      const coordinates = await inTurns(productOf(basis, rest), context);
      const { values } = await inTurns(productOf(basis, coordinates.values, true), context);
      for (let k = 0; k < rest.length; k++) rest[k] -= values[k];
    }
    const [after, before] = [rest, vector].map((one) => normOf(one.length, sizesIn(one, 1)));
    return after <= ROUNDINGS * epsilonOf(basis.dtype) * before ? rest.fill(0) : rest;
  }

  dispose(): void {
    this.#inner[Symbol.dispose]();
  }
}

async function fitOf({ problem, settings, context }: Preparation): Promise<Fit> {
  const [rows, held] = [await problem.A.localRows(context), problem.transformation?.elimination?.held];
  const { block: A } = held ? await inTurns(reduce(rows, holding(rows.block.rows, held)), context) : rows;
  return { A, damp: settings.leastSquares?.damp ?? 0, ...(await inTurns(scalesOfFit(A), context)) };
}

/** A solver outlives the arrays that `localRows` lends. */
function withOwnArrays(fit: Fit): Fit {
  const { rowPtr, colIdx, values } = fit.A;
  return {
    ...fit,
    A: { ...fit.A, rowPtr: recycledCopy(rowPtr), colIdx: recycledCopy(colIdx), values: recycledCopy(values) },
  };
}

/** Scaled columns would change which of many solutions is the shortest. So this asks whether a random x comes back. */
async function hasFullRank(
  { A, weights }: Fit,
  columns: Float64Array,
  lsqr: Prepare,
  preparation: Preparation,
): Promise<boolean> {
  const [{ context }, parts] = [preparation, partsOf(A.dtype)];
  if (A.rows < columns.reduce((count, scale) => count + Number(scale > 0), 0)) return false;
  const even = await inTurns(scaledBy(A, { rows: recycledMap(weights, (size) => size && 1 / size), columns }), context);
  const x = recycledMap(randomValues(A.dtype, A.cols, 1), (part, k) => (columns[Math.floor(k / parts)] > 0 ? part : 0));
  using inner = await InnerSolver.create(even, false, lsqr, preparation);
  const controls = { rtol: epsilonOf(A.dtype) ** 0.75, atol: 0, maxIterations: RANK_TEST.iterations, context };
  const [, found] = await inner.solve((await inTurns(productOf(even, x), context)).values, 0, controls);
  return largestOf(x.length, (k) => Math.abs(found[k] - x[k])) <= RANK_TEST.error;
}

/** For a matrix. `lsqr` prepares the method itself, which is all that a well-scaled problem needs. */
export async function prepareScaledLsqr(lsqr: Prepare, preparation: Preparation): Promise<PreparedSolver> {
  const { problem, context } = preparation;
  const fit = await fitOf(preparation);
  const { A, damp } = fit;
  if (!problem.transformation && damp === 0 && !fit.columns && spreadOf(fit.weights) <= ALIKE) return lsqr(preparation);
  const columns =
    fit.columns && (damp > 0 || (await hasFullRank(fit, fit.columns, lsqr, preparation))) ? fit.columns : undefined;
  const stacked = damp > 0 ? await inTurns(augmented(A, undefined, damp), context) : A;
  const ones = recycled(Float64Array, stacked.rows).fill(1);
  const scaled = columns ? await inTurns(scaledBy(stacked, { rows: ones, columns }), context) : stacked;
  const inner = await InnerSolver.create(scaled, false, lsqr, preparation);
  const kept = withOwnArrays(fit);
  return new LeastSquaresSolver(problem, kept, inner, byCorrections(kept, columns, inner));
}

/** `direct` prepares a direct method for a square matrix. */
export async function prepareAugmented(direct: Prepare, preparation: Preparation): Promise<PreparedSolver> {
  const { problem, context } = preparation;
  const fit = await fitOf(preparation);
  const { A, damp } = fit;
  const tall = A.rows >= A.cols ? A : ((await inTurns(transposing(A, true), context)) as CsrMatrix);
  const alpha = await inTurns(augmentingSize(tall), context);
  const inner = await InnerSolver.create(
    await inTurns(augmented(tall, alpha, (damp / alpha) * damp), context),
    true,
    direct,
    preparation,
  );
  const kept = withOwnArrays(fit);
  return new LeastSquaresSolver(problem, kept, inner, byFactors(kept, alpha, inner));
}
