import { createTarDecoder } from 'modern-tar';
import { parseError } from '../errors.js';
import type { Chunks } from '../stream/byte-reader.js';
import { iterate } from '../stream/iterate.js';
import type { Member } from './members.js';

/** The files of a tar archive. Each can be read until the next is asked for. */
export async function* tarMembers(input: Chunks): AsyncGenerator<Member> {
  const { readable, writable } = createTarDecoder({ strict: true });
  const writer = writable.getWriter();
  let sourceFailure: { cause: unknown } | undefined;
  const explain = (cause: unknown): unknown =>
    sourceFailure
      ? sourceFailure.cause
      : parseError(`the tar archive is truncated or damaged: ${(cause as Error).message}`);

  async function feed(): Promise<void> {
    for await (const chunk of input) {
      // A failed write shows on the reading side.
      if (
        await writer.write(chunk).then(
          () => false,
          () => true,
        )
      )
        return;
    }
    await writer.close().catch(() => {});
  }

  const fed = feed().catch((cause: unknown) => {
    sourceFailure = { cause };
    return writer.abort(cause).catch(() => {});
  });
  for await (const { header, body } of iterate(readable, explain)) {
    if (header.type === 'file') yield { path: header.name.replace(/^\.\//, ''), chunks: iterate(body, explain) };
    if (!body.locked) await body.cancel().catch(() => {});
  }
  await fed;
  if (sourceFailure) throw sourceFailure.cause;
}
