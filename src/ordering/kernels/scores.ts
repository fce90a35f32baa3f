/** The variables of a quotient graph, in a doubly linked list for each score. The latest to join one leaves it first. */
import { newInts } from '../../runtime/kernels/arrays';
import { Elimination } from './elements';
import { type Node, nodeAt, putNode } from './quotient-graph';

@unmanaged
export class Scored extends Elimination {
  /** The first variable with each score. The lists end at `sentinel`, and none below `leastScore` has any. */
  buckets: usize;
  sentinel: Node;
  leastScore: i32;
  /** The address of the first node of the halo. */
  halo: usize;
}

// @inline
export function enqueue(state: Scored, node: Node, joined: i32): void {
  if (changetype<usize>(node) >= state.halo) {
    holdBack(state, node);
    return;
  }
  const score = scoreOf(node.degree, joined, node.weight);
  const bucket = state.buckets + ((score as usize) << 2);
  const next = nodeAt(bucket);
  node.next = next;
  node.link = bucket;
  next.link = changetype<usize>(node) + offsetof<Node>('next');
  putNode(bucket, node);
  state.leastScore = min(state.leastScore, score);
}

// @inline
export function dequeue(node: Node): void {
  putNode(node.link, node.next);
  node.next.link = node.link;
}

/** A node of the halo is in no bucket, and dequeuing it changes only the sentinel. */
// @inline
function holdBack(state: Scored, node: Node): void {
  node.next = state.sentinel;
  node.link = changetype<usize>(state.sentinel) + offsetof<Node>('next');
}

/**
 * The root of the fill that a variable would cause, `joined` of whose neighbours are in a clique already. Counting ¾ of
 * that clique, and dividing by the root of the weight, gave a fifth fewer flops than the degree on 16 test matrices.
 */
// @inline
function scoreOf(degree: i32, joined: i32, weight: i32): i32 {
  const fill = (degree as f32) * (degree as f32) - 0.75 * (joined as f32) * (joined as f32);
  return min(degree, sqrt<f32>(fill / sqrt<f32>(weight as f32)) as i32);
}

export function openBuckets(state: Scored): void {
  state.halo = changetype<usize>(state.node(state.count));
  state.sentinel = state.node(state.nodeCount);
  for (let index = 0; index < state.nodeCount; index++) state.remaining += state.node(index).weight;
  state.buckets = changetype<usize>(newInts(state.remaining + 1));
  for (let score = 0; score <= state.remaining; score++) putNode(state.buckets + 4 * score, state.sentinel);
  state.ring = newInts(state.nodeCount);
}

export function enqueueNodes(state: Scored, from: i32, to: i32): void {
  for (let index = from; index < to; index++) {
    const node = state.node(index);
    state.ring[index] = index;
    node.degree = min(node.degree, state.remaining - node.weight);
    enqueue(state, node, 0);
  }
}

/** Takes a variable of the least score. */
// @inline
export function takeLeast(state: Scored): Node {
  let score = state.leastScore;
  while (nodeAt(state.buckets + ((score as usize) << 2)) === state.sentinel) score++;
  state.leastScore = score;
  const node = nodeAt(state.buckets + ((score as usize) << 2));
  dequeue(node);
  return node;
}
