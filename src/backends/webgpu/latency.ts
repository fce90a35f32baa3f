/**
 * How long a read takes with no work before it. Firefox completes reads on a timer of 100 ms, and a solver that took
 * that for work would shorten its batches to one iteration. Such a timer delays a read that directly follows another by
 * its whole period, and any other by a part of it, so only the first kind is a measure.
 */

/** The first read that takes longer is repeated, to see how much of that was work. */
const SLOW_MS = 40;

/** A read directly follows another if it begins within this share of the latency. */
const DIRECTLY = 0.1;

export class Latency {
  #ms: number | undefined;
  #lastEnd = -Infinity;

  /** Zero until a read has been slow. */
  get ms(): number {
    return this.#ms ?? 0;
  }

  /** Maps a buffer, and leaves it mapped. */
  async time(map: () => Promise<void>, unmap: () => void): Promise<void> {
    const began = performance.now();
    const follows = began - this.#lastEnd <= DIRECTLY * this.ms;
    await map();
    const ended = performance.now();
    this.#lastEnd = ended;
    if (this.#ms === undefined && ended - began > SLOW_MS) {
      unmap();
      await map();
      this.#lastEnd = performance.now();
      this.#ms = this.#lastEnd - ended;
    } else if (follows && this.#ms) {
      // The first measure is too high if the program was busy meanwhile.
      this.#ms = Math.min(this.#ms, ended - began);
    }
  }
}
