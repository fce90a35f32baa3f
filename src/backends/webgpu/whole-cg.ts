/** CG with a diagonal preconditioner in kernels of its own: in one workgroup if it fits, or a dispatch an iteration. */
import type { CgState, Guard, WholeLoop } from '../../device/contract.js';
import type { Kernel } from './kernel.js';
import { EXTRA_DISPATCHES, frameBytes, loadKernel, stepKernel } from './kernels/cg-fused.js';
import { oneGroupCgKernel } from './kernels/cg-one-group.js';
import type { Rowwise } from './kernels/product.js';
import type { GpuMatrix } from './matrices/resident.js';
import type { Plan } from './plan.js';
import type { Pool } from './pool.js';
import type { Routines } from './routines.js';
import { TUNING } from './tuning.js';

/** What it needs of the back end. */
interface Resources {
  plan(guard?: Guard): Plan;
  readonly routines: Routines;
  readonly pool: Pool;
  readonly limits: GPUSupportedLimits;
}

function planOf(plan: Plan, ...kernels: Kernel[]): Plan {
  for (const kernel of kernels) plan.add(kernel);
  return plan;
}

function fused(rowwise: Rowwise, state: CgState, { plan, routines, pool }: Resources): WholeLoop {
  const [even, odd] = [0, 1].map(() => pool.allocate(frameBytes(rowwise.tasks)));
  const pair = routines.record(
    planOf(plan(), stepKernel(rowwise, state, even, odd), stepKernel(rowwise, state, odd, even)),
  );
  return {
    isOnChip: false,
    run(times: number): void {
      routines.submit({ state, even, times }, () => planOf(plan(), loadKernel(state, even, times)));
      pair.run(Math.ceil((times + EXTRA_DISPATCHES) / 2));
    },
    dispose(): void {
      pair.dispose();
      for (const frame of [even, odd]) pool.release(frame);
    },
  };
}

export function wholeCg(state: CgState, resources: Resources): WholeLoop | undefined {
  const { form, bytes } = state.matrix as GpuMatrix;
  const { rowwise } = form;
  const { stop, iterations, maxIterations, target, history } = state;
  const isOneBank = [iterations, maxIterations, target, history].every(({ block }) => block === stop.block);
  if (!rowwise?.tasks || !isOneBank) return undefined;
  const { plan, routines, limits } = resources;
  const kernelFor = oneGroupCgKernel(rowwise, state, limits);
  if (!kernelFor) {
    return bytes + 2 * frameBytes(rowwise.tasks) <= TUNING.fusedCgBytes ? fused(rowwise, state, resources) : undefined;
  }
  const planFor = (times: number): Plan => planOf(plan({ slot: stop, runWhile: 'zero' }), kernelFor(times));
  return {
    isOnChip: true,
    run: (times) => times > 0 && routines.submit({ state, times }, () => planFor(times)),
    dispose(): void {},
  };
}
