import type { SparsolveError } from '../../matrix/errors.js';
import { grown } from '../arrays.js';
import { parseError } from '../errors.js';
import { formatBytes, tooLarge } from '../limits.js';
import type { ByteReader } from '../stream/byte-reader.js';

const LF = 10;
const CR = 13;

/** Room after the data, for a line end that the file lacks and for reads of four bytes at a time. */
const SLACK = 8;
/** A line may take this share of `maxBytes`, since splitting it into fields takes many times its size. */
const LINE_SHARE = 1 / 64;
const ALWAYS_ALLOWED = 65536;
/** Engines have no strings much longer than this. */
const NEVER_ALLOWED = 2 ** 28;

const decoder = new TextDecoder();

/** Splits bytes into lines that end in LF, CR LF or CR. A parser may take lines as text, or scan `bytes` itself. */
export class Lines {
  /** From `at` to `end` it holds whole lines, each with its line end. */
  bytes: Uint8Array = new Uint8Array(SLACK);
  /** Of the same bytes. */
  view = new DataView(this.bytes.buffer);
  at = 0;
  end = 0;
  /** How many lines have been consumed, which is the number of the last of them. */
  number = 0;
  /** The buffered line is the last of the file, and had no line end. */
  unterminated = false;
  #filled = 0;
  readonly #input: ByteReader;
  readonly #maxBytes: number;

  constructor(input: ByteReader, maxBytes: number) {
    this.#input = input;
    this.#maxBytes = maxBytes;
  }

  /** Makes sure that a line is buffered. Returns false at the end of the input. */
  async fill(): Promise<boolean> {
    if (this.at < this.end) return true;
    this.bytes.copyWithin(0, this.end, this.#filled);
    this.#filled -= this.end;
    this.at = this.end = 0;
    while (this.end === 0) {
      this.#checkLength();
      const chunk = await this.#input.next();
      if (!chunk) return this.#finish();
      this.#append(chunk);
    }
    return true;
  }

  #checkLength(): void {
    const longest = Math.min(Math.max(this.#maxBytes * LINE_SHARE, ALWAYS_ALLOWED), NEVER_ALLOWED);
    if (this.#filled > longest) {
      const cause = `the line is longer than ${formatBytes(longest)}, its share of the limit`;
      throw tooLarge(`line ${this.number + 1}: ${cause}`, this.#maxBytes);
    }
  }

  #append(chunk: Uint8Array): void {
    const start = this.#filled;
    this.#filled += chunk.length;
    if (this.#filled + SLACK > this.bytes.length) {
      this.bytes = grown(this.bytes, 2 * (this.#filled + SLACK));
      this.view = new DataView(this.bytes.buffer);
    }
    const { bytes } = this;
    bytes.set(chunk, start);
    // A CR at the very end may be the first half of CR LF.
    const last = this.#filled - (bytes[this.#filled - 1] === CR ? 2 : 1);
    for (let at = last; at >= Math.max(start - 1, 0) && this.end === 0; at--) {
      if (bytes[at] === LF || bytes[at] === CR) this.end = at + 1;
    }
  }

  #finish(): boolean {
    // DOS tools end a file with Ctrl-Z.
    if (this.bytes[this.#filled - 1] === 0x1a) this.#filled--;
    if (this.#filled === 0) return false;
    this.unterminated = this.bytes[this.#filled - 1] !== CR;
    this.bytes[this.#filled++] = LF;
    this.end = this.#filled;
    return true;
  }

  /** The next buffered line. */
  take(): string {
    const { bytes, at } = this;
    let stop = at;
    while (bytes[stop] !== LF && bytes[stop] !== CR) stop++;
    this.at = stop + (bytes[stop] === CR && bytes[stop + 1] === LF ? 2 : 1);
    this.number++;
    return stop === at ? '' : decoder.decode(bytes.subarray(at, stop));
  }

  /** The next line, or nothing at the end of the input. */
  async next(): Promise<string | undefined> {
    return (await this.fill()) ? this.take() : undefined;
  }

  /** Calls `step`, which must consume a line, until none is left. */
  async consume(step: () => void): Promise<void> {
    while (await this.fill()) while (this.at < this.end) step();
  }

  /** An error in the line that was taken last. */
  error(cause: string): SparsolveError {
    return parseError(cause, this.number);
  }
}

/** What white space separates. */
export function words(line: string): string[] {
  return line.match(/\S+/g) ?? [];
}
