/** What ties memory that the garbage collector cannot see to objects that it can. */

// Safari has WebGPU but not this symbol, which `using` needs. The key is the one that compilers fall back on.
(Symbol as { dispose: symbol }).dispose ??= Symbol.for('Symbol.dispose');

/**
 * Frees what an object held once nothing refers to it any more. The function that does so must not lead to the object,
 * or to anything of the user's, which might: the object would never be collected.
 */
export const forgotten = new FinalizationRegistry<() => void>((free) => free());

/** V8 starts a collection for every 64 MiB of new buffers. */
const BYTES_PER_COLLECTION = 2 ** 26;

/** Makes the engine start a collection soon. The buffer's pages are never written, so it costs only addresses. */
function promptCollection(): void {
  try {
    // A bundler would drop a buffer that nothing is given.
    forgotten.register(new ArrayBuffer(2 * BYTES_PER_COLLECTION), () => {});
  } catch {
    // An engine collects before it refuses a buffer.
  }
}

let garbageBytes = 0;

/** Only the collector frees a WebAssembly memory, and it does not count a shared one when it decides to run. */
export function noteGarbage(bytes: number): void {
  garbageBytes += bytes;
  if (garbageBytes < BYTES_PER_COLLECTION) return;
  garbageBytes = 0;
  promptCollection();
}
