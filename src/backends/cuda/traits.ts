import type { BackendTraits } from '../../device/traits.js';
import { DTYPES } from '../../matrix/dtype.js';

export const CUDA: BackendTraits = {
  name: 'cuda',
  dtypes: DTYPES,
  isHost: false,
  runsOnRanks: true,
  tooManyBytes: Infinity,
  costs: { multigrid: [5.5, 0.9], iteration: [0.01, 0.0045], onChip: [8e6, [0.0015, 0.002]] },
};
