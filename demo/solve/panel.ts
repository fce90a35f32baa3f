/** The panel in which the system is solved, and solvers are compared. */
import { byId, enable, onPress, setBadge, setText } from '../common/dom.js';
import type { Remote } from '../common/remote.js';
import { messageOf } from '../common/serve.js';
import type { Cpu, Gpu } from '../hardware/find.js';
import type { ChosenSystem, SystemPanel } from '../matrix/panel.js';
import type { SolutionPanel } from '../solution/panel.js';
import type { MatrixService } from '../worker.js';
import type { Catalogue } from './catalogue.js';
import { SolveForm } from './form.js';
import { Results } from './results.js';
import { Rules } from './rules.js';
import type { Run } from './run.js';
import { eachBackend, eachPreconditioner, type Series } from './series.js';
import { bestOf, refusalsOf, summaryOf } from './summary.js';

/** So that one hopeless solver does not hold up the rest of a comparison. */
const SECONDS_IN_A_COMPARISON = 15;

/** The ids of the buttons that start solves. */
const STARTERS = ['solve', 'compare-preconditioners', 'compare-backends'] as const;

type Starter = (typeof STARTERS)[number];

/** What the panel works with. */
export interface Parts {
  readonly worker: Remote<MatrixService>;
  readonly cpu: Cpu;
  readonly catalogue: Catalogue;
  readonly system: SystemPanel;
  readonly solution: SolutionPanel;
}

/** Runs solves one after another, and keeps their results until A or b changes. */
export class SolvePanel {
  readonly #parts: Parts;
  readonly #form: SolveForm;
  readonly #results = new Results();
  readonly #onBusy: (isBusy: boolean) => void;
  /** Tells one system from another. */
  #key = '';
  #rules: Rules | undefined;
  /** A press that waits for a load, and one whose solves have begun. */
  #waiting: AbortController | undefined;
  #running: AbortController | undefined;
  #ended = Promise.resolve();

