/** Finds the curves that would hide one another. */
import type { Point } from '../common/dom.js';

/** Curves that pass through the same square of so many pixels a side count as one there. */
const CELL = 3;

/** A curve is hidden by another that covers this share of it. */
const HIDDEN = 0.6;

function cellsOf(curve: readonly Point[]): Set<number> {
  const cells = new Set<number>();
  for (let k = 1; k < curve.length; k++) {
    const [from, to] = [curve[k - 1], curve[k]];
    const steps = Math.ceil(Math.hypot(to.x - from.x, to.y - from.y));
    for (let step = 0; step < steps; step++) {
      const cell = (axis: keyof Point): number =>
        Math.floor((from[axis] + ((to[axis] - from[axis]) * step) / steps) / CELL);
      cells.add(cell('x') * 2 ** 16 + cell('y'));
    }
  }
  return cells;
}

/** For curves in pixels, in the order of drawing: how many layers of others lie on each. */
export function layersOver(curves: readonly (readonly Point[])[]): number[] {
  const cells = curves.map(cellsOf);
  const layers = curves.map(() => 0);
  for (let lower = curves.length - 2; lower >= 0; lower--) {
    for (let upper = lower + 1; upper < curves.length; upper++) {
      const shared = [...cells[lower]].filter((cell) => cells[upper].has(cell)).length;
      if (shared > HIDDEN * cells[lower].size) layers[lower] = Math.max(layers[lower], layers[upper] + 1);
    }
  }
  return layers;
}
