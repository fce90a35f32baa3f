/**
 * The sums of slices that are stored as diagonals, for real types. Consecutive slices with one pattern form a run,
 * which is passed over once for each group of like diagonals. x is read with vector loads. A constant diagonal moves no
 * bytes of the matrix, and a varying one only its values.
 */

import { add, isSingle, loadOne, loadSplat, scale, storeOne, zero } from '../../../runtime/kernels/lanes';
import { DIAGONAL_SLICE_ROWS, Diagonal, Patch, Pattern, Piece, Run, VARYING } from '../layout/format';
import { word } from './job';
import { maskOf } from './masks';
import { accumulate, entriesBytes, loadEntries, loadEntry } from './product';
import { fill } from './vector';

const DIAGONAL_BYTES: usize = 4 * Diagonal.Words;

/** A pass over a paired piece takes about this many diagonals, each a stream. With 36, an EPYC took over twice as long. */
const MOST_IN_PASS: u32 = 12;

// @inline
function isRounded<S>(valueBytes: usize): bool {
  return !isSingle<S>() && valueBytes === 4;
}

/** Where diagonal k of a group of `count` meets x, if there is one. */
// @inline
function shifted<S>(x: usize, group: usize, k: u32, count: u32): usize {
  return k < count ? x + word(group + k * DIAGONAL_BYTES, Diagonal.Offset) * sizeof<S>() : 0;
}

// @inline
function constantOf<S>(group: usize, k: u32, count: u32): v128 {
  return k < count ? loadSplat<S>(group + k * DIAGONAL_BYTES + 4 * Diagonal.Value) : zero();
}

/** Terms are added in pairs, because a long chain of dependent additions fills the processor's queue. */
// @inline
function twoTerms<S>(a: v128, x: usize, b: v128, y: usize, both: bool): v128 {
  const product = scale<S>(a, v128.load(x));
  return both ? add<S>(product, scale<S>(b, v128.load(y))) : product;
}

/** Up to 7 whole, constant diagonals: as many as fit in registers. The first group of a run overwrites `out`. */
// @inline
function constantPass<S>(group: usize, count: u32, first: bool, x: usize, out: usize, bytes: usize): void {
  const c0 = constantOf<S>(group, 0, count);
  const c1 = constantOf<S>(group, 1, count);
  const c2 = constantOf<S>(group, 2, count);
  const c3 = constantOf<S>(group, 3, count);
  const c4 = constantOf<S>(group, 4, count);
  const c5 = constantOf<S>(group, 5, count);
  const c6 = constantOf<S>(group, 6, count);
  let x0 = shifted<S>(x, group, 0, count);
  let x1 = shifted<S>(x, group, 1, count);
  let x2 = shifted<S>(x, group, 2, count);
  let x3 = shifted<S>(x, group, 3, count);
  let x4 = shifted<S>(x, group, 4, count);
  let x5 = shifted<S>(x, group, 5, count);
  let x6 = shifted<S>(x, group, 6, count);
  const end = out + bytes;
  do {
    // @unroll
    for (let i: usize = 0; i < 64; i += 16) {
      let sum = scale<S>(c0, v128.load(x0 + i));
      if (count > 1) sum = add<S>(sum, twoTerms<S>(c1, x1 + i, c2, x2 + i, count > 2));
      if (count > 3) {
        const rest = twoTerms<S>(c3, x3 + i, c4, x4 + i, count > 4);
        sum = add<S>(sum, count > 5 ? add<S>(rest, twoTerms<S>(c5, x5 + i, c6, x6 + i, count > 6)) : rest);
      }
      v128.store(out + i, first ? sum : add<S>(v128.load(out + i), sum));
    }
    x0 += 64;
    x1 += 64;
    x2 += 64;
    x3 += 64;
    x4 += 64;
    x5 += 64;
    x6 += 64;
    out += 64;
  } while (out < end);
}

// @inline
function addTerm<S, V>(sum: v128, values: usize, x: usize, vector: usize): v128 {
  return accumulate<S>(sum, loadEntries<S, V>(values + vector * entriesBytes<S, V>()), v128.load(x + vector * 16));
}

/**
 * Whole, varying diagonals. The sums of a slice stay in registers, so its values are read in the order they are stored.
 * They are `stride` bytes from those of the next slice. The first pass of a run overwrites `out`.
 */
