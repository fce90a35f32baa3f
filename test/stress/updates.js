// Updates a solver of each kind many times, and prints how much the process grew over the last two thirds.
import { getHeapCodeStatistics } from 'node:v8';
import { createSolver, gallery } from '../../dist/index.js';

const updates = Number(process.argv[2]);
const A = gallery('diffusion2d:11');
const choices = [...['jacobi', 'amg', 'ic0', 'lu'].map((preconditioner) => ({ preconditioner })), { method: 'direct' }];

async function held() {
  for (let k = 0; k < 3; k++) {
    globalThis.gc();
    await new Promise((resolve) => setTimeout(resolve));
  }
  const { heapUsed, arrayBuffers } = process.memoryUsage();
  // Code is still being optimized, which would hide a small leak.
  const { code_and_metadata_size: code, bytecode_and_metadata_size: bytecode } = getHeapCodeStatistics();
  return heapUsed + arrayBuffers - code - bytecode;
}

const grown = {};
for (const choice of choices) {
  const solver = await createSolver(A, { ...choice, backend: 'cpu' });
  let before = 0;
  for (let k = 0; k < updates; k++) {
    if (k === updates / 3) before = await held();
    await solver.update(A);
  }
  grown[JSON.stringify(choice)] = (await held()) - before;
  solver.dispose();
}
console.log(JSON.stringify(grown));
