/** What the library's tables say of its methods and preconditioners. The worker reads them for the page. */
import type { MethodName, PreconditionerName } from 'sparsolve';
import { PRECONDITIONER_NAMES, PRECONDITIONERS } from '#built/preconditioners/table.js';
import { METHOD_NAMES, METHODS } from '#built/solvers/table.js';

/** Each member lists those of which it holds. */
export interface Catalogue {
  readonly direct: readonly MethodName[];
  readonly fitting: readonly MethodName[];
  readonly needingHermitian: readonly MethodName[];
  readonly preconditioned: readonly MethodName[];
  readonly hermitian: readonly PreconditionerName[];
}

export function catalogue(): Catalogue {
  return {
    direct: METHOD_NAMES.filter((name) => !METHODS[name].iteration),
    fitting: METHOD_NAMES.filter((name) => METHODS[name].leastSquares),
    needingHermitian: METHOD_NAMES.filter((name) => METHODS[name].needsHermitian),
    preconditioned: METHOD_NAMES.filter((name) => METHODS[name].takesPreconditioner),
    hermitian: PRECONDITIONER_NAMES.filter((name) => PRECONDITIONERS[name].symmetry),
  };
}
