/** The kernels of orderings and of the analysis. `module.ts` has their types as the host sees them. */
import type { Ints } from '../../runtime/kernels/arrays';
import { type Graph, scramble } from './graph';
import type { Lists } from './lists';
import { NONE, newRecord } from './sweep';

import type { Tree } from './tree';
import type { Groups } from './twins';

export * from '../../runtime/kernels/exports';
export { dissection } from './dissection';
export { amalgamation } from './fronts';
export { freeGraph, newGraph, patternGraph } from './graph';
export { prediction } from './growth';
export { listing, permuted } from './lists';
export { keepPivots, newSizes, takeLogarithms } from './logarithms';
export { matching } from './matching';
export { minimumDegree } from './minimum-degree';
export { contraction, subgraph } from './quotient';
export { rowFinding } from './rows';
export { orderBySearch } from './search';
export { symmetrization } from './symmetry';
export { flopsOf, freeTree, newTree, treeBuilding } from './tree';

export { twinSearch } from './twins';

export function edgesOf(graph: Graph): i32 {
  return graph.n > 0 ? graph.edges : 0;
}

export function rowPtrOf(graph: Graph): Ints {
  return graph.ptr;
}

export function colIdxOf(graph: Graph): Ints {
  return graph.adjacent;
}

export function verticesOf(tree: Tree): Ints {
  return tree.vertices;
}

export function parentsOf(tree: Tree): Ints {
  return tree.parents;
}

export function newGroups(groupOf: Ints): Groups {
  const groups = newRecord<Groups>();
  groups.groupOf = groupOf;
  return groups;
}

export function countOf(groups: Groups): i32 {
  return groups.count;
}

export function newLists(): Lists {
  return newRecord<Lists>();
}

export function ptrOf(lists: Lists): Ints {
  return lists.ptr;
}

export function sourceOf(lists: Lists): Ints {
  return lists.source;
}

export function indexOf(lists: Lists): Ints {
  return lists.index;
}

/** Adds to `counts[b]` the vertices whose degrees have b bits. */
export function countDegrees(graph: Graph, counts: Ints): void {
  for (let v = 0; v < graph.n; v++) counts[32 - clz(graph.degree(v))]++;
}

/** Lists the vertices of up to `most` neighbours and then the others, numbers the former, and returns their count. */
export function splitByDegree(graph: Graph, most: i32, members: Ints, numbers: Ints): i32 {
  let count = 0;
  for (let v = 0, last = graph.n; v < graph.n; v++) {
    const isSparse = graph.degree(v) <= most;
    numbers[v] = isSparse ? count : NONE;
    members[isSparse ? count++ : --last] = v;
  }
  return count;
}

export function countUp(array: Ints, from: i32, to: i32): void {
  for (let k = from; k < to; k++) array[k] = k;
}

/** Replaces a range of indices by their entries in a table. */
export function lookUp(indices: Ints, table: Ints, from: i32, to: i32): void {
  for (let k = from; k < to; k++) indices[k] = table[indices[k]];
}

/** Sets `inverse[permutation[k]] = k` in a range. */
export function invert(inverse: Ints, permutation: Ints, from: i32, to: i32): void {
  for (let k = from; k < to; k++) inverse[permutation[k]] = k;
}

/** Gives each of a range of vertices, in place of its group, the next positions of that group. */
export function takePositions(graph: Graph, groupOf: Ints, next: Ints, from: i32, to: i32): void {
  for (let v = from; v < to; v++) {
    const group = groupOf[v];
    groupOf[v] = next[group];
    next[group] += graph.weights[v];
  }
}

/** The share of some rows whose middle entry is far from that of the next row, as in a mesh that is numbered at random. */
export function scatterOf(graph: Graph, samples: i32, far: i32): f64 {
  const ptr = graph.ptr;
  let scattered = 0;
  for (let k = 0; k < samples; k++) {
    const v = (scramble(k) % (graph.n - 1)) as i32;
    if (graph.degree(v) === 0 || graph.degree(v + 1) === 0) continue;
    const middle = graph.adjacent[ptr[v] + graph.degree(v) / 2];
    scattered += i32(abs(graph.adjacent[ptr[v + 1] + graph.degree(v + 1) / 2] - middle) > far);
  }
  return (scattered as f64) / samples;
}
