/** Prints results, for people or as JSON. */
import type { Vectors } from '../io/index.js';
import { partsOf } from '../matrix/dtype.js';
import { progress } from './progress.js';
import { printable } from './terminal.js';

/** How a result is printed. */
export interface ReportOptions {
  readonly json?: boolean;
  /** With `-`, the data has standard output, and the report goes to standard error. */
  readonly out?: string;
}

/** A label and its text. One without text is left out. */
export type Row = readonly [label: string, text: string | undefined];

/** JSON has no NaN or infinity, so those become strings. */
function keepNonFinite(_key: string, value: unknown): unknown {
  return typeof value === 'number' && !Number.isFinite(value) ? String(value) : value;
}

/** Prints the rows, or with `--json` the result. */
export function report(options: ReportOptions, result: object, rows: readonly Row[]): void {
  progress.clear();
  const shown = rows.filter(([, text]) => text !== undefined);
  const width = Math.max(...shown.map(([label]) => label.length)) + 2;
  const lines = shown.map(([label, text]) => printable(label.padEnd(width) + text));
  const stream = options.out === '-' ? process.stderr : process.stdout;
  stream.write(`${options.json ? JSON.stringify(result, keepNonFinite, 2) : lines.join('\n')}\n`);
}

/** 90000 as "90,000". */
export function grouped(count: number): string {
  return String(count).replace(/\B(?=(?:\d{3})+$)/g, ',');
}

/** A count with its noun, such as "1 row" or "3 rows". */
export function counted(count: number, one: string, many = `${one}s`): string {
  return `${grouped(count)} ${count === 1 ? one : many}`;
}

/** So many significant digits, with an exponent if the number is very large or small. */
export function rounded(value: number, digits = 3): string {
  const plain = value === 0 || (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e6);
  return plain ? String(Number(value.toPrecision(digits))) : value.toExponential(digits - 1);
}

const VALUES_SHOWN = 6;

/** The first values. `rows` and `cols` may count more than this process holds. */
export function preview({ dtype, rows, cols, values }: Vectors): string {
  const parts = partsOf(dtype);
  const shown = Array.from({ length: Math.min(values.length / parts, VALUES_SHOWN) }, (_, k) =>
    parts === 1 ? rounded(values[k], 6) : `${rounded(values[2 * k], 6)}+${rounded(values[2 * k + 1], 6)}i`,
  );
  return [...shown, ...(rows * cols > shown.length ? ['...'] : [])].join(', ').replaceAll('+-', '-');
}

/** Milliseconds, or from a thousand of them, seconds. */
export function duration(ms: number): string {
  return ms < 1000 ? `${rounded(ms)} ms` : `${rounded(ms / 1000)} s`;
}

/** Such as "1,024 x 3". */
export function shapeText(rows: number, cols: number): string {
  return `${grouped(rows)} x ${grouped(cols)}`;
}

/** Of at least one value. */
export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
