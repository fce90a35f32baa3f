/** Chooses the format of a file from its name, and sends its bytes to a path or a stream. */
import { unlessAborted } from '../matrix/abort.js';
import { oneOf, required, show } from '../matrix/arguments.js';
import { toCsr } from '../matrix/convert.js';
import { SparsolveError } from '../matrix/errors.js';
import type { BsrMatrix, CsrMatrix, Matrix } from '../matrix/types.js';
import { asPieces, fromColumns, toColumns } from './columns.js';
import { ENDINGS, type FileFormat, FORMATS, type Plain } from './endings.js';
import { naming } from './errors.js';
import { rutherfordBoeingLines } from './harwell-boeing/write.js';
import { matrixMarketLines } from './matrix-market/write.js';
import { npyFile, npzMembers } from './numpy/write.js';
import type { Chunks } from './stream/byte-reader.js';
import { paced } from './stream/source.js';
import { transform } from './stream/transform.js';
import { SEPARATORS, tableLines } from './table/write.js';
import { encode } from './text/encode.js';

/** A path or a `file:` URL (in Node), or a stream, which is closed at the end. */
export type Destination = string | URL | WritableStream<Uint8Array>;

/** The checked options of a write. */
export interface Writing {
  readonly format?: FileFormat;
  readonly maxBytes: number;
  readonly signal?: AbortSignal;
  /** A single column is a vector, where the format tells the two apart. */
  readonly flat?: boolean;
}

type Encoder = (A: Matrix, writing: Writing) => Chunks | Iterable<Uint8Array>;

function table(format: keyof typeof SEPARATORS): Encoder {
  return (A, { maxBytes }) => encode(tableLines(toColumns(A, maxBytes), SEPARATORS[format]));
}

function sparse(A: Matrix, maxBytes: number): CsrMatrix | BsrMatrix {
  return A.format === 'dense' ? fromColumns(toColumns(A, maxBytes)) : A;
}

async function* petsc(A: Matrix, { maxBytes, flat }: Writing): AsyncGenerator<Uint8Array> {
  const { matrixFile, vectorsFile } = await import('./petsc/write.js');
  yield* flat ? vectorsFile(A, asPieces(toColumns(A, maxBytes))) : matrixFile(toCsr(sparse(A, maxBytes)));
}

const ENCODERS: Record<Plain, Encoder> = {
  mtx: (A, { maxBytes }) => encode(matrixMarketLines(A.format === 'dense' ? toColumns(A, maxBytes) : toCsr(A))),
  rb: (A, { maxBytes }) => encode(rutherfordBoeingLines(toCsr(sparse(A, maxBytes)))),
  async *npz(A, { maxBytes }) {
    yield* (await import('./archive/zip.js')).zipChunks(npzMembers(sparse(A, maxBytes)));
  },
  npy: (A, { maxBytes, flat = false }) => npyFile(toColumns(A, maxBytes), flat),
  async *mat(A, { maxBytes, flat }) {
    const { denseFile, sparseFile } = await import('./matlab/write.js');
    if (A.format !== 'dense') yield* sparseFile(toCsr(A));
    else yield* denseFile(flat ? 'x' : 'A', A, asPieces(toColumns(A, maxBytes)));
  },
  petsc,
  bin: petsc,
  txt: table('txt'),
  csv: table('csv'),
  tsv: table('tsv'),
};

/** The format that was asked for, or else the one that the name ends in. */
export function formatOf(destination: Destination, asked?: string): FileFormat {
  if (asked !== undefined || destination instanceof WritableStream) return oneOf('format', asked, FORMATS);
  const format = FORMATS.find((ending) => String(destination).toLowerCase().endsWith(`.${ending}`));
  if (format) return format;
  const endings = ENDINGS.map((ending) => `.${ending}`).join(', ');
  const cause = `the name must end in one of ${endings}, with or without .gz, so that it tells the format`;
  throw new SparsolveError('invalid-value', `${destination}: ${cause}`);
}

async function writeStream(stream: WritableStream<Uint8Array>, chunks: Chunks, signal?: AbortSignal): Promise<void> {
  const writer = stream.getWriter();
  try {
    // The chunks may be views of the caller's arrays, and a stream may keep them.
    for await (const chunk of chunks) await unlessAborted(writer.write(chunk.slice()), signal);
    await unlessAborted(writer.close(), signal);
  } catch (error) {
    // A stream that has stalled never answers, so this is not awaited.
    writer.abort(error).catch(() => {});
    throw error;
  }
}

/** `encoded` gives the bytes of the format, before any compression. */
export async function writeEncoded(
  destination: Destination,
  writing: Omit<Writing, 'maxBytes'>,
  encoded: (format: Plain) => ReturnType<Encoder>,
): Promise<void> {
  const isPath = typeof required('the destination', destination) === 'string' || destination instanceof URL;
  if (!isPath && !(destination instanceof WritableStream)) {
    throw new SparsolveError('invalid-value', `the destination must be a path or a stream, not ${show(destination)}`);
  }
  const [format, gzip] = formatOf(destination, writing.format).split('.');
  await naming(isPath ? String(destination) : 'the output', async () => {
    const plain = paced(encoded(format as Plain), writing.signal);
    const chunks = gzip ? transform(plain, new CompressionStream('gzip')) : plain;
    if (destination instanceof WritableStream) return writeStream(destination, chunks, writing.signal);
    return (await import('./stream/files.js')).writeWhole(destination, chunks, writing.signal);
  });
}

/** Takes a checked matrix. */
export function writeAny(destination: Destination, A: Matrix, writing: Writing): Promise<void> {
  return writeEncoded(destination, writing, (format) => ENCODERS[format](A, writing));
}
