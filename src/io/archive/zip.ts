import {
  configure,
  type FileEntry,
  Reader,
  Uint8ArrayReader,
  ZipReader,
  ZipWriter,
} from '@zip.js/zip.js/lib/zip-core.js';
import { parseError } from '../errors.js';
import { checkBytes } from '../limits.js';
import type { Reading, Seekable } from '../reading.js';
import type { ByteReader } from '../stream/byte-reader.js';
import { iterate } from '../stream/iterate.js';
import { paced } from '../stream/source.js';
import type { Member } from './members.js';

function explain(cause: unknown): Error {
  return parseError(`the zip archive is truncated or damaged: ${(cause as Error)?.message}`);
}

/** What a function writes to a stream, as chunks. */
function written(write: (into: WritableStream) => Promise<unknown>): ReadableStream<Uint8Array> {
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>({
    start(controller) {
      queueMicrotask(() =>
        write(writable)
          .then(() => writable.close())
          .catch((cause) => controller.error(cause)),
      );
    },
  });
  return readable;
}

async function* inflate(entry: FileEntry, { maxBytes, signal }: Reading): AsyncGenerator<Uint8Array> {
  // The library stops a member that outgrows its declared size.
  checkBytes('the unpacked member', entry.uncompressedSize, maxBytes);
  const stream = written((into) => entry.getData(into, { checkSignature: true, preventClose: true }));
  yield* paced(iterate(stream, explain), signal);
}

/** A portion reads three members side by side. The library allows one for each core, and stalls the rest for seconds. */
const MOST_OPEN_MEMBERS = 16;

class SeekingReader extends Reader<Seekable> {
  readonly #file: Seekable;

  constructor(file: Seekable) {
    super(file);
    this.#file = file;
    this.size = file.size;
  }

  override readUint8Array(at: number, length: number): Promise<Uint8Array> {
    return this.#file.read(at, length);
  }
}

/**
 * The files of a zip archive, each of which may be read again. Its directory comes last, so without `file` the archive
 * is held in memory.
 */
export async function zipMembers(input: ByteReader, reading: Reading, file?: Seekable): Promise<Member[]> {
  if (reading.portion) configure({ maxWorkers: MOST_OPEN_MEMBERS });
  const reader = file ? new SeekingReader(file) : new Uint8ArrayReader(await input.read(Infinity));
  const archive = new ZipReader(reader, { useWebWorkers: false });
  const entries = await archive.getEntries().catch((cause: unknown) => {
    throw explain(cause);
  });
  return entries.flatMap((entry) =>
    entry.directory
      ? []
      : [{ path: entry.filename, chunks: { [Symbol.asyncIterator]: () => inflate(entry, reading) } }],
  );
}

/** Zip's earliest date, so that the same matrix gives the same bytes. */
const FIXED_DATE = new Date(1980, 0, 1);

/** The bytes of an archive. Each file comes in parts. */
export async function* zipChunks(files: Record<string, Uint8Array[]>): AsyncGenerator<Uint8Array> {
  const options = { useWebWorkers: false, lastModDate: FIXED_DATE, extendedTimestamp: false, preventClose: true };
  const stream = written(async (into) => {
    const archive = new ZipWriter(into, options);
    for (const [path, parts] of Object.entries(files)) {
      const chunks = paced(parts);
      const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
        const { done, value } = await chunks.next();
        done ? controller.close() : controller.enqueue(value.slice());
      };
      const size = parts.reduce((sum, part) => sum + part.length, 0);
      const reader = { readable: new ReadableStream({ pull }), size };
      await archive.add(path, reader);
    }
    await archive.close(undefined, options);
  });
  yield* iterate(stream);
}
