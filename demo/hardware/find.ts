/** What this browser has to compute on. It runs in the worker, since that is where the solves run. */
import { gallery, openDevice, solve } from 'sparsolve';
import { messageOf } from '../common/serve.js';

/** `detail` names the adapter, or says why there is none. */
export interface Gpu {
  readonly kind: 'hardware' | 'software' | 'missing';
  readonly detail: string;
}

/** The CPU back end, which every solve needs. */
export interface Cpu {
  readonly threads: number;
  readonly isIsolated: boolean;
  /** Why it does not run, if it does not. */
  readonly obstacle?: string;
}

/** Opens WebGPU once, to see that it works. */
export async function findGpu(): Promise<Gpu> {
  try {
    const named = await openDevice('webgpu');
    named.dispose();
    // For single precision, `auto` takes WebGPU unless its adapter is software.
    const best = await openDevice('auto', { dtype: 'f32' });
    best.dispose();
    return { kind: best.backend === 'cpu' ? 'software' : 'hardware', detail: named.description };
  } catch (error) {
    return { kind: 'missing', detail: messageOf(error) };
  }
}

/** Runs a tiny solve, to see that the browser compiles the kernels. */
export async function findCpu(): Promise<Cpu> {
  const cpu = { threads: crossOriginIsolated ? navigator.hardwareConcurrency : 1, isIsolated: crossOriginIsolated };
  try {
    await solve(gallery('laplacian2d:2'), [1, 2, 3, 4], { method: 'cg', backend: 'cpu', threads: 1 });
    return cpu;
  } catch (error) {
    const lack = 'It needs WebAssembly with SIMD, which this browser lacks or has turned off';
    return { ...cpu, obstacle: `${lack} (${messageOf(error)}).` };
  }
}
