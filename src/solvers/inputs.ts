/** The vectors of a solve: their way to the solver, and the errors for those that are not finite. */
import type { Backend } from '../device/contract.js';
import type { Span } from '../device/storage.js';
import { DeviceVector } from '../device/vector.js';
import { type DType, firstNotFinite, partsOf, type Values, zeros } from '../matrix/dtype.js';
import { notFinite } from '../matrix/errors.js';
import { recycledCopy } from '../matrix/recycling.js';
import { allOf } from '../runtime/blocking.js';
import { gather } from '../system/communicator.js';
import type { SolveInput, Vector } from './outcome.js';
import type { Rounds } from './rounds.js';
import type { Requests } from './runner.js';

/** Takes the input as it is now, and gives it on the host. */
export async function onHost({ b, x0, fixedValues, transpose }: SolveInput): Promise<SolveInput<Values>> {
  const take = (vector: Vector): Promise<Values> | Values =>
    vector instanceof DeviceVector ? vector.read() : recycledCopy(vector);
  const held = fixedValues && recycledCopy(fixedValues);
  const vectors = [take(b), x0 && take(x0)] as const;
  const [rhs, guess] = await allOf(vectors);
  return { b: rhs, x0: guess, fixedValues: held, transpose };
}

/** Whether its vectors can be copied into the back end's without a wait. */
export function isNear({ b, x0 }: SolveInput, backend: Backend): boolean {
  return [b, x0].every((vector) => !(vector instanceof DeviceVector) || vector.connection.backend === backend);
}

/** Enqueues such a copy. */
export function loadVector(name: string, vector: Vector, into: Span, backend: Backend): void {
  if (vector instanceof DeviceVector) vector.use(name).submit([{ kind: 'copy', out: into, x: vector.span }]);
  else backend.write(into.block, 0, vector);
}

/** Enqueues the copies of b and of the held values. */
export function loadInto(rounds: Rounds, { b, fixedValues }: SolveInput): void {
  loadVector('b', b, rounds.b, rounds.workspace.backend);
  rounds.measurement?.hold(fixedValues);
}

export function checkFinite(name: string, values: Values | undefined, dtype: DType): void {
  const row = values ? firstNotFinite(values, partsOf(dtype)) : -1;
  if (row >= 0) throw notFinite(name, row);
}

/** Throws the error for a vector whose norm was not finite. */
export function* refuseNotFinite(
  name: string,
  { block, dtype, length }: Span,
  { workspace, communicator }: Rounds,
): Requests {
  const read = async (): Promise<void> => {
    const values = zeros(dtype, length);
    await workspace.backend.read(block, 0, values);
    const own = firstNotFinite(values, partsOf(dtype));
    const row = (await gather(communicator, own < 0 ? own : own + (communicator?.firstRow ?? 0))).find(
      (one) => one >= 0,
    );
    throw notFinite(name, row);
  };
  yield { read: { read } };
}
