/** The check of a large matrix's indices, in WebAssembly, for Node. In JavaScript it takes longer than the matrix's upload to a GPU. */
import { STEP_ELEMENTS, type Steps } from '../../matrix/steps.js';
import type { CsrMatrix } from '../../matrix/types.js';
import { Arena, type WasmArray } from '../../runtime/arena.js';
import type { WorkContext } from '../../runtime/context.js';
import { inTurns } from '../../runtime/event-loop.js';
import { lazyModule } from '../../runtime/modules.js';
import { freeAddresses } from '../../runtime/reservation.js';

/** The exports of `kernels/index.ts`. */
interface Kernels {
  areInOrder(pointers: number, rows: number, indices: number, count: number, cols: number): number;
}

const loadKernels = lazyModule<Kernels>(() => import('./binary.js'));

/** Returns the address of the copy. `fill` is a plain `memcpy`, where `set` fills shared memory by words or even bytes. */
function copyInto(room: WasmArray<Int32Array>, { buffer, byteOffset, byteLength }: Int32Array): number {
  Buffer.from(room.view().buffer, room.address, byteLength).fill(new Uint8Array(buffer, byteOffset, byteLength));
  return room.address;
}

function* check(A: CsrMatrix, bands: Iterable<[number, number]>, arena: Arena, kernels: Kernels): Steps<boolean> {
  const [pointers, indices] = [arena.ints(STEP_ELEMENTS + 1), arena.ints(STEP_ELEMENTS + 1)];
  for (const [first, end] of bands) {
    const [from, to] = [A.rowPtr[first], A.rowPtr[end]];
    if (to < from || to - from > STEP_ELEMENTS || to > A.colIdx.length) return false;
    const rowPtr = copyInto(pointers, A.rowPtr.subarray(first, end + 1));
    const colIdx = copyInto(indices, A.colIdx.subarray(from, to));
    if (!kernels.areInOrder(rowPtr, end - first, colIdx, to - from, A.cols)) return false;
    yield;
  }
  return true;
}

/**
 * True only if the indices need neither sorting nor an error. The pointers start at 0 and end at the number of indices, and
 * `bands` are consecutive ranges of all rows.
 */
export async function isInOrder(
  A: CsrMatrix,
  bands: Iterable<[number, number]>,
  context?: WorkContext,
): Promise<boolean> {
  const module = await loadKernels();
  // Under a limit on addresses, the memory might be the only one that the process gets.
  if (freeAddresses() < Infinity) return false;
  using arena = new Arena('the check of a matrix', 0);
  return await inTurns(check(A, bands, arena, arena.kernels(module)), context);
}
