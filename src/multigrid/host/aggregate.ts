/** Calls of `kernels/roots.ts` and `kernels/aggregate.ts`. */
import { type Aggregates, type Ghosts, priorityBits, type RowMeasures } from '../../device/sparse.js';
import type { Steps } from '../../matrix/steps.js';
import {
  type Argument,
  accumulate,
  type HostCsr,
  type Ints,
  type Loop,
  type Reals,
  type ScratchPool,
} from './scratch.js';

/** These rounds settle all but a few hundredths of the nodes, without any looking for a root. */
const QUICK_ROUNDS = 2;

/** For each node, the root that it is or is linked to, or −1. A ghost that has one stands for it. */
export async function findRoots(
  scratch: ScratchPool,
  { rows, entries, rowPtr }: HostCsr,
  links: Ints,
  run: (steps: Steps<number>) => Promise<number>,
  ghosts?: Ghosts,
): Promise<Ints> {
  const { own = rows, first = 0, total = rows } = ghosts ?? {};
  const [keys, nearby, undecided, watched] = [rows, rows, own, own].map((length) => scratch.ints(length));
  const [deciding, spreading] = [scratch.loop(own, entries), scratch.loop(own, entries)];
  const { perChunk } = spreading;
  spreading.tallies.view().set(spreading.tallies.view().map((_, chunk) => Math.min(perChunk, own - chunk * perChunk)));
  let left = own;
  // The nodes that are watched are those around the undecided ones.
  const pass = (name: string, loop: Loop, ...rest: Argument[]): Promise<number> =>
    run(
      scratch.inParallel(
        name,
        { ...loop, size: Math.min(entries, left * (entries / own) ** 2) },
        rowPtr,
        links,
        ...rest,
      ),
    );
  const rootKey = ghosts ? 2 ** 32 - 1 : 1;
  left = await pass('seedKeys', deciding, first, priorityBits(total), keys, undecided, watched, nearby);
  await ghosts?.share(keys);
  for (let round = 0; await (ghosts?.any(left > 0) ?? left > 0); round++) {
    await pass('spreadKeys', spreading, rootKey, keys, nearby, watched);
    await ghosts?.share(nearby);
    await pass('decideRoots', deciding, rootKey, keys, nearby, undecided, Boolean(ghosts) && round >= QUICK_ROUNDS);
    left = await pass('surroundRoots', deciding, rootKey, keys, nearby, undecided);
    await ghosts?.share(keys);
  }
  const roots = nearby;
  await run(scratch.inParallel('claimNodes', deciding, rowPtr, links, rootKey, keys, roots));
  await ghosts?.share(roots, (root, ghost) => (root < 0 ? -1 : ghost));
  scratch.free(keys, undecided, watched, deciding.tallies, spreading.tallies);
  return roots;
}

/** It overwrites and frees `roots`. */
export function* aggregate(
  scratch: ScratchPool,
  A: HostCsr,
  { scales, strongest }: RowMeasures<Reals>,
  roots: Ints,
): Steps<Aggregates<Ints>> {
  const [of, loop] = [scratch.ints(A.rows), scratch.loop(A.rows, A.rows)];
  const count = yield* scratch.inParallel('joinRoots', loop, A, scales, strongest, roots, of);
  accumulate(loop);
  yield* scratch.inParallel('numberAggregates', loop, of, roots);
  yield* scratch.inParallel('renameAggregates', loop, of, roots);
  scratch.free(roots, loop.tallies);
  return { count, of };
}
