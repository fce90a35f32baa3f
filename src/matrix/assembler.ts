/** Triplets whose positions stay while their values change. */
import { checkOptions, copyValues, countOf, dtypeOf, required, sameLength } from './arguments.js';
import { overlap } from './bytes.js';
import { compress } from './compress.js';
import { positionsOf, type TripletsInput } from './construct.js';
import { arrayTypeOf, type DType, partsOf, type Values, zeros } from './dtype.js';
import { SparsolveError } from './errors.js';
import { findEntry } from './pattern.js';
import type { CsrMatrix, Numbers, ValuesFrom } from './types.js';

/** The positions of triplets, sorted once. */
export interface Assembler<D extends DType | undefined = DType | undefined> {
  /**
   * What `fromTriplets` gives for these values, bit for bit. All results share `rowPtr` and `colIdx`. `out` is an earlier
   * result, which is overwritten and returned.
   */
  assemble<N extends Numbers>(values: N, options?: { readonly out?: CsrMatrix }): CsrMatrix<ValuesFrom<N, D>>;
}

/** Triplets are added in batches of this many. The entries that a batch is the first to reach are cleared just before, in cache. */
const BATCH = 2 ** 13;

function addBatch(given: Values, places: Int32Array, values: Values, parts: number, from: number, to: number): void {
  let k = from;
  // Four at a time took 15% less.
  for (; parts === 1 && k + 3 < to; k += 4) {
    values[places[k]] += given[k];
    values[places[k + 1]] += given[k + 1];
    values[places[k + 2]] += given[k + 2];
    values[places[k + 3]] += given[k + 3];
  }
  for (; k < to; k++)
    for (let part = 0; part < parts; part++) values[parts * places[k] + part] += given[parts * k + part];
}

/** The batches before number b reach the entries up to `reach[b]`. */
function sumIntoPlaces(given: Values, places: Int32Array, reach: Int32Array, { dtype, values }: CsrMatrix): void {
  const parts = partsOf(dtype);
  for (let b = 0; b * BATCH < places.length; b++) {
    // Only −0 leaves every number that is added to it as it is.
    values.fill(-0, parts * reach[b], parts * reach[b + 1]);
    addBatch(given, places, values, parts, b * BATCH, Math.min(places.length, (b + 1) * BATCH));
  }
}

/** Sorts the positions of triplets once, so that each matrix after that costs one pass over its values. */
export function assembler<D extends DType | undefined = undefined>(
  input: Omit<TripletsInput, 'values' | 'dtype'> & { readonly dtype?: D },
): Assembler<D>;
export function assembler(input: Omit<TripletsInput, 'values'>): { assemble(values: Numbers): CsrMatrix } {
  const fields = ['rows', 'cols', 'rowIdx', 'colIdx', 'dtype', 'indexBase'];
  const positions = positionsOf(checkOptions(required('the description of the matrix', input), fields, 'assembler'));
  const { rows, cols, rowIdx: places } = positions;
  const { rowPtr, colIdx } = compress({ ...positions, dtype: 'f32', values: zeros('f32', places.length) });
  const [pattern, reach] = [{ rowPtr, colIdx }, new Int32Array(Math.ceil(places.length / BATCH) + 1)];
  for (let k = 0, end = 0; k < places.length; k++) {
    places[k] = findEntry(pattern, places[k], positions.colIdx[k]);
    end = Math.max(end, places[k] + 1);
    reach[Math.floor(k / BATCH) + 1] = end;
  }
  const named = input.dtype;
  let converted: Values | undefined;

  function assemble(values: Numbers, options: { readonly out?: CsrMatrix } = {}): CsrMatrix {
    const { out } = checkOptions(options, ['out'], 'assemble');
    const dtype = dtypeOf(named, values);
    const [type, parts] = [arrayTypeOf(dtype), partsOf(dtype)];
    const fits = out?.colIdx === colIdx && out.values instanceof type && out.values.length === colIdx.length * parts;
    if (out != null && !fits) {
      throw new SparsolveError('invalid-value', `out must be an earlier result of this assembler, in ${dtype}`);
    }
    const isUsable = values instanceof type && !(out && overlap(values, out.values));
    if (!isUsable) converted = copyValues('values', values, dtype, converted);
    sameLength('values', values.length, places.length * parts, countOf(places.length, dtype));
    const A = out ?? { format: 'csr', dtype, rows, cols, rowPtr, colIdx, values: zeros(dtype, colIdx.length) };
    sumIntoPlaces((isUsable ? values : converted) as Values, places, reach, A);
    return A;
  }
  return { assemble };
}
