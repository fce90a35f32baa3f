/** A vertex separator: no edge joins the two parts that it leaves. */
import { type Ints, newInts } from '../../runtime/kernels/arrays';
import { free } from '../../runtime/kernels/heap';
import { type Bytes, filledBytes, type Graph } from './graph';
import type { Search } from './search';
import { newRecord } from './sweep';

/** The side of a vertex is 0 or 1 for the parts, or this. */
export const BETWEEN: u8 = 2;

@unmanaged
export class Separator {
  sides: Bytes;
  vertices: Ints;
  count: i32;
  /** The weights of the separator and of the parts. */
  weight: i32;
  weight0: i32;
  weight1: i32;

  get cost(): f32 {
    return costOf(this.weight, this.weight0, this.weight1);
  }
}

/** A part with less of the weight than this is penalised, or a graph would be peeled a few vertices at a time. */
export const LEAST_SHARE: f32 = 0.2;

/** The separator's weight over the number of pairs that it separates. */
// @inline
export function costOf(weight: i32, weight0: i32, weight1: i32): f32 {
  const lighter = min(weight0, weight1) as f32;
  const heavier = max(weight0, weight1) as f32;
  const least = LEAST_SHARE * ((weight + weight0 + weight1) as f32);
  const balance = lighter < least ? (lighter * lighter * lighter) / (least * least) : lighter;
  return ((weight as f32) + 0.5) / (balance * heavier);
}

/** One that leaves all of a graph in part 1. */
export function newSeparator(graph: Graph): Separator {
  const separator = newRecord<Separator>();
  separator.sides = filledBytes(graph.n, 1);
  separator.vertices = newInts(graph.n + 1);
  separator.weight1 = graph.totalWeight;
  return separator;
}

export function freeSeparator(separator: Separator): void {
  free(separator.sides);
  free(separator.vertices);
  free(separator);
}

/** Makes `kept` the cheaper of the two, and `other` the dearer. */
export function keepCheaper(kept: Separator, other: Separator): void {
  if (!(other.cost < kept.cost)) return;
  for (let offset: usize = 0; offset < offsetof<Separator>(); offset += 4) {
    const word = load<i32>(changetype<usize>(kept) + offset);
    store<i32>(changetype<usize>(kept) + offset, load<i32>(changetype<usize>(other) + offset));
    store<i32>(changetype<usize>(other) + offset, word);
  }
}

/** How many vertices a finished search had visited when its queue was the cheapest separator. */
export function bestQueueOf(search: Search): i32 {
  const graph = search.graph;
  const weights = graph.weights;
  const queue = search.queue;
  let least: f32 = Infinity;
  let best = 0;
  let visited = 0;
  let unreached = graph.totalWeight;
  for (let head = 0, tail = 0; head < graph.n; head++) {
    for (const reached = search.reached[head]; tail < reached; tail++) unreached -= weights[queue[tail]];
    visited += weights[queue[head]];
    const cost = costOf(graph.totalWeight - visited - unreached, visited, unreached);
    if (!(cost < least)) continue;
    least = cost;
    best = head + 1;
  }
  return best;
}

/** Takes the queue that a search had once it had visited so many vertices. */
export function takeQueue(separator: Separator, search: Search, visited: i32): void {
  const graph = search.graph;
  const queue = search.queue;
  separator.count = visited > 0 ? search.reached[visited - 1] - visited : 0;
  separator.weight = separator.weight0 = 0;
  memory.fill(changetype<usize>(separator.sides), 1, graph.n);
  for (let k = 0; k < visited; k++) {
    separator.sides[queue[k]] = 0;
    separator.weight0 += graph.weights[queue[k]];
  }
  for (let k = 0; k < separator.count; k++) {
    const v = queue[visited + k];
    separator.vertices[k] = v;
    separator.sides[v] = BETWEEN;
    separator.weight += graph.weights[v];
  }
  separator.weight1 = graph.totalWeight - separator.weight0 - separator.weight;
}

/** Puts each of n vertices on the side of its group. */
export function project(fine: Separator, coarse: Separator, groupOf: Ints, n: i32): void {
  const sides = fine.sides;
  const vertices = fine.vertices;
  let count = 0;
  for (let v = 0; v < n; v++) {
    const side = coarse.sides[groupOf[v]];
    sides[v] = side;
    vertices[count] = v;
    count += side >> 1;
  }
  fine.count = count;
  fine.weight = coarse.weight;
  fine.weight0 = coarse.weight0;
  fine.weight1 = coarse.weight1;
}
