/**
 * What the host and the kernels of the block operations agree on. Both compile this file, so it holds only integers.
 *
 * The kernels are real, and take a group of X's vectors and a pair of Y's at a time. A complex vector of Y is a pair by
 * itself: the two give, or take, the real and the imaginary parts of the small matrix. That is stored by pairs, with
 * two numbers for each vector of X.
 */
export const GROUP = 4;
/** The bytes of each vector in one turn of a kernel's loop. */
export const STEP_BYTES = 64;
/** The chunks that threads share at a time. Each has sums of its own, so the bits do not depend on the threads. */
export const ROUND_CHUNKS = 16;
