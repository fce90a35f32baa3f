/**
 * Gram-Schmidt over the vectors of a basis. A chunk goes through its rows in tiles that stay in the L2 cache, so a
 * vector that is both subtracted and projected on comes from memory once.
 */

import {
  add,
  type c128,
  get,
  im,
  isComplex,
  narrow,
  pair,
  put,
  re,
  signedTimes,
  signsFor,
  subtract,
  times,
  widen,
  zero,
} from '../../../runtime/kernels/lanes';
import { PROJECTIONS_AT, Word } from '../abi';
import { word } from './job';
import { combine, dot, fill, Squares } from './vector';

/** Tiles of 4 KiB were 12% slower: memory is fastest in long streams. */
const TILE_BYTES: usize = 16384;

/** The whole number in the slot that a word of the command names, or 0 if it names none. */
// @inline
export function wholeNumber(command: usize, index: i32): i32 {
  return word(command, index) ? (load<f64>(word(command, index)) as i32) : 0;
}

// @inline
function coordinates(command: usize, table: i32, row: i32): usize {
  return word(command, table) + 16 * wholeNumber(command, row) * word(command, Word.BasisSize);
}

/** A chunk's parts of the projections. */
// @inline
function projectionsOf(command: usize, chunk: u32): usize {
  return PROJECTIONS_AT + 16 * chunk * word(command, Word.BasisSize);
}

// @inline
function subtractFourAt<S>(w: usize, v: usize, stride: usize, a: v128, b: v128, c: v128, d: v128, whole: bool): void {
  const low = add<S>(times<S>(a, get<S>(v, whole)), times<S>(b, get<S>(v + stride, whole)));
  const high = add<S>(times<S>(c, get<S>(v + 2 * stride, whole)), times<S>(d, get<S>(v + 3 * stride, whole)));
  put<S>(w, subtract<S>(get<S>(w, whole), add<S>(low, high)), whole);
}

/** Subtracts multiples of four vectors, or of eight. */
// @inline
function subtractSome<S>(w: usize, v: usize, stride: usize, coefficients: usize, bytes: usize, eight: bool): void {
  const a = narrow<S>(v128.load(coefficients));
  const b = narrow<S>(v128.load(coefficients + 16));
  const c = narrow<S>(v128.load(coefficients + 32));
  const d = narrow<S>(v128.load(coefficients + 48));
  const e = eight ? narrow<S>(v128.load(coefficients + 64)) : a;
  const f = eight ? narrow<S>(v128.load(coefficients + 80)) : a;
  const g = eight ? narrow<S>(v128.load(coefficients + 96)) : a;
  const h = eight ? narrow<S>(v128.load(coefficients + 112)) : a;
  const later = v + 4 * stride;
  let i: usize = 0;
  for (; i + 32 <= bytes; i += 32) {
    // @unroll
    for (let k: usize = 0; k < 32; k += 16) {
      subtractFourAt<S>(w + i + k, v + i + k, stride, a, b, c, d, true);
      if (eight) subtractFourAt<S>(w + i + k, later + i + k, stride, e, f, g, h, true);
    }
  }
  for (; i < bytes; i += sizeof<S>()) {
    subtractFourAt<S>(w + i, v + i, stride, a, b, c, d, false);
    if (eight) subtractFourAt<S>(w + i, later + i, stride, e, f, g, h, false);
  }
}

function subtractAll<S>(w: usize, v: usize, stride: usize, coefficients: usize, count: i32, bytes: usize): void {
  let j = 0;
  for (; j + 8 <= count; j += 8) subtractSome<S>(w, v + j * stride, stride, coefficients + 16 * j, bytes, true);
  for (; j + 4 <= count; j += 4) subtractSome<S>(w, v + j * stride, stride, coefficients + 16 * j, bytes, false);
  for (; j < count; j++) {
    const factor = narrow<S>(f64x2.neg(v128.load(coefficients + 16 * j)));
    combine<S>(w, factor, v + j * stride, narrow<S>(pair(1, 0)), w, 0, bytes, Squares.None);
  }
}

// @inline
function addInner<S>(sum: v128, v: usize, low: v128, high: v128): v128 {
  const signs = signsFor<S>(true);
  return add<S>(sum, add<S>(signedTimes<S>(v128.load(v), low, signs), signedTimes<S>(v128.load(v + 16), high, signs)));
}

