/** What the library's tables say of its methods and preconditioners. The worker reads them for the page. */
import type { MethodName, PreconditionerName } from 'sparsolve';
import { checkSuits } from '#built/api/settings.js';
import { PRECONDITIONER_NAMES } from '#built/preconditioners/table.js';
import { METHOD_NAMES, METHODS } from '#built/solvers/table.js';

export interface Catalogue {
  readonly direct: readonly MethodName[];
  readonly fitting: readonly MethodName[];
  readonly needingHermitian: readonly MethodName[];
  /** The preconditioners that each method takes. */
  readonly partners: Readonly<Record<MethodName, readonly PreconditionerName[]>>;
}

function goTogether(method: MethodName, type: PreconditionerName): boolean {
  try {
    checkSuits(
      { dtype: 'f64', rows: 1, cols: 1, nnz: 1, hasAdjoint: true },
      { method, preconditioner: { type, settings: {} } },
    );
    return true;
  } catch {
    return false;
  }
}

export function catalogue(): Catalogue {
  return {
    direct: METHOD_NAMES.filter((name) => !METHODS[name].iteration),
    fitting: METHOD_NAMES.filter((name) => METHODS[name].leastSquares),
    needingHermitian: METHOD_NAMES.filter((name) => METHODS[name].needsHermitian),
    partners: Object.fromEntries(
      METHOD_NAMES.map((method) => [method, PRECONDITIONER_NAMES.filter((type) => goTogether(method, type))]),
    ) as Record<MethodName, PreconditionerName[]>,
  };
}
