/** The results of a suite that runs alone: one table, which is kept as JSON and shown as Markdown. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { hostAndDate } from './results.js';
import { markdownTable } from './text.js';

export interface Report {
  /** Of its files in bench/results. When it is published, it takes the place of the report of that name. */
  readonly name: string;
  readonly title: string;
  /** What follows `npm run bench --`. */
  readonly command: string;
  /** The GPU, if one took part. */
  readonly device?: string;
  readonly host: string;
  readonly date: string;
  /** The first holds the titles. */
  readonly rows: readonly (readonly (string | number)[])[];
  readonly notes?: readonly string[];
  /** The figures with all their digits, in the suite's own form. */
  readonly data?: object;
}

export function markdownOf({ title, command, device, host, date, rows, notes = [] }: Report): string {
  const paragraphs = [
    `# ${title}`,
    `\`npm run bench -- ${command}\` on ${device ? `${device} (host: ${host}; ${date})` : `${host} (${date})`}.`,
    markdownTable(rows.map((cells) => cells.map(String))),
    ...notes.filter(Boolean),
  ];
  return `${paragraphs.join('\n\n')}\n`;
}

/** Prints the report, and writes it for `npm run bench -- pages`. */
export function saveReport(out: string | undefined, measured: Omit<Report, 'host' | 'date'>): void {
  const report = { ...measured, ...hostAndDate() };
  const path = out ?? `build/bench/${report.name}.json`;
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, `${JSON.stringify(report, null, 1)}\n`);
  console.log(`${markdownOf(report)}\nResults: ${path}`);
}
