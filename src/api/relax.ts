import { checkRelaxSettings, RELAX_OPTIONS, type RelaxSettings } from '../device/relax.js';
import { checkComputable } from '../device/traits.js';
import { uploadVector } from '../device/vector.js';
import { unlessAborted } from '../matrix/abort.js';
import { asValues, checkWatchers, dtypeOf, required } from '../matrix/arguments.js';
import { isComplex, type Values } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { ValuesFrom, VectorInput } from '../matrix/types.js';
import { hasColumns, numbersOf } from '../matrix/vectors.js';
import { alsoChecking, UNWATCHED } from '../runtime/context.js';
import { nextTurn } from '../runtime/event-loop.js';
import { InputCopies } from './inputs.js';
import { type BackendSettings, withSharedDevice } from './shared.js';

/** The grid and the settings of `relax`. */
export interface RelaxOptions extends RelaxSettings, BackendSettings {
  /** The grid, column after column, with its boundary values. */
  readonly x: VectorInput;
  readonly rhs: VectorInput;
  /** Default: `f32` if x is a `Float32Array`, else `f64`. */
  readonly dtype?: 'f32' | 'f64';
  readonly signal?: AbortSignal;
  /** Called between batches, with the number of sweeps done. */
  readonly onProgress?: (progress: { readonly sweep: number }) => unknown;
}

const OPTIONS = [...RELAX_OPTIONS, 'dtype', 'signal', 'onProgress', 'backend', 'threads'];

/** A CPU core updates about 1e9 cells a second, and a GPU takes 0.4 s to start. */
const UPDATES_WORTH_A_GPU = 1e9;

const BATCH_MS = 25;

/** Batches are whole multiples of this many sweeps, so that they do not cut the fused kernels' passes short. */
const SWEEP_GRAIN = 16;

/** Sweeps of weighted Jacobi for the 5-point Laplace equation. Returns a new grid; boundary and padding are copied. */
export function relax<N extends VectorInput, D extends 'f32' | 'f64' | undefined = undefined>(
  options: RelaxOptions & { readonly x: N; readonly dtype?: D },
): Promise<ValuesFrom<N, D>>;
export async function relax(options: RelaxOptions): Promise<Values> {
  using copies = new InputCopies();
  const copied = copies.options(required('the description of the grid', options), OPTIONS, 'relax');
  const settings = checkRelaxSettings(copied);
  const { signal } = checkWatchers(copied);
  const context = alsoChecking(UNWATCHED, () => signal?.throwIfAborted());
  const dtype = dtypeOf(copied.dtype ?? (hasColumns(copied.x) ? copied.x.dtype : undefined), copied.x);
  if (isComplex(dtype)) throw new SparsolveError('not-implemented', `relax takes f32 or f64, but x is ${dtype}`);
  const [field, source] = (['x', 'rhs'] as const).map((name) =>
    asValues(name, numbersOf(name, copied[name], dtype), dtype),
  );
  const demand = { worthAGpu: field.length * settings.sweeps >= UPDATES_WORTH_A_GPU, dtype };
  return withSharedDevice(copied, demand, async (device) => {
    const { connection } = device;
    checkComputable(connection.traits, 'vectors', dtype);
    using x = await uploadVector(connection, field, dtype, context);
    using rhs = await uploadVector(connection, source, dtype, context);
    let [sweep, batch] = [0, SWEEP_GRAIN];
    do {
      context.check();
      const [sweeps, began] = [Math.min(batch, settings.sweeps - sweep), performance.now()];
      device.relax({ ...settings, x, rhs, sweeps });
      await unlessAborted(device.finish(), signal);
      if (performance.now() - began < BATCH_MS / 2) batch *= 2;
      sweep += sweeps;
      await unlessAborted(Promise.resolve(copied.onProgress?.({ sweep })), signal);
      await nextTurn();
    } while (sweep < settings.sweeps);
    return await x.read();
  });
}
