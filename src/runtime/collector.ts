/** What ties memory that the garbage collector cannot see to objects that it can. */

// Safari has WebGPU but not this symbol, which `using` needs. The key is the one that compilers fall back on.
(Symbol as { dispose: symbol }).dispose ??= Symbol.for('Symbol.dispose');

/**
 * Frees what an object held once nothing refers to it any more. The function that does so must not lead to the object,
 * or to anything of the user's, which might: the object would never be collected.
 */
export const forgotten = new FinalizationRegistry<() => void>((free) => free());
