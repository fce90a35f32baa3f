/**
 * Conjugate gradients with one dispatch an iteration, for systems whose time would go to the dispatches themselves.
 *
 * It is the predict-and-recompute form (Chen and Carson, 2020), which needs one set of sums an iteration. Every
 * workgroup adds up the partial sums of the dispatch before, in the same order, so all find the same α and β. A thread
 * takes a row, and for q = Ap works out the new p of each neighbour from that one's old r, p, q and weight.
 *
 * A dispatch reads one frame and writes the other. A frame is a header, the partial sums, and those four values for
 * each row. Bytes for a row: 16 read and 16 written, 8 for x, and the matrix.
 */
import type { CgState } from '../../../device/contract.js';
import type { Block } from '../../../device/storage.js';
import { groupsFor, joined, type Kernel, reads, writes } from '../kernel.js';
import { TUNING } from '../tuning.js';
import { loopOperands, placeOf } from './cg-loop.js';
import { DOUBLES } from './doubles.js';
import type { Rowwise } from './product.js';
import { sharedTotal } from './totals.js';
import { weighing } from './vectors.js';

/** In a frame, in units of 16 bytes. The header has the progress and then the limits, and a workgroup leaves two. */
const SUMS_AT = 2;
const rowsAt = (): number => SUMS_AT + 2 * TUNING.fusedCgGroups;

export const frameBytes = (rows: number): number => 16 * (rowsAt() + rows);

/** Beyond its iterations, a batch takes a dispatch for its first product and one that tests the last residual. */
export const EXTRA_DISPATCHES = 2;

/** The phase says what a frame holds: r and p alone; also q and the sums; those after an iteration; or nothing. */
const CONSTANTS = /* wgsl */ `
const LOADED = 0u;
const MULTIPLIED = 1u;
const ITERATED = 2u;
const ENDED = 3u;`;

/** A predicted β below this is rounding error. Starting afresh from z loses nothing then. */
const LEAST_BETA = 2 ** -20;

/** Fills a frame for a batch of at most `times` iterations. */
export function loadKernel(state: CgState, frame: Block, times: number): Kernel {
  const { r, p, stop, iterations, maxIterations, target } = state;
  const weight = weighing(state.weight, 'f32', 'row');
  const operands = joined(weight, {
    arrays: { frame: writes(frame, 'vec4u'), r: reads(r, 'f32'), p: reads(p, 'f32'), bank: reads(stop.block, 'vec2u') },
    integers: {
      ...{ rows: r.length, rowsAt: rowsAt(), times },
      ...{ stopAt: placeOf(stop), iterationsAt: placeOf(iterations) },
      ...{ limitAt: placeOf(maxIterations), goalAt: placeOf(target) },
    },
    helpers: DOUBLES + CONSTANTS,
  });
  const body = /* wgsl */ `
  for (var row = group * THREADS + t; row < args.rows; row += groups * THREADS) {
    frame[args.rowsAt + row] = bitcast<vec4u>(vec4f(r[row], p[row], 0.0, ${weight.value}));
  }
  if (group + t > 0u) { return; }
  let count = toIndex(bank[args.iterationsAt]);
  frame[0] = vec4u(select(ENDED, LOADED, isZero(bank[args.stopAt])), count, 0u, 0u);
  frame[1] = vec4u(count + args.times, toIndex(bank[args.limitAt]), narrow(bank[args.goalAt]), 0u);`;
  return { ...operands, body, groups: groupsFor(r.length / TUNING.threads) };
}

const HELPERS = /* wgsl */ `
var<private> alpha: f32;
var<private> beta: f32;
var<private> isFirst: bool;

fn stateOf(row: u32) -> vec4f { return bitcast<vec4f>(before[args.rowsAt + row]); }

// The new r and p, from the old r, p, q and the weight.
fn advanced(old: vec4f) -> vec2f {
  let r = fma(-alpha, old.z, old.x);
  return select(vec2f(r, fma(beta, old.y, old.w * r)), old.xy, isFirst);
}

fn xOf(column: u32) -> f32 { return advanced(stateOf(column)).y; }`;

