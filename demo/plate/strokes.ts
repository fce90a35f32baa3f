/** The plate's size, and the strokes of the brush that put sources on it. */
import type { Point } from '../common/dom.js';
import { clamp } from '../common/numbers.js';

/** The cells along a side. The edge just outside them is held at zero. */
export const SIDE = 256;

/** A straight move of the brush. Its radius is a share of the side. */
export interface Stroke {
  readonly from: Point;
  readonly to: Point;
  readonly radius: number;
  /** 1 heats, −1 cools and 0 erases. */
  readonly heat: number;
}

/** The eraser reaches this many cells further than the brush, so a hand that is not quite steady leaves no rim. */
const ERASER_MARGIN = 1;

/** Sets the sources under a stroke, and says whether any has changed. Cell (x, y) is at x + SIDE·y. */
export function paint(sources: Float64Array, { from, to, radius: brush, heat }: Stroke): boolean {
  const radius = heat === 0 ? brush + ERASER_MARGIN / SIDE : brush;
  let hasChanged = false;
  const [dx, dy] = [to.x - from.x, to.y - from.y];
  const cells = (a: number, b: number): number[] =>
    [Math.min(a, b) - radius, Math.max(a, b) + radius].map((end) => clamp(Math.floor(end * SIDE), 0, SIDE - 1));
  const [[left, right], [top, bottom]] = [cells(from.x, to.x), cells(from.y, to.y)];
  for (let y = top; y <= bottom; y++) {
    for (let x = left; x <= right; x++) {
      const [px, py] = [(x + 0.5) / SIDE - from.x, (y + 0.5) / SIDE - from.y];
      const nearest = clamp((px * dx + py * dy) / (dx * dx + dy * dy) || 0, 0, 1);
      // A cell on the rim is partly covered, which keeps the outline smooth.
      const cover = clamp((radius - Math.hypot(px - nearest * dx, py - nearest * dy)) * SIDE, 0, 1);
      const old = sources[x + SIDE * y];
      // Coats do not add up, so a stroke that is repeated changes nothing.
      if (cover === 0 || old * heat >= cover || old === cover * heat) continue;
      sources[x + SIDE * y] = cover * heat;
      hasChanged = true;
    }
  }
  return hasChanged;
}

/** What is on the plate at first: a hot S between two cold spots. */
export function firstStrokes(): Stroke[] {
  const onCurve = (k: number): Point => {
    const t = (k / 24 - 1) * 1.42 * Math.PI;
    return { x: 0.5 + 0.15 * Math.sin(t), y: 0.5 + 0.135 * Math.sign(t) * (1 - Math.cos(t)) };
  };
  const spot = (at: Point): Stroke => ({ from: at, to: at, radius: 0.055, heat: -1 });
  const curve = Array.from({ length: 48 }, (_, k) => ({
    from: onCurve(k),
    to: onCurve(k + 1),
    radius: 0.014,
    heat: 1,
  }));
  return [...curve, spot({ x: 0.16, y: 0.8 }), spot({ x: 0.84, y: 0.2 })];
}
