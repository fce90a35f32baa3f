/**
 * A block preconditioner for a saddle point [K G; D −C] (Murphy, Golub and Wathen, 2000): the inverse of [K G; 0 −S], or of
 * diag(K, S) where it must be definite. A multigrid cycle stands for K⁻¹, and complement.ts has what stands for S.
 *
 * It is built from A in the caller's units, where constants are what K and S nearly annihilate. The products that pick each
 * block's unknowns out of a vector, and put them back, also convert from and to the units of the working matrix.
 */

import type { Product } from '../../device/commands.js';
import { type Preconditioner, precondition } from '../../device/linear.js';
import type { Step } from '../../device/recording.js';
import { minus } from '../../device/scalar-ops.js';
import { type Resident, SLOT_BYTES, type Span } from '../../device/storage.js';
import type { Workspace } from '../../device/workspace.js';
import { bytesOf } from '../../matrix/dtype.js';
import { recycled } from '../../matrix/recycling.js';
import { inRanges, STEP_ELEMENTS, type Steps } from '../../matrix/steps.js';
import { transposing } from '../../matrix/transpose.js';
import type { CsrMatrix } from '../../matrix/types.js';
import { inTurns, takingTurns } from '../../runtime/event-loop.js';
import type { BuildRequest, BuiltPreconditioner } from '../contract.js';
import { type Blocks, blocksOf, isFloating } from './blocks.js';
import { fitting, outlining, selectingApproximation, standingIn } from './complement.js';
import { type Cycled, type Hierarchies, Inverses } from './inverses.js';
import { augmenting } from './multipliers.js';
import { type Partition, partitioning } from './partition.js';
import { hasConvection, isLikeMass, separating, upwinding } from './primal.js';
import type { SchurSettings } from './settings.js';

/** Convection takes 70 to 150 iterations, and stalls if GMRES restarts among them. A basis may take so many bytes for that. */
const RESTART = { least: 30, most: 150, bytes: 2 ** 28 };

interface Symbolic {
  /** The rows of the two parts, in arrays that are not recycled. */
  readonly parts: readonly Int32Array[];
  readonly hierarchies: Hierarchies;
}

/** For the primal unknowns, and for those of the constraints. */
type Pair<T> = readonly [primal: T, constraints: T];

/** All that is on the device. */
interface Parts {
  readonly gathers: Pair<Resident>;
  readonly scatters: Pair<Resident>;
  readonly ofK: Preconditioner;
  /** Their sum stands for S⁻¹. */
  readonly ofS: readonly Preconditioner[];
  /** Absent for the block diagonal. */
  readonly coupling?: { readonly G: Resident; readonly weights?: Span };
  /** The constraints' unknowns are known only up to a constant, and keep their mean. */
  readonly isFloating: boolean;
}

function product(matrix: Resident, x: Span, y: Span, alpha = 1, beta = 0): Product {
  return { kind: 'product', matrix, x, y, alpha, beta };
}

function sum(out: Span, x: Span, y: Span): Step {
  return { kind: 'combine', out, alpha: 1, x, beta: 1, y };
}

/** Returns the steps that take a vector's mean from it. */
function centring(workspace: Workspace, length: number): (v: Span) => Step[] {
  const shares = workspace.diagonal(recycled(Float64Array, length).fill(1 / length));
  const total = { block: workspace.block(SLOT_BYTES), offset: 0 };
  return (v) => [
    { kind: 'reduce', reduction: 'sum', x: v, into: total },
    { kind: 'combine', out: v, alpha: 1, x: v, beta: minus(total), y: shares },
  ];
}

function assemble({ gathers, scatters, ofK, ofS, coupling, isFloating }: Parts, workspace: Workspace): Preconditioner {
  const [[ru, zu], [rp, zp, t]] = [workspace.vectors(2, gathers[0].rows), workspace.vectors(3, gathers[1].rows)];
  const centre = isFloating ? centring(workspace, rp.length) : (): Step[] => [];
  const { G, weights } = coupling ?? {};
  const steps: Step[] = [
    ...(G ? [] : centre(rp)),
    ...ofS.flatMap((M, k) => (k === 0 ? precondition(M, rp, zp) : [...precondition(M, rp, t), sum(zp, zp, t)])),
    ...centre(zp),
    // The rows that were added to K are added to its right-hand side too.
    ...(weights ? [...precondition({ weight: weights }, rp, t), sum(t, t, zp)] : []),
    ...(G ? [product(G, weights ? t : zp, ru, -1, 1)] : []),
    ...precondition(ofK, ru, zu),
  ];
  return {
    apply: (r, z, { dot } = {}) => [
      product(gathers[0], r, ru),
      product(gathers[1], r, rp),
      ...steps,
      product(scatters[0], zu, z),
      { ...product(scatters[1], zp, z, 1, 1), ...(dot && { dot, dotWith: r }) },
    ],
  };
}

/**
 * The matrices that pick each part's values out of a vector, and undo its `scales`. The largest weight of a primal unknown
 * is `size`, and that of constraint k is `factorOf(k)` times what a primal one would have.
 */
