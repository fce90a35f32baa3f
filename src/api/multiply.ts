import { checkInTurns } from '../device/bands.js';
import type { Transposition } from '../device/commands.js';
import { SELECT_OPTIONS, type SelectOptions, selects } from '../device/selection.js';
import { checkOptions, size } from '../matrix/arguments.js';
import type { Complex, Values } from '../matrix/dtype.js';
import { entriesOf } from '../matrix/pattern.js';
import { addingProduct, findsBadIndices, scaleVector } from '../matrix/product.js';
import { STEP_ELEMENTS } from '../matrix/steps.js';
import type { DenseMatrix, Matrix, Numbers, ResultValues, VectorInput, VectorList, Vectors } from '../matrix/types.js';
import { hasColumns, listOf, unpackColumn } from '../matrix/vectors.js';
import { blocking } from '../runtime/blocking.js';
import { inTurns } from '../runtime/event-loop.js';
import { HOST } from './devices.js';
import { InputCopies } from './inputs.js';
import { checkCall, type Operand, type ProductCall } from './product-call.js';
import type { BackendSettings } from './shared.js';

/** The options of `multiply`. y has as many vectors as x. */
export interface MultiplyOptions<Y = VectorInput> extends SelectOptions, BackendSettings {
  /** Default 1. Zero reads neither A nor x. */
  readonly alpha?: number | Complex;
  /** Default 0, which never reads y. */
  readonly beta?: number | Complex;
  /** It is not changed. Needed unless β = 0; rows outside a mask are copied from it, or are zero without it. */
  readonly y?: Y;
  /** Multiplies by Aᵀ or Aᴴ. */
  readonly transpose?: Transposition;
}

/** The options of `multiplySync`. */
export interface MultiplySyncOptions<Y = VectorInput, Out = Values>
  extends Pick<MultiplyOptions<Y>, 'alpha' | 'beta' | 'y' | 'transpose'> {
  /** Receives the result, and is returned. It may be y or x. */
  readonly out?: Out;
}

const COMMON = ['alpha', 'beta', 'y', 'transpose'];
const OPTIONS = { multiply: [...COMMON, ...SELECT_OPTIONS, 'backend', 'threads'], multiplySync: [...COMMON, 'out'] };

async function multiplyOnHost({ A: unchecked, alpha, beta, transpose, x, y, isBlank }: ProductCall): Promise<void> {
  const [xs, ys] = [x, y].map((vectors) => (vectors.cols === 1 ? [vectors.values] : listOf<Values>('x', vectors)));
  const [product, isZero] = [{ alpha, transpose, xs, ys }, alpha[0] === 0 && alpha[1] === 0];
  const A = !isZero && findsBadIndices(unchecked, product) ? unchecked : await checkInTurns('A', unchecked);
  if (!isBlank) scaleVector(y.values, beta);
  if (!isZero && (await inTurns(addingProduct(A, product)))) await checkInTurns('A', A);
}

function resultOf({ y, isSeveral }: ProductCall): Values | DenseMatrix {
  return isSeveral ? { format: 'dense', ...y, order: 'column', ld: y.rows } : y.values;
}

/** α·A·x + βy as a new array. `auto` means the CPU here: one product costs less than an upload. */
export function multiply<V extends Values, X extends Numbers>(
  A: Matrix<V>,
  x: X,
  options?: MultiplyOptions,
): Promise<ResultValues<V, X>>;
/** α·A·X + βY for several vectors, in one pass over A, as a new column-major dense matrix. */
export function multiply<V extends Values>(
  A: Matrix<V>,
  x: VectorList,
  options?: MultiplyOptions<VectorList>,
): Promise<DenseMatrix<V>>;
export async function multiply(
  matrix: Matrix,
  x: Operand,
  options: MultiplyOptions<Operand> = {},
): Promise<Values | DenseMatrix> {
  const { backend = 'auto', threads } = checkOptions(options, OPTIONS.multiply, 'multiply');
  if (threads !== undefined) size('threads', threads, 1);
  const checked = checkCall(matrix, x, options);
  const isOnHost = (backend === 'auto' || backend === HOST.name) && !selects(options);
  // Only a product of one step has read x by the time that the call returns.
  const isOneStep =
    isOnHost &&
    findsBadIndices(checked.A, checked) &&
    checked.A.rows + entriesOf(checked.A) * checked.x.cols < STEP_ELEMENTS;
  const call = isOneStep ? checked : { ...checked, x: { ...checked.x, values: checked.x.values.slice() } };
  if (isOnHost) await multiplyOnHost(call);
  else {
    const settings = new InputCopies().options({ ...options, y: undefined }, OPTIONS.multiply, 'multiply');
    await (await import('./device-product.js')).multiplyOnDevice(call, settings);
  }
  return resultOf(call);
}

/** As `multiply` on the CPU, with the same bits, but it returns the result itself. With `out` it allocates no array. */
export function multiplySync<V extends Values, X extends Numbers>(
  A: Matrix<V>,
  x: X,
  options?: MultiplySyncOptions,
): ResultValues<V, X>;
/** The same for several vectors. */
export function multiplySync<V extends Values>(
  A: Matrix<V>,
  x: VectorList,
  options?: MultiplySyncOptions<VectorList, DenseMatrix | Vectors>,
): DenseMatrix<V>;
export function multiplySync(
  matrix: Matrix,
  x: Operand,
  options: MultiplySyncOptions<Operand, Values | DenseMatrix | Vectors> = {},
): Values | DenseMatrix {
  const { out } = checkOptions(options, OPTIONS.multiplySync, 'multiplySync');
  const call = checkCall(matrix, x, options);
  blocking(() => multiplyOnHost(call));
  if (!hasColumns(out)) return resultOf(call);
  if (call.y.values !== out.values)
    for (const [j, column] of listOf<Values>('out', call.y).entries()) unpackColumn(column, out, j);
  return 'format' in out && call.isSeveral ? out : resultOf(call);
}
