/** The compiled kernels, which `scripts/build-wasm.js` writes. */
export const BINARY: import('../../../runtime/modules.js').Binary;
