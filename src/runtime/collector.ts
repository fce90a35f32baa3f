/**
 * Memory that the garbage collector cannot see: a device's, and shared WebAssembly memory. The objects that hold it are
 * small, so a program that drops them without `dispose` would fill it long before the collector had a reason to run.
 */
import { SparsolveError } from '../matrix/errors.js';
import { nextTurn } from './event-loop.js';

// Safari has WebGPU but not this symbol, which `using` needs. The key is the one that compilers fall back on.
(Symbol as { dispose: symbol }).dispose ??= Symbol.for('Symbol.dispose');

/** V8 starts a collection for every 64 MiB of new buffers. */
const BYTES_PER_COLLECTION = 2 ** 26;
/** A pool prompts a collection when its use has grown by this factor, and by twice the bytes above. */
const GROWTH = 1.25;
/** More than any system has addresses for. */
const IMPOSSIBLE_BYTES = 2 ** 50;
/** Finalizers run one registry to a turn of the event loop, and the program may have registries of its own. */
const MOST_TURNS = 50;

/** How many forgotten objects have been freed. */
let finalized = 0;
let garbageBytes = 0;

/**
 * Frees what an object held once nothing refers to it any more. The function that does so must not lead to the object,
 * or to anything of the user's, which might: the object would never be collected.
 */
export const forgotten = new FinalizationRegistry<(() => void) | { onCollected(): void }>((held) => {
  if (typeof held !== 'function') return held.onCollected();
  finalized++;
  held();
});

/** Asks for a buffer and drops it. Its pages are never written, so it costs only addresses. */
function requestBuffer(bytes: number): void {
  try {
    // A bundler would remove a buffer that is passed to nothing.
    forgotten.register(new ArrayBuffer(bytes), { onCollected(): void {} });
  } catch {
    // The engine has collected all that it can before it refuses.
  }
}

/** Makes the engine start a collection, which goes on beside the program. */
function promptCollection(): void {
  requestBuffer(2 * BYTES_PER_COLLECTION);
}

/** Collects in full before it returns. */
export function collectNow(): void {
  requestBuffer(IMPOSSIBLE_BYTES);
}

/** Counts a WebAssembly memory that is no longer used. Only the collector can give it back to the system. */
export function noteGarbage(bytes: number): void {
  garbageBytes += bytes;
  if (garbageBytes < BYTES_PER_COLLECTION) return;
  garbageBytes = 0;
  promptCollection();
}

function limitAbove(used: number): number {
  return GROWTH * used + 2 * BYTES_PER_COLLECTION;
}

/**
 * Prompts collections as the use of a pool rises. The limit falls only when forgotten objects have been found, so a
 * program that disposes of what it makes pays a few collections in all, and none when it repeats its work.
 */
export class MemoryPressure {
  #limit = limitAbove(0);
  #finalized = finalized;

  /** Takes the bytes that are in use after an allocation. */
  note(used: number): void {
    if (this.#finalized !== finalized) this.#limit = Math.min(this.#limit, limitAbove(used));
    this.#finalized = finalized;
    if (used < this.#limit) return;
    this.#limit = limitAbove(used);
    promptCollection();
  }
}

/** Collects in full, and waits for the finalizers. What one lets go takes another round. */
async function collectForgotten(): Promise<void> {
  for (let last = -1; last !== finalized; ) {
    last = finalized;
    let hasRun = false;
    const onCollected = (): void => {
      hasRun = true;
    };
    forgotten.register({}, { onCollected });
    collectNow();
    for (let turn = 0; turn < MOST_TURNS && !hasRun; turn++) await nextTurn();
  }
}

/** Does work that leaves nothing allocated if it fails. If it lacks memory that forgotten objects held, it is done again. */
export async function retryAfterCollecting<T>(work: () => Promise<T>): Promise<T> {
  const before = finalized;
  try {
    return await work();
  } catch (error) {
    if (!(error instanceof SparsolveError) || error.code !== 'out-of-memory') throw error;
    await collectForgotten();
    if (finalized === before) throw error;
  }
  return work();
}
