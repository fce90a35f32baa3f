/** The first X of LOBPCG: the best vectors among the guesses and smoothed random ones. */
import type { Span } from '../../device/storage.js';
import type { Pencil } from '../pencil.js';
import type { BlockMap, Vectors } from '../space.js';
import { Subspace } from './subspace.js';

/** An entry on the diagonal that is this many times the smallest may be a penalty. */
const PENALTY = 1e9;
/** The preconditioner is applied this often to random vectors. The second and the third time each saved a step. */
const START_ROUNDS = 3;

/**
 * Makes guesses meet the equations of the penalty rows. Otherwise their Rayleigh quotients would swamp all others, and
 * once those are small, the remaining error is too little for a projection to see.
 */
async function meetPenalties({ problem: { A }, space, timesA }: Pencil, X: Vectors): Promise<void> {
  const { survey } = A;
  if (X.length === 0 || !survey?.loneDiagonals || !A.diagonal) return;
  const inverses = (await A.diagonal()).map((entry) => (entry > PENALTY * survey.smallestDiagonal ? 1 / entry : 0));
  const [mask, weights] = [inverses.map((inverse) => Number(inverse === 0)), inverses].map((one) =>
    space.workspace.diagonal(one),
  );
  space.submit(X.map((x) => ({ kind: 'multiply', out: x, x, y: mask })));
  for (const [j, product] of (await timesA(X)).entries()) {
    space.submit([
      { kind: 'multiply', out: product, x: product, y: weights },
      { kind: 'combine', out: X[j], alpha: 1, x: X[j], beta: -1, y: product },
    ]);
  }
}

export async function start(
  pencil: Pencil,
  side: number,
  guesses: Vectors,
  precondition: BlockMap,
  size: number,
): Promise<Subspace> {
  const { problem, space, timesA, timesM } = pencil;
  if (side > 0) await meetPenalties(pencil, guesses);
  const keepOnly = space.vectorScope();
  const smoothed = async (X: Vectors): Promise<Span[]> => precondition(await space.normalized(await timesM(X)));
  const rough = await smoothed(await space.random(Math.max(size - problem.k, size - guesses.length)));
  let smooth = rough;
  for (let round = 1; round < START_ROUNDS; round++) {
    keepOnly(rough, smooth);
    smooth = await smoothed(smooth);
  }
  keepOnly(rough, smooth);
  const W = await space.normalized([...guesses, ...smooth]);
  const traceWith = async (images: Vectors): Promise<number> =>
    (await space.sums([...W.keys()], 1, (j, [into]) => [{ kind: 'dot', x: W[j], y: images[j], into }]))
      .flat()
      .reduce((a, b) => a + b, 0);
  const stiffening =
    problem.mayLackMass && side > 0 ? (await traceWith(await timesM(W))) / (await traceWith(await timesA(W))) : 0;
  const subspace = new Subspace(pencil, side, stiffening > 0 && stiffening < Infinity ? stiffening : 0);
  await subspace.improve(W, size, [], true);
  // A few eigenvalues that lie far from the others may have swamped them.
  if (subspace.X.length < size) await subspace.improve(await space.normalized(rough), size, [], true);
  if (subspace.X.length < size) await subspace.improve(await space.random(size), size, [], true);
  return subspace;
}
