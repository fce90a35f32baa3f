/** The layout of kernels/jagged.cu, for rows of similar lengths. It is never larger than the CSR arrays. */
import { bytesOf } from '../../../matrix/dtype.js';
import { Arguments } from '../arguments.js';
import { THREADS } from '../context.js';
import { persistentGrid } from '../plan.js';
import { writeFusedProduct } from './base.js';
import { csrArguments, type Layout, LONGEST_SCANNED, launchSurvey, type Source, type Survey } from './survey.js';

/** Lanes may idle for this many steps for each entry and row. Beyond it, the merge path has less to do. */
const MOST_SLOTS_PER_ITEM = 2;

/** A far entry costs a 32-byte sector of `colIdx`, which undoes the two bytes saved on 16 near ones. */
const MOST_FAR_SHARE = 1 / 16;

/** As in jagged.cu. */
const SHORT_BATCH = 4;

/** With `productsOnly`, it frees the CSR arrays that its products do not read. */
export function jaggedLayout(
  source: Source,
  { longestRow, laneSlots, farEntries, reach }: Survey,
  productsOnly = false,
): Layout | undefined {
  const { allocations, rows } = source;
  const { dtype, length: entries } = source.values;
  if (longestRow > LONGEST_SCANNED || laneSlots > MOST_SLOTS_PER_ITEM * (entries + rows)) return undefined;
  const offsetBytes = farEntries <= (productsOnly ? 0 : MOST_FAR_SHARE * entries) ? 2 : 4;
  const [values, offsets] = [bytesOf(dtype), offsetBytes].map((bytes) => allocations.allocate((entries + 1) * bytes));
  launchSurvey(source, 'buildJagged', csrArguments(source).pointers(values, offsets).ints(offsetBytes));
  if (productsOnly) for (const block of [source.colIdx, source.values.block]) allocations.release(block);
  const batch = laneSlots <= SHORT_BATCH * rows ? 'Short' : 'Long';
  const prefix = csrArguments(source).pointers(values, offsets).bytes();
  return {
    name: `jagged-${8 * offsetBytes}`,
    kernels: ['jagged', `jagged${8 * offsetBytes}${batch}`],
    forCg: farEntries === 0 ? { kernel: 'jagged16', args: prefix, reach } : undefined,
    planProduct(plan, command): void {
      const name = `jagged${8 * offsetBytes}${(command.columns ?? 1) === 1 ? batch : 'Columns'}`;
      const kernel = plan.kernel('jagged', dtype, name);
      const args = writeFusedProduct(new Arguments().raw(prefix), plan, command);
      plan.add(kernel, persistentGrid(kernel, rows / THREADS), args);
    },
  };
}
