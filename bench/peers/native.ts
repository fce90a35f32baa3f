/** Peers in shared libraries, which run in this process on the very arrays that our side gets. See peer.h. */
import koffi from 'koffi';
import type { Values } from '#built/index.js';
import { compile, type LibraryName } from './compile.js';

/** `Problem` of peer.h. */
export interface NativeProblem {
  readonly rows: number;
  readonly cols: number;
  readonly blockSize?: number;
  readonly columnMajor?: boolean;
  readonly rtol?: number;
  readonly omega?: number;
  readonly rowPtr?: Int32Array;
  readonly colIdx?: Int32Array;
  readonly mask?: Int32Array;
  readonly values?: Values;
  readonly input: Values;
  readonly output?: Values;
}

const PROBLEM = koffi.pointer(
  koffi.struct({
    isDouble: 'int',
    rows: 'int',
    cols: 'int',
    blockSize: 'int',
    columnMajor: 'int',
    maskLength: 'int',
    rtol: 'double',
    omega: 'double',
    rowPtr: 'void *',
    colIdx: 'void *',
    mask: 'void *',
    values: 'void *',
    input: 'void *',
    output: 'void *',
  }),
);

/** Returns a message if it fails. */
type Call = (...parameters: unknown[]) => string | null;

export type Library = Record<'create' | 'reset' | 'run' | 'refactor' | 'read' | 'destroy', Call>;

function bind(path: string): Library {
  const library = koffi.load(path);
  return {
    create: library.func('peer_create', 'str', ['str', PROBLEM, koffi.out(koffi.pointer('void *'))]),
    reset: library.func('peer_reset', 'str', ['void *', PROBLEM]),
    run: library.func('peer_run', 'str', ['void *', 'int']),
    refactor: library.func('peer_refactor', 'str', ['void *']),
    read: library.func('peer_read', 'str', ['void *', 'void *', 'void *']),
    destroy: library.func('peer_destroy', 'void', ['void *']),
  };
}

const libraries = new Map<LibraryName, Promise<Library>>();

/** Compiles and loads a library, once. */
export function loadLibrary(name: LibraryName, device?: string): Promise<Library> {
  const library = libraries.get(name) ?? compile(name, device).then(bind);
  libraries.set(name, library);
  return library;
}

function succeed(failure: string | null): void {
  if (failure !== null) throw new Error(failure);
}

export class NativePeer implements Disposable {
  readonly #library: Library;
  readonly #problem: object;
  readonly #handle: unknown;

  constructor(library: Library, name: string, problem: NativeProblem) {
    const { rows, cols, blockSize = 0, rtol = 0, omega = 0, input } = problem;
    const { rowPtr = null, colIdx = null, mask = null, values = null, output = null } = problem;
    const flags = {
      isDouble: Number(input instanceof Float64Array),
      columnMajor: Number(problem.columnMajor ?? false),
    };
    const arrays = { rowPtr, colIdx, mask, values, input, output };
    this.#problem = { ...flags, rows, cols, blockSize, maskLength: mask?.length ?? 0, rtol, omega, ...arrays };
    this.#library = library;
    const created = [null];
    succeed(library.create(name, this.#problem, created));
    this.#handle = created[0];
  }

  reset(): void {
    succeed(this.#library.reset(this.#handle, this.#problem));
  }

  run(count: number): void {
    succeed(this.#library.run(this.#handle, count));
  }

  refactor(): void {
    succeed(this.#library.refactor(this.#handle));
  }

  /** The result, in a new array of the type and length of `like`. */
  read(like: Values): { values: Values; iterations: number; residual: number } {
    const values = new (like instanceof Float64Array ? Float64Array : Float32Array)(like.length);
    const convergence = new Float64Array(2);
    succeed(this.#library.read(this.#handle, values, convergence));
    return { values, iterations: convergence[0], residual: convergence[1] };
  }

  [Symbol.dispose](): void {
    this.#library.destroy(this.#handle);
  }
}
