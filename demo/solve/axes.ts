/** The plot's scales and axes. Residuals are plotted by their exponents. */
import type uPlot from 'uplot';
import { axis, COUNTS, themed, UNITS } from '../common/chart.js';
import { count, powerOfTen } from '../common/numbers.js';

/** How many powers of ten are shown below the tolerance, at most. An exact solver would squash all other curves. */
const DEEPEST = 3;

/** The `distr` of uPlot's scales. The inverse hyperbolic sine is a logarithm that also has a place for zero. */
const [LINEAR, ASINH] = [1, 4];

/** `tolerance` is an exponent. */
export function axesFor(tolerance: number, isLogarithmic: boolean): Pick<uPlot.Options, 'scales' | 'axes'> {
  const across = axis('Iteration', count, COUNTS);
  if (isLogarithmic) across.splits = (_, __, ___, most) => UNITS.filter((unit) => unit <= most);
  const lowest = (least: number): number => Math.max(Math.min(least, tolerance - 0.5), tolerance - DEEPEST);
  return {
    scales: {
      x: { time: false, distr: isLogarithmic ? ASINH : LINEAR, range: (_, __, most) => [0, Math.max(most ?? 0, 10)] },
      y: { range: (_, least, most) => [lowest(least ?? 0), Math.max(most ?? 0, 0) + 0.25] },
    },
    axes: [
      { ...across, size: 26, space: 64, filter: (_, ticks) => ticks },
      { ...axis('Residual ‖b − Ax‖ / ‖b‖', powerOfTen, [1, 2, 4, 8, 16]), size: 54, gap: 12, space: 26 },
    ],
  };
}

/** Shades what lies below a tolerance, which is given as its exponent. */
export function drawTolerance(plot: uPlot, exponent: number): void {
  const { ctx, bbox } = plot;
  const [y, pixel] = [plot.valToPos(exponent, 'y', true), devicePixelRatio];
  ctx.save();
  ctx.fillStyle = themed('good-wash')();
  ctx.fillRect(bbox.left, y, bbox.width, bbox.top + bbox.height - y);
  ctx.fillStyle = themed('good')();
  ctx.fillRect(bbox.left, y, bbox.width, pixel);
  ctx.restore();
}
