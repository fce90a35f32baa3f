/** Refusals that an option settles. They carry the choices as data too, so that a page can offer them. */
import { show } from '../matrix/arguments.js';
import { SparsolveError } from '../matrix/errors.js';

export interface Choice {
  readonly option: 'as' | 'name' | 'header' | 'columns';
  /** Those that fit the file. */
  readonly values: readonly (string | number | boolean)[];
}

export interface Question {
  /** The cause, naming no option. */
  readonly doubt: string;
  readonly choices: readonly Choice[];
}

const MOST_SHOWN = 8;

const ADVICE: Record<Choice['option'], (values: Choice['values']) => string> = {
  as: (values) => `give ${values.map((value) => `as: '${value}' (--as ${value})`).join(' or ')}`,
  name: () => 'pick one with the option name (--name, or FILE:NAME on the command line)',
  header: (values) =>
    `give header: true (--header) if it is a heading${values.includes(false) ? ', and else header: false (--no-header)' : ''}`,
  columns: (values) =>
    `pick the columns (--column) to read, among ${values.slice(0, MOST_SHOWN).map(show).join(', ')}${values.length > MOST_SHOWN ? ' and more' : ''}`,
};

/** The error for a file that can be read in more ways than one. Its message names the options and the flags. */
export function ask(doubt: string, ...choices: Choice[]): SparsolveError {
  const advice = choices.map(({ option, values }) => ADVICE[option](values)).join('; or ');
  const error = new SparsolveError('parse', choices.length > 0 ? `${doubt}; ${advice}` : doubt);
  return choices.length > 0 ? Object.assign(error, { question: { doubt, choices } }) : error;
}

/** What an error asks, if anything. */
export function questionOf(error: unknown): Question | undefined {
  return error instanceof SparsolveError ? (error as { question?: Question }).question : undefined;
}
