/** The layout of kernels/merge.cu, for any rows: the CSR arrays, and where each tile starts. */
import { bytesOf } from '../../../matrix/dtype.js';
import { THREADS } from '../context.js';
import { type Allocations, planSeparateDot, writeProduct } from './base.js';
import { csrArguments, type Layout, launchSurvey, type Source } from './survey.js';

/** As in product.cuh. */
const MERGE_ITEMS = 8 * THREADS;

/** The columns of one pass over A. The workspace for them is about 1% of the matrix. */
const MOST_COLUMNS = 16;

export function mergeLayout(source: Source, workspace: Allocations): Layout {
  const { dtype, length: entries } = source.values;
  const tiles = Math.ceil((source.rows + entries) / MERGE_ITEMS);
  const corners = source.allocations.allocate(8 * (tiles + 1));
  const [heads, carries] = [0, 1].map(() => workspace.allocate(tiles * MOST_COLUMNS * bytesOf(dtype)));
  launchSurvey(source, 'partitionMergePath', csrArguments(source).pointers(corners).ints(tiles), tiles + 1);
  return {
    name: 'merge-path',
    planProduct(plan, command): void {
      const columns = command.columns ?? 1;
      for (let first = 0; first < columns; first += MOST_COLUMNS) {
        const args = csrArguments(source).pointers(corners).ints(tiles).pointers(heads, carries);
        writeProduct(args, plan, command, first, Math.min(MOST_COLUMNS, columns - first));
        plan.add(plan.kernel('merge', dtype, 'mergeTiles'), tiles, args);
        if (tiles > 1) plan.add(plan.kernel('merge', dtype, 'mergeCarries'), tiles / THREADS, args);
      }
      planSeparateDot(plan, command);
    },
  };
}
