import type { BackendTraits } from '../../device/traits.js';
import { IN_NODE } from '../../matrix/platform.js';

export const WEBGPU: BackendTraits = {
  name: 'webgpu',
  dtypes: ['f32'],
  isHost: false,
  runsOnRanks: false,
  // Neither a buffer nor the CPU, which checks its solves, holds more.
  tooManyBytes: 2 ** 32,
  alternatives: IN_NODE ? { forType: 'cuda or cpu', forSize: 'cuda' } : { forType: 'cpu' },
  costs: { multigrid: [30, 150], iteration: [0.04, 0.003] },
};
