/** The table of some values of x. */
import { byId, make } from '../common/dom.js';
import { clamp, ordinal } from '../common/numbers.js';
import type { Facts } from '../matrix/store.js';

const ROWS_SHOWN = 6;

/** Of a real value, and of each part of a complex one. A saved file has them all. */
const DIGITS = { real: 10, complex: 6 };

/** Shows a few rows, from one that the user chooses. */
export class ValueTable {
  readonly #first = byId('x-row', HTMLInputElement);
  #parts: readonly Float64Array[] = [];
  #labels: Facts['labels'] = {};

  constructor() {
    this.#first.addEventListener('input', () => this.#draw());
  }

  /** Takes the real parts of a column, and then any imaginary parts. */
  show(parts: readonly Float64Array[], labels: Facts['labels'] = {}): void {
    const length = parts[0]?.length ?? 0;
    [this.#parts, this.#labels] = [parts, labels];
    this.#first.max = String(length);
    this.startAt(this.#first.valueAsNumber <= length ? this.#first.valueAsNumber : 1);
  }

  /** Takes a row from 1. */
  startAt(row: number): void {
    this.#first.valueAsNumber = row;
    this.#draw();
  }

  #draw(): void {
    const [parts, { nodes, dofs = [] }] = [this.#parts, this.#labels];
    const length = parts[0]?.length ?? 0;
    const shown = Math.min(ROWS_SHOWN, length);
    const first = clamp(Math.floor(this.#first.valueAsNumber || 1) - 1, 0, length - shown);
    const digits = parts.length === 2 ? DIGITS.complex : DIGITS.real;
    const headings =
      parts.length === 2 ? [make('th', 'real', 'Real'), make('th', 'imaginary', 'Imaginary')] : [make('th', '', 'x')];
    const rows = Array.from({ length: shown }, (_, k) => first + k).map((row) => {
      const place = nodes ? [make('td', '', `${nodes[row]}, ${dofs[row]}`)] : [];
      const values = parts.map((part) => make('td', 'value', part[row].toPrecision(digits)));
      return make('tr', '', make('td', '', ordinal(row)), ...place, ...values);
    });
    const head = make('tr', '', make('th', '', 'Row'), ...(nodes ? [make('th', '', 'Node, dof')] : []), ...headings);
    byId('x-values', HTMLTableElement).replaceChildren(make('thead', '', head), make('tbody', '', ...rows));
  }
}
