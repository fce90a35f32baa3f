/** What a row of the table of suites is. */
import type { Command } from 'commander';
import { type Case, type Contender, compare, type Outcome, Skip, type Timing } from '#built/cli/bench/compare.js';
import type { Device, DType } from '#built/index.js';
import type { LibraryName } from './peers/compile.js';
import type { Measurement } from './report/results.js';

/** What a comparison is run with. */
export interface RunContext {
  /** The GPU, or the CPU on one thread. */
  readonly device: Device;
  /** The CPU on two threads. */
  readonly twoThreads?: Device;
  /** In place of the suite's own types. */
  readonly dtype?: DType;
  /** The size of the finite-element systems. Their unknowns are about proportional to it. */
  readonly scale: number;
  /** Holds what several benchmarks share until the suite has ended. */
  keep<R extends Disposable>(resource: R): R;
}

/** A case with its contenders. */
export interface Benchmark {
  readonly name: string;
  readonly dtype: DType;
  run(timing: Timing): Promise<Outcome>;
}

/** The cells of a row of a table, by the titles of their columns. */
export type Cells = Record<string, string | undefined>;

/** Cases on one device, whose results go into the tables of bench/results. Any of them can run together. */
export interface Comparison {
  readonly title: string;
  /** It times kernels, whose rates stand beside that of a copy. */
  readonly hasRates?: true;
  /** The back ends on which it runs, and what must be compiled for its peers there. */
  readonly libraries: Partial<Record<Device['backend'], LibraryName[]>>;
  benchmarks(context: RunContext): Benchmark[] | Promise<Benchmark[]>;
  /** What is shown before the times. */
  cells(measurement: Measurement): Cells;
}

/** A suite that needs several devices or processes. It has options of its own, runs alone, and ends in `saveReport`. */
export interface Standalone<Options = never> {
  readonly title: string;
  addOptions(command: Command): Command;
  run(options: Options): void | Promise<void>;
}

export function benchmarkOf<P, A>(testCase: Case<P, A>, contenders: Contender<P, A>[]): Benchmark {
  return { name: testCase.name, dtype: testCase.dtype, run: (timing) => compare(testCase, contenders, timing) };
}

/** Stands for cases that cannot be listed. */
export function skipped(name: string, reason: string): Benchmark {
  return { name, dtype: 'f64', run: () => Promise.reject(new Skip(reason)) };
}

export const onGpu = ({ device }: RunContext): boolean => device.backend === 'cuda';

export const bothTypes = ({ dtype }: RunContext): DType[] => (dtype ? [dtype] : ['f32', 'f64']);
