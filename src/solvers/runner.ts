/** A driver never waits itself. It yields requests, so that the same one can run with pauses or without. */
import type { Recording } from '../device/recording.js';
import type { Workspace } from '../device/workspace.js';
import type { WorkContext } from '../runtime/context.js';
import { nextTurn } from '../runtime/event-loop.js';

export type Request =
  | { readonly run: Recording; readonly times?: number }
  /** Brings the host's copy of the scalars up to date. */
  | { readonly read: Workspace }
  /** A good moment for the event loop to have a turn. */
  | 'pause';

export type Requests<T = void> = Generator<Request, T, void>;

/** Serves the requests while the event loop runs. */
export async function runRequests<T>(requests: Requests<T>, context: WorkContext): Promise<T> {
  for (let state = requests.next(); ; state = requests.next()) {
    if (state.done) return state.value;
    const request = state.value;
    context.check();
    if (request === 'pause') await nextTurn();
    else if ('run' in request) await request.run.run(request.times ?? 1, context);
    else await request.read.read();
    context.check();
  }
}
