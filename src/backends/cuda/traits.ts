import type { BackendTraits } from '../../device/traits.js';
import { DTYPES } from '../../matrix/dtype.js';

export const CUDA: BackendTraits = {
  name: 'cuda',
  dtypes: DTYPES,
  isHost: false,
  runsOnRanks: true,
  tooManyBytes: Infinity,
  costs: {
    product: [0.004, 0.0025],
    vectors: [0.006, 0.014],
    transfer: [0.02, 1],
    onChip: { mostEntries: 8e6, iteration: [0.0015, 0.002] },
    multigrid: { setup: [4, 0.5], cycle: [0.1, 0.022] },
  },
};
