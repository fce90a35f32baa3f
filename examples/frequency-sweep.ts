// A damped rod, held at one end and shaken at the other: (K − ω²M + iωC)·u = f for many ω. The pattern stays, so each
// `update` keeps the analysis and only factors. Run: node dist/examples/frequency-sweep.js
import { add, assembler, type CsrMatrix, createSolver, scale, toComplex } from 'sparsolve';

// Its length, stiffness and density are 1. Element e joins nodes e and e + 1, and adds a 2 by 2 matrix.
const cells = 200;
const [n, h, elements] = [cells + 1, 1 / cells, [...Array(cells).keys()]];
const { assemble } = assembler({
  rows: n,
  cols: n,
  rowIdx: elements.flatMap((e) => [e, e, e + 1, e + 1]),
  colIdx: elements.flatMap((e) => [e, e + 1, e, e + 1]),
});
const K = assemble(elements.flatMap(() => [1 / h, -1 / h, -1 / h, 1 / h]));
const M = assemble(elements.flatMap(() => [h / 3, h / 6, h / 6, h / 3]));
const C = scale(K, 0.01);
const f = toComplex(Array.from({ length: n }, (_, node) => Number(node === cells)));

// A factor [re, im] makes the sum complex.
const systemAt = (omega: number): CsrMatrix => add(add(K, M, { beta: -(omega ** 2) }), C, { beta: [0, omega] });

using solver = await createSolver(systemAt(0), { method: 'direct', fixed: [0] });
console.log('ω, and the amplitude of the free end. The rod resonates at π/2 and 3π/2.');
for (let step = 0; step <= 24; step++) {
  const omega = step / 4;
  await solver.update(systemAt(omega));
  const { x, solved, advice } = await solver.solve(f);
  if (!solved) throw new Error(`At ω = ${omega}: ${advice}`);
  const amplitude = Math.hypot(x[2 * cells], x[2 * cells + 1]);
  console.log(`${omega.toFixed(2)} ${amplitude.toFixed(4)} ${'#'.repeat(Math.round(5 * amplitude))}`);
}
