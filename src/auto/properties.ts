/** Finds the properties of a matrix, on its device if that can, and otherwise on the host. */
import type { Connection } from '../device/resource.js';
import { mergeSurveys, type Survey } from '../device/survey.js';
import { hasDoubles } from '../device/traits.js';
import { randomValues } from '../gallery/random.js';
import { epsilonOf } from '../matrix/dtype.js';
import { notFinite } from '../matrix/errors.js';
import { alsoChecking, type WorkContext } from '../runtime/context.js';
import { inTurns } from '../runtime/event-loop.js';
import type { Devices } from '../solvers/prepared.js';
import { gather } from '../system/communicator.js';
import type { MatrixCopies } from '../system/copies.js';
import type { LinearSystem } from '../system/linear-system.js';
import type { MatrixProperties } from '../system/problem.js';
import { piecesOfRows } from '../system/rows.js';
import { surveyRows } from '../system/survey.js';
import { hasSymmetry } from '../system/symmetry.js';

/** Two inner products that should agree may differ by this many roundings of their typical size. */
const PROBE_ROUNDINGS = 300;

/** A probe's random values repeat after this many, a prime, so that a huge one is quick to make. */
const PROBE_PERIOD = 100_003;

/** A function shows no entries, so this asks whether uᴴ(Av) = (Au)ᴴv for two seeded random vectors. */
async function actsHermitian(system: LinearSystem, context: WorkContext): Promise<boolean> {
  const workspace = system.workspace();
  try {
    const { backend, dtype, length } = workspace;
    const [u, v, product] = workspace.vectors(3);
    for (const [k, { block }] of [u, v].entries()) {
      const values = randomValues(dtype, Math.min(length, PROBE_PERIOD), 1 + k);
      const total = (values.length * length) / Math.min(length, PROBE_PERIOD);
      for (let at = 0; at < total; at += values.length) {
        backend.write(block, at * values.BYTES_PER_ELEMENT, values.subarray(0, total - at));
      }
    }
    const { left, right, size } = workspace.slots('left', 'right', 'size');
    const A = system.linear(workspace);
    const probe = workspace.record([
      ...A.apply(u, product),
      { kind: 'dot', x: product, y: v, into: left },
      ...A.apply(v, product),
      { kind: 'dot', x: u, y: product, into: right },
      { kind: 'reduce', reduction: 'norm2', x: product, into: size },
    ]);
    await probe.run(1, alsoChecking(context, system.checkAlive));
    await workspace.read();
    const gap = Math.abs(workspace.value(left) - workspace.value(right));
    return gap <= PROBE_ROUNDINGS * epsilonOf(dtype) * workspace.value(size);
  } finally {
    if (system.connection.isOpen) workspace.dispose();
  }
}

function checkFinite(survey: Survey): Survey {
  if (!Number.isFinite(survey.largest)) throw notFinite('A');
  return survey;
}

async function onHost(A: MatrixCopies, testsSymmetry: boolean, context: WorkContext): Promise<MatrixProperties> {
  const { communicator } = A;
  const rows = await A.localRows(context);
  const rowSizes = testsSymmetry ? new Float64Array((rows.border ?? rows.block).rows) : undefined;
  const own = checkFinite(await inTurns(surveyRows(rows, rowSizes), context));
  const survey = mergeSurveys(await gather(communicator, own));
  if (!rowSizes) return { survey };
  await communicator?.share(rowSizes);
  let isHermitian = true;
  for (const piece of piecesOfRows(rows))
    isHermitian &&= await inTurns(hasSymmetry(piece, 'hermitian', rowSizes), context);
  return { survey, isHermitian: (await gather(communicator, isHermitian)).every(Boolean) };
}

/** The device that can compute the true residual. */
function checkingDevice({ main, host }: Devices): Promise<Connection> | Connection {
  return hasDoubles(main.traits) ? main : host.open();
}

/** Refuses entries that are not finite. The test of symmetry is for a square A. */
export async function propertiesOf(
  A: MatrixCopies,
  devices: Devices,
  testsSymmetry: boolean,
  context: WorkContext,
): Promise<MatrixProperties> {
  if (A.shape.nnz === undefined) {
    if (!testsSymmetry) return {};
    return { isHermitian: await actsHermitian(await A.on(await checkingDevice(devices), context), context) };
  }
  const { main } = devices;
  if (main.traits.isHost || !hasDoubles(main.traits) || A.communicator) return onHost(A, testsSymmetry, context);
  const system = await A.on(main, context);
  using _ = system.pin();
  const { resident } = system.matrix;
  if (!resident.survey) return onHost(A, testsSymmetry, context);
  const survey = checkFinite(await resident.survey());
  system.checkAlive();
  return { survey, isHermitian: testsSymmetry ? await resident.isHermitian?.() : undefined };
}
