/** `worker.ts` as the text of a module, which `scripts/build-wasm.js` writes. */
export const WORKER_SOURCE: string;
