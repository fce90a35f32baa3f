/** What `auto` tries, in order. It is a pure function of counts and of how earlier attempts ended, so choices repeat. */
import { type BackendTraits, hasDoubles } from '../device/traits.js';
import { epsilonOf, isComplex } from '../matrix/dtype.js';
import { exactFill, PRECONDITIONERS, type PreconditionerSpec, specOf } from '../preconditioners/table.js';
import type { Status } from '../solvers/outcome.js';
import type { MethodName } from '../solvers/table.js';
import { type MatrixProperties, SINGLE_RANGE } from '../system/problem.js';
import type { Shape } from '../system/shape.js';
import { breakEven, favoursMultigrid } from './costs.js';
import type { SolverSettings } from './settings.js';

export interface Situation extends MatrixProperties {
  readonly shape: Shape;
  readonly settings: SolverSettings;
  readonly main: BackendTraits;
  /** Present if work may run on the CPU in place of `main`. */
  readonly host?: BackendTraits;
  /** Present under MPI. */
  readonly ranks?: number;
}

export interface PlannedAttempt {
  readonly method: MethodName;
  readonly preconditioner: PreconditionerSpec;
  readonly device: BackendTraits;
  /** The iterations after which a stronger preconditioner is the better bet. */
  readonly iterationBudget: number;
}

/** How an attempt failed. */
export interface Finding {
  readonly attempt: PlannedAttempt;
  readonly status: Status | 'no-room';
  readonly residual?: number;
  readonly isLimitedByRounding?: boolean;
  readonly isTruncated?: boolean;
}

type Pair = readonly [MethodName, PreconditionerSpec];

const NONE: PreconditionerSpec = { type: 'none', settings: {} };
const JACOBI: PreconditionerSpec = { type: 'jacobi', settings: {} };

/** Smaller systems that defeat Jacobi are better served by factors than by multigrid. */
const FEWEST_ROWS_TO_COARSEN = 20_000;

function diagonalOf({ survey, shape }: Situation): 'positive' | 'negative' | 'full' | 'gaps' | 'unknown' {
  if (!survey) return 'unknown';
  if (survey.zeroDiagonals > 0) return 'gaps';
  if (survey.positiveDiagonals === shape.rows) return 'positive';
  return survey.negativeDiagonals === shape.rows && !isComplex(shape.dtype) ? 'negative' : 'full';
}

/** For a Hermitian matrix. Of these, only multigrid can turn a negative one over for CG. */
function definite(situation: Situation): Pair[] {
  const [{ shape, survey, main, ranks = 1 }, diagonal] = [situation, diagonalOf(situation)];
  const mayCoarsen = (diagonal === 'positive' || diagonal === 'negative') && !isComplex(shape.dtype);
  const multigrid: Pair[] = mayCoarsen && shape.rows >= FEWEST_ROWS_TO_COARSEN ? [['cg', specOf('amg', shape, 0)]] : [];
  // Multigrid on the blocks of a split matrix took 4 to 8 times its usual iterations, which is slower than Jacobi.
  const isFirst =
    multigrid.length > 0 && ranks === 1 && survey && favoursMultigrid(shape.rows, shape.nnz ?? 0, survey, main.costs);
  if (diagonal !== 'positive') return isFirst ? multigrid : [];
  return [...(isFirst ? [] : [['cg', JACOBI] as const]), ...multigrid, ['cg', specOf('ic0', shape, 0)]];
}

function minresFor(situation: Situation): Pair {
  return ['minres', diagonalOf(situation) === 'gaps' ? NONE : JACOBI];
}

/** The cheap choices for any square matrix. Both divide by its diagonal. */
function general(situation: Situation, first: MethodName, second: MethodName): Pair[] {
  if (diagonalOf(situation) === 'gaps') return [];
  return [
    [first, JACOBI],
    [second, specOf('ilu0', situation.shape, 0)],
  ];
}

/** Jacobi needs about 3·√rows iterations on a 2D grid, and fewer in 3D. Factors that need many are not good ones. */
function budgetWith({ type }: PreconditionerSpec, rows: number): number {
  const cheap = Math.ceil(Math.max(1000, 20 * Math.sqrt(rows)));
  return type === 'lu' ? 90 : type === 'ilu0' || type === 'amg' ? Math.ceil(cheap / 4) : cheap;
}

/** Exact factors under the usual cap on fill, and then, if memory allows more, under a higher one. */
function factored(method: MethodName, shape: Shape): Pair[] {
  return [...new Set([20, exactFill(shape)])].map((maxFill) => [method, specOf('lu', shape, 0, { maxFill })]);
}

function preconditionersFor(method: MethodName, situation: Situation): Pair[] {
  const diagonal = diagonalOf(situation);
  if (method === 'lsqr' || diagonal === 'unknown') return [[method, NONE]];
  if (method === 'minres') return [minresFor(situation)];
  if (method === 'cg') return diagonal === 'positive' ? definite(situation) : [[method, NONE]];
  return [...general(situation, method, method), ...factored(method, situation.shape)];
}

