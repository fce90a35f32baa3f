/**
 * Sparse LU as a preconditioner, in double precision whatever A's is. The analysis of a direct solver gives its
 * matching, scaling and order. Factors that drop nothing and fit are the direct solver's, and the others come from an
 * elimination by rows, which rations the cap on fill over the rows as they come (Li and Shao, 2011).
 */

import type { Backend } from '../../device/contract.js';
import {
  type Analysis,
  type CountedAnalysis,
  completeAnalysis,
  countFactors,
  rescale,
} from '../../direct/analysis/index.js';
import type { Factorizer } from '../../direct/factorization.js';
import { loadFactorizer } from '../../direct/index.js';
import { isComplex, isSingle } from '../../matrix/dtype.js';
import { isShortage } from '../../matrix/errors.js';
import { recycled } from '../../matrix/recycling.js';
import type { Steps } from '../../matrix/steps.js';
import { type CsrMatrix, MAX_INDEX } from '../../matrix/types.js';
import { loadOrdering } from '../../ordering/index.js';
import type { Scaling } from '../../ordering/matching.js';
import { MAX_PAGES, PAGE_BYTES } from '../../runtime/abi.js';
import type { WorkContext } from '../../runtime/context.js';
import { takingTurns } from '../../runtime/event-loop.js';
import { Elimination } from './elimination.js';
import { type Factors, substitution } from './factors.js';
import { each, fill, STOP } from './loops.js';

/** How much of the exact factors is kept. */
export interface LuOptions {
  /** Entries up to this size, relative to their pivot and to their scaled row, are dropped. 0 is exact. */
  readonly dropTolerance: number;
  /** The factors hold at most this many times A's entries, plus one for each row. May be Infinity. */
  readonly maxFill: number;
  /** The most threads to use. No result depends on it. */
  readonly threads?: number;
  /** Where the factors will be applied. Exact ones are made there, if it can. */
  readonly backend?: Backend;
}

type Applied = Omit<Factors, 'refactor'>;

/** A triangle starts with room for at most this many times A's entries, since dropping may leave far fewer. */
const FIRST_FILL = 10;

/** `cap` is the most entries off the diagonal. */
function* eliminate(A: CsrMatrix, analysis: CountedAnalysis, dropTolerance: number, cap: number): Steps<Applied> {
  const { rows, rowPtr } = A;
  const entries = rowPtr[rows];
  const { rowOrder: order, columnOrder } = analysis;
  const scaling = analysis.scaling as Scaling;
  const exact = analysis.entries - rows;
  const room = Math.min(exact / 2, cap, FIRST_FILL * entries);
  const elimination = new Elimination(A, scaling, { rows: order, columns: columnOrder }, dropTolerance, room);
  yield* each(rows, (step) => elimination.label(step));

  // A row may use whatever is not held back for the rows after it: their share of the cap or, if the exact factors
  // are expected to fit, only their own entries.
  let entriesLeft = entries;
  const advance = (): number => {
    const { step } = elimination;
    if (step === rows || !elimination.hasRoom) return STOP;
    entriesLeft -= rowPtr[order[step] + 1] - rowPtr[order[step]];
    const heldBack = exact <= cap ? entriesLeft - (rows - step - 1) : Math.ceil((cap * entriesLeft) / (entries || 1));
    return elimination.advance(Math.max(cap - Math.max(heldBack, 0) - elimination.fill, 0));
  };
  while (elimination.step < rows) {
    yield* elimination.makeRoom();
    yield* each(rows, advance);
  }
  const [triangles, permutation] = yield* elimination.finish();
  return { ...substitution(triangles, scaling, permutation), truncated: elimination.truncated };
}

