/** What the host and the runtime's kernels agree on. Both compile this file, so it holds only integers. */

export const MAX_THREADS = 64;

export const PAGE_BYTES = 65_536;
/** One page short of 4 GiB, so that no address wraps when a kernel looks a little past the end of a block. */
export const MAX_PAGES = 65_535;
/** Vector loads may pass either end of a block by less than this. The lanes outside it are discarded. */
export const OVERSHOOT_BYTES = 256;

// The start of every memory. Addresses under 1024 stay unused, so that 0 can mean "none".
export const HEAP_STATE_AT = 1024;
export const FREE_LISTS_AT = 2048;
/** The jobs that workers may join. */
export const JOB_SLOTS_AT = 4096;
/** From 16 KiB up to here, `scripts/build-wasm.js` gives each module a place for its static data. The heap follows. */
export const STATIC_END = 262_144;

export enum JobState {
  Running,
  Finished,
  Stopped,
  OutOfMemory,
  Trapped,
}
