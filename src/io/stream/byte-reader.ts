import { grown } from '../arrays.js';
import { tooLarge } from '../limits.js';

/** The bytes of a file, a piece at a time. */
export type Chunks = AsyncIterable<Uint8Array>;

/** A source whose chunks are yet to be checked. */
export interface Opened {
  readonly chunks: AsyncIterable<unknown> | Iterable<unknown>;
  readonly size?: number;
}

/** The most that a reader gets at a time. */
export const CHUNK_BYTES = 256 * 1024;

/** Reads a sequence of chunks with look-ahead, and refuses one that runs past `maxBytes`. */
export class ByteReader implements Chunks {
  readonly #chunks: AsyncIterator<Uint8Array>;
  readonly #maxBytes: number;
  #ahead: Uint8Array = new Uint8Array(0);
  #total = 0;

  constructor(chunks: Chunks, maxBytes: number) {
    this.#chunks = chunks[Symbol.asyncIterator]();
    this.#maxBytes = maxBytes;
  }

  /** The bytes that have been taken from the source. */
  get total(): number {
    return this.#total;
  }

  async #pull(): Promise<Uint8Array | undefined> {
    for (;;) {
      const { done, value } = await this.#chunks.next();
      if (done) return undefined;
      this.#total += value.length;
      if (this.#total > this.#maxBytes) throw tooLarge('the contents are too large', this.#maxBytes);
      if (value.length > 0) return value;
    }
  }

  /** The next bytes, `most` at most; nothing at the end. */
  async next(most = Infinity): Promise<Uint8Array | undefined> {
    const chunk = this.#ahead.length > 0 ? this.#ahead : await this.#pull();
    if (chunk) this.#ahead = chunk.subarray(most);
    return chunk?.subarray(0, most);
  }

  /** The next `count` bytes, or as many as are left, without consuming them. */
  async peek(count: number): Promise<Uint8Array> {
    let buffer = this.#ahead;
    let filled = buffer.length;
    if (filled < count) buffer = new Uint8Array(buffer);
    while (filled < count) {
      const chunk = await this.#pull();
      if (!chunk) break;
      const needed = filled + chunk.length;
      if (needed > buffer.length) buffer = grown(buffer, Math.max(needed, Math.min(2 * needed, this.#maxBytes)));
      buffer.set(chunk, filled);
      filled = needed;
    }
    this.#ahead = buffer.subarray(0, filled);
    return this.#ahead.subarray(0, count);
  }

  /** The next `count` bytes, or as many as are left. */
  async read(count: number): Promise<Uint8Array> {
    const bytes = await this.peek(count);
    this.#ahead = this.#ahead.subarray(bytes.length);
    return bytes;
  }

  /** Reads to the end, where checksums are verified. Returns how many bytes were left. */
  async drain(): Promise<number> {
    let left = 0;
    for await (const chunk of this) left += chunk.length;
    return left;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Uint8Array> {
    for (let chunk = await this.next(); chunk; chunk = await this.next()) yield chunk;
  }

  /** Releases the source. It does not wait, since a stalled source may never answer. */
  close(): void {
    this.#chunks.return?.().catch(() => {});
  }
}