/** The columns of a sum are (p·q, r·Wr), (r·Wq, q·Wq) and (r·r, 0). */
const STEP = /* wgsl */ `
  let phase = before[0].x;
  let count = before[0].y;
  let limits = before[1];
  let isLeader = group + t == 0u;
  if (phase == ENDED) {
    if (isLeader) { after[0].x = ENDED; }
    return;
  }
  isFirst = phase == LOADED;
  if (phase != LOADED) {
    var share = mat3x2f();
    for (var k = t; k < groups; k += THREADS) {
      let four = bitcast<vec4f>(before[${SUMS_AT}u + 2u * k]);
      share += mat3x2f(four.xy, four.zw, bitcast<vec2f>(before[${SUMS_AT + 1}u + 2u * k].xy));
    }
    let sums = everyone(t, share);
    let rz = sums[0].y;
    var stop = 0u;
    if (phase == ITERATED) {
      if (isLeader) { logNorm(count, sums[2].x); }
      stop = stopAfter(sums[2].x, rz, bitcast<f32>(limits.z), count >= limits.y);
    }
    if (stop == 0u) { stop = unlessPositive(sums[0].x); }
    if (stop != 0u || count == limits.x) {
      for (var row = group * THREADS + t; row < args.tasks; row += groups * THREADS) {
        residual[row] = stateOf(row).x;
        direction[row] = stateOf(row).y;
      }
      if (isLeader) {
        report(stop, count);
        after[0].x = ENDED;
      }
      return;
    }
    alpha = rz / sums[0].x;
    let predicted = fma(alpha, fma(alpha, sums[1].y, -2.0 * sums[1].x), rz) / rz;
    beta = select(predicted, 0.0, predicted < ${LEAST_BETA});
  }
  var tally = mat3x2f();
  for (var task = group * THREADS + t; task < args.tasks; task += groups * THREADS) {
    let row = rowOf(task);
    let old = stateOf(row);
    let x = solution[row];
    let q = sumOf(task);
    let r = advanced(old).x;
    let p = advanced(old).y;
    after[args.rowsAt + row] = bitcast<vec4u>(vec4f(r, p, q, old.w));
    solution[row] = select(fma(alpha, old.y, x), x, isFirst);
    tally += mat3x2f(p * q, (old.w * r) * r, (old.w * r) * q, (old.w * q) * q, r * r, 0.0);
  }
  let own = total(t, tally);
  if (t > 0u) { return; }
  after[${SUMS_AT}u + 2u * group] = bitcast<vec4u>(vec4f(own[0], own[1]));
  after[${SUMS_AT + 1}u + 2u * group] = bitcast<vec4u>(vec4f(own[2], 0.0, 0.0));
  if (group > 0u) { return; }
  after[0] = vec4u(select(ITERATED, MULTIPLIED, isFirst), count + u32(!isFirst), 0u, 0u);
  after[1] = limits;`;

/** One dispatch of a batch. The first product has the code of all others, so the bits do not depend on the batches. */
export function stepKernel(rowwise: Rowwise, state: CgState, before: Block, after: Block): Kernel {
  const { tasks } = rowwise;
  const operands = joined(rowwise, loopOperands(state), {
    arrays: { before: reads(before, 'vec4u'), after: writes(after, 'vec4u') },
    integers: { tasks, rowsAt: rowsAt() },
    helpers: CONSTANTS + sharedTotal(TUNING.threads, 'mat3x2f') + HELPERS,
  });
  const tiles = Math.ceil(tasks / TUNING.threads);
  const groups = Math.ceil(tiles / Math.ceil(tiles / TUNING.fusedCgGroups));
  return { ...operands, body: STEP, groups, touchesSlots: true };
}
