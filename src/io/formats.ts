/** The formats that can be read, in the order in which they are tried. Each reader is loaded on first use. */
import { NPY_MAGIC } from './numpy/header.js';
import type { Choices, Contents, Reading } from './reading.js';
import { AMGX_LINE, BANNER, HYPRE_RANGES, matlab4Order } from './signatures.js';
import type { ByteReader } from './stream/byte-reader.js';

/** The beginning of a file. */
export interface Head {
  /** Empty if it has none. */
  readonly name: string;
  readonly bytes: Uint8Array;
  /** The first bytes, a character for each. */
  readonly start: string;
  /** As text, the last perhaps cut. */
  readonly lines: readonly string[];
  /** The lines before the first that is neither blank nor a comment, and those from there on that are not blank. */
  readonly comments: readonly string[];
  readonly data: readonly string[];
}

export interface Format {
  /** For messages. */
  readonly title: string;
  recognizes(head: Head, reading: Reading): boolean;
  readonly takes?: readonly (keyof Choices)[];
  /** Its reader keeps only the rows of a portion. Any other reads the whole, from which they are then taken. */
  readonly filtersRows?: boolean;
  load(): Promise<{ read(input: ByteReader, reading: Reading, name: string): Promise<Contents> }>;
}

/** A matrix's part has a line of four numbers above lines of three. A vector's has to be told from a table. */
function isHypre({ name, data: [first = '', second = ''] }: Head, { as }: Reading): boolean {
  if (as !== undefined || !HYPRE_RANGES.test(first)) return false;
  if (/\.\d{5,}(?:\.gz)?$/.test(name)) return true;
  const [low, , ...columns] = first.trim().split(/ +/);
  if (columns.length > 0) return /^\s*\d+\s+\d+\s+\S+(?: , \S+)?\s*$/.test(second);
  return new RegExp(`^\\s*${low}\\s+-?\\d\\.\\d{14}e`).test(second);
}

const hasBanner = ({ comments }: Head): boolean => comments.some((line) => BANNER.test(line));

export const FORMATS: readonly Format[] = [
  {
    title: 'a NumPy array',
    recognizes: ({ start }) => start.startsWith(NPY_MAGIC),
    filtersRows: true,
    load: () => import('./numpy/dense.js'),
  },
  {
    title: 'a MAT-file',
    recognizes: ({ start }) =>
      start.startsWith('MATLAB 5.0 MAT') || ['\0\x01IM', '\x01\0MI'].includes(start.slice(124, 128)),
    takes: ['name'],
    load: () => import('./matlab/level5.js'),
  },
  {
    title: 'a MAT-file',
    recognizes: ({ bytes }) => matlab4Order(bytes) !== undefined,
    takes: ['name'],
    load: () => import('./matlab/level4.js'),
  },
  {
    title: "PETSc's binary format",
    // The classes of its objects are numbered from 1211213, in 32 or 64 bits.
    recognizes: ({ start }) => ['\0\x12\x7b', '\0\0\0\0\0\x12\x7b'].some((id) => start.startsWith(id)),
    takes: ['name'],
    load: () => import('./petsc/binary.js'),
  },
  {
    title: "AmgX's Matrix Market",
    recognizes: (head) => hasBanner(head) && head.comments.some((line) => AMGX_LINE.test(line)),
    load: () => import('./exports/amgx.js'),
  },
  { title: 'Matrix Market', recognizes: hasBanner, filtersRows: true, load: () => import('./matrix-market/read.js') },
  {
    title: 'Harwell-Boeing',
    // The third line starts with the type: values, symmetry, and whether the matrix is assembled.
    recognizes: ({ lines: [, counts = '', type = ''] }) =>
      /^[\s\d]*$/.test(counts) && /^\s*[rcpiq][suhzr][ae]\s+\d/i.test(type),
    filtersRows: true,
    load: () => import('./harwell-boeing/read.js'),
  },
  {
    title: "Octave's text",
    recognizes: ({ comments }, { as }) => as === undefined && /^# name: .*\n# type: /m.test(comments.join('\n')),
    takes: ['name'],
    load: () => import('./matlab/octave-text.js'),
  },
  {
    title: 'a MATLAB script',
    recognizes: ({ data: [first = ''] }) => /^\s*\w+ = (?:zeros\(|\[(?:\.\.\.)?\s*$|\[\d+ : )/.test(first),
    takes: ['name'],
    load: () => import('./petsc/script.js'),
  },
  { title: "hypre's IJ text", recognizes: isHypre, load: () => import('./exports/hypre.js') },
  {
    title: 'plain text',
    recognizes: ({ bytes }) => !bytes.includes(0),
    takes: ['as', 'header', 'columns'],
    filtersRows: true,
    load: () => import('./plain.js'),
  },
];

const RESAVE = "in MATLAB or Octave, save it again with save('A.mat', 'A', '-v7')";

/** Files that people mistake for ours, by their first bytes, with what to do instead. */
export const FOREIGN: readonly (readonly [start: string, advice: string])[] = [
  ['MATLAB 7.3 MAT-file', `this is a MAT-file of version 7.3, which is HDF5; ${RESAVE}`],
  ['\x89HDF', `this is an HDF5 file; use scipy.sparse.save_npz or, ${RESAVE}`],
  ['Octave-1-', `this is Octave's own binary format; ${RESAVE}`],
  ['%%NVAMGBinary', "this is AmgX's binary format; set its matrix_writer to matrixmarket"],
  ['Mat Object:', "this is PETSc's view for people; view it with the format ascii_matlab, or in binary"],
  ['BZh', 'this file is packed with bzip2; unpack it first'],
  ['\xfd7zXZ', 'this file is packed with xz; unpack it first'],
  ['\x28\xb5\x2f\xfd', 'this file is packed with zstd; unpack it first'],
  ['\x1f\x9d', 'this file is packed with compress; unpack it first'],
  ['\xd0\xcf\x11\xe0', 'this is an Excel workbook; save the sheet as CSV'],
  ['\xff\xfe', 'the text is encoded as UTF-16; save it as UTF-8'],
  ['\xfe\xff', 'the text is encoded as UTF-16; save it as UTF-8'],
  ['version https://git-lfs', 'this is a Git LFS pointer; fetch the file with git lfs pull'],
];
