/** WebAssembly modules, compiled on first use. All memories and threads share each, and so its optimised code. */
import { loadPlatform, SHARED } from './pool.js';
import type { HostFunctions, HostSource } from './worker.js';

/** What `scripts/build-wasm.js` writes for a module. */
export interface Binary {
  readonly base64: string;
  /** The position of the byte that says whether the imported memory is shared. */
  readonly memoryFlagsAt: number;
}

export interface WasmModule<Kernels> {
  readonly id: number;
  readonly compiled: WebAssembly.Module;
  readonly host?: HostSource;
  /** Those of the caller's thread. */
  readonly hostFunctions?: HostFunctions;
  /** Never set: it carries the type of the exports. */
  readonly kernels?: Kernels;
}

/** The flags of a memory that has a maximum and is not shared. */
const UNSHARED = 1;

/** A module with one function, which returns `f64x2.relaxed_madd` of its argument. */
const RELAXED_SIMD_PROBE = 'AGFzbQEAAAABBgFgAXsBewMCAQAKDQELACAAIAAgAP2HAgs=';

let modules = 0;

function decode(base64: string): Uint8Array<ArrayBuffer> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let k = 0; k < bytes.length; k++) bytes[k] = text.charCodeAt(k);
  return bytes;
}

/** A server's compression gains little on Base64, so kernels are packed first, which halves their download. */
async function gunzip(packed: Uint8Array<ArrayBuffer>): Promise<Uint8Array<ArrayBuffer>> {
  // The format ends with the unpacked length.
  const bytes = new Uint8Array(new DataView(packed.buffer).getUint32(packed.length - 4, true));
  // A blob's stream detaches its buffers. Once any buffer has been detached, V8 checks for that in every loop.
  const source = new ReadableStream<BufferSource>({
    start(controller): void {
      controller.enqueue(packed);
      controller.close();
    },
  });
  const reader = source.pipeThrough(new DecompressionStream('gzip')).getReader();
  for (let at = 0, step = await reader.read(); !step.done; at += step.value.length, step = await reader.read()) {
    bytes.set(step.value, at);
  }
  return bytes;
}

function withMemoryFlags(bytes: Uint8Array<ArrayBuffer>, { memoryFlagsAt }: Binary): Uint8Array<ArrayBuffer> {
  if (!SHARED) bytes[memoryFlagsAt] = UNSHARED;
  return bytes;
}

/** For a small module that is not packed. */
export function compileNow(binary: Binary): WebAssembly.Module {
  return new WebAssembly.Module(withMemoryFlags(decode(binary.base64), binary));
}

export function hasRelaxedSimd(): boolean {
  return WebAssembly.validate(decode(RELAXED_SIMD_PROBE));
}

/** Returns a function that loads the module at its first call. */
export function lazyModule<Kernels>(
  importBinary: () => Promise<{ BINARY: Binary }>,
  host?: HostSource,
): () => Promise<WasmModule<Kernels>> {
  let loading: Promise<WasmModule<Kernels>> | undefined;
  async function load(): Promise<WasmModule<Kernels>> {
    const [{ BINARY }, platform] = await Promise.all([importBinary(), loadPlatform()]);
    const compiled = platform?.gunzip
      ? new WebAssembly.Module(withMemoryFlags(platform.gunzip(BINARY.base64), BINARY))
      : await WebAssembly.compile(withMemoryFlags(await gunzip(decode(BINARY.base64)), BINARY));
    return { id: ++modules, compiled, host, hostFunctions: host && (await platform?.loadHost?.(host)) };
  }
  return () => {
    loading ??= load();
    return loading;
  };
}
