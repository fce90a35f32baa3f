/**
 * The matching of rows to columns whose entries have the largest product (Duff and Koster, 2001): an assignment
 * problem on the costs −log|a(i, j)|, solved by shortest augmenting paths. Its duals scale the matrix so that the
 * matched entries are 1 and no entry is larger.
 */
import { partsOf } from '../../matrix/dtype.js';
import type { CsrMatrix } from '../../matrix/types.js';
import { type Pacer, STOP } from '../../runtime/pacer.js';
import { modulus } from './arithmetic.js';
import { Heap } from './heap.js';
import type { Scaling } from './scaling.js';

/** A column for each row, and the scales that make those entries the largest. */
export interface Matching {
  /** Each row's column. Rows that a structurally singular matrix leaves over get the columns left over. */
  readonly columnOf: Int32Array;
  /** Multiplies the scale of each column. */
  readonly balance: Float64Array;
}

/**
 * The duals can grow exponentially along a chain, even of a well-conditioned matrix, and the rounding error of the
 * scaled factors comes back multiplied by their range. Past this one they are not used.
 */
const BALANCE_LIMIT = 1e10;
/** Passes over the matrix after which the best product is given up for a good one: a chain can take n of them. */
const SEARCH_PASSES = 100;
/** What each step of a path costs from then on, so that no search runs far along entries that cost nothing. */
const STEP_COST = 0.25;
/** A cost within rounding of zero. */
const TIGHT = 1e-14;
const NONE = -1;

class Assignment {
  readonly columnOf: Int32Array;
  readonly rowOf: Int32Array;
  /** cost − rowDual − columnDual is never negative, and is zero on matched entries. */
  readonly columnDual: Float64Array;
  /** Whether the duals are still kept. Without them a search is local, and its path cheap but not the best. */
  isOptimal = true;
  private readonly rowDual: Float64Array;
  private readonly A: CsrMatrix;
  private readonly cost: Float64Array;
  private readonly distance: Float64Array;
  private readonly cameFrom: Int32Array;
  private readonly settled: Uint8Array;
  private readonly reached: Int32Array;
  private reachedCount = 0;
  private readonly heap: Heap;
  /** The nearest free column that the search has seen, and its distance. */
  private goal = NONE;
  private shortest = Infinity;

  constructor(A: CsrMatrix, cost: Float64Array) {
    const n = A.rows;
    this.A = A;
    this.cost = cost;
    this.columnOf = new Int32Array(n).fill(NONE);
    this.rowOf = new Int32Array(n).fill(NONE);
    this.columnDual = new Float64Array(n);
    this.rowDual = new Float64Array(n);
    this.distance = new Float64Array(n).fill(Infinity);
    this.cameFrom = new Int32Array(n);
    this.settled = new Uint8Array(n);
    this.reached = new Int32Array(n);
    this.heap = new Heap(cost.length);
  }

  match(i: number, j: number): void {
    this.columnOf[i] = j;
    this.rowOf[j] = i;
  }

  dropDuals(): void {
    this.isOptimal = false;
    this.rowDual.fill(-STEP_COST);
    this.columnDual.fill(0);
  }

  /** Matches a free row along the cheapest alternating path, if it has one. Returns the work. */
  augment(root: number): number {
    const { heap, distance, settled, reached, rowOf, columnOf, rowDual, columnDual } = this;
    this.goal = NONE;
    this.shortest = Infinity;
    this.reachedCount = 0;
    heap.size = 0;
    let work = this.scan(root, 0);
    while (heap.leastKey < this.shortest - TIGHT) {
      const j = heap.pop();
      if (settled[j]) continue;
      settled[j] = 1;
      work += this.scan(rowOf[j], distance[j]);
    }
    // After a failure the columns stay settled: no later path can pass through them, so none searches them again.
    if (this.goal === NONE) return work;
    if (this.isOptimal) rowDual[root] += this.shortest;
    for (let k = 0; k < this.reachedCount; k++) {
      const j = reached[k];
      if (settled[j] && this.isOptimal) {
        columnDual[j] -= this.shortest - distance[j];
        rowDual[rowOf[j]] += this.shortest - distance[j];
      }
      settled[j] = 0;
      distance[j] = Infinity;
    }
    for (let j = this.goal; j !== NONE; ) {
      const freed = columnOf[this.cameFrom[j]];
      this.match(this.cameFrom[j], j);
      j = freed;
    }
    return work;
  }

  /** Extends the search through row i, which is `base` away from its root. */
  private scan(i: number, base: number): number {
    const { rowPtr, colIdx } = this.A;
    const { distance, cost, columnDual, settled } = this;
    const offset = base - this.rowDual[i];
    for (let k = rowPtr[i]; k < rowPtr[i + 1]; k++) {
      const j = colIdx[k];
      const length = offset + cost[k] - columnDual[j];
      if (settled[j] || length >= distance[j] || length >= this.shortest) continue;
      if (distance[j] === Infinity) this.reached[this.reachedCount++] = j;
      distance[j] = length;
      this.cameFrom[j] = i;
      if (this.rowOf[j] !== NONE) this.heap.push(j, length);
      else {
        this.goal = j;
        this.shortest = length;
      }
    }
    return rowPtr[i + 1] - rowPtr[i];
  }
}

/** `scaling` equilibrates A, so that no cost is negative. */
export async function matchRows(A: CsrMatrix, { rowScale, columnScale }: Scaling, pacer: Pacer): Promise<Matching> {
  const { colIdx, values } = A;
  const parts = partsOf(A.dtype);
  const cost = new Float64Array(colIdx.length);
  const assignment = new Assignment(A, cost);
  const { columnOf, rowOf, columnDual } = assignment;
  await pacer.eachRow(A.rowPtr, (i, start, end) => {
    for (let k = start; k < end; k++) {
      cost[k] = -Math.log(modulus(parts, values, k) * rowScale[i] * columnScale[colIdx[k]]);
      // The diagonal wins ties, which keeps a symmetric pattern symmetric.
      if (colIdx[k] === i && cost[k] <= TIGHT) assignment.match(i, i);
    }
  });
  let workLeft = SEARCH_PASSES * colIdx.length;
  await pacer.each(A.rows, (i) => {
    if (workLeft < 0 && assignment.isOptimal) assignment.dropDuals();
    const work = columnOf[i] === NONE ? assignment.augment(i) : 0;
    workLeft -= work;
    return work;
  });

  let usable = await pacer.each(A.rows, (j) => (columnDual[j] >= -Math.log(BALANCE_LIMIT) ? 0 : STOP));
  for (let i = 0, j = 0; i < A.rows; i++) {
    if (columnOf[i] !== NONE) continue;
    while (rowOf[j] !== NONE) j++;
    assignment.match(i, j);
    usable = false;
  }
  return { columnOf, balance: await pacer.fill(columnDual, (j) => (usable ? Math.exp(columnDual[j]) : 1)) };
}
