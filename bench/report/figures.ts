/** The tables that stand between markers in the README and on the page on speed. */
import { GPU_TIMES } from '../suites/multigrid.js';
import { geometricMean, type Measurement, timed } from './results.js';
import { hardwareOf, type Ratios, TIMED } from './summary.js';
import { markdownTable } from './text.js';

/**
 * AmgX 2.5 on an H100, in ms of set-up and solve from a resident matrix, in the best of five settings. No registry has it, so
 * these were taken separately, in December 2026, and no ratio is made from them.
 */
const AMGX_MS: Record<string, number> = {
  'diffusion2d:2048': 136,
  'mesh2d:2000': 158,
  'laplacian3d:200': 210,
  'diffusion3d:200': 215,
  'convection2d:1500': 109,
};

/** Two digits, rounded down, so that no loss reads as a tie. */
export function times(speed: number): string {
  const decimals = speed < 1 ? 2 : Number(speed < 10);
  return `${(Math.floor(speed * 10 ** decimals + 1e-9) / 10 ** decimals).toFixed(decimals)}×`;
}

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 2 }).format;

const TITLES = ['Work', 'Rows', 'Hardware', 'Peer', 'Cases', 'Mean', 'Worst'];

function cellsOf({ work, peer, hardware, cases, count, failures }: Ratios): string[] {
  const [sizes, speeds] = [cases.map(({ rows }) => rows), cases.map(({ speed }) => speed)];
  if (cases.length === 0) return [work, '', hardware, peer, String(failures), '', 'all failed'];
  return [
    work,
    [...new Set([Math.min(...sizes), Math.max(...sizes)].map(compact))].join(' to '),
    hardware,
    peer,
    cases.length < count ? `${cases.length} of ${count}` : String(count),
    times(geometricMean(speeds)),
    failures > 0 ? `${failures} failed` : times(Math.min(...speeds)),
  ];
}

function headline(summary: readonly Ratios[]): string {
  const rows = Object.entries(TIMED).flatMap(([name, heading]) => {
    const group = summary.filter((ratios) => ratios.isHeadline && ratios.timed === name).map(cellsOf);
    return group.length > 0 ? [[`**${heading}**`, ...TITLES.slice(1).fill('')], ...group] : [];
  });
  return markdownTable([TITLES, ...rows]);
}

function multigridOnGpu(measurements: readonly Measurement[]): string {
  const measured = measurements.filter((m) => m.suite === 'amg-times' && m.case in GPU_TIMES);
  const msOf = (m: Measurement): string => timed(m, 'sparsolve')?.ms.toFixed(0) ?? 'failed';
  return markdownTable([
    ['Matrix', `sparsolve on ${hardwareOf(measured)}, ms`, 'AmgX on NVIDIA H100, ms'],
    ...measured.map((m) => [`\`${m.case}\``, msOf(m), String(AMGX_MS[m.case] ?? '')]),
  ]);
}

/** By the names that the markers give. */
export function figuresOf(summary: readonly Ratios[], measurements: readonly Measurement[]): Record<string, string> {
  const tableOf = (name: string): string =>
    markdownTable([TITLES, ...summary.filter((ratios) => ratios.timed === name).map(cellsOf)]);
  return {
    headline: headline(summary),
    'multigrid-on-gpu': multigridOnGpu(measurements),
    ...Object.fromEntries(Object.keys(TIMED).map((name) => [name, tableOf(name)])),
  };
}

/** Replaces what stands between each `<!-- figures: NAME -->` and its `<!-- end -->`. */
export function withFigures(page: string, figures: Record<string, string>): string {
  return page.replaceAll(/(<!-- figures: (\S+) -->).*?(<!-- end -->)/gs, (_, start, name, end) => {
    if (!(name in figures)) throw new Error(`a page asks for the figures "${name}", which are not made`);
    return [start, figures[name], end].join('\n\n');
  });
}
