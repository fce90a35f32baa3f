/** Settles the layout of a table from a sample of its lines: the separator, where the rows start, and their columns. */
import { show } from '../../matrix/arguments.js';
import { parseError } from '../errors.js';
import { questionOf } from '../questions.js';
import type { Reading } from '../reading.js';
import { isData, type Kind, type Line, masked, type Row, rowOf, SEPARATORS, type Separator } from './cells.js';
import { type Body, type Columns, columnsOf } from './columns.js';
import { headingOf, leadOf, type Pattern } from './headings.js';
import { isComment } from './sample.js';

/** What every row is held to. */
export interface Layout extends Body, Columns {
  readonly model: Row;
  /** The number of the last line above the rows, or 0. */
  readonly start: number;
  /** Its first row could be a heading that the caller has not spoken of. */
  readonly mayLackHeading: boolean;
}

/** A label such as #1, where the other rows have labels too. */
export const NUMBERED = /^\s*#\d+(?:[\s,;|]|$)/;

/** Lines vote for each separator that they hold and that finds numbers in them, twice if it leaves no faulty one. */
function separatorOf(lines: readonly Line[]): Separator {
  const scores = SEPARATORS.map((separator) => {
    let score = 0;
    for (const line of lines) {
      const holds = separator === ' ' || masked(line.text).includes(separator);
      // A lone number speaks against a comma that would split others.
      if (!holds) score -= separator === ',' && /^\s*[+-]?[\d.]+\s*$/.test(line.text) ? 1 : 0;
      else {
        const { kinds } = rowOf(line, separator);
        if (separator === ' ' ? kinds.includes('number') : kinds.some(isData))
          score += kinds.includes('faulty') ? 1 : 2;
      }
    }
    return score;
  });
  return SEPARATORS[scores.indexOf(Math.max(...scores))];
}

/** The commonest places of numbers. Of two as common, the later is less likely to be a title's. */
function patternOf(lines: readonly Line[], sought: Kind = 'number'): Pattern | undefined {
  const separator = separatorOf(lines);
  const counts = new Map<string, number>();
  let [pattern, most]: [Pattern | undefined, number] = [undefined, 0];
  for (const line of lines) {
    const model = rowOf(line, separator);
    const numbers = model.kinds.flatMap((kind, k) => (kind === sought ? [k] : []));
    const key = `${model.kinds[0]} ${numbers}`;
    const count = (counts.get(key) ?? 0) + 1;
    counts.set(key, count);
    if (numbers.length > 0 && count >= most) [pattern, most] = [{ separator, model, numbers }, count];
  }
  return pattern;
}

/** numpy.savetxt puts its heading in a comment. */
function commentedHeading(sample: readonly Line[], first: Row, pattern: Pattern): string[] | undefined {
  const line = sample.find(({ number }) => number === first.number - 1);
  const text = line?.text.replace(/^\s*[#%]+ ?/, '');
  const cells = line && text && isComment(line) ? headingOf({ ...line, text }, pattern) : undefined;
  return cells?.every((cell) => /^\p{L}/u.test(cell)) ? cells : undefined;
}

function settle(sample: readonly Line[], reading: Reading): Layout {
  const filled = sample.filter(({ text }) => text !== '');
  const numbered = filled.filter((line) => !isComment(line) || NUMBERED.test(line.text));
  const plain = numbered.filter((line) => !isComment(line));
  const pattern = patternOf(plain) ?? patternOf(numbered) ?? patternOf(plain, 'faulty');
  if (!pattern) {
    const last = plain.at(-1);
    if (!last) throw parseError('the file is empty, but for comments and blank lines');
    throw parseError(`the file holds no row of numbers; its last words are ${show(last.text)}`, last.number);
  }
  const { separator, model } = pattern;
  const all = (model.kinds[0] === 'word' ? numbered : plain).map((line) => rowOf(line, separator));
  const lead = leadOf(all, pattern, reading);
  const [above, rows] = [all[lead.length - 1], all.slice(lead.length)];
  if (rows.length === 0) throw parseError('the file holds no row of numbers below its heading', above.number);
  const heading =
    lead.heading ?? (above || reading.header === false ? undefined : commentedHeading(sample, rows[0], pattern));
  const body = { separator, rows, heading, above, width: Math.max(model.cells.length, heading?.length ?? 0) };
  const mayLackHeading = !lead.heading && reading.header === undefined;
  const columns = columnsOf(body, reading);
  if (columns.values.length === 0) throw parseError(`${show(rows[0].text)} holds a label and no value`, rows[0].number);
  return { ...body, ...columns, model, start: above?.number ?? 0, mayLackHeading };
}

/** Throws where two readings remain. */
export function layoutOf(sample: readonly Line[], reading: Reading): Layout {
  try {
    return settle(sample, reading);
  } catch (error) {
    const { fallback = {} } = reading;
    const option = questionOf(error)?.choices[0].option;
    if ((option !== 'header' && option !== 'columns') || fallback[option] === undefined) throw error;
    return layoutOf(sample, { ...reading, [option]: fallback[option], fallback: { ...fallback, [option]: undefined } });
  }
}
