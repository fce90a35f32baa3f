/** The formats that can be written, by the endings of their names. */
export const ENDINGS = ['mtx', 'rb', 'npz', 'npy', 'mat', 'petsc', 'bin', 'txt', 'csv', 'tsv'] as const;

/** A format, before any compression. */
export type Plain = (typeof ENDINGS)[number];
/** A format that can be written, named by its usual ending. */
export type FileFormat = Plain | `${Plain}.gz`;

/** Each with and without gzip. */
export const FORMATS = ENDINGS.flatMap((format): FileFormat[] => [format, `${format}.gz`]);
