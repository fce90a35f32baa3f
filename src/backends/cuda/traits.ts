import type { BackendTraits } from '../../device/traits.js';
import { DTYPES } from '../../matrix/dtype.js';

/** On an H100. The analysis is the host's. */
const FACTORS = {
  analysis: [5, 70],
  storage: [8, 0.25],
  solve: [0.3, 0.012],
  flopsPerMs: 2.5e10,
  mostBytes: Infinity,
} as const;

/** `flopsPerMs` was measured on a card with so many multiprocessors, and so many singles in the time of one double. */
const MEASURED = { multiprocessors: 132, singlesPerDouble: 2 };

/** Beside the factors' own peak, the GPU holds whole panels, and the update matrices of two levels. */
const USABLE_MEMORY = 0.6;

export const CUDA: BackendTraits = {
  name: 'cuda',
  dtypes: DTYPES,
  isHost: false,
  runsOnRanks: true,
  memoryBytes: Infinity,
  tooManyBytes: Infinity,
  costs: {
    product: [0.004, 0.005],
    vectors: [0.011, 0.014],
    blocks: [0.06, 0.0004],
    transfer: [0.02, 1],
    onChip: { mostEntries: 2e6, iteration: [0.0015, 0.002] },
    multigrid: { setup: [3.5, 0.6], cycle: [0.16, 0.02] },
    factors: FACTORS,
  },
};

/** With what the factors cost on one card. */
export function traitsOf({ multiprocessors, singlesPerDouble }: typeof MEASURED, memoryBytes: number): BackendTraits {
  const speed = (multiprocessors / MEASURED.multiprocessors) * (MEASURED.singlesPerDouble / singlesPerDouble);
  const factors = { ...FACTORS, flopsPerMs: speed * FACTORS.flopsPerMs, mostBytes: USABLE_MEMORY * memoryBytes };
  return { ...CUDA, memoryBytes, costs: { ...CUDA.costs, factors } };
}
