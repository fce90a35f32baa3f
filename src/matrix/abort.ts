/** Waits that an abort cuts short. */

type Reject = (reason: unknown) => void;

/** A signal gets one listener, however many calls share it: Node warns of a leak at the eleventh. */
const waiting = new WeakMap<AbortSignal, Set<Reject>>();

function rejectAll(this: AbortSignal): void {
  for (const reject of waiting.get(this) ?? []) reject(this.reason);
}

/** Settles as `work` does, or rejects as soon as the signal aborts. The work itself goes on until it next looks. */
export async function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal?.addEventListener) return work;
  const calls = waiting.get(signal) ?? new Set();
  waiting.set(signal, calls);
  let call: Reject = () => {};
  try {
    return await new Promise<T>((resolve, reject) => {
      call = reject;
      calls.add(call);
      signal.addEventListener('abort', rejectAll);
      work.then(resolve, reject);
      signal.throwIfAborted();
    });
  } finally {
    calls.delete(call);
    if (calls.size === 0) signal.removeEventListener('abort', rejectAll);
  }
}
