/** A peer in a Python child process, which receives its arrays through a pipe. See channel.py. */
import { type ChildProcessByStdio, execFile, spawn } from 'node:child_process';
import { join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { promisify } from 'node:util';
import { Skip } from '#built/cli/bench/compare.js';
import { bytesIn } from '#built/matrix/bytes.js';
import { SOURCES } from './compile.js';

/** What shows that each package is installed. UMFPACK came with scikit-sparse 0.5. */
const MODULES = {
  SciPy: 'scipy',
  CuPy: 'cupy',
  petsc4py: 'petsc4py',
  'scikit-fem': 'skfem',
  'scikit-sparse 0.5': 'sksparse.umfpack',
};

export type PythonPackage = keyof typeof MODULES;

export const PROGRAM = process.env.SPARSOLVE_PYTHON ?? 'python3';

/** BLAS gets one thread. A forced core type or cache size could slow it down. */
export const ENVIRONMENT = {
  ...process.env,
  OPENBLAS_CORETYPE: undefined,
  OPENBLAS_L2_SIZE: undefined,
  OPENBLAS_NUM_THREADS: '1',
  MKL_NUM_THREADS: '1',
  OMP_NUM_THREADS: '1',
};

/** Looks for the package without importing it, which takes CuPy seconds. */
export async function requirePackage(name: PythonPackage): Promise<void> {
  const probe = `import importlib.util, sys; sys.exit(importlib.util.find_spec('${MODULES[name]}') is None)`;
  await promisify(execFile)(PROGRAM, ['-c', probe], { env: ENVIRONMENT }).catch(() => {
    throw new Skip(`${PROGRAM} cannot import ${name}; SPARSOLVE_PYTHON names another Python`);
  });
}

/** The folder under which that Python is installed. In a conda environment it also holds OpenBLAS and MUMPS. */
export async function pythonPrefix(): Promise<string> {
  const { stdout } = await promisify(execFile)(PROGRAM, ['-c', 'import sys; print(sys.prefix)']).catch(() => {
    throw new Skip(`${PROGRAM} cannot be run; SPARSOLVE_PYTHON names another Python`);
  });
  return stdout.trim();
}

/** Runs a script of this folder to its end. */
export async function runScript(script: string, ...parameters: string[]): Promise<void> {
  await promisify(execFile)(PROGRAM, ['-B', join(SOURCES, script), ...parameters], { env: ENVIRONMENT });
}

export class Python implements Disposable {
  /** It died before it had answered. */
  hasEnded = false;
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;
  readonly #replies: AsyncIterator<Buffer>;

  constructor(script: string, ...parameters: string[]) {
    // -B leaves no bytecode beside the sources.
    this.#child = spawn(PROGRAM, ['-B', join(SOURCES, script), ...parameters], {
      env: ENVIRONMENT,
      stdio: ['pipe', 'pipe', 'inherit'],
    });
    this.#replies = this.#child.stdout[Symbol.asyncIterator]();
    // If the child dies, `ask` reports it.
    this.#child.stdin.on('error', () => {});
  }

  /** Sends a line and any arrays, and fills `into` with the reply. */
  async ask(line: string, arrays: ArrayBufferView[] = [], into: ArrayBufferView = new Uint8Array(1)): Promise<void> {
    this.#child.stdin.write(`${line}\n`);
    for (const array of arrays) this.#child.stdin.write(bytesIn(array));
    for (let at = 0; at < into.byteLength; ) {
      const { done, value } = await this.#replies.next();
      if (done) {
        this.hasEnded = true;
        throw new Error('Python ended without an answer');
      }
      bytesIn(into).set(value, at);
      at += value.length;
    }
  }

  /** Calls a function of a script that ends in `serve`. It returns `length` numbers. */
  async call(name: string, parameters: object, arrays: ArrayBufferView[] = [], length = 1): Promise<Float64Array> {
    const reply = new Float64Array(length);
    await this.ask(JSON.stringify([name, parameters]), arrays, reply);
    return reply;
  }

  [Symbol.dispose](): void {
    this.#child.stdin.end();
  }
}
