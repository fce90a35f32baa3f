// Assembles −u″ = 1 on (0, 1), with u = 0 at both ends, and solves it. Run: node dist/examples/solve.js [cuda|cpu]
import { type BackendChoice, fromTriplets, solve } from 'sparsolve';

const n = 99;
const h = 1 / (n + 1);
const entries = Array.from({ length: n }, (_, i) => [
  [i, i - 1, -1],
  [i, i, 2],
  [i, i + 1, -1],
])
  .flat()
  .filter(([, j]) => j >= 0 && j < n);
const [rowIdx, colIdx, values] = [0, 1, 2].map((field) => entries.map((entry) => entry[field]));
const A = fromTriplets({ rows: n, cols: n, rowIdx, colIdx, values });

const b = new Float64Array(n).fill(h * h);
const { x, solved, advice, backend, iterations, residual } = await solve(A, b, {
  backend: process.argv[2] as BackendChoice | undefined,
});
if (!solved) throw new Error(advice);
console.log(`${backend}: ${iterations} iterations, residual ${residual}`);
console.log(`u(1/2) = ${x[(n - 1) / 2].toFixed(6)}, and exactly 1/8`);
