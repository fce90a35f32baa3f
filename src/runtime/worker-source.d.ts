/** Written by `scripts/embed-files.js`: the text of `worker.ts`, as a module. */
export const SOURCE: string;
