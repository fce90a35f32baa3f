/** Takes fixed unknowns out of a matrix, equilibrates what is left, and settles its null space. */

import type { HostOperator } from '../device/operator.js';
import { randomValues } from '../gallery/random.js';
import { epsilonOf, isSingle, partsOf, type Values } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { recycledAs, recycledMap, recycledZeros } from '../matrix/recycling.js';
import type { CsrMatrix } from '../matrix/types.js';
import { outsideBlocking } from '../runtime/blocking.js';
import type { WorkContext } from '../runtime/context.js';
import { inTurns } from '../runtime/event-loop.js';
import { OrthonormalBasis } from '../system/basis.js';
import type { MatrixCopies } from '../system/copies.js';
import { findFixingRows, findLargest, reducedCopies } from '../system/derive.js';
import { findElimination, holding } from '../system/elimination.js';
import { diagonalScales, equilibrate } from '../system/equilibrate.js';
import { floatingComponents, readsFixingColumn } from '../system/null-space.js';
import { Problem } from '../system/problem.js';
import { normOf, productOf } from '../system/products.js';
import { type Elimination, type NullSpace, Role, type Transformation } from '../system/transformation.js';
import { MatrixReader } from './properties.js';
import type { SolverSettings } from './settings.js';
import { hasAlikeRows, isWellScaled, mayFloat } from './signs.js';

/**
 * CG's preconditioners undo a symmetric scaling by themselves. So a matrix whose diagonal has one sign, and spreads no
 * wider than this, is iterated on as it is, which spares a copy of it.
 */
const MOST_UNSCALED_SPREAD = { single: 1e3, double: 1e8 };

/** Av, and the size of the terms that it was summed from. A matrix has each row of both over its size. */
type Measure = (v: Values) => Promise<{ readonly product: Values; readonly terms: number }>;

const normOfAll = (values: Values): number => normOf(values.length, (k) => Math.abs(values[k]));

function symmetricNullSpace(vectors: CsrMatrix | undefined, isFound: boolean): NullSpace | undefined {
  if (!vectors?.rows) return undefined;
  const basis = [vectors] as const;
  return { left: basis, right: basis, isFound };
}

function checkHermitian(isHermitian: boolean | undefined): void {
  if (!isHermitian) throw new SparsolveError('invalid-value', 'nullSpace needs a Hermitian A, but it is not');
}

/** The span of the caller's vectors, less their held entries. Each must be a null vector to half the digits of the type. */
async function spanOf(
  vectors: readonly Values[],
  { shape }: MatrixCopies,
  elimination: Elimination | undefined,
  measure: Measure,
  context: WorkContext,
): Promise<NullSpace | undefined> {
  const [basis, parts] = [new OrthonormalBasis(shape.dtype, shape.rows), partsOf(shape.dtype)];
  const isFree = (k: number): boolean => (elimination?.roles[Math.floor(k / parts)] ?? Role.Free) === Role.Free;
  const isHeld = (k: number): boolean => elimination?.roles[Math.floor(k / parts)] === Role.Held;
  for (const [c, given] of vectors.entries()) {
    const { product, terms } = await measure(recycledMap(given, (part, k) => (isHeld(k) ? 0 : part)));
    const share = normOfAll(recycledMap(product, (part, k) => (isHeld(k) ? 0 : part))) / terms;
    if (share > Math.sqrt(epsilonOf(shape.dtype))) {
      const cause = `A times it leaves ${share.toExponential(1)} of the size of its terms`;
      throw new SparsolveError('invalid-value', `nullSpace[${c}] is not in the null space of A: ${cause}`);
    }
    await inTurns(
      basis.add(recycledMap(recycledAs(Float64Array, given), (part, k) => (isFree(k) ? part : 0))),
      context,
    );
  }
  return symmetricNullSpace(await inTurns(basis.conjugateRows(), context), false);
}

/** A function has no components that could be seen, so its `constant` is one vector. */
export async function transformFunction(
  A: MatrixCopies,
  isHermitian: boolean | undefined,
  { fixed, nullSpace: named }: SolverSettings,
  context: WorkContext,
): Promise<Problem> {
  const { rows, dtype } = A.shape;
  const elimination = fixed && holding(rows, fixed);
  if (!named) return new Problem(A, { isHermitian }, { elimination });
  checkHermitian(isHermitian);
  const operator = (await A.onHost(context)) as HostOperator;
  const apply = async (v: Values): Promise<Values> => {
    const product = recycledZeros(dtype, rows);
    await context.wait(outsideBlocking(() => operator.apply(v, product)));
    return product;
  };
  const probe = randomValues(dtype, rows, 1);
  const norm = normOfAll(await apply(probe)) / normOfAll(probe);
  const vectors = named === 'constant' ? [recycledMap(probe, (_, k) => Number(k % partsOf(dtype) === 0))] : named;
  const measure: Measure = async (v) => ({ terms: norm * normOfAll(v), product: await apply(v) });
  return new Problem(
    A,
    { isHermitian },
    { elimination, nullSpace: await spanOf(vectors, A, elimination, measure, context) },
  );
}

