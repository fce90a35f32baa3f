/** Chooses among Cholesky, LDLᵀ and LU, and factors the reduced matrix of a problem on the host or on a device. */
import { patternInTurns } from '../device/bands.js';
import { completeAnalysis, countFactors, rescale } from '../direct/analysis/index.js';
import type { Analysis, CountedAnalysis, FactorKind } from '../direct/analysis/types.js';
import { checkFits, loadFactorizer } from '../direct/index.js';
import { isComplex } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { CsrMatrix } from '../matrix/types.js';
import { loadOrdering } from '../ordering/index.js';
import { allOf } from '../runtime/blocking.js';
import type { WorkContext } from '../runtime/context.js';
import { inTurns } from '../runtime/event-loop.js';
import type { Problem } from '../system/problem.js';
import { surveyRows } from '../system/survey.js';
import { hasSymmetry } from '../system/symmetry.js';
import type { MethodSettings, Preparation } from './prepared.js';
import { SharedFactors } from './shared-factors.js';

const onDevice = () => import('./device-factoring.js');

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
  { properties, reduced }: Problem,
  context: WorkContext,
): Promise<Kinds> {
  const A = reduced.shape;
  const { isHermitian, survey } = properties;
  if (named === 'lu') return { kinds: [named], isComplexSymmetric: false };
  if (isHermitian) {
    const mayBeDefinite = survey && survey.positiveDiagonals + survey.emptyRows === A.rows;
    return { kinds: named ? [named] : mayBeDefinite ? ['cholesky', 'ldl'] : ['ldl'], isComplexSymmetric: false };
  }
  const isComplexSymmetric =
    named !== 'cholesky' &&
    isComplex(A.dtype) &&
    (await equalsTranspose((await reduced.localRows(context)).block, context));
  if (isComplexSymmetric || !named) return { kinds: [isComplexSymmetric ? 'ldl' : 'lu'], isComplexSymmetric };
  const needed =
    named === 'ldl' && isComplex(A.dtype) ? 'Hermitian or symmetric' : isComplex(A.dtype) ? 'Hermitian' : 'symmetric';
  throw new SparsolveError('invalid-value', `${named} needs a ${needed} A, but it is not; use lu`);
}

/** An ordering whose factors `auto` has found too costly is kept, in case it comes back to them. */
const counted = new WeakMap<Problem, CountedAnalysis>();

async function countsFor(
  problem: Problem,
  A: CsrMatrix,
  kind: FactorKind,
  { ordering, threads }: MethodSettings,
  context: WorkContext,
  favoursDissection = false,
): Promise<CountedAnalysis> {
  const known = counted.get(problem);
  const counts =
    known?.kind === kind
      ? known
      : await inTurns(countFactors(await loadOrdering(), A, { kind, ordering, threads, favoursDissection }), context);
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
  return countsFor(problem, A, (await kindsFor(undefined, problem, context)).kinds[0], settings, context);
}

interface FactoringOutcome {
  readonly factors: SharedFactors;
  /** Where the last kind has found A indefinite. There is then nothing to solve with. */
  readonly indefiniteRow?: number;
}

/** Whether the reduced matrix is the caller's own on the device, whose pattern `update` has compared already. */
async function isGivenOnDevice({ problem: { reduced }, device, context }: Preparation): Promise<boolean> {
  return !reduced.isOnHost && (await reduced.on(device, context)).matrix.format === 'csr';
}

/** How the trials of one kind have ended: with factors, or with the finding that the next kind is needed. */
type Verdict = FactoringOutcome | 'next-kind';

