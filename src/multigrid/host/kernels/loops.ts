/** The kernels whose rows are independent, as loops that threads share. Each takes its arguments from an array. */
import type { Ints, Reals } from '../../../runtime/kernels/arrays';
import { Next, newTask, parallelFor, Task } from '../../../runtime/kernels/tasks';
import { joinRoots, subtractMode } from './aggregate';
import type { Csr } from './csr';
import { coupleRows, linkRows, scaleRows, smoothRows, weighRows } from './strength';

type Body = (from: i32, to: i32, A: Csr, a: Reals) => void;

@unmanaged
class RowLoop extends Task {
  A: Csr;
  rows: i32;
  rowsPerChunk: i32;
  given: Reals;
  /** The index of a `Body`. */
  body: u32;
}

function runChunk(loop: RowLoop, chunk: i32): void {
  const from = chunk * loop.rowsPerChunk;
  call_indirect<void>(loop.body, from, from + min(loop.rowsPerChunk, loop.rows - from), loop.A, loop.given);
}

function stepLoop(loop: RowLoop): Next {
  parallelFor<RowLoop>(ceil((loop.rows as f64) / loop.rowsPerChunk) as i32, runChunk);
  return Next.Done;
}

/** `body` is what one of the functions below returns. */
export function rowLoopTask(body: u32, A: Csr, rows: i32, rowsPerChunk: i32, given: Reals): RowLoop {
  const loop = newTask<RowLoop>(stepLoop);
  loop.A = A;
  loop.rows = rows;
  loop.rowsPerChunk = rowsPerChunk;
  loop.given = given;
  loop.body = body;
  return loop;
}

// @inline
function indexOf(body: Body): u32 {
  return body.index;
}

// @inline
function realsAt(address: f64): Reals {
  return changetype<Reals>(address as usize);
}

// @inline
function intsAt(address: f64): Ints {
  return changetype<Ints>(address as usize);
}

export function scaleRowsBody(): u32 {
  return indexOf((from, to, A, a) =>
    scaleRows(from, to, A, realsAt(a[0]), realsAt(a[1]), realsAt(a[2]), a[3] !== 0, a[4], a[5]),
  );
}

export function weighRowsBody(): u32 {
  return indexOf((from, to, A, a) => weighRows(from, to, A, realsAt(a[0]), realsAt(a[1]), realsAt(a[2]), a[3]));
}

export function coupleRowsBody(): u32 {
  return indexOf((from, to, A, a) => coupleRows(from, to, A, realsAt(a[0]), realsAt(a[1])));
}

export function linkRowsBody(): u32 {
  return indexOf((from, to, A, a) => linkRows(from, to, A, realsAt(a[0]), realsAt(a[1]), a[2], intsAt(a[3])));
}

export function smoothRowsBody(): u32 {
  return indexOf((from, to, A, a) =>
    smoothRows(from, to, A, realsAt(a[0]), a[1], a[2] as i32, intsAt(a[3]), a[4] as usize, realsAt(a[5])),
  );
}

export function joinRootsBody(): u32 {
  return indexOf((from, to, A, a) => joinRoots(from, to, A, realsAt(a[0]), realsAt(a[1]), intsAt(a[2]), intsAt(a[3])));
}

export function subtractModeBody(): u32 {
  return indexOf((from, to, T, a) => subtractMode(from, to, T, a[0] as i32, a[1] as i32, a[2] as i32, realsAt(a[3])));
}
