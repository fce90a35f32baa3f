/** The menus of the solver. */
import { byId } from '../common/dom.js';
import type { Cpu } from '../hardware/find.js';
import type { Backend, Pair, Settings } from './job.js';
import { backendName, METHOD_TITLES, PRECONDITIONER_TITLES } from './names.js';
import type { Rules } from './rules.js';

/** Disables each choice that has an obstacle, and says why. If that is the chosen one, the first takes its place. */
function fill(menu: HTMLSelectElement, choices: readonly [value: string, title: string, obstacle?: string][]): void {
  choices.forEach(([value, title, obstacle], k) => {
    if (k === menu.length) menu.add(new Option(title, value));
    Object.assign(menu.options[k], { text: obstacle ? `${title} (${obstacle})` : title, disabled: Boolean(obstacle) });
  });
  if (menu.selectedOptions[0]?.disabled) menu.selectedIndex = 0;
}

/** Turns the user's choices into settings. The matrix limits the method, and the method limits the rest. */
export class SolveForm {
  readonly backends: Backend[];
  readonly #method = byId('method', HTMLSelectElement);
  readonly #preconditioner = byId('preconditioner', HTMLSelectElement);
  readonly #backend = byId('backend', HTMLSelectElement);
  readonly #tolerance = byId('tolerance', HTMLSelectElement);

  constructor({ threads }: Cpu, onChange: () => void) {
    this.backends = [...new Set([threads, 1])].map((count): Backend => ({ backend: 'cpu', threads: count }));
    this.#method.addEventListener('change', onChange);
    this.fit(undefined);
  }

  /** The settings as they stand. */
  get chosen(): Settings {
    return {
      method: this.#method.value as Pair['method'],
      preconditioner: this.#preconditioner.value as Pair['preconditioner'],
      ...this.backends[this.#backend.selectedIndex],
      rtol: Number(this.#tolerance.value),
    };
  }

  /** Leaves only the choices that can run. There are no rules until the first matrix has loaded. */
  fit(rules: Rules | undefined): void {
    const methods = Object.entries(METHOD_TITLES) as [Pair['method'], string][];
    const preconditioners = Object.entries(PRECONDITIONER_TITLES) as [Pair['preconditioner'], string][];
    fill(
      this.#method,
      methods.map(([name, title]) => [name, title, rules?.againstMethod(name)]),
    );
    const method = this.#method.value as Pair['method'];
    fill(
      this.#preconditioner,
      preconditioners.map(([name, title]) => [
        name,
        title,
        rules?.againstPreconditioner({ method, preconditioner: name }),
      ]),
    );
    this.#preconditioner.disabled = rules?.takesPreconditioner(method) === false;
    if (this.#preconditioner.disabled) this.#preconditioner.selectedIndex = 0;
    fill(
      this.#backend,
      this.backends.map((one, k) => [String(k), backendName(one), rules?.againstBackend(one, method)]),
    );
  }
}
