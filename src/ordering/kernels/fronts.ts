/**
 * Joins the vertices of an elimination tree into fronts (Duff and Reid, 1983; Ashcraft and Grimes, 1989), and numbers
 * those in a postorder that keeps the stack of update matrices small (Liu, 1986). A front is known by its top vertex
 * until it has a number. Each pass reads a few words for each vertex.
 */
import { type Ints, newInts, newReals, type Reals } from '../../runtime/kernels/arrays';
import { free } from '../../runtime/kernels/heap';
import { Next, newTask, type Task } from '../../runtime/kernels/tasks';
import { Total } from '../abi';
import { accumulate, fill, filledInts, type Graph } from './graph';
import { inOrder, NONE, Phased, spanOf } from './sweep';
import { eliminationFlops, type Tree, trapezoid } from './tree';

/**
 * Nanoseconds on the CPU: to store a zero and solve with it, for each of its products, for a front, and for an entry of
 * an update matrix. A mesh then stores a tenth more than its entries. Half or twice any of them changed no time by 3%.
 */
const ZERO_COST: f64 = 10;
const PRODUCT_COST: f64 = 0.1;
const FRONT_COST: f64 = 150;
const ASSEMBLY_COST: f64 = 2.5;

/**
 * A front that takes in a parent of far fewer pivots, as along a band, only puts its assembly off. Beyond this ratio of
 * their pivots, its zeros weigh that much more.
 */
const CHAIN_RATIO: f64 = 8;

/** Roots, and siblings that update all the rows of their parent, share a front up to this many pivots. */
const SIBLING_PIVOTS = 6;

@unmanaged
class Amalgamation extends Phased {
  n: i32;
  weights: Ints;
  tree: Tree;
  pivots: Ints;
  /** A higher vertex of the same front, or the vertex itself for the top. */
  tops: Ints;
  /** The fronts in each subtree, and later the end of the numbers that its children have yet to take. */
  sizes: Ints;
  /** The child that goes first, and the most that the stack holds for a subtree. */
  firstChild: Ints;
  peaks: Reals;
  numbers: Ints;
  /** The top of the latest front that could share with a sibling. */
  sibling: i32;
  /** The results. `starts` is the first position of each of the graph's vertices. */
  pivotPtr: Ints;
  rowPtr: Ints;
  parent: Ints;
  first: Ints;
  starts: Ints;
  totals: Reals;
}

/** The update rows of the front whose top is j. */
// @inline
function rowsOf(task: Amalgamation, j: i32): i32 {
  return task.tree.counts[j] - task.weights[task.tree.vertices[j]];
}

// @inline
function triangle(rows: f64): f64 {
  return 0.5 * rows * (rows + 1);
}

/** Joins each vertex to its parent where that stores no zero. */
function joinExactly(task: Amalgamation, from: i32, to: i32): void {
  const tree = task.tree;
  for (let j = from; j < to; j++) {
    const parent = tree.parents[j];
    const pivots = task.pivots[j] + task.weights[tree.vertices[j]];
    const joins = parent < task.n && task.pivots[parent] === 0 && rowsOf(task, j) === tree.counts[parent];
    task.totals[Total.Entries] += trapezoid(task.weights[tree.vertices[j]], rowsOf(task, j));
    task.pivots[j] = pivots;
    task.tops[j] = joins ? parent : j;
    if (joins) task.pivots[parent] = pivots;
  }
}

function findTops(task: Amalgamation, from: i32, to: i32): void {
  const tops = task.tops;
  for (let j = task.n - 1 - from; j > task.n - 1 - to; j--) tops[j] = tops[tops[j]];
}

/** Joins each front to its parent where the zeros cost less than a front and the assembly of its update matrix. */
function joinCheaply(task: Amalgamation, from: i32, to: i32): void {
  for (let j = from; j < to; j++) {
    const parent = task.tops[task.tree.parents[j]];
    if (task.tops[j] !== j || parent === task.n) continue;
    const rows = rowsOf(task, j) as f64;
    const size = (task.pivots[parent] + rowsOf(task, parent)) as f64;
    const zeros = (task.pivots[j] as f64) * (size - rows);
    const weight = max(1, (task.pivots[j] as f64) / (CHAIN_RATIO * (task.pivots[parent] as f64)));
    if (weight * zeros * (ZERO_COST + PRODUCT_COST * size) > FRONT_COST + ASSEMBLY_COST * triangle(rows)) continue;
    task.pivots[parent] += task.pivots[j];
    task.tops[j] = parent;
  }
}

/** Lone rows, and the rays of a star, would each cost a front. */
function joinSiblings(task: Amalgamation, from: i32, to: i32): void {
  const tree = task.tree;
  for (let j = from; j < to; j++) {
    const parent = tree.parents[j];
    if (task.tops[j] !== j || task.pivots[j] >= SIBLING_PIVOTS) continue;
    if (parent < task.n && rowsOf(task, j) !== tree.counts[parent]) continue;
    const last = task.sibling;
    task.sibling = j;
    if (last === NONE || tree.parents[last] !== parent || task.pivots[last] + task.pivots[j] > SIBLING_PIVOTS) continue;
    task.pivots[j] += task.pivots[last];
    task.tops[last] = j;
  }
}

