import fc from 'fast-check';
import { afterAll, describe, expect, test } from 'vitest';
import { openCpu } from '../../dist/backends/cpu/index.js';
import {
  Cut,
  Diagonal,
  Ell,
  Patch,
  Pattern,
  Piece,
  PieceKind,
  ROUNDED,
  Run,
  VARYING,
} from '../../dist/backends/cpu/layout/format.js';
import type { CpuMatrix } from '../../dist/backends/cpu/resident.js';
import type { UploadOptions } from '../../dist/device/contract.js';
import { add, fromTriplets, gallery, toCsr, transpose } from '../../dist/index.js';
import { arrayTypeOf } from '../../dist/matrix/dtype.js';
import type { CsrMatrix } from '../../dist/matrix/types.js';
import { CSR_RECIPES, diagonals, pattern, range } from '../conformance/matrices.js';
import { SCATTERED } from '../cpu/support.js';
import { product } from '../solve/systems.js';
import { forAll, randomVector, uniform } from '../support/random.js';

type Reals = Float32Array | Float64Array;
type Entry = [row: number, col: number, value: number];

const backend = await openCpu({ threads: 3 });
afterAll(() => backend.dispose());

/** A copy of what an upload has made. */
async function layoutOf(A: CsrMatrix, options?: UploadOptions) {
  const resident = (await backend.upload(A, options)) as CpuMatrix;
  const { description, chunks } = resident.operand(false, 1);
  const read = async <T extends ArrayBufferView>(address = 0, into: T): Promise<T> => {
    await backend.read({ address, bytes: into.byteLength }, 0, into);
    return into;
  };
  const starts = await read(description.ChunkStarts, new Int32Array(chunks + 1));
  const { length } = resident.values;
  const layout = {
    name: resident.layout,
    starts,
    pieces: await read(description.Pieces, new Int32Array(Piece.Words * starts[chunks])),
    cuts: await read(description.Cuts, new Int32Array(Cut.Words * (description.CutCount ?? 0))),
    bytes: await read(description.Layout, new Uint8Array(resident.slicedBytes)),
    colIdx: await read(description.ColIdx, new Int32Array(length)),
    values: await read(description.Values, A.values.slice(0, length)),
    segmentCount: description.Partials,
  };
  resident.dispose();
  return layout;
}

type SlicedLayout = Awaited<ReturnType<typeof layoutOf>>;

const csrBytes = (A: CsrMatrix) => A.rowPtr.byteLength + A.colIdx.byteLength + A.values.byteLength;

/** Reads a layout by the description in format.ts. */
class Reader {
  readonly words: Int32Array;
  private readonly values: Float32Array | Float64Array;
  private readonly size: number;
  private readonly singles: Float32Array;

  constructor(
    private readonly A: CsrMatrix,
    readonly layout: SlicedLayout,
  ) {
    const buffer = layout.bytes.slice().buffer;
    this.words = new Int32Array(buffer);
    this.values = new (arrayTypeOf(A.dtype))(buffer);
    this.singles = new Float32Array(buffer);
    this.size = A.values.BYTES_PER_ELEMENT;
  }

  record(offset: number, words: number, index = 0): Int32Array {
    return this.words.subarray(offset / 4 + index * words, offset / 4 + (index + 1) * words);
  }

  /** The entries of each chunk. */
  chunks(): Entry[][] {
    const { starts, pieces } = this.layout;
    return range(starts.length - 1).map((chunk) =>
      range(starts[chunk + 1] - starts[chunk]).flatMap((k) =>
        this.piece(pieces.subarray(Piece.Words * (starts[chunk] + k))),
      ),
    );
  }

  private stored(row: number, from = this.A.rowPtr[row], to = this.A.rowPtr[row + 1]): Entry[] {
    return range(to - from).map((k) => [row, this.layout.colIdx[from + k], this.layout.values[from + k]]);
  }

  private piece([code, row, count, data, extra]: Int32Array): Entry[] {
    const [kind, values] = [code % ROUNDED, code < ROUNDED ? this.values : this.singles];
    if (kind === PieceKind.Rows) return range(count).flatMap((i) => this.stored(row + i));
    if (kind === PieceKind.Segment) return this.stored(row, data, data + count);
    if (kind === PieceKind.Diagonals) return this.diagonals(row, count, data, extra, values);
    if (kind === PieceKind.Paired) return this.paired(row, count);
    if (kind === PieceKind.Scattered) return this.scattered(row, data);
    return this.ell(row, count, data, extra, kind === PieceKind.NarrowEll ? Uint16Array : Int32Array, values);
  }

