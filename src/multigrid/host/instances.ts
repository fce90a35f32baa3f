/** Instances of the kernels, each with its memory. One set-up uses one at a time. */
import { SparsolveError } from '../../matrix/errors.js';
import { unpack } from '../../runtime/unpack.js';
import { GZIP_BASE64, LENGTH } from './binary.js';

/** Fresh pages are a quarter of a set-up's time, so the last instance waits this long for another, such as an update. */
const IDLE_MS = 5000;

let compiled: Promise<WebAssembly.Module> | undefined;
let idle: { readonly instance: WebAssembly.Instance; readonly timer: ReturnType<typeof setTimeout> } | undefined;

function takeIdle(): WebAssembly.Instance | undefined {
  const instance = idle?.instance;
  clearTimeout(idle?.timer);
  idle = undefined;
  return instance;
}

export async function borrowInstance(): Promise<WebAssembly.Instance> {
  compiled ??= unpack(GZIP_BASE64, LENGTH).then((bytes) => WebAssembly.compile(bytes));
  const module = await compiled;
  try {
    return takeIdle() ?? (await WebAssembly.instantiate(module));
  } catch (cause) {
    throw new SparsolveError('out-of-memory', "the system refused the address space for multigrid's set-up", { cause });
  }
}

export function returnInstance(instance: WebAssembly.Instance): void {
  takeIdle();
  const timer = setTimeout(takeIdle, IDLE_MS);
  timer.unref?.();
  idle = { instance, timer };
}