async function nullSpaceOf(
  given: MatrixReader,
  reduced: MatrixReader,
  elimination: Elimination | undefined,
  settings: SolverSettings,
  context: WorkContext,
): Promise<NullSpace | undefined> {
  const named = settings.nullSpace;
  if (named) checkHermitian(await reduced.isHermitian());
  else if (settings.leastSquares || !(await mayFloat(reduced, settings, elimination?.count))) return undefined;
  if (!named || named === 'constant') {
    const constants = await inTurns(floatingComponents((await reduced.rows()).block), context);
    const isOfWhole = async (basis: CsrMatrix): Promise<boolean> =>
      !elimination?.inverses ||
      !(await inTurns(readsFixingColumn((await given.rows()).block, basis, elimination), context));
    return constants && (named || (await isOfWhole(constants))) ? symmetricNullSpace(constants, !named) : undefined;
  }
  const measure: Measure = async (v) => {
    const { values, terms } = await inTurns(productOf((await given.rows()).block, v), context);
    const { rows: sizes } = await given.sizes();
    const evened = (vector: Float64Array, parts: number): Float64Array =>
      recycledMap(vector, (part, k) => part && part / sizes[Math.floor(k / parts)]);
    return { product: evened(values, partsOf(given.A.shape.dtype)), terms: normOfAll(evened(terms, 1)) };
  };
  return spanOf(named, given.A, elimination, measure, context);
}

async function scalingOf(
  reader: MatrixReader,
  context: WorkContext,
): Promise<Pick<Transformation, 'scales' | 'scalesIterations'>> {
  if (await isWellScaled(reader)) return {};
  const [survey, isHermitian, { shape, communicator }] = [await reader.survey(), await reader.isHermitian(), reader.A];
  const hasOneSign = Math.max(survey.positiveDiagonals, survey.negativeDiagonals) + survey.emptyRows === shape.rows;
  const hasModerateSpread =
    survey.largest <= MOST_UNSCALED_SPREAD[isSingle(shape.dtype) ? 'single' : 'double'] * survey.smallestDiagonal;
  if (isHermitian && hasOneSign && hasModerateSpread)
    return { scales: diagonalScales(await reader.sizes(), shape.dtype) };
  const [sizes, largest] = [await reader.sizes(), findLargest(reader, context)];
  const scales = await equilibrate(
    { rows: reader.A.rows, dtype: shape.dtype, sizes, largest, communicator },
    isHermitian,
  );
  return { scales, scalesIterations: scales !== undefined };
}

async function problemOf(
  given: MatrixReader,
  reduced: MatrixReader,
  elimination: Elimination | undefined,
  settings: SolverSettings,
  context: WorkContext,
): Promise<Problem> {
  const [{ A }, { leastSquares }, before] = [given, settings, await given.survey()];
  const survey = { ...(await reduced.survey(true)) };
  // The rows of the placeholders say nothing of how hard the rest is.
  survey.excess -= elimination?.count ?? 0;
  survey.excessSquares -= elimination?.count ?? 0;
  const transformation: Transformation = {
    elimination,
    rowSizes: leastSquares || hasAlikeRows(before) ? undefined : (await given.sizes()).rows,
    ...(leastSquares ? {} : await scalingOf(reduced, context)),
    nullSpace: await nullSpaceOf(given, reduced, elimination, settings, context),
  };
  const properties = { survey, isHermitian: await reduced.isHermitian() };
  return new Problem(
    A,
    properties,
    Object.values(transformation).some(Boolean) ? transformation : undefined,
    reduced.A,
  );
}

/** Least squares takes only what the caller has named, since other changes to its rows would change its solution. */
export async function transform(given: MatrixReader, settings: SolverSettings, context: WorkContext): Promise<Problem> {
  const [{ A }, { fixed: held, leastSquares }, before] = [given, settings, await given.survey()];
  const seeksFixing = !leastSquares && before.loneDiagonals > 0;
  const rows = (held || seeksFixing) && (await findFixingRows(given, await given.sizes(), context, seeksFixing));
  const elimination = rows
    ? await findElimination(rows, await given.sizes(), { held, seeksFixing }, A.shape.dtype, A.communicator)
    : undefined;
  if (!elimination) return problemOf(given, given, undefined, settings, context);
  const reduced = await reducedCopies(given, elimination, context);
  try {
    const [copy] = reduced.onDevices;
    const reader = new MatrixReader(reduced, context, copy && (await reduced.on(copy.connection, context)));
    return await problemOf(given, reader, elimination, settings, context);
  } catch (error) {
    reduced.dispose();
    throw error;
  }
}
