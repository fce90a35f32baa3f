/** Tells the user what the page computes on, and what it lacks. */
import { byId, make, setBadge } from '../common/dom.js';
import { counted } from '../common/numbers.js';
import type { Cpu, Gpu } from './find.js';

function notice(lead: string, rest: string, className = ''): void {
  byId('notices', HTMLElement).append(make('p', className, make('strong', '', lead), ` ${rest}`));
}

/** Fills in the CPU's badge, and any notice on it. */
export function showCpu({ threads, isIsolated, obstacle }: Cpu): void {
  if (obstacle) {
    setBadge('cpu-badge', 'CPU: not available', 'bad');
    setBadge('gpu-badge', 'WebGPU: needs the CPU', 'bad');
    notice('This page cannot solve anything here.', obstacle, 'fatal');
    return;
  }
  setBadge('cpu-badge', `CPU: ${counted(threads, 'thread')}`, isIsolated ? 'good' : 'warn');
  if (!isIsolated)
    notice('The CPU works on one thread,', 'because this page was not served with cross-origin isolation.');
}

/** The same for WebGPU. */
export function showGpu({ kind, detail }: Gpu): void {
  const name = { hardware: detail, software: 'software only', missing: 'not available' }[kind];
  setBadge('gpu-badge', `WebGPU: ${name}`, kind === 'hardware' ? 'good' : 'warn');
  if (kind === 'missing')
    notice('WebGPU is not available,', `so solves run on the CPU. The library says: “${detail}”.`);
  if (kind === 'software') {
    const rest = 'Your processor is imitating a GPU, so its answers are right but its times say nothing about one.';
    notice('WebGPU has only a software adapter here.', rest);
  }
}
