/** Joins the pairs of a run of the Lanczos method to those of earlier runs, and mends what rounding has done to them. */
import { epsilonOf } from '../matrix/dtype.js';
import { type Measure, measureAll, passes, verifyOnHost } from './convergence.js';
import { type Inverse, soughtWith } from './inverse.js';
import { lossOfOrthogonality, orthonormalize, rayleighRitz } from './orthonormalize.js';
import type { Pencil } from './pencil.js';
import { indicesByRank, type Pairs, somePairs } from './problem.js';

/** A projection errs by ε times its largest value. So values this many times the failing ones are left out of it. */
const DWARFING = 1e4;

export interface Verified extends Pairs {
  readonly onDevice: Measure[];
  readonly measures: Measure[];
}

export async function verified(pencil: Pencil, pairs: Pairs): Promise<Verified> {
  const onDevice = await measureAll(pencil, pairs);
  return { ...pairs, onDevice, measures: await verifyOnHost(pencil, pairs, onDevice) };
}

function inOrder({ problem }: Pencil, first: Pairs, second: Pairs, count = Infinity): Pairs {
  const all = { values: [...first.values, ...second.values], vectors: [...first.vectors, ...second.vectors] };
  return somePairs(all, indicesByRank(problem, all.values).slice(0, count));
}

async function isOrthonormal(pencil: Pencil, { vectors }: Pairs): Promise<boolean> {
  return (await lossOfOrthogonality(pencil, vectors)) <= epsilonOf(pencil.problem.dtype) ** (2 / 3);
}

/** A step of inverse iteration, and a projection. */
async function iterated(pencil: Pencil, inverse: Inverse, vectors: Pairs['vectors']): Promise<Pairs> {
  return rayleighRitz(pencil, await inverse.solve(await pencil.timesM(vectors)));
}

/** The same for all but the passing pairs whose values dwarf the failing ones, as those of penalties do. Nothing if there are none. */
async function iteratedApart(pencil: Pencil, inverse: Inverse, found: Verified): Promise<Pairs | undefined> {
  const { problem, space, timesM } = pencil;
  const [sizes, all] = [found.values.map(Math.abs), [...found.values.keys()]];
  const failing = sizes.filter((_, j) => !passes(problem, found.measures[j]));
  const limit = DWARFING * Math.max(...failing, epsilonOf(space.dtype) * Math.max(...sizes));
  const [large, small] = [all.filter((j) => sizes[j] > limit), all.filter((j) => sizes[j] <= limit)].map((listed) =>
    somePairs(found, listed),
  );
  if (large.values.length === 0 || failing.length === 0) return undefined;
  // The solve comes last, since only an image is as small as it should be in the rows of a penalty.
  const { Q } = await orthonormalize(space, timesM, large.vectors, small.vectors);
  const pairs = inOrder(pencil, large, await iterated(pencil, inverse, Q));
  return pairs.values.length === all.length && (await isOrthonormal(pencil, pairs)) ? pairs : undefined;
}

/**
 * The best of the old and the new pairs. They are projected together if they fail, or are not orthonormal. If that is not
 * enough, a step of inverse iteration may take out what rounding has added, as it does to the copies of a swamping value.
 */
export async function merged(pencil: Pencil, inverse: Inverse, locked: Pairs, converged: Pairs): Promise<Verified> {
  const { problem } = pencil;
  const countPassing = ({ measures }: Verified): number => measures.filter((one) => passes(problem, one)).length;
  const best = inOrder(pencil, locked, converged, soughtWith(inverse, problem));
  const found = await verified(pencil, best);
  if (countPassing(found) === found.values.length && (await isOrthonormal(pencil, best))) return found;
  const projected = await verified(pencil, await rayleighRitz(pencil, best.vectors));
  if (countPassing(projected) === projected.values.length) return projected;
  const together = await verified(pencil, await iterated(pencil, inverse, projected.vectors));
  if (countPassing(together) === projected.values.length) return together;
  const pairs = await iteratedApart(pencil, inverse, found);
  const apart = pairs && (await verified(pencil, pairs));
  return apart && countPassing(apart) >= countPassing(projected) ? apart : projected;
}
