/** Calls into the system's BLAS. Each thread loads this as text, so it imports none of our code. */
import { createRequire } from 'node:module';
import type { Koffi, NativeLibrary } from '../../runtime/native.js';
import type { HostFunctions } from '../../runtime/worker.js';

interface BlasFiles {
  readonly koffiPath: string;
  readonly name: string;
}

type Library = Pick<NativeLibrary, 'func'>;
type Gemm = (...values: (number | Uint8Array)[]) => void;

// From cblas.h, and Accelerate's thread_api.h.
const COLUMN_MAJOR = 102;
const NO_TRANSPOSE = 111;
const TRANSPOSE = 112;
const OPENBLAS_SEQUENTIAL = 0;
const OPENBLAS_OPENMP = 2;
const BLAS_THREADING_SINGLE_THREADED = 1;

/** As in `openLibrary`, for Bun. */
const kept: unknown[] = [];

function optional(library: Library, prototype: string): ReturnType<Library['func']> | undefined {
  try {
    return library.func(prototype);
  } catch {
    return undefined;
  }
}

/** Keeps this thread's calls on this thread. Returns what the library is, and the C type of its sizes. */
function confine(library: Library): { product: string; integer: string } {
  const configuration: string | undefined = optional(library, 'const char *openblas_get_config()')?.();
  if (configuration === undefined) {
    const status = optional(library, 'int BLASSetThreading(unsigned int)')?.(BLAS_THREADING_SINGLE_THREADED);
    if (status === 0) return { product: 'Accelerate', integer: 'int' };
    throw new Error('it is neither OpenBLAS with plain symbol names, nor the Accelerate of macOS 15 or later');
  }
  const threading: number = library.func('int openblas_get_parallel()')();
  if (threading === OPENBLAS_SEQUENTIAL) {
    throw new Error('it is a sequential build of OpenBLAS, which may not be safe to call from several threads');
  }
  if (threading === OPENBLAS_OPENMP) library.func('void omp_set_num_threads(int)')(1);
  library.func('void openblas_set_num_threads(int)')(1);
  return {
    product: configuration.split(' ', 2).join(' '),
    integer: configuration.includes('USE64BITINT') ? 'int64_t' : 'int',
  };
}

export function openBlas({ koffiPath, name }: BlasFiles): { product: string; single: Gemm; double: Gemm } {
  const koffi: Koffi = createRequire(koffiPath)(koffiPath);
  const handle = koffi.load(name);
  kept.push(handle);
  const library: Library = {
    func(prototype) {
      const declared = handle.func(prototype);
      kept.push(declared);
      return declared;
    },
  };
  const { product, integer } = confine(library);
  const [sizes, matrix] = [`${integer}, ${integer}, ${integer}`, `void *, ${integer}`];
  const gemm = (letter: string, real: string): Gemm =>
    library.func(
      `void cblas_${letter}gemm(int, int, int, ${sizes}, ${real}, ${matrix}, ${matrix}, ${real}, ${matrix})`,
    );
  return { product, single: gemm('s', 'float'), double: gemm('d', 'double') };
}

/** Every thread calls this, for the function of `kernels/host.ts`. */
export async function load(files: BlasFiles): Promise<HostFunctions> {
  const { single, double } = openBlas(files);
  return (memory) => {
    let { buffer } = memory;
    const pointer = (signed: number): Uint8Array => {
      if (signed >>> 0 >= buffer.byteLength) buffer = memory.buffer;
      return new Uint8Array(buffer, signed >>> 0, 1);
    };
    return {
      gemm(isSingle: number, m: number, n: number, k: number, ...[a, lda, b, ldb, c, ldc]: number[]): void {
        const gemm = isSingle ? single : double;
        gemm(COLUMN_MAJOR, NO_TRANSPOSE, TRANSPOSE, m, n, k, 1, pointer(a), lda, pointer(b), ldb, 0, pointer(c), ldc);
      },
    };
  };
}
