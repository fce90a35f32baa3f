/** Launches of kernels/aggregate.cu. */
import {
  type Aggregates,
  DEPENDENT_ROUNDINGS,
  type Ghosts,
  type Modes,
  priorityBits,
  type RowMeasures,
  type Tentative,
} from '../../../device/sparse.js';
import { bytesOf, epsilonOf } from '../../../matrix/dtype.js';
import { Arguments } from '../arguments.js';
import { transpose } from './rearrange.js';
import type { DeviceArray, DeviceCsr, ScratchPool } from './scratch.js';

/** The rounds that are enqueued before the host first asks whether nodes are left, and between later questions. */
const ROUNDS = { first: 6, later: 3 };

export async function aggregate(
  scratch: ScratchPool,
  A: DeviceCsr,
  { scales, strongest }: RowMeasures<DeviceArray>,
  links: DeviceArray,
  ghosts?: Ghosts,
): Promise<Aggregates<DeviceArray>> {
  const [keys, nearby, of] = [0, 1, 2].map(() => scratch.indices(A.rows));
  const lastRound = scratch.allocations.zeroed(4);
  const pass = (name: string, round = 0): void =>
    scratch.overRows(`aggregate.${name}`, { ...A, colIdx: links.block }, (args) =>
      args
        .pointers(keys.block, nearby.block, lastRound)
        .ints(round, priorityBits(ghosts?.total ?? A.rows), ghosts?.first ?? 0),
    );
  pass('seedKeys');
  await ghosts?.share(keys);
  for (let round = 1, asksAfter = ROUNDS.first; ; round++) {
    pass('spreadKeys', round);
    await ghosts?.share(nearby);
    pass('decideRoots', round);
    await ghosts?.share(keys);
    if (round < asksAfter) continue;
    const goesOn = (await scratch.read(lastRound, new Uint32Array(1)))[0] === round;
    if (!(await (ghosts?.any(goesOn) ?? goesOn))) break;
    asksAfter += ROUNDS.later;
  }
  pass('findRoots');
  await ghosts?.share(nearby, (root, ghost) => root && ghost + 1);

  const numbers = scratch.indices(A.rows + 1).block;
  const join = (args: Arguments): Arguments =>
    args.pointers(scales.block, strongest.block, nearby.block, of.block, numbers);
  scratch.overRows('aggregate.joinRoots', A, join);
  const { sum: count } = await scratch.scan(numbers, A.rows);
  scratch.overRows('aggregate.numberAggregates', A, join, 1);
  scratch.free(keys, nearby, lastRound, numbers);
  return { count, of };
}

export async function hasStrays(
  scratch: ScratchPool,
  A: DeviceCsr,
  { scales, strongest }: RowMeasures<DeviceArray>,
  links: DeviceArray,
  { of }: Aggregates<DeviceArray>,
  share: number,
): Promise<boolean> {
  const found = scratch.allocations.zeroed(4);
  scratch.overRows('aggregate.findStrays', A, (args) =>
    args.pointers(scales.block, strongest.block, links.block, of.block).doubles(share).pointers(found),
  );
  const [flag] = await scratch.read(found, new Uint32Array(1));
  scratch.free(found);
  return flag !== 0;
}

export async function tentative(
  scratch: ScratchPool,
  { count: groups, of }: Aggregates<DeviceArray>,
  { count, blockSize, values: modes }: Modes<DeviceArray>,
  fineSizes: DeviceArray,
): Promise<Tentative<DeviceCsr, DeviceArray>> {
  const [nodes, rows, cols] = [of.length, of.length * blockSize, groups * count];
  const nodePtr = scratch.indices(nodes + 1).block;
  const tentativeArguments = (G?: DeviceCsr, T?: DeviceCsr): Arguments =>
    new Arguments()
      .pointers(of.block)
      .ints(nodes, blockSize, count)
      .pointers(nodePtr, G?.colIdx, modes?.block, T?.rowPtr, T?.colIdx, T?.values);
  scratch.launch('aggregate.markMembers', nodes, tentativeArguments());
  const { sum: joined } = await scratch.scan(nodePtr, nodes);
  const G = scratch.allocateMatrix(
    { rows: nodes, cols: groups, entries: joined, longestRow: 1, rowPtr: nodePtr },
    false,
  );
  const rowPtr = scratch.indices(rows + 1).block;
  const T = scratch.allocateMatrix({ rows, cols, entries: joined * blockSize * count, longestRow: count, rowPtr });
  scratch.launch('aggregate.layTentative', rows + 1, tentativeArguments(G, T));

  const members = await transpose(scratch, G);
  const coarse = { length: cols * count, block: scratch.allocations.zeroed(cols * count * bytesOf(scratch.dtype)) };
  const sizes = scratch.numbers(cols);
  scratch.overRows('aggregate.orthonormalize', members, (args) =>
    args
      .ints(blockSize, count)
      .pointers(rowPtr, T.values, fineSizes.block)
      .doubles((DEPENDENT_ROUNDINGS * epsilonOf(scratch.dtype)) ** 2)
      .pointers(coarse.block, sizes.block),
  );
  scratch.free(G, members);
  return { T, coarse: { count, blockSize: count, values: coarse }, sizes };
}
