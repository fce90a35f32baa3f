/** Calls of `kernels/aggregate.ts`. */
import {
  type Aggregates,
  DEPENDENT_ROUNDINGS,
  type Modes,
  priorityBits,
  type RowMeasures,
  type Tentative,
} from '../../device/sparse.js';
import { type DType, epsilonOf } from '../../matrix/dtype.js';
import type { Steps } from '../../matrix/steps.js';
import type { HostCsr, Ints, Reals, ScratchPool } from './scratch.js';

/** For each node, the root that it is or is linked to, or −1. */
export function* findRoots(scratch: ScratchPool, { rows, rowPtr }: HostCsr, links: Ints): Steps<Ints> {
  const [states, roots] = [scratch.ints(Math.ceil(rows / 4), 0), scratch.ints(rows, -1)];
  const [bits, candidates] = [priorityBits(rows), scratch.ints(rows + 1)];
  yield* scratch.inOrder('pickRoots', 2 ** bits, rowPtr, links, rows, bits, states, candidates);
  yield* scratch.inOrder('claimNeighbours', rows, rowPtr, links, states, roots);
  scratch.free(states, candidates);
  return roots;
}

/** It uses `roots` up. */
export function* aggregate(
  scratch: ScratchPool,
  A: HostCsr,
  { scales, strongest }: RowMeasures<Reals>,
  roots: Ints,
): Steps<Aggregates<Ints>> {
  const of = scratch.ints(A.rows);
  yield* scratch.inParallel('joinRoots', A, scales, strongest, roots, of);
  const count = scratch.call('numberAggregates', A.rows, of, roots);
  scratch.free(roots);
  return { count, of };
}

/** Modified Gram-Schmidt in all aggregates at once: each inner product is a pass over the rows. */
export function* tentative(
  scratch: ScratchPool,
  dtype: DType,
  { count: groups, of }: Aggregates<Ints>,
  { count, blockSize, values: modes }: Modes<Reals>,
  fineSizes: Reals,
): Steps<Tentative<HostCsr, Reals>> {
  const [rows, cols] = [of.length * blockSize, groups * count];
  const T = scratch.allocateMatrix(rows, cols, rows * count);
  yield* scratch.inOrder('layTentative', rows, of, blockSize, count, modes, T);

  const [coarse, sizes, firstSquares, sums] = [cols * count, cols, cols, cols].map((length) =>
    scratch.reals(length, 0),
  );
  const [R, before, found] = [coarse.view(), firstSquares.view(), sums.view()];
  const multiplyModes = (p: number, c: number): Steps => {
    found.fill(0);
    return scratch.inOrder('multiplyModes', rows, T, count, p, c, sums);
  };
  const dependent = (DEPENDENT_ROUNDINGS * epsilonOf(dtype)) ** 2;
  for (let c = 0; c < count; c++) {
    yield* multiplyModes(c, c);
    before.set(found);
    for (let p = 0; p < c; p++) {
      yield* multiplyModes(p, c);
      yield* scratch.inParallel('subtractMode', T, count, p, c, sums);
      for (let first = 0; first < cols; first += count) R[(first + p) * count + c] = found[first];
    }
    if (c > 0) yield* multiplyModes(c, c);
    for (let first = 0; first < cols; first += count) {
      const norm = found[first] > dependent * before[first] ? Math.sqrt(found[first]) : 0;
      R[(first + c) * count + c] = norm;
      found[first] = norm && 1 / norm;
    }
    yield* scratch.inOrder('scaleMode', rows, T, c, sums, fineSizes, sizes);
  }
  scratch.free(firstSquares, sums);
  return { T: { ...T, entries: T.rowPtr.view()[rows] }, coarse: { count, blockSize: count, values: coarse }, sizes };
}
