/** Which methods, preconditioners and back ends can run together on a system. Each rule says why not, if not. */
import type { ChosenSystem } from '../matrix/panel.js';
import type { Catalogue } from './catalogue.js';
import type { Backend, Pair } from './job.js';

export class Rules {
  readonly #catalogue: Catalogue;
  readonly #system: ChosenSystem;

  constructor(catalogue: Catalogue, system: ChosenSystem) {
    this.#catalogue = catalogue;
    this.#system = system;
  }

  get isSquare(): boolean {
    return this.#system.facts.rows === this.#system.facts.cols;
  }

  get isHermitian(): boolean {
    return this.#system.facts.isHermitian;
  }

  get #isComplex(): boolean {
    return this.#system.facts.isComplex || this.#system.rhs.facts?.dtype === 'c128';
  }

  againstMethod(method: Pair['method']): string | undefined {
    const { isComplex, symmetry } = this.#system.facts;
    if (method === 'auto' || this.#catalogue.fitting.includes(method)) return undefined;
    if (!this.isSquare) return 'needs a square A';
    const needsHermitian =
      method === 'ldl' ? symmetry !== 'symmetric' : this.#catalogue.needingHermitian.includes(method);
    return needsHermitian && !this.isHermitian ? `needs a ${isComplex ? 'Hermitian' : 'symmetric'} A` : undefined;
  }

  againstPreconditioner({ method, preconditioner }: Pair): string | undefined {
    if (preconditioner === 'auto' || preconditioner === 'none') return undefined;
    if (!this.isSquare) return 'needs a square A';
    if ((preconditioner === 'amg' || preconditioner === 'schur') && this.#isComplex) return 'needs a real system';
    if (preconditioner === 'schur' && this.#system.facts.zeroDiagonals === 0) return 'needs a saddle point';
    if (preconditioner === 'ic0' && !this.isHermitian) return this.againstMethod('cg');
    const suits = method === 'auto' || this.#catalogue.partners[method].includes(preconditioner);
    return suits ? undefined : 'does not go with this method';
  }

  againstBackend({ backend }: Backend, method: Pair['method']): string | undefined {
    if (backend === 'cpu') return undefined;
    if (this.#isComplex) return 'needs a real system';
    return method !== 'auto' && this.#catalogue.direct.includes(method) ? 'has no direct methods' : undefined;
  }

  /** Whether the method has any use for a preconditioner. */
  takesPreconditioner(method: Pair['method']): boolean {
    return this.isSquare && (method === 'auto' || this.#catalogue.partners[method].some((name) => name !== 'none'));
  }
}
