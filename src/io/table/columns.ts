/** Tells the columns of values from those of labels. A column that could be data is never dropped unasked. */
import { show } from '../../matrix/arguments.js';
import { SparsolveError } from '../../matrix/errors.js';
import { listed } from '../errors.js';
import { ask, type Choice } from '../questions.js';
import type { TableChoices } from '../reading.js';
import { DECIMAL_COMMA, type Row, type Separator, THOUSANDS, WHOLE } from './cells.js';
import { areSiblings, headsLabels } from './words.js';

/** The sampled rows, and what stands above them. */
export interface Body {
  readonly separator: Separator;
  readonly rows: readonly Row[];
  /** The cells of most rows, or of the heading if it has more. */
  readonly width: number;
  readonly heading: readonly string[] | undefined;
  /** The last line above the rows, heading or not. */
  readonly above: Row | undefined;
}

export interface Columns {
  /** The cells that are read, in order. */
  readonly values: readonly number[];
  /** The cells that may hold numbers though they are not read. */
  readonly passedOver: readonly number[];
  /** One of those that is taken for labels only as long as it counts the rows. */
  readonly counter?: number;
}

const MOST_OFFERED = 100;
const CURRENCIES = new Set(Intl.supportedValuesOf('currency'));
/** A decimal comma after any points between thousands. */
const CONTINENTAL = /^[+-]?(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+),\d+$/;

const cellsIn = ({ rows }: Body, k: number): string[] => rows.map(({ cells }) => cells[k] ?? '');

/** The columns to offer, by their headings if those tell them apart. */
export function choiceAmong(columns: readonly number[], { heading }: Pick<Body, 'heading'>): Choice {
  const isUnique = (name: string | undefined): boolean =>
    !!name && heading?.indexOf(name) === heading?.lastIndexOf(name);
  return {
    option: 'columns',
    values: columns.slice(0, MOST_OFFERED).map((k) => (heading && isUnique(heading[k]) ? heading[k] : k)),
  };
}

/** Whether a word is a number with something before it, such as "about 1.5" or "USD 500". */
function isAmount(cell: string): boolean {
  const [, prefix, fraction] = /^([^\s\d]{1,6}) ?[+-]?\d+(\.\d+)?$/.exec(cell) ?? [];
  if (prefix === undefined) return false;
  return (fraction !== undefined && cell.includes(' ')) || /\p{Sc}/u.test(prefix) || CURRENCIES.has(prefix);
}

/** Those with a number in any row, with more faulty numbers than words, or headed like a neighbour that has numbers. */
function dataColumns({ rows, heading = [] }: Body): number[] {
  const scores: number[] = [];
  for (const { kinds, cells } of rows) {
    for (const [k, kind] of kinds.entries()) {
      if (kind === 'number') scores[k] = Infinity;
      else if (kind !== 'empty') {
        const isValue = (kind === 'faulty' || (k > 0 && isAmount(cells[k]))) && !headsLabels(heading[k] ?? '');
        scores[k] = (scores[k] ?? 0) + (isValue ? 1 : -1);
      }
    }
  }
  for (let k = 1; k + 1 < heading.length; k++) {
    const hasNumbers = scores[k] === Infinity || scores[k + 1] === Infinity;
    if (hasNumbers && areSiblings(heading[k], heading[k + 1])) scores[k] = scores[k + 1] = Infinity;
  }
  return scores.flatMap((score, k) => (score >= 0 ? [k] : []));
}

/** Whether two cells side by side may be one number in every row, with a separator of thousands or a decimal comma. */
function refuseSplitNumbers(body: Body, data: readonly number[]): void {
  const { separator, rows, heading, above, width } = body;
  const isNamed = heading?.length === width;
  const join = (row: Row, k: number, count = 2): string => row.cells.slice(k, k + count).join(',');
  const always = (pattern: RegExp, k: number, count?: number): boolean =>
    rows.every((row) => pattern.test(join(row, k, count)));
  const pairs = data.filter((k, at) => data[at + 1] === k + 1);
  let isSplit = false;
  if (separator === ' ') {
    const isPlain = !above && !heading && rows.every(({ text }) => /^[ -+\-./\d]*$/.test(text));
    const hasSymbols = isNamed && heading.every((name) => name.length <= 2);
    isSplit = !isPlain && !hasSymbols && pairs.some((k) => always(THOUSANDS, k));
  } else if (separator === ',' && !isNamed && !rows.some(({ text }) => /, /.test(text))) {
    const isNarrow = (above?.cells.length ?? 0) > 1;
    const isAlone = data.length === width;
    isSplit =
      (data.length > 1 && always(THOUSANDS, data[0], data.length)) ||
      (isAlone && data.length === 2 && always(above ? CONTINENTAL : DECIMAL_COMMA, 0)) ||
      (above !== undefined && pairs.some((k) => always(THOUSANDS, k) || (isNarrow && always(CONTINENTAL, k)))) ||
      (width === 2 && always(/^\S+ [+-]?\d+,\d+$/, 0));
  }
  if (!isSplit) return;
  const mark = separator === ' ' ? 'a space' : 'a comma';
  const doubt = `${show(rows[0].text)} could be two columns, or one number with ${mark} in it`;
  const fix = 'write decimal points and no thousands separators';
  throw ask(`line ${rows[0].number}: ${doubt}; for a number, ${fix}`, { option: 'columns', values: data });
}

