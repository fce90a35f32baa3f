// Cloth that hangs from two pinned corners. A frame assembles, updates and solves without a wait, and allocates no array,
// so it could run inside requestAnimationFrame. Run: node dist/examples/cloth.js
import { assembler, createSolver } from 'sparsolve';
import { Cloth } from './cloth/springs.js';

const side = 10;
const cloth = new Cloth(side);
const { positions, velocities: v, pinned: fixed } = cloth;
cloth.linearize();
let triplets = assembler(cloth.pattern);
let A = triplets.assemble(cloth.values);
// Stiff cloth takes CG hundreds of iterations a frame. Factors cost less, since each update keeps their analysis.
using solver = await createSolver(A, { backend: 'cpu', method: 'cholesky', fixed });

function frame(): void {
  cloth.linearize();
  solver.updateSync(triplets.assemble(cloth.values, { out: A }));
  const { solved, advice } = solver.solveSync(cloth.rhs, { out: v });
  if (!solved) throw new Error(advice);
  cloth.advance();
}

const [left, right] = [side * (side - 1), side * side - 1];
const placeOf = (node: number): string => [0, 1, 2].map((axis) => positions[3 * node + axis].toFixed(3)).join(', ');

for (let count = 0; count < 240; count++) frame();
console.log(
  `After 4 s, a pin is at ${placeOf(side - 1)}, and the free corners at ${placeOf(left)} and ${placeOf(right)}`,
);

// A contact couples unknowns that were apart. The new pattern takes a new assembler, and `update` in place of `updateSync`.
cloth.connect(left, right, 0.01);
cloth.linearize();
triplets = assembler(cloth.pattern);
A = triplets.assemble(cloth.values);
await solver.update(A);

for (let count = 0; count < 60; count++) frame();
console.log(`Once they are stitched together, they are at ${placeOf(left)} and ${placeOf(right)}`);
