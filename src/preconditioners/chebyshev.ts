/**
 * A Chebyshev polynomial in D⁻¹A (Saad, Iterative Methods for Sparse Linear Systems, 2003, algorithm 12.1), for an A
 * whose scaled eigenvalues lie near the positive axis. It trades products for inner products and iterations.
 */

import { type Preconditioner, precondition } from '../device/linear.js';
import type { Step } from '../device/recording.js';
import { ratio, scalars, set } from '../device/scalar-ops.js';
import { randomValues } from '../gallery/random.js';
import type { BuildRequest, BuiltPreconditioner } from './contract.js';
import { inverseDiagonal } from './jacobi.js';

const POWER_STEPS = 20;

/** The power method falls short of the largest eigenvalue, and beyond the interval the polynomial grows fast. */
const SAFETY = 1.1;

/** The polynomial damps eigenvalues down to this share of the largest. The Krylov method is left with the rest. */
const DAMPED_SHARE = 1 / 30;

/** If the spectrum cannot be estimated, the result is the inverse diagonal itself. */
export async function build(
  request: BuildRequest,
  { degree }: { readonly degree: number },
): Promise<BuiltPreconditioner> {
  const { system, A, workspace, context } = request;
  const D = system.hasEntries ? await inverseDiagonal('chebyshev', request, false) : { weight: 1 };
  const [d, t, scaled] = workspace.vectors(3);
  const { one, growth } = workspace.slots('one', 'growth');
  workspace.backend.write(scaled.block, 0, randomValues(workspace.dtype, scaled.length, 1));
  const measure: Step = { kind: 'reduce', reduction: 'norm2', x: scaled, into: growth };
  workspace.backend.submit([measure, scalars(set(one, 1))]);
  const power = workspace.record([
    { kind: 'combine', out: d, alpha: ratio(one, growth), x: scaled, beta: 0, y: scaled },
    ...A.apply(d, t),
    ...precondition(D, t, scaled),
    measure,
  ]);
  await power.run(POWER_STEPS, context);
  await workspace.read();
  const upper = SAFETY * workspace.value(growth);
  if (!(upper > 0 && upper < Infinity)) return { M: D };

  const [centre, radius] = [(upper * (1 + DAMPED_SHARE)) / 2, (upper * (1 - DAMPED_SHARE)) / 2];
  const M: Preconditioner = {
    apply(r, z, sums): Step[] {
      const steps: Step[] = [
        ...precondition(D, r, scaled),
        { kind: 'combine', out: d, alpha: 1 / centre, x: scaled, beta: 0, y: scaled },
        { kind: 'copy', out: z, x: d },
      ];
      for (let k = 1, rho = radius / centre; k < degree; k++) {
        const next = 1 / ((2 * centre) / radius - rho);
        steps.push(
          { kind: 'copy', out: t, x: r },
          ...A.apply(z, t, { alpha: -1, beta: 1 }),
          ...precondition(D, t, scaled),
          { kind: 'combine', out: d, alpha: (2 * next) / radius, x: scaled, beta: next * rho, y: d },
          { kind: 'combine', out: z, alpha: 1, x: d, beta: 1, y: z },
        );
        rho = next;
      }
      return sums?.dot ? [...steps, { kind: 'dot', x: r, y: z, into: sums.dot }] : steps;
    },
  };
  return { M };
}
