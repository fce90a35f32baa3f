/** Written by `scripts/build-wasm.js`. */
export const BINARY: import('../../runtime/modules.js').Binary;
