/**
 * Improves a separator by moves of single vertices (Fiduccia and Mattheyses, 1982; Ashcraft and Liu, 1994). A vertex
 * that moves into one part draws its neighbours in the other into the separator. A pass moves vertices into one part
 * only, the best first and also at a loss, and then returns to the cheapest separator that it saw.
 */
import { type Ints, newInts } from '../../runtime/kernels/arrays';
import { free } from '../../runtime/kernels/heap';
import { Next, newTask, Task } from '../../runtime/kernels/tasks';
import { fill, type Graph, startingAt } from './graph';
import { BETWEEN, costOf, LEAST_SHARE, type Separator } from './separator';
import { NONE, STEP_WORK } from './sweep';

/** Gains are sorted into this many stacks, one for each bit of a word. */
const BUCKETS = 64;
const BUCKET_OF_ZERO = 48;
/** The stacks hold this many entries for each vertex. A vertex is pushed anew when its gain rises. */
const ENTRIES_PER_VERTEX = 4;
/** A pass ends after about as many moves without a gain as the separator has vertices. More, or more passes, cut no fill. */
const LEAST_PATIENCE = 10;
const MOST_PATIENCE = 150;
const MOST_PASSES = 6;

@unmanaged
class Refinement extends Task {
  graph: Graph;
  separator: Separator;
  /** The part that grows in this pass. */
  growing: u8;
  passesLeft: i32;
  failedPasses: i32;
  /** By how much the separator's weight falls if a vertex moves. Shifted right, it is near that in mean vertices. */
  gains: Ints;
  gainShift: i32;
  /** The top entry of each stack, and a bit for each that is not empty. An entry is a vertex and the entry below. */
  tops: Ints;
  occupied: u64;
  entries: Ints;
  entryCount: i32;
  /** How many of the separator's vertices have their gains. Those that are drawn in join the end of its list. */
  rated: i32;
  moved: Ints;
  movedCount: i32;
  /** The weights of the separator and of the part that shrinks. */
  weight: i32;
  shrinking: i32;
  /** The counts at the cheapest separator, whose weights `separator` has. */
  bestCost: f32;
  bestMoved: i32;
  bestCount: i32;
  patience: i32;
}

// @inline
function push(state: Refinement, v: i32, gain: i32): void {
  const entry = state.entryCount;
  if (entry >= 2 * ENTRIES_PER_VERTEX * state.graph.n) return;
  const bucket = max(0, min((gain >> state.gainShift) + BUCKET_OF_ZERO, BUCKETS - 1));
  state.entries[entry] = v;
  state.entries[entry + 1] = state.tops[bucket];
  state.tops[bucket] = entry;
  state.entryCount = entry + 2;
  state.occupied |= (1 as u64) << bucket;
}

/** The separator's vertex of the greatest gain, or NONE. */
// @inline
function pop(state: Refinement): i32 {
  while (state.occupied) {
    const bucket = BUCKETS - 1 - (clz(state.occupied) as i32);
    const entry = state.tops[bucket];
    const below = state.entries[entry + 1];
    state.tops[bucket] = below;
    state.occupied ^= u64(below === NONE) << bucket;
    if (state.separator.sides[state.entries[entry]] === BETWEEN) return state.entries[entry];
  }
  return NONE;
}

function startPass(state: Refinement): void {
  const separator = state.separator;
  fill(state.tops, BUCKETS, NONE);
  state.occupied = 0;
  state.entryCount = state.rated = state.movedCount = state.bestMoved = 0;
  state.weight = separator.weight;
  state.shrinking = state.growing ? separator.weight0 : separator.weight1;
  state.bestCost = separator.cost;
  state.bestCount = separator.count;
  state.patience = min(separator.count + LEAST_PATIENCE, MOST_PATIENCE);
}

/** Finds the gain of the next vertex that was in the separator when the pass began. */
function rateNext(state: Refinement): i32 {
  const graph = state.graph;
  const sides = state.separator.sides;
  const v = state.separator.vertices[state.rated++];
  const other = state.growing ^ 1;
  let gain = graph.weights[v];
  for (let k = graph.ptr[v], end = graph.ptr[v + 1]; k < end; k++) {
    const u = graph.adjacent[k];
    gain -= graph.weights[u] & -i32(sides[u] === other);
  }
  state.gains[v] = gain;
  push(state, v, gain);
  return graph.degree(v);
}

