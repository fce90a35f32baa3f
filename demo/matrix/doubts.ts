/** The questions that the page asks about a file, in its own terms. */
import type { Matrix } from 'sparsolve';
import type { Choice, Question as Refusal } from '#built/io/questions.js';
import type { Choices } from '#built/io/reading.js';
import { count, ordinal } from '../common/numbers.js';
import type { Question } from './items.js';

type Doubt = Omit<Question, 'item'>;

const KINDS: Readonly<Record<NonNullable<Choices['as']>, string>> = {
  triplets: 'Row, column and value',
  abaqus: 'An export of Abaqus',
  table: 'A table of values',
};

function labelOf(option: Choice['option'], value: Choice['values'][number]): string {
  if (option === 'as') return KINDS[value as keyof typeof KINDS];
  if (option === 'header') return value ? 'It is a heading' : 'It is a row of values';
  return typeof value === 'number' ? `Column ${ordinal(value)}` : String(value);
}

/** For a file that the reader has refused, but would take with an option. */
export function askAboutReading(name: string, { doubt, choices }: Refusal): Doubt {
  const answers = choices.flatMap(({ option, values }) =>
    values.map((value) => ({ option, value, label: labelOf(option, value) })),
  );
  return {
    doubt: `${name}: ${doubt}. How should it be read?`,
    choices: answers.flatMap(({ option, value, label }) =>
      option === 'columns' ? [] : { label, options: { [option]: value } },
    ),
    columns: answers.flatMap(({ option, value, label }) =>
      option === 'columns' ? { label, value: value as string | number } : [],
    ),
  };
}

/** For a matrix that comes with several variables that could be b. */
export function askAboutRhs(name: string, { doubt, choices }: Refusal): Doubt {
  const variables = choices.flatMap(({ values }) => values.map(String));
  return {
    doubt: `${name}: ${doubt}. Which is b?`,
    choices: [...variables.map((label) => ({ label, rhsName: label })), { label: 'None of them', rhsName: false }],
  };
}

/** For values that could be either a matrix or several right-hand sides. */
export function askAboutRole(name: string, { rows, cols }: Matrix): Doubt {
  return {
    doubt: `${name} holds ${count(rows)} × ${count(cols)} values. What are they?`,
    choices: [
      { label: `${count(cols)} right-hand sides`, role: 'b' },
      { label: 'The matrix A', role: 'A' },
    ],
  };
}
