import { randomValues } from '../gallery/random.js';
import type { Vectors } from '../io/calls.js';
import { checkShape, DEFAULT_MAX_BYTES } from '../io/limits.js';
import type { Hints, Labels } from '../io/reading.js';
import { partsOf, zeros } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import { isGenerated } from './files.js';
import { type InputOptions, readFile } from './inputs.js';
import { counted, shapeText } from './report.js';

/** The columns of a file or of standard input, in their own type. */
export async function readColumns(argument: string, options: InputOptions, hints?: Hints): Promise<Vectors> {
  const { dtype, rows, cols, values } = await readFile(argument, 'vector', { ...options, dtype: undefined }, hints);
  return { dtype, rows, cols, values };
}

/** `ones` or `random`. Vectors of different streams are unrelated. With `first`, it is the rows from there on. */
export function generateColumns(
  word: string,
  shape: Omit<Vectors, 'values'>,
  options: InputOptions,
  stream = 0,
  first = 0,
): Vectors {
  const { dtype, rows, cols } = shape;
  checkShape(shape, options.maxBytes ?? DEFAULT_MAX_BYTES);
  if (word === 'random')
    return { ...shape, values: randomValues(dtype, rows * cols, (options.seed ?? 1) + stream, first) };
  const values = zeros(dtype, rows * cols);
  for (let k = 0; k < values.length; k += partsOf(dtype)) values[k] = 1;
  return { ...shape, values };
}

/** Columns of `shape.rows` values from a file, in the file's type, or generated ones. One row serves as a column. */
export async function loadColumns(
  flag: string,
  argument: string,
  shape: Omit<Vectors, 'values'>,
  options: InputOptions,
  { nodes, dofs }: Labels = {},
): Promise<Vectors> {
  if (isGenerated(argument)) return generateColumns(argument, shape, options, flag === '--y' ? 1 : 0);
  const given = await readColumns(argument, options, { matrix: { rows: shape.rows, nodes, dofs } });
  if (given.rows === shape.rows && given.cols > 0) return given;
  if (given.rows === 1 && given.cols === shape.rows) return { ...given, rows: given.cols, cols: 1 };
  const found = given.cols === 1 ? counted(given.rows, 'value') : `${shapeText(given.rows, given.cols)} values`;
  throw new SparsolveError('invalid-size', `${flag} ${argument} holds ${found}, but the matrix needs ${shape.rows}`);
}
