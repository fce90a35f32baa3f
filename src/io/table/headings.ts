/** Tells the titles and headings of a table from its rows. A line that could be a row is never dropped unasked. */
import { show } from '../../matrix/arguments.js';
import { ask } from '../questions.js';
import type { TableChoices } from '../reading.js';
import { cellsOf, isData, type Line, type Row, type Separator, WHOLE } from './cells.js';
import { areSiblings, headsLabels, isYear } from './words.js';

/** What most rows of a table look like. */
export interface Pattern {
  readonly separator: Separator;
  readonly model: Row;
  /** The model's cells that are numbers. */
  readonly numbers: readonly number[];
}

export interface Lead {
  /** How many of the lines come before the first row. */
  readonly length: number;
  /** The cells of the heading, unless it is only a title. */
  readonly heading?: readonly string[];
}

/** A value with a word before it. After a heading that may be a whole number, but "Run 7" is a title. */
const PREFIXED = /^\s*[^\s\d]{1,12} ?[+-]?\d*\.\d+(?:\s+[+-]?[\d.]+)*\s*$/;
const PREFIXED_WHOLE =
  /^\s*(?:(?:about|approx|around|ca|circa|max|min|kr|Rs|zł)\.? ?|[A-Z]{3} |\p{L}{1,2}\p{Sc} ?)\d+\s*$/u;
const UNIT = /^(?:[([].*[)\]]|-)?$/;

const isLabelled = ({ model }: Pattern): boolean => model.kinds[0] === 'word';

/** The cells of a line that stands over the numbers. R leaves out the corner above its row labels. */
export function headingOf({ text }: Line, { separator, model, numbers }: Pattern): string[] | undefined {
  const cells = cellsOf(text, separator);
  const isProse = separator === ',' && /\w, \w/.test(text) && !model.text.includes(', ');
  const covers =
    separator === ' '
      ? cells.length === model.cells.length
      : numbers.every((k) => cells[k] || (k === 0 && numbers.length > 1));
  if (covers && !isProse) return cells;
  const hasQuotedLabels = /^"[^"]*"[ ,;\t][^"]/.test(model.text) && text.startsWith('"');
  return hasQuotedLabels && cells.length === model.cells.length - 1 ? ['', ...cells] : undefined;
}

/** Whether a line has something like a number where the rows have theirs. */
function hasData({ kinds, cells }: Row, pattern: Pattern): boolean {
  if (pattern.separator !== ' ' || kinds[0] !== 'word') {
    const words = pattern.separator !== ' ' && kinds.includes('word');
    return pattern.numbers.some((k) => isData(kinds[k])) || (!words && kinds.some(isData));
  }
  // Between spaces a title may well hold a number, and words go on after it.
  const isProse = cells.slice(2).some((cell) => /^\p{L}+(?: |$)/u.test(cell)) && WHOLE.test(cells[1]);
  return isLabelled(pattern) && isData(kinds[1]) && !isProse;
}

/** Whether a line of words is a row whose values are missing: it comes after the heading, or has a row's label. */
function lacksValues(row: Row, next: Row, heading: Row | undefined, pattern: Pattern): boolean {
  const [label, ...rest] = cellsOf(row.text, pattern.separator);
  if (!isLabelled(pattern) || label === '' || headsLabels(label)) return false;
  const isUnits = rest.length > 0 && rest.every((cell) => UNIT.test(cell));
  if (areSiblings(label, next.cells[0])) return true;
  if (heading?.number !== row.number - 1 || isUnits) return false;
  // Below what may be a title, different words over several columns are the heading.
  const areNames = rest.length > 1 && new Set(rest).size === rest.length && headingOf(row, pattern) !== undefined;
  return !areNames || headsLabels(cellsOf(heading.text, pattern.separator)[0]);
}