/** The child whose subtree needs the most stack beyond its own update matrix goes first. */
function measureSubtrees(task: Amalgamation, from: i32, to: i32): void {
  const peaks = task.peaks;
  for (let j = from; j < to; j++) {
    if (task.tops[j] !== j) continue;
    const parent = task.tops[task.tree.parents[j]];
    const update = triangle(rowsOf(task, j));
    const child = task.firstChild[j];
    // Until now `peaks[j]` is the sum of its children's update matrices.
    peaks[j] = max(peaks[j] + update, child === NONE ? 0 : peaks[child]);
    peaks[parent] += update;
    task.sizes[parent] += ++task.sizes[j];
    const rival = task.firstChild[parent];
    if (rival === NONE || peaks[j] - update > peaks[rival] - triangle(rowsOf(task, rival))) task.firstChild[parent] = j;
  }
}

function numberFronts(task: Amalgamation, from: i32, to: i32): void {
  const sizes = task.sizes;
  for (let j = task.n - 1 - from; j > task.n - 1 - to; j--) {
    if (task.tops[j] !== j) continue;
    const parent = task.tops[task.tree.parents[j]];
    const above = task.numbers[parent];
    const size = sizes[j];
    const goesFirst = above !== NONE && task.firstChild[parent] === j;
    if (!goesFirst) sizes[parent] -= size;
    const first = goesFirst ? task.first[above] : sizes[parent];
    const f = first + size - 1;
    task.numbers[j] = sizes[j] = f;
    task.first[f] = first;
    task.parent[f] = above;
    task.pivotPtr[f + 1] = task.pivots[j];
    task.rowPtr[f + 1] = rowsOf(task, j);
  }
}

function sumFronts(task: Amalgamation, from: i32, to: i32): void {
  const totals = task.totals;
  for (let f = from; f < to; f++) {
    const pivots = task.pivotPtr[f + 1] as f64;
    const rows = task.rowPtr[f + 1] as f64;
    totals[Total.Pivots] += pivots;
    totals[Total.Rows] += rows;
    totals[Total.Stored] += trapezoid(pivots, rows);
    totals[Total.Flops] += eliminationFlops(pivots, rows);
    totals[Total.Largest] = max(totals[Total.Largest], pivots + rows);
    totals[Total.Stacked] += triangle(rows);
    totals[Total.Stack] = max(totals[Total.Stack], totals[Total.Stacked]);
    for (let c = f - 1; c >= task.first[f]; c = task.first[c] - 1)
      totals[Total.Stacked] -= triangle(task.rowPtr[c + 1]);
  }
}

/** Vertices fill their fronts from the end, so that they keep their order. */
function placeVertices(task: Amalgamation, from: i32, to: i32): void {
  const ends = task.pivots;
  for (let j = task.n - 1 - from; j > task.n - 1 - to; j--) {
    const top = task.tops[j];
    const v = task.tree.vertices[j];
    if (top === j) ends[j] = task.pivotPtr[task.numbers[j] + 1];
    ends[top] -= task.weights[v];
    task.starts[v] = ends[top];
  }
}

function step(task: Amalgamation): Next {
  const n = task.n;
  const span = spanOf(n, n);
  switch (task.phase++) {
    case 0:
      task.pivots = filledInts(n, 0);
      task.tops = newInts(n + 1);
      task.tops[n] = n;
      return inOrder(task, n, span, joinExactly);
    case 1:
    case 4:
      return inOrder(task, n, span, findTops);
    case 2:
      return inOrder(task, n, span, joinCheaply);
    case 3:
      task.sibling = NONE;
      return inOrder(task, n, span, joinSiblings);
    case 5:
      task.sizes = filledInts(n + 1, 0);
      task.firstChild = filledInts(n + 1, NONE);
      task.peaks = newReals(n + 1);
      fill(changetype<Ints>(task.peaks), 2 * n + 2, 0);
      return inOrder(task, n, span, measureSubtrees);
    case 6:
      free(task.peaks);
      task.totals[Total.Fronts] = task.sizes[n];

      task.numbers = newInts(n + 1);
      task.numbers[n] = NONE;
      return inOrder(task, n, span, numberFronts);
    case 7:
      return inOrder(task, task.totals[Total.Fronts] as i32, span, sumFronts);
    case 8:
      accumulate(task.pivotPtr, task.totals[Total.Fronts] as i32);
      accumulate(task.rowPtr, task.totals[Total.Fronts] as i32);
      return inOrder(task, n, span, placeVertices);
  }
  free(task.pivots);
  free(task.tops);
  free(task.sizes);
  free(task.firstChild);
  free(task.numbers);
  return Next.Done;
}

/** The arrays have room for one more than the graph's vertices, and `totals` starts as zeros. */
export function amalgamation(
  graph: Graph,
  tree: Tree,
  pivotPtr: Ints,
  rowPtr: Ints,
  parent: Ints,
  first: Ints,
  starts: Ints,
  totals: Reals,
): Task {
  const task = newTask<Amalgamation>(step);
  task.n = graph.n;
  task.weights = graph.weights;
  task.tree = tree;
  task.pivotPtr = pivotPtr;
  task.rowPtr = rowPtr;
  task.parent = parent;
  task.first = first;
  task.starts = starts;
  task.totals = totals;
  return task;
}
