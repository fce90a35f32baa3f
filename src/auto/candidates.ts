/** The methods and preconditioners that can suit a matrix, within what the caller has named. */
import { isComplex } from '../matrix/dtype.js';
import { PRECONDITIONERS, type PreconditionerName, type PreconditionerSpec, specOf } from '../preconditioners/table.js';
import { METHODS, type MethodName } from '../solvers/table.js';
import type { Candidate, Situation } from './situation.js';

export type Pair = Omit<Candidate, 'device'>;

interface Candidates {
  /** To be tried in the order of their costs. */
  readonly priced: readonly Pair[];
  /** To be tried after those, in this order, and to the end. */
  readonly lastResorts: readonly Pair[];
}

/** Of the factors that stand in where exact ones do not fit. */
const INCOMPLETE = { dropTolerance: 1e-5 };

/**
 * With more zeros on its diagonal than this share, as a graph's adjacency has, ldl must pair nearly all rows. On a network
 * that took five times the flops of lu.
 */
const ZERO_DIAGONAL_SHARE = 0.9;

export type Diagonal = 'positive' | 'negative' | 'mixed' | 'gaps' | 'unknown';

/** Empty rows are not counted. */
export function diagonalOf({ survey, shape }: Situation): Diagonal {
  if (!survey) return 'unknown';
  if (survey.zeroDiagonals > survey.emptyRows) return 'gaps';
  if (survey.positiveDiagonals + survey.emptyRows === shape.rows) return 'positive';
  return survey.negativeDiagonals + survey.emptyRows === shape.rows && !isComplex(shape.dtype) ? 'negative' : 'mixed';
}

function pairOf(method: MethodName, type: PreconditionerName, { shape }: Situation, settings?: object): Pair {
  return { method, preconditioner: specOf(type, shape, 0, settings) };
}

/** For a named preconditioner, in order. */
function methodsFor(preconditioner: PreconditionerSpec, situation: Situation): Pair[] {
  const { symmetry, suitsNegative, prefersGmres, isForSaddles } = PRECONDITIONERS[preconditioner.type];
  let methods: MethodName[] = prefersGmres ? ['gmres'] : ['bicgstab', 'gmres'];
  if (isForSaddles) methods = ['gmres', situation.isHermitian ? 'minres' : 'bicgstab'];
  else if (symmetry && situation.isHermitian) {
    const definites: Diagonal[] = suitsNegative ? ['positive', 'negative', 'gaps'] : ['positive', 'unknown'];
    const indefinite = symmetry === 'definite' ? 'minres' : 'gmres';
    methods = definites.includes(diagonalOf(situation)) ? ['cg', indefinite] : [indefinite];
  }
  return methods.map((method) => ({ method, preconditioner }));
}

/** Zeros on the diagonal, or entries of the rarer sign, may mark constraints. Rows that were taken out are lone. */
export function mayBeSaddle(situation: Situation): boolean {
  const [{ survey, shape, ranks }, diagonal] = [situation, diagonalOf(situation)];
  if (!survey || ranks || isComplex(shape.dtype) || (diagonal !== 'gaps' && diagonal !== 'mixed')) return false;
  return survey.zeroDiagonals <= ZERO_DIAGONAL_SHARE * (shape.rows - survey.loneDiagonals);
}

function forSaddle(method: MethodName, situation: Situation): Pair[] {
  if (METHODS[method].needsPositive || !mayBeSaddle(situation)) return [];
  return [{ method, preconditioner: { type: 'schur', settings: { bySigns: true } } }];
}

/** The preconditioners that cost less than factors, for an iterative method. */
function cheapFor(method: MethodName, situation: Situation): Pair[] {
  const [{ shape, survey, nodeSize }, diagonal] = [situation, diagonalOf(situation)];
  const pair = (type: PreconditionerName, settings?: object): Pair => pairOf(method, type, situation, settings);
  const canDivide = survey?.zeroDiagonals === 0;
  const canCoarsen = (diagonal === 'positive' || diagonal === 'negative') && !isComplex(shape.dtype);
  const multigrid = canCoarsen ? [pair('amg', { blockSize: shape.blockSize ? undefined : nodeSize })] : [];
  if (method === 'minres') return [pair(canDivide ? 'jacobi' : 'none')];
  if (method !== 'cg') return canDivide ? [pair('jacobi'), ...multigrid, pair('ilu0')] : multigrid;
  // Of these, only multigrid can negate a negative definite matrix for CG.
  if (diagonal === 'negative') return multigrid;
  return diagonal === 'positive' && canDivide
    ? [pair('jacobi'), ...multigrid, pair('ic0')]
    : [...multigrid, pair('none')];
}

/** `isIndefinite` says that CG has found A to be so, and `hasFactors` that a direct method can run. */
export function candidatesFor(situation: Situation, isIndefinite: boolean, hasFactors: boolean): Candidates {
  const { settings, survey, isHermitian, ranks } = situation;
  const { method, preconditioner, leastSquares } = settings;
  const bare = (name: MethodName): Pair => pairOf(name, 'none', situation);
  const inOrder = (...lastResorts: Pair[]): Candidates => ({ priced: [], lastResorts });
  const hasZeroDiagonal = !leastSquares && survey && survey.zeroDiagonals > ZERO_DIAGONAL_SHARE * situation.shape.rows;
  const direct = hasFactors ? [bare(hasZeroDiagonal ? 'lu' : 'direct')] : [];
  if (method && (preconditioner || !survey || !METHODS[method].takesPreconditioner)) {
    return inOrder(preconditioner ? { method, preconditioner } : bare(method));
  }
  if (leastSquares) return { priced: [bare('lsqr'), ...(preconditioner ? [] : direct)], lastResorts: [] };
  if (preconditioner || !survey) return inOrder(...methodsFor(preconditioner ?? bare('cg').preconditioner, situation));

  const withFactors = (name: MethodName): Pair[] =>
    METHODS[name].needsHermitian ? [] : [pairOf(name, 'lu', situation)];
  const saddle = forSaddle(method ?? 'gmres', situation);
  if (method) return { priced: [...cheapFor(method, situation), ...saddle, ...withFactors(method)], lastResorts: [] };
  const diagonal = diagonalOf(situation);
  const mayBeDefinite = !isIndefinite && (diagonal === 'positive' || diagonal === 'negative');
  const minres = isHermitian && (!mayBeDefinite || diagonal === 'negative') ? cheapFor('minres', situation) : [];
  const general = cheapFor('bicgstab', situation).map(
    (pair): Pair => (PRECONDITIONERS[pair.preconditioner.type].isOnHost ? { ...pair, method: 'gmres' } : pair),
  );
  const cheap = !isHermitian ? general : [...(mayBeDefinite ? cheapFor('cg', situation) : []), ...minres];
  return {
    priced: [...cheap, ...saddle, ...(hasFactors ? direct : withFactors('gmres'))],
    lastResorts: [
      ...(hasFactors ? [pairOf('gmres', 'lu', situation, INCOMPLETE)] : []),
      ...(ranks ? [] : [bare('lsqr')]),
    ],
  };
}
