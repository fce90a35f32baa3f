/** What the host and the kernels agree on. Both compile this file, so it holds only integers. */
import { STATIC_END } from '../../runtime/abi.js';

/** The most chunks that a command is cut into. */
export const MAX_CHUNKS = 1024;

// The device's own part of its memory.
export const MASKS_AT = STATIC_END + 1024;
export const JOB_AT = STATIC_END + 2048;
export const MAILBOXES_AT = STATIC_END + 4096;
/** 16 bytes into a cache line. */
export const PARTIALS_AT = STATIC_END + 12304;
/** Holds the commands of one `submit`. */
export const STAGE_AT = STATIC_END + 32768;
export const STAGE_BYTES = 32768;
/** The chunks' parts of the projections on a basis: 16 bytes for each chunk and vector. */
export const PROJECTIONS_AT = STATIC_END + 65536;
export const MOST_PROJECTIONS = 4096;
/** Each thread has a buffer, for the sums of the largest piece or the kept columns of a tile. The heap follows. */
export const BUFFERS_AT = STATIC_END + 131072;
export const BUFFER_BYTES = 524288;

/** The most vectors that a product multiplies in one pass over the matrix. */
export const PASS_COLUMNS = 16;
/** The most sweeps in one pass over a grid, and the height of the tiles in which they are made. */
export const PASS_SWEEPS = 12;
export const STRIP_BYTES = 16384;

export enum Kernel {
  Scalars,
  Fill,
  Copy,
  Combine,
  Advance,
  Multiply,
  Dot,
  Sum,
  Norm1,
  Norm2,
  NormInf,
  Product,
  Residual,
  InverseDiagonal,
  Relax,
  Defect,
  Append,
  Orthogonalize,
}

/** In the order of `DTYPES`. */
export enum Type {
  F32,
  F64,
  C64,
  C128,
}

/** The 32-bit words of a command. Vectors and slots are addresses. */
export enum Word {
  Kernel,
  Type,
  /** The distance to the next command. */
  Bytes,
  /** How many times all the chunks are run, with a barrier after each. */
  Passes,
  Chunks,
  /** Roughly the kibibytes that one chunk moves. */
  Cost,
  /** The values of a vector, the block rows of a mask, or the instructions that follow the command. */
  Length,
  Out,
  X,
  Y,
  /** Where a reduction goes, or the scale of a residual. */
  Slot,
  WeightedSlot,
  Weight,
  Matrix,
  Columns,
  Conjugate,
  Mask,
  RangeStart,
  RangeEnd,
  Rows,
  Cols,
  Ld,
  Sweeps,
  /** How many tiles cover a grid, down and across. */
  Strips,
  Bands,
  /** A double: the weight that all rows share, or ω. */
  Factor = 26,
  Alpha = 28,
  Beta = 34,
  Gamma = 40,
  /** The vector that γ multiplies. */
  Z = 46,
  Absolute,
  /** Of a basis: its vectors, the bytes between them, and the slot with a count or an index of them. */
  BasisSize,
  Stride,
  Count,
  Subtract,
  SubtractRow,
  Project,
  ProjectRow,
  Summary,
  Against,
  /** Of a product: the vector of its inner product, and whether it is a smoothing step. */
  Partner,
  Smooths,
  /** Of a product that also runs chunks of the next command: how far they lag behind. Of that one: how many it has run. */
  Lag,
  Done,
  /** Of a residual: its excess over rounding, and the operands of its backward errors. */
  Excess,
  Except,
  Largest,
  Normwise,
  Componentwise,
  Words,
}

/** The words of a coefficient: two doubles and two slots. With a numerator, the real part is the sign. */
export enum Term {
  Re = 0,
  Im = 2,
  Numerator = 4,
  Denominator = 5,
}

/** The words of a scalar instruction. `Value` is the two doubles of a `set`. */
export enum Op {
  Code,
  Immediate,
  Into,
  A,
  B,
  Value = 6,
  Words = 10,
}

export enum Format {
  Csr,
  /** With its values in the planes of `layout/planes.ts`. */
  Bsr,
  RowMajor,
  ColumnMajor,
}

/** The words that describe a matrix. */
export enum Form {
  Format,
  Rows,
  Cols,
  Values,
  RowPtr,
  ColIdx,
  /** Room for `Partials` values for each column of a pass. */
  Workspace,
  Partials,
  Layout,
  Pieces,
  ChunkStarts,
  Cuts,
  CutCount,
  BlockSize,
  PlaneBytes,
  TileRows,
  TileCols,
  /** By this many chunks, a product can follow one whose result it multiplies. 0 if it cannot. */
  Lag,
  Words,
}

/** How a turn at a job ended. */
export enum Outcome {
  Finished,
  Paused,
  Lost,
}
