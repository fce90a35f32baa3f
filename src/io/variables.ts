/** Chooses among the variables of a file that holds several: the matrix, and the right-hand side that goes with it. */
import { show } from '../matrix/arguments.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Matrix } from '../matrix/types.js';
import { toColumns } from './columns.js';
import { listed, naming, orFault, parseError } from './errors.js';
import { ask } from './questions.js';
import type { Contents, Reading } from './reading.js';

/** A matrix, vector or scalar of a file. */
export interface Variable {
  /** Within a struct, such as Problem.A. */
  readonly name: string;
  readonly rows: number;
  readonly cols: number;
  readonly isSparse: boolean;
  /** The format's custom makes it the right-hand side. */
  readonly isRhs?: boolean;
  /** Called once at most. */
  load(): Matrix;
}

const MOST_LISTED = 20;
const RHS_NAME = /(?:^|\.)(?:b|rhs)$/i;
const SOLUTION_NAME = /(?:^|\.)(?:[xu]0?|sol\w*|x_?(?:exact|true|ref))$/i;

/** Small arrays take far more memory as variables than as bytes. */
const MOST_VARIABLES = 100_000;

/** Throws if a file has too many variables. */
export function checkCount(count: number): void {
  if (count > MOST_VARIABLES) throw new SparsolveError('too-large', `the file has more than ${MOST_VARIABLES} arrays`);
}

const isMatrix = ({ rows, cols }: Variable): boolean => rows > 1 && cols > 1;
const isScalar = ({ rows, cols }: Variable): boolean => rows * cols <= 1;
const structOf = ({ name }: Variable): string => name.slice(0, name.lastIndexOf('.') + 1);

function described(variables: readonly Variable[]): string {
  const texts = variables.map(
    ({ name, rows, cols, isSparse }) => `${name} (${rows} x ${cols}${isSparse ? ', sparse' : ''})`,
  );
  return listed(texts, MOST_LISTED);
}

function theOnly(fitting: readonly Variable[], role: string): Variable {
  if (fitting.length === 1) return fitting[0];
  if (fitting.length === 0) throw parseError('the file holds no matrix or vector of numbers');
  const values = fitting.map(({ name }) => name);
  throw ask(`several variables could be the ${role}: ${described(fitting)}`, { option: 'name', values });
}

/** The first of the lists that is not empty. */
function best(...choices: (readonly Variable[])[]): readonly Variable[] {
  return choices.find(({ length }) => length > 0) ?? [];
}

/** The variable of that name, or else the fields of that name, or else all in the struct of that name. */
function called(name: string, variables: readonly Variable[]): readonly Variable[] {
  const found = best(
    variables.filter((one) => one.name === name),
    variables.filter((one) => one.name.endsWith(`.${name}`)),
    variables.filter((one) => one.name.startsWith(name) && '.({'.includes(one.name[name.length])),
  );
  if (found.length > 0) return found;
  const cause = `the file holds no matrix or vector named ${show(name)}; it has ${described(variables) || 'none'}`;
  throw new SparsolveError('invalid-value', cause);
}

/** Beside a sparse matrix, a dense one that is not square is taken for coordinates or the like. */
function matricesIn(variables: readonly Variable[]): readonly Variable[] {
  const matrices = variables.filter(isMatrix);
  const hasSparse = matrices.some(({ isSparse }) => isSparse);
  const isLoad = (one: Variable): boolean => RHS_NAME.test(one.name) && one.rows !== one.cols;
  return best(
    variables.filter(({ name }) => name === 'Problem.A'),
    matrices.filter((one) => !isLoad(one) && (one.isSparse || !hasSparse || one.rows === one.cols)),
    matrices,
  );
}

/** What could be the right-hand side of A: beside it, of its height, and not named like a solution. */
function rhsFor(A: Variable, variables: readonly Variable[]): readonly Variable[] {
  const fitting = variables.filter(
    (one) =>
      one !== A && structOf(one) === structOf(A) && (one.rows === A.rows || (one.rows === 1 && one.cols === A.rows)),
  );
  return best(
    fitting.filter(({ isRhs }) => isRhs),
    fitting.filter((one) => RHS_NAME.test(one.name) && !(isMatrix(one) && one.rows === one.cols)),
    fitting.filter((one) => !isMatrix(one) && !SOLUTION_NAME.test(one.name)),
  );
}

function vectorsIn(variables: readonly Variable[]): readonly Variable[] {
  const matrices = matricesIn(variables);
  const vectors = variables.filter((one) => !isMatrix(one) && !isScalar(one));
  return best(
    [...new Set(matrices.slice(0, MOST_LISTED).flatMap((A) => rhsFor(A, variables)))],
    variables.filter(({ name }) => RHS_NAME.test(name)),
    vectors,
    variables.filter((one) => isMatrix(one) && !one.isSparse),
    matrices,
    variables,
  );
}

function loaded(variable: Variable): Promise<Matrix> {
  return naming(variable.name, async () => variable.load());
}

/** The variable that is wanted. A matrix comes with its right-hand side, and a vector that is a row becomes a column. */
export async function choose(variables: readonly Variable[], { want, name, maxBytes }: Reading): Promise<Contents> {
  const named = name === undefined ? variables : called(name, variables);
  if (want === 'vector') {
    const x = await loaded(theOnly(vectorsIn(named), 'vector'));
    return x.rows === 1 && x.cols > 1 ? { ...toColumns(x, maxBytes), rows: x.cols, cols: 1, ld: x.cols } : x;
  }
  const variable = theOnly(
    best(
      matricesIn(named),
      named.filter((one) => !isScalar(one)),
      named,
    ),
    'matrix',
  );
  const [A, fitting] = [await loaded(variable), isMatrix(variable) ? rhsFor(variable, variables) : []];
  if (fitting.length === 0) return A;
  const rhs = await orFault(async () => {
    const b = theOnly(fitting, 'right-hand side');
    return { name: b.name, columns: await loaded(b) };
  });
  return { ...A, rhs };
}
