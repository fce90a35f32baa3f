/** The method and the preconditioner, as the command line takes and shows them. */

import type { PreconditionerSettings, SolverOptions } from '../api/options.js';
import { SparsolveError } from '../matrix/errors.js';
import { PRECONDITIONERS } from '../preconditioners/table.js';
import { METHODS } from '../solvers/table.js';

/** The flags that choose a solver. */
export interface ChoiceOptions {
  readonly method?: SolverOptions['method'];
  readonly preconditioner?: Extract<SolverOptions['preconditioner'], string>;
  readonly restart?: number;
  readonly ordering?: Extract<SolverOptions['ordering'], string>;
  readonly blockSize?: number;
  readonly coordinates?: string;
  readonly dimensions?: number;
  readonly constraints?: string;
  readonly approximation?: string;
  readonly degree?: number;
  readonly dropTolerance?: number;
  readonly maxFill?: number;
}

/** The names of a table's rows that have a setting. */
function owners(table: Record<string, { readonly settings?: readonly string[] }>, setting: string): string[] {
  return Object.keys(table).filter((name) => table[name].settings?.includes(setting));
}

function flagOf(setting: string): string {
  return `--${setting.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
}

/** A file that only one preconditioner can use asks for that one. */
function typeOf({ preconditioner = 'auto', coordinates, constraints, approximation }: ChoiceOptions): string {
  if (preconditioner !== 'auto') return preconditioner;
  return coordinates !== undefined ? 'amg' : (constraints ?? approximation) !== undefined ? 'schur' : 'auto';
}

/** The library's options, but with the names of files. A setting that would have no effect is refused. */
export function choiceOf(
  options: ChoiceOptions,
): Pick<SolverOptions, 'method' | 'restart' | 'ordering'> & { readonly preconditioner: PreconditionerSettings } {
  const [{ method = 'auto' }, type] = [options, typeOf(options)];
  const [ofMethod, ofPreconditioner]: Record<string, unknown>[] = [{}, {}];
  for (const [setting, value] of Object.entries(options)) {
    const [methods, preconditioners] = [owners(METHODS, setting), owners(PRECONDITIONERS, setting)];
    if (methods.length > 0 && method !== 'auto' && !methods.includes(method)) {
      const cause = `${flagOf(setting)} is a setting of ${methods.join(', ')}, but --method is ${method}`;
      throw new SparsolveError('invalid-value', cause);
    }
    if (preconditioners.length > 0 && !preconditioners.includes(type)) {
      throw new SparsolveError(
        'invalid-value',
        `${flagOf(setting)} needs --preconditioner ${preconditioners.join(' or ')}`,
      );
    }
    if (methods.length > 0) ofMethod[setting] = value;
    if (preconditioners.length > 0) ofPreconditioner[setting] = value;
  }
  return { method, ...ofMethod, preconditioner: { type, ...ofPreconditioner } as PreconditionerSettings };
}

/** A choice as reports show it. */
export function choiceText({ method, preconditioner }: Record<'method' | 'preconditioner', string>): string {
  return `${method}, preconditioner ${preconditioner}`;
}
