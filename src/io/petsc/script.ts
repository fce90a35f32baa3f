/** The MATLAB scripts of PETSc's viewer ascii_matlab. Only the statements that it writes are known, and none is run. */
import { show } from '../../matrix/arguments.js';
import { truncated } from '../errors.js';
import { checkBytes } from '../limits.js';
import type { Contents, Reading } from '../reading.js';
import type { ByteReader } from '../stream/byte-reader.js';
import { Block } from '../text/block.js';
import { Lines } from '../text/lines.js';
import { checkCount, choose, type Variable } from '../variables.js';

/** The variable that holds the entries of a sparse matrix until spconvert is called. */
const ENTRIES = 'zzz';

/** What the comments say of the object that follows them. */
interface About {
  kind?: string;
  size?: number[];
  nonzeros?: number;
}

export async function read(input: ByteReader, reading: Reading): Promise<Contents> {
  const lines = new Lines(input, reading.maxBytes);
  const variables = new Map<string, Variable>();
  let about: About = {};
  let open: { readonly name: string; readonly block: Block } | undefined;
  let entries: Block | undefined;
  let isAnnounced = false;
  let bytes = 0;

  function define(name: string, block: Block, hasSizeMark = false): void {
    checkCount(variables.size);
    bytes += block.bytes;
    checkBytes('the variables', bytes, reading.maxBytes);
    // A viewer that is called in a loop repeats a name, and none of those objects may hide another.
    const unique = variables.has(name) ? `${name}(${variables.size + 1})` : name;
    if (about.kind !== 'IS') variables.set(unique, block.toVariable(unique, about.size, hasSizeMark));
    [about, entries, isAnnounced] = [{}, undefined, false];
  }

  function convert(name: string, block: Block): void {
    const extra = block.length - (about.nonzeros ?? block.length - 1);
    if (extra < 0 || extra > 1) throw lines.error(`expected ${about.nonzeros} entries, found ${block.length}`);
    define(name, block, extra === 1);
  }

  function comment(line: string): void {
    const [, kind, rows, cols, nonzeros] = /^%\s*(?:(\w+) Object|Size = (\d+) (\d+)|Nonzeros = (\d+))/.exec(line) ?? [];
    if (kind) about = { kind };
    if (rows) about.size = [Number(rows), Number(cols)];
    if (nonzeros) about.nonzeros = Number(nonzeros);
    isAnnounced ||= kind === 'Mat' || kind === 'Vec';
  }

  function statement(line: string): void {
    const [, name = '', value = ''] = /^(\w+) *= *(.*)$/.exec(line) ?? [];
    if (/^\[(?:\.\.\.)?$/.test(value)) open = { name, block: new Block(lines, reading, name === ENTRIES) };
    else if (value === `spconvert(${ENTRIES});` && entries) convert(name, entries);
    else if (/^zeros\(\d+, *\d+\);$/.test(value)) isAnnounced = true;
    else if (!/^\[\d+ : -?\d+ : \d+\];$/.test(value)) {
      throw lines.error(`${show(line)} is not a statement that PETSc writes; a script is only parsed, never run`);
    }
  }

  await lines.consume(() => {
    if (open?.block.scan()) return;
    const line = lines.take().trim();
    if (line === '') return;
    if (line.startsWith('%')) comment(line);
    else if (!open) statement(line);
    else if (!/^\];?$/.test(line)) open.block.add(line);
    else {
      if (open.name === ENTRIES) entries = open.block;
      else define(open.name, open.block);
      open = undefined;
    }
  });
  if (open || entries || isAnnounced) throw truncated('inside an object', lines.number);
  return choose([...variables.values()], reading);
}