function varyingPass<S, V>(
  group: usize,
  count: u32,
  first: bool,
  x: usize,
  out: usize,
  bytes: usize,
  values: usize,
  stride: usize,
): void {
  const sliceBytes: usize = DIAGONAL_SLICE_ROWS * sizeof<S>();
  const wide = sliceBytes > 64;
  const last = group + count * DIAGONAL_BYTES;
  for (const end = out + bytes; out < end; out += sliceBytes, x += sliceBytes, values += stride) {
    let s0 = zero();
    let s1 = zero();
    let s2 = zero();
    let s3 = zero();
    let s4 = zero();
    let s5 = zero();
    let s6 = zero();
    let s7 = zero();
    if (!first) {
      s0 = v128.load(out);
      s1 = v128.load(out + 16);
      s2 = v128.load(out + 32);
      s3 = v128.load(out + 48);
      if (wide) {
        s4 = v128.load(out + 64);
        s5 = v128.load(out + 80);
        s6 = v128.load(out + 96);
        s7 = v128.load(out + 112);
      }
    }
    for (let diagonal = group; diagonal < last; diagonal += DIAGONAL_BYTES) {
      const own = values + word(diagonal, Diagonal.Value);
      const at = shifted<S>(x, diagonal, 0, 1);
      s0 = addTerm<S, V>(s0, own, at, 0);
      s1 = addTerm<S, V>(s1, own, at, 1);
      s2 = addTerm<S, V>(s2, own, at, 2);
      s3 = addTerm<S, V>(s3, own, at, 3);
      if (!wide) continue;
      s4 = addTerm<S, V>(s4, own, at, 4);
      s5 = addTerm<S, V>(s5, own, at, 5);
      s6 = addTerm<S, V>(s6, own, at, 6);
      s7 = addTerm<S, V>(s7, own, at, 7);
    }
    v128.store(out, s0);
    v128.store(out + 16, s1);
    v128.store(out + 32, s2);
    v128.store(out + 48, s3);
    if (!wide) continue;
    v128.store(out + 64, s4);
    v128.store(out + 80, s5);
    v128.store(out + 96, s6);
    v128.store(out + 112, s7);
  }
}

/** The mask of the vector that is `i` bytes into a slice. */
// @inline
function maskAt<S>(lanes: u32, i: u32): v128 {
  return v128.load(isSingle<S>() ? maskOf<S>(lanes >> (i / 4)) : maskOf<S>(lanes >> (4 * (i / 32))) + (i % 32));
}

/** A diagonal that some rows lack. The product is masked, so a NaN in x or in A never reaches those rows. */
// @inline
function maskedPass<S, V>(
  diagonal: usize,
  varying: bool,
  x: usize,
  out: usize,
  bytes: usize,
  values: usize,
  stride: usize,
): void {
  const sliceBytes: usize = DIAGONAL_SLICE_ROWS * sizeof<S>();
  const lanes = word(diagonal, Diagonal.Lanes);
  const constant = constantOf<S>(diagonal, 0, varying ? 0 : 1);
  const end = out + bytes;
  x = shifted<S>(x, diagonal, 0, 1);
  values += word(diagonal, Diagonal.Value);
  do {
    // @unroll
    for (let i: usize = 0; i < 128; i += 16) {
      if (i < sliceBytes) {
        const product = scale<S>(
          varying ? loadEntries<S, V>(values + (i / 16) * entriesBytes<S, V>()) : constant,
          v128.load(x + i),
        );
        v128.store(out + i, add<S>(v128.load(out + i), v128.and(product, maskAt<S>(lanes, i))));
      }
    }
    x += sliceBytes;
    values += stride;
    out += sliceBytes;
  } while (out < end);
}

