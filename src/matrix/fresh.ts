/** New memory on the host. The first use of a page costs several passes over it, so what is large asks for huge pages. */

/** For the `span` bytes from the start of a view, of which `bytes` are about to be used. Returns whether it has asked. */
type PageRequest = (start: ArrayBufferView, span: number, bytes: number) => boolean;

/** Fewer bytes may not hold one whole huge page. */
export const LEAST_HUGE_BYTES = 2 ** 22;

/** The system may refuse, and no result depends on it. */
export let askForHugePages: PageRequest | undefined;

/** A platform that has huge pages calls this as it is loaded. */
export function offerHugePages(request: PageRequest): void {
  askForHugePages = request;
}

/** As `new type(length)`. */
export function fresh<T extends ArrayBufferView>(type: new (length: number) => T, length: number): T {
  const array = new type(length);
  if (array.byteLength >= LEAST_HUGE_BYTES) askForHugePages?.(array, array.byteLength, array.byteLength);
  return array;
}
