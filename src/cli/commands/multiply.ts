import { type BackendSettings, withSharedDevice } from '../../api/shared.js';
import type { Device } from '../../device/device.js';
import { type Vectors, writeVector } from '../../io/index.js';
import { cast } from '../../io/rounding.js';
import { toBsr } from '../../matrix/convert.js';
import { type Complex, isComplex } from '../../matrix/dtype.js';
import { SparsolveError } from '../../matrix/errors.js';
import type { Matrix } from '../../matrix/types.js';
import { commonType, describeMatrix, type InputOptions, loadMatrix } from '../inputs.js';
import { checkOutputs, type OutputOptions, saveData } from '../outputs.js';
import { checkPrecision, withPrecision } from '../precision.js';
import { LEAST_VECTORS, preflight } from '../preflight.js';
import { progress } from '../progress.js';
import { duration, median, preview, type ReportOptions, report, rounded, shapeText } from '../report.js';
import { loadColumns } from '../vectors.js';

interface Options extends InputOptions, OutputOptions, ReportOptions, BackendSettings {
  readonly x: string;
  readonly y?: string;
  readonly alpha?: Complex;
  readonly beta?: Complex;
  readonly transpose?: boolean;
  readonly conjugate?: boolean;
  readonly blockSize?: number;
  readonly mask?: number[];
  readonly repeat?: number;
}

interface Operands {
  readonly A: Matrix;
  readonly x: Vectors;
  readonly y?: Vectors;
}

function inBlocks(A: Matrix, { blockSize, mask }: Options): Matrix {
  if (blockSize === undefined) return mask && A.format !== 'bsr' ? toBsr(A, 1) : A;
  if (A.rows % blockSize === 0 && A.cols % blockSize === 0) return toBsr(A, blockSize);
  throw new SparsolveError('invalid-size', `--block-size ${blockSize} does not divide ${shapeText(A.rows, A.cols)}`);
}

async function loadOperands(argument: string, options: Options): Promise<Operands> {
  if (options.y === undefined && options.beta?.some((part) => part !== 0)) {
    throw new SparsolveError('missing-argument', 'a nonzero --beta needs --y, the vector that it multiplies');
  }
  const typed = withPrecision(options, argument, options.x, options.y);
  // A gallery matrix is generated only once the vectors have been found to fit it.
  const shape = (await preflight(argument, typed, LEAST_VECTORS.product)) ?? (await loadMatrix(argument, typed));
  const [rows, cols] = options.transpose || options.conjugate ? [shape.cols, shape.rows] : [shape.rows, shape.cols];
  const x = await loadColumns('--x', options.x, { dtype: shape.dtype, rows: cols, cols: 1 }, options);
  const y = options.y
    ? await loadColumns('--y', options.y, { dtype: shape.dtype, rows, cols: x.cols }, options)
    : undefined;
  if (y && y.cols !== x.cols) throw new SparsolveError('invalid-size', `--y has ${y.cols} columns, but --x ${x.cols}`);
  const anyComplex = isComplex(x.dtype) || isComplex(y?.dtype ?? 'f64') || !!options.alpha?.[1] || !!options.beta?.[1];
  const dtype = commonType(shape, anyComplex, options);
  const A = inBlocks('format' in shape ? shape : await loadMatrix(argument, typed), options);
  return { A: cast('A', A, dtype), x: cast('--x', x, dtype), y: y && cast('--y', y, dtype) };
}

async function multiplyOn(device: Device, argument: string, { A, x, y }: Operands, options: Options): Promise<void> {
  const [{ alpha, mask, repeat = 1 }, { dtype }] = [options, A];
  const transpose = options.conjugate ? 'conjugate' : options.transpose ? 'transpose' : undefined;
  const [rows, columns] = [transpose ? A.cols : A.rows, x.cols];

  progress.announce('multiplying');
  using a = await device.matrix(A);
  using from = device.vector(x.values, dtype);
  using to = device.vector(rows * columns, dtype);
  const times: number[] = [];
  // The first product loads its kernel, and is not timed.
  for (let round = 0; round <= repeat; round++) {
    if (y) to.write(y.values);
    await device.finish();
    const began = performance.now();
    a.apply(from, to, { alpha, beta: options.beta ?? (y ? 1 : 0), transpose, columns, mask });
    await device.finish();
    if (round > 0) times.push(performance.now() - began);
    progress.show('multiplying', round / repeat);
  }
  const result = { dtype, rows, cols: columns, values: await to.read() };
  const size = device.scalar(0, dtype);
  to.norm(size, 2);
  const [norm] = [await size.read()].flat();
  const written = await saveData(options, (to, how) => writeVector(to, result, how));

  const { backend } = device;
  const multiplyMs = median(times);
  report(
    options,
    { rows: A.rows, cols: A.cols, nnz: a.nnz, dtype, columns, norm, backend, layout: a.layout, multiplyMs },
    [
      ['matrix', describeMatrix(argument, A)],
      ['product', `${shapeText(rows, columns)}, 2-norm ${rounded(norm, 6)}`],
      ['values', preview(result)],
      ['time', `${duration(multiplyMs)}${repeat > 1 ? ` (median of ${repeat})` : ''} on ${backend} (${a.layout})`],
      ['wrote', written],
    ],
  );
}

/** `sparsolve multiply`. */
export async function run(argument: string, options: Options): Promise<void> {
  await checkOutputs([argument, options.x, options.y], options);
  const operands = await loadOperands(argument, options);
  const { dtype } = operands.A;
  checkPrecision(options, dtype);
  await withSharedDevice(options, { worthAGpu: true, dtype }, (device) =>
    multiplyOn(device, argument, operands, options),
  );
}
