/** Gives each piece of a CSR matrix the form that is fastest to multiply: the calls of `kernels/`. */

import { bytesOf } from '../../../matrix/dtype.js';
import { recycledCopy } from '../../../matrix/recycling.js';
import type { Steps } from '../../../matrix/steps.js';
import type { CsrMatrix } from '../../../matrix/types.js';
import { Arena } from '../../../runtime/arena.js';
import { runTasks } from '../../../runtime/jobs.js';
import type { WasmModule } from '../../../runtime/modules.js';
import { type Addresses, gainsByRounding, type Sliced, type Slicer, type Use } from '../forms.js';
import { PURPOSE } from '../memory.js';
import type { Placer } from '../placer.js';
import { Piece, PieceKind, TABLE_BYTES } from './format.js';
import { type Kernels, loadKernels, sourceOf } from './module.js';
import { cutRows, type Pieces } from './pieces.js';

/** The rows plus entries of a section: some 300 µs of work, whose output stays in the second-level cache. */
const SECTION_STEPS = 2 ** 16;

/** This many repay waking the workers. */
const LONG_SECTIONS = 2;

/** The index of each section's first piece, and then the number of pieces. */
function sectionsOf({ pieces, path }: Pieces): number[] {
  const count = path.length - 1;
  const isScattered = (index: number): boolean => pieces[index * Piece.Words + Piece.Kind] === PieceKind.Scattered;
  const starts: number[] = [];
  for (let index = 0, start = -Infinity; index < count; index++) {
    if (path[index] - start < SECTION_STEPS && !isScattered(index) && !isScattered(index - 1)) continue;
    starts.push(index);
    start = path[index];
  }
  return [...starts, count];
}

function* slice(
  module: WasmModule<Kernels>,
  placer: Placer,
  A: CsrMatrix,
  addresses: Addresses,
  { productsOnly = false, mayRound = false }: Use,
): Steps<Sliced> {
  const { lease, threads } = placer.memory;
  using arena = new Arena(PURPOSE, lease);
  const kernels = arena.kernels(module);
  const [entries, valueBytes] = [A.colIdx.length, bytesOf(A.dtype)];
  const csrBytes = (first: number, count: number): number =>
    4 * count + (4 + valueBytes) * (A.rowPtr[first + count] - A.rowPtr[first]);
  const source = sourceOf(kernels, A, addresses);
  const cut = yield* cutRows(A, (first) => {
    const count = kernels.scatteredRows(source, first);
    return kernels.scatteredBytes(source, first, count) <= csrBytes(first, count) - TABLE_BYTES ? count : 0;
  });

  const [pieces, sections] = [cut.pieces, sectionsOf(cut)].map((words) => {
    const array = arena.ints(words.length);
    array.view().set(words);
    return array;
  });
  const used = arena.array(Uint32Array, 2, 0);
  // Pieces that must hold all their rows can be larger than CSR, by a byte for an entry and their headers.
  const most = csrBytes(0, A.rows) + (productsOnly ? entries + TABLE_BYTES * cut.path.length : 0);
  const room = placer.allocateUpTo(most);
  const task = kernels.slicingTask(
    ...[source, room.address, room.bytes, pieces.address, sections.address, sections.length - 1, used.address],
    ...[productsOnly, mayRound && gainsByRounding(A)].map(Number),
  );
  if (!(yield* runTasks(arena, module, task, { threads, isLong: sections.length > LONG_SECTIONS })))
    throw arena.shortage(most);
  const reach = A.rows === A.cols && cut.segmentCount === 0 ? used.view()[1] : undefined;
  return { ...cut, reach, pieces: recycledCopy(pieces.view()), layout: placer.shrink(room, used.view()[0]) };
}

export async function loadSlicer(): Promise<Slicer> {
  return slice.bind(undefined, await loadKernels());
}
