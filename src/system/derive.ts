/** Runs each pass of a transformation on a device that holds the matrix and can, and otherwise on the host. */
import type { Derivation, EntryPasses, FixingRows, Scales } from '../device/entry-passes.js';
import { DeviceMatrix } from '../device/matrix.js';
import type { Resident } from '../device/storage.js';
import type { RowSizes } from '../device/survey.js';
import { isShortage } from '../matrix/errors.js';
import type { WorkContext } from '../runtime/context.js';
import { inTurns } from '../runtime/event-loop.js';
import { MatrixCopies } from './copies.js';
import { fixingRowsOf, reduce } from './elimination.js';
import { type Largest, largestOf, scaledBy } from './equilibrate.js';
import type { LocalRows } from './rows.js';
import type { Elimination } from './transformation.js';

/** Up to this many entries that are on the host anyway, its passes take less than loading the device's kernels. */
const FEW_ENTRIES = 200_000;

/** A matrix, and its entries on the host, which may take a download. */
interface Source {
  readonly A: MatrixCopies;
  rows(): Promise<LocalRows>;
}

/** Nothing if no device is to do it, or if it has no room. */
async function onDevice<T>(
  A: MatrixCopies,
  work: (passes: EntryPasses<Resident>, copy: DeviceMatrix) => Promise<T>,
): Promise<T | undefined> {
  const copy = A.onDevices.find(({ resident }) => resident.passes);
  const isFew = A.isOnHost && (A.shape.nnz ?? 0) <= FEW_ENTRIES;
  if (!copy?.resident.passes || isFew || A.communicator || A.rows !== A.cols) return undefined;
  copy.use('A');
  using _ = copy.pin();
  try {
    return await work(await copy.resident.passes(), copy);
  } catch (error) {
    if (!isShortage(error)) throw error;
    return undefined;
  }
}

function derived(A: MatrixCopies, derivation: Derivation, context: WorkContext): Promise<MatrixCopies | undefined> {
  return onDevice(A, async (passes, { connection, dtype, rows, cols }) => {
    const { resident, nnz } = await passes.derive(derivation, context);
    return MatrixCopies.owning(
      new DeviceMatrix(connection, { format: 'csr', dtype, rows, cols, nnz }, resident, false),
    );
  });
}

export async function findFixingRows(
  source: Source,
  sizes: RowSizes,
  context: WorkContext,
  seeksFixing = true,
): Promise<FixingRows> {
  await source.A.communicator?.share(sizes.diagonals);
  const found = await onDevice(source.A, (passes) => passes.fixingRows(context));
  return found ?? inTurns(fixingRowsOf(await source.rows(), sizes, seeksFixing), context);
}

export function findLargest(source: Source, context: WorkContext): Largest {
  return async (...operands) => {
    const isDone = await onDevice(source.A, (passes) => passes.largest(...operands, context).then(() => true));
    if (!isDone) await largestOf(await source.rows(), context)(...operands);
  };
}

export async function reducedCopies(
  source: Source,
  elimination: Elimination,
  context: WorkContext,
): Promise<MatrixCopies> {
  const { A } = source;
  return (
    (await derived(A, { elimination }, context)) ??
    A.withRows(await inTurns(reduce(await source.rows(), elimination), context))
  );
}

export async function scaledCopies(A: MatrixCopies, scales: Scales, context: WorkContext): Promise<MatrixCopies> {
  const made = await derived(A, { scales }, context);
  if (made) return made;
  const { block, border } = await A.localRows(context);
  const scaledBorder = border && (await inTurns(scaledBy(border, scales), context));
  return A.withRows({ block: await inTurns(scaledBy(block, scales), context), border: scaledBorder });
}
