/** The heap's module, which `scripts/build-wasm.js` writes. It is not compressed, so that it can load at once. */
export const BINARY: import('./modules.js').Binary;
