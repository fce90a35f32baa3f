/** How long an abort can take, as a caller sees it. */

/** The work is aborted at each of these shares of its length, which fall in its different phases. */
const SHARES = [0.03, 0.15, 0.35, 0.6, 0.85];

interface Watched {
  readonly ms: number;
  /** The longest time between two turns of the event loop, for which a timer's abort could be kept waiting. */
  readonly longestGapMs: number;
  /** From the abort to the rejection. */
  readonly rejectionMs: number;
}

async function watch(work: (signal: AbortSignal) => Promise<unknown>, abortAfterMs: number): Promise<Watched> {
  const aborter = new AbortController();
  const began = performance.now();
  let [lastTurn, longestGapMs, abortedAt] = [began, 0, Infinity];
  const noteTurn = (): void => {
    longestGapMs = Math.max(longestGapMs, performance.now() - lastTurn);
    lastTurn = performance.now();
  };
  const timer = setInterval(() => {
    noteTurn();
    if (aborter.signal.aborted || lastTurn - began < abortAfterMs) return;
    abortedAt = lastTurn;
    aborter.abort();
  }, 1);
  try {
    await work(aborter.signal);
  } catch (error) {
    if (error !== aborter.signal.reason) throw error;
  } finally {
    clearInterval(timer);
  }
  noteTurn();
  return { ms: lastTurn - began, longestGapMs, rejectionMs: Math.max(0, lastTurn - abortedAt) };
}

/** The longest gap between turns of the event loop in a whole run, plus the longest time from an abort to its rejection. */
export async function longestAbort(work: (signal: AbortSignal) => Promise<unknown>): Promise<number> {
  const { ms, longestGapMs } = await watch(work, Infinity);
  let rejectionMs = 0;
  for (const share of SHARES) rejectionMs = Math.max(rejectionMs, (await watch(work, share * ms)).rejectionMs);
  return longestGapMs + rejectionMs;
}
