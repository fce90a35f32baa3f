// Each rank assembles its own rows of −u″ = 1 on (0, 1), with u = 0 at both ends, and all solve it together.
// Run: mpirun -n 4 node dist/examples/mpi/poisson.js [cuda|cpu]
import type { BackendChoice } from 'sparsolve';
import { openWorld } from 'sparsolve/mpi';

const world = await openWorld();
const n = 999;
const h = 1 / (n + 1);
const { start, end } = world.share(n);

const [rowPtr, colIdx, values]: number[][] = [[0], [], []];
for (let i = start; i < end; i++) {
  for (let j = Math.max(i - 1, 0); j <= Math.min(i + 1, n - 1); j++) {
    colIdx.push(j);
    values.push(i === j ? 2 : -1);
  }
  rowPtr.push(colIdx.length);
}
const A = await world.csr({ rows: end - start, cols: n, rowPtr, colIdx, values });

// b and x hold this rank's rows.
const b = new Float64Array(end - start).fill(h * h);
const { x, solved, advice, backend, iterations, residual } = await world.solve(A, b, {
  backend: process.argv[2] as BackendChoice | undefined,
});
if (!solved) throw new Error(advice);

const middle = (n - 1) / 2;
const found = await world.gather(middle >= start && middle < end ? [x[middle - start]] : []);
if (world.rank === 0) {
  console.log(`${world.size} ranks on ${backend}: ${iterations} iterations, residual ${residual}`);
  console.log(`u(1/2) = ${found.flat()[0].toFixed(6)}, and exactly 1/8`);
}
