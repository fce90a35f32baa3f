import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import {
  Cut,
  Diagonal,
  Ell,
  Patch,
  Pattern,
  Piece,
  PieceKind,
  Run,
  VARYING,
} from '../../dist/backends/cpu/layout/format.js';
import { type SlicedLayout, sliceCsr } from '../../dist/backends/cpu/layout/slices.js';
import { gallery } from '../../dist/gallery/index.js';
import { arrayTypeOf } from '../../dist/matrix/dtype.js';
import { atOnce } from '../../dist/matrix/steps.js';
import type { CsrMatrix } from '../../dist/matrix/types.js';
import { CSR_RECIPES, diagonals, pattern, range } from '../conformance/matrices.js';
import { SCATTERED } from '../cpu/support.js';
import { forAll, uniform } from '../support/random.js';

type Entry = [row: number, col: number, value: number];

function layoutOf(A: CsrMatrix, chunks = 4): SlicedLayout {
  return atOnce(sliceCsr(A, chunks));
}

const csrBytes = (A: CsrMatrix) => A.rowPtr.byteLength + A.colIdx.byteLength + A.values.byteLength;

/** Reads a layout by the description in format.ts. */
class Reader {
  readonly words: Int32Array;
  private readonly values: Float32Array | Float64Array;
  private readonly size: number;

  constructor(
    private readonly A: CsrMatrix,
    private readonly layout: SlicedLayout,
  ) {
    const buffer = layout.bytes.slice().buffer;
    this.words = new Int32Array(buffer);
    this.values = new (arrayTypeOf(A.dtype))(buffer);
    this.size = A.values.BYTES_PER_ELEMENT;
  }

  record(offset: number, words: number, index = 0): Int32Array {
    return this.words.subarray(offset / 4 + index * words, offset / 4 + (index + 1) * words);
  }

  /** The entries of each chunk. */
  chunks(count: number): Entry[][] {
    const starts = this.record(this.layout.chunkStarts, count + 1);
    return range(count).map((chunk) =>
      range(starts[chunk + 1] - starts[chunk]).flatMap((k) =>
        this.piece(this.record(this.layout.pieces, Piece.Words, starts[chunk] + k)),
      ),
    );
  }

  stored(row: number, from = this.A.rowPtr[row], to = this.A.rowPtr[row + 1]): Entry[] {
    return range(to - from).map((k) => [row, this.A.colIdx[from + k], this.A.values[from + k]]);
  }

  private piece([kind, row, count, data, extra]: Int32Array): Entry[] {
    if (kind === PieceKind.Rows) return range(count).flatMap((i) => this.stored(row + i));
    if (kind === PieceKind.Segment) return this.stored(row, data, data + count);
    if (kind === PieceKind.Diagonals) return this.diagonals(row, count, data, extra);
    if (kind === PieceKind.Scattered) return this.scattered(row, data);
    return this.ell(row, count, data, extra, kind === PieceKind.NarrowEll ? Uint16Array : Int32Array);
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

  private diagonals(first: number, count: number, data: number, patchesAt: number): Entry[] {
    const entries: Entry[] = [];
    let values = 16 * Math.ceil((data + (4 * Run.Words * count) / 16) / 16);
    for (let row = first, run = 0; row < first + count; run++) {
      const [at, slices, patches] = this.record(data, Run.Words, run);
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
            const place = lanes & VARYING ? values + own + lane * this.size : start + 4 * Diagonal.Value;
            entries.push([row + lane, row + lane + offset, this.values[place / this.size]]);
          }
        }
      }
    }
    return entries;
  }

  private ell(first: number, count: number, data: number, base: number, Index: typeof Uint16Array | typeof Int32Array) {
    const [slices, leftovers, columnsAt, valuesAt] = this.record(data, Ell.Words);
    const widths = this.layout.bytes.subarray(data + 4 * Ell.Words);
    const rows = widths.subarray(slices);
    const owners = range(slices).flatMap((slice) => range(8 * widths[slice], (k) => rows[8 * slice + (k % 8)]));
    const columns = new Index(this.words.buffer as ArrayBuffer, columnsAt);
    const listed = [...owners, ...rows.subarray(count, count + leftovers)].map(
      (row, k): Entry => [first + row, base + columns[k], this.values[valuesAt / this.size + k]],
    );
    return [...listed, ...[...rows.subarray(8 * slices, count)].flatMap((row) => this.stored(first + row))];
  }
}

