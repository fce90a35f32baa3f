/** What the kernels for whole iterations of CG share: its vectors, its stop tests, and what the driver is told. */
import { type CgState, Stop } from '../../../device/contract.js';
import type { Slot } from '../../../device/storage.js';
import { type Operands, writes } from '../kernel.js';
import { DOUBLES } from './doubles.js';

/** The tests of solvers/cg.ts. They look at bits, so that a NaN is seen. */
const HELPERS = /* wgsl */ `
fn isNumber(value: f32) -> bool { return (bitcast<u32>(value) << 1u) < 0xff000000u; }

fn unlessPositive(value: f32) -> u32 {
  return select(${Stop.breakdown}u, select(${Stop.indefinite}u, 0u, bitcast<i32>(value) > 0), isNumber(value));
}

fn normOf(rr: f32) -> f32 { return select(rr, sqrt(rr), isNumber(rr)); }

fn stopAfter(rr: f32, rz: f32, goal: f32, isAtLimit: bool) -> u32 {
  let stop = select(unlessPositive(rz), ${Stop.maxIterations}u, isAtLimit);
  return select(${Stop.diverged}u, select(stop, ${Stop.converged}u, normOf(rr) <= goal), isNumber(rr));
}

fn logNorm(count: u32, rr: f32) {
  bank[args.historyAt + (count - 1u) % args.historyCapacity] = widen(bitcast<u32>(normOf(rr)));
}

fn report(stop: u32, count: u32) {
  bank[args.stopAt] = fromIndex(stop);
  bank[args.iterationsAt] = fromIndex(count);
}`;

/** The index of a slot in `bank`. */
export const placeOf = (slot: Slot): number => slot.offset / 8;

/** All slots of the state lie in one block. */
export function loopOperands({ x, r, p, stop, iterations, history, historyCapacity }: CgState): Operands {
  return {
    arrays: {
      solution: writes(x, 'f32'),
      residual: writes(r, 'f32'),
      direction: writes(p, 'f32'),
      bank: writes(stop.block, 'vec2u'),
    },
    integers: {
      stopAt: placeOf(stop),
      iterationsAt: placeOf(iterations),
      historyAt: placeOf(history),
      historyCapacity,
    },
    helpers: DOUBLES + HELPERS,
  };
}
