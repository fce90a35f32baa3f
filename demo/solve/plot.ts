/** The plot of residuals against iterations. */
import uPlot from 'uplot';
import { keepFitted, sizeOf, themed } from '../common/chart.js';
import { byId, type Point, setText } from '../common/dom.js';
import { clamp, count, scientific } from '../common/numbers.js';
import { axesFor, drawTolerance } from './axes.js';
import { layersOver } from './overlap.js';
import type { Run } from './run.js';

/** The powers of ten that the axis can reach. A residual of zero, or one that has overflowed, is drawn at the end. */
const LOWEST = -17;
const HIGHEST = 17;

function columnsOf({ curve }: Run): uPlot.AlignedData {
  const exponents = curve.map(({ residual }) => clamp(Math.log10(residual), LOWEST, HIGHEST));
  return [curve.map(({ iteration }) => iteration), exponents];
}

/** A curve's width in pixels, and what it gains for each that lies on top of it. */
const WIDTH = { least: 2, step: 4 };

/** Widens the curves that others would hide, so that equal ones show as stripes. */
function widenHidden(plot: uPlot, runs: readonly Run[]): void {
  const { min = LOWEST } = plot.scales.y;
  const curves = runs.map((run) => {
    const [iterations, exponents] = columnsOf(run) as number[][];
    return iterations.map((iteration, k): Point => {
      return { x: plot.valToPos(iteration, 'x'), y: plot.valToPos(Math.max(exponents[k], min), 'y') };
    });
  });
  for (const [k, layers] of layersOver(curves).entries()) plot.series[k + 1].width = WIDTH.least + WIDTH.step * layers;
}

/** Draws a curve for each run, and the latest run's tolerance as a line across. */
export class ResidualPlot {
  readonly #frame = byId('plot', HTMLElement);
  readonly #logarithmic = byId('log-iterations', HTMLInputElement);
  #plot: uPlot;
  #runs: readonly Run[] = [];
  #focused: number | null = null;

  constructor() {
    this.#plot = this.#create();
    keepFitted(this.#frame, () => this.#plot);
    this.#logarithmic.addEventListener('change', () => this.show([...this.#runs]));
  }

  /** The same list as before only updates the curves. Another makes the plot anew. */
  show(runs: readonly Run[]): void {
    if (runs !== this.#runs) {
      this.#runs = runs;
      this.#focused = null;
      this.#plot.destroy();
      this.#plot = this.#create();
    }
    if (runs.length > 0) this.#plot.setData(uPlot.join(runs.map(columnsOf)));
    byId('plot-prompt', HTMLElement).hidden = runs.length > 0;
  }

  /** Dims all curves but one, or none. */
  focus(index: number | undefined): void {
    this.#plot.setSeries(index === undefined ? null : index + 1, { focus: true });
  }

  #create(): uPlot {
    const tolerances = this.#runs.map(({ settings }) => Math.log10(settings.rtol));
    const target = tolerances.at(-1) ?? -8;
    const runs = this.#runs;
    const curves = runs.map(({ color, settings }): uPlot.Series => {
      const dash = settings.backend === 'webgpu' ? [7 * devicePixelRatio, 4 * devicePixelRatio] : [];
      return { stroke: themed(`series-${color}`), width: WIDTH.least, dash, spanGaps: true, points: { show: false } };
    });
    const options: uPlot.Options = {
      ...sizeOf(this.#frame),
      padding: [10, 18, 0, 0],
      legend: { show: false },
      focus: { alpha: 0.3 },
      cursor: { y: false, drag: { x: false }, focus: { prox: 40 }, hover: { prox: 20 }, points: { show: false } },
      series: [{}, ...(curves.length > 0 ? curves : [{}])],
      ...axesFor(Math.min(target, ...tolerances), this.#logarithmic.checked),
      hooks: {
        drawAxes: [(plot) => drawTolerance(plot, target), (plot) => widenHidden(plot, runs)],
        setSeries: [(_, index) => this.#readOut(index)],
        setCursor: [() => this.#readOut(this.#focused)],
      },
    };
    return new uPlot(options, [[0], ...options.series.slice(1).map(() => [null])], this.#frame);
  }

  /** Names the curve under the pointer, with its value there. */
  #readOut(series: number | null): void {
    this.#focused = series;
    const run = series ? this.#runs[series - 1] : undefined;
    const { idx } = this.#plot?.cursor ?? {};
    const at = idx == null ? undefined : run?.curve.find(({ iteration }) => iteration >= this.#plot.data[0][idx]);
    setText('readout', run && at ? `${run.title}: ${scientific(at.residual)} at iteration ${count(at.iteration)}` : '');
  }
}