/** Fills factors by an analysis, which `isStale` if it was made for other values. Without a verdict, they have not served. */
async function tryFactors(
  preparation: Preparation,
  isLastKind: boolean,
  factors: SharedFactors,
  analysis: Analysis,
  isStale?: boolean,
): Promise<Verdict | undefined> {
  let outcome: FactoringOutcome | undefined;
  try {
    const failure = await factors.factor(preparation, analysis, isStale);
    // Where the host has no room, doubtful factors are still the best to be had.
    const isLast = !isStale && analysis.peakBytes > (preparation.host.traits.costs.factors?.mostBytes ?? 0);
    if (!failure || (failure === 'unreliable' && isLast)) outcome = { factors };
    else if (typeof failure === 'object' && isLastKind) outcome = { factors, ...failure };
    return outcome ?? (typeof failure === 'object' ? 'next-kind' : undefined);
  } finally {
    if (!outcome) factors.dispose();
  }
}

/** Makes the trials for one kind, from the cheapest on. Only factors on a device can need a further one. */
async function tryKind(
  kind: FactorKind,
  isComplexSymmetric: boolean,
  isLastKind: boolean,
  preparation: Preparation,
): Promise<Verdict | undefined> {
  const trial = tryFactors.bind(undefined, preparation, isLastKind);
  const { problem, settings, device, host, context, admit } = preparation;
  const earlier = preparation.earlier as SharedFactors | undefined;
  const isSameKind = earlier?.analysis.kind === kind && earlier.isComplexSymmetric === isComplexSymmetric;
  const isKnownAlike = isSameKind && earlier.onDevice && (await isGivenOnDevice(preparation));
  let verdict = isKnownAlike ? await trial(earlier.share(), earlier.analysis, true) : undefined;
  if (verdict) return verdict;

  const [{ block: A }, module] = await allOf([problem.reduced.localRows(context), loadOrdering()]);
  const pattern = settings.isUsedOnce ? '' : await patternInTurns(A, context);
  if (isSameKind && earlier.pattern === pattern) {
    if (earlier.onDevice && !isKnownAlike) verdict = await trial(earlier.share(), earlier.analysis, true);
    const kept = !verdict && (await inTurns(rescale(module, A, earlier.analysis), context));
    if (kept) verdict = await trial(earlier.share(), kept);
    if (verdict) return verdict;
  }

  const counts = await countsFor(problem, A, kind, settings, context, device.backend.factorizations !== undefined);
  // Only the host's factors can be singular, and a row without a match shows that they will be.
  const needsHost =
    counts.unmatchedRow !== undefined && counts.peakBytes <= (host.traits.costs.factors?.mostBytes ?? 0);
  const suitsDevice =
    device.backend.factorizations && !needsHost && !(await onDevice()).isTooSerial(counts, host.traits);
  if (!suitsDevice) checkFits(counts);
  admit?.(counts);
  counted.delete(problem);
  const loading = suitsDevice ? undefined : loadFactorizer(A.dtype, counts.flops);
  const [analysis] = await allOf([inTurns(completeAnalysis(module, A, counts, settings.threads), context), loading]);
  const options = { complexSymmetric: isComplexSymmetric, threads: settings.threads, dtype: A.dtype };
  if (suitsDevice) {
    const factorization = await (await onDevice()).DeviceFactorization.prepare(
      device.backend,
      analysis,
      options,
      context,
    );
    verdict = await trial(new SharedFactors(factorization, analysis, pattern, isComplexSymmetric), analysis);
    if (verdict) return verdict;
  }
  const prepare = await (loading ?? loadFactorizer(A.dtype, counts.flops));
  const factorization = await inTurns(prepare(A, analysis, options), context);
  return trial(new SharedFactors(factorization, analysis, pattern, isComplexSymmetric), analysis);
}

/** Uses an earlier analysis and its memory again, as far as they suit the new values. */
export async function factorProblem(
  named: FactorKind | undefined,
  preparation: Preparation,
): Promise<FactoringOutcome> {
  const { kinds, isComplexSymmetric } = await kindsFor(named, preparation.problem, preparation.context);
  const earlier = preparation.earlier as SharedFactors | undefined;
  for (let k = Math.max(0, earlier ? kinds.indexOf(earlier.analysis.kind) : 0); ; k++) {
    const verdict = await tryKind(kinds[k], isComplexSymmetric, k === kinds.length - 1, preparation);
    if (typeof verdict === 'object') return verdict;
  }
}
