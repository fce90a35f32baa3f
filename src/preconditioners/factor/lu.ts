/**
 * Sparse LU, exact or incomplete: a matching puts large entries on the diagonal (Duff and Koster, 2001), minimum
 * degree orders the result, and elimination with pivoting factors it. The cap on fill is rationed over the rows as
 * they come (Li and Shao, 2011).
 */

import { partsOf } from '../../matrix/dtype.js';
import { type CsrMatrix, MAX_INDEX } from '../../matrix/types.js';
import type { WorkContext } from '../../runtime/context.js';
import { Pacer, STOP } from '../../runtime/pacer.js';
import { modulus } from './arithmetic.js';
import { Elimination } from './elimination.js';
import { type Factors, substitution } from './factors.js';
import { symmetrisedGraph } from './graph.js';
import { type Matching, matchRows } from './matching.js';
import { minimumDegree, type Ordering } from './minimum-degree.js';
import { equilibrate, type Scaling } from './scaling.js';

/** How much of the exact factors is kept. */
export interface LuOptions {
  /** Entries up to this size, relative to their pivot and to their scaled row, are dropped. 0 is exact. */
  readonly dropTolerance: number;
  /** The factors hold at most this many times A's entries, plus one for each row. May be Infinity. */
  readonly maxFill: number;
}

/** What a second factorization of the same pattern can keep. */
type Analysis = Matching & Ordering;

/** An earlier matching is kept while each of its entries is this share of its scaled row's largest. 0.1 lost digits. */
const USABLE_MATCH = 0.5;
/** A triangle starts with room for at most this many times A's entries, since dropping may leave far fewer. */
const FIRST_FILL = 10;

/** Applies the matching's column scales, and brings each row's largest entry back to 1. */
async function rebalance(
  A: CsrMatrix,
  equilibrium: Scaling,
  { columnOf, balance }: Matching,
  pacer: Pacer,
): Promise<Scaling & { readonly weakestMatch: number }> {
  const { colIdx, values } = A;
  const parts = partsOf(A.dtype);
  const rowScale = new Float64Array(A.rows);
  const columnScale = await pacer.fill(new Float64Array(A.rows), (j) => equilibrium.columnScale[j] * balance[j]);
  let weakestMatch = 1;
  await pacer.eachRow(A.rowPtr, (i, start, end) => {
    rowScale[i] = equilibrium.rowScale[i];
    let largest = 0;
    let matched = 0;
    for (let k = start; k < end; k++) {
      const size = modulus(parts, values, k) * rowScale[i] * columnScale[colIdx[k]];
      largest = Math.max(largest, size);
      if (colIdx[k] === columnOf[i]) matched = size;
    }
    if (largest === 0) return;
    rowScale[i] = Math.min(rowScale[i] / largest, Number.MAX_VALUE);
    weakestMatch = Math.min(weakestMatch, matched / largest);
  });
  return { rowScale, columnScale, weakestMatch };
}

async function analyse(A: CsrMatrix, pacer: Pacer, earlier?: Analysis): Promise<[Analysis, Scaling]> {
  const equilibrium = await equilibrate(A, pacer);
  if (earlier) {
    const scaling = await rebalance(A, equilibrium, earlier, pacer);
    if (scaling.weakestMatch >= USABLE_MATCH) return [earlier, scaling];
  }
  const matching = await matchRows(A, equilibrium, pacer);
  const { order, fill } = earlier?.columnOf.every((j, i) => j === matching.columnOf[i])
    ? earlier
    : await minimumDegree(await symmetrisedGraph(A, matching.columnOf, pacer), pacer);
  return [{ ...matching, order, fill }, await rebalance(A, equilibrium, matching, pacer)];
}

async function factor(A: CsrMatrix, options: LuOptions, pacer: Pacer, earlier?: Analysis): Promise<Factors> {
  const { rows, rowPtr } = A;
  const entries = rowPtr[rows];
  const [analysis, scaling] = await analyse(A, pacer, earlier);
  const { order, columnOf, fill } = analysis;
  const cap = entries && Math.min(Math.floor(options.maxFill * entries), MAX_INDEX);
  const plan = { rows: order, columns: await pacer.fill(new Int32Array(rows), (k) => columnOf[order[k]]) };
  const room = Math.min(fill / 2, cap, FIRST_FILL * entries);
  const elimination = new Elimination(A, scaling, plan, options.dropTolerance, room);
  await pacer.each(rows, (step) => elimination.label(step));

  // A row may use whatever is not held back for the rows after it: their share of the cap or, if the exact factors
  // are expected to fit, only their own entries.
  let entriesLeft = entries;
  const advance = (): number => {
    const { step } = elimination;
    if (step === rows || !elimination.hasRoom) return STOP;
    entriesLeft -= rowPtr[order[step] + 1] - rowPtr[order[step]];
    const heldBack = fill <= cap ? entriesLeft - (rows - step - 1) : Math.ceil((cap * entriesLeft) / (entries || 1));
    return elimination.advance(Math.max(cap - Math.max(heldBack, 0) - elimination.fill, 0));
  };
  while (elimination.step < rows) {
    await elimination.makeRoom(pacer);
    await pacer.each(rows, advance);
  }
  const [triangles, permutation] = await elimination.finish(pacer);
  return {
    ...substitution(triangles, scaling, permutation),
    truncated: elimination.truncated,
    refactor: refactorWith(options, analysis),
  };
}

/** Made apart from `factor`, so that it holds on to neither the matrix nor the work space. */
function refactorWith(options: LuOptions, analysis?: Analysis): Factors['refactor'] {
  return (A, context) => factor(A, options, new Pacer(context), analysis);
}

/** A singular matrix gets finite factors too, in which the pivots that vanished are replaced. */
export function lu(A: CsrMatrix, options: LuOptions, context: WorkContext): Promise<Factors> {
  return factor(A, options, new Pacer(context));
}
