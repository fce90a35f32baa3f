/** Node's file system. This is the only module of `io` that needs Node, so it is imported lazily. */
import { randomUUID } from 'node:crypto';
import { closeSync, constants, createReadStream, fchmodSync, fsync, openSync, rmSync, writeFile } from 'node:fs';
import * as fs from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { unlessAborted } from '../../matrix/abort.js';
import { SparsolveError } from '../../matrix/errors.js';
import { CHUNK_BYTES, type Chunks, type Opened } from './byte-reader.js';

/** Words a failure of the system, and lets any other through. */
function explain(action: string, error: unknown): unknown {
  const { code, message, syscall } = (error ?? {}) as NodeJS.ErrnoException;
  if (!syscall && !/^ERR_INVALID_(ARG_VALUE|URL|FILE)/.test(String(code))) return error;
  const cause = /^[A-Z]+: ([^,]+)/.exec(message)?.[1] ?? message;
  return new SparsolveError('invalid-value', `cannot ${action} the file: ${cause}`, { cause: error });
}

/** The contents, and the size unless it is a pipe or a device. */
export async function openFile(path: string | URL): Promise<Opened> {
  const fail = (error: unknown): never => {
    throw explain('read', error);
  };
  const stats = await fs.stat(path).catch(fail);
  if (stats.isDirectory()) throw new SparsolveError('invalid-value', 'this is a directory, not a file');
  async function* chunks(): AsyncGenerator<Uint8Array> {
    try {
      yield* createReadStream(path, { highWaterMark: CHUNK_BYTES });
    } catch (error) {
      fail(error);
    }
  }
  return { chunks: chunks(), size: stats.isFile() ? stats.size : undefined };
}

/** The files whose names differ from this one's only in a closing number, and in .gz. None, if it has no such number. */
export async function otherParts(given: string | URL): Promise<string[]> {
  const path = given instanceof URL ? fileURLToPath(given) : given;
  const split = (name: string): string[] => /^(.*)\.(\d+)(?:\.gz)?$/.exec(name)?.slice(1) ?? [];
  const [stem, own] = split(basename(path));
  const parts = new Map<string, string>();
  for (const name of own ? (await fs.readdir(dirname(path)).catch(() => [])).sort() : []) {
    const [other, number] = split(name);
    if (other === stem && number !== own && !parts.has(number)) parts.set(number, join(dirname(path), name));
  }
  return [...parts.values()];
}

interface Target {
  /** Where any links lead. */
  readonly path: string;
  /** The permissions of the file that is there. */
  readonly mode?: number;
  /** A pipe or a device, which cannot be replaced. */
  readonly special?: boolean;
}

async function findTarget(path: string): Promise<Target> {
  const stats = await fs.stat(path).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'ENOENT') throw error;
  });
  if (stats?.isDirectory()) throw new SparsolveError('invalid-value', 'this is a directory, not a file');
  if (stats) await fs.access(path, constants.W_OK);
  if (stats && !stats.isFile()) return { path, special: true };
  const dangling = stats ? undefined : await fs.readlink(path).catch(() => undefined);
  if (dangling) return findTarget(resolve(dirname(path), dangling));
  const target = stats ? { path: await fs.realpath(path), mode: stats.mode & 0o777 } : { path };
  await fs.access(dirname(target.path), constants.W_OK);
  return target;
}

/** Fails if the path could not be written. */
export async function checkWritable(path: string): Promise<void> {
  await findTarget(path).catch((error: unknown) => {
    throw explain('write', error);
  });
}

async function replace({ path, mode }: Target, chunks: Chunks, signal?: AbortSignal): Promise<void> {
  signal?.throwIfAborted();
  const draft = join(dirname(path), `.sparsolve-${randomUUID()}.tmp`);
  // Both are synchronous, so that a process may abort and then exit at once.
  const descriptor = openSync(draft, 'wx', mode);
  const discard = (): void => rmSync(draft, { force: true });
  signal?.addEventListener('abort', discard);
  try {
    try {
      if (mode !== undefined) fchmodSync(descriptor, mode);
      for await (const chunk of chunks) await promisify(writeFile)(descriptor, chunk);
      await promisify(fsync)(descriptor);
    } finally {
      closeSync(descriptor);
    }
    signal?.throwIfAborted();
    await fs.rename(draft, path);
  } finally {
    signal?.removeEventListener('abort', discard);
    discard();
  }
}

/** Writes a draft beside the file and renames it, so that the file appears whole or not at all. */
export async function writeWhole(path: string | URL, chunks: Chunks, signal?: AbortSignal): Promise<void> {
  try {
    const target = await findTarget(path instanceof URL ? fileURLToPath(path) : path);
    // A pipe stalls for as long as nobody reads from it.
    if (target.special) await unlessAborted(fs.writeFile(target.path, chunks), signal);
    else await replace(target, chunks, signal);
  } catch (error) {
    throw explain('write', error);
  }
}
