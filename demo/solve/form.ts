/** The menus of the solver, and the solves that each button stands for. */
import { byId } from '../common/dom.js';
import type { Hardware } from '../hardware/find.js';
import type { Facts } from '../matrix/load.js';
import type { Settings } from './job.js';
import { backendName, METHODS, PRECONDITIONERS, STANDALONE } from './run.js';

type Backend = Pick<Settings, 'backend' | 'threads'>;

function menu(id: string, names: Readonly<Record<string, string>>): HTMLSelectElement {
  const select = byId(id, HTMLSelectElement);
  select.replaceChildren(...Object.entries(names).map(([value, name]) => new Option(name, value)));
  return select;
}

/** Turns the user's choices into settings. */
export class SolveForm {
  readonly #method = menu('method', METHODS);
  readonly #preconditioner = menu('preconditioner', PRECONDITIONERS);
  readonly #backend = byId('backend', HTMLSelectElement);
  readonly #tolerance = byId('tolerance', HTMLSelectElement);
  readonly #backends: Backend[];

  constructor({ gpu, threads }: Hardware) {
    const counts = [...new Set([threads, 1])];
    this.#backends = counts.map((count): Backend => ({ backend: 'cpu', threads: count }));
    if (gpu.kind !== 'missing') this.#backends.push({ backend: 'webgpu' });
    this.#backend.replaceChildren(...this.#backends.map((backend) => new Option(backendName(backend))));
    if (gpu.kind === 'missing') this.#backend.add(Object.assign(new Option('WebGPU (missing)'), { disabled: true }));
  }

  /** Leaves only the choices that make sense for the matrix's shape. */
  fit({ rows, cols }: Facts): void {
    for (const select of [this.#method, this.#preconditioner]) {
      select.disabled = rows !== cols;
      if (select.disabled) select.value = 'auto';
    }
  }

  /** The settings as they stand. */
  chosen(): Settings {
    return {
      method: this.#method.value as Settings['method'],
      preconditioner: this.#preconditioner.value as Settings['preconditioner'],
      ...this.#backends[this.#backend.selectedIndex],
      rtol: Number(this.#tolerance.value),
    };
  }

  /** The same, with each preconditioner that is worth a look on this matrix, from the cheapest up. */
  eachPreconditioner({ symmetry, isComplex }: Facts): Settings[] {
    const isHermitian = symmetry === (isComplex ? 'hermitian' : 'symmetric');
    const names: Settings['preconditioner'][] = ['none', 'jacobi', 'chebyshev', isHermitian ? 'ic0' : 'ilu0'];
    if (!isHermitian) names.push('lu');
    if (!isComplex) names.push('amg');
    const chosen = this.chosen();
    const method = STANDALONE.includes(chosen.method) ? 'auto' : chosen.method;
    return names.map((preconditioner) => ({ ...chosen, method, preconditioner }));
  }

  /** The same, on each back end. */
  eachBackend(): Settings[] {
    const { method, preconditioner, rtol } = this.chosen();
    return this.#backends.map((backend) => ({ method, preconditioner, ...backend, rtol }));
  }
}
