/** The banner and the size line (Boisvert, Pozo and Remington, "The Matrix Market Exchange Formats", 1996). */
import { show } from '../../matrix/arguments.js';
import { checkSquare, type Symmetry } from '../entries.js';
import { parseError } from '../errors.js';
import { checkDeclared } from '../limits.js';
import { type Reading, resultType, type Shape } from '../reading.js';
import { AMGX_LINE, BANNER } from '../signatures.js';
import { type Lines, words } from '../text/lines.js';
import { wholeOf } from '../text/numbers.js';

const OBJECTS = ['matrix', 'vector'] as const;
const FORMATS = ['coordinate', 'array'] as const;
const FIELDS = ['real', 'double', 'integer', 'unsigned-integer', 'complex', 'pattern'] as const;
const SYMMETRIES = ['general', 'symmetric', 'skew-symmetric', 'hermitian'] as const;

/** What the banner and the size line declare. */
export interface Header extends Shape {
  readonly format: (typeof FORMATS)[number];
  readonly field: (typeof FIELDS)[number];
  readonly symmetry: Symmetry;
  /** How many lines of data follow. */
  readonly entries: number;
  /** How many indices such a line has, and how many numbers after them. */
  readonly indices: number;
  readonly numbers: number;
  /** The words of AmgX's line, if there is one. */
  readonly amgx: readonly string[];
}

/** The fields of a line, without any comment. */
export function fieldsOf(line: string): string[] {
  return words(line.split(/(?:^|\s)[%#]/, 1)[0]);
}

function keyword<T extends string>(word: string | undefined, what: string, choices: readonly T[], lines: Lines): T {
  const found = choices.find((choice) => choice === word?.toLowerCase());
  if (found) return found;
  const fault = word === undefined ? `names no ${what}` : `has the unknown ${what} ${show(word)}`;
  throw lines.error(`the banner ${fault}; expected one of ${choices.join(', ')}`);
}

async function readSizes(lines: Lines, names: readonly string[], amgx: string[]): Promise<number[]> {
  while (await lines.fill()) {
    while (lines.at < lines.end) {
      const line = lines.take();
      if (AMGX_LINE.test(line)) amgx.push(...words(line.toLowerCase()).slice(1, 20));
      const fields = fieldsOf(line);
      if (fields.length === 0) continue;
      if (fields.length !== names.length) {
        throw lines.error(`the size line must hold the numbers of ${names.join(', ')}, not ${show(fields.join(' '))}`);
      }
      return fields.map((field, k) => {
        const count = wholeOf(field, `the number of ${names[k]}`, lines);
        if (count < 0) throw lines.error(`the number of ${names[k]} is negative: ${count}`);
        return count;
      });
    }
  }
  throw parseError('the file is truncated: it ends before the size line', lines.number);
}

function arrayEntries(rows: number, cols: number, symmetry: Symmetry): number {
  if (symmetry === 'general') return rows * cols;
  return (rows * (rows + 1)) / 2 - (symmetry === 'skew-symmetric' ? rows : 0);
}

/** The input is known to have a banner, with nothing but comments before it. */
export async function readHeader(lines: Lines, reading: Reading): Promise<Header> {
  let banner = await lines.next();
  while (banner !== undefined && !BANNER.test(banner)) banner = await lines.next();
  const keywords = fieldsOf((banner ?? '').replace(BANNER, ''));
  const isVector = keyword(keywords[0], 'object', OBJECTS, lines) === 'vector';
  const format = keyword(keywords[1], 'format', FORMATS, lines);
  const field = keyword(keywords[2], 'field', FIELDS, lines);
  const symmetry = keyword(keywords[3] ?? (isVector ? 'general' : undefined), 'symmetry', SYMMETRIES, lines);
  if (keywords.length > 4) throw lines.error(`the banner has the unexpected word ${show(keywords[4])}`);
  const isSparse = format === 'coordinate';
  if (field === 'pattern' && !isSparse) throw lines.error('a pattern needs the coordinate format, not array');

  const axes = isVector ? ['rows'] : ['rows', 'columns'];
  const amgx: string[] = [];
  const sizes = await readSizes(lines, isSparse ? [...axes, 'entries'] : axes, amgx);
  const dtype = resultType(field === 'complex' ? 'c128' : 'f64', reading.dtype);
  const shape = { dtype, rows: sizes[0], cols: isVector ? 1 : sizes[1] };
  const entries = isSparse ? sizes[axes.length] : arrayEntries(shape.rows, shape.cols, symmetry);
  checkSquare(shape, symmetry, lines);
  checkDeclared(shape, reading, isSparse ? entries : undefined, lines.number);
  const numbers = field === 'pattern' ? 0 : field === 'complex' ? 2 : 1;
  return { ...shape, format, field, symmetry, entries, indices: isSparse ? axes.length : 0, numbers, amgx };
}
