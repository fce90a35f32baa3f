/** Sums over a workgroup, in a fixed order. All its threads call them, and thread 0 gets the result. */
import { pairwise } from './text.js';

/** How many threads take part in the first of the two rounds. Two rounds need two barriers, and a binary tree eight. */
const GATHERERS = 16;

/** `total`, for values of a floating-point type. */
export function singleTotal(threads: number, type = 'vec4f'): string {
  const gatherers = threads > 256 ? 2 * GATHERERS : GATHERERS;
  return /* wgsl */ `
var<workgroup> shares: array<${type}, ${threads}>;
var<workgroup> gathered: array<${type}, ${gatherers}>;

fn total(t: u32, share: ${type}) -> ${type} {
  shares[t] = share;
  workgroupBarrier();
  if (t < ${gatherers}u) { gathered[t] = ${pairwise(threads / gatherers, (k) => `shares[t + ${k * gatherers}u]`)}; }
  workgroupBarrier();
  if (t > 0u) { return share; }
  return ${pairwise(gatherers, (k) => `gathered[${k}]`)};
}`;
}

/** `everyone`, which gives all threads the total. */
export function sharedTotal(threads: number, type: string): string {
  return /* wgsl */ `${singleTotal(threads, type)}
var<workgroup> published: ${type};

fn everyone(t: u32, share: ${type}) -> ${type} {
  let sums = total(t, share);
  if (t == 0u) { published = sums; }
  return workgroupUniformLoad(&published);
}`;
}

/** `doubleTotal`, which instead finds the largest of magnitudes if asked. NaN is then the largest of all. */
export const DOUBLE_TOTAL = /* wgsl */ `
var<workgroup> doubleShares: array<Double, THREADS>;

fn merged(a: Double, b: Double, wantsLargest: bool) -> Double {
  if (wantsLargest) { return select(a, b, less64(a, b)); }
  return plus(a, b);
}

fn doubleTotal(t: u32, share: Double, wantsLargest: bool) -> Double {
  var result = share;
  var count = THREADS;
  for (var gatherers = ${GATHERERS}u; gatherers > 0u; gatherers /= ${GATHERERS}u) {
    doubleShares[t] = result;
    workgroupBarrier();
    if (t < gatherers) {
      for (var k = t + gatherers; k < count; k += gatherers) { result = merged(result, doubleShares[k], wantsLargest); }
    }
    workgroupBarrier();
    count = gatherers;
  }
  return result;
}`;
