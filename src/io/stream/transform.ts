import type { Chunks } from './byte-reader.js';

/** How much is fed at a time. */
const SLICE_BYTES = 32 * 1024;

/**
 * Sends chunks through one of the platform's transforms. Input is fed only while output is awaited: Node's
 * compression streams would otherwise run hundreds of megabytes ahead.
 */
export async function* transform(
  chunks: Chunks,
  stream: ReadableWritablePair<Uint8Array, BufferSource>,
): AsyncGenerator<Uint8Array> {
  const writer = stream.writable.getWriter();
  const reader = stream.readable.getReader();
  let awaited = false;
  let stopped = false;
  let wake = (): void => {};
  let sourceFailure: { cause: unknown } | undefined;

  async function feed(): Promise<void> {
    for await (const chunk of chunks) {
      for (let at = 0; at < chunk.length; at += SLICE_BYTES) {
        if (!awaited && !stopped) await new Promise<void>((resolve) => (wake = resolve));
        if (stopped) return;
        // A failed write shows on the reading side.
        await writer.write(chunk.slice(at, at + SLICE_BYTES)).catch(() => {});
      }
    }
    await writer.close().catch(() => {});
  }

  feed().catch((cause: unknown) => {
    sourceFailure = { cause };
    reader.cancel().catch(() => {});
  });
  try {
    for (;;) {
      awaited = true;
      wake();
      const step = await reader.read().catch((cause: unknown) => {
        throw sourceFailure ? sourceFailure.cause : cause;
      });
      awaited = false;
      if (sourceFailure) throw sourceFailure.cause;
      if (step.done) return;
      yield step.value;
    }
  } finally {
    stopped = true;
    wake();
    reader.cancel().catch(() => {});
  }
}
