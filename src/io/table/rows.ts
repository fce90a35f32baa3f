/** Goes through the rows of a table, and holds each to the layout. */
import { show } from '../../matrix/arguments.js';
import { parseError } from '../errors.js';
import { ask, type Choice } from '../questions.js';
import type { Lines } from '../text/lines.js';
import { type Place, realOf } from '../text/numbers.js';
import { scanNumbers } from '../text/scan.js';
import { DECIMAL_COMMA, type Line, partsOfCell, type Row, rowOf, THOUSANDS } from './cells.js';
import { choiceAmong } from './columns.js';
import { type Layout, NUMBERED } from './layout.js';
import { isComment, takeLine } from './sample.js';
import { areSiblings, headsLabels, isSummary } from './words.js';

/** A text whose first lines have been taken. */
export interface Text {
  readonly lines: Lines;
  readonly sample: readonly Line[];
}

/** Gets the values of each row. The arrays are used again, and an imaginary part is there only if it was written. */
export type Take = (real: Float64Array, imaginary: readonly (number | undefined)[], place: Place) => void;

const NONE: readonly undefined[] = [];
const LEAVE_OUT = 'delete the row, or put "# " before it';

/** A comma inside a cell is a decimal one, if some cell proves that and none has a point. */
class DecimalCommas {
  #first: { readonly cell: string; readonly line: number } | undefined;
  #isProved = false;
  hasPoint = false;

  get areUsed(): boolean {
    return this.#first !== undefined;
  }

  withPoint(cell: string, line: number): string {
    this.hasPoint ||= cell.includes('.');
    if (!DECIMAL_COMMA.test(cell)) return cell;
    this.#first ??= { cell, line };
    this.#isProved ||= !THOUSANDS.test(cell);
    return cell.replace(',', '.');
  }

