/** The text that Octave's save writes unless it is told a version: for each variable, comments and then its rows. */
import { SparsolveError } from '../../matrix/errors.js';
import { parseError } from '../errors.js';
import { checkBytes } from '../limits.js';
import type { Contents, Reading } from '../reading.js';
import type { ByteReader } from '../stream/byte-reader.js';
import { Block } from '../text/block.js';
import { Lines } from '../text/lines.js';
import { checkCount, choose, type Variable } from '../variables.js';

const NUMERIC = /^(?:global )?(?:sparse )?(?:float )?(?:complex |bool )?(?:matrix|scalar)$/;
/** What cannot be taken for a matrix, so that no choice is wrong for passing over it. */
const IGNORED = /string|function|^bool$|scalar$|^null/;

export async function read(input: ByteReader, reading: Reading): Promise<Contents> {
  const lines = new Lines(input, reading.maxBytes);
  const variables: Variable[] = [];
  let about: Record<string, string> = {};
  let block: Block | undefined;
  let bytes = 0;

  function close(): void {
    const { name, rows, columns, nnz, type = '' } = about;
    if (name !== undefined && (!type || (NUMERIC.test(type) && type.endsWith('matrix') && !(rows && columns)))) {
      throw parseError(`the file is truncated or damaged: ${name} has no type or no size`);
    }
    if (!block) return;
    if (nnz && block.length !== Number(nnz)) {
      throw parseError(`the file is truncated or damaged: ${name} has ${block.length} entries, not ${nnz}`);
    }
    checkCount(variables.length);
    bytes += block.bytes;
    checkBytes('the variables', bytes, reading.maxBytes);
    variables.push(block.toVariable(name, [Number(rows ?? 1), Number(columns ?? 1)]));
  }

  await lines.consume(() => {
    if (block?.scan()) return;
    const line = lines.take().trim();
    const [, key, value] = /^# (name|type|(?:rows|columns|nnz|ndims)(?=: \d+$)): (.*)$/.exec(line) ?? [];
    if (key === 'name') {
      close();
      [about, block] = [{}, undefined];
    }
    if (key) about[key] = value;
    else if (line !== '' && !/^[#%]/.test(line)) block?.add(line);
    if (key === 'type' && NUMERIC.test(value)) block = new Block(lines, reading, value.includes('sparse'));
    else if ((key === 'type' && !IGNORED.test(value)) || (key === 'ndims' && block)) {
      const cause = `of Octave's text only plain matrices are read, not ${about.name}; save it with -v7`;
      throw new SparsolveError('not-implemented', `line ${lines.number}: ${cause}`);
    }
  });
  close();
  return choose(variables, reading);
}
