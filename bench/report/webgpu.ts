/** The targets of the WebGPU back end, and its results as tables. */
import type { Outcome } from '#built/cli/bench/compare.js';
import { figure } from '#built/cli/bench/table.js';
import { geometricMean, timed } from './results.js';

/** For each kind of work, the speed over a peer that each case, or their geometric mean, must reach. */
const WEBGPU_TARGETS = {
  csr: { title: 'CSR product', peer: 'cuda', targets: { least: 0.75 } },
  bsr: { title: 'BSR product', peer: 'cuda', targets: { least: 0.75 } },
  dense: { title: 'Dense product', peer: 'cuda', targets: { least: 0.75 } },
  relax: { title: 'Relaxation', peer: 'thread-a-cell', targets: { least: 2 } },
  'cg-small': { title: 'CG, standard cases', peer: 'library', targets: { 'geometric mean': 4, least: 2 } },
  'cg-large': { title: 'CG, large', peer: 'library', targets: { least: 2 } },
} as const;

export type Work = keyof typeof WEBGPU_TARGETS;
export type WebGpuResults = Partial<Record<Work, Outcome[]>>;

/** What the suite saves. */
export interface WebGpuRun {
  readonly hardware: { readonly webgpu: string; readonly cuda: string };
  readonly results: WebGpuResults;
}

/** A run names its GPU only once, so it keeps earlier work only if that was on the same one. */
export function mergeWebGpu(earlier: WebGpuRun, later: WebGpuRun): WebGpuRun {
  const kept = earlier.hardware.cuda === later.hardware.cuda ? earlier.results : {};
  return { ...later, results: { ...kept, ...later.results } };
}

/** NaN if either side has no time. */
export function speedOf(work: Work, outcome: Outcome): number {
  return (timed(outcome, WEBGPU_TARGETS[work].peer)?.ms ?? Number.NaN) / (timed(outcome, 'webgpu')?.ms ?? Number.NaN);
}

function listed(results: WebGpuResults): [Work, Outcome[]][] {
  return Object.entries(results) as [Work, Outcome[]][];
}

/** Rows like those of `targetTable`, without its header. */
export function webgpuVerdicts(results: WebGpuResults): string[][] {
  return listed(results).flatMap(([work, outcomes]) => {
    const { title, peer, targets } = WEBGPU_TARGETS[work];
    const speeds = outcomes.map((outcome) => speedOf(work, outcome));
    return Object.entries(targets).map(([summary, target]) => {
      const speed = summary === 'least' ? Math.min(...speeds) : geometricMean(speeds);
      const [shown, verdict] = Number.isNaN(speed)
        ? ['', 'not measured']
        : [figure(speed), speed >= target ? 'met' : 'MISSED'];
      return [`WebGPU ${title}`, `speed over ${peer}, ${summary}`, shown, `≥ ${target}`, verdict];
    });
  });
}

export function webgpuCases(results: WebGpuResults): string[][] {
  const contenders = ['webgpu', 'cuda', 'library', 'thread-a-cell'];
  const rows = listed(results).flatMap(([work, outcomes]) =>
    outcomes.map((outcome) => {
      const ours = timed(outcome, 'webgpu');
      const times = contenders.map((name) => {
        const ms = timed(outcome, name)?.ms;
        return figure(ms) + (ms && ours && name !== 'webgpu' ? ` (${figure(ms / ours.ms)}×)` : '');
      });
      const path = ours?.path === 'on-chip' ? ours.path : (ours?.layout ?? '');
      return [WEBGPU_TARGETS[work].title, outcome.case, path, ours?.iterations?.toString() ?? '', ...times];
    }),
  );
  return [['Work', 'Case', 'Path', 'Iterations', ...contenders], ...rows];
}
