/** The menu of right-hand sides. */
import { byId, setText } from '../common/dom.js';
import { count, counted } from '../common/numbers.js';
import type { Holdings, RhsFacts, RhsKind } from './store.js';

/** The right-hand side that is in use. */
export interface Rhs {
  readonly kind: RhsKind;
  /** If it is from a file. */
  readonly facts?: RhsFacts;
}

const STORIES: Readonly<Partial<Record<RhsKind, string>>> = {
  known: 'The answer is known, so the error in x can be shown.',
  ones: 'The same load on every equation.',
};

function contentsOf({ rows, cols, dtype }: RhsFacts): string {
  const values = counted(rows, dtype === 'c128' ? 'complex value' : 'value');
  return cols === 1 ? values : `${count(cols)} columns of ${values}`;
}

/** A file that does not fit the matrix stays in the menu, and is taken as soon as one comes that it fits. */
export class RhsPicker {
  readonly #menu = byId('rhs', HTMLSelectElement);
  #holdings: Holdings | undefined;

  constructor(onChange: () => void) {
    this.#menu.addEventListener('change', () => {
      this.#describe();
      onChange();
    });
  }

  get chosen(): Rhs {
    const kind = this.#menu.value as RhsKind;
    return { kind, facts: kind === 'file' || kind === 'included' ? this.#holdings?.[kind] : undefined };
  }

  /** Offers what the worker now holds, and chooses what has just come or has just come to fit. */
  update(holdings: Holdings): void {
    const [earlier, { facts, included, file }] = [this.#holdings, holdings];
    const was = this.#menu.value as RhsKind;
    const options = [new Option('A times a known vector', 'known'), new Option('All ones', 'ones')];
    if (included) options.push(new Option(`The one in ${included.name}`, 'included'));
    if (file) options.push(Object.assign(new Option(file.name, 'file'), { disabled: file.rows !== facts.rows }));
    const wishes: (RhsKind | false)[] = [
      file?.id !== earlier?.file?.id && 'file',
      facts.id !== earlier?.facts.id && 'included',
      facts.rows !== earlier?.facts.rows && 'file',
      was,
    ];
    this.#holdings = holdings;
    byId('forget-rhs', HTMLElement).hidden = !file;
    this.#menu.replaceChildren(...options);
    const isOffered = (kind: RhsKind | false): boolean => options.some((one) => one.value === kind && !one.disabled);
    this.#menu.value = wishes.find(isOffered) || 'known';
    this.#describe();
  }

  #describe(): void {
    const { kind, facts } = this.chosen;
    const { file, facts: matrix, rhsFault = '' } = this.#holdings as Holdings;
    setText('rhs-story', facts ? `It has ${contentsOf(facts)}.` : (STORIES[kind] ?? ''));
    const misfit = file && file.rows !== matrix.rows;
    const clash = misfit && `${file.name} has ${contentsOf(file)}, but A has ${counted(matrix.rows, 'row')}`;
    const unused = clash ? `${clash}. It is not in use, and is kept for a matrix that it fits.` : '';
    setText('rhs-misfit', `${rhsFault} ${unused}`.trim());
  }
}
