/** The panel that animates the modes of a plate. */
import { byId, make, onPress, setBadge, setText, watchView } from '../common/dom.js';
import { count, duration } from '../common/numbers.js';
import { latestOnly, type Remote } from '../common/remote.js';
import { messageOf } from '../common/serve.js';
import type { PlateService } from '../plate/worker.js';
import { MODES, SUPPORTS, type Support } from './grid.js';
import { drawFlat, drawSurface } from './picture.js';
import type { Mode, Modes } from './plate.js';

/** √(D / ρt) / (2π·a²) for the page's plate: steel of 210 GPa and 7850 kg/m³, with t = 1 mm and a = 30 cm. */
const HERTZ = Math.sqrt((210e9 * 0.001 ** 2) / (12 * (1 - 0.3 ** 2) * 7850)) / (2 * Math.PI * 0.3 ** 2);

/** Swings a second on the screen, of the lowest mode and the highest. A true scale would blur the highest. */
const PACE = { lowest: 0.4, highest: 1 };

function choice(group: string, isChecked: boolean, onChoose: () => void, ...content: (Node | string)[]): HTMLElement {
  const radio = Object.assign(make('input', ''), {
    type: 'radio',
    name: group,
    checked: isChecked,
    onchange: onChoose,
  });
  return make('label', 'choice', radio, ...content);
}

/** Finds the modes when the panel first comes into view, and moves only while it is in view. */
export class ModesPanel {
  readonly #canvas = byId('mode', HTMLCanvasElement);
  readonly #tiles = Array.from({ length: MODES }, () => ({ flat: make('canvas', ''), pitch: make('span', '', '–') }));
  readonly #find: (support: Support) => void;
  #support: Support = 'Free';
  #sought: Support | undefined;
  #modes: readonly Mode[] = [];
  #index = 3;
  #phase = 0;
  #frame = 0;
  #canRun = false;
  #isInView = false;
  #isPaused = false;
  #isPlaying = !matchMedia('(prefers-reduced-motion: reduce)').matches;

  constructor(worker: Remote<PlateService>) {
    this.#find = latestOnly(async (support: Support, signal: AbortSignal): Promise<void> => {
      setBadge('modes-state', 'Working', 'busy');
      setText('modes-error', '');
      try {
        const found = await worker.call('modes', support, { signal });
        if (!signal.aborted) this.#take(found);
      } catch (error) {
        if (signal.aborted) return;
        setBadge('modes-state', 'Failed', 'bad');
        setText('modes-error', messageOf(error));
      }
    });
    const set = (change: () => unknown) => (): void => {
      change();
      this.#update();
    };
    for (const support of Object.keys(SUPPORTS) as Support[]) {
      const choose = set(() => {
        this.#support = support;
      });
      byId('supports', HTMLElement).append(choice('support', support === this.#support, choose, support));
    }
    for (const [index, { flat, pitch }] of this.#tiles.entries()) {
      const choose = set(() => {
        this.#index = index;
      });
      byId('mode-list', HTMLElement).append(choice('mode', index === this.#index, choose, flat, pitch));
    }
    onPress(
      'play',
      set(() => {
        this.#isPlaying = !this.#isPlaying;
      }),
    );
    watchView('modes', (isInView) => {
      this.#isInView = isInView;
      this.#update();
    });
    new ResizeObserver(() => this.#update()).observe(this.#canvas);
  }

  /** Call once it is known whether the browser can run the library. */
  start(canRun: boolean): void {
    this.#canRun = canRun;
    if (!canRun) setBadge('modes-state', 'Cannot run', 'bad');
    this.#update();
  }

  /** While paused, the animation takes no processor time from a solve that is being timed. */
  pause(isPaused: boolean): void {
    this.#isPaused = isPaused;
    this.#update();
  }

  #take({ modes, converged, unknowns, ms }: Modes): void {
    this.#modes = modes;
    for (const [k, { flat, pitch }] of this.#tiles.entries()) {
      drawFlat(flat, modes[k].shape);
      pitch.textContent = `${(HERTZ * modes[k].omega).toPrecision(3)}\u00a0Hz`;
    }
    setBadge('modes-state', converged ? 'Converged' : 'Not converged', converged ? 'good' : 'bad');
    setText('modes-work', `${count(unknowns)} unknowns in ${duration(ms)}`);
    this.#update();
  }

  #update(): void {
    cancelAnimationFrame(this.#frame);
    setText('play', this.#isPlaying ? 'Hold still' : 'Play');
    setText('mode-note', this.#isPlaying && this.#isPaused ? 'Paused' : '');
    if (!this.#canRun || !this.#isInView) return;
    if (this.#sought !== this.#support) this.#find(this.#support);
    this.#sought = this.#support;
    if (!this.#isPlaying) this.#phase = 0;
    if (this.#modes.length > 0) this.#animate(performance.now());
  }

  #animate(then: number): void {
    const [lowest, highest, { omega, shape }] = [this.#modes[0], this.#modes[MODES - 1], this.#modes[this.#index]];
    drawSurface(this.#canvas, shape, Math.cos(this.#phase));
    if (!this.#isPlaying || this.#isPaused) return;
    const pace = PACE.lowest + ((PACE.highest - PACE.lowest) * (omega - lowest.omega)) / (highest.omega - lowest.omega);
    this.#frame = requestAnimationFrame((now) => {
      this.#phase += (2 * Math.PI * pace * (now - then)) / 1000;
      this.#animate(now);
    });
  }
}