  /** Zeros stand for no entry. */
  private paired(first: number, count: number): Entry[] {
    return range(this.words[Pattern.Varying]).flatMap((k) => {
      const [offset, , own] = this.record(4 * Pattern.Words, Diagonal.Words, k);
      const entries = range(count).map(
        (i): Entry => [first + i, first + i + offset, this.values[own / this.size + first + i]],
      );
      return entries.filter(([, , value]) => value !== 0);
    });
  }

  private scattered(first: number, data: number): Entry[] {
    const ends = this.record(data, Math.ceil(this.A.cols / 65_536));
    const places = this.record(data + 16 * Math.ceil(ends.length / 4), ends[ends.length - 1]);
    const values = this.values.subarray((places.byteOffset + 16 * Math.ceil(places.length / 4)) / this.size);
    return range(places.length).map((k) => {
      const panel = ends.findIndex((end) => k < end);
      return [first + (places[k] >>> 16), 65_536 * panel + (places[k] & 0xffff), values[k]];
    });
  }

  private diagonals(first: number, count: number, data: number, patchesAt: number, varying: Reals): Entry[] {
    const entries: Entry[] = [];
    let values = 16 * Math.ceil((data + (4 * Run.Words * count) / 16) / 16);
    for (let row = first, run = 0; row < first + count; run++) {
      const [offset, slices, patches] = this.record(data, Run.Words, run);
      const at = data + offset;
      const patched = new Map(
        range(patches)
          .map((k) => this.record(patchesAt, Patch.Words, k))
          .map(([i, present]) => [row + i, present]),
      );
      patchesAt += 4 * Patch.Words * patches;
      const header = this.record(at, Pattern.Words);
      const total = header[Pattern.Constants] + header[Pattern.Varying] + header[Pattern.Masked];
      for (let slice = 0; slice < slices; slice++, row += 16, values += header[Pattern.ValueBytes]) {
        for (const k of range(total)) {
          const start = at + 4 * (Pattern.Words + k * Diagonal.Words);
          const [offset, lanes, own] = this.record(start, Diagonal.Words);
          for (const lane of range(16).filter((bit) => (lanes >> bit) & 1)) {
            if (!(((patched.get(row + lane) ?? -1) >> k) & 1)) continue;
            const value =
              lanes & VARYING
                ? varying[(values + own) / varying.BYTES_PER_ELEMENT + lane]
                : this.values[(start + 4 * Diagonal.Value) / this.size];
            entries.push([row + lane, row + lane + offset, value]);
          }
        }
      }
    }
    return entries;
  }

  private ell(
    first: number,
    count: number,
    data: number,
    base: number,
    Index: typeof Uint16Array | typeof Int32Array,
    values: Reals,
  ): Entry[] {
    const [slices, leftovers, lengthsAt, columnsAt, valuesAt] = this.record(data, Ell.Words);
    const widths = this.layout.bytes.subarray(data + 4 * Ell.Words);
    const rows = widths.subarray(slices);
    const buffer = this.words.buffer as ArrayBuffer;
    const [lengths, columns] = [new Uint16Array(buffer, data + lengthsAt), new Index(buffer, data + columnsAt)];
    return [
      ...range(slices).flatMap((slice) => range(8 * widths[slice], (k) => rows[8 * slice + (k % 8)])),
      ...range(count - 8 * slices).flatMap((k) => range(lengths[k], () => rows[8 * slices + k])),
      ...rows.subarray(count, count + leftovers),
    ].map((row, k) => [first + row, base + columns[k], values[(data + valuesAt) / values.BYTES_PER_ELEMENT + k]]);
  }
}

/** With `mayRound`, returns how many values were rounded. */
async function expectFaithful(A: CsrMatrix, options: UploadOptions = {}): Promise<number> {
  const layout = await layoutOf(A, options);
  const found = new Reader(A, layout).chunks().flat();
  found.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  expect(found.length).toBe(A.colIdx.length);
  const isRight = ([row, col, value]: Entry, k: number) =>
    k >= A.rowPtr[row] &&
    k < A.rowPtr[row + 1] &&
    col === A.colIdx[k] &&
    Math.abs(value - A.values[k]) <= (options.mayRound ? 2 ** -24 * Math.abs(A.values[k]) : 0);
  expect(found.findIndex((entry, k) => !isRight(entry, k))).toBe(-1);
  if (!options.productsOnly) expect(layout.bytes.length).toBeLessThanOrEqual(csrBytes(A));
  return found.filter(([, , value], k) => value !== A.values[k]).length;
}

