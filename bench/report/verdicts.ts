/** What a target is, and how measurements compare with one. */
import type { Outcome } from '#built/cli/bench/compare.js';
import { figure } from '#built/cli/bench/table.js';
import type { SuiteName } from '../suites.js';
import { geometricMean, type Measurement, timed } from './results.js';

/** A set of cases: its description, how many there are in a full run, and which. */
export type Cases = readonly [words: string, count: number, includes: (measurement: Measurement) => boolean];

/** A figure for one case, if it can be had. */
export type Measure = readonly [words: string, of: (measurement: Measurement) => number | undefined];

/** The bound is a floor, unless the summary is `most` or the goal says otherwise. */
type Goal = readonly [summary: 'geometric mean' | 'least' | 'most', bound: number, sense?: '≤' | '≥'];

export type Target = readonly [Cases, Measure, Goal];

export function cases(backend: string, suites: SuiteName[], only?: (m: Measurement) => boolean): Cases[2] {
  return (m) => m.backend === backend && suites.some((suite) => suite === m.suite) && (only?.(m) ?? true);
}

/** Our speed over that of the fastest of the peers. A peer that failed might have been the fastest. */
export function against(peers: string[], ours = 'sparsolve'): Measure {
  const ratio = (m: Measurement): number | undefined => {
    if (m.entries.some(({ contender, status }) => status === 'failed' && peers.includes(contender))) return undefined;
    const times = peers.flatMap((peer) => timed(m, peer)?.ms ?? []);
    const ms = timed(m, ours)?.ms;
    return ms !== undefined && times.length > 0 ? Math.min(...times) / ms : undefined;
  };
  return [`speed over ${peers.length > 1 ? 'the best of ' : ''}${peers.join(', ')}`, ratio];
}

/** Whether one of our contenders, whose names start with `ours`, was wrong or did not finish. */
export function weFailed({ entries }: Outcome, ours = 'sparsolve'): boolean {
  return entries.some(({ contender, status }) => status === 'failed' && contender.startsWith(ours));
}

function summarise(figures: number[], summary: Goal[0]): number {
  if (summary !== 'geometric mean') return summary === 'least' ? Math.min(...figures) : Math.max(...figures);
  return geometricMean(figures);
}

/**
 * The target's row, if any of its cases was measured. It is met only with a figure for every case, and missed if a case
 * has none because we failed.
 */
export function verdictOn(target: Target, measurements: readonly Measurement[]): string[][] {
  const [[work, count, includes], [measure, of], [summary, bound, sense = summary === 'most' ? '≤' : '≥']] = target;
  const included = measurements.filter(includes);
  if (included.length === 0) return [];
  const figures = included.flatMap((m) => of(m) ?? []);
  const value = figures.length > 0 ? summarise(figures, summary) : undefined;
  const holds = value !== undefined && (sense === '≤' ? value <= bound : value >= bound);
  const losses = included.filter((m) => of(m) === undefined && weFailed(m)).length;
  let verdict = holds ? 'met' : 'MISSED';
  if (losses > 0) verdict = `MISSED: ${losses} failed`;
  else if (figures.length < count) verdict = `${figures.length} of ${count} cases`;
  return [[work, `${measure}, ${summary}`, value === 0 ? '0' : figure(value), `${sense} ${bound}`, verdict]];
}
