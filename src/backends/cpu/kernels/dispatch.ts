/** The three stages of a pass of a command: one thread begins it, any threads run its chunks, and one finishes it. */

import {
  type c64,
  type c128,
  im,
  isComplex,
  isSingle,
  isZero,
  narrow,
  pair,
  re,
  zero,
} from '../../../runtime/kernels/lanes';
import { Form, Format, Kernel, PARTIALS_AT, Type, Word } from '../abi';
import { finishProjections, orthogonalizeChunk, wholeNumber } from './basis';
import { bsrChunk } from './bsr';
import { csrChunk, csrFinish } from './csr';
import { denseChunk, denseFinish } from './dense';
import { buffer, chunkStart, double, job, partial, word } from './job';
import { useSignsOf } from './product';
import { norm1, norm2, normInf, sum } from './reduce';
import { defectChunk, relaxChunk } from './relax';
import { finishResidual, inverseDiagonalChunk, residualChunk } from './rows';
import { coefficient, runScalars } from './scalars';
import { advance, combine, copy, dot, fill, multiply, Squares, weighed } from './vector';

/** Chunks of vectors start at multiples of this many values, so that no two share a cache line. */
const GROUP: u32 = 16;

/** Three terms are added in two steps, through a buffer of this size that stays in the L1 cache. */
const STEP_BYTES: usize = 4096;

function combineThree<S>(
  out: usize,
  x: usize,
  y: usize,
  z: usize,
  weight: usize,
  bytes: usize,
  squares: Squares,
): v128 {
  const one = narrow<S>(pair(1, 0));
  let sums = zero();
  for (let i: usize = 0; i < bytes; i += STEP_BYTES) {
    const step = min(STEP_BYTES, bytes - i);
    combine<S>(buffer(), job().alpha, x + i, job().beta, y + i, 0, step, Squares.None);
    sums = f64x2.add(sums, combine<S>(out + i, job().gamma, z + i, one, buffer(), weight + i, step, squares));
  }
  return sums;
}

/** A chunk of a command on vectors. Returns its part of the reduction. */
function vectorChunk<S>(command: usize, chunk: u32): v128 {
  const length = word(command, Word.Length);
  const groups = (length + GROUP - 1) / GROUP;
  const start = min(length, GROUP * chunkStart(command, groups, chunk)) * sizeof<S>();
  const bytes = min(length, GROUP * chunkStart(command, groups, chunk + 1)) * sizeof<S>() - start;
  const out = word(command, Word.Out) + start;
  const x = word(command, Word.X) + start;
  const y = word(command, Word.Y) + start;
  const weight = word(command, Word.Weight) ? word(command, Word.Weight) + start : 0;
  switch (word(command, Word.Kernel)) {
    case Kernel.Combine: {
      const squares = !word(command, Word.Slot) ? Squares.None : weight ? Squares.Weighted : Squares.Plain;
      if (isZero<S>(job().gamma)) return combine<S>(out, job().alpha, x, job().beta, y, weight, bytes, squares);
      return combineThree<S>(out, x, y, word(command, Word.Z) + start, weight, bytes, squares);
    }
    case Kernel.Append: {
      const index = wholeNumber(command, Word.Count) as u32;
      if (index >= word(command, Word.BasisSize)) break;
      const vector = out + index * word(command, Word.Stride);
      combine<S>(vector, job().alpha, x, zero(), x, 0, bytes, Squares.None);
      if (word(command, Word.Y)) weighed<S>(y, vector, weight, double(command, Word.Factor), bytes);
      break;
    }
    case Kernel.Orthogonalize:
      return orthogonalizeChunk<S>(command, chunk, start, bytes);
    case Kernel.Advance:
      advance<S>(out, job().alpha, x, job().beta, y, weight, double(command, Word.Factor), bytes);
      break;
    case Kernel.Fill:
      fill<S>(out, job().alpha, bytes);
      break;
    case Kernel.Copy:
      copy<S>(out, x, bytes);
      break;
    case Kernel.Multiply:
      multiply<S>(out, x, y, bytes);
      break;
    case Kernel.Dot:
      return dot<S>(x, y, bytes);
    case Kernel.Sum:
      return sum<S>(x, bytes);
    case Kernel.Norm1:
      return pair(norm1<S>(x, bytes), 0);
    case Kernel.Norm2:
      return pair(norm2<S>(x, bytes), 0);
    case Kernel.NormInf:
      return pair(normInf<S>(x, bytes), 0);
  }
  return zero();
}

