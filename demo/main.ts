/** Joins the page's panels to one another and to the two workers. */
import { Remote } from './common/remote.js';
import { messageOf } from './common/serve.js';
import type { Cpu } from './hardware/find.js';
import { showCpu, showGpu } from './hardware/view.js';
import { SystemPanel } from './matrix/panel.js';
import { ModesPanel } from './modes/panel.js';
import { PlatePanel } from './plate/panel.js';
import type { PlateService } from './plate/worker.js';
import { SolutionPanel } from './solution/panel.js';
import { SolvePanel } from './solve/panel.js';
import type { MatrixService } from './worker.js';

const worker = new Remote<MatrixService>(new Worker(new URL('./worker.ts', import.meta.url), { type: 'module' }));
const plateWorker = new Remote<PlateService>(
  new Worker(new URL('./plate/worker.ts', import.meta.url), { type: 'module' }),
);

const system = new SystemPanel(worker);
const animations = [new PlatePanel(plateWorker), new ModesPanel(plateWorker)];

async function startSolving(): Promise<Cpu> {
  const [cpu, catalogue] = await Promise.all([worker.call('cpu', undefined), worker.call('catalogue', undefined)]);
  if (cpu.obstacle) return cpu;
  const solution = new SolutionPanel(worker, system);
  const solves = new SolvePanel({ worker, cpu, catalogue, system, solution }, (isBusy) => {
    for (const animation of animations) animation.pause(isBusy);
  });
  // Nothing waits for WebGPU, which may never answer.
  worker.call('gpu', undefined).then((gpu) => {
    solves.offer(gpu);
    showGpu(gpu);
  }, reportError);
  return cpu;
}

const cpu = await startSolving().catch((error): Cpu => ({ threads: 0, isIsolated: false, obstacle: messageOf(error) }));
showCpu(cpu);
for (const animation of animations) animation.start(cpu.obstacle === undefined);
