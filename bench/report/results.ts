/** What a run records. It is plain JSON, so that the results of several runs can be put together. */
import { availableParallelism, cpus } from 'node:os';
import type { Facts, Outcome, Timed } from '#built/cli/bench/compare.js';
import type { Device } from '#built/index.js';

export interface Measurement extends Outcome {
  readonly suite: string;
  readonly backend: Device['backend'];
  /** The device, in words. */
  readonly hardware: string;
  readonly host: string;
  readonly date: string;
  /** The run's `--scale`, unless that was 1. */
  readonly scale?: number;
  /** Of a copy on that device, in the same run. Solves have none. */
  readonly copyGbPerSecond?: number;
}

/** Of a measurement that is taken now. */
export function hostAndDate(): Pick<Measurement, 'host' | 'date'> {
  const host = `${cpus()[0]?.model.trim()}, ${availableParallelism()} cores, Node ${process.versions.node}`;
  return { host, date: new Date().toISOString().slice(0, 10) };
}

/** A later measurement of a case takes the place of an earlier one. */
export function merge(measurements: readonly Measurement[]): Measurement[] {
  return [...new Map(measurements.map((m) => [[m.backend, m.suite, m.case, m.dtype].join(), m])).values()];
}

/** A contender's entry, if it has a time. `F` holds what its suite records beside that. */
export function timed<F extends Facts>({ entries }: Outcome, contender: string): (Timed & F) | undefined {
  return entries.find((entry): entry is Timed & F => entry.contender === contender && entry.status === 'timed');
}

export function geometricMean(figures: readonly number[]): number {
  return Math.exp(figures.reduce((sum, value) => sum + Math.log(value), 0) / figures.length);
}
