import { unlessAborted } from '../../matrix/abort.js';

/** Words a stream's failure. */
type Explain = (cause: unknown) => unknown;

const asItIs: Explain = (cause) => cause;

/** A stream's chunks. Leaving the loop cancels it, and so does an abort, even while the stream is stalled. */
export async function* iterate<T>(
  stream: ReadableStream<T>,
  explain = asItIs,
  signal?: AbortSignal,
): AsyncGenerator<T> {
  const reader = stream.getReader();
  const next = (): Promise<ReadableStreamReadResult<T>> => unlessAborted(reader.read(), signal);
  try {
    for (let step = await next(); !step.done; step = await next()) yield step.value;
  } catch (cause) {
    throw explain(cause);
  } finally {
    reader.cancel(signal?.reason).catch(() => {});
  }
}
