/**
 * The system's BLAS, which only Node loads: OpenBLAS or Apple's Accelerate. Others are refused, because each call must
 * stay on its thread, and several threads call at once. The reference BLAS is slower than our own kernel.
 */
import { SparsolveError } from '../../matrix/errors.js';
import { loadKoffi, pathOfPackage, variable } from '../../runtime/native.js';
import { moduleUrl } from '../../runtime/node-platform.js';
import type { HostSource } from '../../runtime/worker.js';
import { openBlas } from './calls.js';
import { SOURCE } from './calls-source.js';

export interface Blas {
  readonly description: string;
  readonly host: HostSource;
}

const INSTALLED_AS: Partial<Record<NodeJS.Platform, string>> = {
  darwin: '/System/Library/Frameworks/Accelerate.framework/Accelerate',
  win32: 'libopenblas.dll',
};

/** By the value of SPARSOLVE_BLAS. */
const found = new Map<string, Promise<Blas | undefined>>();

async function search(named: string): Promise<Blas | undefined> {
  const name = named || (INSTALLED_AS[process.platform] ?? 'libopenblas.so.0');
  try {
    loadKoffi('A BLAS');
    const data = { koffiPath: pathOfPackage('koffi'), name };
    return { description: `${openBlas(data).product} (${name})`, host: { url: moduleUrl(SOURCE), data } };
  } catch (cause) {
    if (!named) return undefined;
    const message = `SPARSOLVE_BLAS names ${name}, which cannot be used: ${(cause as Error).message}`;
    throw new SparsolveError('unavailable', `${message}. Set it to none to do without a BLAS`, { cause });
  }
}

/** The library that SPARSOLVE_BLAS names, or else one that is installed. */
export async function findBlas(): Promise<Blas | undefined> {
  const named = variable('SPARSOLVE_BLAS');
  if (named === 'none') return undefined;
  if (!found.has(named)) found.set(named, search(named));
  return found.get(named);
}
