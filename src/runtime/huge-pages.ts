/** Asks Linux for pages of 2 MiB in place of 4 KiB, which most distributions give only on request. Only Node loads it. */
import { openLibrary, optionalKoffi } from './native.js';

const MADV_HUGEPAGE = 14;

/** Every size of an ordinary page divides this. */
const PAGE_BYTES = 2 ** 16;

/** Loading koffi takes 7 ms, as long as the page faults of about this many bytes. */
const BYTES_WORTH_LOADING = 2 ** 24;

type Advise = (start: ArrayBufferView, span: number) => void;

let advise: Advise | undefined;

function loadAdvise(): Advise {
  const koffi = optionalKoffi();
  if (!koffi) return (): void => {};
  const madvise = openLibrary(koffi, null).func('int madvise(uint64, size_t, int)');
  return (start, span): void => {
    const address = Number(koffi.address(start));
    const first = Math.ceil(address / PAGE_BYTES) * PAGE_BYTES;
    madvise(first, Math.floor((address + span - first) / PAGE_BYTES) * PAGE_BYTES, MADV_HUGEPAGE);
  };
}

/** See matrix/fresh.ts. */
export function adviseHugePages(start: ArrayBufferView, span: number, bytes: number): boolean {
  if (bytes >= BYTES_WORTH_LOADING) advise ??= loadAdvise();
  advise?.(start, span);
  return advise !== undefined;
}
