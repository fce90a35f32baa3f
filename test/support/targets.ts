/** Which back ends the suites run on. docs/internals/testing.md describes the environment variables. */
import { existsSync } from 'node:fs';
import { obstacle } from '../stand-in/build.js';

export type Target = 'cpu' | 'cuda' | 'webgpu';

const ALL: readonly string[] = ['cpu', 'cuda', 'webgpu'];

/** Whether `cuda` means the real driver, and not the stand-in, and `webgpu` the GPU, and not a software adapter. */
export const REAL_GPU = process.env.SPARSOLVE_TEST_GPU === '1';

export const TARGETS = (process.env.SPARSOLVE_TEST_BACKENDS || ALL.join()).split(',') as Target[];
if (!TARGETS.every((target) => ALL.includes(target))) {
  throw new Error(`SPARSOLVE_TEST_BACKENDS must list some of ${ALL.join(', ')}, not ${TARGETS.join(', ')}`);
}

/** Whether this run's `cuda` is the stand-in. */
export const STAND_IN = TARGETS.includes('cuda') && !REAL_GPU;

/** The Vulkan driver of a run without a GPU: the one that the environment names, or else Chromium's SwiftShader. */
export const SOFTWARE_VULKAN = process.env.VK_ICD_FILENAMES || '/usr/lib/chromium/vk_swiftshader_icd.json';

/** Why a back end's tests cannot run. A missing GPU is no such reason: its tests fail. */
export function obstacleOf(target: Target): string | undefined {
  if (target === 'webgpu' && !REAL_GPU && !existsSync(SOFTWARE_VULKAN)) {
    return 'VK_ICD_FILENAMES does not name a software Vulkan driver, such as the vk_swiftshader_icd.json of Chromium';
  }
  return target === 'cuda' && STAND_IN ? obstacle() : undefined;
}
