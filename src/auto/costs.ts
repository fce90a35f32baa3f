/** The predicted cost of a candidate, in milliseconds. It comes from counts, and never from the clock or the threads. */
import { type BackendTraits, msOf } from '../device/traits.js';
import { bytesOf, isComplex } from '../matrix/dtype.js';
import type { Workload } from '../preconditioners/contract.js';
import { PRECONDITIONERS } from '../preconditioners/table.js';
import { METHODS } from '../solvers/table.js';
import { ALIKE } from '../system/transformation.js';
import { diagonalOf, mayBeSaddle } from './candidates.js';
import type { Candidate, Situation } from './situation.js';

export interface Estimate {
  readonly setupMs: number;
  /** For a direct method, that of a solve, which counts as one iteration. */
  readonly iterationMs: number;
  readonly iterations: number;
  /** Its iterations do not follow those with Jacobi. */
  readonly isScalable?: boolean;
}

/** In a graph with hubs, the mean square of the rows' lengths is more than this times the square of their mean. */
const HUBS = 2;

/** The lengths of a stencil's rows have no more variance than this. A cube of side n has 6/n, and a triangular mesh about 1. */
const STENCIL_VARIANCE = 0.3;

/** How many times the iterations of CG on a like matrix are needed where A is not definite. */
const INDEFINITE = 20;

/** So many times more again on a saddle point without a preconditioner. Stokes flow on a mesh took over eight times more. */
const BARE_SADDLE = 4;

/** Above this roughness, a matrix is no longer like an M-matrix. */
const ROUGH = 1.5;

/** An operator has at least this share of rows that sum to zero. */
const BALANCED_SHARE = 0.3;

/** Above this mean square of the rows' excess, A is far from taking constants to zero. Plates and curls have 0.35. */
const UNBALANCED = 0.1;

/** For a matrix that is no operator, until they are counted, the factors' flops and entries are taken at these shares. */
const OVERSTATED = { flops: 0.1, entries: 0.3 };

/** The same for an operator, whose flops were predicted at 1 to 4 times their count. The count comes before the factors. */
const OVERSTATED_FOR_OPERATOR = { flops: 0.5, entries: 1 };

/** A row costs an ordering as much as this many entries. */
const ENTRIES_OF_ROW = 10;

/** Of LSQR, whose rate no count predicts. Rows of unlike sizes slow it down by far. */
const FIT_ITERATIONS = { alike: 150, unlike: 20_000 };

function hasHubs({ survey, shape: { rows, nnz = 0 } }: Situation): boolean {
  return survey !== undefined && survey.lengthSquares * rows > HUBS * nnz ** 2;
}

/** `FIT_ITERATIONS` goes with the plain cost of a product, so least squares keeps that. */
function isLikeStencil({ survey, settings, shape: { rows, nnz = 0, dtype } }: Situation): boolean {
  if (!survey || settings.leastSquares || isComplex(dtype)) return false;
  return survey.lengthSquares / rows - (nnz / rows) ** 2 <= STENCIL_VARIANCE;
}

/** 1 for an M-matrix, such as diffusion gives. Higher orders, solids and curls give 1.5 to 5, and are as much harder. */
function roughnessOf({ survey, shape }: Situation): number {
  if (!survey) return 1;
  return Math.max(1, survey.offDiagonal / Math.max(1, shape.rows - survey.zeroDiagonals - survey.loneDiagonals));
}

/**
 * CG with Jacobi needs about 13/√λ iterations, where λ is the least eigenvalue of D⁻¹A, and λ is at most the mean of the
 * rows' excess D⁻¹A·1. Where only a share of the rows have an excess, they are a boundary, and CG must cross the distance
 * to it. That takes no more than a few times the graph's diameter, which is at most that of a square grid if not known.
 */
function jacobiIterations(situation: Situation, isDefinite: boolean): number {
  const { survey, shape, prediction, settings } = situation;
  if (!survey) return shape.rows;
  if (settings.leastSquares) return FIT_ITERATIONS[survey.largest <= ALIKE * survey.smallestRow ? 'alike' : 'unlike'];
  const diameter = prediction?.diameter ?? (hasHubs(situation) ? Math.log2(shape.rows) : 2 * Math.sqrt(shape.rows));
  const crossing = 30 + 2.5 * diameter;
  const roughness = roughnessOf(situation);
  if (!isDefinite) return crossing * roughness;
  const [mean, meanSquare] = [Math.abs(survey.excess) / shape.rows, survey.excessSquares / shape.rows];
  const byExcess =
    mean > 0 && meanSquare > 0 ? Math.max(13 / Math.sqrt(mean), (18 * meanSquare) / mean ** 2) : Infinity;
  if (roughness <= ROUGH) return Math.min(crossing, byExcess) * roughness;
  // The rows of a rough matrix have an excess whether it is easy or not. Plates and curls are harder again than solids.
  return Math.max(crossing, Math.min(byExcess, 2 * crossing)) * roughness ** (isOperator(situation) ? 1 : 2);
}

/**
 * The rows of an operator on a mesh sum to zero, or it is an M-matrix. Other matrices, as optimization and networks give,
 * suit multigrid badly, and the growth of neighbourhoods overstates their factors up to 50 times.
 */
