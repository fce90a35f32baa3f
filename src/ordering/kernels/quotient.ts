/**
 * Graphs made from another: its vertices merged into groups, or some of them alone. Ranges of the new rows are made on
 * all threads, each at the offset that it would have if no edge were lost, and then moved together.
 */
import { type Ints, ints, newInts } from '../../runtime/kernels/arrays';
import { free, shrink } from '../../runtime/kernels/heap';
import { Next, newTask, type Task, threadScratch } from '../../runtime/kernels/tasks';
import { accumulate, copyInts, fill, filledInts, type Graph, startingAt } from './graph';
import { inOrder, inParallel, isPresent, NONE, Phased, STEP_WORK, spanOf } from './sweep';

@unmanaged
class Quotient extends Phased {
  source: Graph;
  result: Graph;
  /** The new number of each vertex of the source, or NONE to leave it out of a subgraph. */
  numbers: Ints;
  /** The source's vertex for each new one. In a contraction it is the first of a list that `nextMember` continues. */
  members: Ints;
  nextMember: Ints;
  weighsEdges: bool;
  /** Where each new row would start if no edge were lost. */
  bounds: Ints;
  span: i32;
}

function listMembers(task: Quotient, from: i32, to: i32): void {
  const source = task.source;
  const members = task.members;
  const bounds = task.bounds;
  const weights = task.result.weights;
  for (let v = from; v < to; v++) {
    const group = task.numbers[v];
    task.nextMember[v] = members[group];
    members[group] = v;
    bounds[group + 1] += source.degree(v);
    weights[group] += source.weights[v];
  }
}

/** Sums each group's edges in a dense array, and lists a neighbour when its sum leaves zero. */
function mergeRows(task: Quotient, from: i32, to: i32): void {
  const ptr = task.source.ptr;
  const adjacent = task.source.adjacent;
  const edgeWeights = task.source.edgeWeights;
  const numbers = task.numbers;
  const result = task.result;
  const sums = ints(threadScratch(8 * (result.n as u64) + 4));
  const list = startingAt(sums, result.n);
  fill(sums, result.n, 0);
  let end = task.bounds[from];
  for (let group = from; group < to; group++) {
    let count = 0;
    sums[group] = 1;
    for (let v = task.members[group]; v !== NONE; v = task.nextMember[v]) {
      for (let k = ptr[v], last = ptr[v + 1]; k < last; k++) {
        const other = numbers[adjacent[k]];
        const sum = sums[other];
        list[count] = other;
        count += i32(sum === 0);
        sums[other] = sum + (isPresent(edgeWeights) ? edgeWeights[k] : 1);
      }
    }
    sums[group] = 0;
    const neighbours = startingAt(result.adjacent, end);
    const weights = task.weighsEdges ? startingAt(result.edgeWeights, end) : list;
    for (let k = 0; k < count; k++) {
      const other = list[k];
      neighbours[k] = other;
      weights[k] = sums[other];
      sums[other] = 0;
    }
    end += count;
    result.ptr[group + 1] = end;
  }
}

function measureRows(task: Quotient, from: i32, to: i32): void {
  const source = task.source;
  let total = 0;
  for (let v = from; v < to; v++) {
    const member = task.members[v];
    task.bounds[v + 1] = source.degree(member);
    task.result.weights[v] = source.weights[member];
    total += source.weights[member];
  }
  task.result.totalWeight += total;
}

function filterRows(task: Quotient, from: i32, to: i32): void {
  const ptr = task.source.ptr;
  const adjacent = task.source.adjacent;
  const numbers = task.numbers;
  const kept = task.result.adjacent;
  let end = task.bounds[from];
  for (let v = from; v < to; v++) {
    const member = task.members[v];
    for (let k = ptr[member], last = ptr[member + 1]; k < last; k++) {
      const other = numbers[adjacent[k]];
      kept[end] = other;
      end += i32(other !== NONE);
    }
    task.result.ptr[v + 1] = end;
  }
}

function closeGap(task: Quotient, from: i32, to: i32): void {
  const result = task.result;
  const ptr = result.ptr;
  const start = task.bounds[from];
  const gap = start - ptr[from];
  if (gap === 0) return;
  const length = ptr[to] - start;
  copyInts(startingAt(result.adjacent, start - gap), startingAt(result.adjacent, start), length);
  if (task.weighsEdges) {
    copyInts(startingAt(result.edgeWeights, start - gap), startingAt(result.edgeWeights, start), length);
  }
  for (let v = from; v < to; v++) ptr[v + 1] -= gap;
}

function step(task: Quotient): Next {
  const result = task.result;
  const n = result.n;
  const merges = isPresent(task.nextMember);
  switch (task.phase++) {
    case 0:
      if (merges) return inOrder(task, task.source.n, spanOf(task.source.n, 0), listMembers);
      return inOrder(task, n, spanOf(n, 0), measureRows);
    case 1: {
      const room = accumulate(task.bounds, n);
      result.adjacent = newInts(room);
      if (task.weighsEdges) result.edgeWeights = newInts(room);
      // Each range of a contraction clears an array of n sums, which must cost little beside its edges.
      task.span = spanOf(n, room, merges ? max(STEP_WORK, n) : STEP_WORK);
      return inParallel(task, n, task.span, merges ? mergeRows : filterRows);
    }
    case 2:
      return inOrder(task, n, task.span, closeGap);
  }
  shrink(changetype<usize>(result.adjacent), 4 * (result.edges as u64));
  if (task.weighsEdges) shrink(changetype<usize>(result.edgeWeights), 4 * (result.edges as u64));
  if (merges) free(task.members);
  free(task.nextMember);
  free(task.bounds);
  return Next.Done;
}

function newQuotient(source: Graph, numbers: Ints, n: i32, result: Graph): Quotient {
  const task = newTask<Quotient>(step);
  task.source = source;
  task.numbers = numbers;
  task.result = result;
  task.bounds = filledInts(n + 1, 0);
  result.n = n;
  result.ptr = newInts(n + 1);
  result.ptr[0] = 0;
  result.weights = filledInts(n, 0);
  return task;
}

/** Makes `result` the graph of the n groups, with no edge twice and none from a group to itself. */
export function contraction(source: Graph, groupOf: Ints, n: i32, weighsEdges: bool, result: Graph): Task {
  const task = newQuotient(source, groupOf, n, result);
  task.members = filledInts(n, NONE);
  task.nextMember = newInts(source.n);
  task.weighsEdges = weighsEdges;
  result.totalWeight = source.totalWeight;
  return task;
}

/** Makes `result` the rows `members` of the source, with their neighbours renumbered or left out by `numbers`. */
export function subgraph(source: Graph, members: Ints, n: i32, numbers: Ints, result: Graph): Task {
  const task = newQuotient(source, numbers, n, result);
  task.members = members;
  return task;
}
