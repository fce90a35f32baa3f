/** Files that all ranks read through, each keeping its rows, and that rank 0 writes for all. */

import { open, stat } from 'node:fs/promises';
import { packedMatrix } from '../io/arrays.js';
import {
  columnsOf,
  type FileMatrix,
  type ReadOptions,
  read,
  toFileMatrix,
  type Vectors,
  type WriteOptions,
} from '../io/calls.js';
import type { Pieces } from '../io/columns.js';
import { encodePieces } from '../io/pieces.js';
import type { Portion, Reading } from '../io/reading.js';
import type { KeptRows } from '../io/row-filter.js';
import { nameOf, type Source } from '../io/stream/source.js';
import { type Destination, formatOf, writeEncoded } from '../io/write.js';
import { arrayTypeOf, bytesOf, type DType, partsOf } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Keep } from '../matrix/rows.js';
import type { DenseMatrix, Matrix, Numbers, VectorList } from '../matrix/types.js';
import { assemble } from './assemble.js';
import { startsOf } from './indices.js';
import type { DistributedMatrix } from './matrix.js';
import type { Team } from './team.js';

/** The most of another rank's vector that rank 0 holds at a time. */
const PIECE_BYTES = 2 ** 20;

async function readPortion(
  source: Source,
  want: Reading['want'],
  options: ReadOptions,
  portion: Omit<Portion, 'maxBytes'>,
): Promise<Matrix> {
  const isPath = typeof source === 'string' || source instanceof URL;
  // The reader reports a path that cannot be read.
  const stats = isPath ? await stat(source).catch(() => undefined) : undefined;
  const handle = isPath && stats?.isFile() ? await open(source).catch(() => undefined) : undefined;
  if (!stats || !handle) return read(source, want, options, portion);
  const readAt = async (at: number, length: number): Promise<Uint8Array> => {
    const room = new Uint8Array(Math.max(0, Math.min(length, stats.size - at)));
    return room.subarray(0, (await handle.read(room, 0, room.length, at)).bytesRead);
  };
  return read(source, want, options, { ...portion, file: { size: stats.size, read: readAt } }).finally(() =>
    handle.close(),
  );
}

/** A square matrix, of which this rank keeps the rows that `keep` chooses. */
export async function readRows(
  team: Team,
  source: Source,
  options: ReadOptions,
  keep: Keep,
): Promise<DistributedMatrix & { readonly rhs?: Vectors }> {
  const { rhs, ...A } = (await toFileMatrix(
    await readPortion(source, 'matrix', options, { keep }),
    options,
  )) as KeptRows & FileMatrix;
  if (A.allRows !== A.cols) {
    const shape = `${nameOf(source) ?? 'the input'} is ${A.allRows} by ${A.cols}`;
    throw new SparsolveError('invalid-size', `a matrix that is split among ranks must be square, but ${shape}`);
  }
  const matrix = await assemble(team, { ...A, origin: 0 });
  return (await team.gather(rhs !== undefined)).includes(false) ? matrix : Object.assign(matrix, { rhs });
}

/** Columns, of which this rank keeps the rows that it has of A. */
export async function readVectorRows(source: Source, A: DistributedMatrix, options: ReadOptions): Promise<Vectors> {
  const keep: Keep = (rows) => {
    if (rows === A.rows) return A;
    throw new SparsolveError('invalid-size', `the file holds ${rows} rows, but the matrix has ${A.rows}`);
  };
  const { dtype, rows, cols, values } = await readPortion(source, 'vector', options, { keep, rows: A.rows });
  return { dtype, rows, cols, values };
}

/** Brings the pieces of all ranks to rank 0. The others go through the same steps, and get no pieces. */
class PieceCollector {
  readonly #team: Team;
  readonly #x: DenseMatrix;
  readonly #counts: readonly number[];
  #transfer: Promise<void> | undefined;
  #isStopped = false;

  constructor(team: Team, x: DenseMatrix, counts: readonly number[]) {
    this.#team = team;
    this.#x = x;
    this.#counts = counts;
  }

  async *pieces(first: number, cols: number): ReturnType<Pieces> {
    const { dtype, values, ld } = this.#x;
    const [{ rank }, parts] = [this.#team.wire, partsOf(dtype)];
    const most = Math.ceil(PIECE_BYTES / (cols * bytesOf(dtype)));
    for (const [owner, count] of this.#counts.entries()) {
      for (let top = 0; top < count && !this.#isStopped; top += most) {
        const rows = rank === owner || rank === 0 ? Math.min(most, count - top) : 0;
        const data = new (arrayTypeOf(dtype))(new ArrayBuffer(rows * cols * bytesOf(dtype)));
        for (let j = 0; rank === owner && j < cols; j++) {
          const from = top + (first + j) * ld;
          data.set(values.subarray(from * parts, (from + rows) * parts), j * rows * parts);
        }
        if (owner > 0) {
          this.#transfer = this.#team.exchange(
            rank === owner ? [{ rank: 0, data }] : [],
            rank === 0 ? [{ rank: owner, data }] : [],
          );
          await this.#transfer;
        }
        if (rank === 0) yield packedMatrix({ dtype, rows, cols }, data);
      }
    }
  }

  /** A compressor reads ahead, so a transfer may be under way when writing fails. Throws if that transfer has failed. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    await this.#transfer;
  }
}

/** Only rank 0's destination and format count. */
export async function writeVectorRows(
  team: Team,
  destination: Destination,
  given: Numbers | VectorList,
  options: WriteOptions & { readonly dtype?: DType },
): Promise<void> {
  const x = columnsOf(given, options.dtype);
  const isWriter = team.wire.rank === 0;
  await team.checkSame({ dtype: x.dtype, cols: x.cols });
  const [format] = await team.gather(isWriter ? formatOf(destination, options.format).split('.')[0] : '');
  const counts = await team.gather(x.rows);
  const collector = new PieceCollector(team, x, counts);
  const shape = { dtype: x.dtype, rows: startsOf(counts)[counts.length], cols: x.cols };
  const chunks = encodePieces(format, shape, (first, cols) => collector.pieces(first, cols));
  if (isWriter) return writeEncoded(destination, options, () => chunks).finally(() => collector.stop());
  for await (const _header of chunks) options.signal?.throwIfAborted();
}
