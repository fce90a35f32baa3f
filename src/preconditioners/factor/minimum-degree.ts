/**
 * Approximate minimum degree ordering (Amestoy, Davis and Duff, 1996). An eliminated node becomes an element, which
 * stands for the clique of its neighbours. A variable lists its elements and then its variables; an element lists its
 * variables. Variables with equal lists merge, and are eliminated together.
 */

import { type Pacer, STOP } from '../../runtime/pacer.js';
import type { Graph } from './graph.js';

/** An order of elimination, and the fill that it is expected to cause. */
export interface Ordering {
  /** The nodes in the order of their elimination. */
  readonly order: Int32Array;
  /** At most this many entries lie off the diagonal of both factors, if every pivot is on the diagonal. */
  readonly fill: number;
}

/** A node with more than this many times √n neighbours goes last unseen: updating it at every step would cost n². */
const DENSE_DEGREE = 10;
const NONE = -1;

/** Nodes in doubly linked lists, one for each key from 0 to n. */
class Buckets {
  readonly first: Int32Array;
  readonly next: Int32Array;
  private readonly previous: Int32Array;

  constructor(n: number) {
    this.first = new Int32Array(n + 1).fill(NONE);
    this.next = new Int32Array(n);
    this.previous = new Int32Array(n);
  }

  add(v: number, key: number): void {
    const after = this.first[key];
    this.next[v] = after;
    this.previous[v] = NONE;
    if (after !== NONE) this.previous[after] = v;
    this.first[key] = v;
  }

  remove(v: number, key: number): void {
    const before = this.previous[v];
    const after = this.next[v];
    if (before === NONE) this.first[key] = after;
    else this.next[before] = after;
    if (after !== NONE) this.previous[after] = before;
  }
}

class QuotientGraph {
  readonly order: Int32Array;
  fill = 0;
  /** The nodes that are still to be ordered. */
  remaining: number;
  private ordered = 0;
  private denseCount = 0;
  private readonly start: Int32Array;
  /** Zero once an element is absorbed or a variable merged. */
  private readonly length: Int32Array;
  private lists: Int32Array;
  private listsEnd: number;
  private readonly elementCount: Int32Array;
  /** How many nodes a variable stands for. Zero for anything else. */
  private readonly weight: Int32Array;
  /** Rings of the nodes that one variable stands for. */
  private readonly nextMember: Int32Array;
  /** A bound on the weight of a variable's neighbours; the weight of an element's variables. */
  private readonly degree: Int32Array;
  /** The weight of an element's variables outside the newest element. */
  private readonly outside: Int32Array;
  /** The last pivot that reached a node. */
  private readonly reachedBy: Int32Array;
  private readonly byDegree: Buckets;
  private leastDegree = 0;
  private readonly byHash: Buckets;
  private readonly hash: Int32Array;
  private readonly listed: Uint8Array;

  constructor({ start, length, lists }: Graph) {
    const n = length.length;
    const nodes = (): Int32Array => new Int32Array(n);
    this.start = start;
    this.length = length;
    this.lists = lists;
    this.listsEnd = lists.length;
    this.order = nodes();
    this.elementCount = nodes();
    this.weight = nodes();
    this.nextMember = nodes();
    this.degree = length.slice();
    this.outside = nodes();
    this.reachedBy = nodes().fill(NONE);
    this.byDegree = new Buckets(n);
    this.byHash = new Buckets(n);
    this.hash = nodes();
    this.listed = new Uint8Array(n);
    this.remaining = n;
  }

  /** Takes in a node. All come before the first elimination, the last node first. Returns the work. */
  admit(v: number): number {
    const { length } = this;
    this.nextMember[v] = v;
    if (length[v] > DENSE_DEGREE * Math.sqrt(length.length)) {
      this.order[--this.remaining] = v;
      length[v] = 0;
      this.fill += 2 * this.denseCount++;
    } else {
      this.weight[v] = 1;
      this.byDegree.add(v, length[v]);
    }
    return 1;
  }

  /** Whether the next element is sure to fit in the lists. */
  get hasRoom(): boolean {
    return this.listsEnd + this.remaining <= this.lists.length;
  }

  /** Eliminates a variable of least degree, for which there must be room. Returns the work. */
  eliminate(): number {
    const { byDegree, lists, weight, degree } = this;
    while (byDegree.first[this.leastDegree] === NONE) this.leastDegree++;
    const pivot = byDegree.first[this.leastDegree];
    const before = this.remaining;
    byDegree.remove(pivot, degree[pivot]);
    this.emit(pivot);

    const first = this.listsEnd;
    this.formElement(pivot);
    const end = this.listsEnd;
    let work = 0;
    for (let k = first; k < end; k++) work += this.measureElements(lists[k], pivot);
    for (let k = first; k < end; k++) this.update(lists[k], pivot);
    for (let k = first; k < end; k++) this.mergeTwins(this.hash[lists[k]]);

    let size = 0;
    for (let k = first; k < end; k++) size += weight[lists[k]];
    this.listsEnd = first;
    for (let k = first; k < end; k++) {
      const v = lists[k];
      if (weight[v] === 0) continue;
      lists[this.listsEnd++] = v;
      degree[v] = Math.min(degree[v] + size, this.remaining) - weight[v];
      byDegree.add(v, degree[v]);
      this.leastDegree = Math.min(this.leastDegree, degree[v]);
    }
    this.start[pivot] = first;
    this.length[pivot] = this.listsEnd - first;
    degree[pivot] = size;
    const eliminated = before - this.remaining;
    this.fill += eliminated * (2 * (size + this.denseCount) + eliminated - 1);
    return work;
  }

