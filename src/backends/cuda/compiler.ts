/**
 * Has the driver compile kernels. One takes 30 to 300 ms unless it is in the driver's cache, so
 * those that a piece of work is sure to need are compiled side by side, on the threads of Node's pool.
 */
import { gunzipSync } from 'node:zlib';
import type { DType } from '../../matrix/dtype.js';
import type { WorkContext } from '../../runtime/context.js';
import { CallQueue, POOL_THREADS } from './call-queue.js';
import { type BackgroundCalls, type Driver, type Handle, handleFrom } from './driver.js';

export type PtxTable = typeof import('./ptx.cjs').PTX;

/** Kernels of one file of kernels/ that are compiled together. Any compilation takes 25 ms, so small ones are grouped. */
export type KernelGroup = readonly [family: string, ...names: string[]];

const NO_OPTIONS = [null, null, 0, null, null, 0] as const;

/**
 * A module's PTX without its other kernels. The driver compiles all that it is given, and a solve needs few of them. nvcc
 * writes what kernels share before the first of them.
 */
export function withOnly(names: readonly string[], ptx: string): string {
  const ENTRY = '\n.visible .entry ';
  const [shared, ...kernels] = ptx.split(ENTRY);
  return [shared, ...kernels.filter((kernel) => names.some((name) => kernel.startsWith(`${name}(`)))].join(ENTRY);
}

export class Compiler {
  readonly #driver: Driver;
  readonly #ptx: PtxTable;
  readonly #texts = new Map<string, string>();
  readonly #loaded = new Map<string, Handle>();
  readonly #begun = new Map<string, Promise<void>>();
  readonly #queue = new CallQueue(POOL_THREADS);

  constructor(driver: Driver, ptx: PtxTable) {
    this.#driver = driver;
    this.#ptx = ptx;
  }

  /** A kernel that belongs to no context yet. */
  load(module: string, name: string): Handle {
    const known = this.#loaded.get(`${module}.${name}`);
    if (known) return known;
    const library = handleFrom((out) =>
      this.#driver.cuLibraryLoadData(out, this.#image(module, [name]), ...NO_OPTIONS),
    );
    const kernel = handleFrom((out) => this.#driver.cuLibraryGetKernel(out, library, name));
    this.#loaded.set(`${module}.${name}`, kernel);
    return kernel;
  }

  /** Compiles kernels ahead of their use, while the event loop runs. One that fails is left for `load` to report. */
  async prepare(groups: readonly KernelGroup[], dtype: DType, context?: WorkContext): Promise<void> {
    for (const compiled of this.begin(groups, dtype)) {
      await compiled;
      context?.report();
      context?.check();
    }
  }

  /** The same, without a wait. Gives the groups that are under way. */
  begin(groups: readonly KernelGroup[], dtype: DType): Promise<void>[] {
    const calls = this.#driver.background;
    if (!calls) return [];
    // What is asked for now is needed sooner than what was queued in advance.
    return this.#queue.first(() => groups.flatMap((group) => this.#beginGroup(calls, group, dtype) ?? []));
  }

  #beginGroup(calls: BackgroundCalls, group: KernelGroup, dtype: DType): Promise<void> | undefined {
    const [family, ...names] = group;
    const [module, key] = [`${family}.${dtype}`, `${group}.${dtype}`];
    if (!(module in this.#ptx) || names.every((name) => this.#loaded.has(`${module}.${name}`))) return undefined;
    const compiled = this.#begun.get(key) ?? this.#queue.run(() => this.#compile(calls, module, names)).catch(() => {});
    this.#begun.set(key, compiled);
    return compiled;
  }

  async #compile(calls: BackgroundCalls, module: string, names: readonly string[]): Promise<void> {
    const [library, kernel] = [new BigUint64Array(1), new BigUint64Array(1)];
    await calls.cuLibraryLoadData(library, this.#image(module, names), ...NO_OPTIONS);
    for (const name of names) {
      await calls.cuLibraryGetKernel(kernel, library[0], name);
      if (!this.#loaded.has(`${module}.${name}`)) this.#loaded.set(`${module}.${name}`, kernel[0]);
    }
  }

  #image(module: string, names: readonly string[]): Uint8Array {
    const text = this.#texts.get(module) ?? gunzipSync(Buffer.from(this.#ptx[module](), 'base64')).toString();
    this.#texts.set(module, text);
    return Buffer.from(`${withOnly(names, text)}\n\0`);
  }
}
