/** The cells of a line of text or CSV, and what each of them is. */
import { isNumber } from '../text/numbers.js';

/** In the order in which they are preferred. A space stands for any run of white space. */
export const SEPARATORS = [';', '\t', ',', '|', ' '] as const;
export type Separator = (typeof SEPARATORS)[number];

/** `faulty` is what is meant for a number and is none: `<1`, `¥500`, `12 kN`, or the mark of a missing value. */
export type Kind = 'empty' | 'number' | 'faulty' | 'word';

/** A line of a table. */
export interface Line {
  readonly number: number;
  /** Without any comment at its end. Empty for a blank line or a rule. */
  readonly text: string;
}

export interface Row extends Line {
  readonly cells: readonly string[];
  readonly kinds: readonly Kind[];
}

/** A cell in quotes or parentheses may hold the separator. */
const ENCLOSED = /"[^"]*"|\([^()]*\)/g;

export const DECIMAL_COMMA = /^[+-]?\d+,\d+(?:e[+-]?\d+)?$/i;
export const THOUSANDS = /^[+-]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?$/;
export const WHOLE = /^[+-]?\d+$/;

/** What spreadsheets, statistics programs and people put where a value is missing. */
const MISSING = /^(?:n[./]?a\.?|null|none|missing|tb[acd]|-+|\?+|\*{2,}|#{2,}|#[A-Z/0]{3,}[!?]?|#N\/A)$/i;
/** A digit before any letter. #1 is a label. */
const STARTS_AS_NUMBER = /^[^\p{L}\p{N}#]*\p{N}/u;

/** The line with every enclosed cell blanked out. */
export function masked(line: string): string {
  return /["(]/.test(line) ? line.replace(ENCLOSED, (cell) => 'x'.repeat(cell.length)) : line;
}

function unquote(cell: string): string {
  const trimmed = cell.trim();
  return /^".*"$/.test(trimmed) ? trimmed.slice(1, -1).replaceAll('""', '"').trim() : trimmed;
}

/** Empty cells at the end, which spreadsheets add, are dropped. */
export function cellsOf(line: string, separator: Separator): string[] {
  // MATLAB and Julia put spaces around the sign of an imaginary part.
  const joined = /[ijm]/.test(line) ? line.replace(/(?<=[\d.]) ([+-]) (?=[\d.e+-]+(?:[ij]|im)\b)/g, '$1') : line;
  const hidden = masked(joined);
  const cells: string[] = [];
  if (separator === ' ') {
    for (const { 0: word, index } of hidden.matchAll(/\S+/g))
      cells.push(unquote(joined.slice(index, index + word.length)));
    return cells;
  }
  let at = 0;
  for (const { length } of hidden.split(separator)) {
    cells.push(unquote(joined.slice(at, at + length)));
    at += length + 1;
  }
  while (cells.at(-1) === '') cells.pop();
  // Markdown opens a row with a bar.
  return separator === '|' && cells[0] === '' ? cells.slice(1) : cells;
}

/** The real part and, if there is one, the imaginary part of 1+2j, (1+2j), 1+2i, 2im or Fortran's (1,2). */
export function partsOfCell(cell: string): string[] {
  if (!/[ijm)]$/i.test(cell)) return [cell];
  const inner = cell.replace(/^\((.*)\)$/, '$1').trim();
  if (cell.startsWith('(') && inner.includes(',')) {
    const pair = inner.split(',').map((part) => part.trim());
    return pair.length === 2 ? pair : [cell];
  }
  const sum = inner.replace(/(?:[ij]|im)$/i, '');
  const sign = sum.search(/(?<=[^edq+-])[+-]/i);
  const parts = sign < 0 ? ['0', sum] : [sum.slice(0, sign), sum.slice(sign).replace('+-', '-')];
  return sum !== inner && parts.every(isNumber) ? parts : [cell];
}

function kindOf(cell: string, hasDecimalCommas: boolean): Kind {
  if (cell === '') return 'empty';
  if (isNumber(partsOfCell(cell)[0]) || (hasDecimalCommas && DECIMAL_COMMA.test(cell))) return 'number';
  return STARTS_AS_NUMBER.test(cell) || MISSING.test(cell) ? 'faulty' : 'word';
}

/**
 * Where spaces separate, words that follow one another are one label. One that ends in a sign or in another
 * table's cell, or that no number follows, may be part of a value, as in "< 1", "a,1 250" or "5 k".
 */
function withLabelsJoined(row: Row): Row {
  const [cells, kinds]: [string[], Kind[]] = [[], []];
  for (const [k, cell] of row.cells.entries()) {
    if (row.kinds[k] === 'word' && kinds.at(-1) === 'word') cells[cells.length - 1] += ` ${cell}`;
    else {
      cells.push(cell);
      kinds.push(row.kinds[k]);
    }
  }
  const isLabel = (k: number): boolean =>
    !kinds.some(isData) ||
    (kinds[0] === 'word' && k + 1 < cells.length && !/[<>≤≥~≈±\p{Sc}]$|[,;][+-]?\d+$/u.test(cells[k]));
  return { ...row, cells, kinds: kinds.map((kind, k) => (kind === 'word' && !isLabel(k) ? 'faulty' : kind)) };
}

export function rowOf({ number, text }: Line, separator: Separator): Row {
  const cells = cellsOf(text, separator);
  // Between spaces, 3,75 could as well be two columns.
  const hasDecimalCommas = separator !== ' ' || text.includes('"');
  const row = { number, text, cells, kinds: cells.map((cell) => kindOf(cell, hasDecimalCommas)) };
  return separator === ' ' && row.kinds.includes('word') ? withLabelsJoined(row) : row;
}

/** Whether a cell holds a number or is meant to. */
export function isData(kind: Kind | undefined): boolean {
  return kind === 'number' || kind === 'faulty';
}
