/**
 * Substitution with the entries that no front holds, for LU: the rows of singletons, and their columns in the rows of
 * the fronts. It runs on one thread, and reads each entry once.
 */
import { type c64, type c128, get, loadSplat, put } from '../../runtime/kernels/lanes';
import { Scalar } from '../abi';
import { scalarOf, type Tree } from './records';
import { subtractRow } from './solve-block';
import { at, divide } from './values';

// @inline
function divideRow<S>(target: usize, source: usize, pivot: usize, width: usize): void {
  const whole = width >= 16;
  for (let k: usize = 0; k < width; k += 16) {
    put<S>(target + k, divide<S>(get<S>(source + k, whole), loadSplat<S>(pivot)), whole);
  }
}

function substitute<S>(
  tree: Tree,
  from: i32,
  to: i32,
  areSingletons: bool,
  rightSides: usize,
  solution: usize,
  width: usize,
  isTransposed: bool,
): void {
  const ptr = tree.outside.ptr;
  const index = tree.outside.index;
  const values = tree.outside.values;
  for (let step = from; step < to; step++) {
    const k = isTransposed ? from + to - 1 - step : step;
    const end = areSingletons ? ptr[k + 1] - 1 : ptr[k + 1];
    const given = rightSides + k * width;
    const found = solution + k * width;
    if (areSingletons && isTransposed) divideRow<S>(found, given, at<S>(values, end), width);
    for (let t = ptr[k]; t < end; t++) {
      const target = isTransposed ? rightSides + index[t] * width : given;
      subtractRow<S>(target, loadSplat<S>(at<S>(values, t)), isTransposed ? found : solution + index[t] * width, width);
    }
    if (areSingletons && !isTransposed) divideRow<S>(found, given, at<S>(values, end), width);
  }
}

/** Takes the positions `from` up to `to`, which are all singletons or all in fronts. Transposed, it goes downwards. */
export function substituteOutside(
  tree: Tree,
  from: i32,
  to: i32,
  areSingletons: bool,
  rightSides: usize,
  solution: usize,
  width: usize,
  isTransposed: bool,
): void {
  const scalar = scalarOf(tree);
  if (scalar === Scalar.F64) substitute<f64>(tree, from, to, areSingletons, rightSides, solution, width, isTransposed);
  if (scalar === Scalar.F32) substitute<f32>(tree, from, to, areSingletons, rightSides, solution, width, isTransposed);
  if (scalar === Scalar.C64) substitute<c64>(tree, from, to, areSingletons, rightSides, solution, width, isTransposed);
  if (scalar === Scalar.C128)
    substitute<c128>(tree, from, to, areSingletons, rightSides, solution, width, isTransposed);
}