/** Below a heading: (kN) or [m], or words where the first column has a dash for no unit. */
function isUnits({ cells, kinds }: Row, { numbers }: Pattern): boolean {
  if (cells[0] === '-' && kinds.includes('word')) return !cells.some((cell) => /^[+-]?[\d.]/.test(cell));
  return numbers.some((k) => /^[([]\D/.test(cells[k] ?? '')) && numbers.every((k) => UNIT.test(cells[k] ?? ''));
}

/** The lines that can only be titles, headings and units. */
function leadOfWords(rows: readonly Row[], pattern: Pattern): Lead {
  let heading: Row | undefined;
  let length = 0;
  for (; length + 1 < rows.length; length++) {
    const [row, next] = [rows[length], rows[length + 1]];
    if (heading && isUnits(row, pattern)) continue;
    if (hasData(row, pattern) || lacksValues(row, next, heading, pattern)) break;
    const texts = pattern.separator === ' ' ? [row.text] : pattern.numbers.map((k) => row.cells[k] ?? '');
    const isPrefixed = texts.some((text) => PREFIXED.test(text) || (length > 0 && PREFIXED_WHOLE.test(text)));
    if ((isPrefixed || !row.cells.some(Boolean)) && hasData(next, pattern) && !isLabelled(pattern)) break;
    const cells = headingOf(row, pattern);
    // Of two lines of words over all columns, the later is the heading unless the earlier names the labels.
    if (cells && !(heading && headsLabels(heading.cells[0]) && !headsLabels(cells[0]))) heading = row;
  }
  return { length, heading: heading && headingOf(heading, pattern) };
}

/** What a first row of whole numbers may be. `isSquare` says that a matrix is wanted, and with that row it is square. */
function firstRowOf(
  [first, ...rest]: readonly Row[],
  pattern: Pattern,
  isSquare: boolean,
): 'heading' | 'either' | 'odd' | 'row' {
  const { separator } = pattern;
  const hasCorner = first.kinds[0] === 'empty' && rest.every(({ kinds }) => kinds[0] !== 'empty');
  const numbers = pattern.numbers.filter((k) => k > 0 || !hasCorner);
  const cells = numbers.map((k) => first.cells[k] ?? '');
  if (rest.length === 0 || !cells.every((cell) => /^\d+$/.test(cell))) return 'row';
  const below = (k: number): string[] => rest.map((row) => row.cells[k] ?? '');
  const areDecimals = numbers.every((k) => below(k).every((cell) => !WHOLE.test(cell)));
  const hasDecimals = numbers.every((k) => below(k).some((cell) => !WHOLE.test(cell)));
  const steps = cells.slice(1).map((cell, k) => Number(cell) - Number(cells[k]));

  // pandas numbers the columns that have no names.
  const isCounted = cells.every((cell, k) => cell === String(k)) && (hasCorner || cells.length > 1);
  if (isCounted && (hasCorner || (hasDecimals && !(isSquare && separator === ' ')))) return 'heading';
  if (isCounted && separator !== ' ' && !isSquare) return 'either';
  const standOut = cells.every(isYear) && !steps.includes(0) && numbers.some((k) => !below(k).every(isYear));
  if (standOut && (cells.length > 1 || areDecimals || (isLabelled(pattern) && Number(cells[0]) % 50 !== 0)))
    return 'either';
  if (isLabelled(pattern)) {
    const [label, next] = [first.cells[0], rest[0].cells[0]];
    if (areSiblings(label, next) || label === next) return 'row';
    const isUnlike = label.includes(' ') !== next.includes(' ') || areSiblings(next, rest[1]?.cells[0] ?? '');
    const standsOut = areDecimals && (isUnlike || (separator !== ' ' && rest.length > 1));
    return hasCorner || headsLabels(label) || standsOut ? 'either' : 'odd';
  }
  const isSeries =
    steps.length > 0 && steps.every((step) => step === steps[0] && step > 0) && (steps[0] === 1 || steps.length > 1);
  if (isSeries && areDecimals && rest.length > 1 && !isSquare) return 'either';
  return hasDecimals && cells.length > 1 ? 'odd' : 'row';
}

/** Finds where the rows start. `indexed` says that they start with indices, which are never a heading. */
export function leadOf(
  rows: readonly Row[],
  pattern: Pattern,
  { header, columns = [], indexed, want }: TableChoices & { readonly indexed?: boolean; readonly want: string },
): Lead {
  if (header === false) return { length: 0 };
  // A heading that the caller has named, or vouched for, may have anything above it.
  const names = columns.filter((column) => typeof column === 'string');
  const start = rows.slice(0, 50).findIndex(({ text, kinds }) => {
    const cells = cellsOf(text, pattern.separator);
    if (names.length > 0) return names.every((name) => cells.includes(name));
    return header && headsLabels(cells[0]) && !kinds.some(isData) && headingOf({ text, number: 0 }, pattern);
  });
  if (start >= 0) {
    const units = rows[start + 1] && isUnits(rows[start + 1], pattern) ? 1 : 0;
    const heading = headingOf(rows[start], pattern) ?? cellsOf(rows[start].text, pattern.separator);
    return { length: start + 1 + units, heading };
  }

  const lead = leadOfWords(rows, pattern);
  if (lead.heading) return lead;
  const body = rows.slice(lead.length);
  const kind = indexed ? 'row' : firstRowOf(body, pattern, want === 'matrix' && body.length === pattern.numbers.length);
  const isFaulty = pattern.numbers.some((k) => body[0].kinds[k] !== 'number');
  if (kind === 'heading' || (header && (lead.length === 0 || kind !== 'row' || isFaulty))) {
    return { length: lead.length + 1, heading: headingOf(body[0], pattern) ?? body[0].cells };
  }
  if (kind !== 'either') return lead;
  const doubt = `line ${body[0].number}: ${show(body[0].text)} could be a heading or a row`;
  throw ask(doubt, { option: 'header', values: [true, false] });
}
