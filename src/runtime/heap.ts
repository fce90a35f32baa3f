/** A first-fit allocator over a memory that can grow but not shrink. */

/** A cache line, so that no two blocks share one. */
const ALIGNMENT = 64;

/**
 * A load waits for any recent store whose address has the same low 12 bits, which cost a stencil product a third of
 * its speed. So large blocks take whole periods and a little more, and neighbours never start at the same phase.
 */
const PERIOD = 4096;
const STAGGER = 960;
const LARGE = 4 * PERIOD;

interface Gap {
  start: number;
  end: number;
}

function roomFor(bytes: number): number {
  if (bytes >= LARGE) return Math.ceil(bytes / PERIOD) * PERIOD + STAGGER;
  return Math.max(1, Math.ceil(bytes / ALIGNMENT)) * ALIGNMENT;
}

export class Heap {
  /** The free ranges in ascending order. No two touch. */
  private readonly gaps: Gap[] = [];
  private readonly start: number;
  private end: number;
  private readonly grow: (end: number) => number | undefined;

  /** `grow` makes the memory reach at least an address, and returns its new end, or nothing if it cannot. */
  constructor(start: number, grow: (end: number) => number | undefined) {
    this.start = start;
    this.end = start;
    this.grow = grow;
  }

  get reserved(): number {
    return this.end - this.start;
  }

  /** Returns an address, or nothing if the bytes do not fit. */
  take(bytes: number): number | undefined {
    const room = roomFor(bytes);
    let index = this.gaps.findIndex((gap) => gap.end - gap.start >= room);
    if (index < 0) {
      if (!this.extend(room)) return undefined;
      index = this.gaps.length - 1;
    }
    const gap = this.gaps[index];
    gap.start += room;
    if (gap.start === gap.end) this.gaps.splice(index, 1);
    return gap.start - room;
  }

  give(address: number, bytes: number): void {
    this.free({ start: address, end: address + roomFor(bytes) });
  }

  shrink(address: number, before: number, bytes: number): void {
    const [start, end] = [address + roomFor(bytes), address + roomFor(before)];
    if (start < end) this.free({ start, end });
  }

  private free(freed: Gap): void {
    const { gaps } = this;
    const index = gaps.findLastIndex((gap) => gap.start < freed.start) + 1;
    if (gaps[index]?.start === freed.end) freed.end = gaps.splice(index, 1)[0].end;
    if (index > 0 && gaps[index - 1].end === freed.start) gaps[index - 1].end = freed.end;
    else gaps.splice(index, 0, freed);
  }

  /** Makes the last gap hold `room` bytes. */
  private extend(room: number): boolean {
    const last = this.gaps.at(-1);
    const end = this.grow((last?.end === this.end ? last.start : this.end) + room);
    if (end === undefined) return false;
    this.free({ start: this.end, end });
    this.end = end;
    return true;
  }
}
