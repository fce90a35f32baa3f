import type { BackendTraits } from '../../device/traits.js';
import { DTYPES } from '../../matrix/dtype.js';

export const CPU: BackendTraits = {
  name: 'cpu',
  dtypes: DTYPES,
  isHost: true,
  runsOnRanks: true,
  memoryBytes: 2 ** 32,
  tooManyBytes: Infinity,
  costs: {
    product: [0.0005, 0.6],
    stencilProduct: [0.0005, 0.3],
    vectors: [0.0005, 1.3],
    blocks: [0.02, 0.22],
    transfer: [0.01, 0.5],
    multigrid: { setup: [1.5, 70], cycle: [0.01, 3.7] },
    factors: {
      analysis: [0.8, 60],
      storage: [0.2, 12],
      solve: [0.05, 2.5],
      flopsPerMs: 1.7e7,
      mostBytes: 3.9 * 2 ** 30,
    },
  },
};