  constructor(parts: Parts, onBusy: (isBusy: boolean) => void) {
    this.#parts = parts;
    this.#onBusy = onBusy;
    this.#form = new SolveForm(parts.cpu, () => this.#showControls());
    for (const id of STARTERS) onPress(id, () => this.#press(id));
    onPress('stop', () => this.#stop());
    onPress('clear-runs', () => this.#clear());
    addEventListener('keydown', ({ key }) => key === 'Escape' && this.#stop());
    parts.system.watch(() => this.#use(parts.system.chosen));
  }

  /** Adds WebGPU to the back ends, if it works. */
  offer({ kind }: Gpu): void {
    if (kind !== 'missing') this.#form.backends.push({ backend: 'webgpu' });
    this.#showControls();
  }

  #use(system: ChosenSystem | undefined): void {
    const key = system ? [system.facts.id, system.rhs.kind, system.rhs.facts?.id].join() : '';
    this.#rules = system && new Rules(this.#parts.catalogue, system);
    if (key !== this.#key) this.#clear();
    this.#key = key;
    this.#showControls();
  }

  #stop(): void {
    if (this.#waiting) this.#say('Stopped.');
    this.#waiting?.abort();
    this.#waiting = undefined;
    if (this.#running) this.#say('Stopping…');
    this.#running?.abort();
    this.#showControls();
  }

  #clear(): void {
    this.#running?.abort('cleared');
    this.#results.clear();
    this.#parts.solution.show([]);
    if (!this.#waiting) this.#say('');
    this.#showControls();
  }

  #say(...[text, tone = 'quiet']: [string] | ReturnType<typeof summaryOf>): void {
    setBadge('summary', text, tone);
    setText('remarks', '');
  }

  /** Why a button has nothing to start on this system. */
  #obstacleTo(starter: Starter): string | undefined {
    const [rules, { backends, chosen }] = [this.#rules, this.#form];
    if (starter === 'compare-preconditioners' && rules?.isSquare === false)
      return 'Least squares takes no preconditioner.';
    const able = backends.filter((backend) => !rules?.againstBackend(backend, chosen.method));
    return starter === 'compare-backends' && able.length < 2 ? 'Only one back end can run this here.' : undefined;
  }

  #showControls(): void {
    this.#form.fit(this.#rules);
    // A load ends the solves of the old system, so a press during one is for the new.
    const { isLoading } = this.#parts.system;
    const canStart = !this.#waiting && (isLoading || (!this.#running && this.#rules !== undefined));
    for (const id of STARTERS) {
      enable(id, canStart && !this.#obstacleTo(id));
      byId(id, HTMLElement).title = this.#obstacleTo(id) ?? '';
    }
    enable('stop', Boolean(this.#waiting ?? this.#running));
    enable('clear-runs', this.#results.runs.length > 0);
  }

  async #press(starter: Starter): Promise<void> {
    const { system } = this.#parts;
    const controller = new AbortController();
    this.#waiting = controller;
    this.#running?.abort('cleared');
    this.#say(system.isLoading ? 'Waiting for the matrix…' : '');
    this.#showControls();
    await this.#ended;
    const isLoaded = await system.settled();
    if (controller.signal.aborted) return;
    this.#waiting = undefined;
    const [chosen, rules] = [system.chosen, this.#rules];
    const obstacle = isLoaded
      ? this.#obstacleTo(starter)
      : 'Nothing was solved, since what was being loaded is not in use.';
    if (chosen && rules && !obstacle) this.#ended = this.#start(starter, chosen, rules, controller);
    else this.#say(obstacle ?? '', 'bad');
    this.#showControls();
  }

  async #start(starter: Starter, { rhs }: ChosenSystem, rules: Rules, controller: AbortController): Promise<void> {
    const [{ worker }, { chosen, backends }] = [this.#parts, this.#form];
    const series: Record<Starter, () => Series | Promise<Series>> = {
      solve: () => ({ list: [chosen], remarks: [] }),
      'compare-preconditioners': () => eachPreconditioner(chosen, rules),
      'compare-backends': () =>
        eachBackend(chosen, backends, rules, (settings) => worker.call('plan', { rhs: rhs.kind, settings })),
    };
    this.#running = controller;
    this.#onBusy(true);
    this.#say(starter === 'solve' ? 'Solving…' : 'Comparing…');
    try {
      await this.#runAll(await series[starter](), rhs.kind, starter, controller.signal);
    } catch (error) {
      this.#say(messageOf(error), 'bad');
    }
    this.#running = undefined;
    this.#onBusy(false);
    this.#showControls();
  }

  async #runAll(
    { list, remarks }: Series,
    rhs: ChosenSystem['rhs']['kind'],
    starter: Starter,
    stop: AbortSignal,
  ): Promise<void> {
    const { worker, solution } = this.#parts;
    const seconds = starter === 'solve' ? undefined : SECONDS_IN_A_COMPARISON;
    const runs: Run[] = [];
    const refused: Run[] = [];
    for (const [k, settings] of list.entries()) {
      if (stop.aborted) break;
      if (seconds) this.#say(`Comparing… ${k + 1} of ${list.length}`);
      const run = await this.#results.add(settings, (one, onChange) =>
        one.execute(worker, rhs, stop, onChange, seconds),
      );
      const isLeftOut = starter === 'compare-preconditioners' && run.refusal;
      if (isLeftOut) this.#results.replace(run);
      (isLeftOut ? refused : runs).push(run);
      solution.show(this.#results.runs, runs.length > 0 ? bestOf(runs) : undefined);
      this.#showControls();
    }
    if (stop.reason === 'cleared') return;
    if (stop.aborted) this.#say('Stopped.');
    else this.#say(...summaryOf(runs.length > 0 ? runs : refused));
    setText('remarks', [...remarks, ...refusalsOf(refused)].join(' '));
  }
}
