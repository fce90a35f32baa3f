/**
 * The proof that no eigenvalue was missed needs factors at a shift just beyond the wanted ones. A run of the Lanczos method
 * makes those as soon as it knows where that is, and goes on with them. They favour the pairs that are slowest at the
 * first shift, which saves a quarter of the steps.
 */
import { epsilonOf } from '../matrix/dtype.js';
import type { Relation, RelationSettings, Ritz } from './relation.js';
import { range } from './small/matrix.js';

/**
 * It is time once the residuals of the later half of the pairs are this share of their range. The Ritz values then overshot
 * by up to 4 eigenvalues in 50, all of which must be found. At 0.25 they overshot by more than 50.
 */
const SETTLED = 0.1;
/** The shift goes at most this share of that range beyond the last value, and keeps a tenth as much from the next. */
const CLEARANCE = 0.05;
/** The first pair must tolerate this many roundings of the new shift. */
const SHIFT_ROUNDINGS = 30;

/** A shift just beyond the first `wanted` eigenvalues, of which the Ritz values are bounds, if it is time for one. */
export function enclosingShift(
  { pencil, inverse, width, goalOf }: RelationSettings,
  { thetas, values, residuals }: Ritz,
  wanted: number,
): number | undefined {
  const [middle, last] = [wanted >> 1, wanted - 1];
  const rounding = SHIFT_ROUNDINGS * epsilonOf(pencil.space.dtype) * (thetas[0] / thetas[last]);
  if (!Number.isFinite(values[last + width]) || rounding > goalOf(Infinity)) return undefined;
  const end = Math.max(last, middle + width);
  const worst = Math.max(...range(middle, wanted).map((i) => Math.abs(residuals[i] * thetas[i])));
  if (!(worst < SETTLED * Math.min(Math.abs(thetas[middle] - thetas[end]), Math.abs(thetas[last])))) return undefined;
  const most = CLEARANCE * Math.min(Math.abs(values[end] - values[middle]), Math.abs(values[last] - inverse.shift));
  const halfGap = (i: number): number => Math.abs(values[i + 1] - values[i]) / 2;
  const at = range(last, last + width).find((i) => halfGap(i) > most / 10);
  return at === undefined ? undefined : values[at] + inverse.side * Math.min(most, halfGap(at));
}

/** Takes a step with factors at that shift. Returns false, and has changed nothing, if they count too many eigenvalues. */
export async function enclose(
  { pencil: { problem, space }, inverse, width }: RelationSettings,
  relation: Relation,
  shift: number,
): Promise<boolean> {
  const plan = await space.inTurns(relation.planNewShift(shift - inverse.shift));
  if (!plan || !(await inverse.counter?.enclose(shift, problem.k, 2 * (problem.k + width)))) return false;
  await relation.extendAtNewShift(plan);
  return true;
}
