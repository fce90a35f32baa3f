/** Maps of blocks that work on panels (`device/blocks.ts`), and so read each matrix once for many vectors. */
import { PANEL_VECTORS, type PanelOperations, panelWidth } from '../device/blocks.js';
import type { Resident, Span } from '../device/storage.js';
import { bytesOf } from '../matrix/dtype.js';
import { rangesOf } from '../matrix/steps.js';
import type { BlockMap, Space } from './space.js';

/** A panel may take this share of the device's memory. A cycle needs between three and four. */
const MOST_MEMORY = 1 / 32;

/** From so many entries in a row and so many vectors, a product repays the way to a panel and back. */
const WORTH_A_PANEL = { entries: 12, vectors: 3 };

/** The vectors of each panel, where a block is divided evenly. */
function shareOf(count: number, most = PANEL_VECTORS): number {
  return Math.ceil(count / Math.ceil(count / most));
}

/** The values in a row of the panels for blocks of `count` vectors. */
export function widthFor({ dtype }: Space, count: number): number {
  return panelWidth(dtype, shareOf(count));
}

export function suitsPanels(space: Space, matrix: Resident | undefined, count: number): boolean {
  if (!matrix || !space.panels?.canMultiply(matrix)) return false;
  const bytes = widthFor(space, count) * matrix.rows * bytesOf(space.dtype);
  return bytes <= MOST_MEMORY * space.backend.traits.memoryBytes;
}

/** `run` fills the panel `output` from the panel `input`, for so many vectors. */
export function mapOfPanels(space: Space, input: Span, output: Span, run: (count: number) => Promise<void>): BlockMap {
  const [panels, width] = [space.panels as PanelOperations, input.length / space.workspace.length];
  return async (X) => {
    const Y = space.vectors(X.length);
    for (const [from, to] of X.length > 0 ? rangesOf(X.length, shareOf(X.length, width)) : []) {
      await panels.gather(input, X.slice(from, to));
      await run(to - from);
      await panels.scatter(Y.slice(from, to), output);
      await space.turnIfDue();
    }
    return Y;
  };
}

/** Products with a square matrix. */
export function productsWith(space: Space, matrix: Resident): BlockMap {
  const { rows, values } = matrix;
  const hasLongRows = values.length >= WORTH_A_PANEL.entries * rows;
  return async (X) => {
    if (!hasLongRows || X.length < WORTH_A_PANEL.vectors || !suitsPanels(space, matrix, X.length)) {
      const Y = space.vectors(X.length);
      space.submit(X.map((x, j) => ({ kind: 'product', matrix, x, y: Y[j], alpha: 1, beta: 0 })));
      return Y;
    }
    const [{ workspace }, panels] = [space, space.panels as PanelOperations];
    const [x, y] = workspace.vectors(2, rows * widthFor(space, X.length));
    const product = { rows, matrix, alpha: 1, x, beta: 0, weight: 1, y };
    const Y = await mapOfPanels(space, x, y, (count) => panels.multiply(product, count))(X);
    for (const panel of [x, y]) workspace.release(panel);
    return Y;
  };
}
