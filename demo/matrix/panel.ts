/** The panel in which A and b are chosen and looked at. */
import { byId, onPress, setText } from '../common/dom.js';
import { count } from '../common/numbers.js';
import type { Remote } from '../common/remote.js';
import { messageOf } from '../common/serve.js';
import type { MatrixService } from '../worker.js';
import { watchFiles } from './file-picker.js';
import { GalleryPicker } from './gallery-picker.js';
import { type Item, itemsOf, nameOf } from './items.js';
import { PatternView } from './pattern.js';
import { PROBLEMS, problemOf } from './problems.js';
import { ask, withdrawQuestion } from './question.js';
import { type Rhs, RhsPicker } from './rhs-picker.js';
import type { Facts, Holdings } from './store.js';

/** The system that a solve would work on. */
export interface ChosenSystem {
  readonly facts: Facts;
  readonly rhs: Rhs;
}

function storyOfFile({ rows, cols }: Facts): string {
  if (rows === cols) return 'Your file, which has not left this computer.';
  const excess = rows > cols ? 'more equations than unknowns' : 'more unknowns than equations';
  return `Not square: it has ${excess}. It is solved by least squares, which takes no preconditioner.`;
}

function showFacts(facts: Facts): void {
  const { name, rows, cols, entries, isComplex, symmetry } = facts;
  const shape = { general: rows === cols ? 'unsymmetric' : 'rectangular', hermitian: 'Hermitian' };
  const kind = symmetry === 'general' || symmetry === 'hermitian' ? shape[symmetry] : symmetry;
  const filled = (entries / rows / cols).toLocaleString('en', { style: 'percent', maximumSignificantDigits: 2 });
  setText('matrix-name', name);
  setText('story', problemOf(facts)?.story ?? storyOfFile(facts));
  setText('fact-size', `${count(rows)} × ${count(cols)}`);
  setText('fact-entries', `${count(entries)} (${filled})`);
  setText('fact-kind', `${isComplex ? 'complex' : 'real'}, ${kind}`);
}

/** Loads run one after another, so a b that is dropped while A is being read does not cancel that. */
export class SystemPanel {
  readonly #worker: Remote<MatrixService>;
  readonly #pattern: PatternView;
  readonly #gallery: GalleryPicker;
  readonly #rhs = new RhsPicker(() => this.#onChange());
  #onChange = (): void => {};
  #facts: Facts | undefined;
  /** Whether all the loads that were asked for together have succeeded. */
  #queue = Promise.resolve(true);
  #waiting = 0;
  #reading: AbortController | undefined;
  #wanted = '';
  #askedAbout = '';

  constructor(worker: Remote<MatrixService>) {
    this.#worker = worker;
    this.#pattern = new PatternView(worker);
    this.#gallery = new GalleryPicker({
      generate: (name) => this.#generate(name),
      restore: () => this.#enqueue(() => worker.call('restore', undefined)),
      refuse: (message) => setText('matrix-error', message),
    });
    watchFiles((files, role) => this.#read(itemsOf(files, role)));
    onPress('cancel-reading', () => this.#reading?.abort());
    onPress('forget-rhs', () => {
      byId('rhs', HTMLElement).focus();
      this.#enqueue(() => worker.call('forgetRhs', undefined));
    });
    this.#gallery.choose(PROBLEMS[0]);
  }

  get isLoading(): boolean {
    return this.#waiting > 0;
  }

  get chosen(): ChosenSystem | undefined {
    return this.#facts && { facts: this.#facts, rhs: this.#rhs.chosen };
  }

  /** Calls `onChange` now, and whenever `chosen` or `isLoading` may have changed. */
  watch(onChange: () => void): void {
    this.#onChange = onChange;
    onChange();
  }

  /** Waits for the loads that are under way, and says whether they have all succeeded. */
  async settled(): Promise<boolean> {
    let isLoaded = true;
    while (this.isLoading) isLoaded = await this.#queue;
    return isLoaded;
  }

  /** Of several sizes that wait, only the last is built. */
  #generate(name: string): void {
    this.#wanted = name;
    this.#enqueue(async () => {
      const isInUse = this.#facts?.name === name && !this.#facts.isFile;
      if (name !== this.#wanted || isInUse) return true;
      setText('loading', 'Building…');
      return this.#worker.call('generate', name);
    });
  }

  #read(items: readonly Item[]): void {
    // A question on A must outlast the coming of b, but not that of the same file, perhaps mended.
    if (items.some((item) => nameOf(item) === this.#askedAbout)) withdrawQuestion();
    this.#gallery.lock(true);
    this.#enqueue(async () => {
      const onUpdate = (share: number): void => setText('loading', `Reading… ${Math.floor(100 * share)}%`);
      this.#reading = new AbortController();
      byId('cancel-reading', HTMLElement).hidden = false;
      onUpdate(0);
      const outcome = await this.#worker.call('read', items, { signal: this.#reading.signal, onUpdate });
      if (!('doubt' in outcome)) return outcome;
      const item = items[outcome.item];
      this.#askedAbout = nameOf(item);
      ask(outcome, (answer) => {
        this.#read(items.with(outcome.item, { ...item, ...answer, options: { ...item.options, ...answer.options } }));
      });
      return false;
    });
  }

  /** `load` gives what the worker then holds or, if that has not changed, whether all is well. */
  #enqueue(load: () => Promise<Holdings | boolean>): void {
    setText('matrix-error', '');
    const earlier = this.isLoading ? this.#queue : Promise.resolve(true);
    this.#waiting++;
    this.#queue = earlier.then(async (wereLoaded) => (await this.#run(load)) && wereLoaded);
    this.#showActivity();
  }

  async #run(load: () => Promise<Holdings | boolean>): Promise<boolean> {
    try {
      const outcome = await load();
      if (typeof outcome === 'object') this.#show(outcome);
      return outcome !== false;
    } catch (error) {
      if (!this.#reading?.signal.aborted) setText('matrix-error', messageOf(error));
      return false;
    } finally {
      this.#reading = undefined;
      this.#waiting--;
      byId('cancel-reading', HTMLElement).hidden = true;
      this.#showActivity();
    }
  }

  #show(holdings: Holdings): void {
    const { facts } = holdings;
    if (facts.id !== this.#facts?.id) {
      showFacts(facts);
      this.#pattern.show(facts);
    }
    this.#facts = facts;
    this.#rhs.update(holdings);
  }

  #showActivity(): void {
    byId('matrix', HTMLElement).ariaBusy = String(this.isLoading);
    if (!this.isLoading && this.#facts) this.#gallery.mark(this.#facts);
    this.#onChange();
  }
}