/** Returns how many diagonals it took. */
// @inline
function firstPass<S>(group: usize, constants: u32, x: usize, out: usize, bytes: usize): u32 {
  switch (constants) {
    case 0:
      fill<S>(out, zero(), bytes);
      return 0;
    case 1:
      constantPass<S>(group, 1, true, x, out, bytes);
      return 1;
    case 2:
      constantPass<S>(group, 2, true, x, out, bytes);
      return 2;
    case 3:
      constantPass<S>(group, 3, true, x, out, bytes);
      return 3;
    case 4:
      constantPass<S>(group, 4, true, x, out, bytes);
      return 4;
    case 5:
      constantPass<S>(group, 5, true, x, out, bytes);
      return 5;
    case 6:
      constantPass<S>(group, 6, true, x, out, bytes);
      return 6;
    default:
      constantPass<S>(group, 7, true, x, out, bytes);
      return 7;
  }
}

function laterConstants<S>(group: usize, count: u32, x: usize, out: usize, bytes: usize): void {
  for (; count >= 4; count -= 4, group += 4 * DIAGONAL_BYTES) constantPass<S>(group, 4, false, x, out, bytes);
  for (; count > 0; count--, group += DIAGONAL_BYTES) constantPass<S>(group, 1, false, x, out, bytes);
}

/** Overwrites the sums of rows into which the passes have added terms that they lack. `stride` is 0 if none varies. */
// @inline
function patchPass<S>(
  patch: usize,
  end: usize,
  group: usize,
  x: usize,
  out: usize,
  values: usize,
  stride: usize,
  valueBytes: usize,
): void {
  for (; patch < end; patch += 4 * Patch.Words) {
    const row = word(patch, Patch.Row);
    const own = values + (row / DIAGONAL_SLICE_ROWS) * stride + (row % DIAGONAL_SLICE_ROWS) * valueBytes;
    const xAt = x + row * sizeof<S>();
    let sum = zero();
    let left = word(patch, Patch.Diagonals);
    for (let diagonal = group; left !== 0; left >>= 1, diagonal += DIAGONAL_BYTES) {
      if (!(left & 1)) continue;
      const varying = stride !== 0 && (word(diagonal, Diagonal.Lanes) & VARYING) !== 0;
      const at = own + word(diagonal, Diagonal.Value);
      let value = constantOf<S>(diagonal, 0, 1);
      if (varying) value = isRounded<S>(valueBytes) ? loadEntry<S, f32>(at) : loadOne<S>(at);
      sum = add<S>(sum, scale<S>(value, loadOne<S>(shifted<S>(xAt, diagonal, 0, 1))));
    }
    storeOne<S>(out + row * sizeof<S>(), sum);
  }
}

/** The same for up to 7 constant diagonals, which stay in registers. */
function patchSmallStencil<S>(patch: usize, end: usize, group: usize, count: u32, x: usize, out: usize): void {
  const c0 = constantOf<S>(group, 0, count);
  const c1 = constantOf<S>(group, 1, count);
  const c2 = constantOf<S>(group, 2, count);
  const c3 = constantOf<S>(group, 3, count);
  const c4 = constantOf<S>(group, 4, count);
  const c5 = constantOf<S>(group, 5, count);
  const c6 = constantOf<S>(group, 6, count);
  const x0 = shifted<S>(x, group, 0, count);
  const x1 = shifted<S>(x, group, 1, count);
  const x2 = shifted<S>(x, group, 2, count);
  const x3 = shifted<S>(x, group, 3, count);
  const x4 = shifted<S>(x, group, 4, count);
  const x5 = shifted<S>(x, group, 5, count);
  const x6 = shifted<S>(x, group, 6, count);
  for (; patch < end; patch += 4 * Patch.Words) {
    const at = word(patch, Patch.Row) * sizeof<S>();
    const present = word(patch, Patch.Diagonals);
    let sum = zero();
    if (present & 1) sum = add<S>(sum, scale<S>(c0, loadOne<S>(x0 + at)));
    if (present & 2) sum = add<S>(sum, scale<S>(c1, loadOne<S>(x1 + at)));
    if (present & 4) sum = add<S>(sum, scale<S>(c2, loadOne<S>(x2 + at)));
    if (present & 8) sum = add<S>(sum, scale<S>(c3, loadOne<S>(x3 + at)));
    if (present & 16) sum = add<S>(sum, scale<S>(c4, loadOne<S>(x4 + at)));
    if (present & 32) sum = add<S>(sum, scale<S>(c5, loadOne<S>(x5 + at)));
    if (present & 64) sum = add<S>(sum, scale<S>(c6, loadOne<S>(x6 + at)));
    storeOne<S>(out + at, sum);
  }
}

