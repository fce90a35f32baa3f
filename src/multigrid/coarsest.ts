/** Factors of a level that cannot be coarsened, and is too large to invert: on the device if that can, else on the host. */
import { fromHostSteps } from '../device/linear.js';
import type { Step } from '../device/recording.js';
import type { HostRows } from '../device/sparse-editing.js';
import type { Span } from '../device/storage.js';
import type { Workspace } from '../device/workspace.js';
import { type Analysis, completeAnalysis, countFactors } from '../direct/analysis/index.js';
import type { Factors } from '../direct/factorization.js';
import { loadFactorizer } from '../direct/index.js';
import { isSingle } from '../matrix/dtype.js';
import type { CsrMatrix } from '../matrix/types.js';
import { loadOrdering } from '../ordering/index.js';
import type { WorkContext } from '../runtime/context.js';
import { takingTurns } from '../runtime/event-loop.js';
import { type Communicator, gather } from '../system/communicator.js';
import { hasSymmetry } from '../system/symmetry.js';
import { RegularizedLevel } from './regularized-level.js';

/** Factors may hold this many entries and take this many operations: a least number, or a multiple of A's entries. */
const MOST_ENTRIES = { least: 2 ** 21, timesFinest: 4 };
const MOST_FLOPS = { least: 2 ** 31, timesFinest: 1000 };

/** Each factorization finds a null vector in every connected part, and a part has no more than a node has modes. */
const MOST_FACTORIZATIONS = 18;

export interface CoarsestFactors {
  readonly bytes: number;
  /** x = A⁻¹b */
  solve(b: Span, x: Span): Step[];
}

interface CoarsestRequest {
  /** As `measureRows` takes them. */
  readonly sizes: Float64Array;
  readonly noise: number;
  readonly finestEntries: number;
  readonly workspace: Workspace;
  readonly context: WorkContext;
  readonly threads?: number;
  readonly communicator?: Communicator;
}

type FactoredLevel = CoarsestFactors & { readonly factors: Factors; readonly isOnHost?: true };

/** Nothing if they need the pivoting of the host. */
async function onDevice(
  A: CsrMatrix,
  analysis: Analysis,
  request: CoarsestRequest,
): Promise<FactoredLevel | undefined> {
  const [{ backend }, { context }] = [request.workspace, request];
  const { DeviceFactorization } = await import('../direct/on-device.js');
  const resident = await backend.upload(A, { context });
  let unused: { dispose(): void } | undefined;
  try {
    const made = await DeviceFactorization.prepare(backend, analysis, A, context);
    unused = made;
    if (await made.factor(resident, analysis.scaling, context)) return undefined;
    unused = undefined;
    const { factors } = made;
    return {
      factors: made,
      bytes: factors.bytes,
      solve: (b, x) => [{ kind: 'substitute', factors, bs: [b], xs: [x] }],
    };
  } finally {
    unused?.dispose();
    resident.dispose();
  }
}

async function onHost(A: CsrMatrix, analysis: Analysis, request: CoarsestRequest): Promise<FactoredLevel> {
  const { workspace, context, threads } = request;
  const run = takingTurns(context);
  const factors = await run((await loadFactorizer('f64', analysis.flops))(A, analysis, { threads }));
  try {
    await run(factors.factor(A, analysis.scaling));
  } catch (error) {
    factors.dispose();
    throw error;
  }
  const inverse = fromHostSteps((b, x) => factors.solve(b, x), workspace);
  return { factors, isOnHost: true, bytes: 0, solve: (b, x) => inverse.apply(b, x) };
}

async function factorHere(
  rows: HostRows,
  request: CoarsestRequest,
): Promise<Omit<FactoredLevel, 'factors'> | undefined> {
  const { sizes, noise, finestEntries, workspace, context, threads } = request;
  const [module, run] = [await loadOrdering(), takingTurns(context)];
  const level = new RegularizedLevel(rows, sizes, noise);
  const { A } = level;
  const { dtype } = workspace;
  const asGiven = isSingle(dtype) ? { ...A, dtype, values: new Float32Array(A.values) } : A;
  const kind = (await run(hasSymmetry(asGiven, 'symmetric', level.sizes))) ? 'ldl' : 'lu';
  const counted = await run(countFactors(module, A, { kind, threads }));
  const most = ({ least, timesFinest }: typeof MOST_FLOPS): number => Math.max(least, timesFinest * finestEntries);
  if (counted.entries > most(MOST_ENTRIES) || counted.flops > most(MOST_FLOPS)) return undefined;

  const [analysis, parts] = [await run(completeAnalysis(module, A, counted, threads)), await run(level.parts())];
  for (let count = 1; ; count++) {
    const { factors, ...made } =
      (workspace.backend.factorizations && (await onDevice(A, analysis, request))) ||
      (await onHost(A, analysis, request));
    const nulls = factors.nullPivots.rows;
    let singular: Iterable<number> & { length: number } = [];
    try {
      if (count < MOST_FACTORIZATIONS)
        singular = nulls.length > 0 ? nulls : await run(level.singularRows(factors, parts));
    } finally {
      if (singular.length > 0) factors.dispose();
      else workspace.adopt(factors);
    }
    if (singular.length === 0) return made;
    for (const row of singular) level.shiftDiagonal(row);
  }
}

/**
 * The factors go with the workspace. Nothing if they would cost too much beside the finest level. Where processes share
 * that, one of them has all the rows.
 */
export async function factorCoarsest(rows: HostRows, request: CoarsestRequest): Promise<CoarsestFactors | undefined> {
  const made = request.sizes.length > 0 ? await factorHere(rows, request) : undefined;
  const places = await gather(request.communicator, made && (made.isOnHost ? 'host' : 'device'));
  if (made || !places.some(Boolean)) return made;
  // A step that waits ends a run whose guard has closed, and all processes must end theirs at the same place.
  const steps: Step[] = places.includes('host') ? [{ kind: 'host', waits: true, run: async () => {} }] : [];
  return { bytes: 0, solve: () => steps };
}