function isOperator(situation: Situation): boolean {
  const { survey, shape } = situation;
  return !survey || roughnessOf(situation) <= ROUGH || survey.balancedRows >= BALANCED_SHARE * shape.rows;
}

/** Whether counts show that A is not definite. With a negative excess, as waves give, 1ᴴA·1 has the wrong sign. */
function looksIndefinite(situation: Situation): boolean {
  const [{ survey, shape }, diagonal] = [situation, diagonalOf(situation)];
  if (diagonal === 'mixed' || diagonal === 'gaps') return true;
  return survey !== undefined && survey.excess < 0 && survey.balancedRows < BALANCED_SHARE * shape.rows;
}

/** The size of the factors, as well as it is known. Without a look at the graph, it is taken for that of a 2D mesh. */
export function factorSize(situation: Situation): NonNullable<Situation['counts']> {
  const { shape, counts, prediction, isHermitian, settings } = situation;
  if (counts) return counts;
  const { rows, nnz = 0, dtype } = shape;
  const [n, entries] = settings.leastSquares ? [rows + shape.cols, 2 * nnz + rows] : [rows, nnz];
  const width = Math.min(n, 0.25 * Math.sqrt(entries));
  const guess = { entries: Math.min(0.3 * entries * Math.log2(2 + n), n * n), flops: 3 * entries * width };
  const triangles = isHermitian || settings.leastSquares ? 1 : 2;
  const share = !prediction ? { flops: 1, entries: 1 } : isOperator(situation) ? OVERSTATED_FOR_OPERATOR : OVERSTATED;
  const storedEntries = triangles * share.entries * (prediction ?? guess).entries;
  const flops = triangles * share.flops * (isComplex(dtype) ? 4 : 1) * (prediction ?? guess).flops;
  return { storedEntries, flops, peakBytes: storedEntries * bytesOf(dtype) };
}

function factorsOn({ costs: { factors } }: BackendTraits, situation: Situation): Workload['factors'] {
  const [{ storedEntries, flops, peakBytes }, { rows, nnz = 0, dtype }] = [factorSize(situation), situation.shape];
  if (!factors || peakBytes > factors.mostBytes) return { setupMs: Infinity, solveMs: Infinity };
  const stored = (storedEntries * bytesOf(dtype)) / 8;
  const analysisMs = situation.counts ? 0 : msOf(factors.analysis, nnz + ENTRIES_OF_ROW * rows);
  return {
    setupMs: analysisMs + msOf(factors.storage, stored) + flops / factors.flopsPerMs,
    solveMs: msOf(factors.solve, stored),
  };
}

export function estimate(
  { method, preconditioner, device }: Candidate,
  situation: Situation,
  isIndefinite: boolean,
): Estimate {
  const { shape, host, ranks = 1 } = situation;
  const { iteration } = METHODS[method];
  if (!iteration) {
    const { setupMs, solveMs } = factorsOn(device, situation);
    return { setupMs, iterationMs: solveMs, iterations: 1, isScalable: true };
  }
  const { costs } = device;
  const [rows, nnz] = [shape.rows, shape.nnz ?? 0].map((count) => ((isComplex(shape.dtype) ? 2 : 1) * count) / ranks);
  const productMs = msOf((isLikeStencil(situation) && costs.stencilProduct) || costs.product, nnz);
  const isDefinite = situation.settings.leastSquares !== undefined || !(isIndefinite || looksIndefinite(situation));
  const workload: Workload = {
    nnz,
    rows,
    costs,
    productMs,
    transferMs: 2 * msOf(costs.transfer, rows),
    roughness: roughnessOf(situation),
    hasHubs: hasHubs(situation),
    isSplit: ranks > 1,
    jacobiIterations: jacobiIterations(situation, isDefinite),
    isOperator: isOperator(situation),
    lacksConstants: !isOperator(situation) && (situation.survey?.excessSquares ?? 0) > UNBALANCED * shape.rows,
    isHermitian: situation.isHermitian ?? true,
    needsDefinite: METHODS[method].needsHermitian,
    factors: factorsOn(host, situation),
  };
  const kind = PRECONDITIONERS[preconditioner.type];
  const { setupMs, applyMs, iterations, isScalable } = kind.cost(workload);
  const isBareSaddle = preconditioner.type === 'none' && !isDefinite && mayBeSaddle(situation);
  const { onChip } = costs;
  const isOnChip = onChip && method === 'cg' && applyMs === 0 && nnz <= onChip.mostEntries && ranks === 1;
  const streamedMs = iteration.products * (productMs + applyMs) + iteration.overhead * msOf(costs.vectors, rows);
  return {
    setupMs,
    isScalable,
    iterationMs: isOnChip ? msOf(onChip.iteration, nnz) : streamedMs,
    iterations: Math.ceil(
      (isBareSaddle ? BARE_SADDLE : 1) *
        iterations *
        iteration.iterations *
        (isDefinite || kind.isForSaddles || (kind.isExact && ranks === 1) ? 1 : INDEFINITE),
    ),
  };
}
