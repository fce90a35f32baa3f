/** Numbers as the page shows them. */

/** 90000 as "90,000". */
export function count(value: number): string {
  return value.toLocaleString('en');
}

/** A count with its noun, such as "1 row" or "3 rows". */
export function counted(value: number, noun: string, plural: string = `${noun}s`): string {
  return `${count(value)} ${value === 1 ? noun : plural}`;
}

/** A row or a column as files count them: from 1, where the library counts from 0. */
export function ordinal(index: number): string {
  return count(index + 1);
}

/** "a", "a and b", or "a, b, and c". */
export function listed(items: readonly string[]): string {
  return new Intl.ListFormat('en').format(items);
}

/** Milliseconds, or from a thousand of them, seconds. The space does not break. */
export function duration(ms: number): string {
  return ms < 999.5 ? `${ms.toFixed(ms < 9.95 ? 1 : 0)}\u00a0ms` : `${(ms / 1000).toFixed(2)}\u00a0s`;
}

/** 0.000123 as "1.2e-4". */
export function scientific(value: number): string {
  return value === 0 ? '0' : value.toExponential(1);
}

/** −8 as "10⁻⁸". */
export function powerOfTen(exponent: number): string {
  const raised = [...String(exponent)].map((digit) => (digit === '-' ? '⁻' : '⁰¹²³⁴⁵⁶⁷⁸⁹'[Number(digit)]));
  return exponent === 0 ? '1' : `10${raised.join('')}`;
}

/** The number from `least` to `most` that is nearest to the value. */
export function clamp(value: number, least: number, most: number): number {
  return Math.min(Math.max(value, least), most);
}
