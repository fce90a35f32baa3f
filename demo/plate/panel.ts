/** The panel with the two plates. */
import { byId, onPress, setBadge, setText, watchView } from '../common/dom.js';
import { count, counted, duration, scientific } from '../common/numbers.js';
import type { Remote } from '../common/remote.js';
import { messageOf } from '../common/serve.js';
import { watchBrush } from './brush.js';
import { firstStrokes, SIDE } from './strokes.js';
import type { Change, Frame, PlateService } from './worker.js';

/** Each plate's id, and what its steps are called. */
const PLATES = [
  ['relaxation', 'sweep'],
  ['multigrid', 'cycle'],
] as const;

function show(id: string, step: string, { image, steps, ms, residual, progress }: Frame): void {
  byId(id, HTMLCanvasElement).getContext('2d')?.putImageData(image, 0, 0);
  byId(`${id}-progress`, HTMLProgressElement).value = progress;
  setText(`${id}-work`, `${counted(steps, step)} in ${duration(ms)}`);
  setText(`${id}-residual`, `residual ${scientific(residual)}`);
}

/** Advances the plates while they are in view and have not both settled. */
export class PlatePanel {
  readonly #worker: Remote<PlateService>;
  readonly #changes: Change[] = firstStrokes();
  readonly #isSettled = { relaxation: false, multigrid: false };
  #canRun = false;
  #isInView = false;
  #isPaused = false;
  #isRunning = false;

  constructor(worker: Remote<PlateService>) {
    this.#worker = worker;
    const canvases = PLATES.map(([id]) => Object.assign(byId(id, HTMLCanvasElement), { width: SIDE, height: SIDE }));
    const change = (made: Change): void => {
      this.#changes.push(made);
      this.#run();
    };
    setText('plate-cells', count(SIDE * SIDE));
    watchBrush(canvases, change);
    for (const name of ['restart', 'clear'] as const) onPress(`${name}-plate`, () => change(name));
    watchView('plates', (isInView) => {
      this.#isInView = isInView;
      this.#run();
    });
  }

  /** Call once it is known whether the browser can run the library. */
  start(canRun: boolean): void {
    this.#canRun = canRun;
    this.pause(false);
  }

  /** While paused, the plates take no processor time from a solve that is being timed, unless they are painted on. */
  pause(isPaused: boolean): void {
    this.#isPaused = isPaused;
    this.#showStates();
    this.#run();
  }

  #showStates(): void {
    for (const [id] of PLATES) {
      if (!this.#canRun) setBadge(`${id}-state`, 'Cannot run', 'bad');
      else if (this.#isSettled[id]) setBadge(`${id}-state`, 'Settled', 'good');
      else if (this.#isPaused) setBadge(`${id}-state`, 'Paused', 'quiet');
      else setBadge(`${id}-state`, 'Working', 'busy');
    }
  }

  get #hasWork(): boolean {
    return this.#changes.length > 0 || (!this.#isPaused && PLATES.some(([id]) => !this.#isSettled[id]));
  }

  async #run(): Promise<void> {
    if (this.#isRunning || !this.#canRun) return;
    this.#isRunning = true;
    try {
      while (this.#isInView && this.#hasWork) {
        const turn = this.#worker.call('advance', this.#changes.splice(0));
        const [frames] = await Promise.all([turn, new Promise(requestAnimationFrame)]);
        for (const [id, step] of PLATES) {
          show(id, step, frames[id]);
          this.#isSettled[id] = frames[id].progress === 1;
        }
        this.#showStates();
      }
    } catch (error) {
      setText('plate-error', messageOf(error));
      this.start(false);
    }
    this.#isRunning = false;
  }
}
