/**
 * The roots of aggregates where processes share the nodes. A sweep by priority would make them take turns, so the same
 * roots are found in rounds of two passes over the links, as CUDA's aggregate.cu finds them. Each pass keeps a list of
 * the nodes that it still has to visit.
 */
import { type Ghosts, priorityBits } from '../../device/sparse.js';
import { inRanges, type Steps } from '../../matrix/steps.js';
import type { HostCsr, Ints, ScratchPool } from './scratch.js';

/** An undecided node's key is its priority plus one. */
const OUT = 0;
const ROOT = 2 ** 32 - 1;

const NODES_PER_STEP = 2 ** 14;

/** The inverse of the kernels' `nodeOfPriority`. */
function priorityOf(node: number, bits: number): number {
  const [mask, shift] = [-1 >>> (32 - bits), (bits + 1) >> 1];
  let mixed = node & mask;
  mixed = Math.imul(mixed ^ (mixed >>> shift), 0x43021123) & mask;
  mixed = Math.imul(mixed ^ (mixed >>> shift), 0x1d69e2a5) & mask;
  return mixed ^ (mixed >>> shift);
}

function unsigned(array: Ints): Uint32Array {
  const { buffer, byteOffset, length } = array.view();
  return new Uint32Array(buffer, byteOffset, length);
}

/** The highest of `keys` at a node and its links. */
function highest(i: number, rowPtr: Int32Array, links: Int32Array, keys: Uint32Array): number {
  let key = keys[i];
  for (let k = rowPtr[i], end = rowPtr[i + 1]; k < end; k++) key = Math.max(key, keys[links[k]]);
  return key;
}

class Rounds {
  readonly keys: Ints;
  /** The highest key within one link. */
  readonly nearby: Ints;
  readonly #rowPtr: Ints;
  readonly #links: Ints;
  /** The nodes whose key can still change, and those whose `nearby` can. */
  #undecided: Int32Array = new Int32Array(0);
  #watching: Int32Array = new Int32Array(0);

  constructor(scratch: ScratchPool, A: HostCsr, links: Ints) {
    [this.keys, this.nearby] = [scratch.ints(A.rows, OUT), scratch.ints(A.rows, OUT)];
    this.#rowPtr = A.rowPtr;
    this.#links = links;
  }

  get isDone(): boolean {
    return this.#undecided.length === 0;
  }

  *seed({ own, first, total }: Ghosts): Steps {
    const [nodes, bits] = [new Int32Array(own), priorityBits(total)];
    let count = 0;
    this.#watching = new Int32Array(own);
    yield* inRanges(own, NODES_PER_STEP, (from, to) => {
      const [rowPtr, links, keys, all] = [this.#rowPtr.view(), this.#links.view(), unsigned(this.keys), this.#watching];
      for (let i = from; i < to; i++) {
        all[i] = i;
        let k = rowPtr[i];
        while (k < rowPtr[i + 1] && links[k] === i) k++;
        if (k === rowPtr[i + 1]) continue;
        keys[i] = priorityOf(first + i, bits) + 1;
        nodes[count++] = i;
      }
    });
    this.#undecided = nodes.subarray(0, count);
  }

  *spread(): Steps {
    const nodes = this.#watching;
    let count = 0;
    yield* inRanges(nodes.length, NODES_PER_STEP, (from, to) => {
      const [rowPtr, links, keys, nearby] = this.#views();
      for (let at = from; at < to; at++) {
        const i = nodes[at];
        nearby[i] = highest(i, rowPtr, links, keys);
        if (nearby[i] !== OUT && nearby[i] !== ROOT) nodes[count++] = i;
      }
    });
    this.#watching = nodes.subarray(0, count);
  }

  *decide(): Steps {
    const nodes = this.#undecided;
    let count = 0;
    yield* inRanges(nodes.length, NODES_PER_STEP, (from, to) => {
      const [rowPtr, links, keys, nearby] = this.#views();
      for (let at = from; at < to; at++) {
        const i = nodes[at];
        const key = highest(i, rowPtr, links, nearby);
        if (key === keys[i]) keys[i] = ROOT;
        else if (key === ROOT) keys[i] = OUT;
        else nodes[count++] = i;
      }
    });
    this.#undecided = nodes.subarray(0, count);
  }

  /** Leaves in `nearby` each node's root, or −1. */
  claim(own: number): Steps {
    return inRanges(own, NODES_PER_STEP, (from, to) => {
      const [[rowPtr, links, keys, nearby], roots] = [this.#views(), this.nearby.view()];
      for (let i = from; i < to; i++) {
        let root = keys[i] === ROOT ? i : -1;
        if (root < 0 && nearby[i] !== OUT) {
          for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) if (keys[links[k]] === ROOT) root = links[k];
        }
        roots[i] = root;
      }
    });
  }

  #views(): [rowPtr: Int32Array, links: Int32Array, keys: Uint32Array, nearby: Uint32Array] {
    return [this.#rowPtr.view(), this.#links.view(), unsigned(this.keys), unsigned(this.nearby)];
  }
}

/** For each node, the root that it is or is linked to, or −1. A ghost that has one stands for it. */
export async function rootsInRounds(
  scratch: ScratchPool,
  A: HostCsr,
  links: Ints,
  ghosts: Ghosts,
  run: (steps: Steps) => Promise<void>,
): Promise<Ints> {
  const rounds = new Rounds(scratch, A, links);
  await run(rounds.seed(ghosts));
  await ghosts.share(rounds.keys);
  while (await ghosts.any(!rounds.isDone)) {
    await run(rounds.spread());
    await ghosts.share(rounds.nearby);
    await run(rounds.decide());
    await ghosts.share(rounds.keys);
  }
  await run(rounds.claim(ghosts.own));
  await ghosts.share(rounds.nearby, (root, ghost) => (root < 0 ? -1 : ghost));
  scratch.free(rounds.keys);
  return rounds.nearby;
}
