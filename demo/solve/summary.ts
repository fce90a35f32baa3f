/** What to say of the runs that one button has started, once they have ended. */
import type { Tone } from '../common/dom.js';
import { duration, listed } from '../common/numbers.js';
import { backendName, PRECONDITIONER_TITLES } from './names.js';
import type { Run } from './run.js';

function totalMs({ ending }: Run): number {
  return ending?.solved ? ending.setupMs + ending.solveMs : Infinity;
}

/** The fastest that solved the system, or else the one with the least residual. */
export function bestOf(runs: readonly Run[]): Run {
  const residual = ({ ending }: Run): number => ending?.residual ?? Infinity;
  return runs.reduce((a, b) => ((totalMs(b) - totalMs(a) || residual(b) - residual(a)) < 0 ? b : a));
}

export function summaryOf(runs: readonly Run[]): [text: string, tone: Tone] {
  const best = bestOf(runs);
  if (!best.ending?.solved) {
    return [runs.length > 1 ? 'None solved it.' : `Not solved: ${best.verdict[0].toLowerCase()}.`, 'bad'];
  }
  const lead = runs.length > 1 ? 'Fastest:' : best.state === 'least-squares' ? 'Best fit by' : 'Solved by';
  return [`${lead} ${best.title} (${backendName(best.settings)}), in ${duration(totalMs(best))}.`, 'good'];
}

/** A sentence for each cause for which preconditioners have refused the matrix. */
export function refusalsOf(runs: readonly Run[]): string[] {
  const causes = new Set(runs.flatMap(({ refusal }) => refusal ?? []));
  return [...causes].map((cause) => {
    const refused = runs.filter(({ refusal }) => refusal === cause);
    return `Left out, since ${cause}: ${listed(refused.map(({ settings }) => PRECONDITIONER_TITLES[settings.preconditioner]))}.`;
  });
}
