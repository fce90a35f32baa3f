/**
 * Lists of indices. These are loops of their own because V8 compiles a callback anew for each set-up, on a thread that
 * takes a core from a rank: with `map` and its kin, a set-up with a large halo took twice as long.
 */
import { placeIn } from '../matrix/rows.js';

type Indices = Int32Array | Float64Array;

/** Where each of several runs starts, and then the total. */
export function startsOf(counts: readonly number[]): number[] {
  const starts = [0];
  for (const [k, count] of counts.entries()) starts.push(starts[k] + count);
  return starts;
}

/** The numbers from `from` up to `to`. */
export function range(from: number, to: number): Int32Array {
  const numbers = new Int32Array(to - from);
  for (let k = 0; k < numbers.length; k++) numbers[k] = from + k;
  return numbers;
}

export function shifted(indices: Indices, by: number): Float64Array {
  const moved = new Float64Array(indices);
  for (let k = 0; k < moved.length; k++) moved[k] += by;
  return moved;
}

/** The elements of `list` at those places. */
export function taken(list: Int32Array, places: Int32Array): Int32Array {
  const elements = new Int32Array(places.length);
  for (let k = 0; k < places.length; k++) elements[k] = list[places[k]];
  return elements;
}

/** Where the elements of these items are, if each item has `width` in a row. */
export function elementsOf(items: Indices, width: number): Float64Array {
  const places = new Float64Array(items.length * width);
  for (let k = 0, at = 0; k < items.length; k++) for (let c = 0; c < width; c++) places[at++] = items[k] * width + c;
  return places;
}

/** The different numbers of a list, ascending. */
export function distinct(numbers: Float64Array): Float64Array {
  const sorted = numbers.slice().sort();
  let count = 0;
  for (let k = 0; k < sorted.length; k++) if (k === 0 || sorted[k] !== sorted[k - 1]) sorted[count++] = sorted[k];
  return sorted.slice(0, count);
}

/** `placeIn` for each of the values. */
export function placesIn(ascending: Float64Array, values: Float64Array): Int32Array {
  const places = new Int32Array(values.length);
  for (let k = 0, place = 0; k < values.length; k++) {
    const isHere = ascending[place] <= values[k] && values[k] < ascending[place + 1];
    if (!isHere)
      place =
        ascending[place + 1] === values[k] && values[k] < ascending[place + 2]
          ? place + 1
          : placeIn(ascending, values[k]);
    places[k] = place;
  }
  return places;
}

/** The rank that has each index, and how many each rank has. */
export function ownersOf(starts: readonly number[], indices: Float64Array): { owners: Int32Array; counts: number[] } {
  const [owners, counts] = [placesIn(new Float64Array(starts), indices), starts.slice(1).fill(0)];
  for (let k = 0; k < owners.length; k++) counts[owners[k]]++;
  return { owners, counts };
}

/** Renumbers columns in place so that those in use count from 0 in their order, and returns what they were. */
export function compact(colIdx: Int32Array, cols: number): Int32Array {
  const places = new Int32Array(cols);
  let count = 0;
  for (let k = 0; k < colIdx.length; k++) if (places[colIdx[k]]++ === 0) count++;
  const used = new Int32Array(count);
  for (let j = 0, next = 0; next < count; j++) {
    if (places[j] === 0) continue;
    used[next] = j;
    places[j] = next++;
  }
  for (let k = 0; k < colIdx.length; k++) colIdx[k] = places[colIdx[k]];
  return used;
}

/** The pointers of `rows` rows, of which only those at the ascending places `at` have entries, by their own pointers. */
export function spreadPointers(at: Int32Array, pointers: Int32Array, rows: number): Int32Array {
  const rowPtr = new Int32Array(rows + 1);
  for (let k = 0; k < at.length; k++) {
    const from = at[k] + 1;
    const to = k + 1 < at.length ? at[k + 1] + 1 : rows + 1;
    if (to === from + 1) rowPtr[from] = pointers[k + 1];
    else rowPtr.fill(pointers[k + 1], from, to);
  }
  return rowPtr;
}