function methodsFor(preconditioner: PreconditionerSpec, situation: Situation): Pair[] {
  const { symmetry, suitsNegative, prefersGmres } = PRECONDITIONERS[preconditioner.type];
  let methods: MethodName[] = prefersGmres ? ['gmres'] : ['bicgstab', 'gmres'];
  if (symmetry && situation.isHermitian) {
    const definites = suitsNegative ? ['positive', 'negative', 'gaps'] : ['positive', 'unknown'];
    const indefinite = symmetry === 'definite' ? 'minres' : 'gmres';
    methods = definites.includes(diagonalOf(situation)) ? ['cg', indefinite] : [indefinite];
  }
  return methods.map((method) => [method, preconditioner]);
}

function anythingFor(situation: Situation): Pair[] {
  if (!situation.survey) return methodsFor(NONE, situation);
  const minres = situation.isHermitian ? [minresFor(situation)] : [];
  const [usual, ...larger] = factored('gmres', situation.shape);
  // Where the usual cap on fill is too low, larger factors take minutes. MINRES gets an unlimited turn before them.
  return [
    ...(situation.isHermitian ? definite(situation) : general(situation, 'bicgstab', 'gmres')),
    ...minres,
    usual,
    ...minres,
    ...larger,
    ...(situation.ranks ? [] : [['lsqr', NONE] as const]),
  ];
}

function deviceFor({ type }: PreconditionerSpec, { main, host, survey, shape }: Situation): BackendTraits {
  if (!host || !survey) return main;
  const isOutOfRange = !main.dtypes.includes(shape.dtype) && survey.smallestEntry < SINGLE_RANGE * survey.largest;
  return PRECONDITIONERS[type].isOnHost || isOutOfRange ? host : main;
}

function firstPlan(situation: Situation): PlannedAttempt[] {
  const { settings, shape, main, ranks = 1 } = situation;
  const { method, preconditioner: named } = settings;
  let pairs: Pair[];
  if (method) pairs = named ? [[method, named]] : preconditionersFor(method, situation);
  else pairs = named ? methodsFor(named, situation) : anythingFor(situation);
  return pairs.map((pair, k) => {
    const preconditioner = pair[1];
    const isStrongest = pairs.slice(k).every(([, later]) => later === preconditioner);
    const isSecondTurn = pairs.indexOf(pair) < k;
    let iterationBudget = isStrongest || isSecondTurn ? Infinity : budgetWith(preconditioner, shape.rows);
    if (ranks === 1 && pairs[k + 1]?.[1].type === 'amg') {
      iterationBudget = Math.min(iterationBudget, 2 * breakEven(shape.nnz ?? 0, main.costs));
    }
    return { method: pair[0], preconditioner, device: deviceFor(preconditioner, situation), iterationBudget };
  });
}

/** Whether two attempts are set up alike. */
export function isSameAttempt(a: PlannedAttempt, b: PlannedAttempt): boolean {
  const fill = ({ preconditioner }: PlannedAttempt): unknown =>
    (preconditioner.settings as { maxFill?: number }).maxFill;
  return (
    a.method === b.method &&
    a.preconditioner.type === b.preconditioner.type &&
    a.device === b.device &&
    fill(a) === fill(b)
  );
}

/** What is left of `plan` once its first attempt has failed. */
function after(plan: readonly PlannedAttempt[], finding: Finding, situation: Situation): PlannedAttempt[] {
  const [[failed, ...rest], { host, shape, settings }] = [plan, situation];
  const onHost = host && !hasDoubles(failed.device) ? plan.map((attempt) => ({ ...attempt, device: host })) : [];
  if (finding.status === 'no-room') {
    if (failed.preconditioner.type !== 'amg' || settings.preconditioner) return onHost;
    return [{ ...failed, preconditioner: JACOBI, iterationBudget: budgetWith(JACOBI, shape.rows) }, ...rest];
  }
  const isFutile = ({ method, preconditioner }: PlannedAttempt): boolean => {
    // Where exact factors have failed, A is singular, and only least squares is left.
    if (failed.preconditioner.type === 'lu' && !finding.isTruncated)
      return preconditioner.type === 'lu' || method === 'minres';
    // CG fails again on a matrix that it has shown to be indefinite, and on any other MINRES is no faster.
    return failed.method === 'cg' && method === (finding.status === 'indefinite' ? 'cg' : 'minres');
  };
  const next = rest.findIndex((attempt) => !isFutile(attempt));
  // Single precision may be the cause.
  if (!failed.device.dtypes.includes(shape.dtype) && (next < 0 || finding.isLimitedByRounding)) return onHost;
  // No method can beat rounding. A large residual after a false pass has another cause.
  const isAtFloor = finding.isLimitedByRounding && (finding.residual ?? 1) <= 100 * Math.sqrt(epsilonOf(shape.dtype));
  return next < 0 || isAtFloor ? [] : rest.slice(next);
}

/** The attempts that remain after those that have failed. */
export function planAttempts(situation: Situation, findings: readonly Finding[] = []): PlannedAttempt[] {
  return findings.reduce((plan, finding) => {
    const at = plan.findIndex((attempt) => isSameAttempt(attempt, finding.attempt));
    return at < 0 ? plan : after(plan.slice(at), finding, situation);
  }, firstPlan(situation));
}
