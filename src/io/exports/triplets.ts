/** Bare triplets, as MATLAB's spconvert takes them: a row, a column, a value, and perhaps its imaginary part. */
import { isSingle } from '../../matrix/dtype.js';
import { parseError, truncated } from '../errors.js';
import { EntryList, indexOf } from '../lists.js';
import type { Contents, Reading } from '../reading.js';
import { type Layout, layoutOf } from '../table/layout.js';
import { readRows, type Take, type Text } from '../table/rows.js';
import { endsInExponent } from '../text/scan.js';

/** Nothing counts the entries, so only the spelling of the last value can show that the file was cut. */
export async function readEntries(text: Text, layout: Layout, reading: Reading, take: Take): Promise<void> {
  const last = await readRows(text, layout, isSingle(reading.dtype ?? 'f64'), take);
  const others = layout.rows.filter(({ number }) => number !== last?.number);
  if (
    last?.text &&
    !endsInExponent(last.text) &&
    others.length > 0 &&
    others.every((row) => endsInExponent(row.text))
  ) {
    throw truncated('inside a line', last.number);
  }
}

/** The columns in the order of row, column and value. A heading may give another, or name a value that no row has. */
function ordered(layout: Layout): Layout {
  const { heading = [], values } = layout;
  const indices = [/^(?:i|rows?)(?![a-z])/i, /^(?:j|col(?:umn)?s?)(?![a-z])/i].flatMap((name) =>
    values.filter((k) => name.test(heading[k] ?? '')),
  );
  const order = indices.length === 2 ? [...indices, ...values.filter((k) => !indices.includes(k))] : values;
  return { ...layout, values: values.length === 2 && heading[values[1] + 1] ? [...order, values[1] + 1] : order };
}

/** Indices start at 1, or at 0 if there is both a row and a column 0. Without values, each entry is 1. */
export async function read(text: Text, reading: Reading): Promise<Contents> {
  const found = layoutOf(text.sample, reading);
  const layout = reading.columns ? found : ordered(found);
  const width = layout.values.length;
  if (width < 2 || width > 4)
    throw parseError(`expected a row, a column and a value, not ${width} numbers`, layout.model.number);
  const entries = new EntryList(reading.maxBytes);
  let [hasRowZero, hasColumnZero] = [false, false];
  await readEntries(text, layout, reading, (real, imaginary, place) => {
    const i = indexOf(real[0], 'row', 0, place);
    const j = indexOf(real[1], 'column', 0, place);
    hasRowZero ||= i === 0;
    hasColumnZero ||= j === 0;
    entries.push(i, j, width > 2 ? real[2] : 1, width > 3 ? real[3] : imaginary[2]);
  });
  if (hasRowZero !== hasColumnZero) {
    throw parseError(
      `there is a ${hasRowZero ? 'row' : 'column'} 0 but no ${hasRowZero ? 'column' : 'row'} 0; count both from 1`,
    );
  }
  const base = hasRowZero ? 0 : 1;
  entries.dropSizeMark();
  entries.renumber((index) => index - base);
  return entries.toCsr(entries.lastRow + 1 - base, entries.lastColumn + 1 - base);
}
