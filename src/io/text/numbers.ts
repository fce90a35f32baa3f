/** Numbers as whole tokens of text, in the spellings that C, Fortran, Python and MATLAB print. */
import { show } from '../../matrix/arguments.js';
import type { Lines } from './lines.js';

/** Where a token is from. */
export type Place = Pick<Lines, 'error'>;

/** What `Number` reads as it stands. */
const PLAIN = /^[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?$/i;
/** Fortran writes D or Q for E, and drops the letter from an exponent of three digits. */
const DECIMAL = /^([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:[edq]([+-]?\d+)|([+-]\d{3}))?$/i;
const INFINITE = /^([+-]?)(?:inf|infinity|1\.#inf0*)$/i;
const NOT_A_NUMBER = /^[+-]?(?:nan(?:\(\w*\))?|1\.#(?:ind|qnan|snan)0*)$/i;

/** Halfway between the largest single-precision number and 2¹²⁸. */
const SINGLE_OVERFLOW = 2 ** 128 - 2 ** 103;

/** Whether a double can be rounded to single precision without another look at its digits. */
export function narrowsSafely(value: number): boolean {
  const rounded = Math.fround(value);
  if (rounded === value) return true;
  // The value is a tie if its mirror image of `rounded` is a single too. An overflow gives the same sign.
  const mirrored = 2 * value - rounded;
  return Math.fround(mirrored) !== mirrored;
}

/** Where the nearest double lies halfway between two singles, moves it toward the exact mantissa·10^exponent. */
function breakTie(value: number, mantissa: string, exponent: number): number {
  if (narrowsSafely(value) || Math.abs(value) > SINGLE_OVERFLOW) return value;
  const [whole, fraction = ''] = mantissa.replace(/^[+-]/, '').split('.');
  const digits = (whole + fraction).replace(/^0+/, '');
  // A tie has fewer than 120 significant digits; of any further ones it only matters whether all are zero.
  const kept = digits.slice(0, 120) + (/[1-9]/.test(digits.slice(120)) ? '1' : '0');
  const power = exponent - fraction.length + digits.length - kept.length;
  const exact = (BigInt(kept) << 150n) * 10n ** BigInt(Math.max(power, 0));
  const tie = BigInt(Math.abs(value) * 2 ** 150) * 10n ** BigInt(Math.max(-power, 0));
  return exact === tie ? value : value * (exact > tie ? 1 + 2 ** -40 : 1 - 2 ** -40);
}

/** Whether the whole token is a real number. */
export function isNumber(token: string): boolean {
  return PLAIN.test(token) || parseReal(token) !== undefined;
}

/** The value of a token, if it is a number. With `single`, storing it in a Float32Array rounds it correctly. */
function parseReal(token: string, single = false): number | undefined {
  if (PLAIN.test(token)) {
    const value = Number(token);
    if (!single || narrowsSafely(value)) return value;
  }
  const decimal = DECIMAL.exec(token);
  if (decimal && (!decimal[3] || token.includes('.'))) {
    const exponent = decimal[2] ?? decimal[3] ?? '0';
    const value = Number(`${decimal[1]}e${exponent}`);
    return single ? breakTie(value, decimal[1], Number(exponent)) : value;
  }
  const infinite = INFINITE.exec(token);
  if (infinite) return infinite[1] === '-' ? -Infinity : Infinity;
  return NOT_A_NUMBER.test(token) ? Number.NaN : undefined;
}

function hintFor(token: string): string {
  if (/^[+-]?[\d.]*,\d/.test(token)) return '; write a decimal point, and no commas';
  return /^\*+$/.test(token) ? '; Fortran prints stars when a field is too narrow' : '';
}

/** The value of a token of the line that was taken last. */
export function realOf(token: string, single: boolean, lines: Place): number {
  const value = parseReal(token, single);
  if (value === undefined) throw lines.error(`${show(token)} is not a number${hintFor(token)}`);
  if (single && Number.isFinite(value) && Math.abs(value) >= SINGLE_OVERFLOW) {
    throw lines.error(`${show(token)} is beyond the range of single precision`);
  }
  return value;
}

/** A count or an index. Programs that keep those among their values print them as 3.0 or 3.000e+00. */
export function wholeOf(token: string, what: string, lines: Place): number {
  const value = parseReal(token);
  if (value === undefined || !Number.isInteger(value))
    throw lines.error(`${what} ${show(token)} is not a whole number`);
  return value + 0;
}

/** The shortest text that reads back as the same double. */
export function formatReal(value: number): string {
  if (Number.isFinite(value)) return Object.is(value, -0) ? '-0.0' : String(value);
  return Number.isNaN(value) ? 'nan' : value > 0 ? 'inf' : '-inf';
}
