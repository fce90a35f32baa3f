// The heat equation by implicit Euler: (I + Δt·L)·u′ = u at every step. One solver serves the whole run. Each solve
// starts from the step before, and `update` follows a change of Δt. Run: node dist/examples/time-stepping.js [cuda|cpu]
import { add, type BackendChoice, type CsrMatrix, createSolver, fromTriplets, gallery } from 'sparsolve';

const side = 24;
const h = 1 / (side + 1);
const L = gallery(`laplacian2d:${side}`);
const n = L.rows;
const indices = Array.from({ length: n }, (_, i) => i);
const I = fromTriplets({ rows: n, cols: n, rowIdx: indices, colIdx: indices, values: Array(n).fill(1) });
const matrixFor = (dt: number): CsrMatrix => add(I, L, { beta: dt / h ** 2 });

// A hot plate whose edges are held at zero. It cools fast at first, so the steps start short.
const u = new Float64Array(n).fill(1);
let [time, dt, iterations, residual, backend] = [0, 0.001, 0, 0, ''];
using solver = await createSolver(matrixFor(dt), {
  backend: process.argv[2] as BackendChoice | undefined,
  expectedSolves: 5, // with each matrix
});

for (let step = 1; step <= 15; step++) {
  const result = await solver.solve(u, { x0: u, out: u });
  if (!result.solved) throw new Error(`Step ${step}: ${result.advice}`);
  time += dt;
  iterations += result.iterations;
  residual = Math.max(residual, result.residual);
  backend = result.backend;
  if (step === 5 || step === 10) {
    dt *= 2;
    await solver.update(matrixFor(dt));
  }
}
console.log(`${backend}: ${iterations} iterations, residual ${residual} at most`);
console.log(`At t = ${time.toFixed(3)} the hottest point is at ${Math.max(...u).toFixed(4)}`);
