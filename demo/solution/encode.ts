/** Turns x into a file. It runs in the worker. */
import { type FileFormat, type Vectors, writeVector } from 'sparsolve/io';

export async function encode({ x, format }: { x: Vectors; format: FileFormat }): Promise<Blob> {
  const { readable, writable } = new TransformStream<Uint8Array>();
  const [blob] = await Promise.all([new Response(readable).blob(), writeVector(writable, x, { format })]);
  // With no type, a browser may take the file for text, and add .txt to its name.
  return new Blob([blob], { type: 'application/octet-stream' });
}