  check(): void {
    if (!this.#first || (this.#isProved && !this.hasPoint)) return;
    const cause = `the comma in ${show(this.#first.cell)} could be decimal or mark thousands`;
    throw parseError(`${cause}; write decimal points and no thousands separators`, this.#first.line);
  }
}

class Rows {
  readonly #layout: Layout;
  readonly #single: boolean;
  readonly #take: Take;
  readonly #commas = new DecimalCommas();
  readonly #real: Float64Array;
  readonly #sums: Float64Array;
  /** Where a row is nothing but numbers, all of them. */
  readonly #scanned: Float64Array | undefined;
  readonly #mayHoldNumber: readonly boolean[];
  #count = 0;
  #unlabelled = 0;
  /** The first cell of the row before. */
  #label = '';
  /** The blank lines and rules between rows, and whether one has just gone by. */
  #gaps = 0;
  #isAfterGap = false;
  /** The last row, if it is set apart from the others and is their sum. */
  #total: Row | undefined;

  constructor(layout: Layout, single: boolean, take: Take) {
    this.#layout = layout;
    this.#single = single;
    this.#take = take;
    const { values, passedOver, model, width } = layout;
    [this.#real, this.#sums] = [new Float64Array(values.length), new Float64Array(values.length)];
    const mayHoldNumber = new Array<boolean>(width).fill(false);
    for (const k of [...values, ...passedOver]) mayHoldNumber[k] = true;
    this.#mayHoldNumber = mayHoldNumber;
    const isPlain =
      mayHoldNumber.length === width && mayHoldNumber.every((may, k) => may && model.kinds[k] === 'number');
    this.#scanned = isPlain ? new Float64Array(width) : undefined;
  }

  /** Consumes the next buffered line if it is plainly a row. */
  scan(lines: Lines): boolean {
    const [scanned, { separator, values, counter }] = [this.#scanned, this.#layout];
    if (!scanned || this.#commas.areUsed || !scanNumbers(lines, separator.charCodeAt(0), scanned, this.#single))
      return false;
    for (let j = 0; j < values.length; j++) {
      this.#real[j] = scanned[values[j]];
      if (!Number.isInteger(this.#real[j])) this.#commas.hasPoint = true;
    }
    this.#pass(NONE, counter === undefined ? 0 : scanned[counter], lines);
    return true;
  }

  add(line: Line): void {
    if (line.text === '') this.#isAfterGap = this.#count > 0;
    else if (!isComment(line) || this.#isRow(line)) this.#addRow(rowOf(line, this.#layout.separator));
  }

  /** Only among rows with labels can a line that starts like a comment be one of them. */
  #isRow(line: Line): boolean {
    const { model, separator, values } = this.#layout;
    if (model.kinds[0] !== 'word' || /^\s*(?:[#%!]+|\/\/|\*\*)(?:\s|$)/.test(line.text)) return false;
    if (NUMBERED.test(line.text) || line.text.startsWith('*')) return true;
    const { kinds } = rowOf(line, separator);
    if (kinds[0] === 'number' || !values.every((k) => kinds[k] === 'number')) return false;
    const fix = 'put a space after the mark of a comment, or quotes around a label';
    throw parseError(`${show(line.text)} could be a comment or a row; ${fix}`, line.number);
  }

  /** The options that could make the fault go away: if the row is a heading, or other columns than `k` are wanted. */
  #fault(row: Row, cause: string, k: number): Error {
    const { rows, values, heading, mayLackHeading } = this.#layout;
    const isSound = (other: number): boolean =>
      !headsLabels(heading?.[other] ?? '') && rows.every(({ kinds }) => kinds[other] === 'number');
    const sound = values.filter((other) => other !== k && isSound(other));
    const choices: Choice[] = sound.length > 0 ? [choiceAmong(sound, this.#layout)] : [];
    if (this.#count === 0 && mayLackHeading) choices.unshift({ option: 'header', values: [true] });
    const mayBeHeading = this.#count === 0 && !mayLackHeading && row.kinds[k] === 'word' && !/\d/.test(row.cells[k]);
    const hint = mayBeHeading ? '; if this line is the heading, put "# " before the one above' : '';
    if (mayBeHeading && choices.length === 0) choices.push({ option: 'columns', values: [row.cells[k]] });
    return ask(`line ${row.number}: ${cause}${hint}`, ...choices);
  }

  #addRow(row: Row): void {
    const { cells, kinds, text, number } = row;
    const { values, counter, model, separator, rows } = this.#layout;
    const isSummed = cells.some(
      (cell, k) =>
        kinds[k] === 'word' && k <= values[0] && isSummary(cell) && rows.some((other) => other.cells[k] !== cell),
    );
    if (isSummed && kinds.includes('number')) {
      throw parseError(`${show(text)} seems to be a row of totals; ${LEAVE_OUT}`, number);
    }
    const imaginary = values.map((k, j) => {
      if (!cells[k]) throw this.#fault(row, `a value is missing in ${show(text)}; compare line ${this.#example(k)}`, k);
      const faulty = separator === ' ' && kinds[k] === 'word' && k === 0 ? cells.join(' ') : cells[k];
      const cell = kinds[k] === 'number' ? this.#commas.withPoint(cells[k], number) : faulty;
      const missing = kinds[k] === 'number' || /\d/.test(cell) ? '' : ', so a value is missing';
      const place = { error: (cause: string) => this.#fault(row, cause + missing, k) as ReturnType<Place['error']> };
      const parts = partsOfCell(cell).map((part) => realOf(part, this.#single, place));
      this.#real[j] = parts[0];
      return parts[1];
    });
    // Between spaces, any cell too many has shifted the others.
    const isExtra = (k: number): boolean =>
      separator === ' ' ? k >= this.#mayHoldNumber.length : kinds[k] === 'number' && !this.#mayHoldNumber[k];
    if (kinds.some((_, k) => isExtra(k))) {
      throw parseError(`${show(text)} holds more numbers than line ${model.number}, ${show(model.text)}`, number);
    }
    const lacksLabel = values[0] > 0 && kinds[0] === 'empty';
    const isApart = (lacksLabel && this.#unlabelled++ === 0) || (this.#isAfterGap && this.#gaps === 0);
    const isSum = this.#real.every(
      (value, j) => value !== 0 && Math.abs(value - this.#sums[j]) <= 1e-9 * Math.abs(value),
    );
    const breaksSeries = (): boolean =>
      areSiblings(rows[0].cells[0], rows[1]?.cells[0] ?? '') &&
      kinds[0] === 'word' &&
      !areSiblings(this.#label, cells[0]);
    const isTotal = isSum && this.#count > 1 && (isApart || breaksSeries() || cells.some(isSummary));
    this.#label = cells[0];
    this.#pass(imaginary, counter === undefined ? 0 : Number(cells[counter]), {
      error: (cause) => parseError(cause, number),
    });
    if (isTotal) this.#total = row;
  }

  #example(k: number): string {
    const { number, text } =
      this.#layout.rows.find(({ cells }) => cells[k]) ?? this.#layout.above ?? this.#layout.model;
    return `${number}, ${show(text)}`;
  }

  #pass(imaginary: readonly (number | undefined)[], label: number, place: Place): void {
    const { counter, rows, values } = this.#layout;
    if (counter !== undefined && label !== Number(rows[0].cells[counter]) + this.#count) {
      const { message } = place.error('the labels stop counting the rows, so they could be values');
      throw ask(message, choiceAmong([counter, ...values], this.#layout));
    }
    for (let j = 0; j < values.length; j++) this.#sums[j] += this.#real[j];
    if (this.#isAfterGap) this.#gaps++;
    this.#isAfterGap = false;
    this.#total = undefined;
    this.#count++;
    this.#take(this.#real, imaginary, place);
  }

  finish(): void {
    this.#commas.check();
    if (!this.#total) return;
    throw parseError(
      `${show(this.#total.text)} is the sum of the rows above, so it seems to be a row of totals; ${LEAVE_OUT}`,
      this.#total.number,
    );
  }
}

/** Returns the last line, if it has no line end. */
export async function readRows(
  { lines, sample }: Text,
  layout: Layout,
  single: boolean,
  take: Take,
): Promise<Line | undefined> {
  const rows = new Rows(layout, single, take);
  let last = sample.at(-1);
  for (const line of sample) if (line.number > layout.start) rows.add(line);
  await lines.consume(() => {
    if (!lines.unterminated && rows.scan(lines)) return;
    last = takeLine(lines);
    rows.add(last);
  });
  rows.finish();
  return lines.unterminated ? last : undefined;
}