describe.each(['f32', 'f64'] as const)('the sliced layout in %s', (dtype) => {
  test.each(Object.keys(CSR_RECIPES))('holds each entry once, in no more room than CSR, for %s', async (name) => {
    await expectFaithful(CSR_RECIPES[name](dtype));
  });

  test('does so for rows that are scattered over millions of columns, which it sorts by column', async () => {
    const A = SCATTERED(dtype);
    expect((await layoutOf(A)).name).toBe('column-sorted');
    await expectFaithful(A);
  });

  test('does so for any mixture of bands, holes and scattered entries', async () => {
    const offsets = fc.uniqueArray(fc.integer({ min: -40, max: 40 }), { maxLength: 12 });
    const chance = fc.constantFrom(0, 0.02, 0.3);
    await forAll(40, fc.tuple(fc.nat(700), offsets, chance, chance, fc.boolean()), async (drawn) => {
      const [rows, band, holes, strays, constant] = drawn;
      const next = uniform(rows);
      const A = pattern(rows, rows, (row) => {
        const kept = band.map((offset) => row + offset).filter((col) => col >= 0 && col < rows && next() >= holes);
        return [...new Set(next() < strays ? [...kept, Math.floor(next() * rows)] : kept)].sort((a, b) => a - b);
      })(dtype);
      if (constant) A.values.fill(0.5);
      await expectFaithful(A);
      await expectFaithful(A, { productsOnly: true });
    });
  });
});

async function productOn(
  device: typeof backend,
  A: CsrMatrix,
  x: Reals,
  options?: UploadOptions,
  withDot = false,
): Promise<Reals> {
  const resident = await device.upload(A, options);
  const [input, output] = [0, 1].map(() => ({ block: device.allocate(x.byteLength), dtype: A.dtype, length: A.rows }));
  device.write(input.block, 0, x);
  const dot = withDot ? { block: device.allocate(16), offset: 0 } : undefined;
  device.submit([{ kind: 'product', matrix: resident, x: input, y: output, alpha: 1, beta: 0, dot }]);
  const y = x.slice();
  await device.read(output.block, 0, y);
  return y;
}

describe.each([
  ['f32', 'a grid', 1e-6, () => gallery('diffusion3d:35')],
  [
    'f64',
    'a band of several passes',
    1e-14,
    () =>
      diagonals(
        4096,
        4096,
        range(21, (k) => 3 * k),
      )('f64'),
  ],
] as const)('paired diagonals in %s, of %s,', (dtype, _, tolerance, make) => {
  const half = toCsr(make(), { dtype });
  half.values.set(randomVector(dtype, half.values.length, 1));
  const A = add(half, transpose(half));
  const x = randomVector(dtype, A.rows, 2);
  const middle = A.rows >> 1;

  async function expectProduct(B: CsrMatrix, v: Reals, layout = 'paired-diagonals'): Promise<void> {
    const { name: found, bytes } = await layoutOf(B);
    expect([found, bytes.length <= csrBytes(B)]).toEqual([layout, true]);
    const expected = product(B, v);
    const terms = product({ ...B, values: B.values.map(Math.abs) }, v.map(Math.abs));
    const isRight = (value: number, i: number) =>
      Number.isFinite(expected[i])
        ? Math.abs(value - expected[i]) <= tolerance * terms[i]
        : Object.is(value, expected[i]);
    for (const withDot of [false, true]) {
      const y = await productOn(backend, B, v, undefined, withDot);
      expect(y.findIndex((value, i) => !isRight(value, i))).toBe(-1);
    }
  }

  test('give the product, with the same bits on one thread', async () => {
    await expectProduct(A, x);
    const alone = await openCpu({ threads: 1 });
    const [y, expected] = [await productOn(alone, A, x), await productOn(backend, A, x)];
    alone.dispose();
    expect(y.findIndex((value, i) => value !== expected[i])).toBe(-1);
  });

  test('keep a NaN in x from the rows that have no entry for it', async () => {
    await expectProduct(
      A,
      x.map((value, i) => (i % 997 === 340 ? Number.NaN : value)),
    );
  });

  test.each([
    ['has another value than its mirror image', middle, A.colIdx[A.rowPtr[middle]]],
    ['is above the diagonal with such a value', middle, A.colIdx[A.rowPtr[middle + 1] - 1]],
    ['lies on another diagonal below', middle, middle - 77],
    ['lies on another diagonal above', middle, middle + 77],
  ])('leave out the piece with an entry that %s', async (_, i, j) => {
    const stray = fromTriplets({ rows: A.rows, cols: A.cols, rowIdx: [i], colIdx: [j], values: [5], dtype });
    await expectProduct(add(A, stray), x);
  });

  test('are given up if most pieces have such an entry', async () => {
    const rowIdx = range(A.rows >> 7).map((k) => 128 * k + 100);
    const strays = { rowIdx, colIdx: rowIdx.map((i) => i - 1), values: rowIdx.map(() => 5) };
    await expectProduct(add(A, fromTriplets({ rows: A.rows, cols: A.cols, ...strays, dtype })), x, 'diagonal-slices');
  });
});

