import { relax } from '../../api/relax.js';
import { type BackendSettings, sharedDevice, withSharedDevice } from '../../api/shared.js';
import type { Device } from '../../device/device.js';
import { packedMatrix } from '../../io/arrays.js';
import { type Vectors, writeMatrix } from '../../io/index.js';
import { checkShape, DEFAULT_MAX_BYTES } from '../../io/limits.js';
import { cast } from '../../io/rounding.js';
import { isComplex, type Values, zeros } from '../../matrix/dtype.js';
import { SparsolveError } from '../../matrix/errors.js';
import { isGenerated } from '../files.js';
import type { InputOptions } from '../inputs.js';
import { checkOutputs, hasEnding, type OutputOptions, outputName, saveBytes, saveData } from '../outputs.js';
import { checkPrecision, withPrecision } from '../precision.js';
import { progress } from '../progress.js';
import { counted, duration, grouped, type ReportOptions, report, rounded, shapeText } from '../report.js';
import { generateColumns, readColumns } from '../vectors.js';

interface Options extends InputOptions, OutputOptions, ReportOptions, BackendSettings {
  readonly rows?: number;
  readonly cols?: number;
  readonly x?: string;
  readonly rhs?: string;
  readonly sweeps: number;
  readonly omega: number;
  readonly kernel: 'simple' | 'fused';
}

const DEFAULT_SIZE = 256;
const OVERFLOWED = 1;

/** The grid to start from, and the source term. */
async function loadGrids(options: Options): Promise<Vectors[]> {
  const words = [options.x, options.rhs];
  const files: (Vectors | undefined)[] = [];
  for (const word of words)
    files.push(word === undefined || isGenerated(word) ? undefined : await readColumns(word, options));
  const model = files.find(Boolean);
  const rows = options.rows ?? model?.rows ?? options.cols ?? DEFAULT_SIZE;
  const shape = { dtype: options.dtype ?? model?.dtype ?? 'f64', rows, cols: options.cols ?? model?.cols ?? rows };
  checkShape(shape, options.maxBytes ?? DEFAULT_MAX_BYTES);
  return words.map((word, k) => {
    const file = files[k];
    if (word === undefined) {
      const values = zeros(shape.dtype, rows * shape.cols);
      if (k === 0) for (let j = 0; j < shape.cols; j++) values[rows * j] = 1;
      return { ...shape, values };
    }
    if (!file) return generateColumns(word, shape, options, k);
    if (isComplex(file.dtype))
      throw new SparsolveError('not-implemented', `${word} is complex, but a grid must be real`);
    const isFlat = file.cols === 1 && file.rows === rows * shape.cols;
    if (isFlat || (file.rows === rows && file.cols === shape.cols))
      return { ...shape, values: cast(word, file, shape.dtype).values };
    const sizes = `${shapeText(file.rows, file.cols)}, but the grid is ${shapeText(rows, shape.cols)}`;
    throw new SparsolveError('invalid-size', `${word} is ${sizes}`);
  });
}

async function residualOf(device: Device, { rows, cols, dtype, values }: Vectors, source: Values): Promise<number> {
  using x = device.vector(values);
  using rhs = device.vector(source);
  using residual = device.scalar(0, dtype);
  device.relax({ x, rhs, rows, cols, omega: 1, sweeps: 0, residual });
  return (await residual.read()) as number;
}

async function saveField({ out, format }: OutputOptions, field: Vectors): Promise<string | undefined> {
  if (out === undefined || format !== 'png') {
    return saveData({ out, format }, (to, how) => writeMatrix(to, packedMatrix(field, field.values), how));
  }
  await saveBytes(out, (await import('../pictures/field.js')).fieldPicture(field));
  return outputName(out);
}

/** `sparsolve relax`. */
export async function run(options: Options): Promise<void> {
  const { out, sweeps, omega, kernel, threads } = options;
  const format = options.format ?? (out && hasEnding(out, '.png') ? 'png' : undefined);
  await checkOutputs([options.x, options.rhs], { out, format });
  const [start, { values: rhs }] = await loadGrids(withPrecision(options, options.x, options.rhs));
  const { rows, cols, dtype } = start;
  checkPrecision(options, dtype);
  const onProgress = ({ sweep }: { sweep: number }): void => progress.show(`sweep ${grouped(sweep)}`, sweep / sweeps);
  const settings = { x: start.values, rhs, rows, cols, omega, sweeps, kernel, threads, onProgress };
  const relaxed = await withSharedDevice(options, { worthAGpu: true, dtype }, async ({ backend }) => {
    // Opening the device that the sweeps will use keeps that out of their time.
    const device = await sharedDevice({ backend, threads }, { worthAGpu: true });
    const initialResidual = await residualOf(device, start, rhs);
    const began = performance.now();
    const field = { ...start, values: await relax({ ...settings, backend }) };
    const relaxMs = performance.now() - began;
    return { backend, initialResidual, field, relaxMs, residual: await residualOf(device, field, rhs) };
  });
  const { backend, initialResidual, field, relaxMs, residual } = relaxed;
  const finite = field.values.every(Number.isFinite);
  const written = finite ? await saveField({ out, format }, field) : undefined;
  const advice = omega > 1 || omega < 0 ? 'sweeps diverge unless --omega is from 0 to 1' : 'scale the input down';

  report(options, { rows, cols, dtype, sweeps, omega, kernel, initialResidual, residual, finite, backend, relaxMs }, [
    ['grid', `${shapeText(rows, cols)}, ${dtype}`],
    [
      'residual',
      `${rounded(residual)} after ${counted(sweeps, 'sweep')} with omega ${omega}, from ${rounded(initialResidual)}`,
    ],
    ['time', `${duration(relaxMs)} on ${backend} (${kernel})`],
    ['failed', finite ? undefined : `the field has overflowed, so nothing is written; ${advice}`],
    ['wrote', written],
  ]);
  if (!finite) process.exitCode = OVERFLOWED;
}
