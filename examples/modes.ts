// The natural frequencies of a steel cantilever, from cubic beam elements, beside those of Euler and Bernoulli's theory.
// Run: node dist/examples/modes.js [cuda|cpu]
import { assembler, type BackendChoice, type CsrMatrix, eigs } from 'sparsolve';

const [length, width, depth, young, density] = [2, 0.05, 0.02, 210e9, 7850];
const [rigidity, massPerLength] = [(young * width * depth ** 3) / 12, density * width * depth];

// Node i has the deflection 2i and the slope 2i + 1. An element joins four unknowns.
const elements = 40;
const [n, h] = [2 * (elements + 1), length / elements];
const stiffness = [12, 6, -12, 6, 6, 4, -6, 2, -12, -6, 12, -6, 6, 2, -6, 4];
const inertia = [156, 22, 54, -13, 22, 4, 13, -3, 54, 13, 156, -22, -13, -3, -22, 4];

const entries = Array.from({ length: 16 * elements }, (_, k) => ({
  first: 2 * (k >> 4),
  row: (k >> 2) % 4,
  col: k % 4,
}));
const pattern = assembler({
  rows: n,
  cols: n,
  rowIdx: entries.map(({ first, row }) => first + row),
  colIdx: entries.map(({ first, col }) => first + col),
});
const assemble = (table: number[], factor: number): CsrMatrix =>
  pattern.assemble(entries.map(({ row, col }) => factor * table[4 * row + col] * h ** ((row % 2) + (col % 2))));
const K = assemble(stiffness, rigidity / h ** 3);
const M = assemble(inertia, (massPerLength * h) / 420);

const backend = process.argv[2] as BackendChoice | undefined;
const result = await eigs(K, { M, k: 4, fixed: [0, 1], backend }); // the wall holds node 0
if (!result.converged) throw new Error(result.advice);
const residual = Math.max(...result.residuals) / result.values[3];
console.log(`${result.backend}: ${result.iterations} iterations, residual ${residual}`);

// In theory ω² = β⁴·EI/m, where cos βL · cosh βL = −1, and the tip of each mode moves by 2 / √(mL).
for (const [j, value] of result.values.entries()) {
  let root = (j + 0.5) * Math.PI;
  for (let step = 0; step < 30; step++) root = (j + 0.5) * Math.PI + (-1) ** j * Math.asin(1 / Math.cosh(root));
  const [found, theory] = [value, ((root / length) ** 4 * rigidity) / massPerLength].map(
    (square) => Math.sqrt(square) / (2 * Math.PI),
  );
  const tip = Math.abs(result.vectors.values[j * n + n - 2]) * Math.sqrt(massPerLength * length);
  console.log(
    `Mode ${j + 1}: ${found.toFixed(4)} Hz, in theory ${theory.toFixed(4)} Hz; tip ${tip.toFixed(4)}, in theory 2`,
  );
}
