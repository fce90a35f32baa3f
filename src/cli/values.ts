/** Parsers of the values of options. */
import { InvalidArgumentError } from 'commander';

const DECIMAL = /^[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?$/i;

/** A parser of finite decimal numbers from `least` up. */
export function numberFrom(least: number, whole = false): (text: string) => number {
  return (text) => {
    const value = DECIMAL.test(text) ? Number(text) : Number.NaN;
    if (Number.isFinite(value) && value >= least && (!whole || Number.isInteger(value))) return value;
    const bound = least > -Infinity ? ` from ${least} up` : '';
    throw new InvalidArgumentError(`It must be a ${whole ? 'whole ' : ''}number${bound}.`);
  };
}

/** Any finite number. */
export const real = numberFrom(-Infinity);
/** A whole number from 0 up. */
export const count = numberFrom(0, true);
/** A whole number from 1 up. */
export const positiveCount = numberFrom(1, true);

/** A share of a whole. */
export function fraction(text: string): number {
  if (DECIMAL.test(text) && Number(text) >= 0 && Number(text) <= 1) return Number(text);
  throw new InvalidArgumentError('It must be a number from 0 to 1.');
}

/** A real number, or RE,IM. */
export function scalar(text: string): [number, number] {
  const parts = text.split(',');
  if (parts.length <= 2 && parts.every((part) => DECIMAL.test(part))) return [real(parts[0]), real(parts[1] ?? '0')];
  throw new InvalidArgumentError('It must be a number, or RE,IM for a complex one.');
}

/** A size. `kB` and `MB` count in thousands, and `k`, `KiB`, `M` and `MiB` in 1,024s. */
export function byteCount(text: string): number {
  const [, amount = '', prefix = '', unit] = /^([\d.e+]+) ?([kmgt]?)(i?b?)$/i.exec(text) ?? [];
  if (!DECIMAL.test(amount)) throw new InvalidArgumentError('It must be a size such as 500000, 64M or 8GiB.');
  const power = prefix ? 'kmgt'.indexOf(prefix.toLowerCase()) + 1 : 0;
  return Math.floor(Number(amount) * (unit.toLowerCase() === 'b' ? 1000 : 1024) ** power);
}
