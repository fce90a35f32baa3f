/** Unpacks a file, tells its format from its first bytes, and hands it to that format's reader. */
import { SparsolveError } from '../matrix/errors.js';
import { type Member, readArchive } from './archive/members.js';
import { parseError } from './errors.js';
import { FOREIGN, FORMATS, type Format, type Head } from './formats.js';
import { readWhole } from './read-whole.js';
import type { Contents, Reading } from './reading.js';
import { ByteReader, type Chunks } from './stream/byte-reader.js';
import { paced } from './stream/source.js';
import { Lines } from './text/lines.js';

const HEAD_BYTES = 4096;
/** Enough for a gzipped file in a gzipped archive that a download has gzipped again. */
const DEEPEST = 5;

const FOR_TABLES = 'is for tables of text';
const USES = { as: 'is for text of bare numbers', name: 'picks a variable', header: FOR_TABLES, columns: FOR_TABLES };

function headOf(bytes: Uint8Array, name: string): Head {
  const lines = new TextDecoder().decode(bytes).split(/\r\n?|\n/);
  const first = lines.findIndex((line) => !/^\s*(?:[%#]|$)/.test(line));
  const comments = first < 0 ? lines : lines.slice(0, first);
  const data = lines.slice(comments.length).filter((line) => line.trim() !== '');
  return { name, bytes, start: String.fromCharCode(...bytes.subarray(0, 512)), lines, comments, data };
}

/** An option that would have no effect is an error. */
function checkTaken({ title, takes = [] }: Pick<Format, 'title' | 'takes'>, reading: Reading): void {
  for (const option of Object.keys(USES) as (keyof typeof USES)[]) {
    if (reading[option] === undefined || takes.includes(option)) continue;
    const cause = `the option ${option} (--${option.replace('columns', 'column')}) ${USES[option]}`;
    throw new SparsolveError('invalid-value', `${cause}, but this is ${title}`);
  }
}

async function readFormat(input: ByteReader, head: Head, reading: Reading): Promise<Contents> {
  const advice = FOREIGN.find(([signature]) => head.start.startsWith(signature))?.[1];
  if (advice) throw parseError(advice);
  const format = FORMATS.find(({ recognizes }) => recognizes(head, reading));
  if (!format) {
    // A first line without end is refused for its size, whatever it holds.
    await new Lines(input, reading.maxBytes).fill();
    const known = ".npz, .npy, .mat, PETSc's, gzip, tar or zip";
    throw parseError(`this is not text, nor any binary format that can be read: ${known}`);
  }
  checkTaken(format, reading);
  const { read } = await format.load();
  if (format.filtersRows) return read(input, reading, head.name);
  return readWhole(reading, (all) => read(new ByteReader(input, all.maxBytes), all, head.name));
}

async function readZip(
  input: ByteReader,
  reading: Reading,
  read: Parameters<typeof readArchive>[2],
  isOutermost: boolean,
): Promise<Contents> {
  const file = isOutermost ? reading.portion?.file : undefined;
  const members = await (await import('./archive/zip.js')).zipMembers(input, reading, file);
  if (members.some(({ path }) => path.startsWith('xl/'))) {
    throw new SparsolveError('not-implemented', 'this is an Excel workbook; save the sheet as CSV');
  }
  const arrays = members.filter(({ path }) => /^[^/]+\.npy$/.test(path));
  if (arrays.length < 2) return readArchive(members, reading.want, read);
  checkTaken({ title: "SciPy's .npz" }, reading);
  return (await import('./numpy/npz.js')).readNpz(members, reading);
}

/** `name` is that of the file, if it has one. */
export async function readAny(chunks: Chunks, name: string, reading: Reading, depth = 0): Promise<Contents> {
  const input = new ByteReader(chunks, reading.maxBytes);
  const member = ({ chunks, path }: Member, want: Reading['want']): Promise<Contents> =>
    readAny(paced(chunks, reading.signal), path, { ...reading, want, path: undefined }, depth + 1);
  try {
    if (depth > DEEPEST) throw parseError(`archives are nested more than ${DEEPEST} deep`);
    const head = headOf((await input.peek(HEAD_BYTES)).slice(), name);
    const { start } = head;
    if (start === '') throw parseError('the file is empty');
    if (start.startsWith('\x1f\x8b')) {
      const { inflate } = await import('./stream/inflate.js');
      return await readAny(paced(inflate(input, 'gzip'), reading.signal), name, reading, depth + 1);
    }
    if (start.startsWith('PK\x03\x04') || start.startsWith('PK\x05\x06'))
      return await readZip(input, reading, member, depth === 0);
    if (start.startsWith('ustar', 257) && start.includes('\0')) {
      return await readArchive((await import('./archive/tar.js')).tarMembers(input), reading.want, member);
    }
    return await readFormat(input, head, reading);
  } finally {
    input.close();
  }
}
