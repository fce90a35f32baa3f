/** Publishes results: merges them into bench/results, and writes what the docs show of those. */
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { chart } from './chart.js';
import { figuresOf, withFigures } from './figures.js';
import { markdownOf, type Report } from './reports.js';
import { type Measurement, merge } from './results.js';
import { summarize, TIMED } from './summary.js';
import { sections } from './tables.js';
import { targetTable } from './targets.js';
import { markdownTable } from './text.js';
import { mergeWebGpu, type WebGpuRun, webgpuCases, webgpuVerdicts } from './webgpu.js';

const ROOT = new URL('../../../', import.meta.url);
const FOLDER = 'bench/results/';
const BACKENDS = { cuda: 'CUDA', cpu: 'The CPU' };
const UNITS = "Times are medians in ms, and a bracket says how many times ours a peer's time is.";

const read = (root: URL, path: string): string => readFileSync(new URL(path, root), 'utf8');
const published = <T>(root: URL, name: string): T => JSON.parse(read(root, `${FOLDER}${name}.json`));
const pageOf = (...paragraphs: string[]): string => `${paragraphs.join('\n\n')}\n`;

const measurementsIn = (root: URL): Measurement[] =>
  Object.keys(BACKENDS).flatMap((backend) => published<Measurement[]>(root, backend));

function reportsIn(root: URL): Report[] {
  const names = readdirSync(new URL(FOLDER, root)).flatMap((file) => /^(.*)\.json$/.exec(file)?.[1] ?? []);
  return names
    .filter((name) => !(name in BACKENDS || name === 'webgpu'))
    .sort()
    .map((name) => published(root, name));
}

/** The Markdown of bench/results, by file name. */
function tablesOf(measurements: Measurement[], webgpu: WebGpuRun, reports: Report[]): [string, string][] {
  const tables = [
    ...Object.entries(BACKENDS).map(([name, title]) => {
      const text = pageOf(`# ${title}`, UNITS, ...sections(measurements.filter((m) => m.backend === name)));
      return { name, title, text };
    }),
    {
      name: 'webgpu',
      title: 'WebGPU',
      text: pageOf(
        '# WebGPU',
        `\`npm run bench -- webgpu\` in \`f32\`, through Dawn and Vulkan, on ${webgpu.hardware.webgpu}. ${UNITS}`,
        markdownTable(webgpuCases(webgpu.results)),
      ),
    },
    ...reports.map((report) => ({ ...report, text: markdownOf(report) })),
  ];
  const index = pageOf(
    '# Benchmark results',
    '`npm run bench -- pages` writes these pages from the JSON beside them. [Speed](../../docs/speed.md) has the summary, and [Benchmarks](../../docs/internals/benchmarks.md) the method of each suite.',
    tables.map(({ name, title }) => `- [${title}](${name}.md)`).join('\n'),
    '## Targets',
    markdownTable([...targetTable(measurements), ...webgpuVerdicts(webgpu.results)]),
  );
  return [['README.md', index], ...tables.map(({ name, text }): [string, string] => [`${name}.md`, text])];
}

/** The text that each file should have, by its path in the repository. */
export function pages(root = ROOT): Record<string, string> {
  const [measurements, webgpu] = [measurementsIn(root), published<WebGpuRun>(root, 'webgpu')];
  const summary = summarize(measurements, webgpu);
  const figures = figuresOf(summary, measurements);
  const groups = Object.entries(TIMED).map(([name, heading]) => [heading, summary.filter((s) => s.timed === name)]);
  return Object.fromEntries([
    ...['README.md', 'docs/speed.md'].map((path) => [path, withFigures(read(root, path), figures)]),
    ['docs/speed.svg', chart(Object.fromEntries(groups))],
    ...tablesOf(measurements, webgpu, reportsIn(root)).map(([file, text]) => [FOLDER + file, text]),
  ]);
}

/** The JSON of bench/results that the files change, by name. Later files take precedence. */
function merged(files: readonly string[], root: URL): Map<string, unknown> {
  const changed = new Map<string, unknown>();
  const current = <T>(name: string): T => (changed.get(name) as T | undefined) ?? published<T>(root, name);
  for (const file of files) {
    const fresh: Measurement[] | WebGpuRun | Report = JSON.parse(readFileSync(file, 'utf8'));
    if (Array.isArray(fresh)) {
      for (const backend of Object.keys(BACKENDS)) {
        changed.set(
          backend,
          merge([...current<Measurement[]>(backend), ...fresh.filter((m) => m.backend === backend)]),
        );
      }
    } else if ('results' in fresh) changed.set('webgpu', mergeWebGpu(current('webgpu'), fresh));
    else if (Array.isArray(fresh.rows) && /^[\w-]+$/.test(fresh.name ?? '')) changed.set(fresh.name, fresh);
    else throw new Error(`${file} does not hold the results of a suite`);
  }
  return changed;
}

/** Nothing is written unless all the files can be read. */
export function publish(files: readonly string[], root = ROOT): void {
  const write = (path: string, text: string): void => writeFileSync(new URL(path, root), text);
  for (const [name, results] of merged(files, root))
    write(`${FOLDER}${name}.json`, `${JSON.stringify(results, null, 1)}\n`);
  for (const [path, text] of Object.entries(pages(root))) write(path, text);
}
