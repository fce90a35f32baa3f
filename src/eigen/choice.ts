/** Chooses between factors and LOBPCG by their predicted costs, which come from counts, and never from the clock. */
import { diagonalOf } from '../auto/candidates.js';
import { estimate, factorSize } from '../auto/costs.js';
import { nodeSizeOf } from '../auto/pattern.js';
import type { Situation } from '../auto/situation.js';
import { type BackendTraits, msOf } from '../device/traits.js';
import { isComplex } from '../matrix/dtype.js';
import { type PreconditionerSpec, specOf } from '../preconditioners/table.js';
import type { WorkContext } from '../runtime/context.js';
import { inTurns } from '../runtime/event-loop.js';
import type { Devices } from '../solvers/prepared.js';
import { blockSizeFor } from './lobpcg/index.js';
import type { Eigenproblem } from './problem.js';

/** Factors come with a proof, so they are taken unless LOBPCG saves this share of their time, and this many ms. */
const WORTH_LOBPCG = { share: 0.2, ms: 200 };
/**
 * The steps of LOBPCG for each that CG would need, and the share of its block that is active on average. With multigrid
 * they grew with the root of CG's, since the block holds the modes that hold CG up.
 */
const LOBPCG = { steps: 1.5, byRoot: 8, active: 0.75, small: 14 };
/** The solves of the Lanczos method, and what each costs in a block beside one by itself. */
const LANCZOS = { solves: 56, solvesPerPair: 4, inBlock: 0.35, small: 8 };

export interface Plan {
  /** The device that factors would be on, and their price. Absent where there can be none. */
  readonly factors?: { readonly device: BackendTraits; readonly ms: number };
  /** Absent where it cannot find these eigenvalues. */
  readonly lobpcg?: { readonly preconditioner: PreconditionerSpec; readonly ms: number; readonly stepMs: number };
}

/** The dense problems on the host, which take so many ns for the cube of their size. On a GPU they can be most of a step. */
function smallMs(ns: number, size: number): number {
  return (ns * size ** 3) / 1e6;
}

export function prefersFactors({ factors, lobpcg }: Plan): boolean {
  if (!factors) return false;
  return !lobpcg || lobpcg.ms > (1 - WORTH_LOBPCG.share) * factors.ms - WORTH_LOBPCG.ms;
}

export class Chooser {
  readonly #problem: Eigenproblem;
  #situation: Situation;

