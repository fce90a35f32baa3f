/** The two drop rules of ILUT (Saad, 1994): an entry goes if it is small, or if its row has too many larger ones. */
import { recycled } from '../../matrix/recycling.js';
import { HUGE_ENTRY } from './factors.js';
import { Heap } from './heap.js';

/** After a row was cut short, the next ignores what is under this share of the entries that it lost. */
const CARRIED_FLOOR = 0.25;

/** The entries that the row at work will store. */
export class KeptEntries {
  readonly columns: Int32Array;
  count = 0;
  /** Whether any row lost an entry to its allowance. */
  truncated = false;
  private readonly sizes: Float64Array;
  private readonly ranking: Heap;
  private readonly dropTolerance: number;
  private allowance = 0;
  /** Entries up to this size are dropped for want of room. */
  private floor = 0;

  constructor(n: number, dropTolerance: number) {
    this.columns = recycled(Int32Array, n);
    this.sizes = recycled(Float64Array, n);
    this.ranking = new Heap(n);
    this.dropTolerance = dropTolerance;
  }

  startRow(allowance: number): void {
    this.allowance = allowance;
    this.count = 0;
    this.floor = Math.min(this.floor, 1) * CARRIED_FLOOR;
  }

  /** False if the entry is dropped at once. One that is taken may still give way to larger ones. */
  offer(column: number, size: number): boolean {
    if (!(size > this.dropTolerance && size > this.floor && size < HUGE_ENTRY)) return false;
    this.columns[this.count] = column;
    this.sizes[this.count++] = size;
    return true;
  }

  /** Trims a row that is far over its allowance. The floor at least doubles each time, which bounds the row's work. */
  restrain(): void {
    if (this.count <= 2 * this.allowance) return;
    this.floor *= 2;
    this.trim();
  }

  /** Drops the smallest entries until the row is within its allowance, and raises the floor to them. */
  trim(): void {
    const { columns, sizes, ranking, allowance } = this;
    if (this.count <= allowance) return;
    ranking.size = 0;
    for (let k = 0; k < this.count; k++) ranking.push(k, sizes[k]);
    while (ranking.size > allowance) {
      this.floor = Math.max(this.floor, ranking.leastKey);
      sizes[ranking.pop()] = 0;
    }
    for (let k = 0, at = 0; at < allowance; k++) {
      if (sizes[k] === 0) continue;
      columns[at] = columns[k];
      sizes[at++] = sizes[k];
    }
    this.count = allowance;
    this.truncated = true;
  }
}
