/** The errors that readers share. */
import { SparsolveError } from '../matrix/errors.js';

/** The error for a malformed file. */
export function parseError(cause: string, line?: number): SparsolveError {
  return new SparsolveError('parse', line === undefined ? cause : `line ${line}: ${cause}`);
}

/** The error for a file that ends too soon. */
export function truncated(where: string, line?: number): SparsolveError {
  return parseError(`the file is truncated: it ends ${where}`, line);
}

/** The result of some work, or the error that the file caused. */
export async function orFault<T>(work: () => T | Promise<T>): Promise<T | SparsolveError> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof SparsolveError) return error;
    throw error;
  }
}

/** The first of many names, for a message. */
export function listed(names: readonly string[], most = 5): string {
  return names.slice(0, most).join(', ') + (names.length > most ? ', and more' : '');
}

/** Puts the name of a file, or of an archive's member, before the message of any failure. */
export async function naming<T>(name: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof SparsolveError)) throw error;
    const named = new SparsolveError(error.code, `${name}: ${error.message}`, { cause: error.cause });
    throw 'question' in error ? Object.assign(named, { question: error.question }) : named;
  }
}
