import { recycled } from '../../matrix/recycling.js';

/** A binary heap of indices, the one of least key first. An index may be in it more than once. */
export class Heap {
  size = 0;
  private readonly items: Int32Array;
  private readonly keys: Float64Array;

  constructor(capacity: number) {
    this.items = recycled(Int32Array, capacity);
    this.keys = recycled(Float64Array, capacity);
  }

  get leastKey(): number {
    return this.size > 0 ? this.keys[0] : Infinity;
  }

  push(item: number, key: number): void {
    const { items, keys } = this;
    let at = this.size++;
    while (at > 0) {
      const parent = (at - 1) >> 1;
      if (keys[parent] <= key) break;
      items[at] = items[parent];
      keys[at] = keys[parent];
      at = parent;
    }
    items[at] = item;
    keys[at] = key;
  }

  pop(): number {
    const { items, keys } = this;
    const least = items[0];
    const last = --this.size;
    const key = keys[last];
    let at = 0;
    for (let child = 1; child < last; child = 2 * at + 1) {
      if (keys[child + 1] < keys[child]) child++;
      if (key <= keys[child]) break;
      items[at] = items[child];
      keys[at] = keys[child];
      at = child;
    }
    items[at] = items[last];
    keys[at] = key;
    return least;
  }
}
