import type { BackendTraits } from '../../device/traits.js';
import { IN_NODE } from '../../matrix/platform.js';

export const WEBGPU: BackendTraits = {
  name: 'webgpu',
  dtypes: ['f32'],
  isHost: false,
  runsOnRanks: false,
  // Neither a buffer nor the CPU, which checks its solves, holds more.
  memoryBytes: Infinity,
  tooManyBytes: 2 ** 32,
  alternatives: IN_NODE ? { forType: 'cuda or cpu', forSize: 'cuda' } : { forType: 'cpu' },
  costs: {
    product: [0.015, 0.002],
    vectors: [0.025, 0.007],
    blocks: [1, 0.002],
    transfer: [0.3, 2],
    multigrid: { setup: [20, 100], cycle: [0.5, 0.02] },
  },
};
