/** Inlined by `scripts/embed-files.js`: the text of `calls.ts`. */
export const SOURCE: string;
