/** Keeps what native code prints off standard error. Only Node loads it. */
import { closeSync, openSync } from 'node:fs';
import { isMainThread } from 'node:worker_threads';
import { openLibrary, optionalKoffi } from './native.js';

/** Runs synchronous work, and discards what it writes to standard error. */
export type StderrSilencer = <T>(work: () => T) => T;

const STANDARD_ERROR = 2;

/**
 * Points the descriptor elsewhere during the work, on Linux. Only the main thread may: it writes for all threads of
 * JavaScript, so nothing of theirs is lost while it is busy.
 */
export function loadStderrSilencer(): StderrSilencer {
  const koffi = process.platform === 'linux' && isMainThread && optionalKoffi();
  if (!koffi) return (work) => work();
  const self = openLibrary(koffi, null);
  const [dup, dup2, close] = ['dup(int)', 'dup2(int, int)', 'close(int)'].map((call) => self.func(`int ${call}`));
  return (work) => {
    const sink = openSync('/dev/null', 'w');
    const kept: number = dup(STANDARD_ERROR);
    if (kept >= 0) dup2(sink, STANDARD_ERROR);
    closeSync(sink);
    try {
      return work();
    } finally {
      dup2(kept, STANDARD_ERROR);
      close(kept);
    }
  };
}