  /** Puts the nodes of a variable next in the order. */
  private emit(v: number): void {
    for (let count = this.weight[v], member = v; count > 0; count--, member = this.nextMember[member]) {
      this.order[this.ordered++] = member;
    }
    this.remaining -= this.weight[v];
    this.weight[v] = 0;
  }

  /** Lists the pivot's neighbours at the end of `lists`, and absorbs its elements. */
  private formElement(pivot: number): void {
    const { start, length, lists } = this;
    const variables = start[pivot] + this.elementCount[pivot];
    for (let k = start[pivot]; k < variables; k++) {
      const e = lists[k];
      this.gather(start[e], start[e] + length[e], pivot);
      length[e] = 0;
    }
    this.gather(variables, start[pivot] + length[pivot], pivot);
  }

  private gather(first: number, end: number, pivot: number): void {
    const { lists, weight, reachedBy } = this;
    for (let k = first; k < end; k++) {
      const v = lists[k];
      if (weight[v] === 0 || reachedBy[v] === pivot) continue;
      reachedBy[v] = pivot;
      lists[this.listsEnd++] = v;
      this.byDegree.remove(v, this.degree[v]);
    }
  }

  /** Takes v, a neighbour of the pivot, off the outside weight of its elements. Returns the work. */
  private measureElements(v: number, pivot: number): number {
    const { lists, outside, reachedBy } = this;
    for (let k = this.start[v], end = k + this.elementCount[v]; k < end; k++) {
      const e = lists[k];
      if (reachedBy[e] !== pivot) outside[e] = this.degree[e];
      reachedBy[e] = pivot;
      outside[e] -= this.weight[v];
    }
    return this.length[v];
  }

  /** Replaces what the new element covers in v's list by that element, and bounds v's degree outside it. */
  private update(v: number, pivot: number): void {
    const { lists, length, weight, outside, reachedBy } = this;
    const first = this.start[v];
    const variables = first + this.elementCount[v];
    let end = first;
    let degree = 0;
    let hash = 0;
    for (let k = first; k < variables; k++) {
      const e = lists[k];
      if (outside[e] === 0) length[e] = 0;
      if (length[e] === 0) continue;
      degree += outside[e];
      hash = (hash + e) | 0;
      lists[end++] = e;
    }
    const elementsEnd = end;
    for (let k = variables; k < first + length[v]; k++) {
      const u = lists[k];
      if (weight[u] === 0 || reachedBy[u] === pivot) continue;
      degree += weight[u];
      hash = (hash + u) | 0;
      lists[end++] = u;
    }
    if (end === first) {
      // With no neighbour outside the element, it follows the pivot at no cost in fill.
      this.emit(v);
      length[v] = 0;
      return;
    }
    // There is room: the list has lost the pivot, or one of the pivot's elements.
    lists[end] = lists[elementsEnd];
    lists[elementsEnd] = pivot;
    this.elementCount[v] = elementsEnd + 1 - first;
    length[v] = end + 1 - first;
    this.degree[v] = Math.min(this.degree[v], degree);
    this.hash[v] = (hash >>> 0) % length.length;
    this.byHash.add(v, this.hash[v]);
  }

  /** Merges the variables of one hash that have equal lists, and empties their bucket. */
  private mergeTwins(hash: number): void {
    const { byHash, length, weight, nextMember } = this;
    for (let v = byHash.first[hash]; v !== NONE && byHash.next[v] !== NONE; v = byHash.next[v]) {
      this.markList(v, 1);
      for (let u = byHash.next[v]; u !== NONE; u = byHash.next[u]) {
        if (length[u] !== length[v] || !this.isListMarked(u)) continue;
        weight[v] += weight[u];
        weight[u] = 0;
        length[u] = 0;
        [nextMember[u], nextMember[v]] = [nextMember[v], nextMember[u]];
        byHash.remove(u, hash);
      }
      this.markList(v, 0);
    }
    byHash.first[hash] = NONE;
  }

  private markList(v: number, mark: number): void {
    for (let k = this.start[v], end = k + this.length[v]; k < end; k++) this.listed[this.lists[k]] = mark;
  }

  private isListMarked(v: number): boolean {
    for (let k = this.start[v], end = k + this.length[v]; k < end; k++) if (!this.listed[this.lists[k]]) return false;
    return true;
  }

  /** Moves the live lists to a new array with room for more elements. */
  async compact(pacer: Pacer): Promise<void> {
    const { start, length, lists } = this;
    let live = 0;
    for (let v = 0; v < length.length; v++) live += length[v];
    const moved = new Int32Array(2 * (live + length.length));
    let end = 0;
    await pacer.each(length.length, (v) => {
      for (let k = 0; k < length[v]; k++) moved[end + k] = lists[start[v] + k];
      start[v] = end;
      end += length[v];
      return length[v];
    });
    this.lists = moved;
    this.listsEnd = end;
  }
}

/** Uses the graph's arrays as its work space. */
export async function minimumDegree(graph: Graph, pacer: Pacer): Promise<Ordering> {
  const quotient = new QuotientGraph(graph);
  const n = graph.length.length;
  await pacer.each(n, (k) => quotient.admit(n - 1 - k));
  while (quotient.remaining > 0) {
    if (!quotient.hasRoom) await quotient.compact(pacer);
    await pacer.each(n, () => (quotient.remaining > 0 && quotient.hasRoom ? quotient.eliminate() : STOP));
  }
  return { order: quotient.order, fill: quotient.fill };
}