describe('the sliced layout', () => {
  test('of a symmetric grid holds each entry once, in under half the room of CSR', async () => {
    const A = gallery('diffusion2d:165');
    await expectFaithful(A);
    expect((await layoutOf(A)).bytes.length).toBeLessThan(0.5 * csrBytes(A));
  });

  test.each([
    ['laplacian2d:50', 'diagonal-slices'],
    ['diffusion3d:20', 'diagonal-slices'],
    ['laplacian2d:170', 'diagonal-slices'],
    ['mesh2d:60', 'ell-slices'],
    ['wheel:500', 'merge-path'],
    ['wheel:20000', 'merge-path'],
    ['powerlaw:20000', 'merge-path'],
    ['laplacian2d:2', 'csr'],
  ])('of %s is %s', async (name, layout) => {
    expect((await layoutOf(gallery(name))).name).toBe(layout);
  });

  test('of a complex matrix is plain CSR', async () => {
    expect((await layoutOf(diagonals(600, 600, [-1, 0, 1])('c128'))).name).toBe('csr');
  });

  test('of a constant stencil takes under a byte a row', async () => {
    const A = gallery('laplacian3d:40');
    expect((await layoutOf(A)).bytes.length).toBeLessThan(A.rows);
  });

  test('of a grid has one run for a piece, with a patch for each row at an edge', async () => {
    const A = gallery('laplacian2d:64');
    const reader = new Reader(A, await layoutOf(A));
    const run = reader.record(reader.layout.pieces[5 * Piece.Words + Piece.Data], Run.Words);
    expect([run[Run.Slices], run[Run.Patches]]).toEqual([16, 8]);
  });

  test('of a mesh has 16-bit columns and no padding', async () => {
    const A = gallery('mesh2d:100');
    expect((await layoutOf(A)).bytes.length).toBeLessThan(10 * A.colIdx.length + 2 * A.rows);
  });

  test.each(['diffusion3d:26', 'mesh2d:125'])('of %s may round its values, but none out of range', async (name) => {
    const A = gallery(name);
    [A.values[9000], A.values[70_001]] = [1e-42, -1e39];
    const options = { productsOnly: true, mayRound: true };
    expect(await expectFaithful(A, options)).toBeGreaterThan(0.9 * A.values.length);

    const x = randomVector('f64', A.rows, 1);
    const [y, expected] = [await productOn(backend, A, x, options), product(A, x)];
    const terms = product({ ...A, values: A.values.map(Math.abs) }, x.map(Math.abs));
    expect(y.findIndex((value, i) => !(Math.abs(value - expected[i]) <= 2 ** -23 * terms[i]))).toBe(-1);
  });

  test('shares a row that holds half of the entries among chunks of like work', async () => {
    const A = gallery('wheel:100000');
    const layout = await layoutOf(A);
    const chunks = new Reader(A, layout).chunks();
    const share = (A.rows + A.colIdx.length) / chunks.length;
    for (const entries of chunks) {
      const work = entries.length + new Set(entries.map(([row]) => row)).size;
      expect(Math.abs(work - share)).toBeLessThan(0.3 * share);
    }
    expect([...layout.cuts]).toEqual([0, 0, layout.segmentCount]);
  });
});
