/** The held unknowns and the null space, as the command line takes them. */
import type { SolverOptions } from '../api/options.js';
import { cast } from '../io/rounding.js';
import { type DType, isComplex, partsOf, type Values } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { InputOptions } from './inputs.js';
import { loadColumns, readColumns } from './vectors.js';

export interface ConstraintOptions extends InputOptions {
  readonly fixed?: string;
  /** `true` or `constant` stands for the constants. */
  readonly nullSpace?: string | true;
}

type Constraints = Pick<SolverOptions, 'fixed' | 'nullSpace'> & { readonly fixedValues?: Values };

function nullSpaceFile({ nullSpace }: ConstraintOptions): string | undefined {
  return nullSpace === true || nullSpace === 'constant' ? undefined : nullSpace;
}

export function constraintFiles(options: ConstraintOptions): (string | undefined)[] {
  return [options.fixed, nullSpaceFile(options)];
}

async function loadFixed(path: string, dtype: DType, options: InputOptions): Promise<Constraints> {
  const table = await readColumns(path, options, { indexed: true });
  const [{ rows, cols, values }, parts] = [table, partsOf(table.dtype)];
  if (cols > 2) {
    throw new SparsolveError(
      'invalid-size',
      `--fixed ${path} has ${cols} columns, but takes rows and then their values`,
    );
  }
  if (isComplex(table.dtype) && !isComplex(dtype)) {
    throw new SparsolveError('invalid-value', `--fixed ${path} is complex, but the system is ${dtype}`);
  }
  const held = { ...table, cols: 1, values: values.subarray(rows * parts) };
  return {
    fixed: Array.from({ length: rows }, (_, k) => values[k * parts]),
    fixedValues: cols === 2 ? cast(path, held, dtype).values : undefined,
  };
}

export async function loadConstraints(
  options: ConstraintOptions,
  { rows, dtype }: { readonly rows: number; readonly dtype: DType },
): Promise<Constraints> {
  const path = nullSpaceFile(options);
  const held = options.fixed === undefined ? {} : await loadFixed(options.fixed, dtype, options);
  if (path === undefined) return { ...held, nullSpace: options.nullSpace === undefined ? undefined : 'constant' };
  const { cols, values } = cast(
    path,
    await loadColumns('--null-space', path, { dtype, rows, cols: 1 }, options),
    dtype,
  );
  const length = rows * partsOf(dtype);
  return { ...held, nullSpace: Array.from({ length: cols }, (_, c) => values.subarray(c * length, (c + 1) * length)) };
}
