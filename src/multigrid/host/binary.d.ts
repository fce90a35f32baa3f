/** The compiled kernels. `scripts/build-wasm.js` writes this module. */
export const GZIP_BASE64: string;
/** Their size once unpacked. */
export const LENGTH: number;