/** Takes a column for labels where nothing else fits, and asks where it could be either. */
function withoutLabels(body: Body, data: readonly number[]): Columns {
  const { rows, heading, above } = body;
  const [first, second] = data;
  // A label that every row repeats, as in "Node 1 2.5", heads the number after it.
  const nameOf = (k: number): string | undefined =>
    heading?.[k] ??
    (k === 1 && rows.every(({ cells }) => cells[0] === rows[0].cells[0]) ? rows[0].cells[0] : undefined);
  const areWhole = (k: number): boolean => cellsIn(body, k).every((cell) => WHOLE.test(cell));
  const numbers = cellsIn(body, first).map(Number);
  const counts = Number.isInteger(numbers[0]) && numbers.every((number, i) => number === numbers[0] + i);
  const named = data.filter(
    (k) => headsLabels(nameOf(k) ?? '') && cellsIn(body, k).every((cell) => Number.isInteger(Number(cell))),
  );
  if (named.length === 1 && named[0] === first && counts && (numbers[0] === 0 || numbers[0] === 1) && first < 2) {
    return { values: data.slice(1), passedOver: [first], counter: first };
  }
  const rises = areWhole(first) && numbers.every((number, i) => i === 0 || number > numbers[i - 1]);
  const isAmongValues = !/^[i-n]$/i.test(nameOf(first) ?? '') && areSiblings(nameOf(first) ?? '', nameOf(second) ?? '');
  const isHeaded = nameOf(first) !== undefined || (above !== undefined && first === 0 && counts && !areWhole(second));
  const mayCount =
    isHeaded && !isAmongValues && rows.length > 1 && rises && (counts || (first === 0 && !areWhole(second)));
  const doubted = named[0] ?? (mayCount ? first : undefined);
  if (doubted === undefined) return { values: data, passedOver: [] };
  throw ask(
    `${nameOf(doubted) ? `the column ${show(nameOf(doubted))}` : 'the first column of numbers'} could hold values, or the numbers of the rows`,
    choiceAmong(data, body),
  );
}

function chosen(column: string | number, { heading = [], width }: Body): number {
  const isPlace = typeof column === 'number' && column < width;
  const k = isPlace ? column : heading.indexOf(String(column));
  if (k >= 0 && (isPlace || k === heading.lastIndexOf(String(column)))) return k;
  const has = heading.length > 0 ? `the headings are ${listed(heading.map(show), 20)}` : 'it has no heading';
  const fault = k < 0 ? `no column ${show(column)}` : `several columns ${show(column)}`;
  throw new SparsolveError('invalid-value', `the table has ${fault}; ${has}, and the places are 0 to ${width - 1}`);
}

/** `indexed` says that the leading columns hold indices, which are data. */
export function columnsOf(body: Body, { columns, indexed }: TableChoices & { readonly indexed?: boolean }): Columns {
  const all = dataColumns(body);
  if (columns) {
    // Where a cell may be half of a number, a heading does not tell its column.
    if (columns.some((column) => typeof column === 'string') && body.heading?.length !== body.width)
      refuseSplitNumbers(body, all);
    return { values: columns.map((column) => chosen(column, body)), passedOver: [...Array(body.width).keys()] };
  }
  // pandas and R leave the corner above their row labels empty.
  const hasCorner = body.heading?.[0] === '' && body.rows.every(({ cells }) => cells[0] !== '');
  const data = hasCorner ? all.filter((k) => k > 0) : all;
  const isSound = body.rows.every(({ kinds }) => data.every((k) => kinds[k] === 'number'));
  const { heading = [] } = body;
  // Where only the labels are numbers, the values are missing, and the rows will say so.
  const lacksValues = !indexed && data.length === 1 && headsLabels(heading[data[0]] ?? '') && heading[data[0] + 1];
  if (lacksValues) return { values: [data[0] + 1], passedOver: [...data, 0] };
  if (!isSound || (indexed && data.length > 2)) return { values: data, passedOver: hasCorner ? [0] : [] };
  refuseSplitNumbers(body, data);
  const found = indexed || data.length < 2 ? { values: data, passedOver: [] } : withoutLabels(body, data);
  return hasCorner ? { ...found, passedOver: [0, ...found.passedOver] } : found;
}