function expectFaithful(A: CsrMatrix): void {
  const layout = layoutOf(A);
  const reader = new Reader(A, layout);
  const found = reader.chunks(4).flat();
  found.sort((a, b) => a[0] - b[0] || a[1] - b[1]);
  const expected = range(A.rows).flatMap((row) => reader.stored(row));
  expect(found.length).toBe(expected.length);
  expect(expected.findIndex((entry, k) => String(entry) !== String(found[k]))).toBe(-1);
  expect(layout.bytes.length).toBeLessThanOrEqual(csrBytes(A) + 64);
}

describe.each(['f32', 'f64'] as const)('the sliced layout in %s', (dtype) => {
  test.each(Object.keys(CSR_RECIPES))('holds each entry once, in no more room than CSR, for %s', (name) => {
    expectFaithful(CSR_RECIPES[name](dtype));
  });

  test('does so for rows that are scattered over millions of columns, which it sorts by column', () => {
    const A = SCATTERED(dtype);
    expect(layoutOf(A).name).toBe('column-sorted');
    expectFaithful(A);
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
      expectFaithful(A);
    });
  });
});

describe('the sliced layout', () => {
  test.each([
    ['laplacian2d:50', 'diagonal-slices'],
    ['diffusion3d:20', 'diagonal-slices'],
    ['mesh2d:60', 'ell-slices'],
    ['wheel:500', 'merge-path'],
    ['wheel:20000', 'merge-path'],
    ['powerlaw:20000', 'merge-path'],
    ['laplacian2d:2', 'csr'],
  ])('of %s is %s', (name, layout) => {
    expect(layoutOf(gallery(name)).name).toBe(layout);
  });

  test('of a complex matrix is plain CSR', () => {
    expect(layoutOf(diagonals(600, 600, [-1, 0, 1])('c128')).name).toBe('csr');
  });

  test('of a constant stencil takes under a byte a row', () => {
    const A = gallery('laplacian3d:40');
    expect(layoutOf(A).bytes.length).toBeLessThan(A.rows);
  });

  test('of a grid has one run for a piece, with a patch for each row at an edge', () => {
    const A = gallery('laplacian2d:64');
    const reader = new Reader(A, layoutOf(A));
    const piece = reader.record(reader.layout.pieces, Piece.Words, 5);
    const run = reader.record(piece[Piece.Data], Run.Words);
    expect([run[Run.Slices], run[Run.Patches]]).toEqual([16, 8]);
  });

  test('of a mesh has 16-bit columns and no padding', () => {
    const A = gallery('mesh2d:100');
    expect(layoutOf(A).bytes.length).toBeLessThan(10 * A.colIdx.length + 2 * A.rows);
  });

  test('shares a row that holds half of the entries among chunks of like work', () => {
    const A = gallery('wheel:100000');
    const layout = layoutOf(A, 8);
    const reader = new Reader(A, layout);
    const share = (A.rows + A.colIdx.length) / 8;
    for (const entries of reader.chunks(8)) {
      const work = entries.length + new Set(entries.map(([row]) => row)).size;
      expect(Math.abs(work - share)).toBeLessThan(0.15 * share);
    }
    expect([...reader.record(layout.cuts, Cut.Words * layout.cutCount)]).toEqual([0, 0, layout.segmentCount]);
  });

  test('is built with pauses', () => {
    expect([...sliceCsr(gallery('laplacian2d:300'), 4)].length).toBeGreaterThan(4);
  });
});
