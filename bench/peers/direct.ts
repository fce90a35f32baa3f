/** SuiteSparse and MUMPS as contenders. One process of direct.py serves both, on one system after another. */
import { join } from 'node:path';
import { type Contender, runnerOf } from '#built/cli/bench/compare.js';
import { isComplex } from '#built/matrix/dtype.js';
import { type KnownSystem, multiples, type Solutions, type SolveFacts, type Task } from '../systems/system.js';
import { compile } from './compile.js';
import { Python, pythonPrefix, requirePackage } from './python.js';

type PeerName = 'SuiteSparse' | 'MUMPS';

/** It is looked for under Python's prefix, as conda installs it, and then where the compiler looks. */
async function compileMumps(): Promise<string> {
  const prefix = await pythonPrefix();
  const [include, lib] = [join(prefix, 'include'), join(prefix, 'lib')];
  return compile('mumps.cpp', '', [
    '-isystem',
    include,
    `-L${lib}`,
    `-Wl,-rpath,${lib}`,
    '-ldmumps_seq',
    '-lzmumps_seq',
  ]);
}

export class DirectPeers implements Disposable {
  #python: Python | undefined;
  #mumps: Promise<string> | undefined;
  /** The system that the process holds, and the entries of its L if CHOLMOD can factor it. */
  #loaded: { readonly system: KnownSystem; readonly entries: number } | undefined;

  /** `work` follows the peer's name, to tell its tasks apart. */
  contender(peer: PeerName, task: Task, work = ''): Contender<KnownSystem, Solutions> {
    const { count } = task;
    const prepare: Contender<KnownSystem, Solutions>['prepare'] = (system) =>
      runnerOf(async () => {
        const [python, entries] = await this.#load(system);
        if (peer === 'MUMPS') {
          this.#mumps ??= compileMumps();
          await python.call('add_mumps', { library: await this.#mumps });
        }
        await python.call('load_sides', { count }, [multiples(system.b, count)]);
        const chosen = entries > 0 ? { method: 'CHOLMOD', factorEntries: entries } : { method: 'UMFPACK' };
        const run = async (times: number): Promise<void> => void (await python.call('run', { peer, ...task, times }));
        return {
          // Loading has factored the matrix once. A further solve must follow a first.
          warm: () => run(task.afresh ? 0 : 1),
          run,
          answer: async () => ({ x: await python.call('read', { peer, count }, [], count * system.x.length) }),
          facts: (): SolveFacts => (peer === 'MUMPS' ? {} : chosen),
        };
      });
    return { name: peer + work, prepare };
  }

  [Symbol.dispose](): void {
    this.#python?.[Symbol.dispose]();
  }

  async #load(system: KnownSystem): Promise<[Python, number]> {
    if (!this.#python || this.#python.hasEnded) {
      await requirePackage('scikit-sparse 0.5');
      this.#python = new Python('direct.py');
      this.#loaded = undefined;
    }
    if (this.#loaded?.system !== system) {
      const { rows, rowPtr, colIdx, values, dtype } = system.A;
      const description = { rows, entries: colIdx.length, dtype: isComplex(dtype) ? 'complex128' : 'float64' };
      const [entries] = await this.#python.call('load', description, [rowPtr, colIdx, values]);
      this.#loaded = { system, entries };
    }
    return [this.#python, this.#loaded.entries];
  }
}
