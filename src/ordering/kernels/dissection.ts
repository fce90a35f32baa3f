/**
 * Nested dissection (George, 1973): a separator is ordered after its two parts, which are independent tasks. Minimum
 * degree orders the small parts, and then each separator given what its parts have left, so the elimination tree is
 * found on all threads too. Each task owns a range of the tree's vertices, which it rearranges.
 */
import { type Ints, newInts } from '../../runtime/kernels/arrays';
import { free } from '../../runtime/kernels/heap';
import { Next, newTask, spawn, type Task } from '../../runtime/kernels/tasks';
import { bisection, bisectionBySearch } from './bisection';
import type { Cliques } from './elements';
import { type Bytes, copyInts, filledBytes, filledInts, freeGraph, type Graph, newGraph, startingAt } from './graph';
import { minimumDegree, minimumDegreeOfPart } from './minimum-degree';
import { subgraph } from './quotient';
import type { Clique } from './quotient-graph';
import { freeSeparator, keepCheaper, newSeparator, type Separator } from './separator';
import { absent, first, inOrder, isPresent, NONE, newRecord, Phased, spanOf } from './sweep';
import type { Tree } from './tree';

/** A part of this many vertices is never dissected, and one of more than the second number always is. */
const SMALL_PART = 150;
const LARGE_PART = 8000;
/**
 * Between them it is if the cube of the last separator's weight is this many times the edges. That leaves parts of
 * some 5000 vertices in a plane mesh and 200 in a solid one, below which a level saved less time than it took.
 */
const LEAST_CUBE: f32 = 12;
/** Searches of the graph itself find the diagonal separators of grids. They go on while they are this near the best. */
const SEARCH_MARGIN: f32 = 1.05;
/** A second search saves 5% of the flops, which repays it in solid meshes and not in plane ones. */
const SECOND_SEARCH_CUBE: f32 = 150;
/** A separator is of use if its lighter part has 1/16 of the graph's weight, or 16 times its own. */
const USEFUL_RATIO = 16;

@unmanaged
class Part {
  count: i32;
  /** Its graph, if it is to be dissected, and the numbers that its vertices have in that. */
  graph: Graph;
  numbers: Ints;
  left: Cliques;
}

@unmanaged
class Dissection extends Phased {
  whole: Graph;
  tree: Tree;
  isEliminated: Bytes;
  /** Vertex v of `graph` is `tree.vertices[start + v]` of the whole. */
  graph: Graph;
  start: i32;
  left: Cliques;
  separator: Separator;
  /** How many searches are tried, and the separator that they give. */
  searches: i32;
  searched: Separator;
  /** The vertices sorted by side, a copy of the task's range, and where the next vertex of each side goes. */
  members: Ints;
  labels: Ints;
  places: Ints;
  part0: Part;
  part1: Part;
  between: i32;
}

function sortBySide(task: Dissection, from: i32, to: i32): void {
  const order = startingAt(task.tree.vertices, task.start);
  const sides = task.separator.sides;
  for (let v = from; v < to; v++) {
    const place = task.places[sides[v]]++;
    task.members[place] = v;
    order[place] = task.labels[v];
  }
}

function startSorting(task: Dissection): Next {
  const n = task.graph.n;
  const sides = task.separator.sides;
  let count = 0;
  for (let v = 0; v < n; v++) count += sides[v] & 1;
  task.between = task.separator.count;
  task.part0.count = n - count - task.between;
  task.part1.count = count;
  task.members = newInts(2 * n + 3);
  task.labels = startingAt(task.members, n);
  task.places = startingAt(task.labels, n);
  task.places[0] = 0;
  task.places[1] = task.part0.count;
  task.places[2] = n - task.between;
  copyInts(task.labels, startingAt(task.tree.vertices, task.start), n);
  return inOrder(task, n, spanOf(n, 0), sortBySide);
}

/** The cube of the separator's weight for each edge: about the flops at stake for each unit of work here. */
function cubeOf(task: Dissection): f32 {
  const weight = task.separator.weight as f32;
  return (weight * weight * weight) / ((task.graph.edges as f32) + (task.graph.n as f32));
}

