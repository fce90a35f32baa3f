/** The layout of kernels/small.cu: the CSR arrays of a small real matrix, and chains of products with the smallest. */

import type { Command, Product } from '../../../device/commands.js';
import { lanesFor } from '../../../device/lanes.js';
import type { Resident } from '../../../device/storage.js';
import { isComplex } from '../../../matrix/dtype.js';
import { Arguments } from '../arguments.js';
import { THREADS } from '../context.js';
import type { Plan } from '../plan.js';
import { planSeparateDot, writeProduct } from './base.js';
import { csrArguments, type Layout, type Source } from './survey.js';

/** With more rows than this, a lane for each keeps the GPU busy. */
const MOST_ROWS = 2 ** 17;

/** A warp takes a row, so a longer one would be waited for. */
const LONGEST_ROW = 4096;

/** The entries that a lane of small.cu loads at once. */
const BATCH = 4;

/** As in small.cu. */
const CHAIN_THREADS = 1024;
const CHAIN_STEPS = 18;
const STEP_BYTES = 192;

/** One block makes a product with this many rows plus entries in about the time that a launch takes. */
const MOST_CHAINED = 12_000;

/** The matrices whose products can be chained. */
const chainable = new WeakMap<Resident, Source>();

export function smallLayout(matrix: Resident, source: Source, longestRow: number): Layout | undefined {
  const { rows, values } = source;
  if (isComplex(values.dtype) || rows > MOST_ROWS || longestRow > LONGEST_ROW) return undefined;
  if (rows + values.length <= MOST_CHAINED) chainable.set(matrix, source);
  const lanes = lanesFor(Math.max(values.length / Math.max(1, rows), longestRow / 8) / BATCH);
  return {
    name: 'small',
    planProduct(plan, command): void {
      const args = writeProduct(csrArguments(source).ints(lanes), plan, command, 0, 1);
      plan.add(plan.kernel('small', values.dtype, 'teams'), (rows * lanes) / THREADS, args);
      planSeparateDot(plan, command);
    },
  };
}

/** How many commands, from `first` on, one launch can run. Elementwise products may stand between those with matrices. */
export function chainLength(commands: readonly Command[], first: number): number {
  let length = 0;
  for (let k = 0; k < CHAIN_STEPS && first + k < commands.length; k++) {
    const command = commands[first + k];
    if (command.kind === 'multiply' && command.out.length <= MOST_CHAINED) continue;
    if (command.kind !== 'product' || !chainable.has(command.matrix) || command.dot || command.square) break;
    length = k + 1;
  }
  if (length < 2) return 0;
  const dtypes = commands.slice(first, first + length).map((command) => ('x' in command ? command.x.dtype : ''));
  return new Set(dtypes).size === 1 ? length : 0;
}

/** Takes commands that `chainLength` has counted. */
export function planChain(plan: Plan, commands: readonly Command[]): void {
  const args = new Arguments().ints(commands.length);
  for (const command of commands) {
    if (command.kind === 'multiply') {
      const { out: y, x: diagonal, y: x } = command;
      const matrix = { rows: y.length, cols: y.length, dtype: y.dtype };
      args.pointers(undefined, undefined, diagonal).ints(y.length, 1);
      writeProduct(args, plan, { matrix, x, y, alpha: 1, beta: 0 }, 0, 1);
    } else if (command.kind === 'product') {
      const { rowPtr, colIdx, values, rows } = chainable.get(command.matrix) as Source;
      const lanes = lanesFor(Math.min(values.length / rows / 2, CHAIN_THREADS / rows / 2 + 0.5));
      writeProduct(args.pointers(rowPtr, colIdx, values).ints(rows, lanes), plan, command, 0, 1);
    }
  }
  args.raw(new Uint8Array(STEP_BYTES * (CHAIN_STEPS - commands.length)));
  plan.add(plan.kernel('small', (commands.at(-1) as Product).y.dtype, 'chain', CHAIN_THREADS), 1, args);
}
