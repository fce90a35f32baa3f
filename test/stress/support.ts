import { execFile } from 'node:child_process';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import type { Device } from '../../dist/index.js';
import { platform } from '../../dist/runtime/node-platform.js';
import { REAL_GPU, type Target } from '../support/targets.js';

// Some tests need a worker, even on a machine with one core.
Object.assign(platform, { cores: Math.max(2, platform.cores) });

/** The stand-in driver and a software adapter get fewer and smaller trials. */
export const isEmulated = (backend: Target) => backend !== 'cpu' && !REAL_GPU;

/** Runs a script of this folder and returns the JSON that it prints. It must exit by itself, and without a word of warning. */
export function runScript(name: string, ...args: (string | number)[]) {
  return runScriptWith([], name, ...args);
}

export async function runScriptWith(flags: string[], name: string, ...args: (string | number)[]) {
  const line = ['--expose-gc', ...flags, fileURLToPath(new URL(name, import.meta.url)), ...args.map(String)];
  const { stdout, stderr } = await promisify(execFile)(process.execPath, line, { timeout: 280_000 });
  if (/\(node:\d+\)/.test(stderr)) throw new Error(stderr);
  return JSON.parse(stdout);
}

setFlagsFromString('--expose-gc');
const gc = runInNewContext('gc');

/** Collects garbage and runs finalizers until the condition holds. What one finalizer lets go takes another round. */
export async function collectUntil(condition: () => boolean, rounds = 20): Promise<void> {
  for (let round = 0; round < rounds && !condition(); round++) {
    await nextTurn();
    gc();
    await nextTurn();
  }
}

/** Makes every look at the clock find that much time gone, so that work pauses wherever it can. */
export function hurryClock(ms = 11): Disposable {
  let now = performance.now();
  const real = performance.now;
  performance.now = () => {
    now += ms;
    return now;
  };
  return {
    [Symbol.dispose]: () => {
      performance.now = real;
    },
  };
}

/** Does `act` after that many turns of the event loop, unless the work has ended. Returns how the work ended. */
export async function interrupt<T>(work: Promise<T>, turns: number, act: () => void) {
  let hasEnded = false;
  const outcome = Promise.allSettled([work]).finally(() => {
    hasEnded = true;
  });
  for (let turn = 0; turn < turns && !hasEnded; turn++) await nextTurn();
  if (!hasEnded) act();
  return (await outcome)[0];
}

/** How many turns of the event loop the work takes. `between` is called in each. */
export async function turnsOf(work: Promise<unknown>, between?: (turn: number) => unknown): Promise<number> {
  let [turns, hasEnded] = [0, false];
  Promise.allSettled([work]).then(() => {
    hasEnded = true;
  });
  for (; !hasEnded; turns++) {
    between?.(turns);
    await nextTurn();
  }
  return turns;
}

/** 0, 1, 2 and so on, in steps that grow by a factor. */
export function* sweep(growth: number): Generator<number> {
  for (let k = 0; ; k = Math.max(k + 1, Math.floor(k * growth))) yield k;
}

/** Makes any later use of freed memory show: a GPU's is unmapped, and the CPU's is filled with wild indices. */
export function scribble(device: Device): void {
  const { backend } = device.connection;
  backend.trim();
  if (device.backend !== 'cpu') return;
  const blocks = Array.from({ length: 2000 }, () => backend.allocate(64));
  for (const block of blocks) backend.write(block, 0, new Int32Array(16).fill(0x1ffffff0));
  for (const block of blocks) backend.release(block);
}
