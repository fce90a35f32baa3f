import { inRanges, STEP_ELEMENTS, type Steps } from '../../../matrix/steps.js';

export interface Sorted {
  readonly items: Int32Array;
  /** The items with key k are those from `ptr[k]` up to `ptr[k + 1]`. */
  readonly ptr: Int32Array;
}

/** A stable counting sort of indices into `keys`, by default of all. The keys are below `limit`. */
export function* sortByKey(keys: Int32Array, limit: number, given?: Int32Array): Steps<Sorted> {
  const ptr = new Int32Array(limit + 2);
  const items = new Int32Array(keys.length);
  yield* inRanges(keys.length, STEP_ELEMENTS, (from, to) => {
    for (let k = from; k < to; k++) ptr[keys[k] + 2]++;
  });
  for (let key = 2; key <= limit; key++) ptr[key] += ptr[key - 1];
  yield* inRanges(keys.length, STEP_ELEMENTS, (from, to) => {
    for (let k = from; k < to; k++) {
      const item = given ? given[k] : k;
      items[ptr[keys[item] + 1]++] = item;
    }
  });
  return { items, ptr: ptr.subarray(0, limit + 1) };
}