function typedChunk<S>(command: usize, chunk: u32): v128 {
  const kernel = word(command, Word.Kernel);
  if (kernel === Kernel.Product) {
    const format = word(word(command, Word.Matrix), Form.Format);
    if (isComplex<S>()) useSignsOf<S>(command);
    if (format === Format.Csr) return csrChunk<S>(command, chunk);
    return format === Format.Bsr ? bsrChunk<S>(command, chunk) : denseChunk<S>(command, chunk);
  }
  if (kernel === Kernel.Residual) return residualChunk<S>(command, chunk);
  if (kernel === Kernel.InverseDiagonal) inverseDiagonalChunk<S>(command, chunk);
  else if (!isComplex<S>() && kernel === Kernel.Relax) relaxChunk<S>(command, chunk);
  else if (!isComplex<S>() && kernel === Kernel.Defect) defectChunk<S>(command, chunk);
  else return vectorChunk<S>(command, chunk);
  return zero();
}

/** Completes rows that chunks shared, and reduces the chunks' parts in their order. */
function typedFinish<S>(command: usize): void {
  const kernel = word(command, Word.Kernel);
  const slot = word(command, Word.Slot);
  const bytes = 16 * word(command, Word.Chunks);
  let shared = zero();
  if (kernel === Kernel.Product) {
    const format = word(word(command, Word.Matrix), Form.Format);
    if (format === Format.Csr) shared = csrFinish<S>(command);
    else if (format !== Format.Bsr) shared = denseFinish<S>(command);
  }
  if (kernel === Kernel.Orthogonalize) {
    if (wholeNumber(command, Word.Count) === 0) return;
    if (word(command, Word.Project)) finishProjections(command);
  }
  if (!slot) return;
  if (kernel === Kernel.Residual) {
    finishResidual(command);
  } else if (kernel === Kernel.Norm2) {
    v128.store(slot, pair(norm2<f64>(PARTIALS_AT, bytes), 0));
  } else if (kernel === Kernel.NormInf) {
    v128.store(slot, pair(normInf<f64>(PARTIALS_AT, bytes), 0));
  } else if (kernel === Kernel.Combine) {
    const squares = sum<c128>(PARTIALS_AT, bytes);
    const weighted = word(command, Word.Weight) ? im(squares) : rounded<S>(double(command, Word.Factor)) * re(squares);
    v128.store(slot, pair(re(squares), 0));
    if (word(command, Word.WeightedSlot)) v128.store(word(command, Word.WeightedSlot), pair(weighted, 0));
  } else {
    v128.store(slot, f64x2.add(sum<c128>(PARTIALS_AT, bytes), shared));
  }
}

// @inline
function rounded<S>(value: f64): f64 {
  return isSingle<S>() ? (value as f32 as f64) : value;
}

function roundedTo(type: u32, value: v128): v128 {
  if (type === Type.F32) return narrow<f32>(value);
  if (type === Type.F64) return narrow<f64>(value);
  return type === Type.C64 ? narrow<c64>(value) : value;
}

export function beginPass(command: usize): void {
  const type = word(command, Word.Type);
  job().alpha = roundedTo(type, coefficient(command + 4 * Word.Alpha));
  job().beta = roundedTo(type, coefficient(command + 4 * Word.Beta));
  job().gamma = word(command, Word.Z) ? roundedTo(type, coefficient(command + 4 * Word.Gamma)) : zero();
}

function runOwnChunk(command: usize, chunk: u32): void {
  const type = word(command, Word.Type);
  let part: v128;
  if (type === Type.F32) part = typedChunk<f32>(command, chunk);
  else if (type === Type.F64) part = typedChunk<f64>(command, chunk);
  else if (type === Type.C64) part = typedChunk<c64>(command, chunk);
  else part = typedChunk<c128>(command, chunk);
  if (word(command, Word.Slot)) v128.store(partial(chunk), part);
}

export function runChunk(command: usize, chunk: u32): void {
  if (chunk < word(command, Word.Done)) return;
  runOwnChunk(command, chunk);
  const lag = word(command, Word.Lag);
  if (lag === 0 || chunk < lag) return;
  const next = command + word(command, Word.Bytes);
  beginPass(next);
  runOwnChunk(next, chunk - lag);
  beginPass(command);
}

export function finishPass(command: usize): void {
  const type = word(command, Word.Type);
  if (word(command, Word.Kernel) === Kernel.Scalars) runScalars(command);
  else if (type === Type.F32) typedFinish<f32>(command);
  else if (type === Type.F64) typedFinish<f64>(command);
  else if (type === Type.C64) typedFinish<c64>(command);
  else typedFinish<c128>(command);
}
