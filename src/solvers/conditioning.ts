/** When a condition number is worth a warning, and when factors are worth the solves that estimate it. */

import type { Fronts } from '../direct/analysis/types.js';
import { type DType, epsilonOf } from '../matrix/dtype.js';
import { recycled } from '../matrix/recycling.js';
import type { SharedFactors } from './shared-factors.js';

/** A condition number is huge from ε to minus this power on. */
const HUGE = 0.7;

/** An estimate from two solves is taken to be low by no more than this factor. */
const ROUGHNESS = 30;

/** A pivot is suspect if it is under ε to this power of its row. */
const SUSPECT_PIVOT = 0.45;

/** A tree is a chain if one path to its root has this share of the pivots. */
const CHAIN = 0.25;

export function hugeCondition(dtype: DType): number {
  return epsilonOf(dtype) ** -HUGE;
}

/** A rough estimate under this needs no improving. */
export function harmlessCondition(dtype: DType): number {
  return hugeCondition(dtype) / ROUGHNESS;
}

/** The most pivots on a path from a leaf to a root. */
function heightOf({ count, parent, pivotPtr }: Fronts): number {
  const below = recycled(Int32Array, count);
  let height = 0;
  for (let f = 0; f < count; f++) {
    const own = below[f] + pivotPtr[f + 1] - pivotPtr[f];
    if (parent[f] >= 0) below[parent[f]] = Math.max(below[parent[f]], own);
    height = Math.max(height, own);
  }
  return height;
}

/**
 * Ill-conditioning shows in the pivots, or else builds up in L⁻¹ along a chain of them: a beam that is eliminated from
 * its clamped end has pivots near 1, and a condition number of n⁴.
 */
export function mayBeIllConditioned({ factorization, analysis }: SharedFactors, dtype: DType): boolean {
  return (
    factorization.smallestPivot < epsilonOf(dtype) ** SUSPECT_PIVOT || heightOf(analysis.fronts) >= CHAIN * analysis.n
  );
}
