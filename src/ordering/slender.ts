/**
 * A dissection cuts a slender body into slices, by separators of one size. Nested, most of those are eliminated between two
 * others. From the ends inwards each has only one neighbour left, which takes 7/19 of the work, but makes the tree deeper.
 */
import { inRanges, type Steps } from '../matrix/steps.js';
import type { Graph } from './graph.js';
import { treeOf } from './order.js';
import { HOST_STEP, type Workspace } from './workspace.js';

/** A separator may cut across if it has between these shares of the first one's vertices. */
const ACROSS = { least: 0.4, most: 2 };
/** The least shares that are tried. The best saved 28% of the operations on a beam of solid elements, and up to 11% on grids. */
const SHARES = [0.9, 0.7, ACROSS.least];
/** A body is slender if so many have this share. In a square or a cube, those after the first have half or less. */
const SLENDER = { separators: 5, share: 0.7 };
/** A separator ends where two subtrees each have this share of the vertices. */
const LEAST_PART = 1 / 32;

/** The vertices in each subtree of a forest in postorder. */
function* subtreeSizes(parents: Int32Array): Steps<Int32Array> {
  const sizes = new Int32Array(parents.length + 1);
  yield* inRanges(parents.length, HOST_STEP, (from, to) => {
    for (let k = from; k < to; k++) sizes[parents[k]] += ++sizes[k];
  });
  return sizes;
}

/** The children of a vertex whose subtrees hold at least `LEAST_PART` of its own. */
function partsBelow(sizes: Int32Array, parent: number): number[] {
  const parts: number[] = [];
  for (let child = parent - 1; child > parent - sizes[parent]; child -= sizes[child]) {
    if (sizes[child] >= LEAST_PART * sizes[parent]) parts.push(child);
  }
  return parts;
}

/** The separators that cut across the last tree of the forest, by their places in it. */
function* separatorsAcross(sizes: Int32Array, root: number): Steps<number[][]> {
  const separators: number[][] = [];
  for (const tops = [root]; tops.length > 0; ) {
    const [separator, first] = [[] as number[], separators.at(0)?.length];
    let parts = tops.splice(-1);
    while (parts.length === 1 && separator.length <= ACROSS.most * (first ?? HOST_STEP)) {
      separator.push(parts[0]);
      parts = partsBelow(sizes, parts[0]);
    }
    yield;
    if (parts.length < 2 || separator.length < ACROSS.least * (first ?? 0)) continue;
    separators.push(separator);
    tops.push(...parts);
  }
  return separators;
}

/** The vertices in the `nested` order, but for those at some of its places, which follow in the reverse of `reached`. */
function* withLast(nested: Int32Array, reached: Int32Array, places: readonly number[]): Steps<Int32Array> {
  const [isLast, order] = [new Uint8Array(nested.length), new Int32Array(nested.length)];
  for (const k of places) isLast[nested[k]] = 1;
  let [head, tail] = [0, order.length];
  yield* inRanges(order.length, HOST_STEP, (from, to) => {
    for (let k = from; k < to; k++) {
      if (!isLast[nested[k]]) order[head++] = nested[k];
      if (isLast[reached[k]]) order[--tail] = reached[k];
    }
  });
  return order;
}

/** The elimination tree with those separators last, in the reverse order of a search, if that takes fewer operations. */
export function* sweepSlender(work: Workspace, graph: Graph, tree: number): Steps<number> {
  const [{ kernels }, { address, n }] = [work, graph];
  if (n === 0) return tree;
  const sizes = yield* subtreeSizes(yield* work.readInts(kernels.parentsOf(tree), n));
  const separators = yield* separatorsAcross(sizes, n - 1);
  const withShare = (share: number): number[][] =>
    separators.filter(({ length }) => length >= share * separators[0].length);
  if (withShare(SLENDER.share).length < SLENDER.separators) return tree;

  const searched = work.ints(n);
  yield* work.run(kernels.orderBySearch(address, searched));
  const [nested, reached] = [yield* work.readInts(kernels.verticesOf(tree), n), yield* work.readInts(searched, n)];
  let best = tree;
  for (const share of SHARES) {
    const order = yield* withLast(nested, reached, withShare(share).flat());
    const swept = yield* treeOf(work, graph, yield* work.load(order));
    if (kernels.flopsOf(address, swept) < kernels.flopsOf(address, best)) best = swept;
  }
  return best;
}
