/** What the dense products of the factorizations and of the block operations share. */
import { add, isSingle, scale, signsFor } from './lanes';

/** sum + a·b, lane by lane. It is rounded once where the engine has relaxed SIMD and the processor a fused form. */
// @inline
export function addScaled<S>(sum: v128, a: v128, b: v128): v128 {
  if (ASC_FEATURE_RELAXED_SIMD) return isSingle<S>() ? f32x4.relaxed_madd(a, b, sum) : f64x2.relaxed_madd(a, b, sum);
  return add<S>(sum, scale<S>(a, b));
}

/** i·a, for a complex type. */
// @inline
export function timesI<S>(a: v128): v128 {
  const swapped = isSingle<S>() ? v128.shuffle<f32>(a, a, 1, 0, 3, 2) : v128.shuffle<f64>(a, a, 1, 0);
  return v128.xor(swapped, signsFor<S>(false));
}
