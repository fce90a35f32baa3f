/** Our solver as a contender, in a process of children/solver.ts. */
import { type ChildProcess, fork } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Contender, runnerOf, Skip } from '#built/cli/bench/compare.js';
import type { SolverOptions } from '#built/index.js';
import type { Calls, Reply } from './children/solver.js';
import { pythonPrefix } from './peers/python.js';
import type { KnownSystem, Solutions, SolveFacts, Task } from './systems/system.js';

/** How our solver is run. */
export interface SolverSetup {
  readonly options: SolverOptions;
  /** It uses the OpenBLAS of the peers. Otherwise it has WebAssembly alone. */
  readonly withBlas?: boolean;
  /** The side of the grids on which a new process is warmed up. */
  readonly warmSide?: number;
}

/** Such grids take some tenths of a second, after which the engine has optimised the kernels. */
const WARM_SIDE = 150;

/** A call that lasts longer is a loss. */
const LIMIT_SECONDS = 120;

export async function openBlasOfPeers(): Promise<string> {
  const path = join(await pythonPrefix(), 'lib', 'libopenblas.so.0');
  if (!existsSync(path)) throw new Skip(`there is no ${path}; SPARSOLVE_PYTHON names another Python`);
  return path;
}

export class SolverProcess implements Disposable {
  #child: ChildProcess | undefined;
  #loaded: KnownSystem | undefined;

  constructor(private readonly setup: SolverSetup) {}

  contender(name: string, task: Task): Contender<KnownSystem, Solutions> {
    const prepare: Contender<KnownSystem, Solutions>['prepare'] = (system) =>
      runnerOf(async () => {
        await this.load(system);
        await this.call('prepare', task);
        let facts: SolveFacts;
        return {
          // The process is warm, and a whole solve is too long to throw away. A further solve must follow a first.
          warm: () => this.call('run', task, task.afresh ? 0 : 1),
          run: (times) => this.call('run', task, times),
          answer: async () => {
            const answer = await this.call('answer', task);
            facts = answer.facts;
            return answer;
          },
          facts: () => facts,
        };
      });
    return { name, prepare };
  }

  /** Hands a system over. The process is started first, if it has not been or has ended. */
  async load(system: KnownSystem): Promise<void> {
    const { options, withBlas, warmSide = WARM_SIDE } = this.setup;
    if (!this.#child?.connected) {
      this.#child = fork(new URL('./children/solver.js', import.meta.url), {
        env: { ...process.env, SPARSOLVE_BLAS: withBlas ? await openBlasOfPeers() : 'none' },
        execArgv: ['--expose-gc'],
        serialization: 'advanced',
      });
      this.#loaded = undefined;
      await this.call('warmUp', options, warmSide);
    }
    if (this.#loaded !== system) await this.call('load', system.A, system.b, options);
    this.#loaded = system;
  }

  call<Name extends keyof Calls>(
    name: Name,
    ...parameters: Parameters<Calls[Name]>
  ): Promise<Awaited<ReturnType<Calls[Name]>>> {
    const child = this.#child as ChildProcess;
    return new Promise((resolve, reject) => {
      const settle = (reply: Reply): void => {
        clearTimeout(timer);
        child.off('message', settle).off('exit', onExit);
        if ('error' in reply) reject(new Error(reply.error));
        else resolve(reply.value as Awaited<ReturnType<Calls[Name]>>);
      };
      const onExit = (code: number | null, signal: string | null): void =>
        settle({ error: `its process ended with ${signal ?? code}` });
      const timer = setTimeout(() => {
        settle({ error: `still running after ${LIMIT_SECONDS} s` });
        this[Symbol.dispose]();
      }, 1000 * LIMIT_SECONDS);
      child.on('message', settle).on('exit', onExit);
      child.send([name, parameters], (error) => error && settle({ error: error.message }));
    });
  }

  [Symbol.dispose](): void {
    this.#child?.kill();
    this.#child = undefined;
  }
}
