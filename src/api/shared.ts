/** The devices that the one-call functions share. They stay open, because opening one costs far more than a call. */
import type { Device } from '../device/device.js';
import type { Connection } from '../device/resource.js';
import { size } from '../matrix/arguments.js';
import type { DType } from '../matrix/dtype.js';
import { isShortage, SparsolveError } from '../matrix/errors.js';
import type { Devices } from '../solvers/prepared.js';
import { type BackendChoice, checkChoice, gpusFor, HOST, openDevice, openHardware } from './devices.js';

export interface BackendSettings {
  /** Default `auto`, which keeps work on the CPU when starting a GPU and copying to it would cost more. */
  readonly backend?: BackendChoice;
  /** How many threads the CPU back end may use. Default: one for each core. */
  readonly threads?: number;
}

/** From about here a solve takes two CPU cores as long as it takes to start a GPU. */
export const ENTRIES_WORTH_A_GPU = 1_000_000;

/** A shared device gives its unused memory back after this long without a call. */
const IDLE_MS = 5000;

const devices = new Map<string, Promise<Device | undefined>>();
const lost = new WeakSet<Device>();
const idleTimers = new WeakMap<Device, ReturnType<typeof setTimeout>>();

/** That there is no device is remembered too, but a failure is not. A device that was lost is replaced. */
async function once<T extends Device | undefined>(key: string, open: () => Promise<T>): Promise<T> {
  const known = devices.get(key);
  if (known) {
    const device = await known;
    if (!device || !(lost.has(device) || device.connection.backend.isLost)) return device as T;
    if (devices.get(key) !== known) return once(key, open);
  }
  const opening = open();
  devices.set(key, opening);
  opening.catch(() => devices.delete(key));
  return opening;
}

/** What `auto` needs to know about a piece of work. */
export interface Demand {
  readonly worthAGpu: boolean;
  /** The one type that a GPU must compute in. */
  readonly dtype?: DType;
}

export async function sharedDevice(settings: BackendSettings, { worthAGpu, dtype }: Demand): Promise<Device> {
  const choice = checkChoice(settings.backend === undefined ? 'auto' : settings.backend);
  const threads = settings.threads === undefined ? undefined : size('threads', settings.threads, 1);
  for (const { name } of choice === 'auto' && worthAGpu ? gpusFor(dtype) : []) {
    const gpu = await once(`auto ${name}`, () => openHardware(name));
    if (gpu) return gpu;
  }
  const name = choice === 'auto' ? HOST.name : choice;
  return once(name === HOST.name ? `${name} ${threads}` : name, () => openDevice(name, { threads }));
}

/** @internal A solver keeps the result, so it is made where it cannot keep the caller's arrays alive. */
export function devicesAround(main: Connection, isChosen: boolean, threads: number | undefined): Devices {
  const open = async (): Promise<Connection> =>
    main.traits.isHost ? main : (await sharedDevice({ threads }, { worthAGpu: false })).connection;
  return { main, host: { traits: HOST, open }, mayUseHost: isChosen && !main.traits.isHost };
}

/** Call when a piece of work on a shared device is over. What did not fit may have filled the pool, so that is emptied. */
function doneWith(device: Device, error?: unknown): void {
  if (error instanceof SparsolveError && error.code === 'device-lost') lost.add(device);
  if (isShortage(error)) device.connection.backend.trim();
  const known = idleTimers.get(device);
  if (known?.refresh) return void known.refresh();
  clearTimeout(known);
  const timer = setTimeout(() => device.connection.backend.trim(), IDLE_MS);
  timer.unref?.();
  idleTimers.set(device, timer);
}

/**
 * Runs `work` on the device that the settings ask for. The CPU does what `auto`'s GPU cannot hold, or has no kernels for,
 * and `work` then hears why.
 */
export async function withSharedDevice<T>(
  settings: BackendSettings,
  demand: Demand,
  work: (device: Device, passedOver?: string) => Promise<T>,
  passedOver?: string,
): Promise<T> {
  const device = await sharedDevice(settings, demand);
  try {
    const result = await work(device, passedOver);
    doneWith(device);
    return result;
  } catch (error) {
    doneWith(device, error);
    const { name, isHost } = device.connection.traits;
    if (!(error instanceof SparsolveError && (isShortage(error) || error.code === 'unavailable'))) throw error;
    if (passedOver) throw new SparsolveError(error.code, `${error.message}. ${passedOver}`, { cause: error });
    if (isHost || settings.backend === name) throw error;
    return withSharedDevice(settings, { worthAGpu: false }, work, `The ${name} device was given up: ${error.message}`);
  }
}
