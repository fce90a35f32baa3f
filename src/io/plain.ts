/** Text of bare numbers is a table, triplets or Abaqus's. Its name and its first rows tell which, or else the caller. */
import { SparsolveError } from '../matrix/errors.js';
import { orFault, parseError } from './errors.js';
import { ask } from './questions.js';
import { readWhole } from './read-whole.js';
import type { Contents, Reading } from './reading.js';
import type { ByteReader } from './stream/byte-reader.js';
import { WHOLE } from './table/cells.js';
import { layoutOf } from './table/layout.js';
import { readTable } from './table/read.js';
import type { Text } from './table/rows.js';
import { takeSample } from './table/sample.js';
import { Lines } from './text/lines.js';

type Kind = NonNullable<Reading['as']>;

const TABLE_NAME = /\.(?:txt|csv|tsv|dat)(?:\.gz)?$/i;
const MARKET_NAME = /\.(?:mtx|mm)(?:\.gz)?$/i;
const ABAQUS_NAME = /_(?:STIF|MASS|DMPV|DMPS)\d+\.mtx(?:\.gz)?$/i;
const ABAQUS_VALUE = /^-?\d\.\d{15}e[+-]\d+$/i;

/** An index as C prints it, or as `numpy.savetxt` and MATLAB's `save -ascii` do. */
const INDEX = /^(?:\d+|\d\.\d{7,}e\+\d+)$/i;

const isIndex = (cell: string): boolean => INDEX.test(cell) && Number.isInteger(Number(cell));
const isPair = (node: string, dof: string): boolean => /^-?[1-9]\d*$/.test(node) && /^[1-9]\d?$/.test(dof);

/** The kinds of sparse text that the rows could be. A table that is not tall is one only if its values stand out. */
function sparseKinds(rows: readonly string[][], mayBeTable: boolean): Kind[] {
  const width = rows[0].length;
  const indices = width === 5 ? 4 : 2;
  const places = new Set(rows.map((row) => String(row.slice(0, indices))));
  const arePlaces =
    places.size === rows.length && rows.every((row) => row.slice(0, indices).every((cell) => /^[1-9]\d*$/.test(cell)));
  const standOut = width === indices + 1 && arePlaces && rows.some((row) => !WHOLE.test(row[indices]));
  if (mayBeTable && rows.length <= width && !standOut) return [];
  if (width === 5) {
    const hasDiagonal = rows.some(([node, dof, other, otherDof]) => node === other && dof === otherDof);
    return hasDiagonal && rows.every((row) => isPair(row[0], row[1]) && isPair(row[2], row[3])) ? ['abaqus'] : [];
  }
  if (width < 2 || width > 4 || !rows.every(([i, j]) => isIndex(i) && isIndex(j))) return [];
  const sides = new Set(rows.map(([i, j]) => Math.sign(Number(i) - Number(j))));
  const isTriangle = sides.has(1) !== sides.has(-1);
  // Abaqus's coordinate form is triplets, but one triangle of it stands for both.
  return width === 3 && isTriangle && rows.every((row) => ABAQUS_VALUE.test(row[2]))
    ? ['triplets', 'abaqus']
    : ['triplets'];
}

/** Whether the first row could be the size line of Matrix Market. */
function opensWithSizes([first, ...rest]: readonly string[][]): boolean {
  const [rows, cols, entries] = first.map(Number);
  const isWithin = rest.every(([i, j]) => Number(i) <= rows && Number(j) <= cols);
  return (
    first.length === 3 && first.every((cell) => WHOLE.test(cell)) && isWithin && entries > 0 && entries >= rest.length
  );
}

async function kindOf({ sample }: Text, reading: Reading, name: string): Promise<Kind> {
  if (ABAQUS_NAME.test(name) || sample.some(({ text }) => /^\*(?:cload|matrix input)\b/i.test(text))) return 'abaqus';
  const isNamedTable = TABLE_NAME.test(name);
  if (reading.want === 'vector' && !MARKET_NAME.test(name)) return 'table';
  const layout = await orFault(() => layoutOf(sample, { ...reading, indexed: true }));
  const rows =
    layout instanceof SparsolveError ? [] : layout.rows.map(({ cells }) => layout.values.map((k) => cells[k] ?? ''));
  // The last row may have been cut, which its reader will say.
  if (rows.length > 1 && rows.at(-1)?.includes('')) rows.pop();
  const kinds = rows.length > 0 ? sparseKinds(rows, isNamedTable) : [];
  if (kinds.length === 0 && (isNamedTable || reading.header !== undefined || reading.columns)) return 'table';
  if (kinds.length === 0 && layout instanceof SparsolveError && sample.every(({ text }) => text === ''))
    throw parseError('the file is empty');

  const banner = 'line 1: the %%MatrixMarket banner is missing';
  if (kinds.length === 0) {
    const others = 'this is no other format with a header, and a table is named .txt, .csv, .tsv or .dat';
    throw ask(`${banner}; ${others}`, ...(rows.length > 0 ? [{ option: 'as', values: ['table'] } as const] : []));
  }
  if (!isNamedTable && opensWithSizes(rows)) {
    throw ask(`${banner}, unless this line is an entry and not the sizes`, { option: 'as', values: ['triplets'] });
  }
  const values = isNamedTable || (name === '' && kinds[0] === 'triplets') ? [...kinds, 'table'] : kinds;
  if (values.length === 1) return kinds[0];
  const readings = {
    triplets: 'indices and values with no banner',
    abaqus: "Abaqus's entries",
    table: 'a dense matrix',
  };
  throw ask(`these rows could be ${values.map((kind) => readings[kind as Kind]).join(', or ')}`, {
    option: 'as',
    values,
  });
}

export async function read(input: ByteReader, reading: Reading, name: string): Promise<Contents> {
  const lines = new Lines(input, reading.maxBytes);
  const text = { lines, sample: await takeSample(lines) };
  const kind = reading.as ?? (await kindOf(text, reading, name));
  if (kind === 'table') return readTable(text, reading);
  const sparse = kind === 'abaqus' ? await import('./exports/abaqus.js') : await import('./exports/triplets.js');
  return readWhole(reading, (all) => sparse.read(text, { ...all, indexed: true }));
}
