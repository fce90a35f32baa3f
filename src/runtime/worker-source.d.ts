/** Inlined by `scripts/embed-files.js`: the text of `worker.ts`. */
export const SOURCE: string;
