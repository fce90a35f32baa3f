/** The method and the preconditioner, as the command line takes and shows them. */

import { Option } from 'commander';
import type { SolverOptions } from '../api/options.js';
import { SparsolveError } from '../matrix/errors.js';
import { PRECONDITIONERS, type PreconditionerSettings } from '../preconditioners/table.js';
import { METHODS } from '../solvers/table.js';
import { numberFrom, positiveCount, real } from './values.js';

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
}

type Flag = readonly [value: string, help: string, parse?: (text: string) => number];

/** A setting of a method or a preconditioner that is not listed takes a number. One that is `null` has no flag of this kind. */
const FLAGS: Record<string, Flag | null> = {
  restart: ['n', 'iterations between restarts (default: 30, more with schur)', positiveCount],
  ordering: null,
  blockSize: ['d', "rows of a block or a node (default: a BSR matrix's own, else 4 and 1)", positiveCount],
  nearNullSpace: null,
  coordinates: ['file', "x, y and perhaps z of a solid's nodes, in a row for each"],
  dimensions: ['d', 'the axes of --coordinates, if the file is one list of numbers', positiveCount],
  constraints: ['file', 'the constraint rows, from 0 (default: the zeros of the diagonal)'],
  approximation: ['file', 'a matrix like their Schur complement (default: made from A)'],
  degree: ['n', 'its degree, up to 100 (default: 3)', positiveCount],
  dropTolerance: ['t', 'relative size of entries to drop (default: 0, which is exact)', numberFrom(0)],
  maxFill: ['f', "most entries of the factors over A's (default: 20, more if exact)", numberFrom(1)],
};

/** The names of a table's rows that have a setting. */
function owners(table: Record<string, { readonly settings?: readonly string[] }>, setting: string): string[] {
  return Object.keys(table).filter((name) => table[name].settings?.includes(setting));
}

function flagOf(setting: string): string {
  return `--${setting.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`)}`;
}

/** A flag for each setting that the tables of methods and preconditioners name. */
export function settingOptions(): Option[] {
  const settings = [METHODS, PRECONDITIONERS].flatMap((table) =>
    Object.values(table).flatMap((row) => row.settings ?? []),
  );
  return [...new Set(settings)]
    .filter((setting) => FLAGS[setting] !== null)
    .map((setting) => {
      const [value, help, parse] = FLAGS[setting] ?? ['number', `its setting ${setting}`, real];
      const names = [...owners(METHODS, setting), ...owners(PRECONDITIONERS, setting)];
      const option = new Option(`${flagOf(setting)} <${value}>`, `${names.join(', ')}: ${help}`);
      return parse ? option.argParser(parse) : option;
    });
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
