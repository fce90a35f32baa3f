/** The library's one source of random numbers. It is a hash of a counter, so any draw can be had in any order. */

import { type DType, partsOf, type Values } from '../matrix/dtype.js';
import { recycledZeros } from '../matrix/recycling.js';

/** The finaliser of MurmurHash3: a bijection in which every input bit affects every output bit. */
function mix(word: number): number {
  let h = Math.imul(word ^ (word >>> 16), 0x85ebca6b);
  h = Math.imul(h ^ (h >>> 13), 0xc2b2ae35);
  return h ^ (h >>> 16);
}

/** One stream of draws. */
export class Random {
  private readonly inner: number;
  private readonly outer: number;

  /** The streams of one seed are unrelated, and so are the seeds. */
  constructor(seed: number, stream = 0) {
    this.inner = mix(seed + 0x9e3779b9);
    this.outer = mix(this.inner ^ mix(stream + 0x7f4a7c15));
  }

  /** Draw number `index`, modulo 2³²: uniform between 0 and 1, and never either. */
  at(index: number): number {
    const high = mix(mix(index ^ this.inner) ^ this.outer);
    const low = Math.imul(high ^ index, 0x2c1b3c6d) >>> 12;
    return ((high >>> 0) + (low + 0.5) / 2 ** 20) / 2 ** 32;
  }

  /** Puts the items in random order, with the draws from `first` on. */
  shuffle(items: Int32Array, first = 0): void {
    for (let k = items.length - 1; k > 0; k--) {
      const other = Math.floor(this.at(first + k) * (k + 1));
      const item = items[k];
      items[k] = items[other];
      items[other] = item;
    }
  }
}

/**
 * Values uniform between −1 and 1, in both parts if complex. Single precision gets the same ones, rounded.
 * With `first`, they are those of a longer vector from there on.
 */
export function randomValues(dtype: DType, length: number, seed: number, first = 0): Values {
  const random = new Random(seed);
  const values = recycledZeros(dtype, length);
  const skipped = first * partsOf(dtype);
  for (let k = 0; k < values.length; k++) values[k] = 2 * random.at(skipped + k) - 1;
  return values;
}
