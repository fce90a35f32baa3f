/** How a rank numbers the columns of its rows: its own first, and then its ghosts in the order that they were met. */
import { range } from '../indices.js';

export class Columns {
  /** The first column of each rank, and then the number of columns. */
  readonly starts: readonly number[];
  readonly rank: number;
  /** Ghosts come in whole nodes of this many columns. */
  readonly unit: number;
  readonly first: number;
  readonly own: number;
  #nodes: number[] = [];
  /** A hash table with linear probing, at most half full. It holds one more than a node's place in `#nodes`. */
  #table = new Int32Array(16);

  constructor(starts: readonly number[], rank: number, unit = 1) {
    this.starts = starts;
    this.rank = rank;
    this.unit = unit;
    this.first = starts[rank];
    this.own = starts[rank + 1] - starts[rank];
  }

  get total(): number {
    return this.starts[this.starts.length - 1];
  }

  /** Own columns and ghosts. */
  get count(): number {
    return this.own + this.unit * this.#nodes.length;
  }

  globalOf(local: number): number {
    const { own, unit } = this;
    if (local < own) return this.first + local;
    const place = Math.floor((local - own) / unit);
    return local - own + (this.#nodes[place] - place) * unit;
  }

  /** A column that is new here becomes a ghost. */
  localOf(global: number): number {
    const { first, own, unit } = this;
    if (global >= first && global < first + own) return global - first;
    const node = Math.floor(global / unit);
    const slot = this.#slotOf(node);
    const place = this.#table[slot] > 0 ? this.#table[slot] - 1 : this.#add(node, slot);
    return own + global + (place - node) * unit;
  }

  localsOf(globals: Float64Array): Int32Array {
    const locals = new Int32Array(globals.length);
    for (let k = 0; k < globals.length; k++) locals[k] = this.localOf(globals[k]);
    return locals;
  }

  /** The ghosts, or those of them that are that many places after the own columns, ascending. */
  sortedGhosts(places = range(0, this.count - this.own)): Float64Array {
    const ghosts = new Float64Array(places.length);
    for (let k = 0; k < places.length; k++) ghosts[k] = this.globalOf(this.own + places[k]);
    return ghosts.sort();
  }

  /** One to which ghosts can be added without changing this. */
  copy(): Columns {
    const copy = new Columns(this.starts, this.rank, this.unit);
    copy.#nodes = this.#nodes.slice();
    copy.#table = this.#table.slice();
    return copy;
  }

  /** The same numbering for whole nodes of `size` columns, which divides `unit`. */
  ofNodes(size: number): Columns {
    const starts = this.starts.map((start) => start / size);
    const nodes = new Columns(starts, this.rank, this.unit / size);
    nodes.#nodes = this.#nodes.slice();
    nodes.#table = this.#table.slice();
    return nodes;
  }

  #slotOf(node: number): number {
    const table = this.#table;
    const mask = table.length - 1;
    let slot = Math.imul(node, 0x9e3779b1) >>> Math.clz32(mask);
    while (table[slot] > 0 && this.#nodes[table[slot] - 1] !== node) slot = (slot + 1) & mask;
    return slot;
  }

  #add(node: number, slot: number): number {
    const count = this.#nodes.push(node);
    this.#table[slot] = count;
    if (2 * count > this.#table.length) {
      this.#table = new Int32Array(4 * this.#table.length);
      for (let place = 0; place < count; place++) this.#table[this.#slotOf(this.#nodes[place])] = place + 1;
    }
    return count - 1;
  }
}
