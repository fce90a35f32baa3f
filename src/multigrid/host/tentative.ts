/** Calls of `kernels/tentative.ts`. */
import { type Aggregates, DEPENDENT_ROUNDINGS, type Modes, type Tentative } from '../../device/sparse.js';
import { type DType, epsilonOf } from '../../matrix/dtype.js';
import type { Steps } from '../../matrix/steps.js';
import { accumulate, type HostCsr, type Ints, type Reals, type ScratchPool } from './scratch.js';
import { transpose } from './transpose.js';

export function* tentative(
  scratch: ScratchPool,
  dtype: DType,
  { count: groups, of }: Aggregates<Ints>,
  { count, blockSize, values: modes }: Modes<Reals>,
  fineSizes: Reals,
): Steps<Tentative<HostCsr, Reals>> {
  const [nodes, rows, cols] = [of.length, of.length * blockSize, groups * count];
  const overNodes = scratch.loop(nodes, rows * count);
  const joined = yield* scratch.inParallel('countMembers', overNodes, of);
  accumulate(overNodes);
  const T = scratch.allocateMatrix(rows, cols, joined * blockSize * count);
  const G = scratch.allocatePattern(nodes, groups, joined);
  yield* scratch.inParallel('layTentative', overNodes, of, blockSize, count, modes, G, T);

  const members = yield* transpose(scratch, G);
  const [coarse, sizes] = [scratch.reals(cols * count), scratch.reals(cols)];
  const overGroups = scratch.loop(groups, T.entries * count);
  const dependent = (DEPENDENT_ROUNDINGS * epsilonOf(dtype)) ** 2;
  const given = [members, T, blockSize, count, dependent, fineSizes];
  yield* scratch.inParallel('orthonormalize', overGroups, ...given, coarse, sizes);
  scratch.free(G, members, overNodes.tallies, overGroups.tallies);
  return { T, coarse: { count, blockSize: count, values: coarse }, sizes };
}
