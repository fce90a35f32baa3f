/** Written by `scripts/embed-files.js`: the text of `calls.ts`, as a module. */
export const SOURCE: string;
