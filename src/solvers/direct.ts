/** A direct method that is ready to solve: factors of the reduced matrix, and refinement on the whole system. */

import type { Transposition } from '../device/commands.js';
import type { Backend } from '../device/contract.js';
import type { Analysis, FactorKind } from '../direct/analysis/types.js';
import type { KeptFacts } from '../direct/factorization.js';
import { estimateCondition } from '../direct/index.js';
import type { FactorFacts } from '../direct/report.js';
import { bytesOf, isComplex, partsOf, type Values, zeros } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { recycledZeros, recyclingFrom } from '../matrix/recycling.js';
import { eachOf } from '../matrix/steps.js';
import { allOf } from '../runtime/blocking.js';
import type { WorkContext } from '../runtime/context.js';
import { inTurns } from '../runtime/event-loop.js';
import type { Problem } from '../system/problem.js';
import { Role, type Transformation } from '../system/transformation.js';
import { conclude } from './conclusion.js';
import { harmlessCondition, mayBeIllConditioned } from './conditioning.js';
import { factorProblem } from './factoring.js';
import { checkFinite, isNear, loadInto, onHost } from './inputs.js';
import { Lanes } from './lanes.js';
import type { Controls, SolveInput } from './outcome.js';
import type { Factored, Preparation, PreparedSolver, Solution, SolverFacts } from './prepared.js';
import { refine, type Substitution } from './refinement.js';
import type { Rounds } from './rounds.js';
import { type Requests, runRequests } from './runner.js';
import type { SharedFactors } from './shared-factors.js';
import { wholeCondition, wholeFacts } from './whole-factors.js';

/** A block has at most this many right-hand sides, and each of its vectors takes at most so many bytes in all. */
const BLOCK = { columns: 16, bytes: 2 ** 25 };

class DirectSolver implements PreparedSolver {
  readonly facts: SolverFacts;
  readonly holder: Backend;
  readonly symbolic: SharedFactors;
  readonly factored: Factored;
  readonly #problem: Problem;
  readonly #analysis: Analysis;
  readonly #indefiniteRow: number | undefined;
  readonly #isSuspect: boolean;
  readonly #lanes: Lanes;
  readonly #keptFacts: KeptFacts | undefined;
  readonly #transposed = new Map<Transposition, Lanes>();
  /** The right-hand sides of a substitution, one after another. */
  #staged: Values;
  #condition: number | undefined;

  constructor(problem: Problem, factors: SharedFactors, lanes: Lanes, indefiniteRow: number | undefined) {
    const { dtype } = problem.A.shape;
    this.facts = { backend: lanes.connection.traits.name, path: 'streaming', method: factors.analysis.kind };
    this.holder = lanes.connection.backend;
    this.symbolic = factors;
    this.#problem = problem;
    this.#analysis = factors.analysis;
    this.#indefiniteRow = indefiniteRow;
    this.#isSuspect = indefiniteRow === undefined && mayBeIllConditioned(factors, dtype);
    this.#lanes = lanes;
    this.#staged = recycledZeros(dtype, factors.onDevice ? 0 : problem.A.shape.rows);
    const elimination = problem.transformation?.elimination;
    const kept = indefiniteRow === undefined ? factors.keepFacts() : undefined;
    let facts: FactorFacts | undefined;
    this.#keptFacts = kept;
    this.factored = {
      get facts(): FactorFacts | undefined {
        facts ??= kept && wholeFacts(kept.read(), elimination, partsOf(dtype));
        return facts;
      },
      condition: (context) => this.#wholeCondition(context),
      solveBlock: (inputs, controls) => this.#solveBlock(inputs, controls),
    };
  }

