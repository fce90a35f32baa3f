/** The device of a rank. All ranks take the same back end, because their scalars must round alike. */
import { checkChoice, countGpus, gpusFor, HOST, openDevice, TRAITS } from '../api/devices.js';
import { type BackendSettings, ENTRIES_WORTH_A_GPU, sharedDevice } from '../api/shared.js';
import type { Device } from '../device/device.js';
import type { Block } from '../device/storage.js';
import type { BackendName } from '../device/traits.js';
import { isShortage, SparsolveError } from '../matrix/errors.js';
import type { Team } from './team.js';

/** A machine's ranks take its GPUs in turn. */
async function openGpu({ wire }: Team, name: BackendName): Promise<Device> {
  return openDevice(name, { index: wire.localRank % Math.max(1, await countGpus(name)) });
}

/** A matrix in CSR, its layout and a few vectors. A rank that needs over 4 GiB could not turn to the CPU. */
const ROOM = { bytesPerEntry: 32, mostBytes: 2 ** 32 };

/**
 * This rank's GPU, if every rank can open one that has room for its share. A GPU that is there may still be too old, full
 * or reserved. Ranks may share one, so each holds its room until all have answered.
 */
async function gpuOfAll(team: Team, name: BackendName, entries: number): Promise<Device | undefined> {
  let gpu: Device | undefined;
  let room: Block | undefined;
  let isKept = false;
  try {
    try {
      gpu = await openGpu(team, name);
      room = gpu.connection.backend.allocate(Math.min(ROOM.bytesPerEntry * entries, ROOM.mostBytes));
    } catch (error) {
      if (!isShortage(error) && (error as SparsolveError).code !== 'unavailable') throw error;
    }
    isKept = (await team.gather(room !== undefined)).every(Boolean);
    if (room) gpu?.connection.backend.release(room);
    gpu?.connection.backend.trim();
    return isKept ? gpu : undefined;
  } finally {
    if (!isKept) gpu?.dispose();
  }
}

/**
 * A GPU's device is the caller's to dispose. The CPU's is shared as in one process, so that a solver finds the pages that
 * the last one used. A rank has one thread by default, since there is mostly one for each core.
 */
export async function openRankDevice(team: Team, settings: BackendSettings, entries: number): Promise<Device> {
  const backend = checkChoice(settings.backend ?? 'auto');
  if (backend !== 'auto' && !TRAITS[backend].runsOnRanks) {
    const able = Object.values(TRAITS).flatMap(({ name, runsOnRanks }) => (runsOnRanks ? [name] : []));
    throw new SparsolveError('not-implemented', `ranks run on ${able.join(' or ')}, not on ${backend}`);
  }
  await team.checkSame({ backend });
  if (backend !== 'auto' && backend !== HOST.name) return openGpu(team, backend);
  const isWorthGpus = backend === 'auto' && entries >= team.wire.size * ENTRIES_WORTH_A_GPU;
  for (const { name } of isWorthGpus ? gpusFor().filter(({ runsOnRanks }) => runsOnRanks) : []) {
    const gpu = await gpuOfAll(team, name, entries / team.wire.size);
    if (gpu) return gpu;
  }
  return sharedDevice({ backend: HOST.name, threads: settings.threads ?? 1 }, { worthAGpu: false });
}
