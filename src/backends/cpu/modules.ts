/** The kernels as WebAssembly modules, fitted to what the platform and the thread allow. */
import { unpack } from '../../runtime/unpack.js';
import { GZIP_BASE64, LENGTH, MEMORY_FLAGS_AT, WAIT_AT } from './binary.js';

/** The flags of a memory that has a maximum and is not shared. */
const UNSHARED = 1;
/** `drop drop nop nop`, which leaves the stack as the four bytes of `memory.atomic.wait32` do. */
const NO_WAIT = [0x1a, 0x1a, 0x01, 0x01];

/** Whether memory can be shared between threads. */
export const SHARED = typeof SharedArrayBuffer !== 'undefined';

/** All devices and threads use the same modules, so they share the engine's optimised code. */
const modules = new Map<boolean, Promise<WebAssembly.Module>>();

async function compile(mayWait: boolean): Promise<WebAssembly.Module> {
  const bytes = await unpack(GZIP_BASE64, LENGTH);
  if (!SHARED) bytes[MEMORY_FLAGS_AT] = UNSHARED;
  if (!mayWait) bytes.set(NO_WAIT, WAIT_AT);
  return WebAssembly.compile(bytes);
}

/** For a thread that may not wait, a sleep ends at once, so that the thread goes on spinning. */
export function moduleFor(mayWait: boolean): Promise<WebAssembly.Module> {
  const module = modules.get(mayWait) ?? compile(mayWait);
  modules.set(mayWait, module);
  return module;
}
