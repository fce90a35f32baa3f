/** Written by `scripts/embed-files.js`: for each file of `ptx/`, what loads its gzipped text, in Base64. */
export const PTX: Readonly<Record<string, () => string>>;
