/** Writes the files that commands produce, and sees to it that none replaces an input. */
import { fstatSync, statSync } from 'node:fs';
import { basename, resolve } from 'node:path';
import { naming } from '../io/errors.js';
import type { Destination, FileFormat, WriteOptions } from '../io/index.js';
import { checkWritable, openFile, otherParts, writeWhole } from '../io/stream/files.js';
import { paced } from '../io/stream/source.js';
import { formatOf } from '../io/write.js';
import { SparsolveError } from '../matrix/errors.js';
import { isGenerated, split } from './files.js';
import { meansGallery } from './inputs.js';
import { progress } from './progress.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const [STDIN, STDOUT] = [0, 1];

/** Where a command's data goes. */
export interface OutputOptions {
  /** A path, or `-` for standard output. */
  readonly out?: string;
  readonly format?: FileFormat | 'png';
}

/** A file that a command may write beside its data, such as a picture, and the ending that its name must have. */
export type SideOutput = readonly [path: string | undefined, ending: string];

function refuse(cause: string): never {
  throw new SparsolveError('invalid-value', cause);
}

/** Whatever the case of the path. */
export function hasEnding(path: string, ending: string): boolean {
  return path.toLowerCase().endsWith(ending);
}

/** The same for all names of a regular file, links included. `-` is the file behind the descriptor, if there is one. */
function identityOf(path: string, descriptor: number): string | undefined {
  try {
    const stats = path === '-' ? fstatSync(descriptor, { bigint: true }) : statSync(path, { bigint: true });
    return stats.isFile() ? `${stats.dev} ${stats.ino}` : undefined;
  } catch {
    return undefined;
  }
}

function checkFormat({ out, format }: OutputOptions): void {
  if (out === undefined && format !== undefined) refuse('--format needs --out, a file or - for standard output');
  if (out === '-' && format === undefined) refuse('standard output has no name to tell the format; give --format');
  if (out === '-' && process.stdout.isTTY && !/^(?:mtx|rb|txt|[ct]sv)$/.test(String(format))) {
    refuse(`--format ${format} is not text, and standard output is a terminal; redirect it`);
  }
  if (out !== undefined && format === undefined) formatOf(out);
}

/**
 * Fails before the work is done if an input is missing, or if a result could not be saved, or would replace one of `inputs` or another result.
 * `inputs` are all the words of the command line that may name a file to read.
 */
export async function checkOutputs(
  inputs: readonly (string | undefined)[],
  data: OutputOptions,
  ...others: SideOutput[]
): Promise<void> {
  const read = inputs.filter((input) => input !== undefined);
  if (read.indexOf('-') !== read.lastIndexOf('-')) refuse('only one input can be -, the standard input');
  checkFormat(data);
  const paths = read.map((input) => split(input).path);
  const parts = await Promise.all(paths.map(otherParts));
  const identities = [...paths, ...parts.flat()].map((input) => identityOf(input, STDIN));
  const written = new Set<string>();
  for (const [path, ending] of [[data.out, ''], ...others] satisfies SideOutput[]) {
    if (path === undefined) continue;
    await naming(outputName(path), async () => {
      if (!hasEnding(path, ending)) refuse(`the name must end in ${ending}`);
      const identity = identityOf(path, STDOUT) ?? resolve(path);
      if (identities.includes(identity)) refuse('the result would replace an input; choose another name');
      if (written.has(identity)) refuse('two results would go to this file; choose another name');
      written.add(identity);
      if (path !== '-') await checkWritable(path);
    });
  }
  for (const path of paths) {
    if (path !== '-' && !isGenerated(path) && !meansGallery(path)) await naming(path, () => openFile(path));
  }
}

/** An output as reports and messages name it. */
export function outputName(path: string): string {
  return path === '-' ? 'standard output' : path;
}

/** A failure to write is left to the listener in main.ts. */
function toStandardOutput(bytes: Uint8Array): Promise<void> {
  return new Promise((done) => process.stdout.write(bytes, () => done()));
}

/**
 * Runs a write. A signal normally ends the process at once, even inside a long loop, which is the promptest way to
 * stop. Only here is it caught, to remove the unfinished draft first.
 */
async function saving(path: string, write: (signal: AbortSignal) => Promise<void>): Promise<void> {
  const controller = new AbortController();
  const release = (): void => {
    for (const name of SIGNALS) process.off(name, interrupt);
  };
  function interrupt(name: NodeJS.Signals): void {
    controller.abort();
    progress.clear();
    release();
    process.kill(process.pid, name);
  }
  for (const name of SIGNALS) process.on(name, interrupt);
  try {
    await progress.during(`writing ${basename(path)}`, () => write(controller.signal));
  } finally {
    release();
  }
}

/** Hands `write` the destination of `--out` and the options for it. Returns its name, or nothing without `--out`. */
export async function saveData(
  { out, format }: OutputOptions,
  write: (destination: Destination, options: WriteOptions) => Promise<void>,
): Promise<string | undefined> {
  if (out === undefined) return undefined;
  const options = { format: format as FileFormat | undefined };
  progress.clear();
  if (out === '-') await write(new WritableStream({ write: toStandardOutput }), options);
  else await saving(out, (signal) => write(out, { ...options, signal }));
  return outputName(out);
}

/** The file appears whole or not at all. */
export function saveBytes(path: string, bytes: Uint8Array): Promise<void> {
  if (path === '-') return toStandardOutput(bytes);
  return saving(path, (signal) => naming(path, () => writeWhole(path, paced([bytes], signal), signal)));
}
