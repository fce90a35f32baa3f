/** What the host calls. `../order.ts` declares the same. */
export { setOwner, takeShortage } from '../../../runtime/kernels/heap';

/**
 * Whether the `rows` + 1 pointers do not fall, and the `count` indices between the first and the last of them ascend within each
 * row and lie below `cols`. One pass counts the indices that do not exceed the one before, and a second takes off those that
 * begin a row, so no branch depends on an index. It may read one index beyond each end.
 */
export function areInOrder(pointers: usize, rows: i32, indices: usize, count: i32, cols: u32): bool {
  let rises = i32x4.splat(0);
  let largest = i32x4.splat(count > 0 ? load<i32>(indices) : 0);
  let k = 1;
  for (; k + 4 <= count; k += 4) {
    const four = v128.load(indices + 4 * k);
    rises = i32x4.sub(rises, i32x4.gt_s(four, v128.load(indices + 4 * (k - 1))));
    largest = i32x4.max_u(largest, four);
  }
  let falls = k - 1 - i32x4.extract_lane(rises, 0) - i32x4.extract_lane(rises, 1);
  falls -= i32x4.extract_lane(rises, 2) + i32x4.extract_lane(rises, 3);
  for (; k < count; k++) {
    const index = load<i32>(indices + 4 * k);
    falls += i32(index <= load<i32>(indices + 4 * (k - 1)));
    largest = i32x4.max_u(largest, i32x4.splat(index));
  }
  if (count > 0 && v128.any_true(i32x4.ge_u(largest, i32x4.splat(cols)))) return false;

  const first = load<i32>(pointers);
  for (let i = 1, start = 0; i <= rows; i++) {
    const end = load<i32>(pointers + 4 * i) - first;
    if (end < start || end > count) return false;
    const next = indices + 4 * end;
    falls -= i32(end > start) & i32(end < count) & i32(load<i32>(next) <= load<i32>(next - 4));
    start = end;
  }
  return falls === 0;
}