/** Nothing if delayed pivots take the factors over the cap. */
function* factorExactly(
  prepare: Factorizer,
  A: CsrMatrix,
  analysis: Analysis,
  cap: number,
  threads?: number,
): Steps<Applied | undefined> {
  const factors = yield* prepare(A, analysis, { threads });
  let isKept = false;
  try {
    yield* factors.factor(A, analysis.scaling);
    isKept = factors.facts.nnz - A.rows <= cap;
  } finally {
    if (!isKept) factors.dispose();
  }
  if (!isKept) return undefined;
  const [solve, dispose] = [factors.solve.bind(factors), factors.dispose.bind(factors)];
  return { solve, dispose, entries: factors.facts.nnz, truncated: false };
}

/** Nothing if they do not fit there, or need the pivoting of the host. */
async function factorOnDevice(
  backend: Backend,
  A: CsrMatrix,
  analysis: Analysis,
  context: WorkContext,
): Promise<Applied | undefined> {
  const { DeviceFactorization } = await import('../../direct/on-device.js');
  const owned: { dispose(): void }[] = [];
  try {
    const resident = await backend.upload(A, { context });
    owned.push(resident);
    const made = await DeviceFactorization.prepare(backend, analysis, A, context);
    owned.push(made);
    if (await made.factor(resident, analysis.scaling, context)) return undefined;
    owned.pop();
    return { solve: made.solve.bind(made), onDevice: made.factors, entries: analysis.entries, truncated: false };
  } catch (error) {
    if (isShortage(error)) return undefined;
    throw error;
  } finally {
    for (const resource of owned) resource.dispose();
  }
}

function* inDoublePrecision(A: CsrMatrix): Steps<CsrMatrix> {
  if (!isSingle(A.dtype)) return A;
  const values = yield* fill(recycled(Float64Array, A.values.length), (k) => A.values[k]);
  return { ...A, dtype: isComplex(A.dtype) ? 'c128' : 'f64', values };
}

const isComplete = (analysis: CountedAnalysis): analysis is Analysis => 'upper' in analysis;

async function factor(
  given: CsrMatrix,
  options: LuOptions,
  context: WorkContext,
  earlier?: CountedAnalysis,
): Promise<Factors> {
  const { dropTolerance, maxFill, threads, backend } = options;
  const [module, run] = [await loadOrdering(), takingTurns(context)];
  const A = await run(inDoublePrecision(given));
  const cap = A.colIdx.length && Math.min(Math.floor(maxFill * A.colIdx.length), MAX_INDEX);
  const count = (largestPivots: boolean): Promise<CountedAnalysis> => {
    const ordering = largestPivots ? 'minimum-degree' : 'auto';
    return run(countFactors(module, A, { kind: 'lu', ordering, largestPivots, threads }));
  };
  const fits = ({ entries, peakBytes }: CountedAnalysis): boolean =>
    dropTolerance === 0 && entries - A.rows <= cap && peakBytes <= MAX_PAGES * PAGE_BYTES;
  let analysis = (earlier && (await run(rescale(module, A, earlier)))) ?? (await count(dropTolerance > 0));
  let applied: Applied | undefined;
  if (fits(analysis)) {
    const complete = isComplete(analysis) ? analysis : await run(completeAnalysis(module, A, analysis, threads));
    if (backend?.factorizations) applied = await factorOnDevice(backend, A, complete, context);
    applied ??= await run(factorExactly(await loadFactorizer(A.dtype, complete.flops), A, complete, cap, threads));
    analysis = complete;
  }
  if (!applied && !analysis.largestPivots) analysis = await count(true);
  applied ??= await run(eliminate(A, analysis, dropTolerance, cap));
  return { ...applied, refactor: refactorWith(options, analysis) };
}

/** Made apart from `factor`, so that it holds on to neither the matrix nor any factors. */
function refactorWith(options: LuOptions, analysis: CountedAnalysis): Factors['refactor'] {
  return (A, context) => factor(A, options, context, analysis);
}

/** A singular matrix gets finite factors too. */
export function lu(A: CsrMatrix, options: LuOptions, context: WorkContext): Promise<Factors> {
  return factor(A, options, context);
}
