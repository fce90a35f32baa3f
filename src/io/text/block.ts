/** The lines of one variable in a text that holds several: the rows of a dense matrix, or the entries of a sparse one. */
import { isSingle } from '../../matrix/dtype.js';
import { parseError } from '../errors.js';
import { checkBytes } from '../limits.js';
import { EntryList, indexOf, ValueList } from '../lists.js';
import type { Reading } from '../reading.js';
import { cellsOf, partsOfCell } from '../table/cells.js';
import type { Variable } from '../variables.js';
import type { Lines } from './lines.js';
import { realOf } from './numbers.js';
import { scanNumbers } from './scan.js';

const SPACE = 32;

export class Block {
  /** How many lines it has. */
  length = 0;
  readonly #lines: Lines;
  readonly #reading: Reading;
  readonly #single: boolean;
  readonly #list: EntryList | ValueList;
  /** The real parts of a line. It is as long as the first. */
  #real = new Float64Array(0);

  /** The entries of a sparse matrix are counted from 1. A fourth number is the imaginary part. */
  constructor(lines: Lines, reading: Reading, isSparse: boolean) {
    this.#lines = lines;
    this.#reading = reading;
    this.#single = isSingle(reading.dtype ?? 'f64');
    this.#list = isSparse ? new EntryList(reading.maxBytes) : new ValueList(reading.maxBytes);
  }

  get bytes(): number {
    return 8 * this.length * this.#real.length;
  }

  /** Consumes the next buffered line if it is plainly one more like the first. */
  scan(): boolean {
    const isPlain = this.length > 0 && scanNumbers(this.#lines, SPACE, this.#real, this.#single);
    if (isPlain) this.#store([]);
    return isPlain;
  }

  /** Takes the line that was consumed last. */
  add(line: string): void {
    const lines = this.#lines;
    const cells = cellsOf(line, ' ').map((cell) => partsOfCell(cell).map((part) => realOf(part, this.#single, lines)));
    if (this.length === 0) this.#real = new Float64Array(cells.length);
    const width = this.#list instanceof EntryList ? Math.max(3, Math.min(this.#real.length, 4)) : this.#real.length;
    if (cells.length !== width) throw lines.error(`expected ${width} numbers, found ${cells.length}`);
    this.#real.set(cells.map(([real]) => real));
    this.#store(cells.map(([, imaginary]) => imaginary));
  }

  #store(imaginary: readonly (number | undefined)[]): void {
    const [list, real, lines] = [this.#list, this.#real, this.#lines];
    this.length++;
    if (list instanceof ValueList) for (let k = 0; k < real.length; k++) list.push(real[k], imaginary[k]);
    else {
      const [i, j] = [indexOf(real[0], 'row', 1, lines), indexOf(real[1], 'column', 1, lines)];
      list.push(i - 1, j - 1, real[2], real.length > 3 ? real[3] : imaginary[2]);
    }
  }

  /** `size` is what the file declares. `hasSizeMark` says that the last entry may only be there to give it. */
  toVariable(name: string, size?: readonly number[], hasSizeMark = false): Variable {
    const list = this.#list;
    const isSparse = list instanceof EntryList;
    const found = isSparse ? [list.lastRow + 1, list.lastColumn + 1] : [this.length, this.#real.length];
    const [rows, cols] = size ?? found;
    const isEmpty = this.length === 0 && rows * cols === 0;
    if (isSparse ? found[0] > rows || found[1] > cols : !isEmpty && (found[0] !== rows || found[1] !== cols)) {
      throw parseError(`the file is truncated or damaged: ${name} is ${found.join(' x ')}, not ${rows} x ${cols}`);
    }
    checkBytes(name, 4 * rows, this.#reading.maxBytes);
    if (isSparse && hasSizeMark) list.dropSizeMark();
    return { name, rows, cols, isSparse, load: () => (isSparse ? list.toCsr(rows, cols) : list.toDense(cols, rows)) };
  }
}
