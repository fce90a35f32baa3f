/** The settings of a preconditioner that the command line takes as files. */

import type { Vectors } from '../io/index.js';
import type { Hints } from '../io/reading.js';
import { isComplex } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { PreconditionerSettings } from '../preconditioners/table.js';
import type { ChoiceOptions } from './choices.js';
import { type InputOptions, loadMatrix } from './inputs.js';
import { shapeText } from './report.js';
import type { LinearSystem } from './systems.js';
import { readColumns } from './vectors.js';

export function preconditionerFiles({
  coordinates,
  constraints,
  approximation,
}: ChoiceOptions): (string | undefined)[] {
  return [coordinates, constraints, approximation];
}

async function readReals(flag: string, path: string, options: InputOptions, hints?: Hints): Promise<Vectors> {
  const table = await readColumns(path, options, hints);
  if (isComplex(table.dtype)) throw new SparsolveError('invalid-value', `${flag} ${path} is complex, not real`);
  return table;
}

/** The axes of a table with a row for each node, or else a column. A plane mesh may come with a z that never changes. */
function axesOf({ rows, cols, values }: Vectors, unknowns: number): ArrayLike<number>[] | undefined {
  const isByRow = cols === 2 || cols === 3;
  if (!isByRow && rows !== 2 && rows !== 3) return undefined;
  const axes = Array.from({ length: isByRow ? cols : rows }, (_, axis) =>
    isByRow ? values.subarray(axis * rows, (axis + 1) * rows) : values.filter((_, k) => k % rows === axis),
  );
  const [{ length: nodes }, , z] = axes;
  if (nodes * axes.length === unknowns) return axes;
  return 2 * nodes === unknowns && z.every((value) => value === z[0]) ? axes.slice(0, 2) : undefined;
}

/** Those of the rows that this process holds. */
async function loadCoordinates(
  path: string,
  { rows, firstRow = 0, b }: LinearSystem,
  options: ChoiceOptions & InputOptions,
): Promise<{ coordinates: ArrayLike<number>; dimensions?: number }> {
  const table = await readReals('--coordinates', path, options);
  const axes = axesOf(table, rows);
  if (axes) {
    const { dimensions = axes.length } = options;
    if (dimensions !== axes.length) {
      throw new SparsolveError('invalid-size', `--dimensions is ${dimensions}, but ${path} has ${axes.length}`);
    }
    const ofRow = (row: number): number => axes[row % dimensions][Math.floor(row / dimensions)];
    return { coordinates: Float64Array.from({ length: b.rows }, (_, k) => ofRow(firstRow + k)), dimensions };
  }
  const isList = Math.min(table.rows, table.cols) === 1 && table.values.length === rows;
  if (isList) return { coordinates: table.values.subarray(firstRow, firstRow + b.rows) };
  const [found, nodes] = [shapeText(table.rows, table.cols), [2, 3].filter((d) => rows % d === 0)];
  const needed = nodes.map((d) => shapeText(rows / d, d)).join(' or ');
  const cause = needed ? `need ${needed}: a row for each node that A has` : 'are not 2 or 3 for each node';
  throw new SparsolveError(
    'invalid-size',
    `--coordinates ${path} holds ${found} values, but ${rows} unknowns ${cause}`,
  );
}

async function loadConstraintRows(path: string, options: InputOptions): Promise<ArrayLike<number>> {
  const { rows, cols, values } = await readReals('--constraints', path, options, { indexed: true });
  if (Math.min(rows, cols) <= 1) return values;
  throw new SparsolveError(
    'invalid-size',
    `--constraints ${path} holds ${shapeText(rows, cols)} values, not one list of rows`,
  );
}

/** The settings, with what their files hold in place of the names. */
export async function withFiles(
  settings: PreconditionerSettings,
  A: LinearSystem,
  options: ChoiceOptions & InputOptions,
): Promise<PreconditionerSettings> {
  const { coordinates, constraints, approximation } = options;
  return {
    ...settings,
    ...(coordinates !== undefined && (await loadCoordinates(coordinates, A, options))),
    ...(constraints !== undefined && { constraints: await loadConstraintRows(constraints, options) }),
    ...(approximation !== undefined && {
      approximation: await loadMatrix(approximation, { ...options, dtype: undefined }),
    }),
  } as PreconditionerSettings;
}
