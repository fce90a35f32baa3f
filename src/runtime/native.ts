/** What the bindings to CUDA and to MPI share. Only Node loads it. */
import { SparsolveError } from '../matrix/errors.js';

/** The package that calls C libraries. */
export type Koffi = typeof import('koffi').default;

/** Both bindings pass a pointer as a 64-bit integer, so a 32-bit process is refused. `user` names the caller. */
export async function loadKoffi(user: string): Promise<Koffi> {
  const { default: koffi } = await import('koffi').catch((cause: Error) => {
    const message = `${user} needs the koffi package, which could not be loaded: ${cause.message.split('\n')[0]}`;
    throw new SparsolveError('unavailable', message, { cause });
  });
  if (koffi.sizeof('void *') === 8) return koffi;
  throw new SparsolveError('unavailable', `${user} needs a 64-bit build of Node, not one for ${process.arch}`);
}

/** The `int` that a C function leaves behind a pointer. */
export function intFrom(call: (out: Int32Array) => void): number {
  const out = new Int32Array(1);
  call(out);
  return out[0];
}
