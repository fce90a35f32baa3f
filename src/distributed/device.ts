/** The device of a rank. All ranks take the same back end, because their scalars must round alike. */
import { checkChoice, countGpus, gpusFor, HOST, openDevice, TRAITS } from '../api/devices.js';
import { type BackendSettings, ENTRIES_WORTH_A_GPU } from '../api/shared.js';
import type { Device } from '../device/device.js';
import type { BackendName } from '../device/traits.js';
import { SparsolveError } from '../matrix/errors.js';
import type { Team } from './team.js';

/** A machine's ranks take its GPUs in turn. */
async function openGpu({ wire }: Team, name: BackendName): Promise<Device> {
  return openDevice(name, { index: wire.localRank % Math.max(1, await countGpus(name)) });
}

/** This rank's GPU, if every rank can open one. A GPU that is there may still be too old, full or reserved. */
async function gpuOfAll(team: Team, name: BackendName): Promise<Device | undefined> {
  const gpu = await openGpu(team, name).catch((error: unknown) => {
    if (error instanceof SparsolveError && error.code === 'unavailable') return undefined;
    throw error;
  });
  let isKept = false;
  try {
    isKept = (await team.gather(gpu !== undefined)).every(Boolean);
    return isKept ? gpu : undefined;
  } finally {
    if (!isKept) gpu?.dispose();
  }
}

/** A rank has one thread by default, since there is mostly one for each core. */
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
    const gpu = await gpuOfAll(team, name);
    if (gpu) return gpu;
  }
  return openDevice(HOST.name, { threads: settings.threads ?? 1 });
}