// @inline
function addTo<S>(projection: usize, sum: v128): void {
  const wide = widen<S>(sum);
  v128.store(projection, f64x2.add(v128.load(projection), isComplex<S>() ? wide : pair(re(wide) + im(wide), 0)));
}

function addFourTo<S>(projections: usize, a: v128, b: v128, c: v128, d: v128): void {
  addTo<S>(projections, a);
  addTo<S>(projections + 16, b);
  addTo<S>(projections + 32, c);
  addTo<S>(projections + 48, d);
}

/** Four vectors, or eight, share the loads of w, and a core fetches more streams faster. `bytes` is whole steps. */
// @inline
function projectSome<S>(w: usize, v: usize, stride: usize, projections: usize, bytes: usize, eight: bool): void {
  let a = zero();
  let b = zero();
  let c = zero();
  let d = zero();
  let e = zero();
  let f = zero();
  let g = zero();
  let h = zero();
  let later = v + 4 * stride;
  for (const end = w + bytes; w < end; w += 32, v += 32, later += 32) {
    const low = v128.load(w);
    const high = v128.load(w + 16);
    a = addInner<S>(a, v, low, high);
    b = addInner<S>(b, v + stride, low, high);
    c = addInner<S>(c, v + 2 * stride, low, high);
    d = addInner<S>(d, v + 3 * stride, low, high);
    if (!eight) continue;
    e = addInner<S>(e, later, low, high);
    f = addInner<S>(f, later + stride, low, high);
    g = addInner<S>(g, later + 2 * stride, low, high);
    h = addInner<S>(h, later + 3 * stride, low, high);
  }
  addFourTo<S>(projections, a, b, c, d);
  if (eight) addFourTo<S>(projections + 64, e, f, g, h);
}

function projectAll<S>(w: usize, v: usize, stride: usize, projections: usize, count: i32, bytes: usize): void {
  const grouped = bytes % 32 === 0 ? count : 0;
  let j = 0;
  for (; j + 8 <= grouped; j += 8) projectSome<S>(w, v + j * stride, stride, projections + 16 * j, bytes, true);
  for (; j + 4 <= grouped; j += 4) projectSome<S>(w, v + j * stride, stride, projections + 16 * j, bytes, false);
  for (; j < count; j++) {
    const projection = projections + 16 * j;
    v128.store(projection, f64x2.add(v128.load(projection), dot<S>(v + j * stride, w, bytes)));
  }
}

/** Takes `bytes` bytes of each vector from `start` on. Returns their part of the square of w. */
export function orthogonalizeChunk<S>(command: usize, chunk: u32, start: usize, bytes: usize): v128 {
  const count = wholeNumber(command, Word.Count);
  const stride = word(command, Word.Stride);
  const projections = projectionsOf(command, chunk);
  fill<c128>(projections, zero(), 16 * count);
  let square = zero();
  for (let done: usize = 0; done < bytes && count > 0; done += TILE_BYTES) {
    const tile = min(TILE_BYTES, bytes - done);
    const w = word(command, Word.Out) + start + done;
    const v = word(command, Word.X) + start + done;
    if (word(command, Word.Subtract)) {
      subtractAll<S>(w, v, stride, coordinates(command, Word.Subtract, Word.SubtractRow), count, tile);
      square = f64x2.add(square, dot<S>(w, w, tile));
    }
    if (word(command, Word.Project)) projectAll<S>(w, v, stride, projections, count, tile);
  }
  return pair(re(square), 0);
}

/** Adds up the chunks' projections in their order. */
export function finishProjections(command: usize): void {
  const into = coordinates(command, Word.Project, Word.ProjectRow);
  const against = word(command, Word.Against) ? word(command, Word.Against) : into;
  let summary = zero();
  for (let j = 0, count = wholeNumber(command, Word.Count); j < count; j++) {
    let projection = zero();
    for (let chunk: u32 = 0; chunk < word(command, Word.Chunks); chunk++) {
      projection = f64x2.add(projection, v128.load(projectionsOf(command, chunk) + 16 * j));
    }
    v128.store(into + 16 * j, projection);
    summary = f64x2.add(summary, signedTimes<c128>(v128.load(against + 16 * j), projection, signsFor<c128>(true)));
  }
  if (word(command, Word.Summary)) v128.store(word(command, Word.Summary), summary);
}
