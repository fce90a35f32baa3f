import { existsSync } from 'node:fs';
import { eigs } from '../../api/eigs.js';
import type { EigsOptions, EigsProgress, EigsResult } from '../../api/eigs-options.js';
import { writeVector } from '../../io/index.js';
import { defaultRtol } from '../../matrix/dtype.js';
import { SparsolveError } from '../../matrix/errors.js';
import { entriesOf } from '../../matrix/pattern.js';
import { type ConstraintOptions, loadConstraints } from '../constraints.js';
import { describeMatrix } from '../inputs.js';
import { checkOutputs, type OutputOptions, saveData } from '../outputs.js';
import { loadPencil } from '../pencil.js';
import { checkPrecision, withPrecision } from '../precision.js';
import { LEAST_VECTORS, preflight } from '../preflight.js';
import { progress } from '../progress.js';
import { counted, duration, grouped, type ReportOptions, type Row, report, rounded } from '../report.js';

interface Options
  extends ReportOptions,
    OutputOptions,
    Omit<ConstraintOptions, 'nullSpace'>,
    Pick<EigsOptions, 'rtol' | 'maxIterations' | 'backend' | 'threads'> {
  readonly count?: number;
  readonly mass?: string;
  readonly near?: number;
  readonly largest?: boolean;
}

const NOT_CONVERGED = 1;
const DEFAULT_COUNT = 6;

function watching(rtol: number): (now: EigsProgress) => void {
  return ({ iteration, residual, phase, method, fraction }) => {
    if (phase === 'solve') {
      progress.show(
        `step ${grouped(iteration)}, residual ${residual.toExponential(2)}`,
        Math.log(residual) / Math.log(rtol),
      );
    } else progress.show(method === 'lanczos' ? 'factoring' : 'setting up', fraction);
  };
}

/** In cycles for each unit of time. A negative eigenvalue, of a structure that has buckled, gives a negative one. */
function frequenciesOf({ values }: EigsResult, rtol: number): number[] {
  const rounding = rtol * Math.max(Math.abs(values[0]), Math.abs(values[values.length - 1]));
  return Array.from(values, (value) =>
    value < 0 && -value <= rounding ? 0 : (Math.sign(value) * Math.sqrt(Math.abs(value))) / (2 * Math.PI),
  );
}

function tableOf({ values, residuals }: EigsResult, frequencies: number[] | undefined): Row[] {
  const line = (...cells: (string | undefined)[]): string =>
    cells
      .flatMap((cell) => cell?.padEnd(18) ?? [])
      .join('')
      .trimEnd();
  return [
    ['pair', line('eigenvalue', frequencies && 'frequency', 'residual')],
    ...Array.from(
      values,
      (value, j): Row => [
        String(j + 1),
        line(rounded(value, 10), frequencies && rounded(frequencies[j], 8), rounded(residuals[j], 2)),
      ],
    ),
  ];
}

/** Vectors that have not converged never replace a file. */
async function saveVectors(options: Options, { converged, vectors }: EigsResult): Promise<Row | undefined> {
  const { out } = options;
  if (out === undefined) return undefined;
  if (out !== '-' && !converged && existsSync(out))
    return ['kept', `${out} as it was, since the pairs have not converged`];
  return ['wrote', await saveData(options, (to, how) => writeVector(to, vectors, how))];
}

/** `sparsolve eigs` */
export async function run(argument: string, given: Options): Promise<void> {
  const options = withPrecision(given, argument, given.mass);
  const { mass, near, largest, maxIterations, backend, threads } = options;
  await checkOutputs([argument, mass, options.fixed], options);
  await preflight(argument, options, LEAST_VECTORS.solve);
  const { A, M } = await loadPencil(argument, mass, options);
  checkPrecision(options, A.dtype);
  const { fixed, fixedValues } = await loadConstraints(options, A);
  if (fixedValues?.some((value) => value !== 0)) {
    throw new SparsolveError(
      'invalid-value',
      `--fixed ${options.fixed} has a second column of values, but a mode is zero where it is held`,
    );
  }
  const k = options.count ?? Math.max(1, Math.min(DEFAULT_COUNT, A.rows - (fixed?.length ?? 0)));
  const [rtol, which] = [
    options.rtol ?? defaultRtol(A.dtype),
    near === undefined ? (largest ? 'largest' : 'smallest') : { near },
  ] as const;
  progress.announce('setting up');
  const began = performance.now();
  const result = await eigs(A, {
    k,
    which,
    M,
    fixed,
    rtol,
    maxIterations,
    backend,
    threads,
    onProgress: watching(rtol),
  });
  const ms = performance.now() - began;
  const [saved, frequencies] = [await saveVectors(options, result), M && frequenciesOf(result, rtol)];
  const { values, residuals, vectors: _vectors, ...fields } = result;
  const lists = { values: [...values], frequencies, residuals: [...residuals] };
  report(
    options,
    { ...lists, ...fields, ms, rows: A.rows, nnz: entriesOf(A), written: saved && saved[0] === 'wrote' },
    [
      ['matrix', describeMatrix(argument, A)],
      ['mass', M && describeMatrix(mass as string, M)],
      ['solver', `${result.method}, on ${result.backend}`],
      ['result', `${result.status} after ${counted(result.iterations, 'step')}, in ${duration(ms)}`],
      ...tableOf(result, frequencies),
      ['advice', result.advice],
      saved ?? ['vectors', 'save them with --out modes.npy'],
    ],
  );
  if (!result.converged) process.exitCode = NOT_CONVERGED;
}