function* selections(
  { primal, constraints }: Partition,
  cols: number,
  scales: Float64Array | undefined,
  size: number,
  factorOf: (k: number) => number,
): Steps<CsrMatrix[]> {
  const least = scales ? primal.rows.reduce((found, i) => Math.min(found, scales[i]), Infinity) : 1;
  const matrices: CsrMatrix[] = [];
  for (const [part, { rows: colIdx }] of [primal, constraints].entries()) {
    const [rowPtr, values] = [recycled(Int32Array, colIdx.length + 1), recycled(Float64Array, colIdx.length)];
    yield* inRanges(colIdx.length, STEP_ELEMENTS, (from, to) => {
      for (let k = from; k < to; k++) {
        rowPtr[k + 1] = k + 1;
        values[k] = size * (scales ? least / scales[colIdx[k]] : 1) * (part === 0 ? 1 : factorOf(k));
      }
    });
    matrices.push({ format: 'csr', dtype: 'f64', rows: colIdx.length, cols, rowPtr, colIdx, values });
  }
  return matrices;
}

/** With much convection a smoothed prolongator makes coarse levels on which Jacobi diverges. A plain one keeps them upwind. */
async function cycleOfPrimal(
  given: CsrMatrix,
  inverses: Inverses,
  { problem, context }: BuildRequest,
): Promise<Cycled & { readonly isPlain?: boolean }> {
  if (await inTurns(isLikeMass(given), context)) return inverses.cycle('mass', given, 'none');
  if (problem.properties.isHermitian || !hasConvection(given)) return inverses.cycle('primal', given);
  const K = await inTurns(upwinding(given), context);
  const smoothed = await inverses.cycle('primal', K);
  if (!(await inverses.diverges(smoothed))) return smoothed;
  smoothed.workspace.dispose();
  inverses.hierarchies.delete('primal');
  return { ...(await inverses.cycle('plain', K, 'plain')), isPlain: true };
}

function areSameParts(a: readonly Int32Array[], b: readonly Int32Array[]): boolean {
  return a.every((rows, part) => rows.length === b[part].length && rows.every((row, k) => row === b[part][k]));
}

export async function build(
  request: BuildRequest<Symbolic>,
  settings: SchurSettings,
): Promise<BuiltPreconditioner<Symbolic>> {
  const { problem, workspace, needsDefinite, unit, context, earlier } = request;
  const { elimination, scales, scalesIterations } = problem.transformation ?? {};
  const run = takingTurns(context);
  const { block: A } = await problem.reduced.localRows(context);
  const whole = elimination && !settings.constraints ? (await problem.A.localRows(context)).block : A;
  const partition = await run(partitioning(whole, A, elimination?.roles, settings));
  const named =
    settings.approximation && (await run(selectingApproximation(settings.approximation, partition.constraints)));
  const given = await run(blocksOf(A, partition));
  const { K, weights } = named ? { K: given.K, weights: undefined } : await run(augmenting(given));
  const blocks: Blocks = { ...given, K: await run(separating(K, partition.primal)) };

  const rowsOfParts = [partition.primal.rows, partition.constraints.rows];
  const lent = earlier && areSameParts(earlier.parts, rowsOfParts) ? earlier : undefined;
  const inverses = new Inverses(request, lent?.hierarchies);
  const ofK = await cycleOfPrimal(blocks.K, inverses, request);
  const outline = await run(outlining(blocks));
  const toProbe = await inverses.apply(ofK, outline.probeLoad);
  const standIns = named
    ? [await run(fitting(named, blocks, outline, toProbe))]
    : await run(
        standingIn(blocks, outline, {
          toProbe,
          toEven: await inverses.apply(ofK, outline.stiffnesses),
          isConvective: ofK.isPlain === true,
        }),
      );
  const ofS: Preconditioner[] = [];
  for (const [k, S] of standIns.entries()) ofS.push(await inverses.of(`complement ${k}`, S));

  const { rows, columns } = (scalesIterations && scales) || {};
  const signOf = (k: number): number => (needsDefinite ? 1 : -outline.signs[k]);
  const from = await run(selections(partition, A.rows, rows, 1, (k) => signOf(k) * blocks.rowScale));
  const to = await run(selections(partition, A.rows, columns, unit, () => blocks.columnScale));
  const scatter = async (part: number): Promise<Resident> =>
    inverses.upload((await run(transposing(to[part]))) as CsrMatrix);
  const parts: Parts = {
    gathers: [await inverses.upload(from[0]), await inverses.upload(from[1])],
    scatters: [await scatter(0), await scatter(1)],
    ofK: ofK.M,
    ofS,
    coupling: needsDefinite
      ? undefined
      : { G: await inverses.upload(blocks.G), weights: weights && workspace.diagonal(weights) },
    isFloating: await run(isFloating(blocks, A.dtype)),
  };
  const affordable = Math.floor(RESTART.bytes / (A.rows * bytesOf(workspace.dtype)));
  return {
    M: assemble(parts, workspace),
    hierarchy: ofK.hierarchy,
    restart: Math.max(RESTART.least, Math.min(RESTART.most, affordable)),
    symbolic: { parts: lent?.parts ?? rowsOfParts.map((part) => part.slice()), hierarchies: inverses.hierarchies },
  };
}
