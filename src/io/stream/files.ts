/** Files named by a path, which only Node has. */
import { SparsolveError } from '../../matrix/errors.js';
import { IN_NODE } from '../../matrix/platform.js';
import type { Chunks, Opened } from './byte-reader.js';

/** `instead` is what a browser can use. */
async function fileSystem(instead: string): Promise<typeof import('./node-files.js')> {
  if (IN_NODE) return import('./node-files.js');
  throw new SparsolveError('not-implemented', `a path or URL needs Node's file system; in a browser, pass ${instead}`);
}

/** The contents of a file, and its size. */
export async function openFile(path: string | URL): Promise<Opened> {
  return (await fileSystem('a File, a Blob, bytes or the body of a fetch')).openFile(path);
}

/** The other files of a numbered set, such as A.00001 beside A.00000. */
export async function otherParts(path: string | URL): Promise<string[]> {
  return (await fileSystem('the parts in one Blob')).otherParts(path);
}

/** Fails now if writing would, so that no long computation is lost to a mistyped path. */
export async function checkWritable(path: string): Promise<void> {
  return (await fileSystem('a WritableStream')).checkWritable(path);
}

/** The file appears whole or not at all. */
export async function writeWhole(path: string | URL, chunks: Chunks, signal?: AbortSignal): Promise<void> {
  return (await fileSystem('a WritableStream')).writeWhole(path, chunks, signal);
}
