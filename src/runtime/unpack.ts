/** A server's compression gains little on Base64, so kernels are packed first, which halves their download. */
export async function unpack(gzipBase64: string, length: number): Promise<Uint8Array<ArrayBuffer>> {
  const packed = Uint8Array.from(atob(gzipBase64), (character: string) => character.charCodeAt(0));
  const reader = new Blob([packed]).stream().pipeThrough(new DecompressionStream('gzip')).getReader();
  const bytes = new Uint8Array(length);
  for (let at = 0, step = await reader.read(); !step.done; at += step.value.length, step = await reader.read()) {
    bytes.set(step.value, at);
  }
  return bytes;
}
