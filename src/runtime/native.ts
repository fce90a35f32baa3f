/** What the bindings to native code share. Only Node loads it. */
import { createRequire } from 'node:module';
import type { LibraryHandle } from 'koffi';
import { SparsolveError } from '../matrix/errors.js';

/** The package that calls C libraries. */
export type Koffi = typeof import('koffi').default;

/** The address of this code. In a CommonJS bundle `import.meta` is empty. */
const HERE: string = import.meta.url ?? __filename;

/** Where a package with native code is installed. No bundle can hold one, so bundlers must not see it imported. */
export function pathOfPackage(name: string): string {
  return createRequire(HERE).resolve(name);
}

/** An environment variable. It is empty if it is not set, or if Deno has no permission to read it. */
export function variable(name: string): string {
  try {
    return process.env[name] ?? '';
  } catch {
    return '';
  }
}

function requireKoffi(user: string): Koffi {
  try {
    return createRequire(HERE)(pathOfPackage('koffi'));
  } catch (cause) {
    const reason = (cause as Error).message.split('\n')[0];
    const message = `${user} needs the koffi package, which could not be loaded: ${reason}`;
    throw new SparsolveError('unavailable', message, { cause });
  }
}

/**
 * Whether a call on another thread has as much stack as one on this. koffi gives it far less unless it is told otherwise,
 * which it can be only until the program, or we, have loaded a library.
 */
export function hasAsyncStack(koffi: Koffi): boolean {
  const { async_stack_size = 0, sync_stack_size = 0 } = koffi.config();
  return async_stack_size >= sync_stack_size;
}

function widenAsyncStack(koffi: Koffi): void {
  try {
    koffi.config({ async_stack_size: koffi.config().sync_stack_size });
  } catch {
    // The program has already used koffi itself.
  }
}

/** The bindings pass a pointer as a 64-bit integer, so a 32-bit process is refused. `user` names the caller. */
export function loadKoffi(user: string): Koffi {
  const koffi = requireKoffi(user);
  if (!hasAsyncStack(koffi)) widenAsyncStack(koffi);
  if (koffi.sizeof('void *') === 8) return koffi;
  throw new SparsolveError('unavailable', `${user} needs a 64-bit build of Node, not one for ${process.arch}`);
}

/** For work that can do without, as it must in a bundle or under the permission model. */
export function optionalKoffi(): Koffi | undefined {
  try {
    return loadKoffi('');
  } catch {
    return undefined;
  }
}

/** A loaded C library. */
export interface NativeLibrary {
  func(prototype: string): ReturnType<LibraryHandle['func']>;
  symbol(name: string): unknown;
}

/** Bun crashes when it collects one of koffi's libraries or functions, so all are kept. */
const kept: unknown[] = [];

/** The library and its functions last as long as the thread, so declare each once. `null` is the process itself. */
export function openLibrary(koffi: Koffi, file: string | null, options = {}): NativeLibrary {
  const library = koffi.load(file, options);
  const keep = <T>(made: T): T => {
    kept.push(made);
    return made;
  };
  keep(library);
  return { func: (prototype) => keep(library.func(prototype)), symbol: (name) => library.symbol(name) };
}

/** The `int` that a C function leaves behind a pointer. */
export function intFrom(call: (out: Int32Array) => void): number {
  const out = new Int32Array(1);
  call(out);
  return out[0];
}
