import { eachOf, rangesOf, type Steps } from '../matrix/steps.js';
import { fulfilled, isBlocking } from './blocking.js';
import type { WorkContext } from './context.js';

/** The time that `inTurns` has worked since the last turn that was asked for here. */
let workedMs = 0;

/** Resolves once the event loop has had a turn: timers, input and output, and with them an abort, get through. */
export function nextTurn(): Promise<void> {
  if (isBlocking()) return fulfilled(undefined);
  workedMs = 0;
  return new Promise((resolve) => {
    if (typeof setImmediate === 'function') return void setImmediate(resolve);
    // A browser delays a chain of timers by 4 ms each, and by a second in a hidden tab. It does not delay messages.
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = (): void => resolve(port1.close());
    port2.postMessage(undefined);
  });
}

/** How long the event loop may be kept waiting. */
export const TIME_SLICE_MS = 10;

/** Returns an `inTurns` whose time slices also count the time between its calls. */
export function takingTurns(context?: WorkContext): <T>(steps: Steps<T>) => Promise<T> {
  let deadline = performance.now() + TIME_SLICE_MS - workedMs;
  return async <T>(steps: Steps<T>): Promise<T> => {
    try {
      for (let state = steps.next(); ; state = steps.next()) {
        if (state.done) return state.value;
        if (performance.now() < deadline) continue;
        context?.report(state.value ?? undefined);
        await nextTurn();
        context?.check();
        deadline = performance.now() + TIME_SLICE_MS;
      }
    } finally {
      workedMs = Math.min(TIME_SLICE_MS, Math.max(0, TIME_SLICE_MS + performance.now() - deadline));
      steps.return(undefined as T);
    }
  };
}

/**
 * Runs the steps, and gives the event loop a turn after each time slice. Calls share a slice, so many short pieces of
 * work pause as one long one does. Steps that are no longer wanted are closed.
 */
export function inTurns<T>(steps: Steps<T>, context?: WorkContext): Promise<T> {
  return takingTurns(context)(steps);
}

/** Calls `visit` for each item, in turns. */
export function eachInTurns<T>(
  items: Iterable<T>,
  context: WorkContext | undefined,
  visit: (item: T) => void,
): Promise<void> {
  return inTurns(eachOf(items, visit), context);
}

/** The bytes of an array in pieces, each with its offset. One view could not hold more than 4 GiB in Node 20. */
export function* piecesOf(array: ArrayBufferView, bytes: number): Generator<[offset: number, piece: Uint8Array]> {
  for (const [from, to] of rangesOf(array.byteLength, bytes)) {
    yield [from, new Uint8Array(array.buffer, array.byteOffset + from, to - from)];
  }
}
