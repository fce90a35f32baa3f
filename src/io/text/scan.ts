/** The fast path through a line that holds nothing but real numbers. */
import { scanDecimal } from './decimal.js';
import type { Lines } from './lines.js';
import { narrowsSafely } from './numbers.js';

const LF = 10;
const CR = 13;
const SPACE = 32;
const TAB = 9;

/**
 * Consumes the next buffered line if it is plainly as many numbers as `out` has room for. `separator` is the code of a
 * character, and a space stands for any blanks. With `single`, the numbers must round to single precision as they are.
 */
export function scanNumbers(lines: Lines, separator: number, out: Float64Array, single: boolean): boolean {
  const { bytes, view } = lines;
  const blank = separator === TAB ? SPACE : TAB;
  let { at } = lines;
  while (bytes[at] === SPACE || bytes[at] === blank) at++;
  for (let k = 0; k < out.length; k++) {
    const end = scanDecimal(bytes, view, at, out, k);
    if (end < 0 || (single && !narrowsSafely(out[k]))) return false;
    for (at = end; bytes[at] === SPACE || bytes[at] === blank; ) at++;
    if (k + 1 === out.length) break;
    if (separator === SPACE ? at === end : bytes[at++] !== separator) return false;
    while (bytes[at] === SPACE || bytes[at] === blank) at++;
  }
  if (bytes[at] !== LF && bytes[at] !== CR) return false;
  lines.at = at + (bytes[at] === CR && bytes[at + 1] === LF ? 2 : 1);
  lines.number++;
  return true;
}

/** Whether a line ends as one does that a program printed with %e. One that was cut short does not. */
export function endsInExponent(line: string): boolean {
  return /e[+-]\d{2,3}\s*$/i.test(line);
}