/** Starts to make the graph of a part, unless the part is not worth dissecting. */
function extract(task: Dissection, part: Part, offset: i32): void {
  const graph = task.graph;
  const isThin = task.separator.weight > 0 && cubeOf(task) < LEAST_CUBE;
  if (part.count <= (isThin ? LARGE_PART : SMALL_PART)) return;
  const members = startingAt(task.members, offset);
  part.numbers = filledInts(graph.n, NONE);
  for (let k = 0; k < part.count; k++) part.numbers[members[k]] = k;
  part.graph = newGraph();
  spawn(subgraph(graph, members, part.count, part.numbers, part.graph));
}

function ordering(task: Dissection, offset: i32, count: i32, cliques: Clique, left: Cliques): Task {
  return minimumDegreeOfPart(task.whole, task.tree, task.start + offset, count, task.isEliminated, cliques, left);
}

function orderPart(task: Dissection, part: Part, offset: i32): void {
  free(part.numbers);
  part.left = newRecord<Cliques>();
  if (!isPresent(part.graph)) {
    spawn(ordering(task, offset, part.count, absent<Clique>(), part.left));
    return;
  }
  const child = newDissection(task.whole, task.tree, task.isEliminated, task.searches);
  child.graph = part.graph;
  child.start = task.start + offset;
  child.left = part.left;
  spawn(child);
}

/** Frees a part, and returns its cliques before some others. */
function takeCliques(part: Part, others: Clique): Clique {
  let joined = others;
  for (let clique = part.left.first; isPresent(clique); ) {
    const next = clique.next;
    clique.next = joined;
    joined = clique;
    clique = next;
  }
  free(part.left);
  free(part);
  return joined;
}

/** Returns whether the better of the separators is of use. */
function chooseSeparator(task: Dissection): bool {
  const separator = task.separator;
  if (task.searches) {
    const isNear = task.searched.cost < SEARCH_MARGIN * separator.cost;
    keepCheaper(separator, task.searched);
    task.searches = !isNear ? 0 : cubeOf(task) > SECOND_SEARCH_CUBE ? 2 : 1;
    freeSeparator(task.searched);
  }
  const lighter = min(separator.weight0, separator.weight1);
  return lighter > task.graph.totalWeight / USEFUL_RATIO || lighter / USEFUL_RATIO > separator.weight;
}

function step(task: Dissection): Next {
  const graph = task.graph;
  switch (task.phase++) {
    case 0:
      task.part0 = newRecord<Part>();
      task.part1 = newRecord<Part>();
      task.separator = newSeparator(graph);
      spawn(bisection(graph, task.separator));
      if (!task.searches) return Next.Again;
      task.searched = newSeparator(graph);
      return first(bisectionBySearch(graph, task.searched, task.searches));
    case 1:
      if (chooseSeparator(task)) return startSorting(task);
      task.between = graph.n;
      return Next.Again;
    case 2:
      extract(task, task.part0, 0);
      extract(task, task.part1, task.part0.count);
      return Next.Again;
    case 3:
      freeSeparator(task.separator);
      free(task.members);
      if (graph !== task.whole) freeGraph(graph);
      orderPart(task, task.part0, 0);
      orderPart(task, task.part1, task.part0.count);
      return Next.Again;
    case 4: {
      const offset = task.part0.count + task.part1.count;
      const cliques = takeCliques(task.part0, takeCliques(task.part1, absent<Clique>()));
      return first(ordering(task, offset, task.between, cliques, task.left));
    }
  }
  if (!isPresent(task.left)) free(task.isEliminated);
  return Next.Done;
}

function newDissection(whole: Graph, tree: Tree, isEliminated: Bytes, searches: i32): Dissection {
  const task = newTask<Dissection>(step);
  task.whole = whole;
  task.graph = whole;
  task.tree = tree;
  task.isEliminated = isEliminated;
  task.searches = searches;
  return task;
}

/** Fills a new tree, whose vertices are in ascending order. */
export function dissection(graph: Graph, tree: Tree): Task {
  return graph.n > 2 ? newDissection(graph, tree, filledBytes(graph.n, 0), 1) : minimumDegree(graph, tree);
}
