import { isComplex } from '../../matrix/dtype.js';
import type { DenseMatrix } from '../../matrix/types.js';
import { formatReal } from '../text/numbers.js';
import { isYear } from './words.js';

/** What sets the cells of a row apart, by format. */
export const SEPARATORS = { txt: ' ', csv: ',', tsv: '\t' };

/** Packed columns as rows of text that `numpy.loadtxt` reads. */
export function* tableLines({ dtype, rows, cols, values }: DenseMatrix, separator: string): Generator<string> {
  if (rows * cols === 0) {
    yield `# empty: ${rows} x ${cols}\n`;
    return;
  }
  // A bare whole number could pass for a year in a heading and, beside others, for an index or half of 1,5.
  const real = (value: number): string =>
    cols > 1 || isYear(String(value)) ? formatReal(value).replace(/^-?\d+$/, '$&.0') : formatReal(value);
  const complex = (k: number): string =>
    `${formatReal(values[2 * k])}+${formatReal(values[2 * k + 1])}j`.replace('+-', '-');
  for (let i = 0; i < rows; i++) {
    for (let j = 0; j < cols; j++) {
      const k = i + j * rows;
      yield (isComplex(dtype) ? complex(k) : real(values[k])) + (j + 1 < cols ? separator : '\n');
    }
  }
}
