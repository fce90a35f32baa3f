/** The panel in which x is looked at, and saved. */
import type { FileFormat, Vectors } from 'sparsolve/io';
import { byId, make, onPress, setBadge, setText } from '../common/dom.js';
import { clamp, scientific } from '../common/numbers.js';
import type { Remote } from '../common/remote.js';
import { messageOf } from '../common/serve.js';
import type { SystemPanel } from '../matrix/panel.js';
import type { Ending } from '../solve/job.js';
import type { Run } from '../solve/run.js';
import type { MatrixService } from '../worker.js';
import { SolutionChart } from './chart.js';
import { ValueTable } from './values.js';

/** The formats that suit a vector, in the order of the menu. */
const FORMATS: Readonly<Partial<Record<FileFormat, string>>> = {
  mtx: 'Matrix Market',
  csv: 'CSV',
  txt: 'Plain text',
  npy: 'NumPy',
  mat: 'MATLAB',
  petsc: 'PETSc',
};

/** The real parts of a column, and then any imaginary parts. */
function partsOf({ dtype, rows, values }: Vectors, column: number): Float64Array[] {
  const parts = dtype === 'c128' ? [0, 1] : [0];
  return parts.map((part) => new Float64Array(rows).map((_, k) => values[parts.length * (column * rows + k) + part]));
}

function accountOf({ solved, status, residual, error }: Ending): (Node | string)[] {
  const figure = (value: number): HTMLElement => make('span', 'figure', scientific(value));
  const fit = status === 'least-squares' ? 'This x is the best fit.' : 'This x solves the system.';
  const distance = error === undefined ? [] : [', and it differs from the known vector by ', figure(error)];
  return [
    solved ? fit : 'This x does not solve the system.',
    ' Its true residual is ',
    figure(residual),
    ...distance,
    '.',
  ];
}

/** Shows the x of any run that has ended. */
export class SolutionPanel {
  readonly #worker: Remote<MatrixService>;
  readonly #system: SystemPanel;
  readonly #menu = byId('x-run', HTMLSelectElement);
  readonly #column = byId('x-column', HTMLInputElement);
  readonly #format = byId('x-format', HTMLSelectElement);
  readonly #table = new ValueTable();
  readonly #chart = new SolutionChart((row) => this.#table.startAt(row));
  #runs: readonly Run[] = [];
  #shown: Run | undefined;
  #download = '';

  constructor(worker: Remote<MatrixService>, system: SystemPanel) {
    this.#worker = worker;
    this.#system = system;
    this.#format.append(
      ...Object.entries(FORMATS).map(([format, title]) => new Option(`${title} (.${format})`, format)),
    );
    this.#menu.addEventListener('change', () => this.#draw(this.#runs[this.#menu.selectedIndex]));
    this.#column.addEventListener('input', () => this.#draw(this.#shown));
    onPress('save', () => this.#save().catch((error) => setText('x-error', messageOf(error))));
  }

  /** Offers the runs that have an x. It turns to `best` if that is one of them, and else keeps to what it shows. */
  show(runs: readonly Run[], best?: Run): void {
    this.#runs = runs.filter(({ ending }) => ending);
    const run = [best, this.#shown].find((one) => one && this.#runs.includes(one)) ?? this.#runs.at(-1);
    this.#menu.replaceChildren(
      ...this.#runs.map((one) => new Option(`${one.title} · ${one.conditions}`, '', false, one === run)),
    );
    if (run !== this.#shown) this.#draw(run);
  }

  #draw(run: Run | undefined): void {
    const ending = run?.ending;
    const columns = ending?.x.cols ?? 1;
    this.#shown = run;
    byId('x-prompt', HTMLElement).hidden = ending !== undefined;
    byId('x-view', HTMLElement).hidden = ending === undefined;
    byId('x-columns', HTMLElement).hidden = columns === 1;
    this.#column.max = String(columns);
    if (this.#column.valueAsNumber > columns) this.#column.valueAsNumber = columns;
    const parts = ending ? partsOf(ending.x, clamp(Math.floor(this.#column.valueAsNumber || 1), 1, columns) - 1) : [];
    this.#table.show(parts, this.#system.chosen?.facts.labels);
    this.#chart.show(parts);
    setText('x-error', '');
    if (!ending) return;
    setBadge('x-verdict', ending.solved ? 'Solved' : 'Not solved', ending.solved ? 'good' : 'bad');
    byId('x-account', HTMLElement).replaceChildren(...accountOf(ending));
    setText('save', ending.solved ? 'Save x' : 'Save anyway');
    byId('save', HTMLElement).classList.toggle('primary', ending.solved);
  }

  /** The name of the file says if x is not solved, since nothing else in it does. */
  async #save(): Promise<void> {
    if (!this.#shown?.ending) return;
    const { x, solved } = this.#shown.ending;
    const format = this.#format.value as FileFormat;
    const file = await this.#worker.call('encode', { x, format });
    URL.revokeObjectURL(this.#download);
    this.#download = URL.createObjectURL(file);
    Object.assign(make('a', ''), {
      href: this.#download,
      download: `${solved ? 'x' : 'x-not-solved'}.${format}`,
    }).click();
  }
}
