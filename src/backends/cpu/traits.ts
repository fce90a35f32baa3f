import type { BackendTraits } from '../../device/traits.js';
import { DTYPES } from '../../matrix/dtype.js';

export const CPU: BackendTraits = {
  name: 'cpu',
  dtypes: DTYPES,
  isHost: true,
  runsOnRanks: true,
  tooManyBytes: Infinity,
  costs: { multigrid: [15, 160], iteration: [0.001, 0.6] },
};
