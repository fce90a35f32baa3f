/** What a caller is told of an eigensolver. The published declarations reach this file, so it imports none of the work. */

/** `lanczos` is shifted and inverted. */
export type EigenMethod = 'lanczos' | 'lobpcg';

export type EigenStatus = 'converged' | 'max-iterations' | 'stagnated';
