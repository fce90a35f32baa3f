/** Graphs as compressed rows, and the small operations on arrays that their kernels share. */
import { type Ints, newInts } from '../../runtime/kernels/arrays';
import { allocate, free } from '../../runtime/kernels/heap';
import { absent, newRecord, spanOf } from './sweep';

export type Bytes = StaticArray<u8>;

/** The neighbours of v are `adjacent[ptr[v]]` up to `adjacent[ptr[v + 1]]`. They may include v itself. */
@unmanaged
export class Graph {
  n: i32;
  ptr: Ints;
  adjacent: Ints;
  /** The rows of the matrix that each vertex stands for, and their sum. */
  weights: Ints;
  totalWeight: i32;
  /** Beside `adjacent`, in a coarsened graph: the edges that each one stands for. */
  edgeWeights: Ints;

  // @inline
  get edges(): i32 {
    return this.ptr[this.n];
  }

  /** The vertices of one step of a sweep. */
  get span(): i32 {
    return spanOf(this.n, this.edges);
  }

  // @inline
  degree(v: i32): i32 {
    return this.ptr[v + 1] - this.ptr[v];
  }
}

/** A graph that is yet to get its arrays. */
export function newGraph(): Graph {
  return newRecord<Graph>();
}

/** The pattern of a square matrix, on its own arrays. */
export function patternGraph(n: i32, ptr: Ints, adjacent: Ints): Graph {
  const graph = newGraph();
  graph.n = n;
  graph.ptr = ptr;
  graph.adjacent = adjacent;
  graph.weights = filledInts(n, 1);
  graph.totalWeight = n;
  graph.edgeWeights = absent<Ints>();
  return graph;
}

export function freeGraph(graph: Graph): void {
  free(graph.ptr);
  free(graph.adjacent);
  free(graph.weights);
  free(graph.edgeWeights);
  free(graph);
}

/** The same array from an index on. */
// @inline
export function startingAt(array: Ints, index: i32): Ints {
  return changetype<Ints>(changetype<usize>(array) + ((index as usize) << 2));
}

export function fill(array: Ints, length: i32, value: i32): void {
  if (value === 0 || value === -1) memory.fill(changetype<usize>(array), value as u8, (length as usize) << 2);
  else for (let k = 0; k < length; k++) array[k] = value;
}

export function filledInts(length: i32, value: i32): Ints {
  const array = newInts(length);
  fill(array, length, value);
  return array;
}

/** The arrays may overlap. */
// @inline
export function copyInts(to: Ints, from: Ints, length: i32): void {
  memory.copy(changetype<usize>(to), changetype<usize>(from), (length as usize) << 2);
}

export function filledBytes(length: i32, value: u8): Bytes {
  const address = allocate(length);
  memory.fill(address, value, length);
  return changetype<Bytes>(address);
}

/** Turns the lengths in `ptr[1]` to `ptr[n]` into the ends of consecutive lists, and returns the last. */
export function accumulate(ptr: Ints, n: i32): i32 {
  let sum = 0;
  ptr[0] = 0;
  for (let k = 1; k <= n; k++) {
    sum += ptr[k];
    ptr[k] = sum;
  }
  return sum;
}

/** A permutation of the 32-bit numbers that looks random. */
// @inline
export function scramble(value: u32): u32 {
  const mixed = (value ^ (value >> 16)) * 0x7feb352d;
  const again = (mixed ^ (mixed >> 15)) * 0x846ca68b;
  return again ^ (again >> 16);
}
