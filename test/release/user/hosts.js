// A user's program for other runtimes and for bundlers. It has no await at its top, which CommonJS lacks.
import { gallery } from 'sparsolve';
import { readMatrix, writeMatrix } from 'sparsolve/io';
import { openWorld } from 'sparsolve/mpi';
import { JACOBI, solveKnown, useThreads } from './tasks.js';

const TASKS = {
  threads: () => useThreads(2),
  auto: () => solveKnown('laplacian3d:53'),
  factors: () => solveKnown('diffusion3d:28', { method: 'cholesky' }),
  cuda: () => solveKnown('diffusion2d:12', { backend: 'cuda', preconditioner: 'amg' }),
  webgpu: () => solveKnown('diffusion2d:8', { backend: 'webgpu', ...JACOBI }),
  async files() {
    await writeMatrix(`${process.pid}.npz`, gallery('wheel:5'));
    return [(await readMatrix(`${process.pid}.npz`)).rows, typeof openWorld];
  },
};

async function main() {
  const report = {};
  for (const name of process.argv.slice(2)) report[name] = await TASKS[name]();
  globalThis.Bun?.gc(true);
  console.log(JSON.stringify(report));
}

main();
