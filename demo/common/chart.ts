/** The look that the page's charts share. */
import type uPlot from 'uplot';

export const UNITS = [1, 10, 100, 1000, 10_000, 100_000, 1_000_000];

/** The steps between the ticks of an axis of whole numbers. */
export const COUNTS = UNITS.flatMap((unit) => [unit, 2 * unit, 5 * unit]);

const FONT = '12px Inter, system-ui, sans-serif';

/** A colour of the theme. It is looked up at each drawing, so a chart follows the theme. */
export function themed(name: string): () => string {
  return () => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** An axis whose ticks are one of `steps` apart. */
export function axis(label: string, format: (value: number) => string, steps: number[]): uPlot.Axis {
  return {
    label,
    labelFont: FONT,
    labelSize: 18,
    font: FONT,
    stroke: themed('muted'),
    grid: { stroke: themed('grid'), width: 1 },
    ticks: { show: false },
    incrs: steps,
    values: (_: uPlot, ticks: number[]): string[] => ticks.map(format),
  };
}

/** The size that a chart has in its frame. */
export function sizeOf(frame: HTMLElement): { width: number; height: number } {
  return { width: frame.clientWidth, height: frame.clientHeight };
}

/** Keeps whichever chart is in the frame at the frame's size, and in the colours of the theme. */
export function keepFitted(frame: HTMLElement, chart: () => uPlot | undefined): void {
  new ResizeObserver(() => chart()?.setSize(sizeOf(frame))).observe(frame);
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => chart()?.redraw());
}
