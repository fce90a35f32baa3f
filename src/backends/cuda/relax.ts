/** Launches of kernels/relax.cu. */
import type { Defect, Grid, Relax } from '../../device/commands.js';
import type { Span } from '../../device/storage.js';
import { Arguments } from './arguments.js';
import { THREADS, WARP } from './context.js';
import type { Plan } from './plan.js';
import { packOf } from './vectors.js';

/** As in relax.cu. */
const DEPTH = 8;
const FUSED_THREADS = 128;

/** A warp works on 2·DEPTH columns more than it finishes, so shorter chunks than this waste most of their work. */
const SHORTEST_CHUNK = 32;

/** Warps at the grid's edge are slower, and a few waves even that out: three were 6% faster than one. */
const WAVES = 3;

function passArguments(plan: Plan, { rhs, rows, cols, ld }: Grid, from: Span, to: Span): Arguments {
  return new Arguments().guard(plan.guard).pointers(from, to, rhs).ints(rows, cols, ld);
}

function planPass(plan: Plan, command: Relax, from: Span, to: Span, sweeps: number): void {
  const { rows, cols, omega } = command;
  if (sweeps <= 1) {
    const kernel = plan.kernel('relax', from.dtype, 'simple');
    const strips = Math.ceil(rows / THREADS);
    plan.add(kernel, strips * cols, passArguments(plan, command, from, to).doubles(omega).ints(sweeps, strips, 1));
    return;
  }
  const kernel = plan.kernel('relax', from.dtype, 'fused', FUSED_THREADS);
  const warpsPerBlock = FUSED_THREADS / WARP;
  const strips = Math.ceil(rows / (WARP * packOf(from.dtype) - 2 * DEPTH));
  const chunks = Math.max(1, Math.floor((WAVES * kernel.residentBlocks * warpsPerBlock) / strips));
  const chunkLength = Math.max(SHORTEST_CHUNK, Math.ceil(cols / chunks));
  const args = passArguments(plan, command, from, to).doubles(omega).ints(sweeps, strips, chunkLength);
  plan.add(kernel, (strips * Math.ceil(cols / chunkLength)) / warpsPerBlock, args);
}

/** Passes come in pairs, to the scratch grid and back, so that the result ends in x. */
export function planRelax(plan: Plan, command: Relax): void {
  const depth = command.kernel === 'simple' ? 1 : DEPTH;
  const planPair = (sweeps: number): void => {
    planPass(plan, command, command.x, command.scratch, Math.ceil(sweeps / 2));
    planPass(plan, command, command.scratch, command.x, Math.floor(sweeps / 2));
  };
  const [pairs, rest] = [Math.floor(command.sweeps / (2 * depth)), command.sweeps % (2 * depth)];
  if (pairs > 0) plan.repeat(pairs, () => planPair(2 * depth));
  if (rest > 0) planPair(rest);
}

export function planDefect(plan: Plan, command: Defect): void {
  const { x, scratch } = command;
  const strips = Math.ceil(command.ld / THREADS);
  const args = passArguments(plan, command, x, scratch).doubles(0).ints(0, strips, 1, scratch.length);
  plan.add(plan.kernel('relax', x.dtype, 'defect'), strips * command.cols, args);
}
