/** One GPU: its primary context and its kernels. Both take long to load, so they last as long as the process. */
import type { DType } from '../../matrix/dtype.js';
import { SparsolveError } from '../../matrix/errors.js';
import { intFrom } from '../../runtime/native.js';
import { FOR_SOLVES } from './common-kernels.js';
import { Compiler, type PtxTable } from './compiler.js';
import { type Driver, type Handle, handleFrom, loadDriver } from './driver.js';

/** Values of `CUdevice_attribute`. */
const ATTRIBUTES = {
  multiprocessors: 16,
  memoryKilohertz: 36,
  memoryBusBits: 37,
  major: 75,
  minor: 76,
  singlesPerDouble: 87,
  cooperativeLaunch: 95,
  sharedBytesPerBlock: 97,
} as const;

/** The block size of most kernels, as in warp.cuh. */
export const THREADS = 256;
/** The threads of a warp. */
export const WARP = 32;
/** A longer row would keep its team busy after all others, so a whole block takes it, as in long-rows.cuh. */
export const LONG_ROW = 2048;

/** A kernel that is ready to launch. */
export interface Kernel {
  readonly handle: Handle;
  readonly threads: number;
  /** How many of its blocks the whole GPU runs at once. */
  readonly residentBlocks: number;
}

const contexts = new Map<number, Context>();

/** One GPU, as this thread knows it. */
export class Context {
  readonly driver: Driver;
  readonly compiler: Compiler;
  readonly description: string;
  readonly memoryBytes: number;
  readonly attributes: Record<keyof typeof ATTRIBUTES, number>;
  readonly #handle: Handle;
  readonly #kernels = new Map<string, Kernel>();

  static async of(index: number): Promise<Context> {
    const driver = await loadDriver();
    const { PTX } = await import('./ptx.cjs');
    const context = contexts.get(index) ?? new Context(driver, index, PTX);
    contexts.set(index, context);
    return context;
  }

  private constructor(driver: Driver, index: number, ptx: PtxTable) {
    const count = intFrom(driver.cuDeviceGetCount);
    if (index >= count) throw new SparsolveError('unavailable', `there is no CUDA device ${index}: ${count} found`);
    const device = intFrom((out) => driver.cuDeviceGet(out, index));
    const read = (attribute: number): number => intFrom((out) => driver.cuDeviceGetAttribute(out, attribute, device));
    const attributes = Object.entries(ATTRIBUTES).map(([name, attribute]) => [name, read(attribute)]);
    this.attributes = Object.fromEntries(attributes);
    const { major, minor, multiprocessors } = this.attributes;

    const text = Buffer.alloc(256);
    driver.cuDeviceGetName(text, text.length, device);
    const name = text.toString('utf8', 0, text.indexOf(0));
    if (10 * major + minor < 75) {
      throw new SparsolveError('unavailable', `${name} has compute capability ${major}.${minor}, but 7.5 is needed`);
    }
    this.memoryBytes = Number(handleFrom((out) => driver.cuDeviceTotalMem_v2(out, device)));
    const gibibytes = this.memoryBytes / 2 ** 30;
    this.description = `${name}, ${multiprocessors} SMs, ${gibibytes.toFixed(1)} GiB, compute ${major}.${minor}`;
    this.driver = driver;
    this.compiler = new Compiler(driver, ptx);
    // The context takes as long to make as the slowest of these to compile.
    this.compiler.begin(FOR_SOLVES, 'f64');
    this.#handle = handleFrom((out) => driver.cuDevicePrimaryCtxRetain(out, device));
  }

  /** Makes this the thread's context, which other GPUs and other libraries may have changed since the last call. */
  enter(): Driver {
    this.driver.cuCtxSetCurrent(this.#handle);
    return this.driver;
  }

  /** The kernel `name` of kernels/`family`.cu. Unless it was compiled ahead, the driver compiles it now. */
  kernel(family: string, dtype: DType, name: string, threads = THREADS): Kernel {
    const key = `${family}.${dtype}.${name}`;
    let kernel = this.#kernels.get(key);
    if (!kernel) {
      const driver = this.enter();
      const handle = handleFrom((out) =>
        driver.cuKernelGetFunction(out, this.compiler.load(`${family}.${dtype}`, name)),
      );
      const each = intFrom((out) => driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(out, handle, threads, 0));
      kernel = { handle, threads, residentBlocks: each * this.attributes.multiprocessors };
      this.#kernels.set(key, kernel);
    }
    return kernel;
  }
}