/** Constant stencils get a loop without the test for varying values, which made their CG up to 11% faster. */
function patchRows<S>(
  patch: usize,
  end: usize,
  group: usize,
  x: usize,
  out: usize,
  values: usize,
  stride: usize,
  valueBytes: usize,
): void {
  if (stride === 0) patchPass<S>(patch, end, group, x, out, 0, 0, 0);
  else patchPass<S>(patch, end, group, x, out, values, stride, valueBytes);
}

/** The sums of a paired piece. `x` and `out` point at the values of its first row. */
export function pairedSums<S>(layout: usize, piece: usize, x: usize, out: usize): void {
  const values = layout + word(piece, Piece.Row) * sizeof<S>();
  const bytes = word(piece, Piece.Count) * sizeof<S>();
  const count = word(layout, Pattern.Varying);
  const passes = (count + MOST_IN_PASS - 1) / MOST_IN_PASS;
  for (let pass: u32 = 0, from: u32 = 0; pass < passes; pass++) {
    // A pass ends after the second diagonal of a pair.
    const to = ((count * (pass + 1)) / passes) | 1;
    const group = layout + 4 * Pattern.Words + from * DIAGONAL_BYTES;
    varyingPass<S, S>(group, to - from, pass === 0, x, out, bytes, values, DIAGONAL_SLICE_ROWS * sizeof<S>());
    from = to;
  }
}

/** `x` and `out` point at the values of the piece's first row. A value that varies takes `valueBytes`. */
export function diagonalSums<S>(layout: usize, piece: usize, x: usize, out: usize, valueBytes: usize): void {
  const rows = word(piece, Piece.Count);
  const data = layout + word(piece, Piece.Data);
  let table = data;
  let patch = layout + word(piece, Piece.Extra);
  let values = (table + 4 * Run.Words * (rows / DIAGONAL_SLICE_ROWS) + 15) & ~15;
  for (const last = out + rows * sizeof<S>(); out < last; table += 4 * Run.Words) {
    const slices = word(table, Run.Slices);
    const bytes = slices * DIAGONAL_SLICE_ROWS * sizeof<S>();
    const pattern = data + word(table, Run.Pattern);
    const constants = word(pattern, Pattern.Constants);
    let diagonal = pattern + 4 * Pattern.Words;
    const varying = word(pattern, Pattern.Varying);
    const stride = word(pattern, Pattern.ValueBytes);

    if (constants > 0 || varying === 0) {
      const taken = firstPass<S>(diagonal, constants, x, out, bytes);
      if (taken < constants) laterConstants<S>(diagonal + taken * DIAGONAL_BYTES, constants - taken, x, out, bytes);
      diagonal += constants * DIAGONAL_BYTES;
    }
    if (varying > 0) {
      if (isRounded<S>(valueBytes))
        varyingPass<S, f32>(diagonal, varying, constants === 0, x, out, bytes, values, stride);
      else varyingPass<S, S>(diagonal, varying, constants === 0, x, out, bytes, values, stride);
    }
    diagonal += varying * DIAGONAL_BYTES;
    for (
      const end = diagonal + word(pattern, Pattern.Masked) * DIAGONAL_BYTES;
      diagonal < end;
      diagonal += DIAGONAL_BYTES
    ) {
      if (!(word(diagonal, Diagonal.Lanes) & VARYING)) maskedPass<S, S>(diagonal, false, x, out, bytes, values, stride);
      else if (isRounded<S>(valueBytes)) maskedPass<S, f32>(diagonal, true, x, out, bytes, values, stride);
      else maskedPass<S, S>(diagonal, true, x, out, bytes, values, stride);
    }
    const patchBytes = 4 * Patch.Words * word(table, Run.Patches);
    if (patchBytes > 0) {
      const group = pattern + 4 * Pattern.Words;
      const count = constants + word(pattern, Pattern.Masked);
      if (stride === 0 && count <= 7) patchSmallStencil<S>(patch, patch + patchBytes, group, count, x, out);
      else patchRows<S>(patch, patch + patchBytes, group, x, out, values, stride, valueBytes);
    }
    patch += patchBytes;
    x += bytes;
    out += bytes;
    values += slices * stride;
  }
}