  async solve(input: SolveInput, controls: Controls): Promise<Solution> {
    return (await this.#solveBlock([input], controls))[0];
  }

  dispose(): void {
    for (const lanes of [this.#lanes, ...this.#transposed.values()]) lanes.dispose();
    this.#keptFacts?.dispose();
    this.symbolic.dispose();
  }

  async #solveBlock(given: readonly SolveInput[], controls: Controls): Promise<Solution[]> {
    const { rows, dtype } = this.#problem.A.shape;
    const [{ context }, [{ transpose }]] = [controls, given];
    const count = Math.max(1, Math.min(given.length, BLOCK.columns, Math.floor(BLOCK.bytes / (rows * bytesOf(dtype)))));
    let inputs = given.slice(0, count);
    const isReady = !transpose && inputs.every((input) => !input.x0 && isNear(input, this.holder));
    if (!isReady) inputs = await allOf(inputs.map(onHost));
    for (const { x0 } of inputs) checkFinite('x0', x0 as Values | undefined, dtype);
    const lanes = transpose ? await this.#transposedLanes(transpose, context) : this.#lanes;
    context.check();
    const all = lanes.take(count);
    for (const [k, rounds] of all.entries()) loadInto(rounds, inputs[k]);
    await this.#ownFactors(context);
    const solutions = await runRequests(this.#solveLoaded(all, transpose, controls), context, lanes.checkAlive);
    const isSuspect = solutions.some(({ isRightToRounding }) => isRightToRounding) || this.#isSuspect;
    const condition = isSuspect ? await this.#equilibratedCondition(context) : undefined;
    return solutions.map((solution) => Object.assign(solution, { condition }));
  }

  *#solveLoaded(
    all: readonly Rounds[],
    transpose: Transposition | undefined,
    controls: Controls,
  ): Requests<Solution[]> {
    const isIndefinite = this.#indefiniteRow !== undefined;
    const isProjected = all[0].measurement?.transformation.nullSpace !== undefined;
    const failedRow = this.#indefiniteRow ?? (isProjected ? undefined : this.symbolic.factorization.nullPivots.rows[0]);
    const solutions: Solution[] = [];
    for (const [k, ending] of (yield* refine(all, this.#substitution(transpose), controls)).entries()) {
      const hasFailed = failedRow !== undefined && ending.status !== 'converged';
      const status = !hasFailed ? ending.status : isIndefinite ? 'indefinite' : 'breakdown';
      const solution = yield* conclude(all[k], { ...ending, status }, controls, this.#problem.largest);
      solutions.push(Object.assign(solution, { failedRow }));
    }
    return solutions;
  }

  #substitution(transpose: Transposition | undefined): Substitution {
    const [{ factorization }, backend, { rows, dtype }] = [this.symbolic, this.holder, this.#problem.A.shape];
    const [length, hasFactors] = [rows * partsOf(dtype), this.#indefiniteRow === undefined];
    const { factors } = this.symbolic.onDevice ?? {};
    if (factors && hasFactors) {
      return function* (lanes) {
        const [bs, xs] = [lanes.map(({ state }) => state.r), lanes.map(({ candidate }) => candidate)];
        yield {
          steps: eachOf([{ kind: 'substitute', factors, bs, xs, transpose } as const], (command) =>
            backend.submit([command]),
          ),
        };
      };
    }
    const stage = (columns: number): Values => {
      if (this.#staged.length < columns * length) this.#staged = zeros(dtype, columns * rows);
      return this.#staged.subarray(0, columns * length);
    };
    return function* (lanes) {
      const block = stage(lanes.length);
      const column = (k: number): Values => block.subarray(k * length, (k + 1) * length);
      for (const [k, { state }] of lanes.entries())
        yield { read: { read: () => backend.read(state.r.block, 0, column(k)) } };
      if (hasFactors) yield { steps: factorization.solve(block, block, { columns: lanes.length, transpose }) };
      else block.fill(0);
      for (const [k, { candidate }] of lanes.entries()) backend.write(candidate.block, 0, column(k));
    };
  }

  /** An `update` that failed has left other values in the factors, or none. */
  async #ownFactors(context: WorkContext): Promise<void> {
    const [problem, factors] = [this.#problem, this.symbolic];
    if (this.#indefiniteRow !== undefined || factors.owner?.deref() === problem) return;
    await factors.factor({ problem, device: this.#lanes.connection, context }, this.#analysis);
  }

  /** It is not known for a singular A, nor without factors. */
  async #equilibratedCondition(context: WorkContext): Promise<number | undefined> {
    const [{ reduced, transformation }, { factorization }] = [this.#problem, this.symbolic];
    if (this.#indefiniteRow !== undefined || factorization.nullPivots.rows.length > 0) return undefined;
    const scales = transformation?.scales && {
      rowScale: transformation.scales.rows,
      columnScale: transformation.scales.columns,
    };
    this.#condition ??= await inTurns(
      estimateCondition(
        (await reduced.localRows(context)).block,
        factorization,
        scales,
        harmlessCondition(reduced.shape.dtype),
      ),
      context,
    );
    return this.#condition;
  }

  async #wholeCondition(context: WorkContext): Promise<number> {
    if (this.#indefiniteRow !== undefined) {
      throw new SparsolveError('invalid-value', 'there are no factors, since A is not positive definite; use ldl');
    }
    await this.#ownFactors(context);
    const { A, transformation } = this.#problem;
    return inTurns(
      wholeCondition((await A.localRows(context)).block, this.symbolic.factorization, transformation?.elimination),
      context,
    );
  }

  async #transposedLanes(transpose: Transposition, context: WorkContext): Promise<Lanes> {
    const { A, properties, transformation } = this.#problem;
    const isSame =
      properties.isHermitian &&
      !transformation?.elimination &&
      (transpose === 'conjugate' || !isComplex(A.shape.dtype));
    if (isSame) return this.#lanes;
    const lanes =
      this.#transposed.get(transpose) ??
      (await Lanes.transposed(this.#problem, transpose, this.#lanes.connection, context));
    this.#transposed.set(transpose, lanes);
    return lanes;
  }
}

/** A placeholder is negative only if no free row has a positive diagonal entry, so any of those shows as much. */
function freeRowFor(indefiniteRow: number | undefined, { transformation }: Problem): number | undefined {
  const roles = transformation?.elimination?.roles;
  if (indefiniteRow === undefined || !roles || roles[indefiniteRow] === Role.Free) return indefiniteRow;
  return roles.includes(Role.Free) ? roles.indexOf(Role.Free) : indefiniteRow;
}

/** A fixing row is a pivot too. */
function negativeFixingRow({ transformation, A }: Problem): number | undefined {
  const { roles, inverses } = transformation?.elimination ?? {};
  const row = roles?.findIndex(
    (role, i) => role === Role.Fixing && !((inverses?.[partsOf(A.shape.dtype) * i] ?? 1) > 0),
  );
  return row === -1 ? undefined : row;
}

/** The problem's transformation, with the null space that the factors have found if that is more than it has. */
async function transformationWith(
  { factorization }: SharedFactors,
  { problem, settings, context }: Preparation,
): Promise<Transformation | undefined> {
  const { A, properties, transformation } = problem;
  const known = transformation?.nullSpace;
  if (
    !settings.seeksNullSpace ||
    !('nullSource' in factorization) ||
    factorization.nullPivots.rows.length <= (known?.right[0].rows ?? 0) ||
    known?.isFound === false
  )
    return transformation;
  const { nullSpaceFrom } = await import('./null-basis.js');
  const { block } = await A.localRows(context);
  const steps = nullSpaceFrom(block, factorization, properties.isHermitian ?? false, transformation?.elimination);
  // A recycler would hold on to the scratch of every null vector.
  const found = await recyclingFrom(undefined, () => inTurns(steps, context));
  return found ? { ...transformation, nullSpace: found } : transformation;
}

/** Without a kind, it takes the cheapest that suits A. */
export async function prepareDirect(named: FactorKind | undefined, preparation: Preparation): Promise<PreparedSolver> {
  const { problem, device, context } = preparation;
  const { factors, indefiniteRow } = await factorProblem(named, preparation);
  let lanes: Lanes | undefined;
  try {
    const transformation =
      indefiniteRow === undefined ? await transformationWith(factors, preparation) : problem.transformation;
    lanes = await Lanes.create(problem.A, transformation, device, context);
    return new DirectSolver(
      problem,
      factors,
      lanes,
      freeRowFor(indefiniteRow, problem) ?? (named === 'cholesky' ? negativeFixingRow(problem) : undefined),
    );
  } catch (error) {
    lanes?.dispose();
    factors.dispose();
    throw error;
  }
}
