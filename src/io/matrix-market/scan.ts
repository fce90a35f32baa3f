/** The fast path through the lines of data. It stops before any line that is not plainly right. */
import { isSingle, partsOf, type Values } from '../../matrix/dtype.js';
import { scanDecimal } from '../text/decimal.js';
import type { Lines } from '../text/lines.js';
import { narrowsSafely } from '../text/numbers.js';
import type { Header } from './header.js';

// V8 folds a module's own constants into its code, but loads imported ones at each use.
const LF = 10;
const CR = 13;
const SPACE = 32;
const TAB = 9;
const ZERO = 48;

/** Where scanned entries go. */
export interface Store {
  readonly rowIdx: Int32Array;
  readonly colIdx: Int32Array;
  readonly values: Values;
  count: number;
}

const scanned = new Float64Array(1);

/** Consumes buffered lines until the store holds `limit` entries. */
export function scanLines(lines: Lines, header: Header, store: Store, limit: number): void {
  const { bytes, view, end } = lines;
  const { rows, cols, indices, numbers } = header;
  const { rowIdx, colIdx, values } = store;
  const parts = partsOf(header.dtype);
  const single = isSingle(header.dtype);
  const whole = header.field.endsWith('integer');
  const skew = header.symmetry === 'skew-symmetric' && indices > 0;
  let { count } = store;
  let start = lines.at;
  let consumed = 0;

  scan: while (start < end) {
    let at = start;
    let byte = bytes[at];
    while (byte === SPACE || byte === TAB) byte = bytes[++at];
    if (byte !== LF && byte !== CR) {
      if (count === limit) break;
      for (let axis = 0; axis < indices; axis++) {
        const first = at;
        let index = 0;
        for (; byte >= ZERO && byte <= ZERO + 9; byte = bytes[++at]) index = (index * 10 + byte - ZERO) | 0;
        if (at - first > 9 || byte > SPACE || index === 0 || index > (axis === 0 ? rows : cols)) break scan;
        if (axis === 0) rowIdx[count] = index - 1;
        else colIdx[count] = index - 1;
        while (byte === SPACE || byte === TAB) byte = bytes[++at];
      }
      if (skew && rowIdx[count] === colIdx[count]) break;
      if (numbers === 0) values[count * parts] = 1;
      for (let part = 0; part < numbers; part++) {
        at = scanDecimal(bytes, view, at, scanned, 0);
        if (at < 0 || bytes[at] > SPACE) break scan;
        const value = scanned[0];
        if ((whole && !Number.isInteger(value)) || (single && !narrowsSafely(value))) break scan;
        values[count * parts + part] = value;
        byte = bytes[at];
        while (byte === SPACE || byte === TAB) byte = bytes[++at];
      }
      if (byte !== LF && byte !== CR) break;
      count++;
    }
    start = at + (byte === CR && bytes[at + 1] === LF ? 2 : 1);
    consumed++;
  }
  lines.at = start;
  lines.number += consumed;
  store.count = count;
}
