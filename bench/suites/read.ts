/** The Matrix Market reader beside SciPy's, and the start-up of the command line, each figure beside its target. */
import { execFileSync } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { figure } from '#built/cli/bench/table.js';
import { median } from '#built/cli/report.js';
import { positiveCount as count } from '#built/cli/values.js';
import { Random } from '#built/gallery/random.js';
import { encode } from '#built/io/text/encode.js';
import { saveReport } from '../report/reports.js';
import type { Standalone } from '../suite.js';

interface Options {
  readonly entries: number;
  readonly repeat: number;
  readonly out?: string;
}

interface Run {
  readonly ms: number;
  readonly checksums: readonly number[];
  readonly peakBytes: number;
  readonly csrBytes: number;
  readonly version?: string;
}

type Figure = readonly [what: string, measured: string, ratio: number, target: number];

const ENTRIES_PER_ROW = 10;
const STARTS = 41;

const beside = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

/** Random values of 17 digits, column after column as the SuiteSparse collection lists them, in random rows. */
function* marketLines(entries: number): Generator<string> {
  const size = Math.ceil(entries / ENTRIES_PER_ROW);
  const [rows, values] = [new Random(1, 0), new Random(1, 1)];
  yield `%%MatrixMarket matrix coordinate real general\n${size} ${size} ${entries}\n`;
  for (let k = 0; k < entries; k++) {
    // Each entry of a column has its own band of rows, so that none is repeated.
    const row = Math.floor(((k % ENTRIES_PER_ROW) + rows.at(k) * 0.99) * (size / ENTRIES_PER_ROW));
    yield `${row + 1} ${Math.floor(k / ENTRIES_PER_ROW) + 1} ${(2 * values.at(k) - 1).toExponential(16)}\n`;
  }
}

function generate(folder: string, entries: number): string {
  const path = join(folder, `${entries}.mtx`);
  const file = openSync(path, 'w');
  for (const chunk of encode(marketLines(entries))) writeFileSync(file, chunk);
  closeSync(file);
  return path;
}

function run(program: string, ...args: string[]): Run {
  return JSON.parse(execFileSync(program, args, { encoding: 'utf8', stdio: 'pipe' }));
}

function readingFigures(folder: string, { entries, repeat }: Options): Figure[] {
  const python = process.env.SPARSOLVE_PYTHON ?? 'python3';
  const [large, small] = [entries, Math.round(entries / 10)].map((size) => generate(folder, size));
  const rounds = Array.from({ length: repeat + 1 }, () => ({
    ours: run(process.execPath, beside('../children/read.js'), large),
    scipy: run(python, beside('../../../bench/peers/mmread.py'), large),
    tenth: run(process.execPath, beside('../children/read.js'), small),
  })).slice(1); // The first round fills the cache of files.
  if (rounds.some(({ ours, scipy }) => String(ours.checksums) !== String(scipy.checksums))) {
    throw new Error("the arrays differ from SciPy's");
  }
  console.log(
    `${entries} entries, ${figure(statSync(large).size / 1e6)} MB; same bits as SciPy ${rounds[0].scipy.version}`,
  );
  const [ours, scipy, tenth] = (['ours', 'scipy', 'tenth'] as const).map((by) =>
    median(rounds.map((round) => round[by].ms)),
  );
  const peak = Math.max(...rounds.map((round) => round.ours.peakBytes)) / 1e6;
  const allowed = (3 * rounds[0].ours.csrBytes) / 1e6 + 100;
  return [
    ['time against mmread(...).tocsr()', `${figure(ours)} / ${figure(scipy)} ms`, ours / scipy, 2.5],
    ['peak memory against 3 x CSR + 100 MB', `${figure(peak)} / ${figure(allowed)} MB`, peak / allowed, 1],
    ['time against a tenth of the entries', `${figure(ours)} / ${figure(tenth)} ms`, ours / tenth, 12],
  ];
}

function startFigure(): Figure {
  // Loading certificates slows both sides alike, which would flatter the ratio.
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
  const time = (...args: string[]): number => {
    const began = performance.now();
    execFileSync(process.execPath, args, { env });
    return performance.now() - began;
  };
  const rounds = Array.from({ length: STARTS }, () => [time(beside('../../cli/main.js'), '--help'), time('-e', '0')]);
  const [help, bare] = [0, 1].map((k) => median(rounds.map((round) => round[k])));
  return ['sparsolve --help against node -e 0', `${figure(help)} / ${figure(bare)} ms`, help / bare, 2];
}

function main(options: Options): void {
  const folder = mkdtempSync(join(tmpdir(), 'sparsolve-read-'));
  try {
    const rows = [...readingFigures(folder, options), startFigure()].map(([what, measured, ratio, target]) => {
      return [what, measured, ratio.toFixed(2), `at most ${target}`, ratio <= target ? 'met' : 'MISSED'];
    });
    saveReport(options.out, {
      name: 'read',
      title: `Reading a Matrix Market file of ${options.entries.toLocaleString('en')} entries`,
      command: 'read',
      rows: [['Figure', 'Measured', 'Ratio', 'Target', 'Verdict'], ...rows],
    });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export const read: Standalone<Options> = {
  title: "The Matrix Market reader beside SciPy's, and the start of the command",
  addOptions: (command) =>
    command
      .option('--entries <n>', 'entries of the file', count, 10_000_000)
      .option('--repeat <n>', 'timed rounds, of which the median is taken', count, 5)
      .option('--out <file>', 'the JSON to write (default: in build/bench)'),
  run: main,
};
