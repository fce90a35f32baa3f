import { copyValues, dtypeOf, sameLength } from './arguments.js';
import { madeComplex, type Values } from './dtype.js';
import type { ValuesLike, VectorInput } from './types.js';
import { hasColumns, realNumbersOf } from './vectors.js';

/** One array with the real and imaginary parts interleaved, in the precision of `re`. `im` defaults to zeros. */
export function toComplex<N extends VectorInput>(re: N, im?: VectorInput): ValuesLike<N>;
export function toComplex(re: VectorInput, im?: VectorInput): Values {
  const dtype = dtypeOf(undefined, hasColumns(re) ? re.values : re);
  const partOf = (name: string, given: VectorInput): Values => copyValues(name, realNumbersOf(name, given), dtype);
  const values = madeComplex(partOf('re', re), dtype === 'f32' ? 'c64' : 'c128');
  if (im == null) return values;
  const imaginary = partOf('im', im);
  sameLength('im', imaginary.length, values.length / 2, 'one for each element of re');
  for (let k = 0; k < imaginary.length; k++) values[2 * k + 1] = imaginary[k];
  return values;
}
