import { printable } from './terminal.js';

/** Work that ends sooner than this shows nothing, and the line changes no more often. */
const INTERVAL_MS = 150;
const BAR_WIDTH = 20;
const ERASE_LINE = '\r\x1b[K';

/** One line that tells how far the work is. It appears only on a terminal. */
class Progress {
  /** Set on all ranks but the first, which prints for them. */
  isMuted = false;
  #drawnAt = performance.now();
  #visible = false;

  /** `done` is the share of the work that is behind, if that is known. */
  show(text: string, done?: number): void {
    if (performance.now() - this.#drawnAt >= INTERVAL_MS) this.announce(text, done);
  }

  /** Shows the text at once, before a step that reports nothing. */
  announce(text: string, done?: number): void {
    if (this.isMuted || !process.stderr.isTTY || process.env.TERM === 'dumb') return;
    const share = Math.min(Math.max(done || 0, 0), 1);
    const percent = `${Math.floor(100 * share)}%`.padStart(4);
    const bar = done === undefined ? '' : `[${'#'.repeat(share * BAR_WIDTH).padEnd(BAR_WIDTH, '.')}] ${percent} `;
    process.stderr.write(ERASE_LINE + (bar + printable(text)).slice(0, (process.stderr.columns || 80) - 1));
    this.#drawnAt = performance.now();
    this.#visible = true;
  }

  /** Counts the seconds of work that cannot tell how far it is. */
  async during<T>(text: string, work: () => Promise<T>): Promise<T> {
    const began = performance.now();
    const ticker = setInterval(() => this.show(`${text}: ${Math.round((performance.now() - began) / 1000)} s`), 200);
    try {
      return await work();
    } finally {
      clearInterval(ticker);
    }
  }

  clear(): void {
    if (this.#visible) process.stderr.write(ERASE_LINE);
    this.#visible = false;
  }
}

/** The process's one line of progress. */
export const progress = new Progress();
