import type { BackendTraits } from '../../device/traits.js';
import { DTYPES } from '../../matrix/dtype.js';

export const CPU: BackendTraits = {
  name: 'cpu',
  dtypes: DTYPES,
  isHost: true,
  runsOnRanks: true,
  tooManyBytes: Infinity,
  costs: {
    product: [0.0005, 0.5],
    vectors: [0.0005, 1.3],
    transfer: [0.01, 0.5],
    multigrid: { setup: [2.5, 60], cycle: [0.01, 3.6] },
    factors: {
      analysis: [0.3, 70],
      storage: [0.2, 12],
      solve: [0.05, 1.6],
      flopsPerMs: 1.7e7,
      mostBytes: 3.9 * 2 ** 30,
    },
  },
};