/** Draws a vertex into the separator, which raises the gains of its neighbours there. */
function drawIn(state: Refinement, v: i32): i32 {
  const graph = state.graph;
  const adjacent = graph.adjacent;
  const weights = graph.weights;
  const separator = state.separator;
  const sides = separator.sides;
  const other = state.growing ^ 1;
  const weight = weights[v];
  const raised = startingAt(state.moved, state.movedCount);
  let count = 0;
  let gain = weight;
  sides[v] = state.growing;
  for (let k = graph.ptr[v], end = graph.ptr[v + 1]; k < end; k++) {
    const u = adjacent[k];
    const side = sides[u];
    gain -= weights[u] & -i32(side === other);
    raised[count] = u;
    count += side >> 1;
  }
  sides[v] = BETWEEN;
  for (let k = 0; k < count; k++) {
    const u = raised[k];
    state.gains[u] += weight;
    push(state, u, state.gains[u]);
  }
  state.gains[v] = gain;
  push(state, v, gain);
  separator.vertices[separator.count++] = v;
  state.rated++;
  state.weight += weight;
  state.shrinking -= weight;
  return graph.degree(v);
}

function move(state: Refinement, v: i32): i32 {
  const graph = state.graph;
  const separator = state.separator;
  const other = state.growing ^ 1;
  let work = 0;
  separator.sides[v] = state.growing;
  state.moved[state.movedCount++] = v;
  state.weight -= graph.weights[v];
  for (let k = graph.ptr[v], loss = graph.weights[v] - state.gains[v]; loss > 0; k++, work++) {
    const u = graph.adjacent[k];
    if (separator.sides[u] !== other) continue;
    work += drawIn(state, u);
    loss -= graph.weights[u];
  }
  const grown = graph.totalWeight - state.weight - state.shrinking;
  const cost = costOf(state.weight, grown, state.shrinking);
  if (cost < state.bestCost) {
    state.bestCost = cost;
    state.bestMoved = state.movedCount;
    state.bestCount = separator.count;
    separator.weight = state.weight;
    separator.weight0 = state.growing ? state.shrinking : grown;
    separator.weight1 = state.growing ? grown : state.shrinking;
  }
  return work;
}

/** Returns to the cheapest separator. */
function endPass(state: Refinement): void {
  const separator = state.separator;
  const sides = separator.sides;
  const vertices = separator.vertices;
  for (let k = state.bestMoved; k < state.movedCount; k++) sides[state.moved[k]] = BETWEEN;
  for (let k = state.bestCount; k < separator.count; k++) sides[vertices[k]] = state.growing ^ 1;
  let count = 0;
  for (let k = 0; k < state.bestCount; k++) {
    const v = vertices[k];
    vertices[count] = v;
    count += sides[v] >> 1;
  }
  separator.count = count;
  state.failedPasses = state.bestMoved > 0 ? 0 : state.failedPasses + 1;
  state.passesLeft--;
  state.growing ^= 1;
}

function step(state: Refinement): Next {
  const separator = state.separator;
  const least = (0.5 * LEAST_SHARE * (state.graph.totalWeight as f32)) as i32;
  for (let work = 0; work < STEP_WORK; work += 8) {
    if (state.rated < separator.count) {
      work += rateNext(state);
      continue;
    }
    const v = state.movedCount - state.bestMoved > state.patience || state.shrinking < least ? NONE : pop(state);
    if (v !== NONE) {
      work += move(state, v);
      continue;
    }
    endPass(state);
    if (state.failedPasses === 2 || state.passesLeft === 0) {
      free(state.gains);
      return Next.Done;
    }
    startPass(state);
  }
  return Next.Again;
}

export function refinement(graph: Graph, separator: Separator, passes: i32 = MOST_PASSES): Task {
  const state = newTask<Refinement>(step);
  const n = graph.n;
  state.graph = graph;
  state.separator = separator;
  state.passesLeft = passes;
  state.growing = u8(separator.weight1 < separator.weight0);
  state.gains = newInts((2 + 2 * ENTRIES_PER_VERTEX) * n + 1 + BUCKETS);
  state.moved = startingAt(state.gains, n);
  state.tops = startingAt(state.moved, n + 1);
  state.entries = startingAt(state.tops, BUCKETS);
  state.gainShift = max(0, 29 - clz(graph.totalWeight / n));
  startPass(state);
  return state;
}
