/** Runs the library's reader on one item, within the page's limits. Its messages are for programs, so some are reworded. */
import { SparsolveError } from 'sparsolve';
import { read } from '#built/io/calls.js';
import { questionOf } from '#built/io/questions.js';
import type { Contents, Hints } from '#built/io/reading.js';
import { count } from '../common/numbers.js';
import type { Job } from '../common/serve.js';
import { type Item, nameOf, PART } from './items.js';
import { MOST_BYTES } from './problems.js';

/** The matrix that a vector would belong to. */
export type Owner = NonNullable<Hints['matrix']>;

function mebibytes(bytes: number): string {
  return `${count(Math.ceil(bytes / 2 ** 20))} MiB`;
}

const LIMIT = `this page takes ${mebibytes(MOST_BYTES)} at most`;

function explained(cause: unknown, item: Item): Error {
  const name = nameOf(item);
  if (!(cause instanceof SparsolveError))
    return new Error(`${name}: the browser could not read it. Is it a folder?`, { cause });
  if (cause.code === 'too-large') return new Error(`${name}: what it holds is too large; ${LIMIT}`, { cause });
  const isPart = PART.test(name) && !questionOf(cause);
  return isPart ? new Error(`${cause.message}. Drop or choose all of its parts together.`, { cause }) : cause;
}

/** With an owner, the item is read as a vector. Reports the share that has been read. */
export async function open(item: Item, job: Job<number>, owner?: Owner): Promise<Contents> {
  // The reader takes parts that follow one another in one file.
  const file = item.parts.length === 1 ? item.parts[0] : new File([...item.parts], nameOf(item));
  if (file.size > MOST_BYTES) throw new Error(`${file.name}: the file has ${mebibytes(file.size)}; ${LIMIT}`);
  const onProgress = ({ bytes }: { bytes: number }): void => job.report(bytes / file.size);
  const options = { ...item.options, matrix: owner, maxBytes: MOST_BYTES, signal: job.signal, onProgress };
  return read(file, owner ? 'vector' : 'matrix', options).catch((cause) => {
    throw explained(cause, item);
  });
}
