/** A table of masks for the lanes of a vector. */
import { isSingle } from '../../../runtime/kernels/lanes';
import { MASKS_AT } from '../abi';

/** The address of four lanes of a real type, which are all ones where the low four of `bits` are set. */
// @inline
export function maskOf<S>(bits: u32): usize {
  return MASKS_AT + (isSingle<S>() ? 0 : 256) + (bits & 15) * 4 * sizeof<S>();
}

/** Ones in the first `bytes` bytes of a vector. */
// @inline
export function leading(bytes: usize): v128 {
  return v128.load(maskOf<f32>((1 << ((bytes as u32) / 4)) - 1));
}

export function writeMasks(): void {
  for (let bits: u32 = 0; bits < 16; bits++) {
    for (let lane: u32 = 0; lane < 4; lane++) {
      const mask: i32 = (bits >> lane) & 1 ? -1 : 0;
      store<i32>(maskOf<f32>(bits) + 4 * lane, mask);
      store<i64>(maskOf<f64>(bits) + 8 * lane, mask);
    }
  }
}
