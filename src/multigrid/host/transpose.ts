/** Calls of `kernels/transpose.ts`. */
import { rangesOf, STEP_ELEMENTS, type Steps } from '../../matrix/steps.js';
import { accumulate, type HostCsr, type Ints, type Loop, type ScratchPool } from './scratch.js';

/** Rows from one up to another, the columns that they reach, and the address of a count for each of those. */
type Band = [from: number, to: number, firstColumn: number, endColumn: number, counts: number];

const BAND_WORDS = 5;
/** Enough that threads end at about the same time. */
const BANDS_PER_THREAD = 4;
const LEAST_BAND_ENTRIES = 2 ** 13;

const spanOf = ([, , first, end]: Band): number => Math.max(0, end - first);

function eachBand(scratch: ScratchPool, bands: readonly Band[]): { loop: Loop; table: Ints } {
  const table = scratch.ints(BAND_WORDS * bands.length);
  table.view().set(bands.flat());
  return { loop: { count: bands.length, perChunk: 1, tallies: scratch.ints(bands.length, 0) }, table };
}

/** As many as the threads can use, unless their counts would outnumber the entries, as for scattered columns. */
function* bandsOf(scratch: ScratchPool, A: HostCsr): Steps<Band[]> {
  const count = Math.min(BANDS_PER_THREAD * scratch.threads, Math.floor(A.entries / LEAST_BAND_ENTRIES));
  if (scratch.threads === 1 || count < 2) return [[0, A.rows, 0, A.cols, 0]];
  const ranges = [...rangesOf(A.rows, Math.ceil(A.rows / count))];
  const { loop, table } = eachBand(
    scratch,
    ranges.map(([from, to]) => [from, to, 0, 0, 0]),
  );
  yield* scratch.inParallel('spanColumns', loop, A, table);
  let bands = ranges.map((_, k) => [...table.view().subarray(k * BAND_WORDS, (k + 1) * BAND_WORDS)] as Band);
  scratch.free(loop.tallies, table);
  while (bands.reduce((sum, band) => sum + spanOf(band), 0) > A.entries + A.cols) {
    bands = [...rangesOf(bands.length, 2)].map(([first, end]) => {
      const [one, other] = [bands[first], bands[end - 1]];
      return [one[0], other[1], Math.min(one[2], other[2]), Math.max(one[3], other[3]), 0];
    });
  }
  return bands;
}

export function* transpose(scratch: ScratchPool, A: HostCsr): Steps<HostCsr> {
  const hasValues = A.values.length >= A.entries;
  const C = scratch[hasValues ? 'allocateMatrix' : 'allocatePattern'](A.cols, A.rows, A.entries);
  const bands = yield* bandsOf(scratch, A);
  const counts = bands.map((band) => scratch.ints(spanOf(band)));
  for (const [k, band] of bands.entries()) band[4] = counts[k].address;
  const { loop, table } = eachBand(scratch, bands);
  // A band is taken in slices, so that none lasts long.
  const slices = Math.max(1, Math.ceil((A.rows + A.entries) / bands.length / STEP_ELEMENTS));
  for (let slice = 0; slice < slices; slice++) yield* scratch.inParallel('countColumns', loop, A, table, slice, slices);
  const overColumns = scratch.loop(A.cols, A.entries / 4);
  yield* scratch.inParallel('sumCounts', overColumns, table, bands.length, C.rowPtr);
  accumulate(overColumns);
  yield* scratch.inParallel('sumPointers', overColumns, C.rowPtr);
  for (let slice = 0; slice < slices; slice++) {
    yield* scratch.inParallel('scatterColumns', loop, A, table, slice, slices, C, hasValues);
  }
  scratch.free(...counts, table, loop.tallies, overColumns.tallies);
  return C;
}
