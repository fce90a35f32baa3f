/**
 * A rank that sets multigrid up and solves by CG, again and again, for each of some gallery matrices. A set-up starts
 * from the rank's CSR arrays, and the first is not timed unless the budget is zero, as with the peers.
 * It takes its `Request` as JSON, and rank 0 prints a `Report`.
 */
import { join } from 'node:path';
import { median } from '#built/cli/report.js';
import { openWorld } from '#built/distributed/index.js';
import { randomValues } from '#built/gallery/random.js';
import { gallery } from '#built/index.js';
import type { Report, Request, Sample } from '../suites/mpi-multigrid.js';

const { matrices, blockSizes, backend, rtol, budgetMs, folder }: Request = JSON.parse(process.argv[2]);
const world = await openWorld();
const slowest = async (ms: number): Promise<number> => Math.max(...(await world.gather(ms)));

async function measure(name: string, blockSize: number, solution: string): Promise<Sample> {
  const { cols, rowPtr, colIdx, values } = gallery(name);
  const { start, end } = world.share(cols, { blockSize });
  const [first, last] = [rowPtr[start], rowPtr[end]];
  const pointers = rowPtr.slice(start, end + 1).map((pointer) => pointer - first);
  const rows = {
    rows: end - start,
    cols,
    rowPtr: pointers,
    colIdx: colIdx.slice(first, last),
    values: values.slice(first, last),
  };
  const b = randomValues('f64', rows.rows, 1, start);
  const options = { method: 'cg', preconditioner: { type: 'amg', blockSize }, backend, rtol } as const;
  const [setups, solves]: number[][] = [[], []];
  if (budgetMs > 0) await world.solve(await world.csr(rows), b, options);
  for (let spent = 0; ; ) {
    await slowest(0);
    const began = performance.now();
    using solver = await world.createSolver(await world.csr(rows), options);
    const ready = performance.now();
    const { x, iterations, hierarchy } = await solver.solve(b);
    const [setupMs, solveMs] = [await slowest(ready - began), await slowest(performance.now() - ready)];
    setups.push(setupMs);
    solves.push(solveMs);
    spent += setupMs + solveMs;
    if (spent < budgetMs) continue;
    await world.writeVector(solution, x);
    const { operatorComplexity } = hierarchy ?? {};
    return { iterations, setupMs: median(setups), solveMs: median(solves), runs: setups.length, operatorComplexity };
  }
}

const report: Report = {};
for (const [k, name] of matrices.entries()) report[name] = await measure(name, blockSizes[k], join(folder, `${k}.npy`));
if (world.rank === 0) console.log(JSON.stringify(report));
