/** Measurements as text: a line for each case while the benchmark runs, and Markdown for the docs. */
import type { Entry } from '#built/cli/bench/compare.js';
import { figure } from '#built/cli/bench/table.js';
import type { Comparison } from '../suite.js';
import { COMPARISONS } from '../suites.js';
import { type Measurement, timed } from './results.js';
import { targetTable } from './targets.js';
import { markdownTable } from './text.js';

/** Peers whose iterations differ from ours by more than this share have theirs shown. */
const NOTABLE_DIFFERENCE = 0.1;

const suiteOf = ({ suite }: Measurement): Comparison => COMPARISONS.get(suite) as Comparison;

/** A time and, for a peer, how many times ours it is. What follows a + in its name says which work both do. */
function timeCell(measurement: Measurement, entry: Entry): string {
  if (entry.status !== 'timed') return entry.status === 'failed' ? 'FAILED' : 'skipped';
  const ours = timed(measurement, `sparsolve${/\+.*/.exec(entry.contender) ?? ''}`);
  if (!ours || entry.contender.startsWith('sparsolve')) return figure(entry.ms);
  const differs =
    entry.iterations && ours.iterations && Math.abs(entry.iterations / ours.iterations - 1) > NOTABLE_DIFFERENCE;
  return `${figure(entry.ms)} (${figure(entry.ms / ours.ms)}×${differs ? `, ${entry.iterations} iterations` : ''})`;
}

/** The cells of a case, by the titles of their columns. */
function cellsOf(measurement: Measurement): Record<string, string> {
  const about = suiteOf(measurement).cells(measurement);
  return Object.fromEntries([
    ['Case', measurement.case],
    ['Type', measurement.dtype],
    ...Object.entries(about).map(([title, text]) => [title, text ?? '']),
    ...measurement.entries.map((entry) => [entry.contender, timeCell(measurement, entry)]),
  ]);
}

/** Why contenders have no time, each reason once. */
function remarksOf(measurements: readonly Measurement[]): string[] {
  const remarks = new Map<string, string[]>();
  for (const { entries, case: name, dtype } of measurements) {
    for (const entry of entries) {
      if (entry.status === 'timed') continue;
      const remark = `${entry.contender} ${entry.status}: ${entry.reason}`;
      remarks.set(remark, [...(remarks.get(remark) ?? []), `${name} ${dtype}`]);
    }
  }
  return [...remarks].map(
    ([remark, names]) => `${remark} (${names.length > 2 ? `${names.length} cases` : names.join(', ')})`,
  );
}

/** Prints a line for each case. Titles are repeated only when they change, and a reason is given only once. */
export class Log {
  readonly #said = new Set<string>();
  #titles = '';

  add(measurement: Measurement): void {
    const cells = cellsOf(measurement);
    const titles = `[${measurement.backend} ${measurement.suite}, ms] ${Object.keys(cells).join(' | ')}`;
    if (titles !== this.#titles) console.log(titles);
    this.#titles = titles;
    console.log(Object.values(cells).join(' | '));
    for (const entry of measurement.entries) {
      if (entry.status === 'timed' || this.#said.has(entry.reason)) continue;
      this.#said.add(entry.reason);
      console.log(`  ${entry.contender}: ${entry.reason}`);
    }
  }
}

function section(measurements: readonly Measurement[]): string[] {
  const [{ suite, backend, scale, copyGbPerSecond }] = measurements;
  const rows = measurements.map(cellsOf);
  const titles = [...new Set(rows.flatMap(Object.keys))].filter((title) => rows.some((row) => row[title]));
  const hardware = [
    ...new Set(measurements.map(({ hardware, host, date }) => `${hardware} (host: ${host}; ${date})`)),
  ].join('; ');
  const copy = copyGbPerSecond ? ` A copy moves ${figure(copyGbPerSecond)} GB/s.` : '';
  return [
    `## ${suiteOf(measurements[0]).title} (${backend})`,
    `\`npm run bench -- ${suite} --backend ${backend}${scale ? ` --scale ${scale}` : ''}\` on ${hardware}.${copy}`,
    markdownTable([titles, ...rows.map((row) => titles.map((title) => row[title] ?? ''))]),
    ...remarksOf(measurements),
  ];
}

/** The paragraphs of a section for each suite and back end. */
export function sections(measurements: readonly Measurement[]): string[] {
  const groups = ['cuda', 'cpu'].flatMap((backend) =>
    [...COMPARISONS.keys()].map((suite) => measurements.filter((m) => m.backend === backend && m.suite === suite)),
  );
  return groups.filter((group) => group.length > 0).flatMap(section);
}

export function markdown(measurements: readonly Measurement[]): string {
  const paragraphs = [
    '# Benchmark results',
    'Times are medians in ms; in brackets, how many times ours a time is. Rates are effective.',
    '## Targets',
    markdownTable(targetTable(measurements)),
    ...sections(measurements),
  ];
  return `${paragraphs.join('\n\n')}\n`;
}
