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
import type { HostCsr, Ints, Reals, ScratchPool } from './scratch.js';

export async function aggregate(
  scratch: ScratchPool,
  A: HostCsr,
  { scales, strongest }: RowMeasures<Reals>,
  links: Ints,
): Promise<Aggregates<Ints>> {
  const { rows, rowPtr } = A;
  const [states, roots, of] = [scratch.ints(Math.ceil(rows / 4), 0), scratch.ints(rows, -1), scratch.ints(rows)];
  const [bits, candidates] = [priorityBits(rows), scratch.ints(rows + 1)];
  await scratch.overRows('pickRoots', 2 ** bits, rowPtr, links, rows, bits, states, candidates);
  await scratch.overRows('claimNeighbours', rows, rowPtr, links, states, roots);
  await scratch.overRows('joinRoots', rows, A, scales, strongest, roots, of);
  const count = scratch.call('numberAggregates', rows, of, roots);
  scratch.free(states, roots, candidates);
  return { count, of };
}

/** Modified Gram-Schmidt in all aggregates at once: each inner product is a pass over the rows. */
export async function tentative(
  scratch: ScratchPool,
  dtype: DType,
  { count: groups, of }: Aggregates<Ints>,
  { count, blockSize, values: modes }: Modes<Reals>,
  fineSizes: Reals,
): Promise<Tentative<HostCsr, Reals>> {
  const [rows, cols] = [of.length * blockSize, groups * count];
  const T = scratch.allocateMatrix(rows, cols, rows * count);
  await scratch.overRows('layTentative', rows, of, blockSize, count, modes, T);

  const [coarse, sizes, firstSquares, sums] = [cols * count, cols, cols, cols].map((length) =>
    scratch.reals(length, 0),
  );
  const [R, before, found] = [coarse.view(), firstSquares.view(), sums.view()];
  const multiplyModes = (p: number, c: number): Promise<void> => {
    found.fill(0);
    return scratch.overRows('multiplyModes', rows, T, count, p, c, sums);
  };
  const dependent = (DEPENDENT_ROUNDINGS * epsilonOf(dtype)) ** 2;
  for (let c = 0; c < count; c++) {
    await multiplyModes(c, c);
    before.set(found);
    for (let p = 0; p < c; p++) {
      await multiplyModes(p, c);
      await scratch.overRows('subtractMode', rows, T, count, p, c, sums);
      for (let first = 0; first < cols; first += count) R[(first + p) * count + c] = found[first];
    }
    if (c > 0) await multiplyModes(c, c);
    for (let first = 0; first < cols; first += count) {
      const norm = found[first] > dependent * before[first] ? Math.sqrt(found[first]) : 0;
      R[(first + c) * count + c] = norm;
      found[first] = norm && 1 / norm;
    }
    await scratch.overRows('scaleMode', rows, T, c, sums, fineSizes, sizes);
  }
  scratch.free(firstSquares, sums);
  return { T: { ...T, entries: T.rowPtr.view()[rows] }, coarse: { count, blockSize: count, values: coarse }, sizes };
}
