/** Triplets whose positions stay while their values change. */
import { checkOptions, copyValues, countOf, dtypeOf, required, sameLength } from './arguments.js';
import { overlap } from './bytes.js';
import { compress } from './compress.js';
import { positionsOf, type TripletsInput } from './construct.js';
import { arrayTypeOf, type DType, isComplex, partsOf, type Values, zeros } from './dtype.js';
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

function sumIntoPlaces(given: Values, places: Int32Array, { dtype, values }: CsrMatrix): void {
  // Only −0 leaves every number that is added to it as it is.
  values.fill(-0);
  if (!isComplex(dtype)) for (let k = 0; k < places.length; k++) values[places[k]] += given[k];
  else {
    for (let k = 0; k < places.length; k++) {
      values[2 * places[k]] += given[2 * k];
      values[2 * places[k] + 1] += given[2 * k + 1];
    }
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
  for (let k = 0; k < places.length; k++) places[k] = findEntry({ rowPtr, colIdx }, places[k], positions.colIdx[k]);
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
    sumIntoPlaces((isUsable ? values : converted) as Values, places, A);
    return A;
  }
  return { assemble };
}
