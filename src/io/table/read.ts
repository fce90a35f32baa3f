/** Numbers in rows and columns of text or CSV, as a dense matrix. */
import { isSingle, zeros } from '../../matrix/dtype.js';
import type { DenseMatrix, Matrix } from '../../matrix/types.js';
import { checkShape } from '../limits.js';
import { ValueList } from '../lists.js';
import { type Reading, resultType } from '../reading.js';
import { Rounding } from '../rounding.js';
import { RowFilter } from '../row-filter.js';
import { layoutOf } from './layout.js';
import { readRows, type Text } from './rows.js';

/** What is written in place of a table without values. */
const EMPTY = /^# empty: (0 x \d+|\d+ x 0)$/;

function inType(A: DenseMatrix, reading: Reading): DenseMatrix {
  const dtype = resultType(A.dtype, reading.dtype);
  checkShape({ ...A, dtype }, reading.maxBytes);
  if (dtype === A.dtype) return A;
  const values = zeros(dtype, A.rows * A.cols);
  const stride = values.length / A.values.length;
  for (let k = 0; k < A.values.length; k++) values[k * stride] = A.values[k];
  return { ...A, dtype, values };
}

/** All of the table, or the rows of it that a portion keeps. */
export async function readTable(text: Text, reading: Reading): Promise<Matrix> {
  const { portion, dtype = 'f64' } = reading;
  const list = new ValueList((portion ?? reading).maxBytes);
  const filled = text.sample.filter((line) => line.text !== '');
  const empty = filled.length === 1 ? EMPTY.exec(filled[0].text)?.[1].split(' x ').map(Number) : undefined;
  if (empty) {
    const A = inType(list.toDense(empty[1], empty[0]), reading);
    return portion ? new RowFilter(A, portion).finish() : A;
  }
  const layout = layoutOf(text.sample, reading);
  const width = layout.values.length;
  // The first row is held in any case: it may turn out to be the only one, and serve as a column.
  const kept = portion?.keep(portion.rows ?? width) ?? { start: 0, end: Infinity };
  const rounding = new Rounding(dtype);
  let rows = 0;
  await readRows(text, layout, isSingle(dtype), (real, imaginary) => {
    const isHeld = rows === 0 || (rows >= kept.start && rows < kept.end);
    rows++;
    for (let j = 0; j < width; j++) {
      rounding.see(real[j]);
      rounding.see(imaginary[j] ?? 0);
      if (isHeld) list.push(real[j], imaginary[j]);
      else if (imaginary[j] !== undefined) list.makeComplex();
    }
  });
  rounding.check();
  const held = inType(list.toDense(width), reading);
  if (!portion) return held;
  const filter = new RowFilter({ ...held, rows }, portion);
  const skipped = Math.max(kept.start - 1, 0);
  for (let k = 0; k < list.count; k++) {
    const row = Math.floor(k / width);
    filter.addUnlessZero(row && row + skipped, k % width, held.values, k);
  }
  return filter.finish();
}
