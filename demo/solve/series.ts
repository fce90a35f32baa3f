/** The solves that each of the two comparisons stands for. */
import type { Backend, Pair, Settings } from './job.js';
import { backendName, PRECONDITIONER_TITLES, titleOf } from './names.js';
import type { Rules } from './rules.js';

/** Solves to run one after another, and what the user should know in order to compare them. */
export interface Series {
  readonly list: readonly Settings[];
  readonly remarks: readonly string[];
}

/** Each preconditioner that suits the system, with the chosen method if the two go together, and else with one that does. */
export function eachPreconditioner(chosen: Settings, rules: Rules): Series {
  const names = Object.keys(PRECONDITIONER_TITLES) as Pair['preconditioner'][];
  const method = rules.takesPreconditioner(chosen.method) ? chosen.method : 'auto';
  const list = names
    .filter((preconditioner) => preconditioner !== 'auto')
    .filter((preconditioner) => !rules.againstPreconditioner({ method: 'auto', preconditioner }))
    .map((preconditioner): Settings => {
      const isPair = !rules.againstPreconditioner({ method, preconditioner });
      return { ...chosen, method: isPair ? method : 'auto', preconditioner };
    });
  return { list, remarks: [] };
}

/**
 * One solver on each back end. Left to itself, the library would choose another on each. So `plan` is asked what it would
 * start with on the last, which can run the fewest, and all get that.
 */
export async function eachBackend(
  { method, preconditioner, rtol }: Settings,
  backends: readonly Backend[],
  rules: Rules,
  plan: (settings: Settings) => Promise<Pair>,
): Promise<Series> {
  const able = backends.filter((backend) => !rules.againstBackend(backend, method));
  const pair = await plan({ method, preconditioner, ...able[able.length - 1], rtol });
  const remarks = [`Every back end runs the same solver, ${titleOf(pair)}.`];
  for (const backend of backends) {
    const obstacle = rules.againstBackend(backend, method);
    if (obstacle) remarks.push(`${backendName(backend)} ${obstacle}, and is left out.`);
    else if (backend.backend === 'webgpu') {
      remarks.push('WebGPU iterates in single precision and corrects in double, so its count may differ.');
    }
  }
  return { list: able.map((backend) => ({ ...pair, ...backend, rtol })), remarks };
}
