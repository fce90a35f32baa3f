/** The chart of x against its rows. */
import uPlot from 'uplot';
import { axis, COUNTS, keepFitted, sizeOf, themed } from '../common/chart.js';
import { byId } from '../common/dom.js';
import { count, powerOfTen } from '../common/numbers.js';

/** Up to so many values are marked one by one. */
const MOST_MARKS = 60;

/** Values of a size within these powers of ten are labelled as they are. */
const PLAIN = { least: -2, most: 3 };

const STEPS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, ...COUNTS];

/** The power of ten that the values are shown in. It also keeps the chart's arithmetic within the range of doubles. */
function exponentOf(parts: readonly Float64Array[]): number {
  const largest = Math.max(...parts.map((part) => part.reduce((most, value) => Math.max(most, Math.abs(value)), 0)));
  const exponent = Math.floor(Math.log10(largest || 1));
  return exponent >= PLAIN.least && exponent <= PLAIN.most ? 0 : Math.max(exponent, -307);
}

export class SolutionChart {
  readonly #frame = byId('x-chart', HTMLElement);
  #chart: uPlot | undefined;

  /** `onPick` is told the row that is clicked, from 1. */
  constructor(onPick: (row: number) => void) {
    keepFitted(this.#frame, () => this.#chart);
    this.#frame.addEventListener('click', () => {
      const index = this.#chart?.cursor.idx;
      if (typeof index === 'number') onPick(index + 1);
    });
  }

  /** Takes the real parts of a column, and then any imaginary parts. */
  show(parts: readonly Float64Array[]): void {
    this.#chart?.destroy();
    this.#chart = undefined;
    if (parts.length === 0) return;
    const [{ length }, exponent] = [parts[0], exponentOf(parts)];
    const unit = 10 ** exponent;
    const lines = parts.map((_, k): uPlot.Series => {
      const color = themed(`series-${k}`);
      return { stroke: color, width: 1.5, points: { show: length <= MOST_MARKS, fill: color } };
    });
    const options: uPlot.Options = {
      ...sizeOf(this.#frame),
      padding: [10, 34, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false } },
      series: [{}, ...lines],
      scales: {
        x: { time: false, range: [0.5, length + 0.5] },
        y: {
          range: (_, least, most) => (least || most ? [1.05 * Math.min(least, 0), 1.05 * Math.max(most, 0)] : [-1, 1]),
        },
      },
      axes: [
        { ...axis('Row', count, COUNTS), size: 26, space: 72 },
        { ...axis(exponent === 0 ? 'x' : `x / ${powerOfTen(exponent)}`, count, STEPS), size: 46, space: 26 },
      ],
    };
    const rows = parts[0].map((_, k) => k + 1);
    this.#chart = new uPlot(options, [rows, ...parts.map((part) => part.map((value) => value / unit))], this.#frame);
  }
}
