/** The controls that choose a problem from the gallery and its size, or go back to the user's file. */
import { byId, make, setText } from '../common/dom.js';
import { count } from '../common/numbers.js';
import { PROBLEMS, type Problem, problemOf, SMALLEST } from './problems.js';
import type { Facts } from './store.js';

/** Who hears of the user's choices. */
export interface Picks {
  /** Takes a name in the gallery. */
  generate(name: string): void;
  restore(): void;
  /** Takes what is wrong with the size. */
  refuse(message: string): void;
}

function radio(): HTMLInputElement {
  return Object.assign(make('input', ''), { type: 'radio', name: 'problem' });
}

export class GalleryPicker {
  readonly #slider = byId('size-slider', HTMLInputElement);
  readonly #size = byId('size', HTMLInputElement);
  readonly #radios = PROBLEMS.map(radio);
  readonly #fileRadio = Object.assign(radio(), { disabled: true });
  readonly #picks: Picks;
  #problem = PROBLEMS[0];

  constructor(picks: Picks) {
    this.#picks = picks;
    const choices = PROBLEMS.map((problem, k) => {
      this.#radios[k].addEventListener('change', () => this.choose(problem));
      return make('label', 'choice', this.#radios[k], problem.title);
    });
    byId('problems', HTMLElement).append(...choices, make('label', 'choice', this.#fileRadio, 'Your file'));
    this.#fileRadio.addEventListener('change', () => {
      this.lock(true);
      picks.restore();
    });
    this.#slider.addEventListener('input', () => {
      this.#size.value = this.#slider.value;
    });
    for (const input of [this.#slider, this.#size]) input.addEventListener('change', () => this.#submit());
  }

  /** Picks a problem at its usual size. */
  choose(problem: Problem): void {
    this.#problem = problem;
    const range = { min: SMALLEST, max: problem.largest, value: problem.size };
    for (const input of [this.#slider, this.#size]) Object.assign(input, range);
    setText('size-limit', `up to ${count(problem.largest)}`);
    this.lock(false);
    this.#submit();
  }

  /** A file has no size to set, and a nudge must not replace it. */
  lock(isLocked: boolean): void {
    for (const input of [this.#slider, this.#size]) input.disabled = isLocked;
  }

  /** Shows which matrix is in use. */
  mark(facts: Facts): void {
    const problem = problemOf(facts);
    (problem ? this.#radios[PROBLEMS.indexOf(problem)] : this.#fileRadio).checked = true;
    this.#fileRadio.disabled &&= !facts.isFile;
    this.lock(facts.isFile);
  }

  #submit(): void {
    const { family, title, largest } = this.#problem;
    const size = this.#size.valueAsNumber;
    const isValid = Number.isInteger(size) && size >= SMALLEST && size <= largest;
    this.#size.ariaInvalid = String(!isValid);
    if (isValid) {
      this.#slider.valueAsNumber = size;
      this.#picks.generate(`${family}:${size}`);
    } else {
      this.#picks.refuse(
        `${title}: the size must be a whole number from ${SMALLEST} to ${count(largest)} on this page`,
      );
    }
  }
}
