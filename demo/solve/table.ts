/** The table of solves, which is also the plot's legend. */
import { byId, make } from '../common/dom.js';
import { count, duration, scientific } from '../common/numbers.js';
import { backendName, type Run } from './run.js';

const STATES: Readonly<Record<Run['state'], [words: string, tone: string]>> = {
  waiting: ['Waiting', 'quiet'],
  running: ['Solving', 'busy'],
  converged: ['Converged', 'good'],
  rounding: ['Solved to rounding', 'good'],
  'least-squares': ['Least squares', 'good'],
  stopped: ['Stopped', 'quiet'],
  'out-of-time': ['Out of time', 'warn'],
  'max-iterations': ['Out of iterations', 'warn'],
  stagnated: ['Stagnated', 'warn'],
  indefinite: ['Indefinite', 'bad'],
  breakdown: ['Broke down', 'bad'],
  diverged: ['Diverged', 'bad'],
  failed: ['Could not run', 'bad'],
};

/** `label` stands in for the heading on a narrow screen. */
function cell(name: string, label: string, ...content: (Node | string)[]): HTMLElement {
  const element = make('td', name, ...content);
  element.dataset.label = label;
  return element;
}

function timeBar({ ending }: Run, longestMs: number): HTMLElement {
  const parts = [ending?.setupMs ?? 0, ending?.solveMs ?? 0].map((ms) => {
    const part = make('span', '');
    part.style.width = `${(100 * ms) / longestMs}%`;
    return part;
  });
  const bar = make('td', 'bar', make('div', '', ...parts));
  bar.ariaHidden = 'true';
  return bar;
}

function rowsOf(run: Run, longestMs: number): HTMLElement[] {
  const { ending, settings, curve, note } = run;
  const [words, tone] = STATES[run.state];
  const status = make('span', 'badge', words);
  // A best fit is no solution of a square system.
  status.dataset.tone = tone === 'good' && !ending?.solved ? 'warn' : tone;
  const iterations = ending?.iterations ?? curve.at(-1)?.iteration;
  const where = make('small', '', `${backendName(settings)} · to ${settings.rtol.toExponential()}`);
  const name = make('th', `name ${settings.backend}`, run.title, ' ', where);
  name.scope = 'row';
  const row = make(
    'tr',
    ending || iterations || run.state === 'running' ? '' : 'blank',
    name,
    cell('iterations', 'Iterations', iterations ? count(iterations) : ending ? '0' : '–'),
    cell('setup', 'Set-up', ending ? duration(ending.setupMs) : '–'),
    cell('time', 'Solve', ending ? duration(ending.solveMs) : '–'),
    timeBar(run, longestMs),
    cell('residual', 'True residual', ending ? scientific(ending.residual) : '–'),
    make('td', 'status', status),
  );
  return note ? [row, make('tr', 'note', Object.assign(make('td', '', note), { colSpan: row.cells.length }))] : [row];
}

/** Redraws the table. `onPoint` is told the index of the run that the pointer is on. */
export function showRuns(runs: readonly Run[], onPoint: (index: number | undefined) => void): void {
  const table = byId('runs', HTMLTableElement);
  const longestMs = Math.max(1, ...runs.map(({ ending }) => (ending ? ending.setupMs + ending.solveMs : 0)));
  for (const body of [...table.tBodies]) body.remove();
  runs.forEach((run, index) => {
    const body = make('tbody', '', ...rowsOf(run, longestMs));
    body.style.setProperty('--run', `var(--series-${run.color})`);
    body.addEventListener('pointerenter', () => onPoint(index));
    body.addEventListener('pointerleave', () => onPoint(undefined));
    table.append(body);
  });
  table.hidden = runs.length === 0;
}

/** A sentence on how the runs that one button started have ended. */
export function summaryOf(runs: readonly Run[]): string {
  const totalMs = ({ ending }: Run): number => (ending?.solved ? ending.setupMs + ending.solveMs : Infinity);
  const best = runs.reduce((a, b) => (totalMs(b) < totalMs(a) ? b : a));
  if (runs.some(({ state }) => state === 'stopped')) return 'Stopped.';
  if (!best.ending?.solved) return runs.length > 1 ? 'None solved it.' : `${STATES[best.state][0]}: see the table.`;
  return `${runs.length > 1 ? 'Fastest: ' : 'Solved by '}${best.title} (${backendName(best.settings)}), in ${duration(totalMs(best))}.`;
}
