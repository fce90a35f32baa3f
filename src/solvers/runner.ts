/** A driver never waits itself. It yields requests, so that the same one can run with pauses or without. */

import type { Recording } from '../device/recording.js';
import type { Steps } from '../matrix/steps.js';
import { alsoChecking, UNWATCHED, type WorkContext } from '../runtime/context.js';
import { inTurns, nextTurn } from '../runtime/event-loop.js';

export type Request =
  | { readonly run: Recording; readonly times?: number }
  /** Brings the host's copy of something on the device up to date, such as a workspace's scalars. */
  | { readonly read: { read(): Promise<void> } }
  /** Work on the host. */
  | { readonly steps: Steps }
  /** A good moment for the event loop to have a turn. */
  | 'pause';

export type Requests<T = void> = Generator<Request, T, void>;

/** Serves the requests while the event loop runs. `checkAlive` throws if their memory is gone. */
export async function runRequests<T>(requests: Requests<T>, call: WorkContext, checkAlive: () => void): Promise<T> {
  // What a solve does between its batches is no set-up to report.
  const context = Object.assign(alsoChecking(call, checkAlive), { report: UNWATCHED.report });
  context.check();
  for (let state = requests.next(); ; state = requests.next()) {
    if (state.done) return state.value;
    const request = state.value;
    if (request === 'pause') await nextTurn();
    else if ('run' in request) await request.run.run(request.times ?? 1, context);
    else await ('read' in request ? request.read.read() : inTurns(request.steps, context));
    context.check();
  }
}
