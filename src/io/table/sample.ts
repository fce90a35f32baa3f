/** The lines of a table, cleaned, and the sample of them from which its layout is settled. */
import type { Lines } from '../text/lines.js';
import { type Line, masked } from './cells.js';

/** Enough rows to tell a rule from a coincidence, and more than any preamble has. */
const SAMPLE_LINES = 1000;
/** Long lines make a shorter sample: so many rows are enough once they hold so many characters. */
const ENOUGH = [
  [SAMPLE_LINES, 0],
  [8, 2 ** 18],
  [2, 2 ** 22],
];
/** What is kept of comments and blank lines: of each, and of a run of them. */
const ASIDE_CHARACTERS = 1024;
const ASIDES = 100;
/** A quote that is still open after so many lines is a stray one. */
const LONGEST_CELL_LINES = 8;

/** Rules, code fences, Excel's hint at the separator, and the empty rows of spreadsheets. */
const BLANK = /^[\s,;]*$|^\s*(?:```|sep=.\s*$|[-=]{3}[-= ]*$|\|[-:| ]*$)/;
/** #N/A and its kin are cells. Abaqus's comments and keywords start with stars. */
const COMMENT = /^\s*(?:%|\/\/|!|\*\*? ?[a-z]|\*\*\s*$|#(?!N\/A|(?:DIV\/0|VALUE|REF|NUM|NULL)!|NAME\?|#+\s*$))/i;

/** Whether a line starts as a comment does. It may yet be a row with a label such as #1. */
export function isComment({ text }: Line): boolean {
  return COMMENT.test(text);
}

/** Dashes and the wide characters of East Asian keyboards as ASCII, and no invisible marks. */
function plain(line: string): string {
  if (!/[^\t -~]/.test(line)) return line;
  return line
    .replace(/[−\u2010-\u2015\ufe58\ufe63]/g, '-')
    .replace(/[\u200b-\u200f\u2060\ufeff]/g, '')
    .replace(/[\uff01-\uff5e]/g, (character) => character.normalize('NFKC'));
}

/** "Wall # 2,1.5" has no comment. */
function withoutComment(line: string): string {
  const at = /[#%]/.test(line) ? masked(line).search(/\s[#%]\s/) : -1;
  const isLabel = at >= 0 && !/\d/.test(line.slice(0, at)) && /[,;\t] *[+-]?[\d.]+\s*$/.test(line.slice(at));
  return at < 0 || isLabel ? line : line.slice(0, at);
}

/** Consumes a buffered line. A heading in quotes may go on over those that follow. */
export function takeLine(lines: Lines): Line {
  let text = plain(lines.take());
  const { number, at } = lines;
  if (COMMENT.test(text)) return { number, text };
  const isOpen = (cells: string): boolean => cells.includes('"') && /(?:^|[,;\t])"/.test(masked(cells));
  let joined = text;
  while (isOpen(joined) && lines.at < lines.end && lines.number - number < LONGEST_CELL_LINES) {
    joined += ` ${plain(lines.take())}`;
  }
  if (isOpen(joined)) Object.assign(lines, { number, at });
  else text = withoutComment(joined);
  return { number, text: BLANK.test(text) ? '' : text };
}

/** The first lines. Of a long run of blank lines or comments, the first and the last are kept. */
export async function takeSample(lines: Lines): Promise<Line[]> {
  const sample: Line[] = [];
  let [rows, characters, asides] = [0, 0, 0];
  const isFull = (): boolean => ENOUGH.some(([least, length]) => rows >= least && characters >= length);
  while (!isFull() && (await lines.fill())) {
    while (!isFull() && lines.at < lines.end) {
      const line = takeLine(lines);
      const isAside = line.text === '' || (isComment(line) && !/^\s*#\d/.test(line.text));
      asides = isAside ? asides + 1 : 0;
      if (asides > ASIDES) sample.pop();
      sample.push(isAside ? { ...line, text: line.text.slice(0, ASIDE_CHARACTERS) } : line);
      if (isAside) continue;
      rows++;
      characters += line.text.length;
    }
  }
  return sample;
}
