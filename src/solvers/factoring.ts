/** Chooses among Cholesky, LDLᵀ and LU, and factors the reduced matrix of a problem on the host. */
import { patternInTurns } from '../device/bands.js';
import { completeAnalysis, countFactors, rescale } from '../direct/analysis/index.js';
import type { Analysis, CountedAnalysis, FactorKind } from '../direct/analysis/types.js';
import type { Factorization } from '../direct/factorization.js';
import { checkFits, loadFactorizer } from '../direct/index.js';
import { isComplex } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { CsrMatrix } from '../matrix/types.js';
import { loadOrdering } from '../ordering/index.js';
import type { WorkContext } from '../runtime/context.js';
import { inTurns } from '../runtime/event-loop.js';
import type { Problem } from '../system/problem.js';
import { surveyRows } from '../system/survey.js';
import { hasSymmetry } from '../system/symmetry.js';
import type { MethodSettings, Preparation } from './prepared.js';

/** Factors with their analysis. After `update`, two solvers share them for a while, and each can make them its own. */
export class SharedFactors {
  readonly factorization: Factorization;
  readonly pattern: string;
  readonly isComplexSymmetric: boolean;
  analysis: Analysis;
  /** The problem whose values they hold, if any. */
  owner: WeakRef<Problem> | undefined;
  #users = 1;

  constructor(factorization: Factorization, analysis: Analysis, pattern: string, isComplexSymmetric: boolean) {
    this.factorization = factorization;
    this.analysis = analysis;
    this.pattern = pattern;
    this.isComplexSymmetric = isComplexSymmetric;
  }

  /** Returns the row at which Cholesky has failed, if it has. */
  async factor(problem: Problem, A: CsrMatrix, analysis: Analysis, context: WorkContext): Promise<number | undefined> {
    this.owner = undefined;
    const failure = await inTurns(this.factorization.factor(A, analysis.scaling), context);
    this.analysis = analysis;
    if (!failure) this.owner = new WeakRef(problem);
    return failure?.indefiniteRow;
  }

  share(): this {
    this.#users++;
    return this;
  }

  dispose(): void {
    if (--this.#users === 0) this.factorization.dispose();
  }
}

/** The kinds to try, in order. A later one is for a matrix that the one before has found to be indefinite. */
interface Kinds {
  readonly kinds: readonly FactorKind[];
  readonly isComplexSymmetric: boolean;
}

async function equalsTranspose(A: CsrMatrix, context: WorkContext): Promise<boolean> {
  const rows = new Float64Array(A.rows);
  await inTurns(surveyRows({ block: A }, { rows }), context);
  return inTurns(hasSymmetry(A, 'symmetric', rows), context);
}

async function kindsFor(
  named: FactorKind | undefined,
  { properties }: Problem,
  A: CsrMatrix,
  context: WorkContext,
): Promise<Kinds> {
  const { isHermitian, survey } = properties;
  if (named === 'lu') return { kinds: [named], isComplexSymmetric: false };
  if (isHermitian) {
    const mayBeDefinite = survey && survey.positiveDiagonals + survey.emptyRows === A.rows;
    return { kinds: named ? [named] : mayBeDefinite ? ['cholesky', 'ldl'] : ['ldl'], isComplexSymmetric: false };
  }
  const isComplexSymmetric = named !== 'cholesky' && isComplex(A.dtype) && (await equalsTranspose(A, context));
  if (isComplexSymmetric || !named) return { kinds: [isComplexSymmetric ? 'ldl' : 'lu'], isComplexSymmetric };
  const needed =
    named === 'ldl' && isComplex(A.dtype) ? 'Hermitian or symmetric' : isComplex(A.dtype) ? 'Hermitian' : 'symmetric';
  throw new SparsolveError('invalid-value', `${named} needs a ${needed} A, but it is not; use lu`);
}

/** An ordering that `auto` has paid for, and then found too dear, is kept in case it comes back to the factors. */
const counted = new WeakMap<Problem, CountedAnalysis>();

async function countsFor(
  problem: Problem,
  A: CsrMatrix,
  kind: FactorKind,
  { ordering, threads }: MethodSettings,
  context: WorkContext,
): Promise<CountedAnalysis> {
  const known = counted.get(problem);
  const counts =
    known?.kind === kind
      ? known
      : await inTurns(countFactors(await loadOrdering(), A, { kind, ordering, threads }), context);
  counted.set(problem, counts);
  return counts;
}

/** The size of the factors that `direct` would make first. */
export async function countFactorsOf(
  problem: Problem,
  settings: MethodSettings,
  context: WorkContext,
): Promise<CountedAnalysis> {
  const { block: A } = await problem.reduced.localRows(context);
  return countsFor(problem, A, (await kindsFor(undefined, problem, A, context)).kinds[0], settings, context);
}

export interface FactoringOutcome {
  readonly factors: SharedFactors;
  /** Where the last kind has found A indefinite. There is then nothing to solve with. */
  readonly indefiniteRow?: number;
}

/** Uses an earlier analysis and its memory again, as far as they suit the new values. */
export async function factorProblem(
  named: FactorKind | undefined,
  preparation: Preparation,
): Promise<FactoringOutcome> {
  const { problem, settings, context, admit } = preparation;
  const [{ block: A }, module] = await Promise.all([problem.reduced.localRows(context), loadOrdering()]);
  const { kinds, isComplexSymmetric } = await kindsFor(named, problem, A, context);
  const pattern = await patternInTurns(A, context);
  const earlier = preparation.earlier as SharedFactors | undefined;
  const isAlike = earlier?.pattern === pattern && earlier.isComplexSymmetric === isComplexSymmetric;

  const anew = async (kind: FactorKind): Promise<[SharedFactors, Analysis]> => {
    const counts = await countsFor(problem, A, kind, settings, context);
    checkFits(counts);
    admit?.(counts);
    counted.delete(problem);
    const [analysis, prepare] = await Promise.all([
      inTurns(completeAnalysis(module, A, counts, settings.threads), context),
      loadFactorizer(counts.flops),
    ]);
    const options = { complexSymmetric: isComplexSymmetric, threads: settings.threads };
    const factorization = await inTurns(prepare(A, analysis, options), context);
    return [new SharedFactors(factorization, analysis, pattern, isComplexSymmetric), analysis];
  };
  for (let k = Math.max(0, isAlike ? kinds.indexOf(earlier.analysis.kind) : 0); ; k++) {
    const kept =
      isAlike && earlier.analysis.kind === kinds[k] && (await inTurns(rescale(module, A, earlier.analysis), context));
    const [factors, analysis] = kept ? [earlier.share(), kept] : await anew(kinds[k]);
    try {
      const indefiniteRow = await factors.factor(problem, A, analysis, context);
      if (indefiniteRow === undefined || k === kinds.length - 1) return { factors, indefiniteRow };
    } catch (error) {
      factors.dispose();
      throw error;
    }
    factors.dispose();
  }
}
