/** Whether multigrid or Jacobi is the faster for a definite matrix, from a model of both. It never reads the clock. */
import type { Survey } from '../device/survey.js';
import type { Cost, Costs } from '../device/traits.js';

/** How many iterations with Jacobi take as long as multigrid takes in all. */
export function breakEven(nnz: number, { multigrid, iteration, onChip }: Costs): number {
  const ms = ([fixed, perMillion]: Cost): number => fixed + (perMillion * nnz) / 1e6;
  return Math.ceil(ms(multigrid) / ms(onChip && nnz <= onChip[0] ? onChip[1] : iteration));
}

/** In a graph with hubs, the mean square of the rows' lengths is more than this times the square of their mean. */
const HUBS = 2;

/**
 * CG needs about 13/√λ iterations, where λ is the least eigenvalue of D⁻¹A, and λ is at most the mean of the rows'
 * excess D⁻¹A·1. Where only a share of the rows have an excess, they are a boundary, and CG must cross the distance to
 * it. No grid needs more than a square one. A graph with hubs is quick to cross, and coarsens badly.
 */
export function favoursMultigrid(rows: number, nnz: number, survey: Survey, costs: Costs): boolean {
  if (survey.lengthSquares * rows > HUBS * nnz ** 2 || 3 * Math.sqrt(rows) <= breakEven(nnz, costs)) return false;
  const [mean, meanSquare] = [Math.abs(survey.excess) / rows, survey.excessSquares / rows];
  const share = meanSquare === 0 ? 1 : (mean * mean) / meanSquare;
  return Math.max(13 / Math.sqrt(mean), 18 / share) > breakEven(nnz, costs);
}
