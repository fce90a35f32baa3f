/** Turns whatever a caller hands over into chunks of bytes. */
import { required, show } from '../../matrix/arguments.js';
import { bytesIn } from '../../matrix/bytes.js';
import { SparsolveError } from '../../matrix/errors.js';
import { CHUNK_BYTES, type Chunks, type Opened } from './byte-reader.js';
import { iterate } from './iterate.js';

/** A path or a `file:` URL (in Node), or the contents of a file. */
export type Source = string | URL | ArrayBuffer | ArrayBufferView | Blob | ReadableStream<Uint8Array> | Chunks;

/** How far the reading of a file has come. */
export interface ReadProgress {
  /** How much of the source has been read, before any unpacking. */
  readonly bytes: number;
  /** The size of the source, unless it is a stream. */
  readonly totalBytes: number | undefined;
}

/** How a caller follows and stops a read. */
export interface Watch {
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: ReadProgress) => void;
}

const BUSY_MS = 40;

/** The name that messages use, and whose ending may tell the format. */
export function nameOf(source: Source): string | undefined {
  if (typeof source === 'string' || source instanceof URL) return String(source);
  return source instanceof Blob ? (source as File).name : undefined;
}

/** A copy in pieces, each of which is let go once it has been read. */
function copyOf(bytes: Uint8Array): Iterable<Uint8Array> {
  const starts = Array.from({ length: Math.ceil(bytes.length / CHUNK_BYTES) }, (_, k) => k * CHUNK_BYTES);
  const pieces = starts.map((at) => bytes.slice(at, at + CHUNK_BYTES)).reverse();
  return (function* (): Generator<Uint8Array> {
    for (let piece = pieces.pop(); piece; piece = pieces.pop()) yield piece;
  })();
}

/** Bytes are copied before the first wait, so that the caller may reuse them at once. */
async function open(source: Source, signal?: AbortSignal): Promise<Opened> {
  if (typeof source === 'string' || source instanceof URL) return (await import('./files.js')).openFile(source);
  if (source instanceof ArrayBuffer || ArrayBuffer.isView(source))
    return { chunks: copyOf(asBytes(source)), size: source.byteLength };
  if (source instanceof Blob) return { chunks: iterate(source.stream()), size: source.size };
  if (source instanceof ReadableStream) return { chunks: iterate(source, undefined, signal) };
  if (Symbol.asyncIterator in Object(required('the source', source))) return { chunks: source };
  throw new SparsolveError(
    'invalid-value',
    `the source must be a path, bytes, a blob or a stream, not ${show(source)}`,
  );
}

function asBytes(chunk: unknown): Uint8Array {
  if (chunk instanceof ArrayBuffer) return new Uint8Array(chunk);
  if (ArrayBuffer.isView(chunk)) return bytesIn(chunk);
  throw new SparsolveError('invalid-value', `a stream must deliver bytes, not ${show(chunk)}`);
}

/** Passes chunks on in small pieces, and between them gives the event loop its turn and heeds the signal. */
export async function* paced(chunks: Opened['chunks'], signal?: AbortSignal): AsyncGenerator<Uint8Array> {
  let rested = performance.now();
  for await (const chunk of chunks) {
    const bytes = asBytes(chunk);
    let at = 0;
    do {
      if (performance.now() - rested > BUSY_MS) {
        await new Promise((resolve) => setTimeout(resolve));
        rested = performance.now();
      }
      signal?.throwIfAborted();
      yield bytes.subarray(at, at + CHUNK_BYTES);
      at += CHUNK_BYTES;
    } while (at < bytes.length);
  }
}

async function* withProgress({ chunks, size }: Opened, { signal, onProgress }: Watch): AsyncGenerator<Uint8Array> {
  let bytes = 0;
  for await (const chunk of paced(chunks, signal)) {
    bytes += chunk.length;
    // It may be an async function, whose failure must end the read.
    await onProgress?.({ bytes, totalBytes: size });
    yield chunk;
  }
}

/** The bytes of any source, with progress. */
export async function chunksOf(source: Source, { signal, onProgress }: Watch): Promise<Chunks> {
  return withProgress(await open(source, signal), { signal, onProgress });
}
