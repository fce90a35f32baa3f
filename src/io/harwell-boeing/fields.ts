/** Reads numbers by the widths of a Fortran format. */
import { parseError } from '../errors.js';
import { type Lines, words } from '../text/lines.js';
import { isNumber } from '../text/numbers.js';
import type { Field, Format } from './format.js';

const FORTRAN_REAL = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:[edq] *([+-]?) *(\d+)|([+-])(\d+))?$/i;
const SCIPY_REAL = /^-?\d\.\d+E[+-]\d{2,3}$/;

/** The plain spelling of a real field, with what its format implies made explicit. A blank field is zero. */
export function spellOut(text: string, { decimals, scale }: Field): string {
  if (/\.\d*e[+-]\d/i.test(text)) return text;
  const match = FORTRAN_REAL.exec(text || '0');
  if (!match) return text;
  const digits = match[3] ?? match[5];
  const written = digits === undefined ? -scale : Number((match[2] ?? match[4]) + digits);
  return `${match[1]}e${written - (match[1].includes('.') ? 0 : decimals)}`;
}

function cut(line: string, fields: readonly Field[], lines: Lines): string[] {
  // Blanks that set exactly the expected numbers apart are trusted over the widths, which C and Python often miss.
  const apart = words(line);
  const last = fields[fields.length - 1];
  const end = last.start + last.width;
  // SciPy prints every field one column narrower than it declares.
  const narrow = (): string[] =>
    fields.map(({ start, width }, k) => line.slice(start - k, start - k + width - 1).trim());
  const isNarrow = line.length === end - fields.length && narrow().every((text) => SCIPY_REAL.test(text));
  if (lines.unterminated && line.length < end && !isNarrow && !/\S\s+$|^\S+$/.test(line)) {
    throw lines.error('the file is truncated: it ends inside a field');
  }
  if (apart.length === fields.length && apart.every(isNumber)) return apart;
  if (isNarrow) return narrow();
  if (line.length <= last.start) {
    const found = fields.filter(({ start }) => start < line.length).length;
    throw lines.error(`a value is missing: expected ${fields.length} fields on this line, found ${found}`);
  }
  return fields.map(({ start, width }) => line.slice(start, start + width).trim());
}

/** Hands each of `count` fields to `visit`. A section starts on a new line. */
export async function readFields(
  lines: Lines,
  what: string,
  count: number,
  format: Format,
  visit: (text: string, k: number, field: Field) => void,
): Promise<void> {
  for (let k = 0; k < count; ) {
    if (lines.at === lines.end && !(await lines.fill())) {
      throw parseError(`the file is truncated: expected ${count} ${what}, found ${k}`, lines.number);
    }
    const line = lines.take();
    if (line.trim() === '') continue;
    const all = k === 0 ? format.first : format.later;
    const fields = all.length > count - k ? all.slice(0, count - k) : all;
    for (const [place, text] of cut(line, fields, lines).entries()) visit(text, k++, fields[place]);
  }
}
