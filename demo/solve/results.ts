/** The runs on one system, with their plot and their table. None is lost until the user clears them. */
import type { Settings } from './job.js';
import { ResidualPlot } from './plot.js';
import { Run } from './run.js';
import { showRuns } from './table.js';

/** As many as the theme has. */
const COLORS = 12;

const KEYS = ['method', 'preconditioner', 'backend', 'threads', 'rtol'] as const;

export class Results {
  readonly #plot = new ResidualPlot();
  #runs: readonly Run[] = [];
  #frame = 0;

  get runs(): readonly Run[] {
    return this.#runs;
  }

  clear(): void {
    this.#show([]);
  }

  /**
   * Shows a new run, in the place of any with the same settings, while `execute` does it. If it is cut short, an earlier one
   * that had ended comes back.
   */
  async add(settings: Settings, execute: (run: Run, onChange: () => void) => Promise<void>): Promise<Run> {
    const earlier = this.#runs.find((one) => KEYS.every((key) => one.settings[key] === settings[key]));
    const run = new Run(settings, earlier?.color ?? this.#rarestColor());
    if (earlier) this.replace(earlier, run);
    else this.#show([...this.#runs, run]);
    await execute(run, () => {
      cancelAnimationFrame(this.#frame);
      this.#frame = requestAnimationFrame(() => this.#show(this.#runs));
    });
    this.replace(run, run.ending || !earlier?.ending ? run : earlier);
    return run;
  }

  /** With no other, the run is removed. */
  replace(run: Run, other?: Run): void {
    this.#show(this.#runs.flatMap((one) => (one === run ? (other ?? []) : one)));
  }

  #rarestColor(): number {
    const uses = Array.from({ length: COLORS }, (_, k) => this.#runs.filter(({ color }) => color === k).length);
    return uses.indexOf(Math.min(...uses));
  }

  #show(runs: readonly Run[]): void {
    cancelAnimationFrame(this.#frame);
    this.#runs = runs;
    this.#plot.show(runs);
    showRuns(runs, (index) => this.#plot.focus(index));
  }
}