  constructor(problem: Eigenproblem, { main, host, mayUseHost }: Devices) {
    const { survey, copies } = problem.A;
    const settings = {
      restart: 1,
      expectedSolves: 1,
      seeksNullSpace: false,
      onChip: false,
      stopOnUpdatedResidual: false,
    };
    this.#problem = problem;
    this.#situation = {
      survey,
      isHermitian: true,
      shape: copies.shape,
      settings,
      main: main.traits,
      host: host.traits,
      mayUseHost,
    };
  }

  /** It looks at the graph only if factors could win. Until then they are priced as those of a 2D mesh. */
  async plan(context: WorkContext): Promise<Plan> {
    const { copies, survey } = this.#problem.A;
    const first = this.#plan();
    const isDecided = !first.lobpcg || (first.factors && first.factors.ms < WORTH_LOBPCG.ms / 10);
    if (isDecided || !survey || !(copies.isOnHost || prefersFactors(first))) return first;
    const { block: A } = await copies.localRows(context);
    if (!copies.shape.blockSize) this.#situation = { ...this.#situation, nodeSize: nodeSizeOf(A) };
    if (prefersFactors(first)) {
      const { loadOrdering, predictFactors } = await import('../ordering/index.js');
      this.#situation = {
        ...this.#situation,
        prediction: await inTurns(predictFactors(await loadOrdering(), A, this.#problem.threads), context),
      };
    }
    return this.#plan();
  }

  /** The plan once an ordering has shown the true size of the factors. */
  planWithCounts({ storedEntries, flops, peakBytes }: NonNullable<Situation['counts']>): Plan {
    this.#situation = { ...this.#situation, counts: { storedEntries, flops, peakBytes } };
    return this.#plan();
  }

  #plan(): Plan {
    const { A, M, preconditioner, method } = this.#problem;
    const { main, host, mayUseHost } = this.#situation;
    const mayFactor = A.survey && (!M || M.survey) && !preconditioner && method !== 'lobpcg';
    const [factors] = (mayFactor ? [main, ...(mayUseHost ? [host] : [])] : [])
      .filter(({ costs }) => costs.factors)
      .map((device) => ({ device, ms: this.#factorsMs(device) }))
      .sort((a, b) => a.ms - b.ms || 0);
    const [lobpcg] = (method === 'lanczos' ? [] : this.#preconditioners())
      .map((spec) => this.#lobpcg(spec))
      .sort((a, b) => a.ms - b.ms);
    return { factors, lobpcg };
  }

  #preconditioners(): PreconditionerSpec[] {
    const [{ side, near, preconditioner, mayLackMass, dtype }, { shape, survey, nodeSize }] = [
      this.#problem,
      this.#situation,
    ];
    const diagonal = diagonalOf(this.#situation);
    // It finds an end of the spectrum. That of a singular M is finite only below, and only for a semidefinite A.
    if (side === 0 && !(near <= 0 && diagonal === 'positive')) return [];
    if (mayLackMass && (side < 0 || (survey && diagonal !== 'positive'))) return [];
    if (preconditioner) return [preconditioner];
    if (!survey || (this.#problem.M && !this.#problem.M.survey && survey.zeroDiagonals > 0))
      return [specOf('none', shape, 0)];
    const canCoarsen = !isComplex(dtype) && diagonal !== (side < 0 ? 'positive' : 'negative');
    const multigrid = canCoarsen
      ? [specOf('amg', shape, 0, { blockSize: shape.blockSize ? undefined : nodeSize })]
      : [];
    return [specOf('jacobi', shape, 0), ...multigrid];
  }

  /** A product with M, and dense products that multiply so many pairs of vectors. */
  #pricesOn({ costs }: BackendTraits): { massMs: number; denseMs(calls: number, pairs: number): number } {
    const { M, rows, dtype } = this.#problem;
    const parts = isComplex(dtype) ? 2 : 1;
    return {
      massMs: M ? msOf(costs.product, parts * (M.copies.shape.nnz ?? rows)) : 0,
      denseMs: (calls, pairs) => calls * msOf(costs.blocks, (parts ** 2 * rows * pairs) / calls),
    };
  }

  #factorsMs(device: BackendTraits): number {
    const [{ k, side, free }, situation] = [this.#problem, this.#situation];
    const candidate = { method: 'direct', preconditioner: specOf('none', situation.shape, 0), device } as const;
    const { setupMs, iterationMs } = estimate(candidate, situation, false);
    const counts = situation.counts ?? factorSize(situation);
    const againMs = estimate(candidate, { ...situation, counts }, false).setupMs;
    const [solves, { massMs, denseMs }] = [
      Math.min(free, LANCZOS.solves + LANCZOS.solvesPerPair * k),
      this.#pricesOn(device),
    ];
    const stepsMs =
      solves * (LANCZOS.inBlock * iterationMs + 2 * massMs) + denseMs(solves / 2, solves * (solves + k + 40));
    return setupMs + (side === 0 ? 2 : 1) * againMs + stepsMs + smallMs(LANCZOS.small, solves);
  }

  #lobpcg(preconditioner: PreconditionerSpec): NonNullable<Plan['lobpcg']> {
    const [situation, size] = [this.#situation, blockSizeFor(this.#problem.k)];
    const { main: device } = situation;
    // A heavy diagonal makes a system easy, but moves the eigenvalues without separating them.
    const survey = situation.survey && { ...situation.survey, excess: 0, excessSquares: 0 };
    const { setupMs, iterationMs, iterations, isScalable } = estimate(
      { method: 'cg', preconditioner, device },
      { ...situation, survey },
      false,
    );
    const steps = isScalable ? LOBPCG.byRoot * Math.sqrt(iterations) : LOBPCG.steps * iterations;
    const [active, { massMs, denseMs }] = [LOBPCG.active * size, this.#pricesOn(device)];
    const vectorMs =
      iterationMs +
      msOf(device.costs.product, situation.shape.nnz ?? 0) +
      2 * (massMs + msOf(device.costs.vectors, situation.shape.rows));
    const stepMs =
      active * vectorMs +
      denseMs(2, (size + 2 * active) * (size + 3 * active)) +
      smallMs(LOBPCG.small, size + 2 * active);
    return { preconditioner, stepMs, ms: setupMs + steps * stepMs };
  }
}
