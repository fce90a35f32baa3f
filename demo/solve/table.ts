/** The table of solves, which is also the plot's legend. */
import { byId, make } from '../common/dom.js';
import { count, duration, scientific } from '../common/numbers.js';
import type { Run } from './run.js';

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
  const [words, tone] = run.verdict;
  const status = make('span', 'badge', words);
  status.dataset.tone = tone;
  const iterations = ending?.iterations ?? curve.at(-1)?.iteration;
  const where = make('small', '', run.conditions);
  const name = make('th', `name ${settings.backend}`, run.title, ' ', where);
  name.scope = 'row';
  const row = make(
    'tr',
    run.state === 'failed' ? 'blank' : '',
    name,
    cell('iterations', 'Iterations', iterations ? count(iterations) : ending ? '0' : '–'),
    cell('setup', 'Set-up', ending ? duration(ending.setupMs) : '–'),
    cell('time', 'Solve', ending ? duration(ending.solveMs) : '–'),
    timeBar(run, longestMs),
    cell('residual', 'True residual', ending ? scientific(ending.residual) : '–'),
    make('td', 'status', status),
  );
  const below = (name: string, ...content: (Node | string)[]): HTMLElement =>
    make('tr', name, Object.assign(make('td', '', ...content), { colSpan: row.cells.length }));
  const reason = run.reason ? [below('reason', make('strong', '', 'Why this solver: '), run.reason)] : [];
  return [row, ...reason, ...(note ? [below('note', note)] : [])];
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
