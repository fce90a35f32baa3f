/** CG in one kernel: with the whole system on the chip if it fits, or else with its vectors there. */
import type { CgState, WholeLoop } from '../../../device/contract.js';
import { Arguments } from '../arguments.js';
import { Allocations } from '../matrices/base.js';
import { CudaCsr } from '../matrices/csr.js';
import type { Stream } from '../stream.js';
import { Chip, type Fitted, SUMS } from './chip.js';
import { fitSystem } from './system.js';
import { fitVectors } from './vectors.js';

/** As in exchange.cuh. */
const MAILBOX_BYTES = 32;

function program(allocations: Allocations, fitted: Fitted, state: CgState): WholeLoop {
  const { stream } = allocations;
  stream.clear(state.q.block);
  const [exchanges, mailboxes] = [4, 2 * SUMS * fitted.blocks * MAILBOX_BYTES].map((bytes) =>
    allocations.zeroed(bytes),
  );
  const prefix = new Arguments()
    .raw(fitted.args)
    .weight(state.weight)
    .pointers(state.x, state.r, state.p, state.q, exchanges, mailboxes)
    .pointers(state.stop, state.iterations, state.maxIterations, state.target, state.history)
    .ints(state.historyCapacity)
    .bytes();
  const launch = { cooperative: fitted.blocks > 1, ...fitted };
  return {
    isOnChip: true,
    run(times: number): void {
      stream.launch({ ...launch, args: new Arguments().raw(prefix).ints(times).bytes() });
    },
    dispose: () => allocations.dispose(),
  };
}

export async function onChipCg(stream: Stream, state: CgState): Promise<WholeLoop | undefined> {
  const { matrix, weight } = state;
  if (!(matrix instanceof CudaCsr) || !stream.context.attributes.cooperativeLaunch) return undefined;
  const chip = new Chip(new Allocations(stream), matrix);
  let result: WholeLoop | undefined;
  try {
    const fitted = (await fitSystem(chip)) ?? fitVectors(chip, typeof weight !== 'number');
    // The solver may have been disposed of during a wait, and its memory given to another.
    result = fitted && matrix.bytes > 0 ? program(chip.allocations, fitted, state) : undefined;
    return result;
  } finally {
    if (!result) chip.allocations.dispose();
  }
}
