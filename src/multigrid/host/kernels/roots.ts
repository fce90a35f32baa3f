/**
 * The roots of aggregates, in rounds. As in CUDA's aggregate.cu, a node that has the highest priority of all undecided
 * ones within two links becomes a root, and one that sees a root there drops out. Here a new root also puts the nodes
 * around it out at once, which spares most of them the look. Only a root of another process has to be looked for.
 *
 * A chunk keeps a list of the nodes that a pass still has to visit, at the place of its first node. Its tally is its length.
 */
import type { Ints } from '../../../runtime/kernels/arrays';

export type Keys = StaticArray<u32>;

/**
 * An undecided node's key is its priority plus two. A root's is `rootKey`: above all of those if roots are looked for,
 * and else 1. Along links that go one way only, looking too would put out nodes that no root reaches.
 */
const OUT: u32 = 0;

/** A permutation of the numbers of `bits` bits that looks random. */
// @inline
function priorityOf(node: u32, bits: u32): u32 {
  const mask = u32.MAX_VALUE >> (32 - bits);
  const shift = (bits + 1) >> 1;
  let mixed = node & mask;
  mixed = ((mixed ^ (mixed >> shift)) * 0x43021123) & mask;
  mixed = ((mixed ^ (mixed >> shift)) * 0x1d69e2a5) & mask;
  return mixed ^ (mixed >> shift);
}

// @inline
function keyAt(keys: Keys, link: usize): u32 {
  return keys[load<i32>(link)];
}

/** The highest of `keys` at a node and its links. Four links make a step, and the last may count twice. */
// @inline
function highest(i: i32, rowPtr: Ints, links: Ints, keys: Keys): u32 {
  const end = changetype<usize>(links) + 4 * rowPtr[i + 1];
  let link = changetype<usize>(links) + 4 * rowPtr[i];
  let key = keys[i];
  if (end - link < 16) {
    for (; link < end; link += 4) key = max(key, keyAt(keys, link));
    return key;
  }
  for (const last = end - 16; link < last; link += 16) {
    key = max(
      key,
      max(max(keyAt(keys, link), keyAt(keys, link + 4)), max(keyAt(keys, link + 8), keyAt(keys, link + 12))),
    );
  }
  link = end - 16;
  return max(
    key,
    max(max(keyAt(keys, link), keyAt(keys, link + 4)), max(keyAt(keys, link + 8), keyAt(keys, link + 12))),
  );
}

/** Node i is number `first` + i of all. Every node is watched, and the linked ones are undecided. */
export function seedKeys(
  from: i32,
  to: i32,
  rowPtr: Ints,
  links: Ints,
  first: u32,
  bits: u32,
  keys: Keys,
  undecided: Ints,
  watched: Ints,
  nearby: Keys,
): i32 {
  let next = from;
  for (let i = from; i < to; i++) {
    let k = rowPtr[i];
    const end = rowPtr[i + 1];
    // Mostly one of the first two entries is a link, so it needs no search.
    if (end - k < 2 || ((links[k] ^ i) | (links[k + 1] ^ i)) === 0) while (k < end && links[k] === i) k++;
    keys[i] = k < end ? priorityOf(first + i, bits) + 2 : OUT;
    nearby[i] = OUT;
    watched[i] = i;
    undecided[next] = i;
    next += i32(k < end);
  }
  return next - from;
}

/** `nearby` is the highest key within one link. A node is watched while that can change. */
export function spreadKeys(
  from: i32,
  count: i32,
  rowPtr: Ints,
  links: Ints,
  rootKey: u32,
  keys: Keys,
  nearby: Keys,
  watched: Ints,
): i32 {
  let next = from;
  for (let at = from; at < from + count; at++) {
    const i = watched[at];
    if (nearby[i] === rootKey) continue;
    const key = highest(i, rowPtr, links, keys);
    nearby[i] = key;
    watched[next] = i;
    next += i32(key !== OUT) & i32(key !== rootKey);
  }
  return next - from;
}

/** New roots stay in the list. Unless all nodes look, only those do that are the highest within one link. */
export function decideRoots(
  from: i32,
  count: i32,
  rowPtr: Ints,
  links: Ints,
  rootKey: u32,
  keys: Keys,
  nearby: Keys,
  undecided: Ints,
  allLook: bool,
): i32 {
  let next = from;
  for (let at = from; at < from + count; at++) {
    const i = undecided[at];
    const own = keys[i];
    undecided[next] = i;
    next += i32(own !== OUT);
    if ((i32(nearby[i] === own) | i32(allLook)) & i32(own !== OUT)) {
      const key = highest(i, rowPtr, links, nearby);
      keys[i] = select(rootKey, select(OUT, own, key === rootKey), key === own);
    }
  }
  return next - from;
}

/** Takes the new roots off the list. All threads that write to one key write the same. */
export function surroundRoots(
  from: i32,
  count: i32,
  rowPtr: Ints,
  links: Ints,
  rootKey: u32,
  keys: Keys,
  nearby: Keys,
  undecided: Ints,
): i32 {
  let next = from;
  for (let at = from; at < from + count; at++) {
    const i = undecided[at];
    if (keys[i] !== rootKey) {
      undecided[next++] = i;
      continue;
    }
    nearby[i] = rootKey;
    for (let k = rowPtr[i], end = rowPtr[i + 1]; k < end; k++) {
      const j = links[k];
      if (j === i) continue;
      nearby[j] = rootKey;
      keys[j] = select(rootKey, OUT, keys[j] === rootKey);
      const last = changetype<usize>(links) + 4 * rowPtr[j + 1];
      for (let link = changetype<usize>(links) + 4 * rowPtr[j]; link < last; link += 4) {
        keys[load<i32>(link)] = select(rootKey, OUT, keyAt(keys, link) === rootKey);
      }
    }
  }
  return next - from;
}

/** For each node, the root that it is or is linked to, or −1. */
export function claimNodes(from: i32, to: i32, rowPtr: Ints, links: Ints, rootKey: u32, keys: Keys, roots: Ints): void {
  for (let i = from; i < to; i++) {
    let root = -1;
    for (let k = rowPtr[i], end = rowPtr[i + 1]; k < end; k++)
      root = select(links[k], root, keys[links[k]] === rootKey);
    roots[i] = select(i, root, keys[i] === rootKey);
  }
}
