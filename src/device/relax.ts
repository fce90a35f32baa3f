/** Weighted Jacobi relaxation of a grid that is on the device. */
import { checkOptions, finite, oneOf, required, size } from '../matrix/arguments.js';
import { checkStrided } from '../matrix/check.js';
import { isComplex } from '../matrix/dtype.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Command } from './commands.js';
import type { Connection } from './resource.js';
import { type DeviceScalar, outputSlot } from './scalar.js';
import { allocateSpan, type DeviceVector, distinct, spanOf } from './vector.js';

/** One sweep sets every interior cell to x + ω·(rhs − (x − ¼·(sum of its four neighbours))). */
export interface RelaxSettings {
  readonly rows: number;
  readonly cols: number;
  /** Cell (i, j) is at i + ld·j. Default `rows`. */
  readonly ld?: number;
  readonly omega: number;
  readonly sweeps: number;
  /** `simple` makes a pass over memory for each sweep, `fused` (the default) for several. The bits are the same. */
  readonly kernel?: 'simple' | 'fused';
}

/** The grid and the settings of a device's `relax`. */
export interface DeviceRelaxOptions extends RelaxSettings {
  readonly x: DeviceVector;
  readonly rhs: DeviceVector;
  /** Receives the 2-norm of rhs − (x − ¼·(sum of the neighbours)) over the interior, after the sweeps. */
  readonly residual?: DeviceScalar;
}

/** @internal The options that `relax` has on the host and on a device. */
export const RELAX_OPTIONS = ['x', 'rhs', 'rows', 'cols', 'ld', 'omega', 'sweeps', 'kernel'];

/** @internal */
export function checkRelaxSettings(options: RelaxSettings): Required<RelaxSettings> {
  const rows = size('rows', required('the description of the grid', options).rows);
  return {
    rows,
    cols: size('cols', options.cols),
    ld: size('ld', options.ld ?? rows, rows),
    omega: finite('omega', options.omega),
    sweeps: size('sweeps', options.sweeps),
    kernel: oneOf('kernel', options.kernel ?? 'fused', ['simple', 'fused']),
  };
}

/** @internal */
export function relaxOnDevice(connection: Connection, options: DeviceRelaxOptions): void {
  const { backend } = connection;
  const { rows, cols, ld, omega, sweeps, kernel } = checkRelaxSettings(options);
  checkOptions(options, [...RELAX_OPTIONS, 'residual'], 'relax');
  const x = spanOf('x', options.x, connection);
  if (isComplex(x.dtype)) throw new SparsolveError('not-implemented', `relax takes f32 or f64, but x is ${x.dtype}`);
  const rhs = spanOf('rhs', options.rhs, connection, x.dtype);
  checkStrided('x', x.length, cols, rows, ld);
  checkStrided('rhs', rhs.length, cols, rows, ld);
  distinct('x', x, 'rhs', rhs);
  const into = options.residual && outputSlot('residual', options.residual, connection, x.dtype);
  if (rows < 3 || cols < 3) {
    if (into) backend.submit([{ kind: 'scalars', ops: [{ op: 'set', into, value: [0, 0] }] }]);
    return;
  }
  const grid = { x, rhs, rows, cols, ld, scratch: allocateSpan(backend, x.dtype, x.length) };
  const commands: Command[] = sweeps > 0 ? [{ kind: 'relax', ...grid, omega, sweeps, kernel }] : [];
  if (into) commands.push({ kind: 'defect', ...grid }, { kind: 'reduce', reduction: 'norm2', x: grid.scratch, into });
  try {
    backend.submit(commands);
  } finally {
    backend.release(grid.scratch.block);
  }
}
