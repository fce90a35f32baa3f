/**
 * The text of HYPRE_IJMatrixPrint and HYPRE_IJVectorPrint. Each rank writes a part, NAME.00000 and so on, which opens
 * with its ranges of rows and columns. Indices may start anywhere. The parts may also follow one another in one file.
 */
import { isSingle } from '../../matrix/dtype.js';
import { naming, parseError, truncated } from '../errors.js';
import { checkBytes } from '../limits.js';
import { EntryList, indexOf } from '../lists.js';
import type { Contents, Reading } from '../reading.js';
import { HYPRE_RANGES } from '../signatures.js';
import { ByteReader } from '../stream/byte-reader.js';
import { chunksOf, paced } from '../stream/source.js';
import { Lines, words } from '../text/lines.js';
import { realOf } from '../text/numbers.js';
import { endsInExponent, scanNumbers } from '../text/scan.js';

const SPACE = 32;
const MISSING = 'a part is missing; the parts must lie side by side, or follow one another in one file';

/** The first and last row, and for a matrix the first and last column. */
type Ranges = readonly number[];

class Parts {
  readonly #ranges: Ranges[] = [];
  readonly #entries: EntryList;
  readonly #reading: Reading;
  /** The rows of a vector that its present part has yet to give. */
  #left = 0;
  #width = 0;

  constructor(reading: Reading) {
    this.#reading = reading;
    this.#entries = new EntryList(reading.maxBytes);
  }

  get #isMatrix(): boolean {
    return this.#ranges[0]?.length === 4;
  }

  async read(input: ByteReader): Promise<void> {
    const lines = new Lines(input, this.#reading.maxBytes);
    const single = isSingle(this.#reading.dtype ?? 'f64');
    const entry = new Float64Array(3);
    let ranges: Ranges | undefined;
    let hasExponents = false;
    await lines.consume(() => {
      if (ranges && hasExponents && this.#isMatrix && !lines.unterminated && scanNumbers(lines, SPACE, entry, single)) {
        return this.#addEntry(ranges, entry, lines);
      }
      const line = lines.take();
      const tokens = words(line.replaceAll(' , ', ' '));
      if (tokens.length === 0 || /^\s*[#%]/.test(line)) return;
      if (lines.unterminated && hasExponents && !endsInExponent(line)) throw truncated('inside a line', lines.number);
      const numbers = tokens.map((token) => realOf(token, single, lines));
      const opens = !ranges || (this.#isMatrix ? tokens.length === 4 && !line.includes(',') : this.#left === 0);
      if (!ranges || opens) ranges = this.#open(line, numbers, lines);
      else {
        hasExponents ||= endsInExponent(line);
        if (this.#isMatrix) this.#addEntry(ranges, numbers, lines);
        else this.#addRow(ranges, numbers, line.includes(','), lines);
      }
    });
    if (!ranges) throw parseError('the part is empty');
    if (this.#left > 0) throw truncated(`${this.#left} rows before the end of its range`, lines.number);
  }

  #open(line: string, ranges: Ranges, lines: Lines): Ranges {
    const isSound = HYPRE_RANGES.test(line) && ranges.every((last, k) => k % 2 === 0 || last + 1 >= ranges[k - 1]);
    if (!isSound || ranges.length !== (this.#ranges[0] ?? ranges).length)
      throw lines.error('expected the ranges that open a part');
    this.#ranges.push(ranges.map((bound) => indexOf(bound, 'bound', -1, lines)));
    if (!this.#isMatrix) this.#left = ranges[1] - ranges[0] + 1;
    return ranges;
  }

  #addEntry([first, last]: Ranges, numbers: ArrayLike<number>, lines: Lines): void {
    if (numbers.length < 3 || numbers.length > 4) throw lines.error('expected a row, a column and a value');
    const i = indexOf(numbers[0], 'row', 0, lines);
    if (i < first || i > last) throw lines.error(`row ${i} is outside this part's range, ${first} to ${last}`);
    this.#entries.push(
      i,
      indexOf(numbers[1], 'column', 0, lines),
      numbers[2],
      numbers.length > 3 ? numbers[3] : undefined,
    );
  }

  /** A vector may have several components, which become columns. */
  #addRow([, last]: Ranges, [i, ...numbers]: readonly number[], isComplex: boolean, lines: Lines): void {
    const parts = isComplex ? 2 : 1;
    this.#width ||= Math.floor(numbers.length / parts);
    const expected = last - --this.#left;
    if (i !== expected || numbers.length === 0 || numbers.length !== this.#width * parts) {
      throw lines.error(`expected row ${expected} and its value`);
    }
    for (let j = 0; j < this.#width; j++)
      this.#entries.push(i, j, numbers[j * parts], isComplex ? numbers[2 * j + 1] : undefined);
  }

  /** The first index and the count of the rows (0) or the columns (2). The parts must cover them once. */
  #span(axis: 0 | 2): [first: number, count: number] {
    const sorted = this.#ranges.filter((one) => one[axis + 1] >= one[axis]).sort((a, b) => a[axis] - b[axis]);
    const first = sorted[0]?.[axis] ?? 0;
    let next = first;
    for (const ranges of sorted) {
      const [from, what] = [ranges[axis], axis === 0 ? 'row' : 'column'];
      if (from > next) throw parseError(`no part has ${what}s ${next} to ${from - 1}: ${MISSING}`);
      if (from < next) throw parseError(`two parts have ${what} ${from}; remove those of an earlier run`);
      next = ranges[axis + 1] + 1;
    }
    return [first, next - first];
  }

  /** `hasFirst` says that the part of rank 0 is known to be among them. */
  finish(hasFirst: boolean): Contents {
    const [[top, rows], [left, cols]] = [this.#span(0), this.#isMatrix ? this.#span(2) : [0, this.#width || 1]];
    if (top > 1 && !hasFirst) throw parseError(`the rows start at ${top}: ${MISSING}`);
    this.#entries.renumber(
      (i) => i - top,
      (j) => {
        if (j < left || j >= left + cols) throw parseError(`no part has column ${j}: ${MISSING}`);
        return j - left;
      },
    );
    const A = this.#entries.toCsr(rows, cols);
    if (this.#isMatrix) return A;
    return { format: 'dense', dtype: A.dtype, rows, cols, order: 'row', ld: cols, values: A.values };
  }
}

async function openPart(path: string, { maxBytes, signal }: Reading): Promise<ByteReader> {
  const chunks = await chunksOf(path, { signal });
  if (!path.endsWith('.gz')) return new ByteReader(chunks, maxBytes);
  return new ByteReader(paced((await import('../stream/inflate.js')).inflate(chunks, 'gzip'), signal), maxBytes);
}

export async function read(input: ByteReader, reading: Reading, name: string): Promise<Contents> {
  const parts = new Parts(reading);
  await parts.read(input);
  const others = reading.path === undefined ? [] : await (await import('../stream/files.js')).otherParts(reading.path);
  let bytes = input.total;
  for (const path of others) {
    await naming(path, async () => {
      const other = await openPart(path, reading);
      await parts.read(other).finally(() => other.close());
      bytes += other.total;
      checkBytes('the parts', bytes, reading.maxBytes);
    });
  }
  return parts.finish([name, ...others].some((path) => !/\.0*[1-9]\d*(?:\.gz)?$/.test(path)));
}
