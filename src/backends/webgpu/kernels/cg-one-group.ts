/**
 * Conjugate gradients for a system that one workgroup can hold, with many iterations in a dispatch. A thread keeps x, r
 * and the weight of its rows in registers, and p lies in workgroup memory, so only the matrix is read, from the cache.
 */

import type { CgState } from '../../../device/contract.js';
import { lanesFor } from '../../../device/lanes.js';
import { joined, type Kernel } from '../kernel.js';
import { TUNING } from '../tuning.js';
import { loopOperands } from './cg-loop.js';
import type { Rowwise } from './product.js';
import { unrolled } from './text.js';
import { sharedTotal } from './totals.js';
import { weighing } from './vectors.js';

const FEWEST_THREADS = 64;

/** Workgroup memory beside p and the 8 bytes of each thread's sums. */
const FIXED_BYTES = 512;

const HELPERS = /* wgsl */ `
fn xOf(column: u32) -> f32 { return resident[column]; }

fn keep(row: u32, ownX: f32, ownR: f32, ownP: f32) {
  solution[row] = ownX;
  residual[row] = ownR;
  direction[row] = ownP;
}`;

/** Both inner products of r come from one place in the code, so a solve has the same bits however it is batched. */
function iterations(share: number, weight: (k: number) => string): string {
  const each = (text: (k: number) => string): string => unrolled(share, text);
  const live = (k: number, value: string): string => `select(0.0, ${value}, isLive${k})`;
  return /* wgsl */ `
  ${each((k) => `let isLive${k} = t + ${k}u * THREADS < args.tasks;`)}
  ${each((k) => `let task${k} = min(t + ${k}u * THREADS, args.tasks - 1u);\nlet row${k} = rowOf(task${k});`)}
  ${each((k) => `let w${k} = ${weight(k)};`)}
  ${each((k) => `var x${k} = solution[row${k}];\nvar r${k} = residual[row${k}];\nvar p${k} = direction[row${k}];`)}
  var count = args.iterations;
  var stop = 0u;
  var rz = 0.0;
  loop {
    var squares = vec2f();
    ${each((k) => `squares += vec2f(${live(k, `r${k} * r${k}`)}, ${live(k, `(w${k} * r${k}) * r${k}`)});`)}
    let sums = everyone(t, squares);
    if (count > args.iterations) {
      let beta = sums.y / rz;
      ${each((k) => `p${k} = fma(beta, p${k}, w${k} * r${k});`)}
      if (t == 0u) { logNorm(count, sums.x); }
      stop = stopAfter(sums.x, sums.y, args.goal, count >= args.maxIterations);
      if (stop != 0u || count - args.iterations == args.times) { break; }
    }
    rz = sums.y;
    ${each((k) => `if (isLive${k}) { resident[row${k}] = p${k}; }`)}
    workgroupBarrier();
    ${each((k) => `let q${k} = sumOf(task${k});`)}
    let pq = everyone(t, vec2f(${unrolled(share, (k) => live(k, `p${k} * q${k}`), ' + ')}, 0.0)).x;
    stop = unlessPositive(pq);
    if (stop != 0u) { break; }
    let alpha = rz / pq;
    ${each((k) => `x${k} = fma(alpha, p${k}, x${k});\nr${k} = fma(-alpha, q${k}, r${k});`)}
    count++;
  }
  ${each((k) => `if (isLive${k}) { keep(row${k}, x${k}, r${k}, p${k}); }`)}
  if (t == 0u) { report(stop, count); }`;
}

/** The kernel, as a function of the most iterations that it makes, unless the system does not fit. */
export function oneGroupCgKernel(
  rowwise: Rowwise,
  state: CgState,
  limits: GPUSupportedLimits,
): ((times: number) => Kernel) | undefined {
  const { iterations: before, maxIterations } = state;
  const { tasks } = rowwise;
  const allowed = Math.min(limits.maxComputeInvocationsPerWorkgroup, limits.maxComputeWorkgroupSizeX, 1024);
  const threads = lanesFor(Math.max(FEWEST_THREADS, tasks / 2), 2 ** Math.floor(Math.log2(allowed)));
  const share = Math.ceil(tasks / threads);
  const bytes = (4 * share + 8) * threads + FIXED_BYTES;
  if (share > TUNING.oneGroupCgRows || bytes > limits.maxComputeWorkgroupStorageSize) return undefined;
  const weight = (k: number): ReturnType<typeof weighing> => weighing(state.weight, 'f32', `row${k}`);
  const operands = joined(rowwise, weight(0), loopOperands(state), {
    integers: { tasks, iterations: before, maxIterations },
    factors: { goal: { sign: 1, numerator: state.target } },
    helpers: `var<workgroup> resident: array<f32, ${share * threads}>;${sharedTotal(threads, 'vec2f')}${HELPERS}`,
  });
  const body = iterations(share, (k) => weight(k).value);
  return (times) => ({ ...joined(operands, { integers: { times } }), body, threads, groups: 1, touchesSlots: true });
}
