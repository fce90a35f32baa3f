/** The memory of an array, as bytes. Nothing is copied. */
export function bytesIn(view: ArrayBufferView): Uint8Array {
  return new Uint8Array(view.buffer, view.byteOffset, view.byteLength);
}

/** The least multiple of `step` from `value` up. */
export function roundUp(value: number, step: number): number {
  return Math.ceil(value / step) * step;
}

/** Whether two arrays have memory in common. */
export function overlap(first: ArrayBufferView, second: ArrayBufferView): boolean {
  return (
    first.buffer === second.buffer &&
    first.byteOffset < second.byteOffset + second.byteLength &&
    second.byteOffset < first.byteOffset + first.byteLength
  );
}
