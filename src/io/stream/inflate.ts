/** Unpacks gzip and zlib data. The platforms' own DecompressionStream takes only the first member of a gzip file. */
import {
  Z_BUF_ERROR,
  Z_NO_FLUSH,
  Z_OK,
  Z_STREAM_END,
  ZStream,
  zlibInflate,
  zlibInflateInit2,
  zlibInflateReset,
} from 'pako';
import { parseError } from '../errors.js';
import { CHUNK_BYTES, type Chunks } from './byte-reader.js';

/** zlib's `windowBits` for each wrapper. */
const WRAPPERS = { gzip: 31, zlib: 15 };

/** Members may follow one another, and zeros may pad the last. Output is made only as it is asked for. */
export async function* inflate(chunks: Chunks, wrapper: keyof typeof WRAPPERS): AsyncGenerator<Uint8Array> {
  const damaged = (cause: string): Error => parseError(`the ${wrapper} stream is truncated or damaged: ${cause}`);
  const stream = new ZStream();
  zlibInflateInit2(stream, WRAPPERS[wrapper]);
  let hasEnded = false;
  for await (const input of chunks) {
    Object.assign(stream, { input, next_in: 0, avail_in: input.length });
    do {
      if (hasEnded) {
        while (stream.avail_in > 0 && input[stream.next_in] === 0) {
          stream.next_in++;
          stream.avail_in--;
        }
        if (stream.avail_in === 0) break;
        zlibInflateReset(stream);
      }
      if (stream.avail_out === 0) {
        Object.assign(stream, { output: new Uint8Array(CHUNK_BYTES), next_out: 0, avail_out: CHUNK_BYTES });
      }
      const from = stream.next_out;
      const status = zlibInflate(stream, Z_NO_FLUSH);
      hasEnded = status === Z_STREAM_END;
      if (!hasEnded && status !== Z_OK && status !== Z_BUF_ERROR) throw damaged(stream.msg || 'it needs a dictionary');
      yield stream.output.subarray(from, stream.next_out);
    } while (stream.avail_in > 0 || stream.avail_out === 0);
  }
  if (!hasEnded) throw damaged('unexpected end of file');
}
